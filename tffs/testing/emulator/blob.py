"""One version of an object, and how the JSON API describes it."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import quote

import msgspec

from . import fields
from .content import Content
from .messages import Json

WRITABLE = (
    "cacheControl",
    "contentDisposition",
    "contentEncoding",
    "contentLanguage",
    "contentType",
    "customTime",
    "eventBasedHold",
    "kmsKeyName",
    "metadata",
    "storageClass",
    "temporaryHold",
)
DEFAULT_ATTRIBUTES: Json = {"contentType": "application/octet-stream", "storageClass": "STANDARD"}


@dataclass(frozen=True, slots=True)
class Home:
    """Where an object lives: the emulator's URL, and a bucket."""

    url: str
    bucket: str


@dataclass(slots=True, eq=False)
class Blob:
    home: Home
    name: str
    content: Content
    generation: int
    """Also the time of creation, in microseconds, as in the real service."""

    attributes: Json
    """Stored members of the resource. Shared between objects, so never changed in place."""

    has_md5: bool = False
    metageneration: int = 1
    patched: int | None = None
    deleted: int | None = None
    view: View | None = None
    encoded: msgspec.Raw | None = None
    """The latest encoding, which `view` made."""

    @property
    def updated(self) -> int:
        return self.patched or self.generation

    @property
    def etag(self) -> str:
        return f"{self.generation:x}{self.metageneration:x}"

    @property
    def key_sha256(self) -> str | None:
        """The digest of the customer-supplied key, if the object has one."""
        encryption = self.attributes.get("customerEncryption")
        return encryption["keySha256"] if encryption else None

    def link(self, root: str) -> str:
        name = quote(self.name, safe="")
        return f"{self.home.url}/{root}/b/{self.home.bucket}/o/{name}"


@functools.lru_cache(maxsize=4096)
def _second(seconds: int) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S}"


def timestamp(microseconds: int) -> str:
    return f"{_second(microseconds // 1_000_000)}.{microseconds // 1000 % 1000:03}Z"


def _stored(member: str) -> Callable[[Blob], object]:
    return lambda blob: blob.attributes.get(member)


# Members that a client may ask for, and that are absent unless stored.
_OPTIONAL = (
    *WRITABLE,
    "acl",
    "componentCount",
    "contexts",
    "customerEncryption",
    "hardDeleteTime",
    "owner",
    "restoreToken",
    "retention",
    "retentionExpirationTime",
    "softDeleteTime",
)
_MEMBERS: dict[str, Callable[[Blob], object]] = {
    "kind": lambda blob: "storage#object",
    "id": lambda blob: f"{blob.home.bucket}/{blob.name}/{blob.generation}",
    "selfLink": lambda blob: blob.link("storage/v1"),
    "mediaLink": lambda blob: (
        f"{blob.link('download/storage/v1')}?generation={blob.generation}&alt=media"
    ),
    "name": lambda blob: blob.name,
    "bucket": lambda blob: blob.home.bucket,
    "generation": lambda blob: str(blob.generation),
    "metageneration": lambda blob: str(blob.metageneration),
    "size": lambda blob: str(blob.content.size),
    "md5Hash": lambda blob: blob.content.md5() if blob.has_md5 else None,
    "crc32c": lambda blob: blob.content.crc32c(),
    "etag": lambda blob: blob.etag,
    "timeCreated": lambda blob: timestamp(blob.generation),
    "timeFinalized": lambda blob: timestamp(blob.generation),
    "timeStorageClassUpdated": lambda blob: timestamp(blob.generation),
    "timeDeleted": lambda blob: blob.deleted and timestamp(blob.deleted),
    "updated": lambda blob: timestamp(blob.updated),
    **{member: _stored(member) for member in _OPTIONAL},
}


class View:
    """Encodes objects under one field selection, computing only the members it names."""

    def __init__(self, selection: fields.Selection) -> None:
        if unknown := (selection or {}).keys() - _MEMBERS.keys():
            raise fields.invalid(min(unknown))
        self._members = [(name, _MEMBERS[name]) for name in selection or _MEMBERS]
        self._nested = selection if selection and any(selection.values()) else None

    def resource(self, blob: Blob, *, unlocked: bool = False) -> Json:
        resource = {name: value for name, get in self._members if (value := get(blob)) is not None}
        if not unlocked and "customerEncryption" in blob.attributes:
            resource.pop("crc32c", None)
            resource.pop("md5Hash", None)
        return fields.project(resource, self._nested) if self._nested else resource

    def encode(self, blob: Blob) -> msgspec.Raw:
        """The resource as a caller without the object's key sees it, kept for next time."""
        if blob.view is not self or blob.encoded is None:
            blob.view, blob.encoded = self, msgspec.Raw(msgspec.json.encode(self.resource(blob)))
        return blob.encoded


@functools.lru_cache(maxsize=256)
def view_for(text: str, member: str | None = None) -> View:
    """The view for a `fields` parameter, or for the part of it under `member`."""
    selection = fields.parse(text)
    return View(selection.get(member) if selection and member else selection)
