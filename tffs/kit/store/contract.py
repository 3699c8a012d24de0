"""What an object store supplies: single requests, as coroutines on tffs's event loop.

The kit retries a request that raises a transient error, so each must be safe to repeat.
"""

import abc
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from tffs import errors
from tffs.kit.checksum import Digest
from tffs.kit.chunks import Body, Chunks
from tffs.kit.retry import Retry
from tffs.plugin import Detail, Entry, Stat

ABSENT = "0"
"""As a required version: the object must not exist."""


class Location(NamedTuple):
    """An object, or with a key that is empty or ends in a slash, a folder."""

    scheme: str
    bucket: str
    key: str
    revision: str | None = None
    """A past version, if the user asked for one."""

    def __str__(self) -> str:
        return f"{self.scheme}://{self.bucket}/{self.key}"

    @property
    def names_folder(self) -> bool:
        return not self.key or self.key[-1] == "/"

    def as_folder(self) -> "Location":
        return self if self.names_folder else self.with_key(self.key + "/")

    def with_key(self, key: str) -> "Location":
        return Location(self.scheme, self.bucket, key)


class Download(NamedTuple):
    """Stored bytes of an object, from `offset`. They may be more than was asked for."""

    stat: Stat
    offset: int
    data: Chunks


class Listing(NamedTuple):
    """One page to fetch. Names are relative to `folder`."""

    folder: Location
    recursive: bool
    prefix: str = ""
    start: str = ""
    """With `end`, the range wanted. The kit trims, so a store may give names outside it."""
    end: str | None = None
    token: str | None = None
    limit: int | None = None
    detail: Detail = "full"
    versions: bool = False


class Page(NamedTuple):
    """Objects and, unless recursive, subfolders (ending in a slash); each sorted by name."""

    objects: list[Entry]
    folders: list[str]
    token: str | None
    """Set if more may follow, even on an empty page."""


@dataclass(frozen=True, slots=True)
class WriteSpec:
    """What a new object is to be, apart from its bytes."""

    headers: Mapping[str, str] = field(default_factory=dict)
    """By option name: `content_type`, `content_encoding`, `cache_control` and so on."""
    metadata: Mapping[str, str] = field(default_factory=dict)
    if_version: str | None = None
    """The version that the object must be at, or `ABSENT`. Otherwise: ConditionNotMetError."""
    extras: Mapping[str, Any] = field(default_factory=dict)
    """Those of the store's own `write_options` that were given."""
    part_size: int | None = None
    size_hint: int | None = None


class Part(NamedTuple):
    """A piece of a large upload. All but the last are multiples of 256 KiB, and 5 MiB or more."""

    number: int
    """From 1."""
    offset: int
    body: Body
    crc32c: int
    whole_crc32c: int | None
    """Of the whole object. Set on the last part only."""


class Upload(abc.ABC):
    """A large object on its way up, invisible until it is finished."""

    sequential: ClassVar[bool] = False
    """Each part must wait for the one before."""

    @abc.abstractmethod
    async def send(self, part: Part) -> None:
        """Store a part, verified against its checksum."""

    @abc.abstractmethod
    async def finish(self, last: Part) -> Stat:
        """Publish the object, once all parts are sent."""

    @abc.abstractmethod
    async def abort(self) -> None:
        """Discard the parts."""


class ObjectStore(abc.ABC):
    """The first five requests are required; the rest make things faster or possible.

    Raise NotFoundError only if the object or bucket is absent.
    """

    endpoint: str = ""
    """Tells apart services that use the same bucket names."""
    retry: Retry = Retry()
    write_options: ClassVar[frozenset[str]] = frozenset()
    write_defaults: Mapping[str, Any] = {}
    """Values of `write_options` for every write that does not give its own."""
    conditional_writes: ClassVar[bool] = True
    """Whether `WriteSpec.if_version` is enforced. Appending and mode `x` need it."""
    ranged_listing: ClassVar[bool] = True
    """Whether `Listing.start` is honoured, so that ranges can be listed in parallel."""
    least_composed_size: ClassVar[int] = 0
    """The smallest source, other than the last, that `compose` takes."""
    delete_batch_size: ClassVar[int] = 1

    @abc.abstractmethod
    async def get(self, at: Location, start: int, stop: int | None, pin: str | None) -> Download:
        """Bytes `[start:stop]`; a negative `start`, with no `stop`, gives the end of the object.

        With `pin`, only of that version: NotFoundError or ConditionNotMetError if it has gone.
        May raise OutOfRangeError if `start` is at or past the end.
        """

    @abc.abstractmethod
    async def head(self, at: Location, pin: str | None = None) -> Stat:
        """All that is known of the object."""

    @abc.abstractmethod
    async def put(self, at: Location, body: Body, crc32c: int, spec: WriteSpec) -> Stat:
        """Store an object, unless its bytes fail the checksum."""

    @abc.abstractmethod
    async def list_page(self, listing: Listing) -> Page:
        """One page of a folder. A folder marker is an object whose `is_directory` is set."""

    @abc.abstractmethod
    async def delete(self, at: Location, pin: str | None) -> None:
        """Delete the object; with `pin`, only at that version, or ConditionNotMetError."""

    def check_name(self, at: Location) -> None:
        """Raise InvalidArgumentError if the service cannot hold an object at `at`."""
        return

    def other_digest(self, stat: Stat) -> Digest | None:
        """A check for an object that is read in pieces, given a `head` with no CRC32C."""
        return None

    async def kept_options(self, at: Location, stat: Stat) -> Mapping[str, Any]:
        """The `write_options` that keep an object stored as it is, when it is added to."""
        return {}

    async def start_upload(self, at: Location, spec: WriteSpec) -> Upload:
        """Without it, a large object is spooled to disk and goes in one `put`."""
        raise self.lacks(at, "upload in parts")

    async def delete_batch(
        self, doomed: Sequence[tuple[Location, str | None]]
    ) -> Sequence[errors.OpError | None]:
        """`delete` for up to `delete_batch_size` objects of one bucket, with each one's error."""
        raise self.lacks(doomed[0][0], "delete in batches")

    async def copy(
        self, source: Location, stat: Stat, target: Location, spec: WriteSpec, inherit: bool
    ) -> Stat:
        """Copy that version. With `inherit`, `spec` only repeats the source's own description."""
        raise self.lacks(source, "copy within the service")

    async def move(
        self, source: Location, stat: Stat, target: Location, if_version: str | None
    ) -> None:
        """Rename that version atomically, within one bucket."""
        raise self.lacks(source, "rename")

    async def compose(
        self, at: Location, sources: Sequence[tuple[Location, Stat]], spec: WriteSpec
    ) -> Stat:
        """Join those versions of objects in the same bucket."""
        raise self.lacks(at, "join objects")

    async def update(self, at: Location, headers: Mapping[str, Any], metadata: Any) -> Stat:
        """Change an object's description. None removes a header or a key."""
        raise self.lacks(at, "change metadata")

    def sign(self, at: Location, seconds: int, method: str) -> str:
        """A link that needs no credentials. It blocks, so it is not called on the loop."""
        raise self.lacks(at, "sign URLs")

    async def list_buckets(self) -> list[str]:
        raise self.lacks(self.endpoint, "list buckets")

    async def create_bucket(self, at: Location, options: Mapping[str, Any]) -> None:
        raise self.lacks(at, "create buckets")

    async def delete_bucket(self, at: Location) -> None:
        raise self.lacks(at, "delete buckets")

    async def real_folders(self, at: Location) -> "RealFolders | None":
        """The folder requests for a bucket whose folders exist in their own right."""
        return None

    def lacks(self, subject: object, ability: str) -> errors.UnimplementedError:
        return errors.UnimplementedError(f"{subject}: this store cannot {ability}")


class RealFolders(abc.ABC):
    """The folders of a hierarchical bucket. Each `Location` ends in a slash."""

    @abc.abstractmethod
    async def exists(self, at: Location) -> bool: ...

    @abc.abstractmethod
    async def create(self, at: Location) -> None:
        """Create it and its parents. Succeeds if it exists."""

    @abc.abstractmethod
    async def delete(self, at: Location) -> None:
        """Raises FailedPreconditionError unless it is empty."""

    @abc.abstractmethod
    async def rename(self, source: Location, target: Location) -> None:
        """Atomically, and only onto a name that is free. Not retried by the kit."""

    @abc.abstractmethod
    async def below(self, at: Location) -> list[str]:
        """The folder itself, as `""`, and all below it, by relative name."""


def supplies(store: type[ObjectStore], request: str) -> bool:
    """Whether `store` has its own version of an optional request."""
    return getattr(store, request) is not getattr(ObjectStore, request)
