"""What the benchmarks share: a simulated network, and timing contenders side by side."""

import contextlib
import json
import multiprocessing
import os
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path

BUCKET = "bench"
MIB = 1 << 20
RUNS = int(os.environ.get("BENCH_RUNS", "3"))


@contextlib.contextmanager
def simulated_gcs(latency=0.04, **network):
    """The emulator over TLS, with a bucket and a network model. Every client is pointed at it."""
    # Imported here, so that no contender's process starts with them loaded.
    import trustme

    from tffs.dispatch import registry
    from tffs.testing import GcsEmulator

    with tempfile.TemporaryDirectory() as folder:
        authority, root, pem = trustme.CA(), f"{folder}/ca.pem", f"{folder}/server.pem"
        authority.cert_pem.write_to_path(root)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
        with GcsEmulator(certificate=pem, log_size=0) as gcs:
            gcs.create_bucket(BUCKET)
            costs = {"bandwidth": 220e6, "list_entry_cost": 25e-6, "batch_call_cost": 5e-3}
            gcs.set_network(latency=latency, **costs | network)
            address = gcs.url.partition("//")[2]
            os.environ.update(
                dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"), root),
                STORAGE_EMULATOR_HOST=gcs.url,
                GCE_METADATA_HOST=address,
                GCE_METADATA_IP=address,
                NO_GCE_CHECK="true",
                NO_PROXY="127.0.0.1",
                GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT="false",
            )
            registry.forget_filesystems()
            yield gcs


def wanted(*jobs):
    """Words on the command line select the jobs whose names hold one."""
    return not sys.argv[1:] or any(word in job for word in sys.argv[1:] for job in jobs)


def compare(job, contenders, *, prepare=None, check=None, runs=RUNS):
    """Time each contender, in turns, and print the medians. Gives them by name.

    A contender is a picklable generator function, such as a `functools.partial`. It runs in a
    fresh process: it sets up, yields, does the timed work, and yields a result for `check`.
    `prepare` is called before each run.
    """
    if not wanted(job):
        return {}
    timings = {name: [] for name in contenders}
    for name in list(contenders) * runs:
        if prepare:
            prepare()
        result, *figures = _in_fresh_process(contenders[name])
        assert check is None or check(result), f"{name} got {job!r} wrong"
        timings[name].append(figures)
    medians = {name: statistics.median_low(found) for name, found in timings.items()}
    for name, (seconds, cpu, peak) in medians.items():
        print(f"{job:42}{name:14}{seconds:8.3f} s  cpu {cpu:6.2f} s  peak {peak:5} MB", flush=True)
    if path := os.environ.get("BENCH_RESULTS"):
        with Path(path).open("a") as results:
            print(json.dumps({"job": job, "medians": medians}), file=results)
    return medians


def _in_fresh_process(contender):
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_time, args=(contender, theirs))
    process.start()
    theirs.close()
    try:
        return ours.recv()
    finally:
        process.join()


def _time(contender, pipe):
    phases = contender()
    next(phases)
    began, cpu = time.perf_counter(), sum(os.times()[:4])
    result = next(phases)
    seconds, cpu = time.perf_counter() - began, sum(os.times()[:4]) - cpu
    pipe.send((result, seconds, cpu, _peak_megabytes()))


def _peak_megabytes():
    """Of this process or its largest child. Our own `ru_maxrss` would include our parent's."""
    status = Path("/proc/self/status").read_text()
    own = int(status.partition("VmHWM:")[2].split()[0])
    return max(own, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) >> 10
