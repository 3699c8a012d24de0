"""The private event loop on which all network work runs, and the ways in and out of it."""

import asyncio
import atexit
import concurrent.futures
import contextlib
import copy
import os
import sys
import threading
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Iterator
from typing import Any, TypeVar

from tffs.errors import CancelledError, FailedPreconditionError, OpError
from tffs.kit.pool import Done, Pool, check_cancelled
from tffs.kit.process import PerProcess

T = TypeVar("T")
R = TypeVar("R")
Future = concurrent.futures.Future

_CANCEL_POLL_SECONDS = 0.1
_PARK_SECONDS = 2


class _Runner:
    def __init__(self) -> None:
        import uvloop  # A fifth less CPU for each request than asyncio's own loop.

        self.loop: asyncio.AbstractEventLoop = uvloop.new_event_loop()
        self.jobs: set[Job] = set()  # asyncio itself keeps only weak references to tasks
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
        try:
            for _ in range(len(self._calls)):
                function, args = self._calls.popleft()
                function(*args)
        except BaseException:
            self.loop.call_soon(self._drain)
            raise


class Job:
    """A coroutine on the loop. `done` is called there, with its result or its error."""

    __slots__ = ("_done", "_runner", "_task")

    def __init__(self, coroutine: Coroutine[Any, Any, object], done: Done) -> None:
        self._runner, self._done = _runner(), done
        self._task: asyncio.Task[object] | None = None
        self._runner.call(self._start, coroutine)

    def cancel(self) -> None:
        self._runner.call(self._cancel)

    def _start(self, coroutine: Coroutine[Any, Any, object]) -> None:
        self._task = self._runner.loop.create_task(coroutine)
        self._runner.jobs.add(self)
        self._task.add_done_callback(self._finish)

    def _cancel(self) -> None:
        # Not before its first step, or the coroutine's `finally` blocks would never run.
        if self._task:
            self._runner.loop.call_soon(self._task.cancel)

    def _finish(self, task: asyncio.Task[object]) -> None:
        self._runner.jobs.discard(self)
        # A cycle would keep the result's memory until the collector ran.
        done, self._task = self._done, None
        del self._done
        error = (
            CancelledError("the operation was cancelled") if task.cancelled() else task.exception()
        )
        done(None if error else task.result(), error)


class _Submitted(Future[T]):
    def __init__(self, coroutine: Coroutine[Any, Any, T]) -> None:
        super().__init__()
        self._job = Job(coroutine, self._settle)

    def cancel(self) -> bool:
        if cancelled := super().cancel():
            self._job.cancel()
        return cancelled

    def _settle(self, result: T, error: BaseException | None) -> None:
        with contextlib.suppress(concurrent.futures.InvalidStateError):
            self.set_result(result) if error is None else self.set_exception(error)


_runner = PerProcess(_Runner)
_forking = threading.local()


def _park(seconds: float | None) -> threading.Event:
    """Hold the loop between two callbacks, until the event is set or `seconds` have passed."""
    parked, resume = threading.Event(), threading.Event()

    def stand_still() -> None:
        parked.set()
        resume.wait(seconds)

    if _runner.value is not None and not on_loop():
        call_soon(stand_still)
        parked.wait(_PARK_SECONDS)
    return resume


def _before_fork() -> None:
    # Or the child could inherit a held lock of libcurl's, or a module that is half imported.
    _forking.resume = _park(_PARK_SECONDS)


class _ParkAtExit:
    """A callback into an interpreter that has shut down would crash it.

    `atexit` lets go of this after the last of its hooks, any of which may still need the loop.
    """

    def __del__(self) -> None:
        _park(None)


atexit.register(id, _ParkAtExit())
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=lambda: _forking.resume.set())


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
    return _Submitted(coroutine)


def wait(future: Future[T]) -> T:
    """Block until `future` is done, or the pool job that waits for it is cancelled."""
    _block_until_done(future)
    return future.result()


def _block_until_done(future: Future[Any]) -> None:
    while not future.done():
        _refuse_to_hang()
        check_cancelled()
        with contextlib.suppress(TimeoutError):
            future.exception(_CANCEL_POLL_SECONDS)


def wait_for_any(futures: list[Future[T]]) -> Future[T]:
    """Like `wait`, for whichever is done first."""
    _refuse_to_hang()
    while (done := next((future for future in futures if future.done()), None)) is None:
        check_cancelled()
        concurrent.futures.wait(futures, _CANCEL_POLL_SECONDS, concurrent.futures.FIRST_COMPLETED)
    return done


def _refuse_to_hang() -> None:
    if sys.is_finalizing():
        raise FailedPreconditionError("tffs cannot reach the network while Python shuts down")
    if on_loop():
        raise FailedPreconditionError(
            "a blocking tffs call was made on tffs's own event loop; await the coroutine instead"
        )


def run(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run `coroutine` on the loop and wait for it. Ctrl-C cancels it."""
    future = submit(coroutine)
    try:
        _block_until_done(future)
    except BaseException:
        future.cancel()
        raise
    if isinstance(error := future.exception(), OpError):
        raise _twin(error)
    return future.result()


def _twin(error: OpError) -> OpError:
    """An equal error. The original is in reference cycles, so raising it would keep the caller's
    frames, with their buffers and open files, alive until the collector ran."""
    twin = copy.copy(error)
    twin.errno, twin.__cause__ = error.errno, error.__cause__
    return twin.with_traceback(error.__traceback__)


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
