"""Listings, patterns and folders."""

import fsspec
import pytest

from tffs.testing.emulator import Fault

TREE = ["a", "d/e/f.csv", "d/test-0", "d/train-0"]


@pytest.fixture
def tree(place):
    fs, root = place
    fs.makedirs(f"{root}/d/e")
    fs.pipe({f"{root}/{name}": name.encode() for name in TREE})
    return fs, root


def test_find(tree):
    fs, root = tree
    assert fs.find(root) == [f"{root}/{name}" for name in TREE]
    assert fs.find(f"{root}/a") == [f"{root}/a"]
    assert fs.find(f"{root}/none") == []
    shallow = fs.find(f"{root}/d", maxdepth=1, withdirs=True)
    assert shallow == [f"{root}/d{name}" for name in ("", "/e", "/test-0", "/train-0")]
    assert fs.du(root) == sum(map(len, TREE))


def test_walk(tree):
    fs, root = tree
    levels = [
        (root, ["d"], ["a"]),
        (f"{root}/d", ["e"], ["test-0", "train-0"]),
        (f"{root}/d/e", [], ["f.csv"]),
    ]
    assert list(fs.walk(root)) == levels
    assert list(fs.walk(root, topdown=False, maxdepth=2)) == levels[1::-1]
    assert [folders.clear() for _, folders, _ in fs.walk(root)] == [None]


def test_a_filtered_listing_changes_no_later_answer(tree):
    fs, root = tree
    assert (
        fs.glob(f"{root}/d/train-*") == fs.find(f"{root}/d", prefix="tr") == [f"{root}/d/train-0"]
    )
    assert fs.glob(f"{root}/**/*.csv") == [f"{root}/d/e/f.csv"]
    assert fs.ls(f"{root}/d") == [f"{root}/d/{name}" for name in ("e", "test-0", "train-0")]


def write_by_open(fs, target, _):
    with fs.open(target, "wb") as file:
        file.write(b"new")


@pytest.mark.parametrize(
    "write",
    [
        write_by_open,
        lambda fs, target, _: fs.pipe(target, b"new"),
        lambda fs, target, local: fs.put(local, target),
        lambda fs, target, _: fs.copy("b/source", target),
        lambda fs, target, _: fs.mv("b/source", target),
    ],
)
def test_every_change_shows_at_once(fs, gcs, tmp_path, write):
    (local := tmp_path / "f").write_bytes(b"new")
    fs.pipe({"b/source": b"new", "b/d/old": b""})
    assert fs.ls("b/d") == ["b/d/old"]
    fs.makedirs("b/d/new", exist_ok=True)
    write(fs, "b/d/new/x", local)
    assert (fs.ls("b/d"), fs.cat("b/d/new/x")) == (["b/d/new", "b/d/old"], b"new")
    gcs.put("b", "d/new/x", b"longer")
    assert (fs.size("b/d/new/x"), fs.open("b/d/new/x").read()) == (6, b"longer")
    fs.rm("b/d/new/x")
    assert (fs.ls("b/d"), fs.exists("b/d/new")) == (["b/d/old"], False)


def test_a_literal_name_wins(place):
    fs, root = place
    fs.pipe({f"{root}/f[1]": b"literal", f"{root}/f1": b"other"})
    assert fs.cat(f"{root}/f[1]") == b"literal"
    fs.copy(f"{root}/f[1]", f"{root}/copy")
    fs.rm(f"{root}/f[1]")
    assert fs.cat(f"{root}/*") == {f"{root}/copy": b"literal", f"{root}/f1": b"other"}


@pytest.mark.parametrize("source", ["b/d", "b/d/*"])
def test_listed_names_are_not_expanded_again(fs, gcs, source):
    names = ["(x)^+", "f1.csv", "f[1].csv", "g[2]/h"]
    fs.pipe({f"b/d/{name}": name.encode() for name in names})
    fs.copy(source, "b/e", recursive=True)
    fs.rm(source, recursive=True)
    assert fs.cat("b", recursive=True) == {f"b/e/{name}": name.encode() for name in names}


def test_a_marker_is_only_a_folder(fs, gcs, tmp_path):
    gcs.put("b", "d/")
    gcs.put("b", "d/x", b"x")
    assert fs.isdir("b/d")
    assert fs.ls("b/d") == fs.find("b") == ["b/d/x"]
    assert list(fs.walk("b/d")) == [("b/d", [], ["x"])]
    fs.get("b/d", tmp_path, recursive=True)
    assert [path.name for path in (tmp_path / "d").iterdir()] == ["x"]


def test_a_marker_with_data_is_not_hidden(fs, gcs, tmp_path):
    gcs.put("b", "d/", b"data")
    assert fs.cat("b", recursive=True) == {"b/d/": b"data"}
    with pytest.warns(UserWarning, match="gs://b/d/"):
        fs.get("b/d", tmp_path, recursive=True)


def test_a_file_may_stand_beside_a_folder_of_its_name(fs):
    fs.pipe({"b/e": b"file", "b/e/y": b"y"})
    assert (fs.isfile("b/e"), fs.isdir("b/e/")) == (True, True)
    assert sorted(entry["type"] for entry in fs.ls("b", detail=True)) == ["directory", "file"]
    assert fs.find("b") == ["b/e", "b/e/y"]


def test_mkdir_writes_nothing_but_is_remembered(fs, gcs):
    fs.mkdir("b/d/e")
    assert (fs.ls("b"), fs.ls("b/d"), fs.ls("b/d/e")) == (["b/d"], ["b/d/e"], [])
    assert (fs.isdir("b/d"), gcs.names("b")) == (True, [])
    fs.rm("b/d", recursive=True)
    assert not fs.exists("b/d")


def test_a_folder_never_creates_its_bucket(fs):
    with pytest.raises(FileNotFoundError, match="gs://typo"):
        fs.mkdir("typo/x", create_parents=True)
    assert not fs.exists("typo")


def test_rm_never_deletes_a_bucket(fs, gcs):
    gcs.put("b", "k")
    fs.rm("b", recursive=True)
    assert fs.ls("b") == []


def test_rm_of_a_folder_must_be_recursive(tree):
    fs, root = tree
    with pytest.raises(IsADirectoryError, match="recursive=True"):
        fs.rm(f"{root}/d")
    assert len(fs.find(root)) == len(TREE)


def test_rm_keeps_to_maxdepth(tree):
    fs, root = tree
    fs.rm(f"{root}/d", recursive=True, maxdepth=1)
    assert fs.find(root) == [f"{root}/a", f"{root}/d/e/f.csv"]


@pytest.mark.parametrize("recursive", [False, True])
def test_rm_fails_only_if_nothing_was_there(fs, gcs, recursive):
    gcs.put("b", "k")
    fs.rm(["b/k", "b/none"], recursive=recursive)
    with pytest.raises(FileNotFoundError, match="gs://b/k"):
        fs.rm("b/k", recursive=recursive)


def test_a_misplaced_double_star_is_refused(fs):
    with pytest.raises(ValueError, match="whole name"):
        fs.glob("b/**.csv")


@pytest.mark.parametrize("status", [403, 503])
@pytest.mark.parametrize(
    "ask",
    [
        lambda fs: fs.exists("b/d/k"),
        lambda fs: fs.isfile("b/d/k"),
        lambda fs: fs.isdir("b/d"),
        lambda fs: fs.glob("b/d/*"),
        lambda fs: fs.find("b/d"),
        lambda fs: list(fs.walk("b/d")),
        lambda fs: fs.cat(["b/d/k"], on_error="omit"),
        lambda fs: fs.get_mapper("b/d").get("k"),
        lambda fs: "k" in fs.get_mapper("b/d"),
        lambda fs: fs.get_mapper("b/d").getitems(["k"]),
        lambda fs: fs.copy(["b/d/k"], ["b/e"], on_error="ignore"),
        lambda fs: fs.rm(["b/d/k", "b/d/j"]),
    ],
)
def test_a_failure_is_never_absence(fs, gcs, ask, status):
    gcs.put("b", "d/k")
    gcs.inject(Fault(status))
    with pytest.raises(PermissionError if status == 403 else ConnectionError):
        ask(fs)


def test_cat_tells_missing_from_failed(fs, gcs):
    fs.pipe({"b/good": b"x", "b/denied": b"y"})
    gcs.inject(Fault(403, match="denied"))
    assert fs.cat(["b/good", "b/none"], on_error="omit") == {"b/good": b"x"}
    got = fs.cat(["b/none", "b/denied"], on_error="return")
    assert isinstance(got["b/none"], FileNotFoundError)
    assert isinstance(got["b/denied"], PermissionError)


@pytest.mark.parametrize("name", ["", "."])
def test_rm_spares_the_working_directory(tmp_path, monkeypatch, name):
    (tmp_path / "work").write_text("precious")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="working directory"):
        fsspec.filesystem("tffs+file").rm(name, recursive=True)
    assert (tmp_path / "work").exists()


def test_a_pattern_with_a_final_slash_removes_only_folders(place):
    fs, root = place
    fs.makedirs(f"{root}/d")
    fs.pipe({f"{root}/d/a": b"", f"{root}/file": b""})
    fs.rm(f"{root}/*/", recursive=True)
    assert fs.ls(root) == [f"{root}/file"]


@pytest.mark.parametrize(("pattern", "left"), [("b/*/", ["x"]), ("b/*", [])])
def test_rm_by_pattern_tells_a_folder_from_its_namesake(fs, gcs, pattern, left):
    gcs.seed("b", ["x", "x/a"], 1)
    fs.rm(pattern, recursive=True)
    assert gcs.names("b") == left
