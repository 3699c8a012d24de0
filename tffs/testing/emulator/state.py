"""Everything that the service remembers, and the checks that every API shares."""

from __future__ import annotations

import asyncio
import random
import time
from collections import OrderedDict, deque
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from . import rules
from .access import Access
from .blob import Blob, Home
from .bucket import Bucket, Clock, check_name
from .content import Content
from .faults import Injector, RateLimit
from .messages import Json, Refusal, Reply, Request
from .model import BucketSettings, LoggedRequest, Network, OpenUpload, Stats

_T = TypeVar("_T")
_HISTORY = 2000


@dataclass(slots=True)
class Write:
    """An object that a client means to create."""

    request: Request
    """The request that began it, whose permissions hold until the end."""

    bucket: Bucket
    name: str
    attributes: Json
    conditions: rules.Conditions = rules.UNCONDITIONAL
    claims: Json = field(default_factory=dict)
    """Checksums that the content must have."""

    def check(self) -> None:
        """Raise unless the write could be committed now."""
        self.request.need("create")
        check_name(self.name)
        replaced = self.bucket.live.get(self.name)
        self.conditions.check(replaced)
        if replaced is not None:
            check_deletable(self.request, replaced)


@dataclass(slots=True)
class Upload:
    """A write in progress, with its chunks or parts by number."""

    write: Write
    parts: dict[int, Content] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts.values())

    def summary(self, kind: Literal["resumable", "multipart"]) -> OpenUpload:
        return OpenUpload(kind, self.write.bucket.name, self.write.name, self.size)

    def keep(self, number: int, content: Content) -> None:
        discard = self.write.bucket.settings.discard_data
        self.parts[number] = content.discarded() if discard else content


class State:
    def __init__(self, url: str, log_size: int) -> None:
        self.url = url
        self.clock = Clock()
        self.buckets: dict[str, Bucket] = {}
        self.resumable: dict[str, Upload] = {}
        self.multipart: dict[str, Upload] = {}
        self.ended_uploads: OrderedDict[str, Reply] = OrderedDict()
        self.operations: OrderedDict[str, Json] = OrderedDict()
        self.access = Access()
        self.faults = Injector()
        self.faults_cleared = asyncio.Event()
        self.network = Network()
        self.luck = random.Random(11)
        self.rate_limit: RateLimit | None = None
        self.write_interval = 0.0
        self.stats = Stats()
        self.log: deque[LoggedRequest] = deque(maxlen=log_size)

    def create_bucket(self, name: str, settings: BucketSettings) -> Bucket:
        if name in self.buckets:
            message = f"The bucket {name!r} already exists."
            raise Refusal(409, message, code="BucketAlreadyOwnedByYou")
        self.buckets[name] = Bucket(Home(self.url, name), settings, self.clock)
        return self.buckets[name]

    def bucket(self, name: str, request: Request | None = None) -> Bucket:
        """Find a bucket, and check that the request, if there is one, can be billed."""
        bucket = self.buckets.get(name)
        if bucket is None:
            raise Refusal(404, "The specified bucket does not exist.", code="NoSuchBucket")
        if request is not None and bucket.settings.requester_pays:
            project = request.query.get("userProject") or request.headers.get("x-goog-user-project")
            if not project:
                message = "Bucket is a requester pays bucket but no user project provided."
                raise Refusal(400, message, reason="required", code="UserProjectMissing")
        return bucket

    def commit(self, write: Write, content: Content, *, md5: bool | None = None) -> Blob:
        """Publish an object. Unless `md5` says, it has an MD5 if that is cheap or was claimed."""
        bucket = write.bucket
        if self.buckets.get(bucket.name) is not bucket:
            raise Refusal(404, "The specified bucket does not exist.", code="NoSuchBucket")
        write.check()
        self.throttle(bucket.live.get(write.name))
        rules.verify_hashes(content, write.claims)
        if md5 is None:
            md5 = content.size <= bucket.settings.md5_limit or bool(write.claims.get("md5Hash"))
        return bucket.put(write.name, content, write.attributes, has_md5=md5)

    def throttle(self, blob: Blob | None) -> None:
        """Refuse to change an object too soon after its last change."""
        if blob and self.write_interval and time.time() - blob.updated / 1e6 < self.write_interval:
            self.stats.throttled += 1
            raise Refusal(429, f"The object {blob.name} exceeded the rate limit for mutations.")

    def clear_faults(self) -> None:
        self.faults.clear()
        self.faults_cleared.set()
        self.faults_cleared = asyncio.Event()


def remember(history: OrderedDict[str, _T], key: str, value: _T) -> None:
    """Record something that has ended, forgetting the oldest so that a long run stays flat."""
    history[key] = value
    if len(history) > _HISTORY:
        history.popitem(last=False)


def find(request: Request, bucket: Bucket, name: str, generation: int | None) -> Blob:
    blob = bucket.find(name, generation)
    if blob is None:
        # Only a caller who may list is told what is absent.
        request.need("list")
        raise Refusal(404, f"No such object: {bucket.name}/{name}")
    return blob


def check_deletable(request: Request, blob: Blob) -> None:
    request.need("delete")
    if blob.attributes.get("temporaryHold") or blob.attributes.get("eventBasedHold"):
        message = f"Object '{blob.name}' is under an active hold and cannot be deleted or replaced."
        raise Refusal(403, message, reason="retentionPolicyNotMet")


def refuse_zonal(bucket: Bucket) -> None:
    if bucket.settings.zonal:
        raise Refusal(400, "This bucket requires appendable objects, through the gRPC API.")


def read_all(content: Content) -> bytes:
    check_readable(content)
    return b"".join(content.read())


def check_readable(content: Content) -> None:
    if not content.readable:
        raise Refusal(400, "The emulator discarded this object's bytes (discard_data=True).")
