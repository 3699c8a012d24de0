"""GCS's JSON API, as the single requests of an `ObjectStore`."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from tffs import errors
from tffs.kit.chunks import Body
from tffs.kit.http import Request, quote
from tffs.kit.retry import Retry
from tffs.kit.store import Download, Listing, Location, ObjectStore, Page, Upload, WriteSpec
from tffs.kit.store.describing import HEADERS
from tffs.plugin import Stat
from tffs_gcs import batch, resources, signing, uploads
from tffs_gcs.api import Api, load_json
from tffs_gcs.folders import GcsFolders

_MOST_SOURCES = 32


class GcsStore(ObjectStore):
    write_options = frozenset({"kms_key_name", "acl", "storage_class", "custom_time"})
    delete_batch_size = 100

    def __init__(self, options: Mapping[str, Any]) -> None:
        errors.check_options(options, (*Api.OPTIONS, "retries", "kms_key_name"), "gs://")
        if options.get("encryption_key") and options.get("kms_key_name"):
            raise errors.InvalidArgumentError("give encryption_key or kms_key_name, not both")
        self._api = Api(options)
        self.endpoint = self._api.endpoint
        self.retry = Retry(options.get("retries", Retry.retries))
        self.write_defaults = {"kms_key_name": options.get("kms_key_name")}
        self._hierarchical: dict[str, bool] = {}

    def check_name(self, at: Location) -> None:
        key = at.key
        if len(key.encode()) > 1024:
            raise errors.InvalidArgumentError(f"{at}: a name has at most 1024 bytes")
        if "\r" in key or "\n" in key:
            raise errors.InvalidArgumentError(f"{str(at)!r}: a name cannot hold a line break")
        if key in (".", "..") or key.startswith(".well-known/acme-challenge/"):
            raise errors.InvalidArgumentError(f"{at}: GCS does not allow this name")

    async def kept_options(self, at: Location, stat: Stat) -> Mapping[str, Any]:
        details = stat.details or {}
        kept = {
            # An object names its key's version, which a request may not.
            "kms_key_name": details.get("kmsKeyName", "").partition("/cryptoKeyVersions/")[0],
            "storage_class": details.get("storageClass"),
            "custom_time": details.get("customTime"),
        }
        return {name: value for name, value in kept.items() if value}

    async def get(self, at: Location, start: int, stop: int | None, pin: str | None) -> Download:
        span = str(start) if start < 0 else f"{start}-{'' if stop is None else stop - 1}"
        # Without accept-encoding, the service would inflate a gzip object and ignore the range.
        headers = {"range": f"bytes={span}", "accept-encoding": "gzip", **self._api.key_headers}
        url = self._api.object_url(at, "/download/storage/v1/b/")
        request = Request("GET", url, at, headers, hedge=True)
        response = await self._api.send(request, {"alt": "media", "generation": pin or at.revision})
        offset, size = response.extent()
        stat = resources.from_headers(response, size)
        if response.headers.get("x-goog-stored-content-encoding") == "gzip" and not stat.encoding:
            stat = stat._replace(
                crc32c=None
            )  # Inflated on the way: the checksum is of other bytes.
        return Download(stat, offset, response.body)

    async def head(self, at: Location, pin: str | None = None) -> Stat:
        url, query = self._api.object_url(at), {"generation": pin or at.revision}
        found = await self._api.call("GET", url, at, query, headers=self._api.key_headers)
        return resources.from_resource(found)

    async def put(self, at: Location, body: Body, crc32c: int, spec: WriteSpec) -> Stat:
        return await uploads.put(self._api, at, body, crc32c, spec)

    async def start_upload(self, at: Location, spec: WriteSpec) -> Upload:
        return await uploads.start(self._api, at, spec)

    async def list_page(self, listing: Listing) -> Page:
        folder, full = listing.folder.key, listing.detail == "full"
        whole = full and not listing.recursive  # One folder's entries are just what `head` gives.
        query = {
            "prefix": folder + listing.prefix or None,
            "startOffset": folder + listing.start if listing.start else None,
            "endOffset": None if listing.end is None else folder + listing.end,
            "pageToken": listing.token,
            "maxResults": listing.limit,
            "versions": "true" if listing.versions else None,
            "fields": None if whole else resources.FULL_FIELDS if full else resources.BRIEF_FIELDS,
        }
        if not listing.recursive:
            query |= {"delimiter": "/", "includeFoldersAsPrefixes": "true"}
        url = self._api.bucket_url(listing.folder) + "/o"
        try:
            response = await self._api.send(Request("GET", url, listing.folder), query)
        except errors.NotFoundError as error:
            raise errors.BucketNotFoundError.at(listing.folder) from error
        page = load_json(response, listing.folder, Any if whole else resources.ObjectPage)
        skip, describe = len(folder), resources.from_resource
        objects = [(item["name"][skip:], describe(item, full)) for item in page.get("items") or ()]
        folders = [name[skip:] for name in page.get("prefixes") or ()]
        return Page(objects, folders, page.get("nextPageToken") or None)

    async def delete(self, at: Location, pin: str | None) -> None:
        request = Request("DELETE", self._api.object_url(at), at)
        await self._api.send(request, batch.delete_query(at, pin))

    async def delete_batch(
        self, doomed: Sequence[tuple[Location, str | None]]
    ) -> Sequence[errors.OpError | None]:
        return await batch.delete_batch(self._api, doomed)

    async def copy(
        self, source: Location, stat: Stat, target: Location, spec: WriteSpec, inherit: bool
    ) -> Stat:
        api = self._api
        url = api.object_url(source) + api.object_url(target, "/rewriteTo/b/")[len(api.endpoint) :]
        query = {
            "sourceGeneration": stat.version,
            "ifGenerationMatch": spec.if_version,
            "destinationKmsKeyName": spec.extras.get("kms_key_name"),
            "destinationPredefinedAcl": spec.extras.get("acl"),
        }
        headers = api.key_headers | {
            name.replace("x-goog-", "x-goog-copy-source-"): value
            for name, value in api.key_headers.items()
        }
        body = {} if inherit else resources.to_resource(target, spec)
        subject = f"{source} -> {target}"
        step = partial(api.call, "POST", url, subject, query, body, headers=headers, slow=True)
        while not (reply := await self.retry(step)).get("done"):
            query["rewriteToken"] = reply["rewriteToken"]
        return resources.from_resource(reply["resource"])

    async def move(
        self, source: Location, stat: Stat, target: Location, if_version: str | None
    ) -> None:
        url = f"{self._api.object_url(source)}/moveTo/o/{quote(target.key)}"
        query = {"ifSourceGenerationMatch": stat.version, "ifGenerationMatch": if_version}
        await self._api.call("POST", url, source, query)

    async def compose(
        self, at: Location, sources: Sequence[tuple[Location, Stat]], spec: WriteSpec
    ) -> Stat:
        if len(sources) > _MOST_SOURCES:
            raise self.lacks(at, f"join more than {_MOST_SOURCES} objects at once")
        body = {
            "destination": resources.to_resource(at, spec),
            "sourceObjects": [
                {"name": source.key, "generation": int(stat.version or 0) or None}
                for source, stat in sources
            ],
        }
        query = {
            "ifGenerationMatch": spec.if_version,
            "kmsKeyName": spec.extras.get("kms_key_name"),
            "destinationPredefinedAcl": spec.extras.get("acl"),
        }
        url, keys = self._api.object_url(at) + "/compose", self._api.key_headers
        found = await self._api.call("POST", url, at, query, body, headers=keys, slow=True)
        return resources.from_resource(found)

    async def update(self, at: Location, headers: Mapping[str, Any], metadata: Any) -> Stat:
        body = {HEADERS[name]: value for name, value in headers.items()}
        body |= {"metadata": dict(metadata)} if metadata else {}
        found = await self._api.call("PATCH", self._api.object_url(at), at, {}, body)
        return resources.from_resource(found)

    def sign(self, at: Location, seconds: int, method: str) -> str:
        return signing.sign(self._api, at, seconds, method)

    async def list_buckets(self) -> list[str]:
        query = {"project": await self._api.project("gs://")}
        return await self._api.names(f"{self.endpoint}/storage/v1/b", "gs://", query)

    async def create_bucket(self, at: Location, options: Mapping[str, Any]) -> None:
        errors.check_options(options, ("location", "storage_class", "hierarchical"), str(at))
        body = {"location": options.get("location"), "storageClass": options.get("storage_class")}
        body = {"name": at.bucket} | {key: value for key, value in body.items() if value}
        if options.get("hierarchical"):
            body["hierarchicalNamespace"] = {"enabled": True}
            body["iamConfiguration"] = {"uniformBucketLevelAccess": {"enabled": True}}
        query = {"project": await self._api.project(at)}
        try:
            await self._api.call("POST", f"{self.endpoint}/storage/v1/b", at, query, body)
        except errors.FailedPreconditionError as error:
            if isinstance(error, errors.ConditionNotMetError):  # an organization's policy
                raise
            raise errors.AlreadyExistsError(str(error)) from error
        self._hierarchical.pop(at.bucket, None)

    async def delete_bucket(self, at: Location) -> None:
        await self._api.send(Request("DELETE", self._api.bucket_url(at), at), {})

    async def real_folders(self, at: Location) -> GcsFolders | None:
        # A bucket's kind never changes. Unlike buckets.get, this needs only objects.list.
        if at.bucket not in self._hierarchical:
            url = self._api.bucket_url(at) + "/storageLayout"
            try:
                layout = await self._api.call("GET", url, at, {})
            except (errors.PermissionDeniedError, errors.NotFoundError):
                return None  # Not remembered: the bucket may yet be made.
            except errors.UnimplementedError:
                layout = {}
            enabled = (layout.get("hierarchicalNamespace") or {}).get("enabled")
            self._hierarchical[at.bucket] = bool(enabled)
        return GcsFolders(self._api, self.retry) if self._hierarchical[at.bucket] else None
