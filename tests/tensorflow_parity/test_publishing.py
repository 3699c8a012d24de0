"""When a GFile's bytes become visible, and when they must not."""

import contextlib
import gc
import gzip
import io
import subprocess
import sys
import threading
import time
import zipfile

import numpy as np
import pytest

import tffs
from tffs import errors, gfile
from tffs.gfile import GFile, publishing
from tffs.kit import loop
from tffs.testing.emulator import Fault

everywhere = pytest.mark.parametrize("root", ["file", "ram", "gs"], indirect=True)
LARGE = 20 << 20


class Boom(Exception):
    pass


@pytest.fixture
def interval(monkeypatch):
    """Sets how long flushes are deferred: at first, longer than any test."""
    monkeypatch.setattr("tffs.kit.store.writing._SECONDS_BETWEEN_WRITES", 0)

    def set_to(seconds):
        monkeypatch.setattr(publishing, "SECONDS_BETWEEN_WRITES", seconds)

    set_to(600)
    return set_to


@pytest.fixture
def deferred_log(gcs, interval):
    """`a` is published, `b` is flushed, and `c` is only written."""
    with GFile("gs://b/d/log", "w") as log:
        flush_each(log, "ab")
        log.write("c")
        assert gcs.get("b", "d/log") == b"a"
        yield log


def flush_each(file, pieces):
    for piece in pieces:
        file.write(piece)
        file.flush()


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def run(code):
    """In a new process, which must end quietly."""
    script = f"from tffs.gfile import GFile\n{code}"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@everywhere
@pytest.mark.parametrize("mode", ["wb", "ab", "r+b"])
@pytest.mark.parametrize(("size", "error"), [(1024, Boom), (LARGE, KeyboardInterrupt)])
def test_a_block_that_raises_publishes_nothing(root, mode, size, error):
    """W1."""
    tffs.write_bytes(f"{root}/k", b"old")
    with pytest.raises(error), GFile(f"{root}/k", mode) as file:
        file.write(bytes(size))
        raise error
    del file
    assert (gfile.listdir(root), tffs.read_bytes(f"{root}/k")) == (["k"], b"old")


def test_a_block_that_raises_cancels_the_upload(gcs):
    with pytest.raises(Boom), GFile("gs://b/k", "wb") as file:
        file.write(bytes(LARGE))
        eventually(gcs.open_uploads)
        raise Boom
    assert gcs.open_uploads() == []


@everywhere
@pytest.mark.parametrize(
    "wrap",
    [io.TextIOWrapper, contextlib.closing, lambda file: zipfile.ZipFile(file, "w"), gzip.open],
    ids=["text", "closing", "zip", "gzip"],
)
def test_a_wrapper_that_tidies_up_publishes_nothing(root, wrap):
    """W1."""
    tffs.write_bytes(f"{root}/k", b"old")
    with pytest.raises(Boom), GFile(f"{root}/k", "wb") as file:
        file.write(b"half")
        with wrap(file, "wb") if wrap is gzip.open else wrap(file):
            raise Boom
    assert tffs.read_bytes(f"{root}/k") == b"old"


def test_a_savez_that_fails_midway_publishes_nothing(tmp_path):
    """W1."""
    (tmp_path / "k").write_bytes(b"old")
    with pytest.raises(ValueError, match="inhomogeneous"), GFile(tmp_path / "k", "wb") as file:
        np.savez(file, good=[1], ragged=[[1], [1, 2]])
    assert (tmp_path / "k").read_bytes() == b"old"


def test_an_abandoned_file_takes_no_more_writes(tmp_path):
    with pytest.raises(Boom), GFile(tmp_path / "k", "w") as file:
        raise Boom
    with pytest.raises(errors.FailedPreconditionError, match="abandoned"):
        file.write("trailer")
    file.close()
    assert list(tmp_path.iterdir()) == []


def test_a_flush_in_an_exception_handler_publishes(tmp_path):
    log = GFile(tmp_path / "log", "w")
    try:
        raise Boom
    except Boom:
        flush_each(log, ["failed"])
    assert (tmp_path / "log").read_text() == "failed"


@everywhere
@pytest.mark.parametrize("mode", ["w", "a", "w+"])
@pytest.mark.parametrize("size", [1, 3 << 20])
def test_a_block_that_raises_keeps_exactly_what_was_flushed(root, interval, mode, size):
    with pytest.raises(Boom), GFile(f"{root}/log", mode) as log:
        flush_each(log, "abc")
        log.write("x" * size)
        raise Boom
    assert tffs.read_bytes(f"{root}/log") == b"abc"


@everywhere
def test_bytes_kept_back_arrive_in_order(root, interval):
    pieces = [b"a", b"b" * (2 << 20), b"c", b"d" * (1 << 20), b"e"]
    with GFile(f"{root}/log", "wb") as log:
        flush_each(log, "12")
        log.writelines(pieces)
    assert tffs.read_bytes(f"{root}/log") == b"12" + b"".join(pieces)


def test_a_burst_of_flushes_is_published_together(gcs, interval):
    """W4."""
    lines = [f"{number:099}\n" for number in range(1000)]
    with GFile("gs://b/log", "w") as log:
        flush_each(log, lines)
    stats = gcs.stats()
    assert (gcs.names("b"), gcs.get("b", "log").decode()) == (["log"], "".join(lines))
    assert stats.requests <= 5
    assert stats.bytes_in < 110_000


def test_spaced_flushes_send_each_byte_once(gcs, interval):
    """W4."""
    interval(0)
    with GFile("gs://b/log", "wb") as log:
        flush_each(log, [bytes(100_000)] * 20)
        assert len(gcs.get("b", "log")) == 2_000_000
    assert gcs.stats().bytes_in < 2_100_000


def test_flushes_keep_to_one_write_a_second(gcs):
    gcs.set_limits(write_interval=1)
    with GFile("gs://b/log", "w") as log:
        flush_each(log, "abc")
    assert (gcs.get("b", "log"), gcs.stats().throttled) == (b"abc", 0)


def test_the_timer_publishes_flushed_bytes_only(gcs, interval):
    interval(0.3)
    with GFile("gs://b/log", "w") as log:
        flush_each(log, "ab")
        log.write("c" * (2 << 20))
        eventually(lambda: gcs.get("b", "log") != b"a")
        assert gcs.get("b", "log") == b"ab"


def test_reading_sees_a_deferred_flush(deferred_log):
    assert GFile("gcs://b/d/log").read() == "ab"


def test_stat_sees_a_deferred_flush(deferred_log):
    assert gfile.stat("gs://b/d/log").length == 2


def test_copy_sees_a_deferred_flush(deferred_log, gcs):
    gfile.copy("gs://b/d/log", "gs://b/copy")
    assert gcs.get("b", "copy") == b"ab"


def test_other_paths_do_not_wait_for_a_deferred_flush(deferred_log, gcs):
    gcs.put("b", "d/lo", b"")
    gfile.stat("gs://b/d/lo")
    assert gcs.get("b", "d/log") == b"a"


def test_renaming_its_folder_takes_a_deferred_flush_along(gcs, interval):
    with GFile("gs://b/d/log", "w") as log:
        flush_each(log, "ab")
        gfile.rename("gs://b/d", "gs://b/e")
    assert (gcs.names("b"), gcs.get("b", "e/log")) == (["e/log"], b"ab")


@pytest.mark.parametrize("call", [lambda f: f.write("c"), GFile.flush, GFile.close])
def test_a_deferred_failure_is_raised_by_the_next_call(gcs, interval, call):
    interval(0.2)
    log = GFile("gs://b/log", "w")
    gcs.inject(Fault(403, skip=1))
    with pytest.raises(errors.PermissionDeniedError):
        flush_each(log, "ab")
        eventually(lambda: not publishing.deferred())
        call(log)


def test_of_two_appenders_the_later_fails(gcs):
    """W4."""
    gcs.put("b", "log", b"a")
    first, second = GFile("gs://b/log", "a"), GFile("gs://b/log", "a")
    first.write("b")
    second.write("c")
    first.close()
    with pytest.raises(errors.AbortedError):
        second.close()
    assert gcs.get("b", "log") == b"ab"


def test_append_survives_a_failed_look_up(gcs):
    """W4."""
    gcs.put("b", "log", b"a")
    gcs.inject(Fault(503, times=1))
    with GFile("gs://b/log", "a") as log:
        log.write("b")
    assert gcs.get("b", "log") == b"ab"


def test_threads_may_share_a_log(tmp_path):
    with GFile(tmp_path / "log", "w") as log:
        threads = [threading.Thread(target=flush_each, args=(log, f"{n}" * 5)) for n in range(8)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert sorted((tmp_path / "log").read_text()) == sorted("01234567" * 5)


@pytest.mark.parametrize("mode", ["w", "a", "r+", "w+"])
def test_a_dropped_writer_commits_at_once(root, mode):
    GFile(f"{root}/k", mode).write("data")
    assert tffs.read_bytes(f"{root}/k") == b"data"


@everywhere
def test_a_writer_in_a_cycle_commits(root):
    file = GFile(f"{root}/k", "w")
    file.write("data")
    file.itself = file
    del file
    gc.collect()
    assert tffs.read_bytes(f"{root}/k") == b"data"


def test_a_writer_dropped_on_the_event_loop_commits(gcs):
    files = [GFile("gs://b/k", "w")]
    files[0].write("data")

    async def drop():
        files.clear()

    loop.run(drop())
    assert GFile("gs://b/k").read() == "data"


def test_exit_commits_open_files(gcs, tmp_path):
    run(f"""
small, large, local = GFile("gs://b/small", "w"), GFile("gs://b/large", "w"), GFile(r"{tmp_path}/k", "w")
small.write("a"), small.flush(), small.write("b"), small.flush(), small.write("c")
large.write(bytes({LARGE})), local.write("data")
""")  # noqa: E501
    assert (gcs.get("b", "small"), len(gcs.get("b", "large"))) == (b"abc", LARGE)
    assert (tmp_path / "k").read_text() == "data"


def test_exit_does_not_publish_half_a_block(tmp_path):
    run(f"""
import threading
written = threading.Event()
def save():
    with GFile(r"{tmp_path}/k", "w") as file:
        file.write("half"), written.set(), threading.Event().wait()
threading.Thread(target=save, daemon=True).start()
written.wait()
""")
    assert gfile.listdir(tmp_path) == []


def test_an_exit_hook_may_still_write(tmp_path):
    run(f"""
import atexit
log = GFile(r"{tmp_path}/k", "w")
atexit.register(lambda: log.write("b"))
log.write("a")
""")
    assert (tmp_path / "k").read_text() == "ab"


def test_a_worker_process_publishes_its_last_flush(gcs):
    run("""
import multiprocessing
def work():
    global log
    log = GFile("gs://b/log", "w")
    log.write("a"), log.flush(), log.write("b"), log.flush()
worker = multiprocessing.get_context("fork").Process(target=work)
worker.start(), worker.join()
""")
    assert gcs.get("b", "log") == b"ab"


def test_a_forked_child_leaves_the_parents_file_alone(tmp_path):
    run(f"""
import os, sys
log = GFile(r"{tmp_path}/k", "a")
log.write("a")
if not os.fork():
    try:
        log.write("child")
    except OSError:
        log.flush()
        del log
        sys.exit()
assert os.wait()[1] == 0 and os.path.getsize(r"{tmp_path}/k") == 0
log.write("b")
""")
    assert (tmp_path / "k").read_text() == "ab"
