"""Running many jobs at once from an ordinary thread, which gets the results."""

import contextlib
import os
import queue
import sys
import time
from collections.abc import Callable, Coroutine, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Self, TypeVar

from tffs.kit.pool import Done, Pool, check_cancelled

if TYPE_CHECKING:
    from tffs.kit.loop import Job

T = TypeVar("T")
R = TypeVar("R")

_TICK_SECONDS = 0.1
_CANCEL_SECONDS = 5


class Finished(NamedTuple, Generic[T]):
    """The end of the job that was started with `tag`."""

    tag: T
    result: Any
    error: BaseException | None


class Window(Generic[T]):
    """The jobs in flight, which fill it once their weights add up to `capacity`.

    Leaving the `with` block cancels those that remain, and lets them tidy up.
    """

    def __init__(self, capacity: float, tick: Callable[[], object] | None = None) -> None:
        self.capacity = capacity
        self._tick = tick
        self._load = 0.0
        self._count = self._started = 0
        self._cancelled, self._owner = False, os.getpid()
        self._on_loop: dict[int, Job] = {}
        self._finished: queue.SimpleQueue[tuple[int, float, Finished[T]]] = queue.SimpleQueue()

    def run_blocking(
        self, tag: T, pool: Pool, job: Callable[[], object], weight: float = 1
    ) -> None:
        pool.submit(job, self._admit(tag, weight), self._is_cancelled)

    def run_async(self, tag: T, job: Coroutine[Any, Any, object], weight: float = 1) -> None:
        from tffs.kit.loop import Job

        self._on_loop[self._started] = Job(job, self._admit(tag, weight))

    def _admit(self, tag: T, weight: float) -> Done:
        self._load += weight
        self._count += 1
        self._started += 1
        return partial(self._report, self._started, weight, tag)

    def _report(
        self, number: int, weight: float, tag: T, result: object, error: BaseException | None
    ) -> None:
        self._finished.put((number, weight, Finished(tag, result, error)))

    def _is_cancelled(self) -> bool:
        return self._cancelled

    @property
    def is_full(self) -> bool:
        return self._load >= self.capacity

    def finished(self) -> Iterator[Finished[T]]:
        """The jobs that have finished by now."""
        while not self._finished.empty():
            yield self.next_finished()

    def make_room(self) -> Iterator[Finished[T]]:
        """The jobs that have finished, and those that must before another can start."""
        while self.is_full or not self._finished.empty():
            yield self.next_finished()

    def drain(self) -> Iterator[Finished[T]]:
        """Every job, as it finishes."""
        while self._count:
            yield self.next_finished()

    def next_finished(self) -> Finished[T]:
        while True:
            try:
                number, weight, finished = self._finished.get(timeout=_TICK_SECONDS)
            except queue.Empty:
                check_cancelled()
                if self._tick:
                    self._tick()
            else:
                self._on_loop.pop(number, None)
                self._load -= weight
                self._count -= 1
                return finished

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cancelled = True
        if sys.is_finalizing() or os.getpid() != self._owner:
            return  # The threads that ran the jobs are gone.
        for job in self._on_loop.values():
            job.cancel()
        deadline = time.monotonic() + _CANCEL_SECONDS
        with contextlib.suppress(queue.Empty):
            for _job in range(self._count):
                self._finished.get(timeout=max(deadline - time.monotonic(), 0))


def in_order(
    start: Callable[[Window[int], int, T], object], items: Iterable[T], ahead: Callable[[], int]
) -> Iterator[Any]:
    """The result of each item's job, in order, with at most `ahead()` started and not yet given.

    `start(window, tag, item)` starts a job. A job's error is raised in its turn.
    """
    ready: dict[int, Finished[int]] = {}
    started = given = 0
    with Window[int](float("inf")) as window:

        def take() -> Any:
            while given not in ready:
                finished = window.next_finished()
                ready[finished.tag] = finished
            _, result, error = ready.pop(given)
            if error is not None:
                raise error
            return result

        for item in items:
            start(window, started, item)
            started += 1
            while started - given >= ahead():
                yield take()
                given += 1
        while given < started:
            yield take()
            given += 1


def map_blocking(pool: Pool, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map`, with the calls spread over `pool`."""
    if isinstance(items, list) and len(items) < 2:
        return map(work, items)
    return in_order(
        lambda window, tag, item: window.run_blocking(tag, pool, partial(work, item)),
        items,
        lambda: 4 * pool.size,
    )
