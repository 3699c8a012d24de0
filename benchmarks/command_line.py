"""The `tffs` command beside its rivals: start-up, an rsync with nothing to do, a local copy."""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import BUCKET, compare, simulated_gcs, wanted

TFFS = (sys.executable, "-m", "tffs")
STARTS = 20
UNCHANGED_FILES = 100_000
COPIED_FILES, COPIED_SIZE = 20_000, 16 << 10


def command(*words, times=1):
    """A contender. It gives all that the command printed."""
    yield
    for _ in range(times):
        ran = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        assert ran.returncode == 0, ran.stdout
    yield ran.stdout


def make_tree(root, count, size):
    for number in range(count):
        path = root / f"{number // 500:03}" / f"{number:06}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(number.to_bytes(4) * (size // 4))


def start_up():
    python = partial(command, sys.executable, "-c", times=STARTS)
    contenders = {
        "tffs": partial(command, *TFFS, "--help", times=STARTS),
        "python+click": partial(python, "import click; print('Usage')"),
    }
    compare(f"--help, {STARTS} times", contenders, check=lambda said: "Usage" in said)


def rsync_unchanged(scratch):
    if not wanted(job := f"rsync {UNCHANGED_FILES:,} unchanged files"):
        return
    make_tree(source := scratch / "synced", UNCHANGED_FILES, 64)
    with simulated_gcs(latency=0) as gcs:
        sync = (*TFFS, "rsync", "-r", "-d", source, f"gs://{BUCKET}/tree")
        subprocess.run(sync, check=True, capture_output=True)
        gcs.set_network(latency=0.04, bandwidth=220e6, list_entry_cost=25e-6)
        contenders = {"tffs": partial(command, *sync)}
        if shutil.which("rclone"):
            flags = "-q --config= --gcs-anonymous --gcs-no-check-bucket --fast-list"
            # rclone reads gsutil's key for the time, which holds whole seconds.
            flags += " --transfers=64 --checkers=64 --modify-window=1s"
            endpoint = f"--gcs-endpoint={gcs.url}/storage/v1/"
            rclone = ("rclone", *flags.split(), endpoint, "sync", source, f":gcs:{BUCKET}/tree")
            contenders["rclone"] = partial(command, *rclone)

        def only_listed(_):
            stats = gcs.stats()
            return stats.bytes_in == 0 and 0 < stats.requests < UNCHANGED_FILES / 100

        compare(job, contenders, prepare=gcs.clear_stats, check=only_listed)


def local_copy(scratch):
    if not wanted(job := f"copy {COPIED_FILES:,} local files of 16 KiB"):
        return
    source, target = scratch / "source", scratch / "target"
    make_tree(source, COPIED_FILES, COPIED_SIZE)

    def clear():
        shutil.rmtree(target, ignore_errors=True)
        os.sync()

    def identical(_):
        return subprocess.run(["diff", "-rq", source, target]).returncode == 0

    contenders = {
        "tffs": partial(command, *TFFS, "cp", "-r", source, target),
        "cp -r": partial(command, "cp", "-r", source, target),
    }
    compare(job, contenders, prepare=clear, check=identical)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        # As in an installed copy, Python compiles each module once.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = f"{folder}/bytecode"
        warm = (*TFFS, "cp", __file__, f"{folder}/warm")
        subprocess.run(warm, check=True, capture_output=True)
        start_up()
        rsync_unchanged(Path(folder))
        local_copy(Path(folder))
