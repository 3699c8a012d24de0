"""Deleting objects. Each delete names the version that it means, so a repeat harms no newer one."""

import asyncio
import contextlib
import itertools
from collections.abc import Sequence
from functools import partial

from tffs import errors
from tffs.kit import loop
from tffs.kit.store import folders
from tffs.kit.store.contract import Location, ObjectStore
from tffs.kit.store.describing import locate
from tffs.plugin import Stat

# Either way that version has gone: by this request's lost twin, or by another writer.
_GONE = (errors.NotFoundError, errors.ConditionNotMetError)
_AT_ONCE = 128

_Doomed = tuple[Location, str | None]


async def delete_version(store: ObjectStore, at: Location, version: str | None) -> None:
    with contextlib.suppress(*_GONE):
        await store.retry(partial(store.delete, at, version))


async def delete_file(store: ObjectStore, url: str, *, version: object = None) -> None:
    at = locate(url, version)
    if at.names_folder:
        await folders.refuse_folder(store, at)
        raise errors.NotFoundError(f"{at}: no such file")
    try:
        live = await store.retry(partial(store.head, at))
    except errors.PermissionDeniedError:
        await store.delete(at, None)  # With no version to name, it cannot safely be retried.
    except errors.NotFoundError:
        await folders.refuse_folder(store, at)
        raise
    else:
        await delete_version(store, at, live.version)


async def delete_dir(store: ObjectStore, url: str) -> None:
    at = locate(url).as_folder()
    if not at.key:
        raise errors.FailedPreconditionError(f"{at} is a bucket; `tffs rb` removes buckets")
    found = await folders.peek(store, at, 2)
    if any(name for name, _ in found):
        raise errors.FailedPreconditionError(f"{at}: the folder is not empty")
    real = await store.retry(partial(store.real_folders, at))
    if not found:
        await folders.require_folder(store, locate(url))
    for _, marker in found:
        if marker.size:
            raise errors.FailedPreconditionError(f"{at}: the folder's own object holds data")
        await delete_version(store, at, marker.version)
    if real:
        with contextlib.suppress(errors.NotFoundError):
            await store.retry(partial(real.delete, at))


async def delete_many(
    store: ObjectStore, doomed: Sequence[tuple[str, Stat]]
) -> list[OSError | None]:
    places = [locate(url) for url, _ in doomed]
    failures: dict[Location, errors.OpError] = {}
    objects = [
        (at, stat.version)
        for at, (_, stat) in zip(places, doomed, strict=True)
        if at.key and (stat.version or not stat.is_directory or not store.conditional_writes)
    ]
    # Small batches answer sooner, as a service works through each one in turn.
    size = min(store.delete_batch_size, max(len(objects) // 20, 10))
    batches = []
    for _, group in itertools.groupby(objects, lambda pair: pair[0].bucket):
        members = list(group)
        batches += [members[index : index + size] for index in range(0, len(members), size)]
    await loop.gather(partial(_delete_batch, store, failures), batches, _AT_ONCE)
    emptied = [at for at in places if at.key.endswith("/")]
    await loop.gather(partial(_delete_real_folder, store, failures), emptied, _AT_ONCE)
    return [failures.get(at) for at in places]


async def _delete_real_folder(
    store: ObjectStore, failures: dict[Location, errors.OpError], at: Location
) -> None:
    try:
        if real := await store.retry(partial(store.real_folders, at)):
            await store.retry(partial(real.delete, at))
    except errors.NotFoundError:
        pass
    except errors.OpError as error:
        failures[at] = error


async def _delete_batch(
    store: ObjectStore, failures: dict[Location, errors.OpError], batch: list[_Doomed]
) -> None:
    async def attempt() -> None:
        try:
            if len(batch) == 1:
                await store.delete(*batch[0])
            results = await store.delete_batch(batch) if len(batch) > 1 else [None]
        except (errors.UnimplementedError, errors.InvalidArgumentError):
            if len(batch) == 1:
                raise
            # Not every compatible service takes batches.
            await asyncio.gather(*(_delete_batch(store, failures, [one]) for one in batch))
            return
        except _GONE:
            if len(batch) > 1:
                raise
            return
        again = [(one, e) for one, e in zip(batch, results, strict=True) if e and e.transient]
        for (at, _), error in zip(batch, results, strict=True):
            if error and not error.transient and not isinstance(error, _GONE):
                failures[at] = error
        batch[:] = [one for one, _ in again]
        if again:
            raise again[0][1]

    try:
        await store.retry(attempt)
    except errors.OpError as error:
        for at, _ in batch:
            named = error.message.startswith(f"{at}:")
            failures[at] = error if named else type(error)(f"{at}: not deleted: {error}")
