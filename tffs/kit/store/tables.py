"""The ops tables of a plugin for an object store, derived from the kit's coroutines."""

import functools
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, ParamSpec, TypeVar

from tffs import errors
from tffs.kit import loop
from tffs.kit.cache import CachedFile, block_cache
from tffs.kit.store import copying, deleting, folders, listing, reading, writing
from tffs.kit.store.contract import Location, ObjectStore, supplies
from tffs.kit.store.describing import locate, write_options
from tffs.kit.store.writing import ObjectWriter
from tffs.plugin import AsyncOps, FilesystemOps, Plugin, RandomAccessFileOps, WritableFileOps

P = ParamSpec("P")
T = TypeVar("T")


def object_store_plugin(
    schemes: tuple[str, ...],
    store: type[ObjectStore],
    init: Callable[[Mapping[str, Any]], ObjectStore],
) -> Plugin:
    """A whole plugin for `SCHEME://bucket/key`. `init` makes a `store` from a user's options."""

    def given(request: str, op: T) -> T | None:
        return op if supplies(store, request) else None

    return Plugin(
        schemes=schemes,
        filesystem=FilesystemOps(
            init=init,
            cleanup=lambda state: None,
            new_random_access_file=reading.open_object,
            new_writable_file=writing.new_writable_file,
            write_options=write_options,
            new_appendable_file=writing.new_appendable_file if store.conditional_writes else None,
            stat=_blocking(folders.stat),
            create_dir=_blocking(folders.create_dir),
            recursively_create_dir=_blocking(folders.makedirs),
            delete_file=_blocking(deleting.delete_file),
            delete_dir=_blocking(deleting.delete_dir),
            rename_file=given("move", _blocking(copying.rename)),
            copy_file=given("copy", _blocking(copying.copy)),
            concatenate=given("compose", _blocking(copying.concatenate)),
            update_metadata=given("update", _blocking(copying.update_metadata)),
            sign_url=given("sign", _sign_url),
            create_bucket=given("create_bucket", _blocking(_create_bucket)),
            delete_bucket=given("delete_bucket", _blocking(_delete_bucket)),
            real_name=lambda state, url: f"{state.endpoint}/{url.partition('://')[2]}",
            flush_caches=_flush_caches,
        ),
        random_access_file=RandomAccessFileOps(
            read=CachedFile.read,
            read_into=CachedFile.read_into,
            stat=CachedFile.stat,
            cleanup=CachedFile.close,
        ),
        writable_file=WritableFileOps(
            append=ObjectWriter.append,
            tell=ObjectWriter.tell,
            sync=ObjectWriter.publish,
            close=ObjectWriter.publish,
            cleanup=ObjectWriter.cleanup,
        ),
        asynchronous=AsyncOps(
            stat=folders.stat,
            read=reading.read,
            write=writing.write,
            list_pages=listing.list_pages,
            delete_many=deleting.delete_many,
            copy=given("copy", copying.copy),
        ),
        implicit_folders=True,
        flat_keys=True,
        threads=64,
    )


def _blocking(op: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    @functools.wraps(op)
    def call(*args: P.args, **keywords: P.kwargs) -> T:
        return loop.run(op(*args, **keywords))

    return call


def _flush_caches(store: ObjectStore) -> None:
    with (cache := block_cache()).lock:
        cache.forget()


def _sign_url(
    store: ObjectStore, url: str, seconds: int, *, method: str = "GET", version: object = None
) -> str:
    if not 0 < seconds <= 7 * 86400:
        raise errors.InvalidArgumentError(f"{url}: a signed URL lasts from 1 second to 7 days")
    return store.sign(locate(url, version), seconds, method)


def _bucket(url: str) -> Location:
    at = locate(url)
    if at.key or not at.bucket:
        raise errors.InvalidArgumentError(f"{url} does not name a bucket")
    return at


async def _create_bucket(store: ObjectStore, url: str, **options: Any) -> None:
    await store.retry(functools.partial(store.create_bucket, _bucket(url), options))


async def _delete_bucket(store: ObjectStore, url: str) -> None:
    await store.retry(functools.partial(store.delete_bucket, _bucket(url)))
