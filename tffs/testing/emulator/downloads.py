"""Reading an object's bytes, through either API."""

from __future__ import annotations

import functools
import gzip
import re
import zlib
from email.utils import formatdate

from . import rules
from .blob import Blob
from .bucket import Bucket
from .messages import Refusal, Reply, Request
from .state import check_readable, read_all, refuse_zonal

_RANGE = re.compile(r"bytes=(?:(\d+)-(\d*)|-(\d+))")

CONTENT_HEADERS = {
    "contentType": "Content-Type",
    "contentEncoding": "Content-Encoding",
    "contentDisposition": "Content-Disposition",
    "contentLanguage": "Content-Language",
    "cacheControl": "Cache-Control",
}


@functools.lru_cache(maxsize=1024)
def _http_date(seconds: int) -> str:
    return formatdate(seconds, usegmt=True)


def _one_line(text: str) -> str:
    return text.replace("\r", " ").replace("\n", " ")


def version_headers(blob: Blob, *, md5: bool = True) -> dict[str, str]:
    hashes = f"crc32c={blob.content.crc32c()}"
    if md5 and blob.has_md5:
        hashes += f",md5={blob.content.md5()}"
    return {
        "ETag": f'"{blob.etag}"',
        "x-goog-generation": str(blob.generation),
        "x-goog-metageneration": str(blob.metageneration),
        "x-goog-stored-content-length": str(blob.content.size),
        "x-goog-hash": hashes,
    }


def _headers(blob: Blob, *, md5: bool, xml: bool) -> dict[str, str]:
    attributes = blob.attributes
    headers = version_headers(blob, md5=md5)
    for member, name in CONTENT_HEADERS.items():
        if member in attributes:
            headers[name] = _one_line(attributes[member])
    headers["Last-Modified"] = _http_date(blob.generation // 1_000_000)
    headers["x-goog-stored-content-encoding"] = headers.get("Content-Encoding", "identity")
    headers["x-goog-storage-class"] = _one_line(attributes.get("storageClass", "STANDARD"))
    if xml:
        headers["Accept-Ranges"] = "bytes"
        for key, value in attributes.get("metadata", {}).items():
            headers[_one_line(f"x-goog-meta-{key}")] = _one_line(value)
    return headers


def _span(request: Request, size: int) -> tuple[int, int] | None:
    """The bytes asked for. A Range that is absent or malformed selects the whole object."""
    asked = _RANGE.fullmatch(request.headers.get("range", ""))
    if asked is None or request.struck_by("ignore-range"):
        return None
    first, last, suffix = asked.groups()
    if suffix is not None:
        return max(size - int(suffix), 0), size
    if last and int(last) < int(first):
        return None
    return int(first), min(int(last) + 1, size) if last else size


def _transcodes(request: Request, blob: Blob) -> bool:
    return (
        blob.attributes.get("contentEncoding") == "gzip"
        and "gzip" not in request.headers.get("accept-encoding", "")
        and "no-transform" not in blob.attributes.get("cacheControl", "")
    )


def _inflated(blob: Blob, *, xml: bool) -> Reply:
    """The whole object, decompressed, under the hashes of its stored bytes."""
    try:
        data = gzip.decompress(read_all(blob.content))
    except (OSError, EOFError, zlib.error) as error:
        raise Refusal(400, "The object is marked as gzip but cannot be decompressed.") from error
    headers = _headers(blob, md5=True, xml=xml)
    del headers["Content-Encoding"]
    headers["x-guploader-response-body-transformations"] = "gunzipped"
    return Reply(200, headers, [data], chunked=True)


def download(request: Request, bucket: Bucket, blob: Blob, *, xml: bool = False) -> Reply:
    refuse_zonal(bucket)
    rules.check_key(blob.key_sha256, rules.supplied_key(request))
    check_readable(blob.content)
    if _transcodes(request, blob):
        return _inflated(blob, xml=xml)
    size = blob.content.size
    span = _span(request, size)
    if span is None:
        return Reply(200, _headers(blob, md5=True, xml=xml), blob.content.read())
    start, stop = span
    if start >= stop:
        headers = {"Content-Type": "text/plain", "Content-Range": f"bytes */{size}"}
        return Reply(416, headers, [b"Request range not satisfiable"])
    headers = _headers(blob, md5=xml, xml=xml)
    headers["Content-Range"] = f"bytes {start}-{stop - 1}/{size}"
    if stop - start < size and not xml:
        del headers["x-goog-hash"]
    return Reply(206, headers, blob.content.read(start, stop))
