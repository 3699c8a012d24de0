"""What a request may assert about an object: preconditions, checksums and encryption keys."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass

from .blob import DEFAULT_ATTRIBUTES, WRITABLE, Blob
from .content import Content
from .messages import Json, Refusal, Request, integer

_HASH = re.compile(r"(crc32c|md5)=([^,\s]+)")
_CONDITIONS = (
    "GenerationMatch",
    "MetagenerationMatch",
    "GenerationNotMatch",
    "MetagenerationNotMatch",
)
SOURCE_KEY = "x-goog-copy-source-encryption"


@dataclass(frozen=True, slots=True)
class Conditions:
    generation: int | None = None
    metageneration: int | None = None
    not_generation: int | None = None
    not_metageneration: int | None = None

    @classmethod
    def parse(cls, values: Mapping[str, object], prefix: str = "if") -> Conditions:
        """Read the JSON API's parameters."""
        if values.keys().isdisjoint([prefix + name for name in _CONDITIONS]):
            return UNCONDITIONAL
        return cls(*(integer(values.get(prefix + name), prefix + name) for name in _CONDITIONS))

    @classmethod
    def from_headers(cls, headers: Mapping[str, str], prefix: str = "x-goog-if") -> Conditions:
        """Read the XML API's headers."""
        names = (f"{prefix}-generation-match", f"{prefix}-metageneration-match")
        return cls(*(integer(headers.get(name), name) for name in names))

    def check(self, blob: Blob | None, *, reading: bool = False) -> None:
        generation, metageneration = (blob.generation, blob.metageneration) if blob else (0, -1)
        message = "At least one of the pre-conditions you specified did not hold."
        if self.generation not in (None, generation):
            raise Refusal(412, message)
        if self.metageneration not in (None, metageneration):
            raise Refusal(412, message)
        if self.not_generation == generation or self.not_metageneration == metageneration:
            raise Refusal(304 if reading else 412, message)


UNCONDITIONAL = Conditions()


def claimed_hashes(headers: Mapping[str, str]) -> Json:
    """The checksums in a request's headers, under their names in the resource."""
    found = dict(_HASH.findall(headers.get("x-goog-hash", "")))
    claims = {
        "crc32c": found.get("crc32c"),
        "md5Hash": found.get("md5", headers.get("content-md5")),
    }
    return {name: value for name, value in claims.items() if value}


def verify_hashes(content: Content, claims: Json) -> None:
    checks = [("CRC32C", claims.get("crc32c"), content.crc32c)]
    if content.readable:
        checks.append(("MD5 hash", claims.get("md5Hash"), content.md5))
    for label, claimed, compute in checks:
        if claimed and claimed != compute():
            message = f'Provided {label} "{claimed}" doesn\'t match calculated {label}'
            raise Refusal(400, f'{message} "{compute()}".', code="BadDigest")


def key_digest(key: bytes) -> str:
    return base64.b64encode(hashlib.sha256(key).digest()).decode()


def supplied_key(request: Request, prefix: str = "x-goog-encryption") -> str | None:
    """The digest of the customer-supplied key in a request, if it has one."""
    headers = request.headers
    if f"{prefix}-key" not in headers:
        return None
    try:
        key = base64.b64decode(headers[f"{prefix}-key"], validate=True)
    except ValueError:
        key = b""
    if (
        len(key) != 32
        or headers.get(f"{prefix}-algorithm") != "AES256"
        or headers.get(f"{prefix}-key-sha256") != key_digest(key)
    ):
        raise _key_refusal("FormatIsInvalid", "The encryption key or its headers are not valid.")
    return key_digest(key)


def _key_refusal(fault: str, message: str) -> Refusal:
    reason, code = f"customerEncryptionKey{fault}", f"CustomerEncryptionKey{fault}"
    return Refusal(400, message, reason=reason, code=code)


def check_key(stored: str | None, supplied: str | None) -> None:
    if stored == supplied:
        return
    if stored and supplied:
        raise _key_refusal("IsIncorrect", "The provided encryption key is incorrect.")
    state = "Is" if stored else "Not"
    verb = "is" if stored else "is not"
    raise Refusal(
        400,
        f"The target object {verb} encrypted by a customer-supplied encryption key.",
        reason=f"resource{state}EncryptedWithCustomerEncryptionKey",
        code=f"Resource{state}EncryptedWithCustomerEncryptionKey",
    )


def writable(described: Json) -> Json:
    """The members of a resource that a client may set, checked, and without the nulls."""
    kept = {name: described[name] for name in WRITABLE if described.get(name) is not None}
    for name, value in kept.items():
        kind = dict if name == "metadata" else bool if name.endswith("Hold") else str
        if not isinstance(value, kind):
            raise Refusal(400, f"Invalid value for {name}: {value!r}")
    metadata = {
        key: str(text) for key, text in kept.pop("metadata", {}).items() if text is not None
    }
    return {**kept, "metadata": metadata} if metadata else kept


def new_attributes(described: Json, key_sha256: str | None) -> Json:
    """What to store with a new object, given what the client said of it."""
    attributes = DEFAULT_ATTRIBUTES | writable(described)
    if key_sha256:
        if "kmsKeyName" in attributes:
            raise Refusal(400, "A customer-supplied key cannot be used with a Cloud KMS key.")
        encryption = {"encryptionAlgorithm": "AES256", "keySha256": key_sha256}
        attributes["customerEncryption"] = encryption
    return attributes
