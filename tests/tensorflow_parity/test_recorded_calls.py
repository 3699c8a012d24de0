"""TensorFlow's recorded answers, replayed on the local disk, in memory and on buckets."""

import json
import re
import uuid
from pathlib import Path

import pytest
from tensorflow_parity import calls

import tffs
from tffs import gfile
from tffs.gfile import publishing

RECORD = json.loads((Path(__file__).parent / "records/gfile.json").read_text("utf-8"))
NAMES = {name: getattr(gfile, name) for name in gfile.__all__}
REFUSED = "raises FailedPreconditionError"

# Where TensorFlow loses data or fails for no reason, and the answer that is due instead.
CORRECTED = {
    "makedirs('@/links/broken')": REFUSED,
    "rmtree('@/links/folder')": "None -links/folder",
    "rmtree('@/links/broken')": "None -links/broken",
    "sorted(glob('@/d//a*'))": "['@/d//a1.txt', '@/d//a2.txt']",
    "glob(Path('d/*.csv'))": "['d/b1.csv']",
    "glob(b'@/d/*.csv')": "['@/d/b1.csv']",
    "seen = []; list(walk('@/missing', onerror=seen.append)), [type(e).__name__ for e in seen]": (
        "([], ['NotFoundError'])"
    ),
    "copy('@/f', '@/f', overwrite=True)": REFUSED,
    "copy('@/f', '@/links/file', overwrite=True)": REFUSED,
    "copy('@/d', '@/g', overwrite=True)": REFUSED,
    **{
        f"copy('@/{source}', '@/{target}'{overwrite})": REFUSED
        for source, target in [("d", "new"), ("empty", "new"), ("d", "d/sub/new")]
        for overwrite in ("", ", overwrite=True")
    },
    "f = GFile('@/g', 'r+'); f.write('xy'); f.close()": "None +g=b'xyher'",
    "f = GFile('@/g', 'r+b'); f.write('xy'); f.close()": "None +g=b'xyher'",
    "f = GFile('@/f', 'r'); f.read(None)": r"'one\ntwo\nthree'",
    "f = GFile('@/f', 'rb'); f.read(None)": r"b'one\ntwo\nthree'",
    "f = GFile('@/f', 'r'); f.readline(2)": "'on'",
    "f = GFile('@/f', 'rb'); f.readline(2)": "b'on'",
    "f = GFile('@/g', 'w'); f.write(3)": "raises TypeError",
    "f = GFile('@/g', 'w'); f.write('a'); f.close(); f.write('b'); f.close()": "None +g=b'ab'",
    "GFile('@/crlf').readlines()": r"['a\r\n', 'b\rc\n']",
    "list(GFile('@/crlf', 'rb'))": r"[b'a\r\n', b'b\rc\n']",
    "GFile('@/text').read(2)": "'añ'",
    "GFile('@/g', 'w+').read()": "'' +g=b''",
    "f = GFile('@/new', 'w+'); f.write('abc'); f.flush(); f.tell()": "3 +new=b'abc'",
    "f = GFile('@/new', 'w+'); f.write('abc'); f.seek(0); f.write('X'); f.close()": (
        "None +new=b'Xbc'"
    ),
    "f = GFile('@/g', 'a+'); f.read(2), f.write('!'), f.flush(), f.tell(), f.read()": (
        "('ot', None, None, 2, 'her!') +g=b'other!'"
    ),
}
EXPECTED = RECORD["answers"] | CORRECTED

_NEW_FILE = r"+missing/ +missing/x=b'one\ntwo\nthree'"
_BESIDE_A_FILE = r"+g/ +g/x=b'one\ntwo\nthree'"
_BOTH_WAYS = ("", ", overwrite=True")

# Writing makes the folders that it needs.
WITH_IMPLICIT_FOLDERS = {
    "mkdir('@/missing/x')": "None +missing/ +missing/x/",
    "GFile('@/missing/x', 'w').close()": "None +missing/ +missing/x=b''",
    **{f"copy('@/f', '@/missing/x'{o})": f"None {_NEW_FILE}" for o in _BOTH_WAYS},
    **{f"rename('@/f', '@/missing/x'{o})": f"None -f {_NEW_FILE}" for o in _BOTH_WAYS},
    "has_atomic_move('@/f')": "False",
}
# Names are only text, so a file is never in a folder's way.
WITH_FLAT_KEYS = {
    "described(stat('@/f/x'))": "raises NotFoundError",
    "remove('@/f/x')": "raises NotFoundError",
    "GFile('@/f/x', 'rb').read()": "raises NotFoundError",
    "mkdir('@/f/x')": "None +f/ +f/x/",
    "makedirs('@/f/x')": "None +f/ +f/x/",
    "GFile('@/d', 'w').close()": "None +d=b''",
    "sorted(glob('@/d//a*'))": "[]",
    **{f"copy('@/f', '@/g/x'{o})": f"None {_BESIDE_A_FILE}" for o in _BOTH_WAYS},
    **{f"rename('@/f', '@/g/x'{o})": f"None -f {_BESIDE_A_FILE}" for o in _BOTH_WAYS},
}
ANYWHERE = [c for c in calls.CALLS if "@" in c and not re.search("links|file://|ram://", c)]
LOOKING = [c for c in ANYWHERE if re.match(r"(\w+\()?(exists|isdir|listdir|stat|walk|glob)\(", c)]


@pytest.fixture(autouse=True)
def no_pacing(monkeypatch):
    monkeypatch.setattr(publishing, "SECONDS_BETWEEN_WRITES", 0)
    monkeypatch.setattr("tffs.kit.store.writing._SECONDS_BETWEEN_WRITES", 0)


def plant(root):
    for name, content in calls.TREE.items():
        url = f"{root}/{name}"
        tffs.makedirs(url) if content is None else tffs.write_bytes(url, content)


def snapshot(root):
    folders, files = [], []
    for top, below, names in tffs.walk(root):
        folders += [f"{top}/{name}/" for name in below]
        files += [f"{top}/{name}" for name in names]
    found = dict.fromkeys(folders) | dict(zip(files, tffs.read_many(files), strict=True))
    return {url.removeprefix(f"{root}/"): content for url, content in found.items()}


def test_the_record_is_of_these_calls():
    assert list(RECORD["answers"]) == calls.CALLS


def test_every_correction_differs_from_the_record():
    assert [call for call, due in CORRECTED.items() if RECORD["answers"][call] == due] == []


def test_every_name_is_there():
    assert set(RECORD["names"]) <= set(gfile.__all__)


@pytest.mark.parametrize("call", calls.CALLS)
def test_local(call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert calls.local_answer(call, NAMES, f"{tmp_path}/tree") == EXPECTED[call]


@pytest.mark.parametrize("call", ANYWHERE)
def test_memory(call):
    plant(root := f"ram://{uuid.uuid4().hex}")
    answer = calls.answer(call, NAMES, root, lambda: snapshot(root))
    tffs.remove(root, recursive=True)
    assert answer == WITH_IMPLICIT_FOLDERS.get(call, EXPECTED[call])


@pytest.mark.parametrize("call", ANYWHERE)
def test_bucket(call, gcs):
    for name, content in calls.TREE.items():
        gcs.put("b", name, content or b"")

    def held():
        names = gcs.names("b")
        folders = {name[: slash.end()] for name in names for slash in re.finditer("/", name)}
        return {name: gcs.get("b", name) for name in names} | dict.fromkeys(folders)

    expected = (WITH_IMPLICIT_FOLDERS | WITH_FLAT_KEYS).get(call, EXPECTED[call])
    assert calls.answer(call, NAMES, "gs://b", held) == expected


@pytest.mark.parametrize("root", ["gs-hierarchical", "gs-fake", "s3"], indirect=True)
def test_looking_gives_the_same_on_other_stores(root):
    """N7."""
    plant(root)
    answers = {call: calls.outcome(call, NAMES, root) for call in LOOKING}
    assert answers == {call: WITH_FLAT_KEYS.get(call, EXPECTED[call]) for call in LOOKING}
