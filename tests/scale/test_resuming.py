"""After `kill -9`, nothing partial has a final name, and the same command finishes the job."""

import contextlib
import os
import random
import signal
import subprocess
import sys

import pytest
from scale.rig import wait_until

import tffs
from tffs.kit.temporary import is_temporary

MIB = 1 << 20
SIZES = {f"d{n % 3}/small-{n}": 150_000 + n for n in range(20)} | {"d1/large": 18 * MIB}
FILES = {name: random.Random(name).randbytes(size) for name, size in SIZES.items()}
TOTAL = sum(SIZES.values())
COMMANDS = {"rsync": ["rsync", "-r"], "cp": ["cp", "-r", "-n"]}


@contextlib.contextmanager
def started(*words):
    command = [sys.executable, "-m", "tffs", *map(str, words)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def finish(*words):
    with started(*words) as process:
        assert process.wait() == 0


def on_disk(folder):
    return [os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names]


def temporaries(folder):
    return {path for path in on_disk(folder) if is_temporary(os.path.basename(path))}


def bytes_on_disk(folder):
    try:
        return sum(map(os.path.getsize, on_disk(folder)))
    except FileNotFoundError:  # renamed meanwhile
        return 0


def arrived(folder):
    """The version of each file that has its final name. Each must be whole."""
    versions = {}
    for url, stat in tffs.scan(folder, recursive=True) if tffs.exists(folder) else ():
        name = url.removeprefix(folder + "/")
        whole = tffs.read_bytes(url) == FILES[name]
        assert whole, f"{name} is partial"
        versions[name] = stat.version or os.stat(url).st_ino
    return versions


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("way", ["upload", "download", "local"])
def test_a_run_killed_at_random_points_is_finished_by_the_next(gcs, tmp_path, way, command):
    source = "gs://b/src" if way == "download" else f"{tmp_path}/src"
    target = "gs://b/dst" if way == "upload" else f"{tmp_path}/dst"
    for name, data in FILES.items():
        if way != "download":
            tffs.makedirs(os.path.dirname(f"{source}/{name}"))
        tffs.write_bytes(f"{source}/{name}", data)
    words = [*COMMANDS[command], source + "/." * (command == "cp" and way != "download")]
    words += [target]
    if (way, command) == ("download", "cp"):
        words[-2:] = source + "/*", target + "/"
    moved = (lambda: gcs.stats().bytes_in) if way == "upload" else lambda: bytes_on_disk(target)
    chance, kept, ends = random.Random(way + command), {}, []
    for share in (chance.uniform(0.01, 0.1), chance.uniform(0.1, 0.4), chance.uniform(0.4, 0.7)):
        gcs.clear_stats()
        with started(*words, "--bandwidth-limit", "40M") as run:
            wait_until(lambda: moved() >= share * TOTAL or run.poll() is not None)  # noqa: B023
        ends.append(run.returncode)
        kept = arrived(target) | kept
    assert -signal.SIGKILL in ends

    finish(*words)

    final = arrived(target)
    assert final.keys() == FILES.keys()
    assert kept.items() <= final.items(), "what had arrived was copied again"
    assert not temporaries(tmp_path)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_dead_runs_temporary_file_goes_and_a_live_runs_stays(tmp_path, command):
    target = tmp_path / "dst"
    for name in ("dead", "live"):
        (tmp_path / name).mkdir()
        (tmp_path / name / name).write_bytes(FILES["d1/large"])

    def words(name):
        return *COMMANDS[command], f"{tmp_path}/{name}/.", target

    with started(*words("live"), "--bandwidth-limit", "1K"):
        wait_until(lambda: temporaries(target))
        live = temporaries(target)
        with started(*words("dead"), "--bandwidth-limit", "1K"):
            wait_until(lambda: temporaries(target) - live)
        assert len(temporaries(target)) == 2
        finish(*words("dead"))
        assert set(on_disk(target)) == {*live, str(target / "dead")}
