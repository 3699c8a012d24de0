"""Threads for blocking work."""

import atexit
import queue
import threading
import time
from collections.abc import Callable
from typing import Any
from weakref import WeakSet

from tffs.errors import CancelledError
from tffs.kit.process import PerProcess

Done = Callable[[Any, BaseException | None], object]
"""Receives a job's result, or its error."""

_Job = tuple[Callable[[], object], Done, Callable[[], bool]]
_SLOW_SECONDS, _STUCK_SECONDS, _IDLE_SECONDS = 0.003, 0.02, 5
_EXIT_SECONDS = 0.5


class _Current(threading.local):
    cancelled: Callable[[], bool] | None = None


_current = _Current()
_crews: "PerProcess[WeakSet[_Crew]]" = PerProcess(WeakSet)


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
    """Many threads while jobs are slow, and one while they are quick.

    Threads that make only short system calls would spend their time passing the interpreter lock
    around. Those that wait, on a network disk for instance, are worth having.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._jobs: queue.SimpleQueue[_Job] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._threads = self._unfinished = 0
        self._slow_share = 1.0
        self._watching = False
        self._began: dict[int, float] = {}
        _crews().add(self)

    @property
    def is_busy(self) -> bool:
        return bool(self._began)

    def submit(self, job: _Job) -> None:
        with self._lock:
            self._jobs.put(job)
            self._unfinished += 1
            if self._slow_share > 0.5 or not self._threads:
                self._hire(1)
            self._watch_over()

    @property
    def _is_short_handed(self) -> bool:
        return self._threads < min(self._unfinished, self._size)

    def _watch_over(self) -> None:
        if self._is_short_handed and not self._watching:
            _start_thread(self._watch)
            self._watching = True

    def _watch(self) -> None:
        """While jobs wait for a thread, see that they are not waiting behind a slow one."""
        while True:
            time.sleep(_STUCK_SECONDS)
            with self._lock:
                # A few at a time, since the cause may be only a pause of the whole process.
                if len(self._began) == self._threads and self._held():
                    self._hire(self._threads)
                if not self._is_short_handed:
                    self._watching = False
                    return

    def _hire(self, most: int) -> None:
        for _ in range(most):
            if self._is_short_handed:
                _start_thread(self._work)
                self._threads += 1

    def _work(self) -> None:
        while self._take_one():
            pass

    def _take_one(self) -> bool:
        """False if this thread is no longer needed."""
        try:
            work, done, _current.cancelled = self._jobs.get(timeout=_IDLE_SECONDS)
        except queue.Empty:
            with self._lock:
                needed = self._unfinished >= self._threads
                self._threads -= not needed
            return needed
        result = error = None
        self._began[me := threading.get_ident()] = time.monotonic()
        try:
            check_cancelled()
            result = work()
        except BaseException as raised:
            error = raised
        _current.cancelled = None
        needed = self._account(time.monotonic() - self._began.pop(me))
        done(result, error)
        return needed

    def _account(self, seconds: float) -> bool:
        with self._lock:
            self._unfinished -= 1
            self._slow_share += ((seconds > _SLOW_SECONDS) - self._slow_share) / 8
            if self._slow_share > 0.5:
                self._hire(2)
            elif self._slow_share < 0.1 and self._threads > 1 and not self._held():
                self._threads -= 1
                self._watch_over()
                return False
        return True

    def _held(self) -> bool:
        """Whether a thread is in the middle of a long job."""
        long_ago = time.monotonic() - _STUCK_SECONDS
        return any(began < long_ago for began in list(self._began.values()))


def _start_thread(target: Callable[[], object]) -> None:
    threading.Thread(target=target, name="tffs-pool", daemon=True).start()


@atexit.register
def _let_jobs_tidy_up() -> None:
    # A job frozen by the exit would leave its temporary file behind.
    deadline = time.monotonic() + _EXIT_SECONDS
    while any(crew.is_busy for crew in list(_crews.value or ())) and time.monotonic() < deadline:
        time.sleep(0.005)
