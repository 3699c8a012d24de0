"""Local copies stay in the kernel where it is willing, and are whole where it is not."""

import errno
import os
import sys
from collections import Counter

import pytest

import tffs
from tffs import errors

DATA = os.urandom(300_000)
KERNEL = ("copy_file_range", "sendfile")

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="others take the plain loop")


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source").write_bytes(DATA)
    return tmp_path / "source"


@pytest.fixture
def copy(source, monkeypatch):
    """Copies `source`, and gives the bytes that each system call moved.

    Each keyword scripts a call's first answers: an errno to raise, or the most bytes to move.
    """
    moved = Counter()

    def script(name, answers):
        real = getattr(os, name)

        def call(*args):
            most = next(answers, args[-1])
            if isinstance(most, str):
                raise OSError(getattr(errno, most), most)
            result = real(*args[:-1], most)
            moved[name] += len(result) if name == "read" else result
            return result

        return call

    def copy(**answers):
        with monkeypatch.context() as patch:
            for name in (*KERNEL, "read"):
                patch.setattr(os, name, script(name, iter(answers.get(name, ()))))
            tffs.copy(source, target := source.with_name("target"))
        assert target.read_bytes() == DATA
        return +moved

    return copy


@on_linux
def test_copy_file_range_comes_first(copy):
    assert copy() == {"copy_file_range": len(DATA)}


@on_linux
@pytest.mark.parametrize("refusal", ["EXDEV", "ENOSYS", "EINVAL", "EOPNOTSUPP", "EPERM"])
def test_sendfile_comes_next(copy, refusal):
    assert copy(copy_file_range=[refusal]) == {"sendfile": len(DATA)}


@on_linux
def test_plain_loop_comes_last(copy):
    assert copy(copy_file_range=["EXDEV"], sendfile=["EINVAL"]) == {"read": len(DATA)}


@on_linux
@pytest.mark.parametrize("name", [*KERNEL, "read"])
def test_short_counts_are_continued(copy, name):
    answers = dict.fromkeys(KERNEL, ("ENOSYS",)) | {name: [1, 4095, 7]}
    assert copy(**answers) == {name: len(DATA)}


@on_linux
@pytest.mark.parametrize("stop", [0, "EINVAL"])
def test_next_method_goes_on_from_an_early_zero_or_a_refusal(copy, stop):
    moved = copy(copy_file_range=[1000, stop], sendfile=[500, stop])
    assert moved == {"copy_file_range": 1000, "sendfile": 500, "read": len(DATA) - 1500}


@on_linux
def test_disk_error_is_not_taken_for_a_refusal(copy, tmp_path):
    with pytest.raises(errors.OpError, match="EIO"):
        copy(copy_file_range=[1000, "EIO"])
    assert os.listdir(tmp_path) == ["source"]


@on_linux
def test_file_that_claims_to_be_empty_is_copied_whole(tmp_path):
    tffs.copy("/proc/self/cmdline", tmp_path / "copy")
    with open("/proc/self/cmdline", "rb") as file:
        assert (tmp_path / "copy").read_bytes() == file.read() != b""


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_copy_onto_another_name_of_the_source_is_refused(source, link):
    link(source, alias := source.with_name("alias"))
    with pytest.raises(errors.FailedPreconditionError, match="same file"):
        tffs.copy(source, alias)
    assert source.read_bytes() == DATA


def test_map_is_the_file_itself_and_not_a_copy(source):
    view = tffs.mmap(source)
    with open(source, "r+b") as file:
        file.write(b"seen")
    assert view[:4] == b"seen"


def test_map_is_read_only(source):
    with pytest.raises(TypeError):
        tffs.mmap(source)[0] = 0


def test_map_outlives_a_replacement(source):
    view = tffs.mmap(source)[-10:]
    tffs.write_bytes(source, b"short")
    assert view == DATA[-10:]


def test_mapping_a_folder_or_nothing_fails(tmp_path):
    with pytest.raises(errors.IsDirectoryError):
        tffs.mmap(tmp_path)
    with pytest.raises(errors.NotFoundError):
        tffs.mmap(tmp_path / "missing")
