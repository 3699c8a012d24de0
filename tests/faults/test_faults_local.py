"""Local files."""

import os
import stat

import pytest
from faults.support import LARGE, data, files_below, run_script, sizes

import tffs
from tffs import errors
from tffs.testing.emulator import Fault


@pytest.fixture
def good(tmp_path):
    """A file that must be intact, and alone, when the test ends."""
    (path := tmp_path / "good").write_bytes(b"good")
    yield path
    assert (os.listdir(tmp_path), path.read_bytes()) == (["good"], b"good")


@pytest.fixture
def umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def test_l1_a_missing_source_leaves_the_old_file(gcs, good):
    with pytest.raises(FileNotFoundError):
        tffs.copy("gs://b/k", good)


@pytest.mark.parametrize(("size", "skip"), [(100, 0), (LARGE, 1)])
def test_l1_a_dropped_link_leaves_the_old_file(gcs, good, size, skip):
    gcs.seed("b", "k", size)
    gcs.inject(Fault("cut", match="alt=media", skip=skip, at=50))
    with pytest.raises(ConnectionError):
        tffs.copy("gs://b/k", good)


def test_l1_a_full_disk_leaves_the_old_file(gcs, good):
    gcs.seed("b", "small", 5000)
    gcs.seed("b", "large", LARGE)
    script = """
        import resource, sys, tffs
        sys.dont_write_bytecode = True
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        for source in ("gs://b/small", "gs://b/large", tffs.__file__):
            try:
                tffs.copy(source, sys.argv[1])
            except tffs.errors.ResourceExhaustedError as error:
                print(error)
    """
    assert run_script(script, good).count(str(good)) == 3


def test_l1_an_interrupt_leaves_the_old_file(gcs, good):
    gcs.seed("b", "k", LARGE)
    gcs.inject(Fault("stall", match="alt=media", skip=1))

    def interrupt(summary):
        if summary.bytes:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tffs.copy("gs://b/k", good, progress=interrupt)


@pytest.mark.parametrize("call", ["copy", "move", "sync"])
@pytest.mark.parametrize("key", ["../../x", "{outside}/x", "link/x", "link/new/x", "file-link"])
def test_l2_a_download_stays_inside_its_target(gcs, tmp_path, call, key):
    (outside := tmp_path / "outside").mkdir()
    (outside / "x").write_bytes(b"mine")
    (target := tmp_path / "in/p").mkdir(parents=True)
    (target / "link").symlink_to(outside)
    (target / "file-link").symlink_to(outside / "x")
    gcs.seed("b", ["p/fine", bad := "p/" + key.format(outside=outside)], 9)
    with pytest.raises((errors.InvalidArgumentError, errors.FailedPreconditionError)):
        if call == "sync":
            tffs.sync("gs://b/p", target)
        else:
            options = {"recursive": True} if call == "copy" else {}
            getattr(tffs, call)("gs://b/p", target.parent, **options)
    assert files_below(tmp_path) == ["in/p/file-link", "in/p/fine", "outside/x"]
    assert (os.listdir(outside), (outside / "x").read_bytes()) == (["x"], b"mine")
    assert bad in gcs.names("b")


@pytest.fixture(params=["local", "gs"])
def four_bytes(request, gcs, tmp_path):
    url = "gs://b/four" if request.param == "gs" else f"{tmp_path}/four"
    tffs.write_bytes(url, b"four")
    return url


def test_l3_a_replaced_file_has_no_old_tail_and_keeps_its_mode(four_bytes, tmp_path):
    (target := tmp_path / "k").write_bytes(b"seven b")
    target.chmod(0o755)
    tffs.copy(four_bytes, target)
    assert (target.read_bytes(), stat.S_IMODE(target.stat().st_mode)) == (b"four", 0o755)


def test_l3_a_hard_linked_file_has_no_old_tail(four_bytes, tmp_path):
    (target := tmp_path / "k").write_bytes(b"seven b")
    os.link(target, tmp_path / "twin")
    tffs.copy(four_bytes, target)
    assert (tmp_path / "twin").read_bytes() == b"four"


@sizes
def test_l3_a_new_file_follows_the_umask(gcs, tmp_path, umask, size):
    gcs.seed("b", "k", size)
    tffs.copy("gs://b/k", tmp_path / "copied")
    tffs.write_bytes(tmp_path / "written", data(size))
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o644}


@pytest.fixture
def awkward(tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/kept").write_bytes(b"kept")
    for folder in (tmp_path / "tree", tmp_path / "tree/excluded"):
        folder.mkdir()
        (folder / "plain").write_bytes(b"plain")
        (folder / "dangling").symlink_to("nowhere")
        (folder / "loop").symlink_to("loop")
        (folder / "out").symlink_to(tmp_path / "outside")
        os.mkfifo(folder / "fifo")
    return tmp_path / "tree"


def test_l4_skips_are_reported_and_excluded_folders_are_not_entered(gcs, awkward, monkeypatch):
    entered, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: entered.append(str(path)) or scandir(path))
    with pytest.warns(UserWarning, match="4 skipped"):
        tffs.copy(awkward, "gs://b/t", recursive=True, exclude="excluded/")
    assert (gcs.names("b"), entered) == (["t/plain"], [str(awkward)])


def test_l4_a_name_that_is_not_utf8_fails_alone(gcs, tmp_path):
    for name in ("\udcff", "z"):
        (tmp_path / name).write_bytes(b"x")
    with pytest.raises(errors.InvalidArgumentError, match="UTF-8"):
        tffs.move(tmp_path, "gs://b/t")
    assert (gcs.names("b"), os.listdir(tmp_path)) == (["t/z"], ["\udcff"])


@pytest.mark.parametrize("name", ["", "/out", "/out/"])
def test_l4_removal_follows_no_link(awkward, name):
    tffs.remove(f"{awkward}{name}", recursive=True)
    assert not os.path.lexists(awkward / "out")
    assert (awkward.parent / "outside/kept").exists()


def test_l4_a_move_leaves_what_it_skipped(gcs, awkward):
    with pytest.warns(UserWarning, match="8 skipped"):
        tffs.move(awkward, "gs://b/t")
    assert sorted(os.listdir(awkward)) == ["dangling", "excluded", "fifo", "loop", "out"]
    assert (awkward.parent / "outside/kept").exists()
