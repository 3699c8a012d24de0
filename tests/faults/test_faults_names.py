"""Names and listing."""

import hashlib
import unicodedata

import pytest
from faults.support import LARGE, data, files_below, on_files_and_gcs, same

import tffs
from tffs import errors
from tffs.testing.emulator import Fault

ACCENTS = [unicodedata.normalize(form, "é") for form in ("NFC", "NFD")]
ODD = ["#a", "a", "a#1", "a?b=c", "a%2Fb", "a+b", "a b", "a&<b>", "a;b", "a\\b", " ", *ACCENTS]
DOTTED = ["/x", "d/../x", "d/./x", "d//x", "d/x", "x"]


def below(folder):
    return [url.removeprefix(f"{folder}/") for url, _ in tffs.scan(folder, recursive=True)]


@pytest.mark.parametrize("root", ["file", "ram", "gs", "gs-hierarchical"], indirect=True)
def test_n1_odd_names_reach_their_own_objects(root):
    tffs.makedirs(f"{root}/d")
    for name in ODD:
        tffs.write_bytes(f"{root}/d/{name}", name.encode())
    tffs.copy(f"{root}/d", f"{root}/e", recursive=True)
    tffs.remove(f"{root}/d", recursive=True)
    assert (tffs.listdir(root), tffs.listdir(f"{root}/e")) == (["e"], sorted(ODD))
    for name in ODD:
        tffs.move(f"{root}/e/{name}", f"{root}/{name}2")
        assert tffs.read_bytes(f"{root}/{name}2") == name.encode()
        tffs.remove(f"{root}/{name}2")


@pytest.mark.parametrize("name", ["é #?%2F+&<>", "d/../x", "/x"])
def test_n1_odd_names_hold_for_large_objects(gcs, name):
    tffs.write_bytes(f"gs://b/{name}", data(LARGE))
    assert gcs.names("b") == [name]
    assert same(tffs.read_bytes(f"gs://b/{name}"), data(LARGE))


@pytest.mark.parametrize("name", ["a\nb", "a\rb", "..", "x" * 1025, "\udcff"])
def test_n1_a_name_that_gcs_forbids_is_refused_at_open(gcs, name):
    with pytest.raises(errors.InvalidArgumentError):
        tffs.open(f"gs://b/{name}", "wb")
    assert gcs.stats().requests == 0


def test_n1_a_local_name_may_hold_a_newline(tmp_path):
    tffs.write_bytes(tmp_path / "a\nb", b"x")
    assert tffs.glob(f"{tmp_path}/*") == [f"{tmp_path}/a\nb"]


@pytest.fixture
def wild(root):
    tffs.makedirs(f"{root}/d")
    for name in ("f[1].csv", "f1.csv", "(x)^+", "*"):
        tffs.write_bytes(f"{root}/d/{name}", name.encode())
    return f"{root}/d"


@on_files_and_gcs
@pytest.mark.parametrize("name", ["f[1].csv", "*"])
def test_n2_single_file_calls_take_names_literally(wild, name):
    assert tffs.read_bytes(f"{wild}/{name}") == name.encode()
    tffs.remove(f"{wild}/{name}", recursive=True)
    assert len(tffs.listdir(wild)) == 3 and tffs.exists(f"{wild}/f1.csv")


@on_files_and_gcs
def test_n2_listed_names_are_not_expanded_again(wild):
    assert tffs.copy(wild, f"{wild}2", recursive=True).copied == 4
    assert all(tffs.read_bytes(f"{wild}2/{name}") == name.encode() for name in below(wild))


@pytest.mark.parametrize("marker", [b"", b"bytes"])
def test_n3_a_marker_is_not_its_own_child(gcs, marker):
    gcs.put("b", "d/", marker)
    gcs.put("b", "d/x")
    for _ in ("cold", "warm"):
        assert tffs.stat("gs://b/d").is_directory
        assert tffs.listdir("gs://b/d") == ["x"]
        assert list(tffs.walk("gs://b/d")) == [("gs://b/d", [], ["x"])]


def test_n3_a_marker_with_data_is_not_dropped_in_silence(gcs, tmp_path):
    gcs.put("b", "d/", b"bytes")
    gcs.put("b", "d/x")
    with pytest.warns(UserWarning, match="gs://b/d/"):
        tffs.move("gs://b/d", tmp_path / "d")
    assert (files_below(tmp_path), tffs.read_bytes("gs://b/d/")) == (["d/x"], b"bytes")


def test_n3_a_file_and_a_folder_may_share_a_name(gcs):
    gcs.seed("b", ["p/e", "p/e/y"], 1)
    assert list(tffs.walk("gs://b/p")) == [("gs://b/p", ["e"], ["e"]), ("gs://b/p/e", [], ["y"])]
    tffs.copy("gs://b/p/e", "gs://b/q", recursive=True)
    assert gcs.names("b") == ["p/e", "p/e/y", "q", "q/y"]


def test_n3_a_disk_that_cannot_hold_both_says_so(gcs, tmp_path):
    gcs.seed("b", ["p/e", "p/e/y", "p/f"], 1)
    with pytest.raises(errors.FailedPreconditionError, match="p/e"):
        tffs.move("gs://b/p", tmp_path / "p")
    assert len(files_below(tmp_path)) == 2 and len(gcs.names("b")) == 1


def test_n4_dotted_keys_are_not_normalised(gcs):
    for name in DOTTED:
        tffs.write_bytes(f"gs://b/{name}", name.encode())
    assert gcs.names("b") == DOTTED
    assert [tffs.read_bytes(f"gs://b/{name}").decode() for name in DOTTED] == DOTTED


def test_n4_glob_and_walk_reach_every_key(gcs):
    gcs.seed("b", DOTTED)
    urls = [f"gs://b/{name}" for name in DOTTED]
    assert tffs.glob("gs://b/**/x") == urls
    walked = [
        folder + "/" * (not folder.endswith("/")) + name
        for folder, _, names in tffs.walk("gs://b")
        for name in names
    ]
    assert sorted(walked) == urls


def test_n4_copy_and_delete_reach_every_key(gcs):
    gcs.seed("b", DOTTED)
    tffs.copy("gs://b/d", "gs://b/e", recursive=True)
    tffs.remove("gs://b/d", recursive=True)
    assert gcs.names("b") == ["/x", "e/../x", "e/./x", "e//x", "e/x", "x"]


@pytest.mark.parametrize("action", ["empty-page", "short-page", 503, "cut"])
def test_n5_every_key_comes_once(gcs, action):
    gcs.seed("b", names := [f"d/{number:04} +k" for number in range(2500)])
    gcs.inject(Fault(action, times=1), Fault(action, skip=1, times=2))
    assert [f"d/{name}" for name in tffs.listdir("gs://b/d")] == names


SHAPES = {
    "counted": lambda n: f"part-{n:06}",
    "hashed": lambda n: hashlib.md5(b"%d" % n).hexdigest(),
    "nested": lambda n: f"{n % 997}{'/.-0'[n % 4]}{n}",
    "unicode": lambda n: chr(0xD700 + n % 200 + 0x2900 * (n % 3 == 0)) + f" {n}",
}


@pytest.mark.parametrize("shape", SHAPES)
def test_n5_key_ranges_add_up_to_the_whole_listing(gcs, shape):
    gcs.create_bucket("paged", page_size=100)
    names = sorted(map(SHAPES[shape], range(4000)))
    gcs.seed("paged", [f"d/{name}" for name in names])
    gcs.inject(*(Fault(action, chance=0.04) for action in ("empty-page", "short-page", 503)))
    assert below("gs://paged/d") == names
    children = sorted({"".join(name.partition("/")[:2]) for name in names})
    assert [url[13:] for url, _ in tffs.scan("gs://paged/d")] == children
    assert shape == "unicode" or gcs.requests("GET", "endOffset")


def test_n5_empty_pages_do_not_prove_absence(gcs):
    gcs.put("b", "d/x")
    gcs.inject(Fault("empty-page", times=3))
    assert tffs.exists("gs://b/d")


@pytest.mark.parametrize("action", ["repeat-token", 403, 404])
@pytest.mark.parametrize("call", [tffs.listdir, lambda url: tffs.glob(f"{url}/**/k*")])
def test_n5_broken_paging_is_an_error(gcs, call, action):
    gcs.create_bucket("paged", page_size=2)
    gcs.seed("paged", [f"k{number}" for number in range(9)])
    gcs.inject(Fault(action, match="pageToken"))
    with pytest.raises(OSError, match="gs://paged"):
        call("gs://paged")


@pytest.mark.parametrize(
    "call",
    [
        lambda: tffs.read_bytes("gs://b/d/0.json") == b"",
        lambda: tffs.exists("gs://b/d"),
        lambda: not tffs.exists("gs://b/c"),
        lambda: len(tffs.glob("gs://b/d/*.json")) == 4,
        lambda: len(tffs.glob("gs://b/d/*/1/1999")) == 1,
    ],
)
def test_n6_a_large_bucket_is_not_listed(gcs, call):
    deep = [f"d/sub{n % 3}/{n % 2}/{n}" for n in range(3000)]
    gcs.seed("b", [*deep, *(f"d/{n}.json" for n in range(4))])
    assert call()
    stats = gcs.stats()
    assert stats.requests <= 12 and stats.bytes_out < 10_000


@pytest.fixture
def tree(root):
    tffs.makedirs(f"{root}/t/sub")
    for name in ("a.txt", "sub/b.txt"):
        tffs.write_bytes(f"{root}/t/{name}", b"abc")
    return f"{root}/t"


def test_n7_shapes_are_the_same_everywhere(tree):
    assert tffs.listdir(tree) == tffs.listdir(f"{tree}/") == ["a.txt", "sub"]
    assert list(tffs.walk(tree)) == [(tree, ["sub"], ["a.txt"]), (f"{tree}/sub", [], ["b.txt"])]
    assert tffs.glob(f"{tree}/sub") == [f"{tree}/sub"]
    assert tffs.glob(f"{tree}/**") == [f"{tree}/{name}" for name in ("a.txt", "sub", "sub/b.txt")]
    assert tffs.glob(f"{tree}/no/*") == tffs.glob(f"{tree}/a.txt/*") == []
    assert (tffs.stat(f"{tree}/a.txt").size, tffs.stat(tree).is_directory) == (3, True)


def test_n7_errors_are_the_same_everywhere(tree):
    for error, call, name in [
        (FileNotFoundError, tffs.stat, "no"),
        (FileNotFoundError, tffs.stat, "a.txt/no"),
        (FileNotFoundError, tffs.listdir, "no"),
        (FileNotFoundError, tffs.remove, "no"),
        (FileNotFoundError, lambda url: list(tffs.walk(url)), "no"),
        (NotADirectoryError, tffs.listdir, "a.txt"),
        (IsADirectoryError, tffs.open, "sub"),
        (IsADirectoryError, tffs.read_bytes, "sub"),
        (errors.FailedPreconditionError, tffs.remove, "sub"),
    ]:
        with pytest.raises(error, match=f"t/{name}"):
            call(f"{tree}/{name}")
