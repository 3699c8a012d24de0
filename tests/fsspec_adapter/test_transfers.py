"""`get`, `put`, `copy` and `mv`, beyond fsspec's own suites."""

import io
import threading

import fsspec
import pytest

from tffs.testing.emulator import Fault


@pytest.fixture(params=["get", "put", "copy"])
def transfer(request, fs, tmp_path):
    """Runs the call on lists of names, among the files `z` and `a`; and reads the targets."""
    disk = fsspec.filesystem("file", auto_mkdir=True)
    ends = {"get": (fs, disk), "put": (disk, fs), "copy": (fs, fs)}[request.param]
    source, target = ("b" if end is fs else str(tmp_path) for end in ends)
    ends[0].pipe({f"{source}/z": b"z", f"{source}/a": b"a"})

    def run(sources, targets):
        call = getattr(fs, request.param)
        call([f"{source}/{n}" for n in sources], [f"{target}/out/{n}" for n in targets])

    return run, lambda: {p[-1]: ends[1].cat(p) for p in ends[1].find(f"{target}/out")}


def test_pairs_keep_their_order(transfer):
    run, arrived = transfer
    run("zaz", "123")
    assert arrived() == {"1": b"z", "2": b"a", "3": b"z"}


def test_a_missing_source_shifts_no_pair(transfer):
    run, arrived = transfer
    with pytest.raises(FileNotFoundError, match="/m"):
        run("zma", "123")
    assert arrived() == {"1": b"z", "3": b"a"}


def test_unequal_lists_are_refused(transfer):
    run, arrived = transfer
    with pytest.raises(ValueError, match="2 sources, but 1 targets"):
        run("za", "1")
    assert arrived() == {}


def test_two_sources_never_collapse_into_one(fs, gcs):
    fs.pipe({"b/x/f": b"x", "b/y/f": b"y"})
    with pytest.raises(ValueError, match="would both become"):
        fs.copy(["b/x/f", "b/y/f"], "b/d/")
    assert gcs.names("b") == ["x/f", "y/f"]


@pytest.mark.parametrize("source", ["b/p", "b/p/**"])
def test_a_download_stays_inside_its_target(fs, gcs, tmp_path, source):
    gcs.put("b", "p/../../x")
    gcs.put("b", "p/good")
    with pytest.raises(ValueError, match="not a path within"):
        fs.get(source, str(tmp_path / "a/b/c"), recursive=True)
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["good"]


def test_a_failed_download_leaves_the_old_file(fs, tmp_path):
    (local := tmp_path / "f").write_bytes(b"old")
    with pytest.raises(FileNotFoundError, match="gs://b/none"):
        fs.get_file("b/none", local)
    assert local.read_bytes() == b"old"


def test_a_download_into_an_open_file(fs, gcs):
    gcs.put("b", "k", b"data")
    fs.get_file("b/k", sink := io.BytesIO())
    assert sink.getvalue() == b"data"


@pytest.mark.parametrize("source", ["d", "d/*"])
def test_mv_moves_a_tree(place, source):
    fs, root = place
    fs.makedirs(f"{root}/d/e")
    fs.pipe({f"{root}/d/a": b"a", f"{root}/d/e/f": b"f"})
    fs.mv(f"{root}/{source}", f"{root}/new", recursive=True)
    assert fs.cat(root, recursive=True) == {f"{root}/new/a": b"a", f"{root}/new/e/f": b"f"}
    assert not fs.exists(f"{root}/d/e")


def test_mv_onto_itself_keeps_the_file(fs, gcs):
    gcs.put("b", "k", b"data")
    fs.mv("gs://b/k", "b/k")
    with pytest.raises(OSError, match="same file"):
        fs.mv("b/k", "b/")
    assert gcs.get("b", "k") == b"data"


def test_mv_keeps_a_source_that_did_not_arrive(fs, gcs):
    fs.pipe({"b/d/good": b"", "b/d/stuck": b""})
    gcs.inject(Fault(403, method="POST", match="stuck"))
    with pytest.raises(PermissionError):
        fs.mv("b/d", "b/e", recursive=True)
    assert gcs.names("b") == ["d/stuck", "e/good"]


def test_a_tree_takes_one_request_a_file(fs, gcs, tmp_path):
    gcs.seed("b", [f"d/{n % 5}/{n}" for n in range(100)], 10)
    fs.get("b/d", tmp_path, recursive=True)
    fs.put(tmp_path / "d", "b/e", recursive=True)
    assert len(gcs.requests()) <= 206
    assert len(gcs.names("b")) == 200


class Recorder(fsspec.Callback):
    def __init__(self):
        super().__init__()
        self.threads, self.branches = set(), []

    def call(self, **_):
        self.threads.add(threading.get_ident())

    def branched(self, *_, **__):
        self.branches.append(Recorder())
        return self.branches[-1]


@pytest.mark.parametrize(
    ("call", "total", "branches"),
    [
        (lambda fs, to, **k: fs.get("b/d", to, recursive=True, **k), 3, 3),
        (lambda fs, to, **k: fs.put(f"{to}/*", "b/e", **k), 1, 1),
        (lambda fs, _, **k: fs.copy("b/d", "b/e", recursive=True, **k), 3, 3),
        (lambda fs, _, **k: fs.rm("b/d", recursive=True, **k), 3, 0),
        (lambda fs, _, **k: fs.cat("b/d/*", **k), 3, 0),
        (lambda fs, _, **k: fs.cat_ranges(["b/d/1"] * 2, 0, 1, **k), 2, 0),
        (lambda fs, _, **k: fs.pipe({"b/x": b"", "b/y": b""}, **k), 2, 0),
        (lambda fs, to, **k: fs.get_file("b/d/1", to / "got", **k), 7, 0),
        (lambda fs, to, **k: fs.put_file(to / "f", "b/f", **k), 7, 0),
    ],
)
def test_callbacks_hear_of_progress_on_the_callers_thread(fs, gcs, tmp_path, call, total, branches):
    gcs.seed("b", ["d/1", "d/2", "d/3"], 7)
    (tmp_path / "f").write_bytes(bytes(7))
    call(fs, tmp_path, callback=(heard := Recorder()))
    assert (heard.value, heard.size, heard.threads) == (total, total, {threading.get_ident()})
    assert [(branch.value, branch.size) for branch in heard.branches] == [(7, 7)] * branches


def test_a_source_is_never_another_pairs_target(fs, gcs):
    fs.pipe({"b/log": b"new", "b/log.1": b"old"})
    with pytest.raises(ValueError, match=r"b/log\.1 is both a source and a target"):
        fs.mv(["b/log.1", "b/log"], ["b/log.2", "b/log.1"])
    assert fs.cat("b/*") == {"b/log": b"new", "b/log.1": b"old"}


@pytest.mark.parametrize("pattern", ["b/d/*", "b/d/**"])
def test_a_match_is_never_moved_onto_another(fs, pattern):
    fs.pipe(files := {"b/d/a": b"outer", "b/d/old/a": b"inner"})
    with pytest.raises(ValueError, match="b/d/old/a is both a source and a target"):
        fs.mv(pattern, "b/d/old/", recursive=True)
    assert fs.cat("b", recursive=True) == files


def test_only_a_missing_source_is_ignored(fs, gcs):
    gcs.put("b", "k")
    fs.copy(["b/none", "b/k"], ["b/1", "b/2"], on_error="ignore")
    assert gcs.names("b") == ["2", "k"]
    with pytest.raises(FileNotFoundError, match="typo"):
        fs.copy("b/k", "typo/k", on_error="ignore")


def test_a_pattern_with_a_final_slash_moves_only_folders(place):
    fs, root = place
    for name in "de":
        fs.makedirs(f"{root}/in/{name}")
    fs.pipe({f"{root}/in/{name}": b"" for name in ("d/a", "e/a", "file")})
    fs.mv(f"{root}/in/*/", f"{root}/out", recursive=True)
    assert fs.find(root) == [f"{root}/in/file", f"{root}/out/d/a", f"{root}/out/e/a"]


def test_a_pattern_copies_both_a_file_and_a_folder_of_one_name(fs, gcs):
    gcs.seed("b", ["in/x", "in/x/a"], 1)
    fs.copy("b/in/*", "b/out/", recursive=True)
    assert fs.find("b/out") == ["b/out/x", "b/out/x/a"]


def test_a_folder_that_was_only_asked_for_takes_files_and_is_replaced_by_folders(fs, gcs):
    fs.pipe({"b/src/k/a": b"1", "b/file": b"2"})
    for folder in ("b/out/k", "b/box"):
        fs.makedirs(folder)
    fs.copy("b/file", "b/box")
    fs.copy("b/src", "b/out", recursive=True)
    fs.mv("b/out", "b/old", recursive=True)
    assert gcs.names("b") == ["box/file", "file", "old/k/a", "src/k/a"]
    assert not fs.exists("b/out")
