"""The object-store kit for a store that is written as ordinary blocking code."""

import abc
import concurrent.futures
import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, TypeVar

from tffs import errors
from tffs.kit import checksum, loop
from tffs.kit.cache.blocks import Block, block_cache
from tffs.kit.chunks import Body, Chunks
from tffs.kit.pool import Pool
from tffs.kit.store import (
    Download,
    Listing,
    Location,
    ObjectStore,
    Page,
    WriteSpec,
    object_store_plugin,
    reading,
    writing,
)
from tffs.plugin import Bytes, Entry, Plugin, Stat

T = TypeVar("T")

_PAGE = 1000
_LEAST_TO_CACHE = 1 << 20


class BlockingStore(abc.ABC):
    """Objects at `SCHEME://bucket/key`. Methods are called from many threads at once.

    Keys are only text; one that ends in a slash keeps an empty folder. Raise FileNotFoundError
    for what is absent, and ConnectionError or TimeoutError for what is worth another try.
    """

    @abc.abstractmethod
    def get(self, bucket: str, key: str) -> bytes:
        """The whole object."""

    @abc.abstractmethod
    def put(self, bucket: str, key: str, data: bytes) -> object:
        """Create or replace the object, whole or not at all."""

    @abc.abstractmethod
    def list(self, bucket: str, prefix: str, start: str) -> Iterable[Entry]:
        """`(key, Stat)` for the keys that begin with `prefix`, from `start` on, sorted.

        Often only the first few are taken. Only objects with a `Stat.version` are cached.
        """

    @abc.abstractmethod
    def delete(self, bucket: str, key: str) -> object:
        """Delete the object. It may already have gone."""

    def get_range(self, bucket: str, key: str, start: int, stop: int | None) -> tuple[Stat, bytes]:
        """Optional: the object's `Stat`, with a version, and `[start:stop]` of that version.

        A negative `start` counts from the end. With this, a read fetches only the blocks it needs.
        """
        raise NotImplementedError

    def close(self) -> None:
        """Optional: called once, when the store is no longer used."""
        return


def blocking_store_plugin(
    schemes: tuple[str, ...], store: type[BlockingStore], *, threads: int = 32
) -> Plugin:
    """A whole plugin. A user's options go to `store` as keywords; `threads` calls run at once."""
    ranged = store.get_range is not BlockingStore.get_range

    def init(options: Mapping[str, Any]) -> _Adapter:
        import inspect

        parameters = inspect.signature(store).parameters
        if not any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
            errors.check_options(options, parameters, f"{schemes[0]}://")
        return _Adapter(f"{schemes[0]}://", store(**options), Pool(threads), ranged)

    plugin = object_store_plugin(schemes, _Adapter, init)
    assert plugin.filesystem and plugin.asynchronous
    return dataclasses.replace(
        plugin,
        filesystem=dataclasses.replace(
            plugin.filesystem, new_writable_file=_new_writable_file, cleanup=_Adapter.close
        ),
        asynchronous=dataclasses.replace(
            plugin.asynchronous, write=_write, read=reading.read if ranged else _read_whole
        ),
    )


# The store keeps only bytes. These take no options or hints, so that metadata is refused instead
# of dropped, and an encoded source arrives decoded.
def _new_writable_file(store: ObjectStore, url: str) -> writing.ObjectWriter:
    return writing.new_writable_file(store, url)


async def _write(store: ObjectStore, url: str, data: Bytes) -> None:
    await writing.write(store, url, data)


async def _read_whole(
    store: ObjectStore, url: str, start: int, stop: int | None
) -> tuple[Stat, bytes]:
    """The kit would fetch some slices block by block, and each block would cost the whole."""
    stat, data = await reading.read(store, url, 0, None)
    return stat, data[start:stop]


class _Adapter(ObjectStore):
    """Runs each of the kit's requests in a thread."""

    conditional_writes = False

    def __init__(self, endpoint: str, store: BlockingStore, pool: Pool, ranged: bool) -> None:
        self.endpoint, self._store, self._pool, self._ranged = endpoint, store, pool, ranged

    def close(self) -> None:
        self._store.close()

    async def get(self, at: Location, start: int, stop: int | None, pin: str | None) -> Download:
        if self._ranged:  # The kit compares the version with its pin.
            return await self._run(at, partial(self._get_range, at, start, stop))
        return await self._run(at, partial(self._get_whole, at))

    async def head(self, at: Location, pin: str | None = None) -> Stat:
        return await self._run(at, partial(self._head, at, pin))

    async def put(self, at: Location, body: Body, crc32c: int, spec: WriteSpec) -> Stat:
        def put() -> Stat:
            data = b"".join(body)
            # A cancelled writer empties its spool, and that must not be stored as the object.
            if len(data) != body.size or checksum.crc32c((data,)) != crc32c:
                raise errors.DataLossError(f"{at}: the bytes changed before they were stored")
            self._store.put(at.bucket, at.key, data)
            return Stat(len(data))

        return await self._run(at, put)

    async def list_page(self, listing: Listing) -> Page:
        return await self._run(listing.folder, partial(self._page, listing))

    async def delete(self, at: Location, pin: str | None) -> None:
        def delete() -> None:
            if pin is not None:
                self._head(at, pin)
            self._store.delete(at.bucket, at.key)

        try:
            await self._run(at, delete)
        except errors.OpError as error:
            # With no version to check, a repeat could delete what was written in between.
            error.transient = error.transient and pin is not None
            raise

    async def _run(self, at: Location, job: Callable[[], T]) -> T:
        if at.revision is not None:
            raise self.lacks(at, "reach past versions")
        try:
            return await loop.offload(self._pool, job)
        except OSError as error:
            raise errors.translate(error, str(at))  # noqa: B904 - translate sets the cause

    def _entries(self, at: Location, prefix: str, start: str) -> Iterator[Entry]:
        previous = None
        for key, stat in self._store.list(at.bucket, prefix, start):
            if not key.startswith(prefix) or (previous is not None and key <= previous):
                raise errors.InternalError(
                    f"{at}: the store listed {key!r} out of order, or outside {prefix!r}"
                )
            previous = key
            if key >= start:
                is_marker = key.endswith("/") and not stat.size
                yield key, stat._replace(is_directory=True) if is_marker else stat

    def _head(self, at: Location, pin: str | None = None) -> Stat:
        # Taking two shows up an unsorted listing, which would otherwise pass for an absence.
        stat = dict(itertools.islice(self._entries(at, at.key, at.key), 2)).get(at.key)
        if stat is None:
            raise errors.NotFoundError(f"{at}: no such file")
        if pin not in (None, stat.version):
            raise errors.ConditionNotMetError(f"{at} is no longer at version {pin}")
        return stat

    def _page(self, listing: Listing) -> Page:
        at, most = listing.folder, listing.limit or _PAGE
        start = listing.token or at.key + max(listing.start, listing.prefix)
        objects: list[Entry] = []
        folders: dict[str, None] = {}
        for count, (key, stat) in enumerate(self._entries(at, at.key + listing.prefix, start)):
            name = key[len(at.key) :]
            folder = "" if listing.recursive else name[: name.find("/") + 1]
            if listing.end is not None and (folder or name) >= listing.end:
                break
            if count >= most:
                # "0" follows "/", so this skips the rest of a subfolder that is already named.
                token = f"{at.key}{folder[:-1]}0" if folder in folders else key
                return Page(objects, list(folders), token)
            if folder:
                folders[folder] = None
            else:
                objects.append((name, stat))
        return Page(objects, list(folders), None)

    def _get_range(self, at: Location, start: int, stop: int | None) -> Download:
        stat, data = self._store.get_range(at.bucket, at.key, start, stop)
        low, high, _ = slice(start, stop).indices(stat.size)
        if stat.version is None or len(data) != max(high - low, 0):
            raise errors.InternalError(
                f"{at}: get_range must give a Stat with a version, and exactly the bytes asked for"
            )
        return Download(stat, low, Chunks((data,)))

    def _get_whole(self, at: Location) -> Download:
        stat = self._head(at)
        key, cache = (self, at, stat.version), block_cache()
        with cache.lock:
            if block := cache.find(key, 0):
                return Download(stat, 0, block.data.result())
        data = Chunks((self._store.get(at.bucket, at.key),))
        # The bytes are known to be that version's only if it is still the live one.
        if stat.version and data.size >= _LEAST_TO_CACHE and self._head(at) == stat:
            held: concurrent.futures.Future[Chunks] = concurrent.futures.Future()
            held.set_result(data)
            with cache.lock:
                if not cache.find(key, 0) and cache.reserve(data.size, needed=False):
                    cache.add(Block(key, 0, data.size, held))
        return Download(stat._replace(size=data.size), 0, data)
