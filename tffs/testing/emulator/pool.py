"""The bytes of seeded objects: windows on one shared pool, so that size costs no memory."""

from __future__ import annotations

import functools
import random
import zlib

# An odd length keeps the repeats out of step with any block size.
POOL_SIZE = (32 << 20) + 13


@functools.cache
def _pool() -> memoryview:
    return memoryview(random.Random(1).randbytes(POOL_SIZE))


def seeded_views(name: str, start: int, stop: int) -> list[memoryview]:
    """Bytes `start` to `stop` of the seeded object `name`, without copying."""
    at, left = (zlib.crc32(name.encode()) + start) % POOL_SIZE, stop - start
    views = []
    while left > 0:
        views.append(_pool()[at : at + left])
        at, left = 0, left - len(views[-1])
    return views


def seeded_bytes(name: str, size: int, *, offset: int = 0) -> bytes:
    """The `size` bytes at `offset` in an object that `GcsEmulator.seed` made under `name`."""
    return b"".join(seeded_views(name, offset, offset + size))
