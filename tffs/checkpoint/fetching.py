"""Fetching the bytes of pieces and no others. Nothing is allocated until a file's size is known."""

import itertools
from collections import deque
from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tffs.checkpoint.coding import damaged
from tffs.checkpoint.index import Piece
from tffs.dispatch import Filesystem, Reader
from tffs.dispatch.parallel import Window, in_order, map_blocking

Buffer = NDArray[np.uint8]
Fetched = tuple[Piece, Buffer]

_REQUEST_SIZE = 4 << 20
_BYTES_IN_FLIGHT = 96 << 20
_REQUESTS_IN_FLIGHT = 256
_PADDING = 64
"""A gap this small between two pieces is alignment, and does not split a request."""


class _Request(NamedTuple):
    url: str
    start: int
    stop: int
    pieces: list[Piece]
    """Those that it holds some of."""


def fetch(fs: Filesystem, pieces: list[Piece]) -> Iterator[Fetched]:
    """Each piece with its bytes, in the order of the files."""
    yield from ((piece, np.empty(0, np.uint8)) for piece in pieces if not piece.size)
    waiting = sorted(piece for piece in pieces if piece.size)
    for first, second in itertools.pairwise(waiting):
        # Pieces that shared bytes could claim far more memory than the file's size.
        if first.url == second.url and second.offset < first.offset + first.size:
            raise damaged(first.url, f"its index lays {second.name!r} over {first.name!r}")
    if fs.binding.has("async.read"):
        waiting = waiting[(yield from _by_ranges(fs, waiting)) :]
    for url, group in itertools.groupby(waiting, lambda piece: piece.url):
        with fs.open_reader(url) as reader:
            yield from _from_file(fs, reader, list(group))


def _allocate(piece: Piece, file_size: int) -> Buffer:
    if (stop := piece.offset + piece.size) > file_size:
        raise damaged(piece.url, f"it has {file_size} bytes, but {piece.name!r} ends at {stop}")
    return np.empty(piece.size, np.uint8)


def _from_file(fs: Filesystem, reader: Reader, pieces: list[Piece]) -> Iterator[Fetched]:
    size = reader.stat().size

    def read(piece: Piece) -> Fetched:
        buffer, done = _allocate(piece, size), 0
        while done < piece.size:
            if not (count := reader.read_into(piece.offset + done, buffer.data[done:])):
                raise damaged(piece.url, f"it ends in the middle of {piece.name!r}")
            done += count
        return piece, buffer

    # An encoded object inflates from its start for every read that is out of order.
    return (
        map(read, pieces) if fs.binding.has("async.read") else map_blocking(fs.pool, read, pieces)
    )


def _by_ranges(fs: Filesystem, pieces: list[Piece]) -> Generator[Fetched, None, int]:
    """Fetch with no open or stat first, as each reply states the size. Returns how many it gave.

    It stops at an object that is stored encoded, whose ranges are not those of its content.
    """
    sent: deque[_Request] = deque()
    in_flight = given = 0

    def send(window: Window[int], tag: int, request: _Request) -> None:
        nonlocal in_flight
        sent.append(request)
        in_flight += request.stop - request.start
        window.run_async(tag, fs.aio.read_stored(request.url, request.start, request.stop))

    def ahead() -> int:
        return _REQUESTS_IN_FLIGHT if in_flight < _BYTES_IN_FLIGHT else 1

    buffer = np.empty(0, np.uint8)
    for stat, data in in_order(send, _requests(pieces), ahead):
        url, start, stop, held = sent.popleft()
        in_flight -= stop - start
        if stat.encoding:
            break
        for piece in held:
            if piece.offset >= start:
                buffer = _allocate(piece, stat.size)
            low, high = max(piece.offset, start), min(piece.offset + piece.size, stop)
            if high - start > len(data):
                raise damaged(url, f"it ends in the middle of {piece.name!r}")
            part = np.frombuffer(data, np.uint8, high - low, low - start)
            buffer[low - piece.offset : high - piece.offset] = part
            if high == piece.offset + piece.size:
                given += 1
                yield piece, buffer
    return given


def _requests(pieces: list[Piece]) -> Iterator[_Request]:
    """Neighbours share a request, and large pieces are cut. Lazy, as a size may be a lie."""
    request = None
    for piece in pieces:
        start, stop = piece.offset, piece.offset + piece.size
        while start < stop:
            if request and (
                request.url != piece.url
                or start > request.stop + _PADDING
                or start >= request.start + _REQUEST_SIZE
            ):
                yield request
                request = None
            request = request or _Request(piece.url, start, start, [])
            start = min(stop, request.start + _REQUEST_SIZE)
            request = request._replace(stop=start)
            request.pieces.append(piece)
    if request:
        yield request
