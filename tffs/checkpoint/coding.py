"""The small encodings that a checkpoint's files share."""

from tffs.errors import DataLossError
from tffs.plugin import Bytes

_LONGEST_VARINT = 10


def damaged(url: str, problem: str) -> DataLossError:
    return DataLossError(f"{url} is truncated or damaged: {problem}")


def masked(crc32c: int) -> int:
    """A checksum as it is stored: rotated and offset, as checksums may be checksummed in turn."""
    return ((crc32c >> 15 | crc32c << 17) + 0xA282EAD8) & 0xFFFFFFFF


def read_varints(url: str, data: Bytes, position: int, count: int) -> tuple[list[int], int]:
    """`count` base-128 numbers from `position`, and where they end."""
    numbers = []
    try:
        for _ in range(count):
            number = shift = 0
            while (byte := data[position]) & 0x80:
                number |= (byte & 0x7F) << shift
                position, shift = position + 1, shift + 7
                if shift == 7 * _LONGEST_VARINT:
                    raise damaged(url, "a number is too long")
            numbers.append(number | byte << shift)
            position += 1
    except IndexError:
        raise damaged(url, "a number is cut short") from None
    return numbers, position


def slice_key(name: bytes, extents: list[tuple[int, int]]) -> bytes:
    """The index's key for one slice of a tensor, given its start and length on each axis."""
    escaped = b"".join({0: b"\0\xff", 255: b"\xff\0"}.get(byte, bytes([byte])) for byte in name)
    rank = len(extents).to_bytes((len(extents).bit_length() + 7) // 8)
    bounds = b"".join(_sortable(number) for extent in extents for number in extent)
    return b"\0" + escaped + b"\0\1" + bytes([len(rank)]) + rank + bounds


def _sortable(number: int) -> bytes:
    """Two's complement in n bytes, with the top n bits flipped."""
    size = max(number, ~number).bit_length() // 7 + 1
    return (number % (1 << 8 * size) ^ ((1 << size) - 1) << 7 * size).to_bytes(size)
