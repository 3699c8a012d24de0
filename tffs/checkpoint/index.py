"""What a checkpoint's index says: its tensors, and where the bytes of each are."""

import math
from typing import Any, NamedTuple

import numpy as np

from tffs import errors
from tffs.checkpoint import dtypes, records
from tffs.checkpoint.coding import damaged, slice_key
from tffs.checkpoint.table import read_table

_FORMAT_VERSION = 1
_BIG_ENDIAN = 1
_MOST_AXES = 32  # NumPy 1's limit
_LEAST_STRING_BYTES = 4  # the checksum of the lengths


class Piece(NamedTuple):
    """One run of bytes in a data file: a whole tensor, or one slice of it."""

    url: str
    offset: int
    size: int
    crc32c: int
    name: str
    dtype: int
    shape: tuple[int, ...]
    corner: tuple[int, ...]
    """Where it starts in the whole tensor."""


class Index:
    """The parsed `.index` file of the checkpoint at `prefix`."""

    def __init__(self, prefix: str, data: bytes) -> None:
        self.prefix, self.url = prefix, f"{prefix}.index"
        self._table = read_table(self.url, data)
        if b"" not in self._table:
            raise damaged(self.url, "it has no header")
        header = records.parse("Header", self.url, self._table[b""])
        version = header.version
        if version.min_consumer > _FORMAT_VERSION or _FORMAT_VERSION in version.bad_consumers:
            raise errors.UnimplementedError(f"{self.url} is of a newer format than tffs reads")
        if (header.endianness == _BIG_ENDIAN) == np.little_endian:
            raise errors.UnimplementedError(f"{self.url} was written in the other byte order")
        self._shards: int = header.num_shards
        # The keys of slices begin with a zero byte.
        named = (key for key in self._table if key and key[0])
        self.keys = {key.decode(errors="surrogateescape"): key for key in named}

    def describe(self, name: str) -> tuple[int, tuple[int, ...]]:
        """The number of the tensor's type, and its shape."""
        entry = self._entry(name)
        return entry.dtype, self._shape(name, entry)

    def pieces(self, name: str) -> list[Piece]:
        """The pieces that make up a tensor. They are known to fill it exactly."""
        entry = self._entry(name)
        shape = self._shape(name, entry)
        if dtypes.numpy_type(entry.dtype) == np.void:
            raise errors.UnimplementedError(
                f"{self.prefix}: {name!r} is a {dtypes.type_name(entry.dtype)} tensor, "
                "which NumPy cannot hold"
            )
        if not entry.slices:
            return [self._piece(name, entry, (0,) * len(shape))]
        pieces = [self._slice(name, entry, shape, part.extent) for part in entry.slices]
        if sum(math.prod(piece.shape) for piece in pieces) != math.prod(shape) or _overlap(pieces):
            raise damaged(self.url, f"the slices of {name!r} do not fill it exactly")
        return pieces

    def _entry(self, name: str) -> Any:
        if name not in self.keys:
            hint = errors.suggest(name, self.keys)
            hint = hint if len(hint) < 400 else "list_variables() gives the names"
            raise errors.NotFoundError(f"{self.prefix} has no tensor {name!r}; {hint}")
        return records.parse("Entry", self.url, self._table[self.keys[name]])

    def _shape(self, name: str, entry: Any) -> tuple[int, ...]:
        shape = tuple(axis.size for axis in entry.shape.dim)
        # NumPy refuses a vast shape even when another axis leaves it empty.
        vast = math.prod(filter(None, shape[:_MOST_AXES])) >> 58
        if vast or len(shape) > _MOST_AXES or min(shape, default=0) < 0:
            raise damaged(self.url, f"{name!r} has an impossible shape")
        return shape

    def _slice(self, name: str, whole: Any, shape: tuple[int, ...], extents: Any) -> Piece:
        bounds = [(e.start, e.length) if e.HasField("length") else (0, -1) for e in extents]
        record = self._table.get(slice_key(self.keys[name], bounds))
        if record is None or len(bounds) != len(shape):
            raise damaged(self.url, f"a slice of {name!r} is missing")
        corner = tuple(start for start, _ in bounds)
        piece = self._piece(name, records.parse("Entry", self.url, record), corner)
        wanted = tuple(full if n == -1 else n for (_, n), full in zip(bounds, shape, strict=True))
        inside = all(0 <= s <= full - n for s, n, full in zip(corner, wanted, shape, strict=True))
        if not inside or (piece.dtype, piece.shape) != (whole.dtype, wanted):
            raise damaged(self.url, f"a slice of {name!r} does not fit it")
        return piece

    def _piece(self, name: str, entry: Any, corner: tuple[int, ...]) -> Piece:
        shape = self._shape(name, entry)
        if entry.dtype == dtypes.STRING:
            fits = entry.size >= math.prod(shape) + _LEAST_STRING_BYTES
        else:
            fits = entry.size == math.prod(shape) * dtypes.numpy_type(entry.dtype).itemsize
        if not fits:
            raise damaged(self.url, f"{name!r} has {entry.size} bytes for the shape {list(shape)}")
        if entry.offset < 0 or not 0 <= entry.shard_id < self._shards:
            raise damaged(self.url, f"{name!r} lies in none of the data files")
        url = f"{self.prefix}.data-{entry.shard_id:05}-of-{self._shards:05}"
        return Piece(url, entry.offset, entry.size, entry.crc32c, name, entry.dtype, shape, corner)


def _overlap(pieces: list[Piece]) -> bool:
    starts = np.array([piece.corner for piece in pieces], np.int64)
    stops = starts + np.array([piece.shape for piece in pieces], np.int64)
    return any(
        (np.maximum(starts[:i], starts[i]) < np.minimum(stops[:i], stops[i])).all(axis=1).any()
        for i in range(1, len(pieces))
    )
