"""The three ways to send an object: in one request, in XML parts, and resumably."""

import contextlib
import os
import re
from collections.abc import Mapping

from tffs import errors
from tffs.kit import checksum
from tffs.kit.chunks import Body, Chunks, Joined, Tail
from tffs.kit.http import Request, Response, error_for, quote
from tffs.kit.http.xml import completion, parse_xml
from tffs.kit.store import Location, Part, Upload, WriteSpec
from tffs.plugin import Stat
from tffs_gcs import resources
from tffs_gcs.api import Api, dump_json, load_json

_XML_METADATA = re.compile(r"[a-z0-9_.-]+=[!-~]([ -~]*[!-~])?")
_NO_XML_UPLOADS = (
    errors.InvalidArgumentError,
    errors.PermissionDeniedError,
    errors.NotFoundError,
    errors.UnimplementedError,
)


def _insert(api: Api, at: Location, spec: WriteSpec, kind: str) -> tuple[str, dict[str, object]]:
    return api.bucket_url(at, "/upload/storage/v1/b/") + "/o", {
        "uploadType": kind,
        "ifGenerationMatch": spec.if_version,
        "kmsKeyName": spec.extras.get("kms_key_name"),
        "predefinedAcl": spec.extras.get("acl"),
    }


def _verified(response: Response, at: Location, size: int, crc32c: int | None) -> Stat:
    """The service checks the checksum before it stores; an imitation of it may not."""
    stat = resources.from_resource(load_json(response, at))
    if stat.size != size or stat.crc32c not in (None, crc32c):
        raise checksum.damaged(at)
    return stat


async def put(api: Api, at: Location, body: Body, crc32c: int, spec: WriteSpec) -> Stat:
    resource = resources.to_resource(at, spec) | {"crc32c": checksum.to_base64(crc32c)}
    kind = resource.setdefault("contentType", "application/octet-stream")
    if not kind.isprintable():
        raise errors.InvalidArgumentError(f"{at}: {kind!r} is not a content type")
    mark = os.urandom(16).hex()
    opening = f"--{mark}\r\nContent-Type: application/json; charset=UTF-8\r\n\r\n".encode()
    middle = f"\r\n--{mark}\r\nContent-Type: {kind}\r\n\r\n".encode()
    closing = f"\r\n--{mark}--\r\n".encode()
    whole = Joined(Chunks((opening + dump_json(resource) + middle,)), body, Chunks((closing,)))
    headers = {"content-type": f"multipart/related; boundary={mark}", **api.key_headers}
    url, query = _insert(api, at, spec, "multipart")
    response = await api.send(Request("POST", url, at, headers, whole), query)
    return _verified(response, at, body.size, crc32c)


async def start(api: Api, at: Location, spec: WriteSpec) -> Upload:
    if _suits_xml(at, spec):
        with contextlib.suppress(*_NO_XML_UPLOADS):
            return await XmlUpload.start(api, at, spec)
    return await ResumableUpload.start(api, at, spec)


def _suits_xml(at: Location, spec: WriteSpec) -> bool:
    """XML uploads ignore preconditions, and carry the name in a path and metadata in headers."""
    return (
        spec.if_version is None
        and not spec.extras.keys() & {"acl", "custom_time"}
        and {"", ".", ".."}.isdisjoint(at.key.split("/"))
        and all(
            _XML_METADATA.fullmatch(f"{k}={v}") and "=" not in k for k, v in spec.metadata.items()
        )
        and all(value.isascii() for value in spec.headers.values())
    )


class XmlUpload(Upload):
    """Parts in parallel. No listing shows them."""

    def __init__(self, api: Api, at: Location) -> None:
        self._api, self._at = api, at
        self._query = ""
        self._parts: dict[int, Mapping[str, object]] = {}

    @classmethod
    async def start(cls, api: Api, at: Location, spec: WriteSpec) -> "XmlUpload":
        headers = {"content-type": "application/octet-stream"}
        headers |= {name.replace("_", "-"): value for name, value in spec.headers.items()}
        headers |= {f"x-goog-meta-{key}": value for key, value in spec.metadata.items()}
        for option, name in (
            ("kms_key_name", "x-goog-encryption-kms-key-name"),
            ("storage_class", "x-goog-storage-class"),
        ):
            if option in spec.extras:
                headers[name] = spec.extras[option]
        upload = cls(api, at)
        response = await upload._send("POST", "uploads", headers | api.key_headers)
        upload_id = parse_xml(bytes(response.body), at).findtext("{*}UploadId")
        if not upload_id:
            raise errors.UnavailableError(f"{at}: the service gave the upload no id")
        upload._query = f"uploadId={quote(upload_id)}"
        return upload

    async def send(self, part: Part) -> None:
        headers = {"x-goog-hash": f"crc32c={checksum.to_base64(part.crc32c)}"}
        query = f"partNumber={part.number}&{self._query}"
        response = await self._send("PUT", query, headers | self._api.key_headers, part.body)
        if resources.stated_crc32c(response) not in (None, part.crc32c):
            raise checksum.damaged(self._at)
        self._parts[part.number] = {"ETag": response.headers.get("etag")}

    async def finish(self, last: Part) -> Stat:
        headers = {"content-type": "application/xml", **self._api.key_headers}
        response = await self._send("POST", self._query, headers, completion(self._parts))
        result = parse_xml(bytes(response.body), self._at)
        if result.tag.endswith("Error"):
            raise error_for(500, self._at, result.findtext("{*}Message", ""))
        return resources.from_headers(response, last.offset + last.body.size)

    async def abort(self) -> None:
        await self._send("DELETE", self._query, {})

    async def _send(
        self,
        method: str,
        query: str,
        headers: dict[str, str],
        body: Body | bytes | None = None,
    ) -> Response:
        url = f"{self._api.bucket_url(self._at, '/')}/{quote(self._at.key, keep_slashes=True)}"
        if payer := await self._api.payer(self._at):
            headers = headers | {"x-goog-user-project": payer}
        slow = isinstance(body, bytes)
        return await self._api.send(
            Request(method, f"{url}?{query}", self._at, headers, body, slow=slow)
        )


class ResumableUpload(Upload):
    """One part after another, with the precondition and the checksum tested at the last."""

    sequential = True

    def __init__(self, api: Api, at: Location, url: str) -> None:
        self._api, self._at, self._url = api, at, url
        self._kept: int | None = 0
        """How much the service has. None after a failure, when it must be asked."""
        self._finished: Response | None = None

    @classmethod
    async def start(cls, api: Api, at: Location, spec: WriteSpec) -> "ResumableUpload":
        resource = resources.to_resource(at, spec)
        headers = {"content-type": "application/json", **api.key_headers}
        headers["x-upload-content-type"] = resource.get("contentType", "application/octet-stream")
        url, query = _insert(api, at, spec, "resumable")
        response = await api.send(Request("POST", url, at, headers, dump_json(resource)), query)
        # Only its query is used, so that credentials go to no host but the endpoint.
        search = response.headers.get("location", "").partition("?")[2]
        if not search:
            raise errors.UnavailableError(f"{at}: the service gave the upload no address")
        return cls(api, at, f"{url}?{search}")

    async def send(self, part: Part) -> None:
        stop, headers, total = part.offset + part.body.size, {}, "*"
        if part.whole_crc32c is not None:
            headers["x-goog-hash"] = f"crc32c={checksum.to_base64(part.whole_crc32c)}"
            total = str(stop)
        kept = await self._put("*/*", {}, None) if self._kept is None else self._kept
        while self._finished is None and (kept < stop or total != "*"):
            if not part.offset <= kept <= stop:
                raise errors.DataLossError(f"{self._at}: the service lost bytes that it had taken")
            extent = f"{kept}-{stop - 1}/{total}" if kept < stop else f"*/{total}"
            before, kept = (
                kept,
                await self._put(extent, headers, Tail(part.body, kept - part.offset)),
            )
            if kept == before and self._finished is None:
                raise errors.UnavailableError(f"{self._at}: the service kept none of a chunk")
        if self._finished and total == "*":
            raise errors.DataLossError(f"{self._at}: the service ended the upload early")

    async def finish(self, last: Part) -> Stat:
        assert self._finished is not None
        try:
            size = last.offset + last.body.size
            return _verified(self._finished, self._at, size, last.whole_crc32c)
        except errors.DataLossError as error:
            error.transient = False
            raise

    async def abort(self) -> None:
        await self._api.send(Request("DELETE", self._url, self._at, body=b""), accept=(499,))

    async def _put(self, extent: str, headers: dict[str, str], body: Body | None) -> int:
        self._kept = None
        headers = {"content-range": f"bytes {extent}", **headers, **self._api.key_headers}
        try:
            request = Request("PUT", self._url, self._at, headers, body)
            response = await self._api.send(request, accept=(308,))
        except errors.DataLossError as error:
            error.transient = False  # Any chunk may be the damaged one, and those have gone.
            raise
        if response.status != 308:
            load_json(response, self._at)  # If it is garbled, a status query gives it again.
            self._finished = response
        last = response.headers.get("range", "").rpartition("-")[2]
        self._kept = int(last) + 1 if last.isdecimal() else 0
        return self._kept
