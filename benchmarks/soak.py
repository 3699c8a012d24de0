"""Threads and forked workers against a failing service: `soak.py [SECONDS]`, 300 by default."""

import contextlib
import faulthandler
import multiprocessing
import os
import random
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import BUCKET, MIB, simulated_gcs

import tffs
from tffs.testing.emulator import Fault

ANYWHERE = (408, 429, 500, 502, 503, "reset", "lost-reply", "cut", "cut-request")
WHERE_THEY_APPLY = ("ignore-range", "keep-less", "error-in-200", "empty-page", "short-page")
FAULTS = [
    *(Fault(action, chance=0.008) for action in ANYWHERE + WHERE_THEY_APPLY),
    *(Fault(action, chance=0.008, seconds=0.3) for action in ("stall", "stall-headers")),
    Fault("repeat-token", chance=0.008),
    # Only where a checksum applies. A partial range has none, and relies on TLS.
    Fault("corrupt", match="whole.*alt=media", chance=0.008),
    Fault("corrupt-request", match="=multipart|partNumber|upload_id", chance=0.008),
]


def one_round(folder, luck):
    data = luck.randbytes(9 * MIB if luck.random() < 0.03 else luck.randrange(1, 100_000))
    whole, ranged, start = f"{folder}/whole", f"{folder}/ranged", luck.randrange(len(data))
    tffs.write_bytes(whole, data, exclusive=luck.random() < 0.5)
    with tffs.open(whole, "ab") as file:
        file.write(b"tail")
    assert tffs.read_bytes(whole) == data + b"tail"
    tffs.copy(whole, ranged)
    assert tffs.read_bytes(ranged, start, start + 999) == (data + b"tail")[start : start + 999]
    assert tffs.listdir(folder) == ["ranged", "whole"]


def work(deadline):
    luck, outcomes = random.Random(), Counter()
    while time.monotonic() < deadline:
        folder = f"gs://{BUCKET}/{luck.randbytes(8).hex()}"
        try:
            one_round(folder, luck)
            outcomes["right"] += 1
        except (tffs.errors.DataLossError, tffs.errors.InternalError) as error:
            outcomes[type(error).__name__] += 1  # Damage or broken paging, caught and reported.
        with contextlib.suppress(tffs.errors.InternalError):
            tffs.remove(folder, recursive=True, missing_ok=True)
    return outcomes


def usage():
    resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return resident >> 20, threading.active_count(), len(os.listdir("/proc/self/fd"))


def main(seconds):
    faulthandler.dump_traceback_later(seconds + 120, exit=True)
    with simulated_gcs(latency=0.005) as gcs, ThreadPoolExecutor(32) as pool:
        one_round(f"gs://{BUCKET}/warm", random.Random(0))
        gcs.inject(*FAULTS)
        deadline, samples = time.monotonic() + seconds, []
        threads = [pool.submit(work, deadline) for _ in range(32)]
        for _ in range(10):
            time.sleep(seconds / 20)
            until, fork = time.monotonic() + seconds / 20, multiprocessing.get_context("fork")
            children = [fork.Process(target=work, args=(until,), daemon=True) for _ in range(2)]
            for child in children:
                child.start()
            for child in children:
                child.join(seconds / 20 + 30)
            assert all(child.exitcode == 0 for child in children), "a worker failed or hung"
            samples.append(usage())
        outcomes, stats = sum((thread.result() for thread in threads), Counter()), gcs.stats()
    print(f"{dict(outcomes)}; {stats.faults} faults in {stats.requests} requests")
    for name, series in zip(
        ("MB", "threads", "descriptors"), zip(*samples, strict=True), strict=True
    ):
        print(name, *series)
        assert max(series[5:]) <= 1.3 * max(series[:5]), f"{name} grew"


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 300)
