"""Copying and joining objects inside the service."""

import asyncio
import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

from tffs import errors
from tffs.kit import loop
from tffs.kit.store import Location, ObjectStore, WriteSpec
from tffs.kit.store.describing import WRITE_ID, commit, requiring
from tffs.kit.store.uploading import MOST_PARTS
from tffs.plugin import Stat
from tffs_s3 import headers, uploads
from tffs_s3.api import Api
from tffs_s3.refusals import ConflictError, fields_of

LARGEST_COPY = 5 << 30
_PART_SIZE = 512 << 20
_PARTS_AT_ONCE = 32

Sources = Sequence[tuple[Location, Stat]]
_Span = tuple[Location, Stat, int, int]


async def copy(
    api: Api, source: Location, stat: Stat, target: Location, spec: WriteSpec, inherit: bool
) -> Stat:
    """In one request, so at most `LARGEST_COPY` bytes."""
    sent = headers.copying_from(source, stat) | headers.conditions(spec)
    if inherit:
        sent |= headers.storing(target, spec)
    else:
        sent |= headers.describing(target, spec) | {"x-amz-metadata-directive": "REPLACE"}
    if "tagging" in spec.extras:
        sent["x-amz-tagging-directive"] = "REPLACE"
    if api.settings.sends_crc32c:
        sent["x-amz-checksum-algorithm"] = "CRC32C"
    subject = f"{source} -> {target}"
    response = await api.send("PUT", target, None, sent, subject=subject, slow=True)
    result = fields_of(api.document(response, subject, "CopyObject"))
    copied = uploads.written(target, stat.size, result, spec)
    if stat.crc32c is not None and copied.crc32c not in (None, stat.crc32c):
        raise errors.DataLossError(f"{subject}: the copy's CRC32C is not that of the source")
    return copied


async def join(
    store: ObjectStore, api: Api, at: Location, sources: Sources, spec: WriteSpec
) -> Stat:
    """One multipart upload, whose parts are copied from the sources."""
    size = sum(stat.size for _, stat in sources)
    spans = list(_spans(sources, max(_PART_SIZE, size // (MOST_PARTS // 2))))
    if len(spans) > MOST_PARTS:
        raise store.lacks(at, f"join more than {MOST_PARTS} parts")
    if WRITE_ID not in spec.metadata:
        spec = requiring(spec, spec.if_version)
    crc32c = sources[0][1].crc32c if len(sources) == 1 else None
    # A task of its own, since an upload whose start was cut off could never be aborted.
    starting = asyncio.create_task(store.retry(partial(uploads.start, api, at, spec)))

    async def copy_part(numbered: tuple[int, _Span]) -> None:
        await store.retry(partial(upload.copy, numbered[0], *numbered[1]))

    try:
        upload = await asyncio.shield(starting)
        await loop.gather(copy_part, enumerate(spans, 1), _PARTS_AT_ONCE)
        return await commit(store, at, spec, partial(upload.complete, size, crc32c))
    except BaseException as error:
        with contextlib.suppress(errors.OpError):
            await dataclasses.replace(store.retry, retries=4)((await starting).abort)
        if isinstance(error, uploads.MustRestartError):  # These parts can be had again.
            raise ConflictError(str(error)) from error
        raise


def _spans(sources: Sources, most: int) -> Iterator[_Span]:
    """Each source in equal shares, so that none is left too small to be a part."""
    for source, stat in [pair for pair in sources if pair[1].size] or sources[:1]:
        count = max(-(-stat.size // most), 1)
        for start, stop in pairwise(stat.size * share // count for share in range(count + 1)):
            yield source, stat, start, stop
