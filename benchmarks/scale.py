"""What scaling depends on: memory against the count, and a cluster's shares and costs.

    python benchmarks/scale.py                                  # small, about two minutes
    python benchmarks/scale.py memory --objects 100000 1000000
    python benchmarks/scale.py stream cluster --gib 10 --objects 400000

Every command runs in a process of its own, with at most 256 descriptors.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from harness import BUCKET, MIB, simulated_gcs

sys.path.append(str(Path(__file__).parents[1] / "tests" / "scale"))
from rig import Cluster, Relay, skewed_names

OBJECT_SIZE = 1024
WORKERS = 4
SOURCE = f"gs://{BUCKET}/src"

# A child's peak memory starts at its parent's, so a small process stands between.
_METER = """
import os, resource, sys, time
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
began = time.monotonic()
child = os.posix_spawn(sys.executable, [sys.executable, "-m", "tffs", *sys.argv[1:]], os.environ)
_, status, used = os.wait4(child, 0)
print(time.monotonic() - began, used.ru_utime + used.ru_stime, used.ru_maxrss, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Run(NamedTuple):
    seconds: float
    cpu: float
    peak_kib: float
    lines: int

    def __str__(self):
        return f"{self.seconds:8.1f} s  cpu {self.cpu:7.1f} s  peak {self.peak_kib / 1024:4.0f} MiB"


def tffs(*words, feed=()):
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile("w+") as notes:
        command = [sys.executable, "-c", _METER, *words]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, stderr=notes) as run:
            run.stdin.writelines(feed)
        output.seek(0)
        notes.seek(0)
        said = notes.read().splitlines()
        assert run.returncode == 0, said[-5:]
        return Run(*map(float, said[-1].split()), sum(1 for _ in output))


def seed(gcs, count):
    gcs.seed(BUCKET, (f"src/{name}" for name in skewed_names(count)), OBJECT_SIZE)


def memory(sizes):
    for count in sizes.objects:
        with simulated_gcs() as gcs:
            seed(gcs, count)
            gcs.create_bucket("copy")
            # Each command, the fewest lines that it prints, and the objects that it leaves.
            for job, words, lines, left in [
                ("ls", ["ls", f"{SOURCE}/**"], count, 0),
                ("du", ["du", SOURCE], count, 0),
                ("cp -r", ["cp", "-r", SOURCE, "gs://copy/dst"], 0, count),
                ("rsync, no change", ["rsync", "-r", "-d", SOURCE, "gs://copy/dst"], 0, count),
                ("rm -r", ["rm", "-r", "gs://copy/dst"], 0, 0),
                ("rsync, all new", ["rsync", "-r", "-d", SOURCE, "gs://copy/dst"], 0, count),
            ]:
                run = tffs(*words)
                assert run.lines >= lines, job
                assert len(gcs.names("copy")) == left, job
                print(f"{job:18}{count:>10,} objects {run}", flush=True)


def stream(sizes):
    with simulated_gcs(bandwidth=10e6) as gcs:
        gcs.create_bucket("sink", discard_data=True)
        run = tffs("cp", "-", "gs://sink/stream", feed=[os.urandom(MIB)] * (sizes.gib << 10))
        assert int(gcs.resource("sink", "stream")["size"]) == sizes.gib << 30
        print(f"cp - at 10 MB/s a connection, {sizes.gib} GiB {run}", flush=True)


def cluster(sizes):
    count, large = sizes.objects[-1], sizes.gib * 16
    with (
        simulated_gcs() as gcs,
        Cluster(WORKERS, {}) as dask,
        tempfile.TemporaryDirectory() as disk,
    ):
        seed(gcs, count)
        gcs.seed(BUCKET, [f"large/{n}" for n in range(large)], 64 * MIB)
        gcs.create_bucket("copy")
        gcs.create_bucket("sink", discard_data=True)
        small, big = (count / 1000, "1,000 objects"), (sizes.gib, "GiB")
        for job, words, method, amount in [
            ("bucket to bucket", ["cp", "-r", SOURCE, "gs://copy/dst"], "POST", small),
            ("rsync, no change", ["rsync", "-r", SOURCE, "gs://copy/dst"], "GET", small),
            ("download, large", ["cp", "-r", f"gs://{BUCKET}/large", disk], "GET", big),
            ("upload, large", ["cp", "-r", f"{disk}/large", "gs://sink"], "PUT", big),
        ]:
            print(f"{job}: {on_cluster(gcs, dask, words, method, *amount)}", flush=True)
        assert (len(gcs.names("copy")), len(gcs.names("sink"))) == (count, large)


def on_cluster(gcs, dask, words, method, amount, unit):
    gcs.clear_stats()
    dask.requests_by_worker(method)
    before = dask.cpu_seconds()
    with Relay(dask.address) as relay:
        run = tffs(*words, "--scheduler", relay.address)
    scheduler, *each = (now - then for now, then in zip(dask.cpu_seconds(), before, strict=True))
    workers, requests, stats = sum(each), dask.requests_by_worker(method), gcs.stats()
    traffic = stats.bytes_in + stats.bytes_out
    return (
        f"the busiest worker had {max(each) * WORKERS / workers:.2f}x its share of cpu, "
        f"and {max(requests) * WORKERS / sum(requests):.2f}x of {method} requests\n"
        f"  workers    cpu {workers:.1f} s, or {workers / amount:.3f} s per {unit}; "
        f"{stats.requests:,} requests, {traffic:,} bytes\n"
        f"  scheduler  cpu {scheduler:.1f} s\n"
        f"  client  {run}, {relay.bytes:,} bytes: "
        f"{run.cpu / workers:.1%} of the workers' cpu, {relay.bytes / traffic:.2%} of their traffic"
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (memory, stream, cluster)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    parser.add_argument("--objects", nargs="+", type=int, default=[3_000, 30_000])
    parser.add_argument("--gib", type=int, default=1)
    chosen = parser.parse_args()
    if unknown := set(chosen.parts) - parts.keys():
        parser.error(f"no such part: {', '.join(unknown)}")
    for name in chosen.parts or parts:
        parts[name](chosen)
