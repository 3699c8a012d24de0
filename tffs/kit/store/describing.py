"""From a user's write options to a `WriteSpec`, and telling one's own write from another's."""

import dataclasses
import mimetypes
import os
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from tffs import errors
from tffs.kit.mtimes import mtime_metadata
from tffs.kit.store.contract import ABSENT, Location, ObjectStore, WriteSpec
from tffs.plugin import Stat

WRITE_ID = "tffs-write-id"
HEADERS = {
    "content_type": "contentType",
    "content_encoding": "contentEncoding",
    "content_disposition": "contentDisposition",
    "content_language": "contentLanguage",
    "cache_control": "cacheControl",
}
"""Each header's option name, and its key in `Stat.details`."""

_OPTIONS = frozenset({*HEADERS, "metadata", "if_version", "part_size"})
_PART_UNIT, _LEAST_PART, _LARGEST_PART = 256 << 10, 5 << 20, 5 << 30


def locate(url: str, version: object = None) -> Location:
    scheme, _, path = url.partition("://")
    bucket, _, key = path.partition("/")
    if not path.isascii():
        try:
            path.encode()
        except UnicodeEncodeError:
            raise errors.InvalidArgumentError(f"{url!r}: the name is not valid UTF-8") from None
    if key and not bucket:
        raise errors.InvalidArgumentError(f"{url}: the bucket's name is missing")
    return Location(scheme.lower(), bucket, key, None if version is None else str(version))


def locate_file(store: ObjectStore, url: str) -> Location:
    """Where a new object is to go."""
    at = locate(url)
    if at.names_folder:
        raise errors.IsDirectoryError(f"{url} names a folder, not a file")
    store.check_name(at)
    return at


def write_options(store: ObjectStore) -> frozenset[str]:
    return _OPTIONS | store.write_options


def write_spec(
    store: ObjectStore,
    at: Location,
    options: Mapping[str, Any],
    *,
    exclusive: bool = False,
    like: Stat | None = None,
    mtime_ns: int | None = None,
    size_hint: int | None = None,
) -> WriteSpec:
    if options:
        errors.check_options(options, write_options(store), str(at))
    given = (*store.write_defaults.items(), *options.items())
    options = {name: value for name, value in given if value is not None}
    headers = _headers_of(like) if like else {}
    headers |= {name: options[name] for name in options if name in HEADERS}
    if "content_type" not in headers:
        suffix = os.path.splitext(at.key)[1].lower()
        headers["content_type"] = mimetypes.types_map.get(suffix, "application/octet-stream")
    metadata = {**((like and public(like).metadata) or {}), **options.get("metadata", {})}
    if mtime_ns:
        metadata |= mtime_metadata(mtime_ns)
    if not all(isinstance(text, str) for pair in (metadata | headers).items() for text in pair):
        raise errors.InvalidArgumentError(f"{at}: metadata and headers must be text")
    required = ABSENT if exclusive else options.get("if_version")
    if required is not None and not store.conditional_writes:
        raise errors.UnimplementedError(f"{at}: this store cannot write conditionally")
    part_size = options.get("part_size")
    if part_size and (part_size % _PART_UNIT or not _LEAST_PART <= part_size <= _LARGEST_PART):
        raise errors.InvalidArgumentError(
            f"{at}: part_size must be a multiple of 256 KiB, from 5 MiB to 5 GiB"
        )
    extras = {name: options[name] for name in options if name in store.write_options}
    spec = WriteSpec(headers, metadata, None, extras, part_size, size_hint)
    return spec if required is None else requiring(spec, str(required))


def _headers_of(stat: Stat) -> dict[str, str]:
    details = stat.details or {}
    found = {name: details.get(key) for name, key in HEADERS.items()}
    known = {"content_type": stat.content_type, "content_encoding": stat.encoding}
    return {name: value for name, value in (*found.items(), *known.items()) if value}


def requiring(spec: WriteSpec, version: str | None) -> WriteSpec:
    """`spec`, on the condition of `version`, and signed with a fresh id."""
    metadata = {**spec.metadata, WRITE_ID: os.urandom(12).hex()}
    return dataclasses.replace(spec, if_version=version, metadata=metadata)


def public(stat: Stat) -> Stat:
    """`stat` without the id that tffs keeps for itself."""
    if not stat.metadata or WRITE_ID not in stat.metadata:
        return stat
    return stat._replace(metadata={k: v for k, v in stat.metadata.items() if k != WRITE_ID})


async def commit(
    store: ObjectStore, at: Location, spec: WriteSpec, request: Callable[[], Awaitable[Stat]]
) -> Stat:
    """Send the request that publishes an object, and see it through a lost reply.

    A repeat of a request that went through is refused. The bytes cannot tell whose write stands,
    as two writers may send the same; the id in its metadata can.
    """
    in_doubt = False

    async def attempt() -> Stat:
        nonlocal in_doubt
        try:
            return await request()
        except (ConnectionError, TimeoutError):
            in_doubt = True
            raise

    try:
        return await store.retry(attempt)
    except errors.OpError as error:
        doubtful = (errors.FailedPreconditionError, errors.NotFoundError, ConnectionError)
        if WRITE_ID in spec.metadata and isinstance(error, (*doubtful, TimeoutError)):
            try:
                found = await store.retry(lambda: store.head(at))
            except (errors.NotFoundError, errors.PermissionDeniedError):
                pass
            else:
                if (found.metadata or {}).get(WRITE_ID) == spec.metadata[WRITE_ID]:
                    return found
                refused = isinstance(error, errors.ConditionNotMetError | errors.NotFoundError)
                if in_doubt and refused and spec.if_version != ABSENT:
                    raise errors.UnknownError(
                        f"{at} may or may not have been written: a reply was lost, "
                        "and another writer has changed the object since"
                    ) from error
        raise explained(error, at, spec)  # noqa: B904 - explained sets the cause


def explained(error: errors.OpError, at: Location, spec: WriteSpec) -> errors.OpError:
    """A failed condition, in the words of what the user asked for."""
    if not isinstance(error, errors.ConditionNotMetError) or spec.if_version is None:
        return error
    plain: errors.OpError = errors.AlreadyExistsError(f"{at} already exists")
    if spec.if_version != ABSENT:
        plain = errors.ConditionNotMetError(
            f"{at} is no longer at version {spec.if_version}, so nothing was written"
        )
    plain.__cause__ = error
    return plain
