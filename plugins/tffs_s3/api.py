"""Single requests to S3: routed to the bucket's region, signed, and their refusals raised."""

import hashlib
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from tffs import errors
from tffs.kit import loop
from tffs.kit.chunks import Body
from tffs.kit.http import HttpClient, Request, Response, quote
from tffs.kit.http.xml import parse_xml
from tffs.kit.pool import Pool
from tffs.kit.store import Location
from tffs_s3 import refusals
from tffs_s3.auth import Identity, Keys
from tffs_s3.integrity import hashed
from tffs_s3.settings import REGION, Route, Settings

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

Query = Mapping[str, object]

_NO_PAYLOAD = hashlib.sha256().hexdigest()
_REDIRECTS = (301, 302, 307)
_WRONG_REGION = ("AuthorizationHeaderMalformed", "IllegalLocationConstraintException")
_MOST_SENDS = 3  # The first, one for the right region, and one with new credentials.

_routers = Pool(1)


class Api:
    """The connection that one set of options describes."""

    OPTIONS = ("endpoint_url", "region", "requester_pays", *Identity.OPTIONS, *HttpClient.OPTIONS)

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._identity = Identity(options)
        self.settings = Settings(options)
        from tffs_s3 import signing  # only now that botocore is known to be there

        self._signing = signing
        http = {k: options[k] for k in HttpClient.OPTIONS if options.get(k) is not None}
        http.setdefault("ca_file", self.settings.ca_file)
        self._http = HttpClient(**http)
        self._payer = {"x-amz-request-payer": "requester"} if options.get("requester_pays") else {}
        self._routes: dict[str, Route] = {}
        self._asked_about: set[str] = set()
        self.checks_crc32c = self.settings.endpoint is None
        """Whether the service is known to verify an upload's CRC32C. Some ignore it."""

    async def send(
        self,
        method: str,
        at: Location,
        query: Query | None = None,
        headers: Mapping[str, str] | None = None,
        body: Body | bytes | None = None,
        *,
        subject: object = None,
        hedge: bool = False,
        slow: bool = False,
    ) -> Response:
        """A reply of 2xx. Headers go by lower-case name; a None in the query is left out."""
        subject = subject or at
        route = await self._route(at.bucket)
        keys = self._identity.current() or await self._refresh(subject)
        own = {**(headers or {}), **self._payer}
        for sends in range(1, _MOST_SENDS + 1):
            request = Request(method, _url(route, at.key, query), subject, own, body, hedge, slow)
            response = await self._exchange(request, route, keys)
            if response.status < 300:
                return response
            said = refusals.stated(response)
            if sends == _MOST_SENDS:
                break
            # Only a region is taken from a redirect, never an address.
            if region := await self._region_meant(response, said, request, route, keys):
                route = await self.locate(at.bucket, region)
                continue
            refused = keys
            if _doubts(refused, response, said):
                keys = await self._refresh(subject, refused)
            if keys == refused:
                break
        raise refusals.refusal(response.status, said, subject, self._identity.describe(keys))

    def document(self, response: Response, subject: object, expected: str) -> "Element":
        """The XML of a reply. Slow requests are answered 200 at once, and may fail afterwards."""
        root = parse_xml(bytes(response.body), subject)
        name = root.tag.rpartition("}")[2]
        if name == "Error":
            raise self.error_within(refusals.fields_of(root), subject)
        if not name.startswith(expected):
            raise errors.UnavailableError(f"{subject}: the reply is <{name}>, not <{expected}>")
        return root

    def error_within(self, said: refusals.Fields, subject: object) -> errors.OpError:
        """The error for a failure that is reported inside a 200."""
        caller = self._identity.describe(self._identity.current() or Keys())
        return refusals.refusal(200, said, subject, caller)

    async def locate(self, bucket: str, region: str) -> Route:
        """Send the bucket's requests to `region` from now on."""
        self._routes[bucket] = route = await self._find(bucket, region)
        return route

    async def link(self, at: Location, seconds: int, method: str) -> str:
        keys = self._identity.current() or await self._refresh(at)
        if not keys.access_key:
            raise errors.FailedPreconditionError(
                f"{at}: cannot sign with {self._identity.describe(keys)}"
            )
        # A link cannot follow a redirect, so the region must be right from the start.
        if at.bucket not in self._asked_about:
            if region := await self._ask_region(at, await self._route(at.bucket), keys):
                await self.locate(at.bucket, region)
            self._asked_about.add(at.bucket)
        route = await self._route(at.bucket)
        url = _url(route, at.key, {"versionId": at.revision, **self._payer})
        return self._signing.signed_url(keys, route, method, url, seconds)

    async def _route(self, bucket: str) -> Route:
        if bucket not in self._routes:
            route = await self._find(bucket, self.settings.region)
            self._routes.setdefault(bucket, route)  # A redirect may have come meanwhile.
        return self._routes[bucket]

    async def _find(self, bucket: str, region: str) -> Route:
        return await loop.offload(_routers, partial(self.settings.route, bucket, region))

    async def _exchange(self, request: Request, route: Route, keys: Keys) -> Response:
        if keys.access_key:
            payload = _NO_PAYLOAD if request.body is None else await _payload(request, request.body)
            request.headers = self._signing.signed_headers(
                keys, route, request.method, request.url, request.headers, payload
            )
        return await self._http.send(request)

    async def _refresh(self, subject: object, refused: Keys | None = None) -> Keys:
        try:
            return await self._identity.refresh(refused)
        except errors.OpError as error:
            raise type(error)(f"{subject}: {error}") from None

    async def _region_meant(
        self, response: Response, said: refusals.Fields, request: Request, route: Route, keys: Keys
    ) -> str | None:
        """The bucket's region, if the request failed for going to another."""
        unexplained = response.status == 400 and request.method == "HEAD"
        if not (response.status in _REDIRECTS or unexplained or said.get("Code") in _WRONG_REGION):
            return None
        region = response.headers.get("x-amz-bucket-region") or said.get("Region")
        region = region or await self._ask_region(request.subject, route, keys)
        return region if region and region != route.region and REGION.fullmatch(region) else None

    async def _ask_region(self, subject: object, route: Route, keys: Keys) -> str | None:
        """Even a refusal of HeadBucket names the region."""
        request = Request("HEAD", _url(route, "", None), subject, dict(self._payer))
        reply = await self._exchange(request, route, keys)
        region = reply.headers.get("x-amz-bucket-region", "")
        return region if REGION.fullmatch(region) else None


def _url(route: Route, key: str, query: Query | None) -> str:
    path = f"{route.path}/{quote(key, keep_slashes=True)}" if key else route.path or "/"
    pairs = [f"{k}={quote(str(v))}" for k, v in query.items() if v is not None] if query else None
    return f"{route.origin}{path}?{'&'.join(pairs)}" if pairs else route.origin + path


async def _payload(request: Request, body: Body | bytes) -> str:
    if isinstance(body, bytes):
        return hashlib.sha256(body).hexdigest()
    # Either of these protects an object's bytes already, and saves going through them again.
    if request.url.startswith("https:") or "content-md5" in request.headers:
        return "UNSIGNED-PAYLOAD"
    return (await hashed("sha256", body)).hex()


def _doubts(keys: Keys, response: Response, said: refusals.Fields) -> bool:
    """Whether newer credentials might fare better. A HEAD's refusal gives no reason."""
    if not keys.access_key:
        return response.status in (401, 403)
    return said.get("Code") in refusals.STALE_CREDENTIALS or (response.status == 400 and not said)
