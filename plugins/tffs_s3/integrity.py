"""Which of S3's checksums speak of an object's whole content, and checking bytes by them."""

import base64
import hashlib
import re
import zlib
from collections.abc import Mapping
from functools import partial

from tffs.kit import loop
from tffs.kit.chunks import Body
from tffs_s3.auth import workers

_HASHED_ON_THE_LOOP = 128 << 10
_MD5 = re.compile(r'"?([0-9a-f]{32})"?')
_ALGORITHMS = ("crc32c", "crc32", "sha256", "sha1")  # the fastest first


def whole_checksum(headers: Mapping[str, str]) -> tuple[str, bytes] | None:
    """The algorithm and value of the checksum of all the bytes, from a reply about all of them.

    A multipart object may have a checksum of its parts' checksums instead. That usually ends in
    `-N`, but not in the reply to a range, so only the stated type or a plain ETag can be trusted.
    """
    kind = headers.get("x-amz-checksum-type")
    if kind != "FULL_OBJECT" and (kind or "-" in headers.get("etag", "")):
        return None
    for algorithm in _ALGORITHMS:
        if (value := headers.get(f"x-amz-checksum-{algorithm}")) and "-" not in value:
            try:
                return algorithm, base64.b64decode(value, validate=True)
            except ValueError:
                continue
    return None


def etag_md5(headers: Mapping[str, str]) -> tuple[str, bytes] | None:
    """The ETag is an MD5 only if the object came in one piece, and no key of the user's hid it."""
    found = _MD5.fullmatch(headers.get("etag", ""))
    plain = headers.get("x-amz-server-side-encryption", "AES256") == "AES256"
    if found and plain and "x-amz-server-side-encryption-customer-algorithm" not in headers:
        return "md5", bytes.fromhex(found[1])
    return None


async def digest(algorithm: str, body: Body) -> bytes:
    if body.size <= _HASHED_ON_THE_LOOP:
        return _digest(algorithm, body)
    return await loop.offload(workers, partial(_digest, algorithm, body))


def _digest(algorithm: str, body: Body) -> bytes:
    if algorithm == "crc32":
        value = 0
        for piece in body:
            value = zlib.crc32(piece, value)
        return value.to_bytes(4)
    state = hashlib.new(algorithm, usedforsecurity=False)
    for piece in body:
        state.update(piece)
    return state.digest()
