"""The operations that are also coroutines. They may be awaited on any event loop."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from tffs import errors
from tffs.dispatch.binding import NO_OPTIONS, Options
from tffs.kit import loop
from tffs.plugin import Bytes, Stat
from tffs.plugin.values import as_bytes

if TYPE_CHECKING:
    from tffs.dispatch.operations import Filesystem

T = TypeVar("T")


class AsyncFilesystem:
    """Uses the plugin's coroutines, and runs its blocking ops in a pool where it has none."""

    def __init__(self, fs: "Filesystem") -> None:
        self._fs, self._binding = fs, fs.binding

    def offload(self, job: Callable[..., T], *args: Any, **keywords: Any) -> Awaitable[T]:
        """Run one of the filesystem's blocking operations."""
        return loop.offload(self._fs.pool, partial(job, *args, **keywords))

    async def stat(self, url: str, **options: Any) -> Stat:
        if not self._binding.has("async.stat"):
            return await self.offload(self._fs.stat, url, **options)
        found: Stat = await self._call("async.stat", url, (), options)
        return found

    async def read(
        self, url: str, start: int = 0, stop: int | None = None, **options: Any
    ) -> bytes:
        """What slicing the file's content would give."""
        raw = options.pop("raw", False)
        if self._binding.has("async.read"):
            stat, data = await self.read_stored(url, start, stop, **options)
            if raw or stat.encoding != "gzip":
                return data

        def read() -> bytes:
            with self._fs.open_reader(url, raw=raw, **options) as reader:
                return reader.read_range(start, stop)

        return await self.offload(read)

    async def read_stored(
        self, url: str, start: int = 0, stop: int | None = None, **options: Any
    ) -> tuple[Stat, bytes]:
        """A slice of the stored bytes, and the version that they came from."""

        def read() -> tuple[Stat, bytes]:
            with self._fs.open_reader(url, raw=True, **options) as reader:
                return reader.stat(), reader.read_range(start, stop)

        if not self._binding.has("async.read"):
            return await self.offload(read)
        found: tuple[Stat, bytes] = await self._call("async.read", url, (start, stop), options)
        return found

    async def write(
        self, url: str, data: Bytes, *, hints: Options = NO_OPTIONS, **options: Any
    ) -> None:
        if self._binding.has("async.write"):
            await self._call("async.write", url, (as_bytes(data),), options, hints)
        else:
            await self.offload(self._fs.write, url, data, hints=hints, **options)

    async def copy_file(
        self, source: str, target: str, *, hints: Options = NO_OPTIONS, **options: Any
    ) -> None:
        if self._binding.has("async.copy"):
            await self._call("async.copy", source, (self._binding.name(target),), options, hints)
        else:
            await self.offload(self._fs.copy_file, source, target, hints=hints, **options)

    async def delete_many(self, doomed: Sequence[tuple[str, Stat]]) -> Sequence[OSError | None]:
        """The plugin's own bulk delete. `delete_listed` serves every plugin."""
        named = [(self._binding.name(url), stat) for url, stat in doomed]
        results: Sequence[OSError | None] = await loop.bridge(
            self._binding.invoke("async.delete_many", doomed[0][0], (named,))
        )
        return results

    async def _call(
        self,
        slot: str,
        url: str,
        args: tuple[Any, ...],
        options: Options,
        hints: Options = NO_OPTIONS,
    ) -> Any:
        try:
            return await loop.bridge(
                self._binding.call(slot, url, *args, options=options, hints=hints)
            )
        except OSError as error:
            raise errors.translate(error, url)  # noqa: B904 - translate sets the cause
