"""One new object on its way up: a single request if it is small, and parallel parts if not."""

import asyncio
import atexit
import concurrent.futures
import contextlib
import dataclasses
from collections import deque
from functools import partial

from tffs import errors
from tffs.kit import checksum, loop
from tffs.kit.process import PerProcess, finalizing
from tffs.kit.spool import Spool
from tffs.kit.store.contract import Location, ObjectStore, Part, Upload, WriteSpec, supplies
from tffs.kit.store.describing import commit, explained, requiring
from tffs.plugin import Bytes, Stat

PART_SIZE = 8 << 20
MOST_PARTS = 10_000
_LARGEST_PART = 5 << 30
_IN_FLIGHT = 112 << 20
_PIECE = 1 << 20
_ABORT_SECONDS = 5


def part_size(number: int, spec: WriteSpec) -> int:
    """The size of part `number`. Doubling every 900 parts, a stream can pass 5 TiB."""
    if spec.part_size:
        return spec.part_size
    for_hint = -(-(spec.size_hint or 0) // (MOST_PARTS * _PIECE)) * _PIECE
    if spec.size_hint and number * max(for_hint, PART_SIZE) < spec.size_hint + _LARGEST_PART:
        return min(max(for_hint, PART_SIZE), _LARGEST_PART)
    return min(max(for_hint, PART_SIZE << (number - 1) // 900), _LARGEST_PART)


class Draft:
    """The writer's side. It runs on the caller's thread, and waits only for its own parts."""

    def __init__(self, store: ObjectStore, at: Location, spec: WriteSpec) -> None:
        self._store, self.at, self._spec = store, at, spec
        self.size = 0
        self._crc32c = self._part_crc32c = self._parts_sent = 0
        self._spool = Spool()
        self._part_size = part_size(1, spec) if supplies(type(store), "start_upload") else 1 << 62
        self._in_flight: deque[tuple[concurrent.futures.Future[None], int]] = deque()
        self._parts: _Parts | None = None

    def append(self, data: Bytes) -> None:
        # A view of a huge `bytes` would keep all of it alive after the caller has let go.
        must_copy = type(data) is not bytes or len(data) > 2 * PART_SIZE
        view = memoryview(data)
        while view:
            # A full part waits for one more byte, so that the last part is never empty.
            if self._spool.size == self._part_size:
                self._send(last=False)
            count = min(self._part_size - self._spool.size, _PIECE)
            self._hold(bytes(view[:count]) if must_copy else view[:count])
            view = view[count:]

    def commit(self) -> Stat:
        try:
            if self._parts is None:
                put = partial(self._store.put, self.at, self._spool, self._crc32c, self._spec)
                return loop.run(commit(self._store, self.at, self._spec, put))
            last = self._send(last=True)
            while self._in_flight:
                self._wait_for_a_part()
            return loop.run(self._parts.finish(last))
        finally:
            self._spool.release()

    def abort(self) -> None:
        self._spool.release()
        parts, self._parts = self._parts, None
        if parts is not None and not parts.finished:
            aborted = loop.submit(parts.abort())
            if not (finalizing.depth or loop.on_loop()):
                concurrent.futures.wait([aborted], _ABORT_SECONDS)

    def _hold(self, piece: Bytes) -> None:
        self._crc32c = checksum.crc32c((piece,), self._crc32c)
        if self._parts_sent:
            self._part_crc32c = checksum.crc32c((piece,), self._part_crc32c)
        self.size += len(piece)
        while not self._spool.keep(piece, spare_only=bool(self._in_flight)):
            if not self._in_flight:
                self._spool.spill(piece)
                return
            self._wait_for_a_part()

    def _send(self, last: bool) -> Part:
        number, spool = self._parts_sent + 1, self._spool
        if number == MOST_PARTS and not last:
            raise errors.InvalidArgumentError(
                f"{self.at}: an upload has at most {MOST_PARTS} parts; raise part_size"
            )
        while self._in_flight and (
            any(sent.done() for sent, _ in self._in_flight)
            or sum(size for _, size in self._in_flight) + spool.size
            > max(_IN_FLIGHT, spool.size * 2)
        ):
            self._wait_for_a_part()
        own = self._part_crc32c if self._parts_sent else self._crc32c
        part = Part(number, self.size - spool.size, spool, own, self._crc32c if last else None)
        self._parts = self._parts or _Parts(self._store, self.at, self._spec)
        sent = loop.submit(self._parts.send(part, spool))
        self._in_flight.append((sent, spool.size))
        self._spool, self._part_crc32c, self._parts_sent = Spool(), 0, number
        self._part_size = part_size(number + 1, self._spec)
        return part

    def _wait_for_a_part(self) -> None:
        sent = loop.wait_for_any([future for future, _ in self._in_flight])
        self._in_flight = deque(entry for entry in self._in_flight if entry[0] is not sent)
        sent.result()


class _Parts:
    """The loop's side of an upload in parts."""

    def __init__(self, store: ObjectStore, at: Location, spec: WriteSpec) -> None:
        self._store, self._at = store, at
        self._spec = requiring(spec, spec.if_version)
        self._starting: asyncio.Task[Upload] | None = None
        self._sending: set[asyncio.Task[None]] = set()
        self._latest: asyncio.Task[None] | None = None
        self._aborting: asyncio.Task[None] | None = None
        self.finished = False
        _unfinished().add(self)

    async def send(self, part: Part, spool: Spool) -> None:
        task, previous = asyncio.current_task(), self._latest
        assert task is not None
        self._latest = task
        self._sending.add(task)
        try:
            upload = await self._upload()
            if upload.sequential and previous:
                await previous
            await self._store.retry(partial(upload.send, part))
        except errors.OpError as error:
            raise explained(error, self._at, self._spec)  # noqa: B904 - explained sets the cause
        finally:
            self._sending.discard(task)
            spool.release()

    async def finish(self, last: Part) -> Stat:
        upload = await self._upload()
        stat = await commit(self._store, self._at, self._spec, partial(upload.finish, last))
        self.finished = True
        _unfinished().discard(self)
        if stat.crc32c not in (None, last.whole_crc32c):
            raise errors.DataLossError(f"{self._at}: the service put the parts together wrongly")
        return stat

    async def abort(self) -> None:
        self._aborting = self._aborting or asyncio.create_task(self._abort())
        await asyncio.shield(self._aborting)

    async def _abort(self) -> None:
        for task in self._sending:
            task.cancel()
        await asyncio.gather(*self._sending, return_exceptions=True)
        # The first failure is the one to report; the service expires what cannot be aborted.
        with contextlib.suppress(errors.OpError):
            if self._starting:
                upload = await self._starting
                await dataclasses.replace(self._store.retry, retries=4)(upload.abort)
        _unfinished().discard(self)

    async def _upload(self) -> Upload:
        if self._aborting:
            raise errors.CancelledError(f"{self._at}: the upload was cancelled")
        if self._starting is None:
            start = partial(self._store.start_upload, self._at, self._spec)
            self._starting = asyncio.create_task(self._store.retry(start))
        # Shielded, since an upload whose start was cut off could never be aborted.
        return await asyncio.shield(self._starting)


_unfinished = PerProcess(set[_Parts])


@atexit.register
def _abort_unfinished() -> None:
    aborts = [loop.submit(parts.abort()) for parts in list(_unfinished.value or ())]
    concurrent.futures.wait(aborts, _ABORT_SECONDS)
