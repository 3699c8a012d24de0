"""Between GCS's descriptions of an object and tffs's."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any, TypedDict

from tffs.kit import checksum
from tffs.kit.http import Response
from tffs.kit.store import Location, WriteSpec
from tffs.kit.store.describing import HEADERS
from tffs.plugin import Stat

_CRC32C = re.compile(r"crc32c=([A-Za-z0-9+/]{6}==)")
_NO_METADATA: Mapping[str, str] = {}
_BRIEF = ("name", "size", "generation", "crc32c", "updated")


class _Listed(TypedDict, total=False):
    """What a listing keeps of an object. The links that it leaves out would double its memory."""

    name: str
    bucket: Any
    size: Any
    generation: Any
    metageneration: Any
    crc32c: Any
    md5Hash: Any
    etag: Any
    updated: Any
    timeCreated: Any
    timeDeleted: Any
    customTime: Any
    storageClass: Any
    kmsKeyName: Any
    metadata: Any
    contentType: Any
    contentEncoding: Any
    contentDisposition: Any
    contentLanguage: Any
    cacheControl: Any


class ObjectPage(TypedDict, total=False):
    items: list[_Listed] | None
    prefixes: list[str] | None
    nextPageToken: str | None


BRIEF_FIELDS, FULL_FIELDS = (
    f"items({','.join(fields)}),prefixes,nextPageToken"
    for fields in (_BRIEF, _Listed.__annotations__)
)


def from_resource(resource: dict[str, Any], full: bool = True) -> Stat:
    """`full` is False for a resource that was fetched with only some of its fields."""
    get = resource.get
    crc32c, updated = get("crc32c"), get("updated")
    fields = (
        int(get("size", 0)),
        round(datetime.fromisoformat(updated).timestamp() * 1e6) * 1000 if updated else 0,
        resource["name"][-1] == "/",
        str(get("generation", "")) or None,
        checksum.from_base64(crc32c) if crc32c else None,
        "gzip" if get("contentEncoding") == "gzip" else None,
        get("contentType"),
        (get("metadata") or _NO_METADATA) if full else None,
        resource if full else None,
        False,
        False,
    )
    return tuple.__new__(Stat, fields)  # Half the cost of the constructor, once per listed object.


def from_headers(response: Response, size: int) -> Stat:
    headers = response.headers
    return Stat(
        size,
        response.modified_ns,
        False,
        headers.get("x-goog-generation"),
        stated_crc32c(response),
        "gzip" if headers.get("content-encoding") == "gzip" else None,
        headers.get("content-type"),
    )


def stated_crc32c(response: Response) -> int | None:
    found = _CRC32C.search(response.headers.get("x-goog-hash", ""))
    return checksum.from_base64(found[1]) if found else None


def to_resource(at: Location, spec: WriteSpec) -> dict[str, Any]:
    resource: dict[str, Any] = {HEADERS[name]: value for name, value in spec.headers.items()}
    resource["name"] = at.key
    if spec.metadata:
        resource["metadata"] = spec.metadata
    for option, key in (("storage_class", "storageClass"), ("custom_time", "customTime")):
        if option in spec.extras:
            resource[key] = spec.extras[option]
    return resource
