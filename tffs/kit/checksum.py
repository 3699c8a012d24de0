"""CRC32C, and the base64 form in which services state it."""

import binascii
from collections.abc import Iterable

import google_crc32c

from tffs.errors import DataLossError
from tffs.plugin import Bytes


def crc32c(pieces: Iterable[Bytes], value: int = 0) -> int:
    """The checksum of `pieces`, following on from that of the bytes before them."""
    extend = google_crc32c.extend
    for piece in pieces:
        value = extend(value, piece)
    return value


def to_base64(value: int) -> str:
    return binascii.b2a_base64(value.to_bytes(4), newline=False).decode()


def from_base64(text: str) -> int:
    return int.from_bytes(binascii.a2b_base64(text))


def damaged(url: object) -> DataLossError:
    """The error for bytes that changed on their way. Sending them again may well succeed."""
    error = DataLossError(f"{url}: the bytes were damaged in transit: their CRC32C does not match")
    error.transient = True
    return error
