"""What tffs supplies for each op that a plugin leaves out."""

import asyncio
import dataclasses
import os

import pytest

import tffs_posix
from tffs import errors
from tffs.client import Client
from tffs.dispatch import Filesystem
from tffs.plugin import FilesystemOps, Query

READ = ("new_random_access_file",)
WRITE = (*READ, "new_writable_file")
FOLDERS = (*WRITE, "get_children", "create_dir", "delete_file", "delete_dir")


def only(*slots):
    """The local disk, through these ops and only the required slots of the file tables."""
    full, replace = tffs_posix.plugin, dataclasses.replace
    ops = {slot: getattr(full.filesystem, slot) for slot in ("init", "cleanup", *slots)}
    plugin = replace(
        full,
        filesystem=FilesystemOps(**ops),
        random_access_file=replace(full.random_access_file, read_into=None, stat=None),
        writable_file=replace(full.writable_file, tell=None, sync=None),
    )
    return Filesystem("file", plugin, {})


@pytest.fixture(autouse=True)
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.makedirs("d/sub")
    (tmp_path / "d/f").write_bytes(b"12345")
    (tmp_path / "d/sub/g").write_bytes(b"")


@pytest.mark.parametrize("size", [0, 1, 2, 3, 255, 256, 257, 70_001])
def test_stat_finds_the_end_by_reading(size, tmp_path):
    (tmp_path / "f").write_bytes(bytes(size))
    assert only(*READ).stat("f").size == only(*READ).get_file_size("f") == size


def test_existence_and_kind_come_from_stat():
    fs, paths = only("stat"), ["d", "d/f", "none", "d/f/below"]
    assert fs.paths_exist(paths) == [True, True, False, False]
    assert list(map(fs.is_directory, paths)) == [True, False, False, False]


def test_failure_to_stat_is_not_an_absence():
    with pytest.raises(errors.InvalidArgumentError):
        only("stat").exists("x" * 5000)


def test_region_is_read_whole():
    view = only(*READ).map("d/f")
    assert (view, view.readonly) == (b"12345", True)


def test_read_into_copies_from_read():
    with only(*READ).open_reader("d/f") as reader:
        assert reader.read_into(3, memoryview(buffer := bytearray(4))) == 2
    assert buffer == b"45\0\0"


def test_children_come_from_scan():
    assert only("scan").get_children("d") == ["f", "sub"]


def test_scan_comes_from_children_and_stat():
    found = only("get_children", "stat").entries("d", Query(recursive=True))
    assert [(n, s.size) for n, s in found] == [("", 0), ("f", 5), ("sub/", 0), ("sub/g", 0)]


def test_glob_comes_from_listing():
    assert Client(only(*FOLDERS)).glob("d/**/[fg]") == ["d/f", "d/sub/g"]


def test_makedirs_creates_each_ancestor():
    only(*FOLDERS).makedirs("d/x/y/z")
    assert os.path.isdir("d/x/y/z")


def test_recursive_delete_comes_from_single_deletes():
    only(*FOLDERS).delete_recursively("d")
    assert os.listdir() == []


def test_copy_and_concatenate_read_and_write():
    fs = only(*WRITE)
    fs.copy_file("d/f", "copy")
    fs.concatenate("joined", ["d/f", "copy"])
    assert fs.read("joined") == b"1234512345"


def test_copy_onto_itself_is_refused():
    with pytest.raises(errors.FailedPreconditionError, match="same file"):
        only(*WRITE).copy_file("d/f", "d/f")


def test_rename_copies_and_deletes():
    Client(only(*FOLDERS, "stat")).move("d", "e")
    assert (os.listdir(), only(*READ).read("e/f")) == (["e"], b"12345")


def test_tell_counts_from_the_end_of_an_appended_file():
    with only(*READ, "new_appendable_file").open_writer("d/f", append=True) as writer:
        writer.append(b"67")
        assert writer.tell() == 7


def test_sync_is_refused_and_the_write_goes_on():
    with only(*WRITE).open_writer("new") as writer, pytest.raises(errors.UnimplementedError):
        writer.sync()
    assert os.path.exists("new")


def test_coroutines_run_the_blocking_ops():
    async def use(aio):
        await aio.write("new", b"abc")
        await aio.copy_file("new", "copy")
        return (await aio.stat("copy")).size, await aio.read("copy", -2)

    assert asyncio.run(use(only(*WRITE).aio)) == (3, b"bc")


@pytest.mark.parametrize(
    ("slot", "use"),
    [
        ("new_writable_file", lambda fs: fs.write("f", b"")),
        ("new_appendable_file", lambda fs: fs.open_writer("f", append=True)),
        ("get_children", lambda fs: fs.get_children("d")),
        ("create_dir", lambda fs: fs.makedirs("e")),
        ("delete_file", lambda fs: fs.delete_file("d/f")),
        ("sign_url", lambda fs: fs.sign_url("d/f", 1)),
    ],
)
def test_op_without_a_default_is_named_in_the_error(slot, use):
    with pytest.raises(errors.UnimplementedError, match=f"has no {slot}"):
        use(only(*READ))


def test_unknown_option_is_refused_and_an_unknown_hint_is_dropped():
    fs = only(*WRITE)
    with pytest.raises(errors.InvalidArgumentError, match="'colour'"):
        fs.write("new", b"", colour="red")
    fs.write("new", b"", hints={"colour": "red", "mtime_ns": 10**9})
    assert os.stat("new").st_mtime == 1
