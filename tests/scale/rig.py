"""A Dask cluster of real processes on loopback, and ways to watch it. The benchmark uses it too."""

import asyncio
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import distributed

from tffs import metrics

_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    """A scheduler, and workers of one thread each that nothing restarts."""

    def __init__(self, workers, environment):
        self._size, self._environment = workers, os.environ | environment
        self._folder = tempfile.TemporaryDirectory()
        self.workers, self.client = [], None

    def __enter__(self):
        contact = Path(self._folder.name, "scheduler.json")
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", contact)
        try:
            wait_until(lambda: contact.exists() and contact.read_text().endswith("}"))
            self.address = json.loads(contact.read_text())["address"]
            self.client = distributed.Client(self.address, set_as_default=False)
            self.replenish()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self.client:
            self.client.close()
        for process in (*self.workers, self.scheduler):
            process.kill()
            process.wait()
        self._folder.cleanup()

    def replenish(self):
        while len(self.workers) < self._size:
            flags = ["--no-nanny", "--nthreads", "1", "--memory-limit", "0"]
            self.workers.append(self._start("worker", self.address, *flags))
        self.client.wait_for_workers(self._size, timeout=90)

    def kill_a_busy_worker(self):
        busy = next(worker for worker, tasks in self.client.processing().items() if tasks)
        pid = self.client.run(os.getpid, workers=[busy])[busy]
        (victim,) = (process for process in self.workers if process.pid == pid)
        self.workers.remove(victim)
        victim.kill()
        victim.wait()

    def is_idle(self):
        return not any(self.client.run(lambda dask_worker: len(dask_worker.active_keys)).values())

    def requests_by_worker(self, method):
        """Since the last call."""
        counts = self.client.run(metrics.total, "requests", method=method)
        self.client.run(metrics.reset)
        return list(counts.values())

    def cpu_seconds(self):
        """Of the scheduler, and then of each worker."""
        workers = [seconds for _, seconds in sorted(self.client.run(time.process_time).items())]
        return [self.client.run_on_scheduler(time.process_time), *workers]

    def _start(self, role, *flags):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *_LOOPBACK, *flags]
        return subprocess.Popen(
            list(map(str, command)),
            env=self._environment | {"DASK_TEMPORARY_DIRECTORY": self._folder.name},
            cwd=self._folder.name,
            stderr=subprocess.DEVNULL,
        )


class Relay:
    """Stands between a client and the scheduler, and counts the bytes in both directions."""

    def __init__(self, scheduler):
        self._port, self.bytes = int(scheduler.rpartition(":")[2]), 0

    def __enter__(self):
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve()], daemon=True)
        self.address = None
        self._thread.start()
        wait_until(lambda: self.address)
        return self

    def __exit__(self, *_):
        self._stop()
        self._thread.join()

    async def _serve(self):
        loop, stopped = asyncio.get_running_loop(), asyncio.Event()
        self._stop = lambda: loop.call_soon_threadsafe(stopped.set)
        server = await asyncio.start_server(self._join, "127.0.0.1", 0)
        self.address = f"tcp://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        await stopped.wait()
        server.close()

    async def _join(self, reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._port)
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.gather(self._pass(reader, far_writer), self._pass(far_reader, writer))

    async def _pass(self, reader, writer):
        with contextlib.suppress(ConnectionError), contextlib.closing(writer):
            while data := await reader.read(1 << 16):
                self.bytes += len(data)
                writer.write(data)


def skewed_names(count):
    """Nine tenths count up under one deep prefix. The rest lie thinly on both sides of it."""
    dense = [f"logs/2027/01/04/host-7/part-{n:09}.json" for n in range(count * 9 // 10)]
    thin = [f"{'AZaz~é'[n % 6]}{n * 2654435761 % 2**32:x}/{n}" for n in range(count - len(dense))]
    return sorted(dense + thin)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
