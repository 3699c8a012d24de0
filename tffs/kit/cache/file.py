"""One version of one remote file, read through the cache and checked against its CRC32C."""

import concurrent.futures
import io
from collections.abc import Hashable, Iterator
from typing import NoReturn

from tffs import metrics
from tffs.kit import checksum, loop
from tffs.kit.cache.blocks import Block, BlockCache, Fetcher, block_cache
from tffs.kit.cache.parquet import ColumnPlan, plan_columns
from tffs.kit.cache.pattern import NEARBY, SLACK, AccessPattern
from tffs.kit.cache.verifier import FetchChecksum, Verifier
from tffs.kit.chunks import Chunks
from tffs.kit.process import finalizing
from tffs.plugin import Bytes, Stat

_SMALLEST_BLOCK, _USUAL_BLOCK, _LARGEST_BLOCK = 128 << 10, 2 << 20, 4 << 20
_LARGE_READ = 8 << 20
_NOTHING = 0, Chunks(())


class CachedFile:
    """A handle for `RandomAccessFileOps`.

    `key` must be unique to the version and to whoever may read it. `in_hand` is an offset and
    the bytes that the caller has from there. `fetch_crc32c` is called if `stat` has no checksum
    and the file is read on past those. If every byte is read in order, the last read raises
    DataLossError in place of giving a wrong whole. With `other_digests`, it may give a `Digest`.
    """

    def __init__(
        self,
        url: str,
        key: Hashable,
        stat: Stat,
        fetch: Fetcher,
        in_hand: tuple[int, Chunks] = _NOTHING,
        fetch_crc32c: FetchChecksum | None = None,
        other_digests: bool = False,
    ) -> None:
        self._url, self._key, self._stat, self._fetch = url, key, stat, fetch
        self._size = stat.size
        self._pattern = AccessPattern()
        self._token = object()
        self._in_hand = in_hand
        self._head_size = 0 if in_hand[0] else in_hand[1].size
        self._planned_to = 0
        head = in_hand[1] if self._head_size else _NOTHING[1]
        self._verifier = Verifier(stat, fetch_crc32c, head if other_digests else None)
        self._columns: ColumnPlan | None = None
        self._footer_was_read = False
        if 0 < in_hand[1].size < self._size:
            self._share(*in_hand)

    def stat(self) -> Stat:
        return self._stat

    def read(self, offset: int, n: int) -> bytes:
        stop = min(offset + n, self._size)
        if stop - offset <= _LARGE_READ:
            return b"".join([piece for run in self._runs(offset, stop, stop) for piece in run])
        # Filled as the blocks come, so that they and the whole are not in memory at once.
        whole = io.BytesIO()
        whole.seek(stop - offset - 1)
        whole.write(b"\0")
        whole.seek(0)
        for run in self._runs(offset, stop, stop):
            whole.writelines(run)
        return whole.getvalue()

    def read_into(self, offset: int, buffer: memoryview) -> int:
        stop, count = min(offset + len(buffer), self._size), 0
        for run in self._runs(offset, stop, max(stop - SLACK, offset + 1)):
            for piece in run:
                buffer[count : (count := count + len(piece))] = piece
        return count

    def close(self) -> None:
        self._in_hand = _NOTHING
        cache = block_cache.value
        if cache is not None and self._token in cache.streams:
            if finalizing.depth:  # The collector may have interrupted the cache itself.
                loop.call_soon(_end_stream, cache, self._token)
            else:
                _end_stream(cache, self._token)

    def _runs(self, offset: int, stop: int, enough: int) -> Iterator[list[Bytes]]:
        """The pieces of `[offset:stop]`, a block at a time, until at least `enough`."""
        if offset >= stop:
            return
        if self._head_size < self._size:
            self._observe(offset, stop)
        while offset < enough:
            start, chunks = self._in_hand
            if not start <= offset < start + chunks.size:
                start, chunks = self._in_hand = self._get(offset, stop)
            elif self._pattern.ahead and offset >= self._planned_to:
                with (cache := block_cache()).lock:
                    self._fetch_ahead(cache, start + chunks.size, stop)
            run = chunks.slice(offset - start, stop - start)
            end = min(stop, start + chunks.size)
            if not self._verifier.accepts(offset, end, run):
                self._reject()
            yield run
            offset = end

    def _observe(self, offset: int, stop: int) -> None:
        if not self._pattern.observe(offset, stop):
            self._planned_to = 0
            with (cache := block_cache()).lock:
                if self._token in cache.streams:
                    cache.end_stream(self._token, keep=True)
                low, high = max(offset - NEARBY, self._head_size), offset + NEARBY
                if low < high and list(cache.gaps(self._key, low, high)) != [(low, high)]:
                    self._pattern.came_back()
            if self._footer_was_read and self._columns is None:
                self._columns = plan_columns(self._size, self._cached)
                self._footer_was_read = False
        self._footer_was_read |= stop > self._size - SLACK
        if self._columns:
            self._pattern.ahead = 0
            with (cache := block_cache()).lock:
                for low, high in self._columns.upcoming(offset, stop, cache.window // 2):
                    self._fill(cache, low, high, _LARGE_READ, None)

    def _get(self, offset: int, stop: int) -> tuple[int, Chunks]:
        """The block that holds `offset`, with where it starts."""
        cache = block_cache()
        while True:
            with cache.lock:
                block = cache.find(self._key, offset)
                metrics.add("cache", result="hit" if block else "miss")
                block = block or self._fetch_now(cache, offset, stop)
                self._fetch_ahead(cache, block.stop, stop)
            self._verifier.prepare(offset)
            try:
                return block.start, loop.wait(block.data)
            except concurrent.futures.CancelledError:
                continue  # The reader that fetched it ahead has closed.
            finally:
                if block.reader is self._token or _failed(block):
                    with cache.lock:
                        if block.data.done():
                            cache.drop(block)

    def _fetch_now(self, cache: BlockCache, offset: int, stop: int) -> Block:
        streams = self._streams(offset, stop)
        step = self._block_size(cache, stop - offset)
        margin = 0 if streams or self._columns or stop - offset > NEARBY else self._pattern.margin()
        high = offset + step if self._pattern.ahead else min(stop + SLACK, offset + step + SLACK)
        high = min(max(high, offset + margin), self._size)
        gaps = cache.gaps(self._key, max(offset - margin, 0), high)
        low, high = next((low, high) for low, high in gaps if low <= offset < high)
        has_room = cache.reserve(high - low, needed=True)
        data = loop.submit(self._fetch(low, high - low))
        block = Block(self._key, low, high, data, self._token if streams else None)
        if has_room:
            cache.add(block)
        if streams:
            cache.streams.add(self._token)
        return block

    def _fetch_ahead(self, cache: BlockCache, start: int, stop: int) -> None:
        """Start on the rest of this read, from `start`, and on the reads likely to follow."""
        streams = self._streams(start, stop)
        if streams:
            cache.streams.add(self._token)
        elif start >= stop:
            return
        step = self._block_size(cache, stop - start)
        horizon = stop + SLACK
        if self._pattern.ahead:
            horizon = stop + self._pattern.ahead
        horizon = min(horizon, start + cache.window, self._size)
        # Slivers at the edge of the window would each cost a request.
        whole_only = horizon < self._size and horizon != stop + SLACK
        self._fill(cache, start, horizon, step, self._token if streams else None, whole_only)
        self._planned_to = stop + step // 4

    def _fill(
        self,
        cache: BlockCache,
        start: int,
        stop: int,
        step: int,
        reader: object,
        whole_only: bool = False,
    ) -> None:
        for low, end in list(cache.gaps(self._key, start, min(stop, self._size))):
            while low < end:
                high = end if end - low <= step + SLACK else low + step
                if whole_only and high == stop and high - low < step:
                    return
                if not cache.reserve(high - low, needed=False):
                    return
                data = loop.submit(self._fetch(low, high - low))
                cache.add(Block(self._key, low, high, data, reader))
                low = high

    def _streams(self, offset: int, stop: int) -> bool:
        """Whether blocks for this read are unlikely to be wanted again."""
        return bool(self._pattern.ahead) or stop - offset > _LARGE_READ

    def _block_size(self, cache: BlockCache, wanted: int) -> int:
        size = max((wanted + self._pattern.ahead) // 8, min(_USUAL_BLOCK, wanted + SLACK))
        size = max(size, min(self._pattern.ahead // 2, _USUAL_BLOCK))
        return max(min(size, _LARGEST_BLOCK, cache.window // 4), _SMALLEST_BLOCK)

    def _share(self, start: int, chunks: Chunks) -> None:
        stop = start + chunks.size
        with (cache := block_cache()).lock:
            untouched = list(cache.gaps(self._key, start, stop)) == [(start, stop)]
            if untouched and cache.reserve(chunks.size, needed=False):
                data: concurrent.futures.Future[Chunks] = concurrent.futures.Future()
                data.set_result(chunks)
                cache.add(Block(self._key, start, stop, data))

    def _cached(self, start: int, stop: int) -> bytes | None:
        pieces: list[Bytes] = []
        with (cache := block_cache()).lock:
            while start < stop:
                block = cache.find(self._key, start)
                if block is None or not block.data.done() or _failed(block):
                    return None
                pieces += block.data.result().slice(start - block.start, stop - block.start)
                start = block.stop
        return b"".join(pieces)

    def _reject(self) -> NoReturn:
        self._in_hand = _NOTHING
        with (cache := block_cache()).lock:
            cache.forget(self._key)
        raise checksum.damaged(self._url)


def _failed(block: Block) -> bool:
    return block.data.done() and (block.data.cancelled() or block.data.exception() is not None)


def _end_stream(cache: BlockCache, token: object) -> None:
    with cache.lock:
        cache.end_stream(token, keep=False)
