"""The private event loop on which all network work runs, and the ways in and out of it."""

import asyncio
import concurrent.futures
import contextlib
import threading
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Iterator
from typing import Any, TypeVar

from tffs.errors import FailedPreconditionError
from tffs.kit.pool import Pool, check_cancelled
from tffs.kit.process import PerProcess

T = TypeVar("T")
R = TypeVar("R")
Future = concurrent.futures.Future

_CANCEL_POLL_SECONDS = 0.1


class _Runner:
    def __init__(self) -> None:
        self.loop = asyncio.SelectorEventLoop()
        # asyncio itself keeps only weak references to tasks.
        self._tasks: dict[asyncio.Task[Any], _Submitted[Any]] = {}
        self._calls: deque[tuple[Callable[..., object], tuple[Any, ...]]] = deque()
        self._woken = False
        self.thread = threading.Thread(target=self.loop.run_forever, name="tffs-loop", daemon=True)
        self.thread.start()

    def call(self, function: Callable[..., object], *args: Any) -> None:
        # One wake-up serves a whole burst of calls; each would cost a write and a thread switch.
        self._calls.append((function, args))
        if not self._woken:
            self._woken = True
            try:
                self.loop.call_soon_threadsafe(self._drain)
            except BaseException:  # Ctrl-C, which must not leave the loop asleep for good
                self._woken = False
                raise

    def _drain(self) -> None:
        self._woken = False
        while self._calls:
            function, args = self._calls.popleft()
            self.loop.call_soon(function, *args)

    def start(self, coroutine: Coroutine[Any, Any, T], future: "_Submitted[T]") -> None:
        if future.cancelled():
            coroutine.close()
            return
        future.task = task = self.loop.create_task(coroutine)
        self._tasks[task] = future
        task.add_done_callback(self._finish)

    def _finish(self, task: asyncio.Task[Any]) -> None:
        future = self._tasks.pop(task)
        future.task = None  # A cycle would keep the result's memory until the collector ran.
        with contextlib.suppress(concurrent.futures.InvalidStateError):
            if task.cancelled():
                future.cancel()
            elif (error := task.exception()) is not None:
                future.set_exception(error)
            else:
                future.set_result(task.result())


class _Submitted(Future[T]):
    task: asyncio.Task[T] | None = None

    def cancel(self) -> bool:
        if cancelled := super().cancel():
            call_soon(self._cancel_task)
        return cancelled

    def _cancel_task(self) -> None:
        if self.task:
            self.task.cancel()


_runner = PerProcess(_Runner)


def event_loop() -> asyncio.AbstractEventLoop:
    """This process's loop."""
    return _runner().loop


def on_loop() -> bool:
    """Whether the caller is running on the loop's thread."""
    return _runner.value is not None and _runner.value.thread.ident == threading.get_ident()


def call_soon(function: Callable[..., object], *args: Any) -> None:
    """Call `function` on the loop. Safe from any thread, and from a finalizer."""
    _runner().call(function, *args)


def submit(coroutine: Coroutine[Any, Any, T]) -> Future[T]:
    """Start `coroutine` on the loop. Cancelling the future cancels it."""
    future: _Submitted[T] = _Submitted()
    runner = _runner()
    runner.call(runner.start, coroutine, future)
    return future


def wait(future: Future[T]) -> T:
    """Block until `future` is done, or the pool job that waits for it is cancelled."""
    while not future.done():
        _refuse_on_loop()
        check_cancelled()
        with contextlib.suppress(TimeoutError):
            future.exception(_CANCEL_POLL_SECONDS)
    return future.result()


def wait_for_any(futures: list[Future[T]]) -> Future[T]:
    """Like `wait`, for whichever is done first."""
    _refuse_on_loop()
    while (done := next((future for future in futures if future.done()), None)) is None:
        check_cancelled()
        concurrent.futures.wait(futures, _CANCEL_POLL_SECONDS, concurrent.futures.FIRST_COMPLETED)
    return done


def _refuse_on_loop() -> None:
    if on_loop():
        raise FailedPreconditionError(
            "a blocking tffs call was made on tffs's own event loop; await the coroutine instead"
        )


def run(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run `coroutine` on the loop and wait for it. Ctrl-C cancels it."""
    future = submit(coroutine)
    try:
        return wait(future)
    except BaseException:
        future.cancel()
        raise


def bridge(coroutine: Coroutine[Any, Any, T]) -> Awaitable[T]:
    """Run `coroutine` on the loop, for a caller on any event loop."""
    return coroutine if on_loop() else asyncio.wrap_future(submit(coroutine))


async def offload(pool: Pool, job: Callable[[], T]) -> T:
    """Run a blocking `job` in `pool`, for a caller on any event loop."""
    loop = asyncio.get_running_loop()
    future: asyncio.Future[T] = loop.create_future()
    call: Callable[..., object] = call_soon if on_loop() else loop.call_soon_threadsafe

    def settle(result: T, error: BaseException | None) -> None:
        if not future.done():
            future.set_result(result) if error is None else future.set_exception(error)

    def done(result: T, error: BaseException | None) -> None:
        with contextlib.suppress(RuntimeError):  # the caller's loop has closed
            call(settle, result, error)

    pool.submit(job, done, future.cancelled)
    return await future


def iterate(items: AsyncIterator[T]) -> Iterator[T]:
    """The items of an async generator that runs on the loop."""

    async def step() -> list[T]:
        async for item in items:
            return [item]
        return []

    # An abandoned generator is closed on the loop by asyncio's own finalizer hook.
    while found := run(step()):
        yield found.pop()


async def gather(work: Callable[[T], Awaitable[R]], items: Iterable[T], limit: int) -> list[R]:
    """`work` on every item, `limit` at a time, in order. The first error cancels the rest."""
    inputs = list(items)
    results: list[Any] = [None] * len(inputs)
    waiting = enumerate(inputs)

    async def worker() -> None:
        for index, item in waiting:
            results[index] = await work(item)

    workers = [asyncio.create_task(worker()) for _ in range(min(limit, len(inputs)))]
    try:
        await asyncio.gather(*workers)
    finally:
        for task in workers:
            task.cancel()
    return results
