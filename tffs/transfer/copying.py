"""Carrying out the steps that concern one file, between any two filesystems."""

from collections.abc import Callable
from typing import Any

from tffs import errors
from tffs.dispatch import Filesystem
from tffs.dispatch.deleting import delete_one
from tffs.dispatch.handles import decoded, pump
from tffs.kit.pool import Pool, check_cancelled
from tffs.plugin import Stat
from tffs.transfer import bandwidth
from tffs.transfer.comparing import compare, mtime_ns
from tffs.transfer.steps import Action, Rules, Step

SMALL = 8 << 20
"""A file up to this size is read whole, then written."""

_TRIES = 3
"""Damage to a stream shows only at its end, and the copy then starts over."""

streams = Pool(4)
"""For larger files, each of which is itself moved in parallel pieces."""


class FileCopy:
    """One COPY or COMPARE step. Each way to run it gives the step as it turned out."""

    def __init__(
        self,
        step: Step,
        source: Filesystem,
        target: Filesystem,
        rules: Rules,
        count_bytes: Callable[[int], object],
    ) -> None:
        self._step, self._source, self._target, self._rules = step, source, target, rules
        self._count_bytes = count_bytes
        self._keeps_encoding = target.binding.takes("new_writable_file", "like")
        self._options = dict(rules.options)
        if rules.existing != "replace" and target.binding.takes("new_writable_file", "exclusive"):
            self._options["exclusive"] = True
        self.is_small = step.stat.size <= SMALL and not step.stat.is_special
        self.stays_in_service = source is target and source.binding.has("async.copy")

    @property
    def suits_the_loop(self) -> bool:
        """Whether `run_async` can do it, with no thread of its own."""
        rules = self._rules
        if self._step.action is Action.COMPARE or rules.move or rules.dry_run or self._must_look:
            return False
        remote = self._source.binding.has("async.read") or self._target.binding.has("async.write")
        return self.stays_in_service or (self.is_small and remote)

    async def run_async(self) -> Step:
        step = self._step
        try:
            if self.stays_in_service:
                hints = {"like": step.stat}
                await self._source.aio.copy_file(
                    step.source, step.target, hints=hints, **self._options
                )
                self._count_bytes(step.stat.size)
                return step
            if rate := self._rules.bandwidth_limit:
                import asyncio

                await asyncio.sleep(bandwidth.book(step.stat.size, rate))
            found, data = await self._source.aio.read_stored(step.source, 0, SMALL + 1)
            if len(data) > SMALL or (found.encoding and not self._keeps_encoding):
                from tffs.kit import loop

                return await loop.offload(streams, self.run)
            await self._target.aio.write(
                step.target, data, hints=self._hints(found), **self._options
            )
        except errors.AlreadyExistsError as error:
            return self._already_there(error)
        self._count_bytes(len(data))
        return step

    def run(self) -> Step:
        step, rules = self._step, self._rules
        if step.action is Action.COMPARE and self._is_unchanged():
            return step._replace(action=Action.UNCHANGED)
        try:
            if self._must_look and self._target_exists():
                raise errors.AlreadyExistsError(f"{step.target} already exists")
            if rules.dry_run:
                self._count_bytes(step.stat.size)
            elif rules.move:
                step = step._replace(stat=self._move())
            else:
                self._copy()
        except errors.AlreadyExistsError as error:
            return self._already_there(error)
        return step if step.action is Action.COPY else step._replace(action=Action.COPY)

    @property
    def _must_look(self) -> bool:
        """Whether to ask if the target exists: the write cannot tell, or would tell too late."""
        if self._rules.existing == "replace":
            return False
        return "exclusive" not in self._options or self._rules.dry_run or not self.is_small

    def _target_exists(self) -> bool:
        try:
            return self._target.exists(self._step.target)
        except errors.PermissionDeniedError:
            if "exclusive" not in self._options:
                raise
            return False

    def _already_there(self, error: OSError) -> Step:
        if self._rules.existing != "skip":
            raise error
        return self._step._replace(action=Action.UNCHANGED)

    def _hints(self, opened: Stat) -> dict[str, Any]:
        # A listing or a stat may say more of this version than its download did.
        listed = self._step.stat
        described = listed.metadata is not None and listed.version == opened.version
        like = listed if described else opened
        if like.metadata is None and like.version and self._keeps_encoding:
            like = like._replace(metadata=listed.metadata)
        return {
            "like": like,
            "size_hint": opened.size,
            "mtime_ns": (mtime_ns(like) or None) if self._rules.keep_mtime else None,
            "follow_link": self._step.root is None,
        }

    def _progress(self, count: int) -> None:
        check_cancelled()
        if self._rules.bandwidth_limit and not self.stays_in_service:
            bandwidth.pace(count, self._rules.bandwidth_limit)
        self._count_bytes(count)

    def _copy(self) -> Stat:
        """Gives the version that was copied."""
        step, source = self._step, self._source
        native = source is self._target and source.binding.has("copy_file")
        # Before a move's source goes, the copy must be on disk, which only `sync` promises.
        if native and (self.stays_in_service or not self._rules.move):
            hints = self._hints(step.stat) | {"progress": self._progress}
            source.copy_distinct(step.source, step.target, hints=hints, **self._options)
            return step.stat
        for _ in range(_TRIES - 1):
            try:
                return self._stream()
            except errors.DataLossError as error:
                if not error.transient or step.stat.is_special:
                    raise
        return self._stream()

    def _stream(self) -> Stat:
        step, moved = self._step, [0]

        def progress(count: int) -> None:
            moved[0] += count
            self._progress(count)

        with self._source.open_reader(step.source, raw=True) as stored:
            opened = stored.stat()
            reader = stored if self._keeps_encoding else decoded(stored)
            hints = self._hints(opened)
            try:
                with self._target.open_writer(step.target, hints=hints, **self._options) as writer:
                    pump(reader, writer, progress)
                    if self._rules.move and writer.can_sync:
                        writer.sync()
            except OSError:
                self._count_bytes(-moved[0])
                raise
        return opened

    def _move(self) -> Stat:
        """Gives the version that was moved."""
        step, source = self._step, self._source
        if step.stat.is_link and source.real_name(step.source) == self._target.real_name(
            step.target
        ):
            raise errors.FailedPreconditionError(
                f"{step.source} and {step.target} are the same file"
            )
        may_rename = source is self._target and not self._rules.options
        if may_rename and source.rename_natively(step.source, step.target, **self._options):
            self._count_bytes(step.stat.size)
            return step.stat
        copied = self._copy()
        if self._rules.delete_last:
            return copied
        if error := delete_one(source, step.source, copied, unchanged_only=True):
            raise error
        return copied

    def _is_unchanged(self) -> bool:
        step = self._step
        assert step.other is not None
        ours = _described(self._source, step.source, step.stat)
        theirs = _described(self._target, step.target, step.other)
        kept = self._target.binding.takes("new_writable_file", "mtime_ns")
        if (
            verdict := compare(ours, theirs, self._rules, times_are_kept=kept)
        ) is not Action.COMPARE:
            return verdict is Action.UNCHANGED
        raw = ours.encoding == theirs.encoding
        source_crc32c = content_crc32c(self._source, step.source, ours, raw=raw)
        return source_crc32c == content_crc32c(self._target, step.target, theirs, raw=raw)


def _described(fs: Filesystem, url: str, listed: Stat) -> Stat:
    """Some stores' listings leave out the metadata and the checksum."""
    return fs.stat(url) if listed.version and listed.metadata is None else listed


def content_crc32c(fs: Filesystem, url: str, stat: Stat, *, raw: bool) -> int:
    """The checksum of a file's content or, with `raw`, its stored bytes. Reads it if it must."""
    from tffs.kit.checksum import crc32c

    if stat.crc32c is not None and (raw or not stat.encoding):
        return stat.crc32c
    with fs.open_reader(url, raw=raw) as reader:
        return crc32c(reader.blocks())
