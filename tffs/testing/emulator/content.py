"""Object data, held as the pieces in which it arrived, and its checksums."""

from __future__ import annotations

import base64
import functools
import hashlib
from collections.abc import Iterable, Sequence

import google_crc32c

from .pool import POOL_SIZE, seeded_views

Pieces = Sequence[bytes | memoryview]

_CASTAGNOLI = 0x82F63B78
_ONE = 1 << 31  # Polynomials are stored with their bits reversed.


def length(pieces: Pieces) -> int:
    return sum(map(len, pieces))


def window(pieces: Pieces, start: int, stop: int) -> Pieces:
    """Bytes `start` to `stop` of the joined pieces, without copying."""
    views, at = [], 0
    for piece in pieces:
        if at >= stop:
            break
        if at + len(piece) > start:
            views.append(memoryview(piece)[max(start - at, 0) : stop - at])
        at += len(piece)
    return views


def _multiply(a: int, b: int) -> int:
    product = 0
    for bit in range(32):
        if a & (_ONE >> bit):
            product ^= b
        b = (b >> 1) ^ (_CASTAGNOLI if b & 1 else 0)
    return product


@functools.lru_cache(maxsize=1024)
def _shift(size: int) -> int:
    """The factor that moves a CRC past `size` bytes: x ** (8 * size), modulo the polynomial."""
    if size <= 1:
        return _ONE >> (8 * size)
    half = _shift(size // 2)
    return _multiply(_multiply(half, half), _shift(size % 2))


def _combine(crc: int, next_crc: int, next_size: int) -> int:
    return _multiply(crc, _shift(next_size)) ^ next_crc


class Content:
    """Immutable bytes. Checksums are computed on first use."""

    __slots__ = ("_crc", "_md5", "_pieces", "size")

    def __init__(self, pieces: Pieces | None, size: int, crc: int | None = None) -> None:
        self._pieces = pieces
        self._crc = crc
        self._md5: str | None = None
        self.size = size

    @classmethod
    def of(cls, pieces: Pieces) -> Content:
        return cls(pieces, length(pieces))

    @property
    def readable(self) -> bool:
        """False once the bytes are discarded."""
        return self._pieces is not None

    def read(self, start: int = 0, stop: int | None = None) -> Pieces:
        assert self._pieces is not None, "the bytes were discarded"
        if start == 0 and stop in (None, self.size):
            return self._pieces
        return window(self._pieces, start, self.size if stop is None else stop)

    def discarded(self) -> Content:
        """The same size and CRC32C, with no bytes behind them."""
        return Content(None, self.size, self.crc())

    def crc(self) -> int:
        if self._crc is None:
            self._crc = functools.reduce(google_crc32c.extend, self.read(), 0)
        return self._crc

    def crc32c(self) -> str:
        return base64.b64encode(self.crc().to_bytes(4, "big")).decode()

    def md5(self) -> str:
        if self._md5 is None:
            digest = hashlib.md5(usedforsecurity=False)
            for piece in self.read():
                digest.update(piece)
            self._md5 = base64.b64encode(digest.digest()).decode()
        return self._md5


class SeededContent(Content):
    """Content that is derived from a name, and takes no memory of its own."""

    __slots__ = ("_name",)

    def __init__(self, name: str, size: int) -> None:
        super().__init__((), size)
        self._name = name

    def read(self, start: int = 0, stop: int | None = None) -> Pieces:
        return seeded_views(self._name, start, self.size if stop is None else stop)

    def crc(self) -> int:
        if self._crc is None:
            crc, pool_crc = 0, None
            for view in self.read():
                if len(view) < POOL_SIZE:
                    crc = google_crc32c.extend(crc, view)
                else:  # A huge object repeats the whole pool, which is hashed only once.
                    pool_crc = pool_crc or google_crc32c.value(view)
                    crc = _combine(crc, pool_crc, POOL_SIZE)
            self._crc = crc
        return self._crc


def concatenate(contents: Iterable[Content]) -> Content:
    """Join contents. The CRC is derived from theirs, so it outlives discarded bytes."""
    pieces: list[bytes | memoryview] = []
    size, crc, readable = 0, 0, True
    for content in contents:
        crc = _combine(crc, content.crc(), content.size)
        size += content.size
        readable = readable and content.readable
        if readable:
            pieces += content.read()
    return Content(pieces if readable else None, size, crc)
