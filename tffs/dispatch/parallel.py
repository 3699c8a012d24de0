"""Running many jobs at once from an ordinary thread, which gets the results."""

import contextlib
import queue
import time
from collections.abc import Callable, Coroutine, Iterable, Iterator
from concurrent.futures import Future
from functools import partial
from typing import Any, Generic, NamedTuple, Self, TypeVar

from tffs.errors import CancelledError
from tffs.kit.pool import Pool, check_cancelled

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
        self._count = 0
        self._cancelled = False
        self._futures: set[Future[Any]] = set()
        self._finished: queue.SimpleQueue[tuple[float, Finished[T]]] = queue.SimpleQueue()

    def run_blocking(
        self, tag: T, pool: Pool, job: Callable[[], object], weight: float = 1
    ) -> None:
        def done(result: object, error: BaseException | None) -> None:
            self._finished.put((weight, Finished(tag, result, error)))

        pool.submit(job, done, lambda: self._cancelled)
        self._load += weight
        self._count += 1

    def run_async(self, tag: T, job: Coroutine[Any, Any, object], weight: float = 1) -> None:
        from tffs.kit import loop

        def done(future: Future[Any]) -> None:
            self._futures.discard(future)
            error = CancelledError("cancelled") if future.cancelled() else future.exception()
            self._finished.put((weight, Finished(tag, None if error else future.result(), error)))

        future = loop.submit(job)
        self._futures.add(future)
        future.add_done_callback(done)
        self._load += weight
        self._count += 1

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
                weight, finished = self._finished.get(timeout=_TICK_SECONDS)
            except queue.Empty:
                check_cancelled()
                if self._tick:
                    self._tick()
            else:
                self._load -= weight
                self._count -= 1
                return finished

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cancelled = True
        for future in list(self._futures):
            future.cancel()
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
