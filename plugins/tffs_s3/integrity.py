"""Which of S3's checksums speak of an object's whole content, and checking bytes by them."""

import base64
import binascii
import functools
import hashlib
import importlib.util
import re
import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from tffs.kit import loop
from tffs.kit.checksum import Digest
from tffs.kit.chunks import Body
from tffs.kit.pool import Pool
from tffs.plugin import Bytes

_HASHED_ON_THE_LOOP = 128 << 10
_MD5 = re.compile(r'"?([0-9a-f]{32})"?')
_SIZES = {
    "crc32c": 4,
    "crc64nvme": 8,
    "crc32": 4,
    "sha256": 32,
    "sha1": 20,
    "sha512": 64,
    "md5": 16,
}

_hashers = Pool(4)


@dataclass(frozen=True)
class _Crc(Digest):
    extend: Callable[[Bytes, int], int]
    expected: int
    value: int = 0

    def extended(self, pieces: Iterable[Bytes]) -> Digest:
        value = self.value
        for piece in pieces:
            value = self.extend(piece, value)
        return replace(self, value=value)

    def matches(self) -> bool:
        return self.value == self.expected


@dataclass(frozen=True)
class _Hash(Digest):
    state: Any
    expected: bytes

    def extended(self, pieces: Iterable[Bytes]) -> Digest:
        return replace(self, state=_fed(self.state.copy(), pieces))

    def matches(self) -> bool:
        return bool(self.state.digest() == self.expected)


def whole_checksum(headers: Mapping[str, str]) -> tuple[str, bytes] | None:
    """The algorithm and value of the checksum of all the bytes, from a reply about all of them.

    A multipart object may have a checksum of its parts' checksums instead. That usually ends in
    `-N`, but not in the reply to a range, so only the stated type or a plain ETag can be trusted.
    """
    kind = headers.get("x-amz-checksum-type")
    if kind != "FULL_OBJECT" and (kind or "-" in headers.get("etag", "")):
        return None
    for algorithm, size in _SIZES.items():
        if text := headers.get(f"x-amz-checksum-{algorithm}"):
            try:
                value = base64.b64decode(text, validate=True)
            except binascii.Error:
                continue
            if len(value) == size:
                return algorithm, value
    return None


def other_digest(details: Mapping[str, Any], trust_etag: bool) -> Digest | None:
    """The best check other than CRC32C that an object's `Stat.details` allow."""
    algorithm, _, text = details.get("checksum", "").partition(":")
    expected = bytes.fromhex(text)
    if algorithm == "crc32":
        return _Crc(zlib.crc32, int.from_bytes(expected))
    if algorithm == "crc64nvme" and (extend := _crc64nvme()):
        return _Crc(extend, int.from_bytes(expected))
    if algorithm in hashlib.algorithms_guaranteed:
        return _Hash(hashlib.new(algorithm, usedforsecurity=False), expected)
    # The ETag is an MD5 only if the object came in one piece, and no key of the user's hid it.
    found = _MD5.fullmatch(details.get("etag", ""))
    if trust_etag and found and details.get("serverSideEncryption", "AES256") == "AES256":
        return _Hash(hashlib.md5(usedforsecurity=False), bytes.fromhex(found[1]))
    return None


async def matches(digest: Digest, body: Body) -> bool:
    return bool((await _compute(digest.extended, body)).matches())


async def hashed(algorithm: str, body: Body) -> bytes:
    state = hashlib.new(algorithm, usedforsecurity=False)
    return bytes((await _compute(functools.partial(_fed, state), body)).digest())


async def content_md5(body: Body) -> dict[str, str]:
    return {"content-md5": base64.b64encode(await hashed("md5", body)).decode()}


async def _compute(work: Callable[[Body], Any], body: Body) -> Any:
    if body.size <= _HASHED_ON_THE_LOOP:
        return work(body)
    return await loop.offload(_hashers, functools.partial(work, body))


def _fed(state: Any, pieces: Iterable[Bytes]) -> Any:
    for piece in pieces:
        state.update(piece)
    return state


@functools.cache
def _crc64nvme() -> Callable[[Bytes, int], int] | None:
    """The `s3` extra brings awscrt, but botocore may have come without it."""
    if importlib.util.find_spec("awscrt") is None:
        return None
    extend: Callable[[Bytes, int], int] = importlib.import_module("awscrt.checksums").crc64nvme
    return extend
