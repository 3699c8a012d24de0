"""Making objects: in one request, or from parts that are sent or copied."""

import time
from collections.abc import Mapping

from tffs import errors
from tffs.kit import checksum
from tffs.kit.chunks import Body
from tffs.kit.http import Response
from tffs.kit.http.xml import completion
from tffs.kit.store import ABSENT, Location, Part, Upload, WriteSpec
from tffs.plugin import Stat
from tffs_s3 import headers
from tffs_s3.api import Api, Query
from tffs_s3.integrity import content_md5
from tffs_s3.refusals import ConflictError, Fields, UploadGoneError, fields_of

_CRC32C = "x-amz-checksum-crc32c"
_FULL_OBJECT = {"x-amz-checksum-type": "FULL_OBJECT"}


class MustRestartError(errors.AbortedError):
    """A conflict has spoiled a multipart upload, whose parts would all have to be sent again."""


async def put(api: Api, at: Location, body: Body, crc32c: int, spec: WriteSpec) -> Stat:
    sent = headers.describing(at, spec) | headers.conditions(spec)
    try:
        response = await _send_bytes(api, at, {}, sent, body, crc32c)
    except errors.NotFoundError as error:
        raise _unmet(error, spec) from None
    result = {"ETag": response.headers.get("etag", "")}
    return written(at, body.size, result, spec)._replace(crc32c=crc32c)


async def start(api: Api, at: Location, spec: WriteSpec) -> "Multipart":
    sent = headers.describing(at, spec)
    if api.settings.sends_crc32c:
        sent |= {"x-amz-checksum-algorithm": "CRC32C", **_FULL_OBJECT}
    response = await api.send("POST", at, {"uploads": ""}, sent)
    reply = fields_of(api.document(response, at, "InitiateMultipartUpload"))
    if not reply.get("UploadId"):
        raise errors.InternalError(f"{at}: the service gave the upload no id")
    return Multipart(api, at, spec, reply["UploadId"])


def written(at: Location, size: int, result: Fields, spec: WriteSpec) -> Stat:
    """What the `result` of a write says of the new object."""
    stated = result.get("ChecksumCRC32C", "-")
    whole = "-" not in stated and stated and result.get("ChecksumType") != "COMPOSITE"
    return Stat(
        size,
        time.time_ns(),
        at.names_folder,
        headers.version_of(result.get("ETag")),
        checksum.from_base64(stated) if whole else None,
        "gzip" if spec.headers.get("content_encoding") == "gzip" else None,
        spec.headers.get("content_type"),
    )


class Multipart(Upload):
    def __init__(self, api: Api, at: Location, spec: WriteSpec, upload_id: str) -> None:
        self._api, self._at, self._spec = api, at, spec
        self._query = {"uploadId": upload_id}
        self._parts: dict[int, Mapping[str, object]] = {}
        self._conflicted = False

    async def send(self, part: Part) -> None:
        api, query = self._api, {"partNumber": part.number, **self._query}
        response = await _send_bytes(api, self._at, query, {}, part.body, part.crc32c)
        stated = checksum.to_base64(part.crc32c) if api.settings.sends_crc32c else None
        self._record(part.number, response.headers.get("etag"), stated)

    async def copy(self, number: int, source: Location, stat: Stat, start: int, stop: int) -> None:
        """Take a part from `[start:stop]` of that version of another object."""
        sent, subject = headers.copying_from(source, stat), f"{source} -> {self._at}"
        if stop - start < stat.size:  # A range is refused for a source of 5 MiB or less.
            sent["x-amz-copy-source-range"] = f"bytes={start}-{stop - 1}"
        query = {"partNumber": number, **self._query}
        response = await self._api.send("PUT", self._at, query, sent, subject=subject, slow=True)
        result = fields_of(self._api.document(response, subject, "CopyPart"))
        self._record(number, result.get("ETag"), result.get("ChecksumCRC32C") or None)

    async def finish(self, last: Part) -> Stat:
        return await self.complete(last.offset + last.body.size, last.whole_crc32c)

    async def complete(self, size: int, crc32c: int | None) -> Stat:
        """Publish the object, unless the parts fail to add up to that size and checksum."""
        api, at = self._api, self._at
        sent = {"content-type": "application/xml", **headers.conditions(self._spec)}
        if api.settings.sends_crc32c:
            sent |= {"x-amz-mp-object-size": str(size), **_FULL_OBJECT}
            sent |= {} if crc32c is None else {_CRC32C: checksum.to_base64(crc32c)}
        try:
            body = completion(self._parts)
            response = await api.send("POST", at, self._query, sent, body, slow=True)
            result = fields_of(api.document(response, at, "CompleteMultipartUpload"))
        except errors.NotFoundError as error:
            raise _unmet(error, self._spec) from None
        except (ConflictError, UploadGoneError) as error:
            if self._conflicted:
                raise await self._outcome_of_race() from error
            self._conflicted = isinstance(error, ConflictError)
            raise
        return written(at, size, result, self._spec)

    async def abort(self) -> None:
        await self._api.send("DELETE", self._at, self._query)

    def _record(self, number: int, etag: str | None, crc32c: str | None) -> None:
        if not etag:
            raise errors.UnavailableError(f"{self._at}: the service did not confirm part {number}")
        self._parts[number] = {"ETag": etag, "ChecksumCRC32C": crc32c}

    async def _outcome_of_race(self) -> errors.OpError:
        try:
            live = headers.version_of((await self._api.send("HEAD", self._at)).headers.get("etag"))
        except errors.NotFoundError:
            live = ABSENT
        if self._spec.if_version not in (None, live):
            return errors.ConditionNotMetError(f"{self._at}: another writer came first")
        return MustRestartError(
            f"{self._at}: another request for this name spoiled the upload; write it again"
        )


async def _send_bytes(
    api: Api, at: Location, query: Query, sent: Fields, body: Body, crc32c: int
) -> Response:
    """Until a service has shown that it checks the CRC32C, it gets an MD5 too."""
    stated, md5 = checksum.to_base64(crc32c), {}
    if api.settings.sends_crc32c:
        sent = {**sent, _CRC32C: stated, "x-amz-sdk-checksum-algorithm": "CRC32C"}
    if not (api.settings.sends_crc32c and api.checks_crc32c):
        md5 = await content_md5(body)
    try:
        response = await api.send("PUT", at, query, {**sent, **md5}, body)
    except errors.InvalidArgumentError:
        if not (md5 and api.settings.sends_crc32c):
            raise
        response = await api.send("PUT", at, query, sent, body)  # Some take only one checksum.
    if response.body.size:
        api.document(response, at, "")
    if _CRC32C in response.headers:
        api.checks_crc32c = True
        if response.headers[_CRC32C] != stated:
            raise checksum.damaged(at)
    return response


def _unmet(error: errors.NotFoundError, spec: WriteSpec) -> errors.OpError:
    """If-Match on an object that has gone is answered 404, not 412."""
    return error if spec.if_version in (None, ABSENT) else errors.ConditionNotMetError(str(error))
