"""CRC32C, and the base64 form in which services state it."""

import abc
import binascii
from collections.abc import Iterable

import google_crc32c

from tffs.errors import DataLossError
from tffs.plugin import Bytes


class Digest(abc.ABC):
    """A checksum of another kind, part of the way through an object. It never changes."""

    @abc.abstractmethod
    def extended(self, pieces: Iterable[Bytes]) -> "Digest": ...

    @abc.abstractmethod
    def matches(self) -> bool:
        """Whether the bytes so far are those that the service stated it for."""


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
    error = DataLossError(
        f"{url}: the bytes were damaged in transit: their checksum does not match"
    )
    error.transient = True
    return error
