"""S3's REST API, as the single requests of an `ObjectStore`."""

import contextlib
import dataclasses
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from tffs import errors
from tffs.kit import checksum, loop
from tffs.kit.chunks import Body
from tffs.kit.http import Response, quote
from tffs.kit.http.xml import xml_element, xml_fields
from tffs.kit.retry import Retry
from tffs.kit.store import Download, Listing, Location, ObjectStore, Page, Upload, WriteSpec
from tffs.kit.store.describing import HEADERS, write_spec
from tffs.plugin import Stat
from tffs_s3 import copies, deletes, headers, integrity, pages, uploads
from tffs_s3.api import Api
from tffs_s3.headers import kept_options
from tffs_s3.refusals import fields_of

_WITH_CHECKSUM = {"x-amz-checksum-mode": "ENABLED"}


class S3Store(ObjectStore):
    write_options = frozenset(headers.WRITE_OPTIONS)
    least_composed_size = 5 << 20
    delete_batch_size = 1000

    def __init__(self, options: Mapping[str, Any]) -> None:
        errors.check_options(options, (*Api.OPTIONS, "retries", *self.write_options), "s3://")
        self._api = Api(options)
        self.endpoint = self._api.settings.endpoint or "https://s3.amazonaws.com"
        self.retry = Retry(options.get("retries", Retry.retries))
        self.write_defaults = {name: options.get(name) for name in self.write_options}
        self._ranges_bring_checksums = False

    def check_name(self, at: Location) -> None:
        if len(at.key.encode()) > 1024:
            raise errors.InvalidArgumentError(f"{at}: a name has at most 1024 bytes")

    def other_digest(self, stat: Stat) -> checksum.Digest | None:
        return integrity.other_digest(stat.details or {}, self._api.settings.trusts_etags)

    async def kept_options(self, at: Location, stat: Stat) -> Mapping[str, Any]:
        return kept_options(stat) | await self._tagging(at, stat)

    async def _tagging(self, at: Location, stat: Stat) -> dict[str, str]:
        """The write option that gives another object the same tags. Only CopyObject keeps them."""
        if (stat.details or {}).get("tagCount", "0") == "0":
            return {}
        response = await self._api.send("GET", at, {"tagging": "", "versionId": at.revision})
        tags = map(fields_of, self._api.document(response, at, "Tagging").iterfind(".//{*}Tag"))
        return {"tagging": "&".join(f"{quote(tag['Key'])}={quote(tag['Value'])}" for tag in tags)}

    async def get(self, at: Location, start: int, stop: int | None, pin: str | None) -> Download:
        span = str(start) if start < 0 else f"{start}-{'' if stop is None else stop - 1}"
        sent = {"range": f"bytes={span}", **_WITH_CHECKSUM, **headers.pinning(pin)}
        response = await self._api.send("GET", at, {"versionId": at.revision}, sent, hedge=True)
        offset, size = response.extent()
        stat = headers.to_stat(at, response, size, whole := response.body.size == size)
        if whole and size:
            stat = await self._verify(at, stat, response)
        return Download(stat, offset, response.body)

    async def _verify(self, at: Location, stat: Stat, response: Response) -> Stat:
        """Check a whole object, unless it has a CRC32C: the kit checks that."""
        self._ranges_bring_checksums |= "checksum" in (stat.details or {})
        digest = self.other_digest(stat) if stat.crc32c is None else None
        withheld = response.status == 206 and not self._ranges_bring_checksums
        if withheld and digest is None:  # Some services state none for a range, however long.
            try:
                stat = await self.head(at, stat.version)
            except (errors.NotFoundError, errors.ConditionNotMetError) as error:
                raise errors.UnavailableError(f"{at} changed while it was being read") from error
            digest = self.other_digest(stat) if stat.crc32c is None else None
        if digest and not await integrity.matches(digest, response.body):
            raise checksum.damaged(at)
        return stat

    async def head(self, at: Location, pin: str | None = None) -> Stat:
        ask = partial(self._api.send, "HEAD", at, {"versionId": at.revision})
        try:
            response = await ask(_WITH_CHECKSUM | headers.pinning(pin))
        except errors.PermissionDeniedError:
            # Under a KMS key, the checksum alone needs the right to decrypt.
            response = await ask(headers.pinning(pin))
        size = response.headers.get("content-length", "")
        if not size.isdecimal():
            raise errors.UnavailableError(f"{at}: the reply did not give the object's size")
        return headers.to_stat(at, response, int(size), whole=True)

    async def put(self, at: Location, body: Body, crc32c: int, spec: WriteSpec) -> Stat:
        return await uploads.put(self._api, at, body, crc32c, spec)

    async def start_upload(self, at: Location, spec: WriteSpec) -> Upload:
        return await uploads.start(self._api, at, spec)

    async def list_page(self, listing: Listing) -> Page:
        return await pages.list_page(self._api, self.retry, listing)

    async def delete(self, at: Location, pin: str | None) -> None:
        await deletes.delete(self._api, at, pin)

    async def delete_batch(
        self, doomed: Sequence[tuple[Location, str | None]]
    ) -> Sequence[errors.OpError | None]:
        return await deletes.delete_batch(self._api, doomed)

    async def copy(
        self, source: Location, stat: Stat, target: Location, spec: WriteSpec, inherit: bool
    ) -> Stat:
        try:
            if stat.size <= copies.LARGEST_COPY:
                return await copies.copy(self._api, source, stat, target, spec, inherit)
            if stat.metadata is None:  # Parts bring no description along, nor did the listing.
                stat = await self.head(source, stat.version)
                spec = write_spec(self, target, {}, like=stat) if inherit else spec
            extras = {**await self._tagging(source, stat), **spec.extras}
            spec = dataclasses.replace(spec, extras=extras)
            return await copies.join(self, self._api, target, [(source, stat)], spec)
        except errors.ConditionNotMetError as error:
            # The status does not say whose condition failed.
            if spec.if_version is None or (await self.head(source)).version != stat.version:
                raise errors.AbortedError(f"{source} changed while it was being copied") from error
            raise

    async def compose(
        self, at: Location, sources: Sequence[tuple[Location, Stat]], spec: WriteSpec
    ) -> Stat:
        return await copies.join(self, self._api, at, sources, spec)

    async def update(self, at: Location, headers: Mapping[str, Any], metadata: Any) -> Stat:
        """S3 has no such request, so the object is copied onto itself."""
        stat = await self.head(at)
        described = {name: (stat.details or {}).get(key) for name, key in HEADERS.items()}
        options = {**kept_options(stat), **described, **headers, "if_version": stat.version}
        merged = {**(stat.metadata or {}), **metadata}
        options["metadata"] = {key: value for key, value in merged.items() if value is not None}
        await self.copy(at, stat, at, write_spec(self, at, options), inherit=False)
        return await self.head(at)

    def sign(self, at: Location, seconds: int, method: str) -> str:
        return loop.run(self.retry(partial(self._api.link, at, seconds, method)))

    async def list_buckets(self) -> list[str]:
        return await pages.list_buckets(self._api)

    async def create_bucket(self, at: Location, options: Mapping[str, Any]) -> None:
        errors.check_options(options, ("location",), str(at))
        region = options.get("location") or self._api.settings.region
        await self._api.locate(at.bucket, region)
        # In us-east-1, creating one's own bucket again would succeed, and reset its ACL.
        with contextlib.suppress(errors.NotFoundError, errors.PermissionDeniedError):
            await self._api.send("HEAD", at)
            raise errors.AlreadyExistsError(f"{at}: the bucket already exists")
        where = xml_fields({"LocationConstraint": region})
        # The first region is the one that must not be named.
        body = "" if region == "us-east-1" else xml_element("CreateBucketConfiguration", where)
        await self._api.send("PUT", at, None, None, body.encode())

    async def delete_bucket(self, at: Location) -> None:
        await self._api.send("DELETE", at)
