"""The `.index` file: a sorted table of keys and values, in LevelDB's format.

Blocks of entries come first, then a block that says where each of them is, then a footer that says
where that one is. Each block is followed by a compression type and a checksum.
"""

from collections.abc import Iterator

from tffs import errors
from tffs.checkpoint.coding import damaged, masked, read_varints
from tffs.kit.checksum import crc32c

_FOOTER_SIZE = 48
_TRAILER_SIZE = 5
_MAGIC = 0xDB4775248B80FB57.to_bytes(8, "little")


def read_table(url: str, data: bytes) -> dict[bytes, bytes]:
    """Every entry. `url` is for messages."""
    if len(data) < _FOOTER_SIZE or not data.endswith(_MAGIC):
        raise damaged(url, "it does not end as a checkpoint's index does")
    (_, _, offset, size), _ = read_varints(url, data[-_FOOTER_SIZE:], 0, 4)
    table: dict[bytes, bytes] = {}
    reached = 0
    for _, handle in _entries(url, _block(url, data, offset, size)):
        (start, length), _ = read_varints(url, handle, 0, 2)
        if start < reached:
            raise damaged(url, "its blocks overlap")
        table.update(_entries(url, _block(url, data, start, length)))
        reached = start + length
    return table


def _block(url: str, data: bytes, offset: int, size: int) -> bytes:
    end = offset + size
    if end + _TRAILER_SIZE > len(data) - _FOOTER_SIZE:
        raise damaged(url, f"a block of {size} bytes at {offset} lies past its end")
    stored = int.from_bytes(data[end + 1 : end + _TRAILER_SIZE], "little")
    if masked(crc32c([memoryview(data)[offset : end + 1]])) != stored:
        raise damaged(url, f"the block at {offset} does not match its checksum")
    if data[end]:
        raise errors.UnimplementedError(
            f"{url} is compressed, which tffs cannot read; save it again with a current TensorFlow"
        )
    return data[offset:end]


def _entries(url: str, block: bytes) -> Iterator[tuple[bytes, bytes]]:
    # The block ends with a count of offsets to search from, which a full reading does not need.
    end = len(block) - 4 * (int.from_bytes(block[-4:], "little") + 1)
    position, key = 0, b""
    while position < end:
        (shared, own, value_size), position = read_varints(url, block, position, 3)
        if shared > len(key):
            raise damaged(url, "a key shares more than there is of the one before it")
        key = key[:shared] + block[position : position + own]
        position += own + value_size
        if position <= end:
            yield key, block[position - value_size : position]
    if position != end:
        raise damaged(url, "an entry runs past the end of its block")
