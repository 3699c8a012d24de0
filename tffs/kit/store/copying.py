"""Copying, joining and renaming objects inside the service."""

import contextlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from tffs import errors
from tffs.kit import loop
from tffs.kit.store import folders
from tffs.kit.store.contract import ABSENT, Location, ObjectStore, supplies
from tffs.kit.store.describing import (
    HEADERS,
    commit,
    locate,
    locate_file,
    public,
    write_spec,
)
from tffs.plugin import Stat


async def _head_file(store: ObjectStore, at: Location) -> Stat:
    try:
        if not at.names_folder:
            return await store.retry(partial(store.head, at))
        raise errors.NotFoundError(f"{at}: no such file")
    except errors.NotFoundError:
        await folders.refuse_folder(store, at)
        raise


async def copy(
    store: ObjectStore,
    source: str,
    target: str,
    *,
    exclusive: bool = False,
    like: Stat | None = None,
    progress: Callable[[int], object] | None = None,
    version: object = None,
    **options: Any,
) -> None:
    origin, at = locate(source, version), locate_file(store, target)
    if origin[1:] == at[1:]:
        raise errors.FailedPreconditionError(f"{source} and {target} are the same file")
    inherit = not (options or exclusive)
    if like is None or like.version is None or (like.metadata is None and not inherit):
        like = await _head_file(store, origin)
    spec = write_spec(store, at, options, exclusive=exclusive, like=like)
    try:
        await commit(store, at, spec, partial(store.copy, origin, like, at, spec, inherit))
    except errors.NotFoundError as error:
        if (await _head_file(store, origin)).version != like.version:
            raise errors.AbortedError(f"{source} changed while it was being copied") from error
        raise
    if progress:
        progress(like.size)


async def concatenate(
    store: ObjectStore, target: str, sources: Sequence[str], **options: Any
) -> None:
    at, places = locate_file(store, target), [locate(source) for source in sources]
    if not places or any(place.bucket != at.bucket for place in places):
        raise store.lacks(at, "join objects of several buckets")
    stats = await loop.gather(partial(_head_file, store), places, 64)
    if any(stat.size < store.least_composed_size for stat in stats[:-1]):
        raise store.lacks(at, "join objects this small")
    # If the target is among the sources, a repeat must not add the others twice.
    if at in places:
        options.setdefault("if_version", stats[places.index(at)].version)
    spec = write_spec(store, at, options)
    pinned = list(zip(places, stats, strict=True))
    await commit(store, at, spec, partial(store.compose, at, pinned, spec))


async def rename(store: ObjectStore, source: str, target: str, *, exclusive: bool = False) -> None:
    origin, at = locate(source), locate(target)
    if origin.bucket != at.bucket or not (origin.key and at.key):
        raise store.lacks(source, "rename across buckets")
    stat = await folders.stat(store, source)
    if origin == at:
        return
    if stat.is_directory:
        await _rename_folder(store, origin.as_folder(), at.as_folder())
    elif supplies(type(store), "move"):
        await _move(store, origin, stat, locate_file(store, target), exclusive)
    else:
        raise store.lacks(source, "rename")


async def _rename_folder(store: ObjectStore, source: Location, target: Location) -> None:
    real = await store.retry(partial(store.real_folders, source))
    if real is None or await store.retry(partial(real.exists, target)):
        raise store.lacks(source, "rename this folder in one step")
    await real.rename(source, target)


async def _move(
    store: ObjectStore, source: Location, stat: Stat, target: Location, exclusive: bool
) -> None:
    try:
        await store.retry(partial(store.move, source, stat, target, ABSENT if exclusive else None))
    except (
        errors.NotFoundError,
        errors.ConditionNotMetError,
        errors.InvalidArgumentError,
        errors.PermissionDeniedError,
    ) as error:
        with contextlib.suppress(errors.NotFoundError):
            await store.retry(partial(store.head, source, stat.version))
            # Still there, so refused: copy and delete will either work, or say why not.
            raise store.lacks(source, "rename this object") from error
        # Gone: either a request whose reply was lost moved it, or someone else took it.
        with contextlib.suppress(errors.NotFoundError):
            moved = await store.retry(partial(store.head, target))
            if (moved.size, moved.crc32c) == (stat.size, stat.crc32c):
                return
        raise errors.AbortedError(f"{source} changed while it was being moved") from error


async def update_metadata(store: ObjectStore, url: str, **changes: Any) -> Stat:
    errors.check_options(changes, {*HEADERS, "metadata"}, url)
    metadata = changes.pop("metadata", None) or {}
    return public(await store.retry(partial(store.update, locate(url), changes, metadata)))
