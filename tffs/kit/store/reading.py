"""Reading objects: one version, checked, in as few round trips as will do."""

from functools import partial

from tffs import errors
from tffs.kit import checksum, loop
from tffs.kit.cache import CachedFile
from tffs.kit.chunks import Chunks
from tffs.kit.pool import Pool
from tffs.kit.store import folders
from tffs.kit.store.contract import Download, Location, ObjectStore, supplies
from tffs.kit.store.describing import locate, public
from tffs.plugin import Stat

_FIRST_BLOCK = 1 << 20
_ONE_REQUEST = 8 << 20
_TRIES_FOR_A_WHOLE = 3

_assemblers = Pool(8)


def open_object(store: ObjectStore, url: str, *, version: object = None) -> CachedFile:
    """One request gives the size, the version and the first block."""

    async def first_block() -> Download:
        try:
            if at.key.endswith(".parquet"):  # Its readers begin with the footer.
                return await _download(store, at, -_FIRST_BLOCK, None)
            return await _download(store, at, 0, _FIRST_BLOCK)
        except errors.NotFoundError:
            await folders.refuse_folder(store, at)
            raise

    at = locate(url, version)
    return _cached(store, at, loop.run(first_block()))


async def read(
    store: ObjectStore, url: str, start: int, stop: int | None, *, version: object = None
) -> tuple[Stat, bytes]:
    at = locate(url, version)
    if start >= 0 and (stop is None or stop > start):
        first = await _download(store, at, start, min(stop or 1 << 62, start + _ONE_REQUEST))
    elif -_ONE_REQUEST <= start < 0 and stop is None:
        first = await _download(store, at, start, None)
    else:
        first = Download(await store.retry(partial(store.head, _as_object(at))), 0, Chunks(()))
    stat, offset, data = first
    low, high, _ = slice(start, stop).indices(stat.size)
    if low == offset and high - low == data.size:
        return public(stat), bytes(data)
    if low >= high or offset <= low <= high <= offset + data.size:
        return public(stat), b"".join(data.slice(low - offset, high - offset))
    whole = await loop.offload(_assemblers, partial(_assemble, store, at, first, low, high))
    return public(stat), whole


def _assemble(store: ObjectStore, at: Location, first: Download, low: int, high: int) -> bytes:
    def attempt() -> bytes:
        file = _cached(store, at, first)
        try:
            return file.read(low, high - low)
        finally:
            file.close()

    for _ in range(_TRIES_FOR_A_WHOLE - 1):
        try:
            return attempt()
        except errors.DataLossError:
            first = first._replace(data=Chunks(()))
    return attempt()


def _cached(store: ObjectStore, at: Location, first: Download) -> CachedFile:
    stat = public(first.stat)
    whole = first.data.size == stat.size
    # The store stands for the identity: another one's credentials may not reach these bytes.
    key = (store, at, stat.version) if stat.version else object()
    return CachedFile(
        str(at),
        key,
        stat,
        partial(_fetch, store, at, stat),
        in_hand=(first.offset, first.data),
        fetch_crc32c=None if whole else partial(_fetch_crc32c, store, at, stat),
        other_digests=supplies(type(store), "other_digest"),
    )


def _as_object(at: Location) -> Location:
    if not at.key:
        raise errors.IsDirectoryError(f"{at} is a bucket, not a file")
    return at


async def _download(store: ObjectStore, at: Location, start: int, stop: int | None) -> Download:
    """A range of whichever version is live. If that is all of it, it is verified."""

    async def attempt() -> Download:
        try:
            got = await store.get(at, start, stop, None)
        except errors.OutOfRangeError:
            stat = await store.head(at)
            if stat.size > max(start, 0):
                raise errors.UnavailableError(f"{at} changed while it was being opened") from None
            got = Download(stat, 0, Chunks(()))
        whole, stated = got.data.size == got.stat.size, got.stat.crc32c
        if whole and stated is not None and checksum.crc32c(got.data) != stated:
            raise checksum.damaged(at)
        if at.names_folder and not got.stat.size:
            raise errors.IsDirectoryError(f"{at} is a folder, not a file")
        return got

    _as_object(at)
    return await store.retry(attempt)


async def _fetch(store: ObjectStore, at: Location, stat: Stat, offset: int, n: int) -> Chunks:
    async def attempt() -> Chunks:
        found, start, data = await store.get(at, offset, offset + n, stat.version)
        if (found.version, found.size) != (stat.version, stat.size):
            raise _changed(at)
        if not start <= offset <= offset + n <= start + data.size:
            raise errors.UnavailableError(f"{at}: the reply lacks some of the bytes asked for")
        return data if data.size == n else Chunks(data.slice(offset - start, offset - start + n))

    try:
        return await store.retry(attempt)
    except (errors.NotFoundError, errors.ConditionNotMetError, errors.OutOfRangeError) as error:
        raise _changed(at) from error


async def _fetch_crc32c(
    store: ObjectStore, at: Location, stat: Stat
) -> int | checksum.Digest | None:
    try:
        found = await store.retry(partial(store.head, at, stat.version))
    except (errors.NotFoundError, errors.ConditionNotMetError) as error:
        raise _changed(at) from error
    if found.version != stat.version:
        raise _changed(at)
    return store.other_digest(found) if found.crc32c is None else found.crc32c


def _changed(at: Location) -> errors.AbortedError:
    return errors.AbortedError(f"{at}: the object changed while it was being read; open it again")
