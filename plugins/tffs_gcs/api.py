"""Single requests to GCS: where they go, whom they are from, and what a refusal means."""

import base64
import os
import re
from collections.abc import Collection, Mapping
from typing import Any

import msgspec  # Not lazily: a fork could catch the loop's thread halfway through it.

from tffs import errors
from tffs.kit import checksum
from tffs.kit.http import HttpClient, Request, Response, error_for, quote
from tffs.kit.store import Location
from tffs_gcs.auth import Headers, Identity

Query = Mapping[str, object]

RENEWALS = 2
"""How often a refused request is sent again with other credentials."""

_BUCKET = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")
_BAD_DIGEST = re.compile(rb"<Code>(?:BadDigest|InvalidDigest|CrcMismatch)<")
_OPTIONS = ("token", "endpoint_url", "project", "requester_pays", "encryption_key")


class AnonymousDeniedError(errors.UnauthenticatedError, errors.PermissionDeniedError):
    """The 401 that stands for a 403 if the caller is anonymous, so a side request may meet it."""


class Api:
    """The connection that one set of options describes."""

    OPTIONS = (*_OPTIONS, *HttpClient.OPTIONS)

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.endpoint, emulated = _endpoint(options.get("endpoint_url"))
        token = options.get("token")
        token = "anon" if token is None and emulated else token
        self.identity = Identity(token, self.endpoint.startswith("https:"), options)
        self._http = HttpClient(**{k: options[k] for k in HttpClient.OPTIONS if k in options})
        self._project = options.get("project") or os.environ.get(
            "GOOGLE_CLOUD_PROJECT", os.environ.get("GCLOUD_PROJECT")
        )
        self._requester_pays = options.get("requester_pays")
        self.key_headers = _key_headers(options.get("encryption_key"))
        """For requests that touch an object's bytes or checksums."""

    async def project(self, subject: object) -> str:
        if project := self._project or await self.identity.project():
            return project
        raise errors.InvalidArgumentError(
            f"{subject}: a project is needed: project=, -p PROJECT or GOOGLE_CLOUD_PROJECT"
        )

    async def payer(self, subject: object) -> str | None:
        """The project to bill, if the requester pays."""
        if not (payer := self._requester_pays):
            return None
        return payer if isinstance(payer, str) else await self.project(subject)

    async def credentials(self, subject: object, refused: Headers | None = None) -> Headers:
        """Headers that say who is asking: `refused` itself, if there are none better."""
        try:
            return await self.identity.refresh(refused)
        except errors.OpError as error:
            raise type(error)(f"{subject}: {error}") from None

    def bucket_url(self, at: Location, api: str = "/storage/v1/b/") -> str:
        if not _BUCKET.fullmatch(at.bucket):
            raise errors.InvalidArgumentError(f"{at}: {at.bucket!r} is not a valid bucket name")
        return f"{self.endpoint}{api}{at.bucket}"

    def object_url(self, at: Location, api: str = "/storage/v1/b/") -> str:
        return f"{self.bucket_url(at, api)}/o/{quote(at.key)}"

    async def query_string(self, query: Query, subject: object) -> str:
        """The parameters that are not None, and whom to bill."""
        if self._requester_pays:
            query = {**query, "userProject": await self.payer(subject)}
        return "&".join([f"{k}={quote(str(v))}" for k, v in query.items() if v is not None])

    async def send(
        self, request: Request, query: Query | None = None, accept: Collection[int] = ()
    ) -> Response:
        """A reply of 2xx or one of `accept`. A None `query` leaves the URL as it is."""
        if query is not None and (search := await self.query_string(query, request.subject)):
            request.url += "?" + search
        own, credentials = request.headers, self.identity.current()
        if credentials is None:
            credentials = await self.credentials(request.subject)
        for renewals in range(RENEWALS + 1):
            request.headers = credentials | own if credentials else own
            response = await self._http.send(request)
            if response.status < 400 or renewals == RENEWALS:
                break
            if not blames_credentials(response.status, refused := credentials):
                break
            if (credentials := await self.credentials(request.subject, refused)) is refused:
                break
        if response.status < 300 or response.status in accept:
            return response
        raise self.error(response.status, bytes(response.body), request.subject)

    async def call(
        self,
        method: str,
        url: str,
        subject: object,
        query: Query,
        body: object = None,
        *,
        headers: Mapping[str, str] | None = None,
        slow: bool = False,
    ) -> Any:
        """Send JSON, if any, and give the JSON of the reply."""
        request = Request(method, url, subject, dict(headers or {}), slow=slow)
        if body is not None:
            request.body = dump_json(body)
            request.headers["content-type"] = "application/json"
        return load_json(await self.send(request, query), subject)

    async def names(self, url: str, subject: object, query: Query) -> list[str]:
        """The name of every item of a paged collection."""
        names: list[str] = []
        tokens: list[str | None] = [None]
        while True:
            page = await self.call("GET", url, subject, {**query, "pageToken": tokens[-1]})
            names += (item["name"] for item in page.get("items") or ())
            if not (token := page.get("nextPageToken")):
                return names
            if token in tokens:
                raise errors.InternalError(f"{subject}: the service's pages repeat")
            tokens.append(token)

    def error(self, status: int, body: bytes, subject: object) -> errors.OpError:
        reason = _reason(body)
        lowered = reason.lower()
        if status == 404:
            if reason.startswith("The specified bucket"):
                return errors.BucketNotFoundError.at(subject)
            reason = "no such object" if "object" in lowered or "key" in lowered else reason
        elif status in (401, 403):
            reason += f" [using {self.identity.description}]"
            if status == 401 and self.identity.current() == {}:
                return AnonymousDeniedError(str(error_for(status, subject, reason)))
        elif status == 400:
            # These differ from other bad requests in nothing but their words.
            if _BAD_DIGEST.search(body) or ("crc32c" in lowered and "match" in lowered):
                return checksum.damaged(subject)
            if "appendable" in lowered or "zonal bucket" in lowered:
                return errors.UnimplementedError(f"{subject}: zonal buckets are not supported")
            if "requester pays" in lowered:
                reason += " Pass requester_pays=PROJECT, or -u PROJECT."
        return error_for(status, subject, reason)


def blames_credentials(status: int, sent: Headers) -> bool:
    """Whether a new token, or for an anonymous caller a new search, might change the answer."""
    return status == 401 or (status == 403 and not sent)


def dump_json(value: object) -> bytes:
    return msgspec.json.encode(value)


def load_json(response: Response, subject: object, shape: Any = Any) -> Any:
    if response.status == 204:
        return {}
    try:
        return msgspec.json.decode(bytes(response.body), type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise errors.UnavailableError(f"{subject}: the reply is not the JSON expected") from None


def _reason(body: bytes) -> str:
    """The service's explanation, out of JSON, XML or plain text."""
    import html
    import json

    text = body[:65536].decode("utf-8", "replace")
    try:
        reason = str(json.loads(text)["error"]["message"])
    except (ValueError, LookupError, TypeError):
        said = re.findall(r"<(?:Message|Details|title)>(.*?)</", text, re.DOTALL)
        reason = html.unescape(" ".join(said) or re.sub(r"<[^>]*>", " ", text))
    return re.sub(r"(?i)upload_?id=[^\s&]+", "upload_id=...", reason)


def _endpoint(explicit: str | None) -> tuple[str, bool]:
    """The service's address, and whether it is an emulator's."""
    emulator = os.environ.get("STORAGE_EMULATOR_HOST", "")
    emulated = not explicit and emulator not in ("", "default")
    domain = os.environ.get("GOOGLE_CLOUD_UNIVERSE_DOMAIN") or "googleapis.com"
    url = explicit or (emulator if emulated else os.environ.get("API_ENDPOINT_OVERRIDE"))
    url = (url or f"storage.{domain}").rstrip("/").removesuffix("/storage/v1")
    if "://" not in url:
        url = ("http://" if emulated else "https://") + url
    if not re.fullmatch(r"https?://[!-~]+", url) or "@" in url:
        raise errors.InvalidArgumentError("the GCS endpoint must look like https://HOST[:PORT]")
    return url, emulated


def _key_headers(key: bytes | str | None) -> dict[str, str]:
    if key is None:
        return {}
    import hashlib

    try:
        raw = base64.b64decode(key, validate=True) if isinstance(key, str) else key
    except ValueError:
        raw = b""
    if len(raw) != 32:
        raise errors.InvalidArgumentError("encryption_key must be 32 bytes, or those in base64")
    return {
        "x-goog-encryption-algorithm": "AES256",
        "x-goog-encryption-key": base64.b64encode(raw).decode(),
        "x-goog-encryption-key-sha256": base64.b64encode(hashlib.sha256(raw).digest()).decode(),
    }
