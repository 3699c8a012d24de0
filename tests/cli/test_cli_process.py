"""What only a real process shows: signals, closed pipes and terminals."""

import contextlib
import os
import pty
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tffs.testing.emulator import Fault

NAMES = [f"{n:04}" for n in range(1000)]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_x4_failures_are_listed_and_a_rerun_finishes_the_job(process, gcs):
    gcs.seed("b", [f"d/{name}" for name in NAMES], 100)
    gcs.inject(Fault(403, match="d%2F0100"))
    gcs.inject(Fault(404, match="d%2F0900"))
    *failures, summary = process("cp", "-r", "gs://b/d", ".", status=1).err.splitlines()
    assert sorted(line.split(": ")[1] for line in failures) == ["gs://b/d/0100", "gs://b/d/0900"]
    assert re.fullmatch(r"Copied 998 files \(97.46 KiB\) in [\d.]+ s, 2 failed.", summary)
    gcs.clear_faults()
    assert "Copied 2 files" in process("cp", "-rn", "gs://b/d", ".").err
    assert sorted(os.listdir("d")) == NAMES


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["INT", "TERM"])
def test_x4_a_signal_ends_a_stalled_download_and_leaves_no_partial_file(spawn, gcs, tree, number):
    gcs.seed("b", ["big"], 64 << 20)
    Path("big").write_text("old")
    gcs.inject(Fault("stall", match="alt=media", skip=1))
    child = spawn("cp", "gs://b/big", ".")
    wait_until(lambda: gcs.stats().faults)
    child.send_signal(number)
    assert b"Traceback" not in child.communicate()[1]
    assert (child.returncode, tree(".")) == (128 + number, {"big": "old"})


@pytest.mark.parametrize("source", ["big", "-"])
def test_x4_ctrl_c_leaves_no_open_upload(spawn, gcs, source):
    with open("big", "wb") as file:
        file.truncate(64 << 20)
    gcs.inject(Fault("stall-headers", method="PUT"))
    with open("big", "rb") as stdin:
        child = spawn("cp", source, "gs://b/big", stdin=stdin)
    wait_until(lambda: gcs.stats().faults)
    assert gcs.open_uploads()
    child.send_signal(signal.SIGINT)
    said = child.communicate()[1].decode()
    assert (child.returncode, gcs.open_uploads(), gcs.names("b")) == (130, [], [])
    assert re.fullmatch(r"Interrupted. Copied 0 files [^\n]*\s*", said)


def test_x4_ctrl_c_among_many_files_leaves_only_whole_ones(spawn, cli, gcs):
    gcs.seed("b", [f"d/{name}" for name in NAMES], 100)
    gcs.inject(Fault("stall", match="alt=media", skip=300))
    child = spawn("rsync", "gs://b/d", "d")
    wait_until(lambda: gcs.stats().faults and os.path.isdir("d") and os.listdir("d"))
    child.send_signal(signal.SIGINT)
    assert b"Traceback" not in child.communicate()[1]
    assert child.returncode == 130
    assert all(file.name in NAMES and file.stat().st_size == 100 for file in Path("d").iterdir())
    gcs.clear_faults()
    cli("rsync", "gs://b/d", "d")
    assert sorted(os.listdir("d")) == NAMES


@pytest.mark.parametrize(
    "arguments", ["ls gs://b/**", "du gs://b", "cat gs://b/*", "rsync -n gs://b out", "--help"]
)
def test_x4_a_closed_pipe_ends_it_quietly(spawn, gcs, arguments):
    gcs.seed("b", [f"{n:05}" for n in range(5000)], 1000)
    reader, writer = os.pipe()
    os.close(reader)
    child = spawn(*arguments.split(), stdout=writer)
    os.close(writer)
    assert child.communicate()[1] == b""
    assert child.returncode == (1 if arguments == "--help" else 141)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_output_that_cannot_be_written_is_a_failure(spawn, make):
    make(".", "a")
    with open("/dev/full", "wb") as full:
        child = spawn("cat", "a", stdout=full)
    assert child.communicate()[1] == b"tffs: cannot write the output: No space left on device\n"
    assert child.returncode == 1


@pytest.mark.parametrize(
    ("line", "status", "files"),
    [("cp a e 2>&-", 0, ["a", "e"]), ("cp - e <&-", 1, ["a"]), ("cat a >&-", 1, ["a"])],
)
def test_a_closed_stream_fails_only_what_needs_it(make, line, status, files):
    make(".", "a")
    ran = subprocess.run(["sh", "-c", f'"$0" -m tffs {line}', sys.executable], capture_output=True)
    assert b"Traceback" not in ran.stderr
    assert (ran.returncode, sorted(os.listdir())) == (status, files)


def test_ls_prints_before_the_listing_ends(spawn, gcs):
    gcs.seed("b", [f"{n:05}" for n in range(3000)], 1)
    gcs.inject(Fault("stall-headers", match="pageToken"))
    assert spawn("ls", "gs://b/**").stdout.readline() == b"gs://b/00000\n"


class Terminal:
    """A process whose output goes to a pseudo-terminal."""

    def __init__(self, spawn, *arguments):
        self._screen, theirs = pty.openpty()
        env = {"TERM": "xterm", "COLUMNS": "80"}
        self.child, self.shown = spawn(*arguments, stdout=theirs, stderr=theirs, env=env), b""
        os.close(theirs)

    def read_until(self, pattern):
        while not re.search(pattern, self.shown):
            self.shown += os.read(self._screen, 65536)

    def read_all(self):
        with contextlib.suppress(OSError):  # Linux's way of saying that the other end has closed
            while block := os.read(self._screen, 65536):
                self.shown += block
        os.close(self._screen)
        return self.shown.decode()


def test_a_terminal_gets_a_bar_and_then_the_summary(spawn, gcs):
    gcs.seed("b", ["d/a", "d/slow"], 1 << 20)
    gcs.inject(Fault("stall-headers", match="d%2Fslow"))
    terminal = Terminal(spawn, "cp", "-r", "gs://b/d", ".")
    terminal.read_until(rb"1/2 files  1 MiB/2 MiB  [\d.]+ \w+/s  \d:\d\d:\d\d left")
    gcs.clear_faults()
    _, cursor_shown, after = terminal.read_all().rpartition("\x1b[?25h")
    assert cursor_shown
    assert "Copied 2 files (2 MiB)" in after


def test_a_pipe_gets_no_bar(spawn, gcs):
    gcs.seed("b", ["k"], 10)
    gcs.inject(Fault("stall-headers", match="alt=media", seconds=0.5, times=1))
    said = spawn("cp", "gs://b/k", ".", env={"FORCE_COLOR": "1"}).communicate()[1]
    assert re.fullmatch(rb"Copied 1 file \(10 B\) in [\d.]+ s.\n", said)


def test_control_characters_are_escaped_on_a_terminal(spawn, gcs):
    gcs.put("b", "é\x1b[2J\x9b", b"")
    shown = Terminal(spawn, "ls", "gs://b", "gs://b/\x07").read_all()
    assert shown.splitlines() == [r"gs://b/é\x1b[2J\x9b", r"tffs: No URLs matched: gs://b/\x07"]
