"""Bytes kept in the pieces in which they arrived.

Joining megabytes costs a copy and, worse, a page fault for every fresh page. Small pieces are
recycled by the allocator, and are joined only in the amounts that a caller asks for.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Protocol

from tffs.plugin import Bytes


class Body(Protocol):
    """Bytes to send. They can be gone through again for a retry."""

    size: int

    def __iter__(self) -> Iterator[Bytes]: ...


class Chunks:
    """An immutable run of bytes."""

    def __init__(self, pieces: Sequence[Bytes]) -> None:
        self._pieces = pieces
        self.size = sum(map(len, pieces))
        self._starts: list[int] = []

    def __iter__(self) -> Iterator[Bytes]:
        return iter(self._pieces)

    def __bytes__(self) -> bytes:
        return b"".join(self._pieces)

    def slice(self, start: int, stop: int) -> list[Bytes]:
        """The pieces that hold `[start:stop]`, with no copy."""
        stop = min(stop, self.size)
        if start >= stop:
            return []
        # Not a `cached_property`, whose one lock for all instances could be held at a fork.
        starts = self._starts = self._starts or list(accumulate(map(len, self._pieces), initial=0))
        first, after = bisect_right(starts, start) - 1, bisect_left(starts, stop)
        found = list(self._pieces[first:after])
        if stop < starts[after]:
            found[-1] = memoryview(found[-1])[: stop - starts[after - 1]]
        if start > starts[first]:
            found[0] = memoryview(found[0])[start - starts[first] :]
        return found


class Tail:
    """A body without its first `skip` bytes."""

    def __init__(self, body: Body, skip: int) -> None:
        self._body, self._skip, self.size = body, skip, body.size - skip

    def __iter__(self) -> Iterator[Bytes]:
        skip = self._skip
        for piece in self._body:
            if skip < len(piece):
                yield memoryview(piece)[max(skip, 0) :]
            skip -= len(piece)


class Joined:
    """Several bodies, one after another."""

    def __init__(self, *bodies: Body) -> None:
        self._bodies, self.size = bodies, sum(body.size for body in bodies)

    def __iter__(self) -> Iterator[Bytes]:
        for body in self._bodies:
            yield from body
