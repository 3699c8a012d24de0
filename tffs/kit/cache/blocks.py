"""The process's cache of blocks: runs of bytes of any length, fetched once however many wait."""

import threading
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Callable, Coroutine, Hashable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from tffs.kit.budget import budget
from tffs.kit.chunks import Chunks
from tffs.kit.process import PerProcess

Fetcher = Callable[[int, int], Coroutine[Any, Any, Chunks]]
"""`(offset, n)` gives exactly those bytes, of one version of one file."""

_START = attrgetter("start")


@dataclass(eq=False, slots=True)
class Block:
    key: Hashable
    start: int
    stop: int
    data: Future[Chunks]
    reader: object = None
    """Who fetched it ahead, to read once. None for a block that is kept for anyone."""


class BlockCache:
    """Blocks by file, in order and without overlap. Callers hold `lock`."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.streams: set[object] = set()
        self._files: dict[Hashable, list[Block]] = {}
        self._kept: OrderedDict[Block, None] = OrderedDict()
        self._ahead: dict[Block, None] = {}
        self._kept_size = 0
        self._budget = budget()
        self._budget.reclaim = self._reclaim

    @property
    def window(self) -> int:
        """How far each stream may read ahead."""
        return min(104 << 20, self._budget.limit // 2 // max(len(self.streams), 1))

    def find(self, key: Hashable, offset: int) -> Block | None:
        """The block that holds `offset`, which now counts as recently used."""
        blocks = self._files.get(key, ())
        index = bisect_right(blocks, offset, key=_START)
        if not index or offset >= (block := blocks[index - 1]).stop:
            return None
        if block in self._kept:
            self._kept.move_to_end(block)
        return block

    def gaps(self, key: Hashable, start: int, stop: int) -> Iterator[tuple[int, int]]:
        """The parts of `[start:stop]` that no block holds."""
        blocks = self._files.get(key, [])
        first = max(bisect_right(blocks, start, key=_START) - 1, 0)
        for block in blocks[first : bisect_right(blocks, stop, key=_START)]:
            if block.start > start:
                yield start, block.start
            start = max(start, block.stop)
        if start < stop:
            yield start, stop

    def reserve(self, size: int, *, needed: bool) -> bool:
        """Find room for a block, evicting kept ones; and others' read-ahead if it is `needed`."""
        while not self._budget.take(size, spare_only=True):
            if not (self._evict_from(self._kept) or (needed and self._evict_from(self._ahead))):
                return False
        return True

    def add(self, block: Block) -> None:
        """Add a block for which room is reserved."""
        blocks = self._files.setdefault(block.key, [])
        blocks.insert(bisect_right(blocks, block.start, key=_START), block)
        if block.reader is None:
            self._keep(block)
        else:
            self._ahead[block] = None

    def drop(self, block: Block) -> None:
        if block in self._kept:
            del self._kept[block]
            self._kept_size -= block.stop - block.start
        elif block in self._ahead:
            del self._ahead[block]
        else:
            return
        blocks = self._files[block.key]
        del blocks[bisect_right(blocks, block.start, key=_START) - 1]
        if not blocks:
            del self._files[block.key]
        self._budget.give_back(block.stop - block.start)

    def end_stream(self, reader: object, *, keep: bool) -> None:
        """Keep what `reader` fetched ahead as ordinary blocks, or cancel and drop it."""
        self.streams.discard(reader)
        for block in [block for block in self._ahead if block.reader is reader]:
            if keep:
                del self._ahead[block]
                block.reader = None
                self._keep(block)
            else:
                self.drop(block)
                block.data.cancel()

    def forget(self, key: Hashable | None = None) -> None:
        """Drop one file's blocks, or everyone's."""
        for block in [*self._kept, *self._ahead] if key is None else [*self._files.get(key, ())]:
            self.drop(block)

    def _keep(self, block: Block) -> None:
        self._kept[block] = None
        self._kept_size += block.stop - block.start
        while self._kept_size > self._budget.limit // 4 and self._evict_from(self._kept):
            pass

    def _evict_from(self, blocks: dict[Block, None]) -> bool:
        # A block on its way would take its memory all the same.
        victim = next((block for block in blocks if block.data.done()), None)
        if victim:
            self.drop(victim)
        return victim is not None

    def _reclaim(self, size: int) -> None:
        with self.lock:
            goal = self._budget.used - size
            while self._budget.used > goal and self._evict_from(self._kept):
                pass


block_cache = PerProcess(BlockCache)
