"""From a piece's bytes to an array, checked against the checksum in the index."""

import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tffs.checkpoint import dtypes
from tffs.checkpoint.coding import damaged, masked, read_varints
from tffs.checkpoint.fetching import Buffer
from tffs.checkpoint.index import Piece
from tffs.kit.checksum import crc32c


def decode(piece: Piece, buffer: Buffer) -> NDArray[Any]:
    if piece.dtype == dtypes.STRING:
        return _strings(piece, buffer.data).reshape(piece.shape)
    _verify(piece, crc32c([buffer.data]))
    return buffer.view(dtypes.numpy_type(piece.dtype)).reshape(piece.shape)


def assemble(shape: tuple[int, ...], parts: list[tuple[Piece, NDArray[Any]]]) -> NDArray[Any]:
    """The tensor that `parts` fill."""
    if len(parts) == 1 and parts[0][0].shape == shape:
        return parts[0][1]
    whole = np.empty(shape, parts[0][1].dtype)
    for piece, array in parts:
        spans = zip(piece.corner, piece.shape, strict=True)
        whole[tuple(slice(start, start + length) for start, length in spans)] = array
    return whole


def _strings(piece: Piece, data: memoryview) -> NDArray[Any]:
    """The lengths as varints, four bytes of their checksum, then the strings end to end."""
    count = math.prod(piece.shape)
    lengths, position = read_varints(piece.url, data, 0, count)
    bounds = list(itertools.accumulate(lengths, initial=position + 4))
    if bounds[-1] != len(data):
        raise damaged(piece.url, f"the strings of {piece.name!r} do not add up to its size")
    # The checksum covers the lengths as fixed-width numbers, not as they are stored.
    fixed = b"".join(length.to_bytes(8 if length >> 32 else 4, "little") for length in lengths)
    _verify(piece, crc32c([fixed, data[position:]]))
    strings = (data[start:stop].tobytes() for start, stop in itertools.pairwise(bounds))
    return np.fromiter(strings, object, count)


def _verify(piece: Piece, found: int) -> None:
    if masked(found) != piece.crc32c:
        raise damaged(piece.url, f"the bytes of {piece.name!r} do not match their checksum")
