"""Folders on a store: implied by the keys below them, kept by a `dir/` marker, or real."""

import contextlib
from functools import partial

from tffs import errors
from tffs.kit.chunks import Chunks
from tffs.kit.store.contract import ABSENT, Listing, Location, ObjectStore, WriteSpec
from tffs.kit.store.describing import locate, public
from tffs.kit.store.paging import Cursor
from tffs.plugin import DIRECTORY, Entry, Stat


async def peek(store: ObjectStore, folder: Location, count: int, prefix: str = "") -> list[Entry]:
    """The first `count` entries of a folder, or all if it has fewer. Its marker is named `""`."""
    cursor = Cursor(store, Listing(folder, False, prefix, limit=count))
    found: list[Entry] = []
    # A page may be short, or empty, and still not be the last.
    while len(found) < count and not cursor.exhausted:
        found += await cursor.advance()
    return found


async def is_folder(store: ObjectStore, at: Location) -> bool:
    if not at.bucket or await peek(store, at.as_folder(), 1) or not at.key:
        return True
    return await _is_real_folder(store, at)


async def _is_real_folder(store: ObjectStore, at: Location) -> bool:
    real = await store.retry(partial(store.real_folders, at))
    return real is not None and await store.retry(partial(real.exists, at.as_folder()))


async def stat(store: ObjectStore, url: str, *, version: object = None) -> Stat:
    """An object, if one has this very name; otherwise the folder."""
    at = locate(url, version)
    missing = errors.NotFoundError(f"{at}: no such file or folder")
    if not at.names_folder:
        try:
            return public(await store.retry(partial(store.head, at)))
        except errors.BucketNotFoundError:
            raise
        except errors.NotFoundError as error:
            missing = error
        except errors.PermissionDeniedError as denied:
            if found := await _stat_by_listing(store, at, denied):
                return found
    if at.revision is None and await is_folder(store, at):
        return DIRECTORY
    raise missing


async def _stat_by_listing(store: ObjectStore, at: Location, denied: OSError) -> Stat | None:
    """For a caller who may list objects, but not get them."""
    if at.revision is not None:
        raise denied
    try:
        found = await peek(store, at.with_key(""), 1, at.key)
    except errors.PermissionDeniedError:
        raise denied from None
    return public(found[0][1]) if found and found[0][0] == at.key else None


async def refuse_folder(store: ObjectStore, at: Location) -> None:
    """Given that there is no object at `at`, raise the better error if a folder is there."""
    with contextlib.suppress(errors.PermissionDeniedError, errors.NotFoundError):
        if at.revision is None and await is_folder(store, at):
            raise errors.IsDirectoryError(f"{at} is a folder, not a file") from None


async def require_folder(store: ObjectStore, at: Location) -> None:
    """Given that a listing of `at` was empty, raise unless it is an empty folder."""
    if not at.key or await _is_real_folder(store, at):
        return
    if key := at.key.removesuffix("/"):
        with contextlib.suppress(errors.NotFoundError, errors.PermissionDeniedError):
            await store.retry(partial(store.head, at.with_key(key)))
            raise errors.NotDirectoryError(f"{at} is a file, not a folder")
    raise errors.NotFoundError(f"{at}: no such file or folder")


async def create_dir(store: ObjectStore, url: str) -> None:
    if await _create(store, url) is not None:
        raise errors.AlreadyExistsError(f"{url} already exists")


async def makedirs(store: ObjectStore, url: str) -> None:
    found = await _create(store, url)
    if found is not None and not found.is_directory:
        raise errors.NotDirectoryError(f"{url} is a file, not a folder")


async def _create(store: ObjectStore, url: str) -> Stat | None:
    """Create the folder, unless something is there: then say what."""
    at = locate(url).as_folder()
    try:
        return await stat(store, url)
    except errors.NotFoundError:
        if not at.key:
            raise
    except errors.PermissionDeniedError:
        if not at.key:
            return DIRECTORY  # One who may only create cannot tell, and has nothing to make.
    store.check_name(at)
    if real := await store.retry(partial(store.real_folders, at)):
        await store.retry(partial(real.create, at))
        return None
    spec = WriteSpec(if_version=ABSENT if store.conditional_writes else None)
    with contextlib.suppress(errors.ConditionNotMetError):
        await store.retry(partial(store.put, at, Chunks(()), 0, spec))
    return None
