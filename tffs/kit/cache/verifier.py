"""Checking a file that is read in pieces against the checksum of the whole."""

from collections.abc import Callable, Coroutine
from typing import Any

from tffs.kit import loop
from tffs.kit.checksum import Digest, crc32c
from tffs.kit.chunks import Chunks
from tffs.kit.process import PerProcess
from tffs.plugin import Bytes, Stat

FetchChecksum = Callable[[], Coroutine[Any, Any, int | Digest | None]]
"""Gives the file's CRC32C, a digest of another kind to start from, or None if it has neither."""


class Verifier:
    """Follows the bytes that are read in order from the start.

    If `fetch` may give a `Digest`, pass the file's first bytes as `head`: they are kept until it
    is known what to compute.
    """

    def __init__(self, stat: Stat, fetch: FetchChecksum | None, head: Chunks | None) -> None:
        self._stat = stat
        self._stated = None
        if fetch and stat.crc32c is None:
            self._stated = PerProcess(lambda: loop.submit(fetch()))
        self._head = head if self._stated else None
        # One tuple, replaced whole: threads that race here compute the same values.
        self._progress: tuple[int, int | Digest] = 0, 0

    def prepare(self, offset: int) -> None:
        """A block at `offset` is being fetched: if it will be checked, ask beside it."""
        if self._stated and self._progress[0] >= offset:
            self._stated()

    def accepts(self, start: int, stop: int, run: list[Bytes]) -> bool:
        """False if `run` ends the file, and the whole is wrong."""
        head, (reached, value) = self._head, self._progress
        if not start <= reached < stop:
            return True
        fresh = run if start == reached else Chunks(run).slice(reached - start, stop - start)
        leaves_head = head is not None and reached <= head.size < stop
        if head and leaves_head and isinstance(other := self._expected(), Digest):
            value = other.extended(head.slice(0, reached))
        value = crc32c(fresh, value) if isinstance(value, int) else value.extended(fresh)
        if stop == self._stat.size and not self._matches(value):
            return False
        self._progress = stop, value
        if leaves_head:
            self._head = None
        return True

    def _matches(self, value: int | Digest) -> bool:
        return value.matches() if isinstance(value, Digest) else self._expected() in (None, value)

    def _expected(self) -> int | Digest | None:
        if self._stated is None:
            return self._stat.crc32c
        try:
            return loop.wait(self._stated())
        except OSError:
            self._stated.value = None  # so that reading again asks again
            raise
