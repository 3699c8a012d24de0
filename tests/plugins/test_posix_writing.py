"""A local write appears whole or not at all, and leaves the file what it was."""

import contextlib
import errno
import gc
import os
import resource
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import tffs
from tffs import errors


@pytest.fixture(autouse=True)
def old(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("f").write_bytes(b"old")
    return tmp_path / "f"


@pytest.fixture(params=["write", "copy"])
def store(request, tmp_path_factory):
    """Each of the two ways in which the plugin makes a file."""
    if request.param == "write":
        return tffs.write_bytes
    source = tmp_path_factory.mktemp("source") / "source"

    def copy(path, data):
        with open(source, "wb") as file:
            file.write(data)
        tffs.copy(source, path)

    return copy


@pytest.fixture
def events(monkeypatch):
    """The calls that decide what a crash would leave, in order."""
    seen = []

    def spy(name, real):
        def call(first, *args, **keywords):
            is_folder = name == "fsync" and stat.S_ISDIR(os.fstat(first).st_mode)
            real(first, *args, **keywords)
            seen.append("fsync folder" if is_folder else name)

        monkeypatch.setattr(os, name, call)

    for name in ("fsync", "replace", "unlink"):
        spy(name, getattr(os, name))
    return seen


def failing(code):
    def fail(*args, **keywords):
        raise OSError(code, os.strerror(code))

    return fail


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


@contextlib.contextmanager
def size_limit(size):
    """The kernel takes `size` bytes of a file and refuses the rest, as on a disk that fills."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_exception_aborts(old):
    with pytest.raises(KeyError), tffs.open("f", "wb") as file:
        file.write(bytes(1 << 20))
        raise KeyError
    assert (os.listdir(), old.read_bytes()) == (["f"], b"old")


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_garbage_collection_aborts(old):
    tffs.open("f", "wb").write(bytes(1 << 20))
    gc.collect()
    assert (os.listdir(), old.read_bytes()) == (["f"], b"old")


def test_draft_is_a_sibling_that_listings_hide():
    with tffs.open("new", "wb"):
        assert (len(os.listdir()), tffs.listdir("."), tffs.glob("*")) == (2, ["f"], ["f"])


def test_longest_name_can_be_written(store):
    store(name := "n" * os.pathconf(".", "PC_NAME_MAX"), b"x")
    assert Path(name).read_bytes() == b"x"


def test_relative_path_is_fixed_at_open(old):
    os.mkdir("elsewhere")
    with tffs.open("f", "wb") as file:
        file.write(b"new")
        os.chdir("elsewhere")
    assert old.read_bytes() == b"new"


@pytest.mark.parametrize("bits", [0o600, 0o664, 0o755])
def test_replacing_keeps_the_mode(store, old, bits):
    old.chmod(bits)
    store("f", b"new")
    assert (mode(old), old.read_bytes()) == (bits, b"new")


def test_draft_of_a_private_file_is_private(old):
    old.chmod(0o600)
    with tffs.open("f", "wb"):
        assert [mode(name) for name in os.listdir()] == [0o600, 0o600]


@pytest.mark.parametrize("umask", [0o002, 0o077])
def test_new_file_obeys_the_umask(store, umask):
    before = os.umask(umask)
    try:
        store("new", b"")
    finally:
        os.umask(before)
    assert mode("new") == 0o666 & ~umask


def test_copy_of_a_private_file_is_private(old):
    old.chmod(0o600)
    tffs.copy("f", "new")
    assert mode("new") == 0o600


@pytest.mark.parametrize("target", ["f", "absent"])
def test_named_link_is_followed(store, target):
    os.symlink(target, "link")
    store("link", b"new")
    assert (os.readlink("link"), Path(target).read_bytes()) == (target, b"new")


def test_loop_of_links_is_an_error():
    os.symlink("loop", "loop")
    with pytest.raises(errors.FailedPreconditionError, match="loop"):
        tffs.write_bytes("loop", b"")


def test_recursive_delete_follows_no_link(old):
    os.mkdir("d")
    os.symlink("..", "d/up")
    os.symlink(".", "here")
    tffs.remove("d", recursive=True)
    tffs.remove("here/", recursive=True)
    assert os.listdir() == ["f"]


def test_hard_links_stay_one_file(store, old):
    os.link("f", "twin")
    store("f", b"n")
    assert (Path("twin").read_bytes(), sorted(os.listdir())) == (b"n", ["f", "twin"])


def test_aborted_write_spares_a_hard_linked_file(old):
    os.link("f", "twin")
    with pytest.raises(KeyError), tffs.open("f", "wb") as file:
        file.write(bytes(1 << 20))
        raise KeyError
    assert old.read_bytes() == b"old"


def test_bind_mount_is_written_in_place(store, old, monkeypatch):
    inode = old.stat().st_ino
    monkeypatch.setattr(os, "replace", failing(errno.EBUSY))
    store("f", b"newer")
    assert (old.read_bytes(), old.stat().st_ino, os.listdir()) == (b"newer", inode, ["f"])


def test_file_in_an_unwritable_folder_is_written_in_place(store, old, monkeypatch):
    def refuse_creation(path, flags, *args, real=os.open):
        if flags & os.O_CREAT and Path(path).parent == old.parent:
            raise PermissionError(errno.EACCES, "Permission denied")
        return real(path, flags, *args)

    monkeypatch.setattr(os, "open", refuse_creation)  # A mode would not stop root.
    inode = old.stat().st_ino
    store("f", b"newer")
    assert (old.read_bytes(), old.stat().st_ino) == (b"newer", inode)


def test_fifo_is_written_in_place(store):
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    store("pipe", b"through")
    with open(reader, "rb") as file:
        assert (file.read(), Path("pipe").is_fifo()) == (b"through", True)


def test_fifo_is_read_to_its_end():
    os.mkfifo("pipe")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(Path("pipe").write_bytes, data := os.urandom(200_000))
        assert tffs.read_bytes("pipe") == data


def test_device_is_written_in_place():
    master, terminal = os.openpty()
    tffs.write_bytes(os.ttyname(terminal), b"typed")
    assert os.read(master, 5) == b"typed"
    os.close(master)
    os.close(terminal)


def test_append_is_in_place(old):
    inode = old.stat().st_ino
    with tffs.open("f", "ab") as file:
        file.write(b"+")
    assert (old.read_bytes(), old.stat().st_ino) == (b"old+", inode)


def test_read_only_target_is_refused(store, old):
    old.chmod(0o444)
    with pytest.raises(errors.PermissionDeniedError, match="read-only"):
        store("f", b"new")
    assert (os.listdir(), old.read_bytes()) == (["f"], b"old")


@pytest.mark.parametrize("has_links", [True, False])
def test_mode_x_loses_a_race_without_harm(has_links, monkeypatch):
    if not has_links:
        monkeypatch.setattr(os, "link", failing(errno.EPERM))
    with pytest.raises(errors.AlreadyExistsError), tffs.open("new", "xb") as file:
        file.write(b"slow")
        tffs.write_bytes("new", b"fast", exclusive=True)
    assert (sorted(os.listdir()), Path("new").read_bytes()) == (["f", "new"], b"fast")


@pytest.mark.parametrize(
    "fill", [lambda: tffs.write_bytes("f", bytes(2 << 20)), lambda: tffs.copy("big", "f")]
)
def test_full_disk_keeps_the_old_file(old, fill):
    Path("big").write_bytes(bytes(2 << 20))
    with pytest.raises(errors.ResourceExhaustedError, match="f: "), size_limit(1 << 20):
        fill()
    assert (sorted(os.listdir()), old.read_bytes()) == (["big", "f"], b"old")


def test_full_disk_reported_only_by_fsync_keeps_the_old_file(store, old, monkeypatch):
    monkeypatch.setattr(os, "fsync", failing(errno.ENOSPC))
    with pytest.raises(errors.ResourceExhaustedError, match="No space left"):
        store("f", b"new")
    assert (os.listdir(), old.read_bytes()) == (["f"], b"old")


def test_full_disk_is_met_before_a_write_in_place_begins(old, monkeypatch):
    os.link("f", "twin")
    monkeypatch.setattr(os, "posix_fallocate", failing(errno.ENOSPC), raising=False)
    with pytest.raises(errors.ResourceExhaustedError):
        tffs.write_bytes("f", b"much longer")
    assert (sorted(os.listdir()), old.read_bytes()) == (["f", "twin"], b"old")


def test_short_writes_are_continued(old, monkeypatch):
    monkeypatch.setattr(os, "write", lambda fd, data, real=os.write: real(fd, data[:3]))
    tffs.write_bytes("f", b"0123456789")
    assert old.read_bytes() == b"0123456789"


def test_fsync_comes_before_a_replacement(store, events):
    store("f", b"new")
    assert events[:2] == ["fsync", "replace"]


def test_fsync_comes_before_a_moves_source_is_deleted(events, monkeypatch):
    def across_devices(source, target, real=os.replace):
        (failing(errno.EXDEV) if os.path.basename(source) == "f" else real)(source, target)

    monkeypatch.setattr(os, "replace", across_devices)
    tffs.move("f", "moved")
    assert events == ["fsync", "replace", "fsync folder", "unlink"]
    assert (os.listdir(), Path("moved").read_bytes()) == (["moved"], b"old")
