"""A bucket's contents: live objects in order, old versions and folders."""

from __future__ import annotations

import bisect
import re
import time
from collections.abc import Iterable

from .blob import DEFAULT_ATTRIBUTES, Blob, Home
from .content import Content, SeededContent
from .messages import Json, Refusal
from .model import BucketSettings

_BUCKET_NAME = re.compile(r"[a-z0-9]([a-z0-9._-]{0,220}[a-z0-9])?")
_EAGER_CRC_BYTES = 16 << 30


class Clock:
    """Microseconds since the epoch, never the same twice."""

    def __init__(self) -> None:
        self._last = 0

    def ticks(self, count: int = 1) -> int:
        """Reserve `count` readings, and return the first."""
        first = max(self._last + 1, time.time_ns() // 1000)
        self._last = first + count - 1
        return first


def check_name(name: str) -> None:
    if (
        name in ("", ".", "..")
        or "\r" in name
        or "\n" in name
        or len(name.encode()) > 1024
        or name.startswith(".well-known/acme-challenge/")
    ):
        raise Refusal(400, f"The specified object name is not valid: {name!r}")


def past(prefix: str) -> str:
    """The least string that sorts after everything that starts with `prefix`."""
    stem = prefix.rstrip("\U0010ffff")
    return stem[:-1] + chr(ord(stem[-1]) + 1) if stem else "\U0010ffff" * 1025


def under(names: list[str], prefix: str) -> list[str]:
    """The members of a sorted list that start with `prefix`."""
    return names[bisect.bisect_left(names, prefix) : bisect.bisect_left(names, past(prefix))]


class Bucket:
    def __init__(self, home: Home, settings: BucketSettings, clock: Clock) -> None:
        if not _BUCKET_NAME.fullmatch(home.bucket):
            raise Refusal(400, f"Invalid bucket name: {home.bucket!r}")
        self.home = home
        self.name = home.bucket
        self.settings = settings
        self.clock = clock
        self.created = clock.ticks()
        self.live: dict[str, Blob] = {}
        self.names: list[str] = []
        """The keys of `live`, sorted."""
        self.noncurrent: dict[str, list[Blob]] = {}
        self.folders: dict[str, int] = {}
        """Each folder's time of creation. Names end in a slash."""
        self.folder_names: list[str] = []

    def versions(self, name: str) -> list[Blob]:
        """Every version of an object, oldest first."""
        old = self.noncurrent.get(name, [])
        return [*old, self.live[name]] if name in self.live else old

    def find(self, name: str, generation: int | None = None) -> Blob | None:
        if generation is None:
            return self.live.get(name)
        return next((blob for blob in self.versions(name) if blob.generation == generation), None)

    def put(self, name: str, content: Content, attributes: Json, *, has_md5: bool) -> Blob:
        check_name(name)
        if self.settings.discard_data:
            content, has_md5 = content.discarded(), False
        if name in self.live:
            self._retire(self.live[name])
        else:
            bisect.insort(self.names, name)
        blob = Blob(self.home, name, content, self.clock.ticks(), attributes, has_md5)
        self.live[name] = blob
        self.make_folders(name)
        return blob

    def remove(self, blob: Blob, *, keep_version: bool) -> None:
        if self.live.get(blob.name) is not blob:
            self.noncurrent[blob.name].remove(blob)
            if not self.noncurrent[blob.name]:
                del self.noncurrent[blob.name]
            return
        del self.live[blob.name]
        del self.names[bisect.bisect_left(self.names, blob.name)]
        if keep_version:
            self._retire(blob)

    def _retire(self, blob: Blob) -> None:
        if self.settings.versioned:
            blob.deleted, blob.encoded = self.clock.ticks(), None
            self.noncurrent.setdefault(blob.name, []).append(blob)

    def seed(self, names: list[str], size: int) -> None:
        """Add many objects, sorting once."""
        for name in names:
            check_name(name)
        # Hashing now keeps the cost out of a timed read, unless there is too much to hash.
        eager = size * len(names) <= _EAGER_CRC_BYTES
        for generation, name in enumerate(names, self.clock.ticks(len(names))):
            if name in self.live:
                self._retire(self.live[name])
            content = SeededContent(name, size)
            if eager:
                content.crc()
            self.live[name] = Blob(self.home, name, content, generation, DEFAULT_ATTRIBUTES)
            self.make_folders(name)
        self.names = sorted(self.live)

    def make_folders(self, name: str) -> None:
        """In a hierarchical bucket, make every folder that `name` passes through."""
        end = name.rfind("/") if self.settings.hierarchical else -1
        while end >= 0 and (folder := name[: end + 1]) not in self.folders:
            self.folders[folder] = self.clock.ticks()
            bisect.insort(self.folder_names, folder)
            end = name.rfind("/", 0, end)

    def remove_folders(self, folders: Iterable[str]) -> None:
        for folder in folders:
            del self.folders[folder]
            del self.folder_names[bisect.bisect_left(self.folder_names, folder)]
