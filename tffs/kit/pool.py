"""Threads for blocking work."""

import atexit
import queue
import threading
import time
from collections.abc import Callable
from typing import Any

from tffs.errors import CancelledError
from tffs.kit.process import PerProcess

Done = Callable[[Any, BaseException | None], object]
"""Receives a job's result, or its error."""

_Job = tuple[Callable[[], object], Done, Callable[[], bool]]
_IDLE_SECONDS = 5
_EXIT_SECONDS = 0.5


class _Current(threading.local):
    cancelled: Callable[[], bool] | None = None


_current = _Current()
_running = PerProcess(set[int])


def check_cancelled() -> None:
    """Raise CancelledError in a pool job that is no longer wanted. Long jobs call it often."""
    if _current.cancelled is not None and _current.cancelled():
        raise CancelledError("the operation was cancelled")


class Pool:
    """At most `size` threads, started on demand.

    Unlike the standard executor's, they end when idle, work in exit hooks, and are not inherited
    by a forked child.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self._crew = PerProcess(lambda: _Crew(size))

    def submit(self, job: Callable[[], object], done: Done, cancelled: Callable[[], bool]) -> None:
        """Run `job`, then call `done` on the same thread."""
        self._crew().submit((job, done, cancelled))


class _Crew:
    def __init__(self, size: int) -> None:
        self._size = size
        self._jobs: queue.SimpleQueue[_Job] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._threads = self._unfinished = 0

    def submit(self, job: _Job) -> None:
        with self._lock:
            self._jobs.put(job)
            self._unfinished += 1
            if self._threads < min(self._unfinished, self._size):
                self._threads += 1
                threading.Thread(target=self._work, name="tffs-pool", daemon=True).start()

    def _work(self) -> None:
        while True:
            try:
                self._run(self._jobs.get(timeout=_IDLE_SECONDS))
            except queue.Empty:
                with self._lock:
                    if self._unfinished < self._threads:
                        self._threads -= 1
                        return

    def _run(self, job: _Job) -> None:
        work, done, _current.cancelled = job
        result = error = None
        _running().add(threading.get_ident())
        try:
            check_cancelled()
            result = work()
        except BaseException as raised:
            error = raised
        _running().discard(threading.get_ident())
        _current.cancelled = None
        with self._lock:
            self._unfinished -= 1
        done(result, error)


@atexit.register
def _let_jobs_tidy_up() -> None:
    # A job frozen by the exit would leave its temporary file behind.
    deadline = time.monotonic() + _EXIT_SECONDS
    while _running.value and time.monotonic() < deadline:
        time.sleep(0.005)
