"""The top-level functions give the same answers on every scheme."""

import csv
import gzip
import io
import pickle
import random
import zipfile

import pytest

import tffs
from tffs import errors

MIB = 1 << 20
TREE = {
    "d/a.txt": b"a",
    "d/b.csv": b"bb",
    "d/sub/c.txt": b"ccc",
    "d/sub/deep/e.txt": b"",
    "f": b"f",
}


def plant(root, tree=TREE):
    for name, data in tree.items():
        tffs.makedirs(f"{root}/{name}".rpartition("/")[0]) if "://" not in root else None
        tffs.write_bytes(f"{root}/{name}", data)


def contents(root):
    found = tffs.scan(root, recursive=True)
    return {url[len(root) + 1 :]: tffs.read_bytes(url) for url, _ in found}


@pytest.mark.parametrize("size", [0, 1, MIB + 1, 8 * MIB, 17 * MIB + 3])
def test_what_is_written_reads_back(root, size):
    data = random.Random(size).randbytes(size)
    tffs.write_bytes(f"{root}/k", data)
    assert tffs.read_bytes(f"{root}/k") == data
    assert tffs.stat(f"{root}/k").size == size
    with tffs.open(f"{root}/k", "rb") as file:
        assert b"".join(iter(lambda: file.read(300_001), b"")) == data


def test_append(root):
    for piece in ("a", "b", "", "c"):
        with tffs.open(f"{root}/log", "a") as file:
            file.write(piece)
    assert tffs.read_bytes(f"{root}/log") == b"abc"


def test_sync_publishes_and_flush_does_not(root):
    with tffs.open(f"{root}/k", "wb") as file:
        file.write(b"one")
        file.flush()
        assert not tffs.exists(f"{root}/k")
        file.sync()
        assert (tffs.read_bytes(f"{root}/k"), file.tell()) == (b"one", 3)
        file.write(b"two")
    assert contents(root) == {"k": b"onetwo"}


def test_mode_x_only_creates(root):
    with tffs.open(f"{root}/k", "x") as file:
        file.write("first")
    with pytest.raises(FileExistsError), tffs.open(f"{root}/k", "x") as file:
        file.write("second")
    assert tffs.read_bytes(f"{root}/k") == b"first"


def test_files_work_with_the_standard_library(root):
    with tffs.open(f"{root}/z", "wb") as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("t.csv.gz", gzip.compress("añb,1\r\nc,2\r\n".encode()))
    with tffs.open(f"{root}/z", "rb") as file, zipfile.ZipFile(file) as archive:
        assert isinstance(file, io.BufferedIOBase)
        with gzip.open(archive.open("t.csv.gz"), "rt", encoding="utf-8", newline="") as text:
            assert list(csv.reader(text)) == [["añb", "1"], ["c", "2"]]


def test_a_reader_pickles_with_its_position(root):
    tffs.write_bytes(f"{root}/k", b"0123456789")
    with tffs.open(f"{root}/k", "rb") as file:
        file.read(4)
        with pickle.loads(pickle.dumps(file)) as twin:
            assert twin.read() == b"456789"


def test_mmap_is_a_read_only_view(root):
    tffs.write_bytes(f"{root}/k", b"0123")
    tffs.write_bytes(f"{root}/empty", b"")
    view = tffs.mmap(f"{root}/k")
    assert (view[1:3], view.readonly, len(tffs.mmap(f"{root}/empty"))) == (b"12", True, 0)


def test_read_many_keeps_the_order_and_raises_in_turn(root):
    plant(root, {f"k{n}": b"%d" % n for n in range(30)})
    found = tffs.read_many([*(f"{root}/k{n}" for n in range(30)), f"{root}/none"])
    assert [next(found) for _ in range(30)] == [b"%d" % n for n in range(30)]
    with pytest.raises(FileNotFoundError, match="none"):
        next(found)


def test_listdir_and_walk(root):
    plant(root)
    assert tffs.listdir(f"{root}/d") == ["a.txt", "b.csv", "sub"]
    assert list(tffs.walk(f"{root}/d")) == [
        (f"{root}/d", ["sub"], ["a.txt", "b.csv"]),
        (f"{root}/d/sub", ["deep"], ["c.txt"]),
        (f"{root}/d/sub/deep", [], ["e.txt"]),
    ]


def test_walk_can_be_pruned(root):
    plant(root)
    seen = []
    for url, folders, _ in tffs.walk(f"{root}/d"):
        seen.append(url)
        folders.clear()
    assert seen == [f"{root}/d"]


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("d/*", ["d/a.txt", "d/b.csv", "d/sub"]),
        ("d/*/", ["d/sub"]),
        ("*/s?b/[a-c].txt", ["d/sub/c.txt"]),
        ("d/[!a].*", ["d/b.csv"]),
        ("**/*.txt", ["d/a.txt", "d/sub/c.txt", "d/sub/deep/e.txt"]),
        ("d/sub/**", ["d/sub/c.txt", "d/sub/deep", "d/sub/deep/e.txt"]),
        ("*/sub", ["d/sub"]),
        ("d/a.txt", ["d/a.txt"]),
        ("d/none", []),
        ("none/*", []),
        ("f/*", []),
    ],
)
def test_glob(root, pattern, names):
    plant(root)
    assert tffs.glob(f"{root}/{pattern}") == [f"{root}/{name}" for name in names]


@pytest.mark.parametrize(
    ("call", "name", "error"),
    [
        (tffs.stat, "none", errors.NotFoundError),
        (tffs.stat, "f/below", errors.NotFoundError),
        (tffs.read_bytes, "none", errors.NotFoundError),
        (tffs.read_bytes, "d", errors.IsDirectoryError),
        (tffs.open, "d", errors.IsDirectoryError),
        (tffs.listdir, "none", errors.NotFoundError),
        (tffs.listdir, "f", errors.NotDirectoryError),
        (tffs.makedirs, "f", errors.NotDirectoryError),
        (tffs.remove, "none", errors.NotFoundError),
        (tffs.remove, "d", errors.FailedPreconditionError),
        (lambda url: tffs.write_bytes(url, b""), "new/", errors.IsDirectoryError),
        (lambda url: tffs.open(url, "w+"), "f", errors.InvalidArgumentError),
        (lambda url: tffs.open(url, "w", colour="red"), "f", errors.InvalidArgumentError),
    ],
)
def test_errors_name_the_path_and_lose_nothing(root, call, name, error):
    plant(root)
    with pytest.raises(error, match=f"{root}/{name}"):
        call(f"{root}/{name}")
    assert contents(root) == TREE


def test_an_empty_folder_can_be_made_and_removed(root):
    for _ in range(2):
        tffs.makedirs(f"{root}/p/q")
    assert tffs.stat(f"{root}/p/q").is_directory
    assert (tffs.listdir(f"{root}/p"), tffs.listdir(f"{root}/p/q")) == (["q"], [])
    tffs.remove(f"{root}/p/q")
    assert not tffs.exists(f"{root}/p/q")


def test_remove_recursively(root):
    plant(root)
    tffs.makedirs(f"{root}/d/empty")
    tffs.remove(f"{root}/d", recursive=True)
    assert tffs.listdir(root) == ["f"]


def test_a_tree_goes_there_and_back(root, tmp_path):
    tree = {**TREE, "d/large": random.Random(0).randbytes(9 * MIB)}
    plant(str(tmp_path / "out"), tree)
    assert tffs.copy(tmp_path / "out", f"{root}/one", recursive=True).copied == len(tree)
    tffs.copy(f"{root}/one", f"{root}/two", recursive=True)
    tffs.move(f"{root}/two", f"{root}/three")
    tffs.move(f"{root}/three", tmp_path / "back")
    assert contents(str(tmp_path / "back")) == tree
    assert tffs.listdir(root) == ["one"]


def test_a_second_sync_moves_nothing(root, tmp_path):
    plant(str(tmp_path / "out"))
    for source, target in [(tmp_path / "out", f"{root}/t"), (f"{root}/t", tmp_path / "back")]:
        assert tffs.sync(source, target).copied == len(TREE)
        again = tffs.sync(source, target)
        assert (again.copied, again.unchanged) == (0, len(TREE))
    (tmp_path / "out/f").write_bytes(b"g")
    (tmp_path / "out/d/a.txt").unlink()
    summary = tffs.sync(tmp_path / "out", f"{root}/t", delete=True)
    assert (summary.copied, summary.deleted) == (1, 1)
    assert contents(f"{root}/t") == contents(str(tmp_path / "out"))


@pytest.mark.parametrize("option", [{"retries": "abc"}, {"timeout": -1}, {"connect_timeout": None}])
def test_a_setting_of_the_wrong_kind_is_refused_at_once(option):
    with pytest.raises(errors.InvalidArgumentError, match=next(iter(option))):
        tffs.filesystem("gs", **option)


def test_a_descriptors_name_is_written_through_not_replaced(tmp_path):
    with open(tmp_path / "log", "ab", buffering=0) as log:
        log.write(b"before ")
        tffs.write_bytes(f"/dev/fd/{log.fileno()}", b"ours")
        log.write(b" after")
    assert (tmp_path / "log").read_bytes() == b"before ours after"


def test_a_url_that_pathlib_mangled_is_not_taken_for_a_local_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tffs.write_bytes("a", b"1")
    with pytest.raises(tffs.errors.InvalidArgumentError, match="lacks a slash"):
        tffs.move("a", type(tmp_path)("gs://b/a"))
    assert tffs.listdir(tmp_path) == ["a"]


@pytest.mark.parametrize("shape", [(0, 3), (2, 3)])
def test_any_array_can_be_written(root, shape):
    import numpy

    array = numpy.arange(shape[0] * shape[1]).reshape(shape).T
    tffs.write_bytes(f"{root}/k", array)
    assert tffs.read_bytes(f"{root}/k") == array.tobytes()
