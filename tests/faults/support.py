"""Data, routes and probes that the fault tests share."""

import functools
import os
import random
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import tffs

KIB, MIB = 1 << 10, 1 << 20
SMALL = KIB
LARGE = 8 * MIB + 300 * KIB + 1
"""Just enough to go up in parts and come down in slices."""

sizes = pytest.mark.parametrize("size", [SMALL, LARGE], ids=["small", "large"])
on_files_and_gcs = pytest.mark.parametrize("root", ["file", "gs"], indirect=True)
uploads = pytest.mark.parametrize(
    ("size", "options"),
    [(SMALL, {}), (LARGE, {}), (LARGE, {"exclusive": True})],
    ids=["single", "multipart", "resumable"],
)


@functools.cache
def data(size, seed=0):
    # An odd period, so that no misplaced block can pass for the right one.
    period = random.Random(seed).randbytes(min(size, 100_003))
    return (period * (size // 100_003 + 1))[:size]


def same(found, expected):
    """Equality, without the diff of megabytes that pytest would work out."""
    return found == expected


def write_by(route, url, content, scratch, **options):
    """Create `url` by `open`, `write_bytes`, or a `put`, `copy` or `move` of another file."""
    if route == "open":
        with tffs.open(url, "wb", **options) as file:
            file.write(content)
    elif route == "write_bytes":
        tffs.write_bytes(url, content, **options)
    else:
        source = f"{scratch}/source-{os.urandom(4).hex()}"
        tffs.write_bytes(source, content)
        overwrite = not options.pop("exclusive", False)
        (tffs.move if route == "move" else tffs.copy)(source, url, overwrite=overwrite, **options)


def read_by(route, url, scratch, client=tffs):
    """The content of `url`, by `read_bytes`, as a `stream`, or by `download`."""
    if route == "read_bytes":
        return client.read_bytes(url)
    if route == "stream":
        with client.open(url, "rb") as file:
            return b"".join(iter(lambda: file.read(300_000), b""))
    client.copy(url, scratch / "downloaded")
    return (scratch / "downloaded").read_bytes()


reads = pytest.mark.parametrize("route", ["read_bytes", "stream", "download"])


def until(condition):
    """Wait for something that another thread or process brings about."""
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


def interrupted(gcs, call, meanwhile, strikes=1):
    """The result of `call`, with `meanwhile` done while a stall fault holds it up."""
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(call)
        try:
            until(lambda: gcs.stats().faults >= strikes or running.done())
            meanwhile()
        finally:
            gcs.clear_faults()
        return running.result()


def files_below(folder):
    return sorted(str(p.relative_to(folder)) for p in folder.rglob("*") if not p.is_dir())


def run_script(script, *arguments, **environment):
    """What a fresh interpreter prints. It must end well, and say nothing on stderr."""
    command = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=100, env=os.environ | environment
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout
