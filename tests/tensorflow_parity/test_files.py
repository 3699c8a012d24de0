"""What gfile does beyond the recorded calls: other libraries, odd trees, and outages."""

import gzip
import io
import os
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pytest

import tffs
from tffs import errors, gfile
from tffs.gfile import GFile
from tffs.testing.emulator import Fault

everywhere = pytest.mark.parametrize("root", ["file", "ram", "gs"], indirect=True)


@pytest.fixture(autouse=True)
def no_sleep_between_writes(monkeypatch):
    monkeypatch.setattr("tffs.kit.store.writing._SECONDS_BETWEEN_WRITES", 0)


@everywhere
def test_numpy_save_and_load(root):
    array = np.arange(300_000).reshape(3, -1)
    with GFile(f"{root}/a.npy", "wb") as file:
        np.save(file, array)
    with GFile(f"{root}/a.npy", "rb") as file:
        assert np.array_equal(np.load(file), array)


@everywhere
@pytest.mark.parametrize("mode", ["wb", "w+b"])
def test_numpy_savez(root, mode):
    with GFile(f"{root}/a.npz", mode) as file:
        np.savez(file, a=np.arange(5), b=np.eye(2))
    with GFile(f"{root}/a.npz", "rb") as file:
        loaded = np.load(file)
        assert (loaded["a"].tolist(), loaded["b"].tolist()) == ([0, 1, 2, 3, 4], [[1, 0], [0, 1]])


@everywhere
@pytest.mark.parametrize("protocol", [0, 5])
def test_pickle(root, protocol):
    values = [{"a": np.arange(50_000).tobytes()}, "second"]
    with GFile(f"{root}/p", "wb") as file:
        for value in values:
            pickle.dump(value, file, protocol)
    with GFile(f"{root}/p", "rb") as file:
        assert [pickle.load(file), pickle.load(file)] == values


@everywhere
def test_zipfile_adds_to_an_archive(root):
    for name, modes in [("a", ("wb", "w")), ("b", ("r+b", "a"))]:
        with GFile(f"{root}/z", modes[0]) as file, zipfile.ZipFile(file, modes[1]) as archive:
            archive.writestr(name, name * 3)
    with zipfile.ZipFile(GFile(f"{root}/z", "rb")) as archive:
        assert (archive.read("a"), archive.read("b")) == (b"aaa", b"bbb")


@everywhere
def test_text_wrapper(root):
    with io.TextIOWrapper(GFile(f"{root}/t", "wb"), encoding="utf-16") as text:
        text.write("añ\nb\n")
    with io.TextIOWrapper(GFile(f"{root}/t", "rb"), encoding="utf-16") as text:
        assert list(text) == ["añ\n", "b\n"]


def test_write_takes_arrays_of_any_layout(tmp_path):
    array = np.arange(6, dtype="u2").reshape(2, 3)
    with GFile(tmp_path / "f", "wb") as file:
        file.writelines([array, array.T, array[:0]])
        assert file.tell() == 24
    assert (tmp_path / "f").read_bytes() == array.tobytes() + array.T.tobytes()


def test_text_that_is_not_utf8_raises(tmp_path):
    (tmp_path / "f").write_bytes(b"a\xc3")
    with pytest.raises(UnicodeDecodeError):
        GFile(tmp_path / "f").read(2)


def test_a_huge_count_allocates_only_what_there_is(tmp_path):
    (tmp_path / "f").write_bytes(b"abc")
    assert GFile(tmp_path / "f", "rb").read(1 << 60) == b"abc"


def test_lines_end_with_the_file_that_was_closed(tmp_path):
    (tmp_path / "f").write_text("a\nb\n")
    with GFile(tmp_path / "f") as file:
        lines = iter(file)
    with pytest.raises(ValueError, match="closed"):
        next(lines)


def test_a_local_reader_sees_the_file_grow(tmp_path):
    with GFile(tmp_path / "log", "w") as log:
        reader = GFile(tmp_path / "log")
        for line in ("a\n", "b\n"):
            log.write(line)
            log.flush()
            assert list(reader) == [line]


def test_r_plus_writes_where_reading_stopped(tmp_path):
    (tmp_path / "f").write_text("abcdef")
    with GFile(tmp_path / "f", "r+") as file:
        file.read(2)
        file.write("X")
        file.flush()
        file.write("Y")
    assert (tmp_path / "f").read_text() == "abXYef"


def test_r_plus_truncates(tmp_path):
    (tmp_path / "f").write_text("abcdef")
    with GFile(tmp_path / "f", "r+") as file:
        file.seek(2)
        file.truncate()
        file.write("X")
    assert (tmp_path / "f").read_text() == "abX"


def test_a_gzip_encoded_object_reads_as_its_content(gcs):
    tffs.write_bytes("gs://b/k", gzip.compress(b"x" * 1000), content_encoding="gzip")
    file = GFile("gs://b/k", "rb")
    assert file.read(file.size()) == b"x" * 1000


def test_errors_take_tensorflows_arguments():
    error = gfile.errors.NotFoundError(None, None, "gone")
    assert (error.message, error.error_code, str(error)) == ("gone", 5, "gone")


def test_copy_keeps_the_mode(tmp_path):
    (tmp_path / "a").touch(0o700)
    gfile.copy(tmp_path / "a", tmp_path / "b")
    assert (tmp_path / "b").stat().st_mode & 0o777 == 0o700


def test_copy_to_a_bucket_and_back(gcs, tmp_path):
    (tmp_path / "a").write_bytes(b"data")
    gfile.copy(tmp_path / "a", "gs://b/k")
    gfile.copy("gs://b/k", tmp_path / "b")
    assert (tmp_path / "b").read_bytes() == b"data"


def test_copy_of_a_folder_across_schemes_leaves_nothing(gcs, tmp_path):
    with pytest.raises(errors.FailedPreconditionError):
        gfile.copy(tmp_path, "gs://b/k")
    assert gcs.names("b") == []


def test_copy_onto_an_alias_of_itself_is_refused(gcs):
    """C1."""
    gcs.put("b", "k", b"data")
    with pytest.raises(errors.FailedPreconditionError, match="same file"):
        gfile.copy("gs://b/k", "gcs://b/k", overwrite=True)
    assert gcs.get("b", "k") == b"data"


def test_rename_onto_an_alias_of_itself_keeps_the_data(gcs):
    """C1."""
    gcs.put("b", "k", b"data")
    gfile.rename("gs://b/k", "gcs://b/k", overwrite=True)
    assert gcs.get("b", "k") == b"data"


def test_rename_of_a_link_onto_its_target_keeps_the_data(tmp_path):
    """C1."""
    (tmp_path / "f").write_text("data")
    (tmp_path / "link").symlink_to("f")
    with pytest.raises(errors.FailedPreconditionError, match="link"):
        gfile.rename(tmp_path / "link", tmp_path / "f", overwrite=True)
    assert (tmp_path / "f").read_text() == "data"


@pytest.fixture
def odd_tree(tmp_path):
    """L4."""
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/kept").touch()
    (tree := tmp_path / "tree").mkdir()
    for name, target in {"out": "../outside", "up": ".", "loop": "loop", "dead": "no"}.items():
        (tree / name).symlink_to(target)
    os.mkfifo(tree / "pipe")
    (tree / os.fsdecode(b"\xff")).touch()
    return tree


def test_walk_follows_links_but_not_in_circles(odd_tree):
    assert list(gfile.walk(odd_tree)) == [
        (str(odd_tree), ["out", "up"], ["dead", "loop", "pipe", "\udcff"]),
        (f"{odd_tree}/out", [], ["kept"]),
    ]


def test_a_link_loop_does_not_exist(odd_tree):
    assert (gfile.exists(odd_tree / "loop"), gfile.isdir(odd_tree / "loop")) == (False, False)


@pytest.mark.parametrize("doomed", ["", "out", "out/"])
def test_rmtree_follows_no_link(odd_tree, doomed):
    gfile.rmtree(f"{odd_tree}/{doomed}")
    assert not os.path.lexists(odd_tree / "out")
    assert (odd_tree.parent / "outside/kept").exists()


@pytest.mark.parametrize("topdown", [True, False])
def test_walk_visits_in_the_order_of_os_walk(tmp_path, topdown):
    for name in ("a/x/deep", "a/y", "ab/z", "c"):
        (tmp_path / name).mkdir(parents=True)
    order = ["", "a", "a/x", "a/x/deep", "a/y", "ab", "ab/z", "c"]
    if not topdown:
        order = ["a/x/deep", "a/x", "a/y", "a", "ab/z", "ab", "c", ""]
    assert [top for top, _, _ in gfile.walk(tmp_path, topdown)] == [
        str(tmp_path / name) for name in order
    ]


def test_makedirs_marks_the_folder_on_a_bucket(gcs):
    gfile.makedirs("gs://b/d")
    assert gcs.names("b") == ["d/"]


@pytest.mark.parametrize("look", [gfile.exists, gfile.isdir, gfile.glob, gfile.walk, gfile.listdir])
def test_a_refusal_is_never_taken_for_absence(gcs, look):
    gcs.inject(Fault(403))
    with pytest.raises(errors.PermissionDeniedError):
        list(look("gs://b/d"))


def test_the_import_is_light():
    heavy = "{'asyncio', 'numpy', 'pycurl', 'google', 'tffs.transfer'}"
    code = f"import sys; from tffs import gfile; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
