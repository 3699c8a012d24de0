"""Writable files on a store: replacing an object, and adding to one."""

import contextlib
import dataclasses
import time
from functools import partial
from typing import Any

from tffs import errors
from tffs.kit import checksum, loop
from tffs.kit.chunks import Chunks
from tffs.kit.pool import Pool
from tffs.kit.store import reading
from tffs.kit.store.contract import ABSENT, Location, ObjectStore, WriteSpec, supplies
from tffs.kit.store.deleting import delete_version
from tffs.kit.store.describing import commit, locate_file, requiring, write_spec
from tffs.kit.store.uploading import PART_SIZE, Draft
from tffs.kit.temporary import temporary_name
from tffs.plugin import Bytes, Stat

_SECONDS_BETWEEN_WRITES = 1  # Services take no more to one name.

_streamers = Pool(8)


class ObjectWriter:
    """A handle for `WritableFileOps`. `base` is the published version that it adds to."""

    def __init__(
        self, store: ObjectStore, at: Location, spec: WriteSpec, base: Stat | None = None
    ) -> None:
        self._store, self._at, self._spec, self._base = store, at, spec, base
        self._draft = None if base else Draft(store, at, spec)
        self._size = base.size if base else 0
        self._next_write = 0.0

    def append(self, data: Bytes) -> None:
        if data:
            (self._draft or self._start_addition()).append(data)
            self._size += len(data)

    def tell(self) -> int:
        return self._size

    def publish(self) -> None:
        draft, base = self._draft, self._base
        if draft is None:
            return
        time.sleep(max(self._next_write - time.monotonic(), 0))
        try:
            written = draft.commit()
            if base and draft.at != self._at:
                written = loop.run(self._join(base, draft.at, written))
        except errors.ConditionNotMetError as error:
            if base is None:
                raise
            raise errors.AbortedError(
                f"{self._at} was changed by another writer, so these bytes were not appended"
            ) from error
        self._draft, self._base = None, written._replace(size=self._size)
        self._next_write = time.monotonic() + _SECONDS_BETWEEN_WRITES

    def cleanup(self) -> None:
        if self._draft:
            self._draft.abort()

    def _start_addition(self) -> Draft:
        store, base = self._store, self._base
        assert base is not None
        if base.encoding or "content_encoding" in self._spec.headers:
            raise errors.FailedPreconditionError(f"{self._at}: cannot append to an encoded object")
        if base.version is None and store.conditional_writes:
            raise errors.InternalError(f"{self._at}: the service did not say what it had stored")
        if supplies(type(store), "compose") and base.size >= store.least_composed_size:
            folder = self._at.key[: self._at.key.rfind("/") + 1]
            spec = WriteSpec(extras=self._spec.extras, part_size=self._spec.part_size)
            self._draft = Draft(store, self._at.with_key(folder + temporary_name()), spec)
            return self._draft
        self._draft = Draft(store, self._at, self._upon(base))
        old = reading.open_object(store, str(self._at))
        try:
            for offset in range(0, old.stat().size, PART_SIZE):
                self._draft.append(old.read(offset, PART_SIZE))
        finally:
            old.close()
        return self._draft

    def _upon(self, base: Stat) -> WriteSpec:
        spec = dataclasses.replace(self._spec, size_hint=None, if_version=None)
        return requiring(spec, base.version) if self._store.conditional_writes else spec

    async def _join(self, base: Stat, addition_at: Location, addition: Stat) -> Stat:
        spec, sources = self._upon(base), [(self._at, base), (addition_at, addition)]
        try:
            join = partial(self._store.compose, self._at, sources, spec)
            return await commit(self._store, self._at, spec, join)
        except errors.NotFoundError as error:  # The base version has gone.
            raise errors.ConditionNotMetError(str(error)) from error
        finally:
            with contextlib.suppress(errors.OpError):
                await delete_version(self._store, addition_at, addition.version)


def new_writable_file(
    store: ObjectStore,
    url: str,
    *,
    exclusive: bool = False,
    like: Stat | None = None,
    mtime_ns: int | None = None,
    size_hint: int | None = None,
    **options: Any,
) -> ObjectWriter:
    at = locate_file(store, url)
    spec = write_spec(
        store, at, options, exclusive=exclusive, like=like, mtime_ns=mtime_ns, size_hint=size_hint
    )
    return ObjectWriter(store, at, spec)


def new_appendable_file(store: ObjectStore, url: str, **options: Any) -> ObjectWriter:
    at = locate_file(store, url)
    try:
        base = loop.run(store.retry(partial(store.head, at)))
    except errors.NotFoundError:
        base = None
    kept = loop.run(store.retry(partial(store.kept_options, at, base))) if base else {}
    spec = write_spec(store, at, {**kept, **options}, like=base)
    version = base.version if base else ABSENT
    if spec.if_version not in (None, version):
        raise errors.ConditionNotMetError(f"{at} is not at version {spec.if_version}")
    return ObjectWriter(store, at, requiring(spec, version), base)


async def write(
    store: ObjectStore,
    url: str,
    data: Bytes,
    *,
    exclusive: bool = False,
    like: Stat | None = None,
    mtime_ns: int | None = None,
    **options: Any,
) -> None:
    at = locate_file(store, url)
    spec = write_spec(
        store, at, options, exclusive=exclusive, like=like, mtime_ns=mtime_ns, size_hint=len(data)
    )
    if len(data) > PART_SIZE:
        await loop.offload(_streamers, partial(_stream, Draft(store, at, spec), data))
    else:
        body = Chunks((data,))
        await commit(store, at, spec, partial(store.put, at, body, checksum.crc32c(body), spec))


def _stream(draft: Draft, data: Bytes) -> None:
    try:
        draft.append(data)
        draft.commit()
    finally:
        draft.abort()
