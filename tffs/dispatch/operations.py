"""Every filesystem operation, whether the plugin has it or tffs supplies the default."""

import contextlib
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from tffs import errors
from tffs.dispatch import handles, listing
from tffs.dispatch.binding import NO_OPTIONS, Binding, Options
from tffs.dispatch.deleting import delete_listed
from tffs.dispatch.handles import Reader, Writer
from tffs.dispatch.parallel import map_blocking
from tffs.plugin import DIRECTORY, Bytes, Entry, Plugin, Query, Stat, urls
from tffs.plugin.values import as_bytes

if TYPE_CHECKING:
    from tffs.dispatch.coroutines import AsyncFilesystem


class Filesystem:
    """One plugin with one set of options. The ops' contracts are in `tffs.plugin.tables`."""

    def __init__(self, scheme: str, plugin: Plugin, options: Options) -> None:
        self.scheme, self.plugin, self.options = scheme, plugin, dict(options)
        self.binding = Binding(scheme, plugin, options)
        self.pool = self.binding.pool
        self._has, self._call = self.binding.has, self.binding.call

    def __repr__(self) -> str:
        return f"<tffs filesystem {self.scheme}://>"  # Options can be secrets.

    def __reduce__(self) -> tuple[Any, ...]:
        from tffs.dispatch.registry import filesystem

        return functools.partial(filesystem, self.scheme, **self.options), ()

    @property
    def aio(self) -> "AsyncFilesystem":
        """The operations that are also coroutines."""
        return _async_class()(self)

    # Files

    def open_reader(self, url: str, *, raw: bool = False, **options: Any) -> Reader:
        """Open a file's content or, with `raw`, its stored bytes."""
        handle = self._call("new_random_access_file", url, options=options)
        assert self.plugin.random_access_file is not None
        stat = functools.partial(self.stat, url) if self._has("stat") else None
        reader = Reader(url, self.plugin.random_access_file, handle, stat)
        return reader if raw else handles.decoded(reader)

    def open_writer(
        self, url: str, *, append: bool = False, hints: Options = NO_OPTIONS, **options: Any
    ) -> Writer:
        slot = "new_appendable_file" if append else "new_writable_file"
        handle = self._call(slot, url, options=options, hints=hints)
        ops = self.plugin.writable_file
        assert ops is not None
        start = self.get_file_size(url) if append and not ops.tell and self.exists(url) else 0
        return Writer(url, ops, handle, start)

    def map(self, url: str) -> memoryview:
        """The whole file as a read-only view, which keeps its memory alive."""
        if not self._has("new_read_only_memory_region_from_file"):
            return memoryview(self.read(url))
        handle = self._call("new_read_only_memory_region_from_file", url)
        ops = self.plugin.read_only_memory_region
        assert ops and ops.data and ops.length and ops.cleanup
        try:
            return memoryview(ops.data(handle)).toreadonly()[: ops.length(handle)]
        finally:
            ops.cleanup(handle)

    def read(self, url: str, start: int = 0, stop: int | None = None, **options: Any) -> bytes:
        """What slicing the file's content would give."""
        if not self._has("async.read"):
            with self.open_reader(url, **options) as reader:
                return reader.read_range(start, stop)
        from tffs.kit import loop

        try:
            return loop.run(self.aio.read(url, start, stop, **options))
        except errors.NotFoundError:
            with contextlib.suppress(errors.PermissionDeniedError):
                if self.is_directory(url):
                    raise errors.IsDirectoryError(f"{url} is a folder, not a file") from None
            raise

    def write(self, url: str, data: Bytes, *, hints: Options = NO_OPTIONS, **options: Any) -> None:
        view = as_bytes(data)
        with self.open_writer(url, hints={"size_hint": len(view), **hints}, **options) as writer:
            writer.append(view)

    def copy_file(
        self, source: str, target: str, *, hints: Options = NO_OPTIONS, **options: Any
    ) -> None:
        if self.real_name(source) == self.real_name(target):
            self.get_file_size(source)  # A missing source is the better complaint.
            raise errors.FailedPreconditionError(f"{source} and {target} are the same file")
        self.copy_distinct(source, target, hints=hints, **options)

    def copy_distinct(
        self, source: str, target: str, *, hints: Options = NO_OPTIONS, **options: Any
    ) -> None:
        """`copy_file`, for a caller who knows that the two are not one file."""
        if self._has("copy_file"):
            self._call("copy_file", source, self.binding.name(target), options=options, hints=hints)
            return
        with (
            self.open_reader(source) as reader,
            self.open_writer(target, hints=hints, **options) as writer,
        ):
            handles.pump(reader, writer, hints.get("progress"))

    def concatenate(self, target: str, sources: Sequence[str], **options: Any) -> None:
        if self._has("concatenate"):
            with contextlib.suppress(errors.UnimplementedError):
                self._call("concatenate", target, sources, options=options)
                return
        with self.open_writer(target, **options) as writer:
            for source in sources:
                with self.open_reader(source, raw=True) as reader:
                    handles.pump(reader, writer)

    def rename_natively(self, source: str, target: str, **options: Any) -> bool:
        """Rename with the plugin's own op. False if it has none that suits these paths."""
        try:
            self._call("rename_file", source, self.binding.name(target), options=options)
        except errors.UnimplementedError:
            return False
        return True

    # Looking

    def stat(self, url: str, **options: Any) -> Stat:
        if not self._has("stat"):
            return self._stat_by_opening(url)
        try:
            found: Stat = self._call("stat", url, options=options)
        except errors.NotDirectoryError as error:
            raise errors.NotFoundError(f"{url}: a file stands in its path") from error
        return found

    def find(self, url: str) -> Stat | None:
        """`stat`, or None if the path is absent."""
        try:
            return self.stat(url)
        except errors.NotFoundError:
            return None

    def exists(self, url: str) -> bool:
        if self._has("path_exists"):
            return bool(self._call("path_exists", url))
        return self.find(url) is not None

    def paths_exist(self, paths: Sequence[str]) -> list[bool]:
        if self._has("paths_exist") and paths:
            names = [self.binding.name(url) for url in paths]
            return list(self.binding.invoke("paths_exist", paths[0], (names,)))
        return list(map_blocking(self.pool, self.exists, list(paths)))

    def is_directory(self, url: str) -> bool:
        if self._has("is_directory"):
            return bool(self._call("is_directory", url))
        found = self.find(url)
        return found is not None and found.is_directory

    def get_file_size(self, url: str) -> int:
        if self._has("get_file_size"):
            return int(self._call("get_file_size", url))
        found = self.stat(url)
        if found.is_directory:
            raise errors.IsDirectoryError(f"{url} is a folder, not a file")
        return found.size

    def real_name(self, url: str) -> str:
        """A name that is equal for all spellings of one path, across filesystems."""
        name = self._call("real_name", url) if self._has("real_name") else urls.split(url)[1]
        return f"{self.plugin.schemes[0]}:{name}"

    def get_children(self, url: str) -> list[str]:
        """The bare names in a folder, sorted."""
        if self._has("get_children"):
            return sorted(self._call("get_children", url))
        return sorted({urls.bare(name) for name, _ in self.entries(url, Query(detail="kinds"))})

    def pages(self, url: str, query: Query) -> Iterator[list[Entry]]:
        """A folder's entries, sorted by name, fetched as they are needed."""
        return listing.pages(self.binding, self.stat, url, query)

    def entries(self, url: str, query: Query) -> Iterator[Entry]:
        """`pages`, one entry at a time."""
        return itertools.chain.from_iterable(self.pages(url, query))

    def _stat_by_opening(self, url: str) -> Stat:
        try:
            with self.open_reader(url, raw=True) as reader:
                return reader.stat()
        except errors.IsDirectoryError:
            return DIRECTORY
        except errors.NotFoundError:
            if not self._has("get_children"):
                raise
        self._call("get_children", url)
        return DIRECTORY

    # Folders

    def create_dir(self, url: str) -> None:
        if self._has("create_dir") or not self._has("new_writable_file"):
            self._call("create_dir", url)
        elif self.exists(url):
            raise errors.AlreadyExistsError(f"{url} already exists")

    def makedirs(self, url: str) -> None:
        if self._has("recursively_create_dir"):
            self._call("recursively_create_dir", url)
            return
        try:
            try:
                self.create_dir(url)
            except errors.NotFoundError:
                if urls.parent(url) in (url, ""):
                    raise
                self.makedirs(urls.bare(urls.parent(url)))
                self.create_dir(url)
        except errors.AlreadyExistsError:
            if not self.is_directory(url):
                raise errors.NotDirectoryError(f"{url} is a file, not a folder") from None

    # Deleting

    def delete_file(self, url: str, **options: Any) -> None:
        self._call("delete_file", url, options=options)

    def delete_dir(self, url: str) -> None:
        self._call("delete_dir", url)

    def delete_recursively(self, url: str) -> None:
        if self._has("delete_recursively"):
            self._call("delete_recursively", url)
            return
        failures = [error for _, error in delete_listed(self, self.tree(url)) if error]
        if failures:
            raise errors.combine(failures)

    def tree(self, url: str) -> Iterator[tuple[str, Stat]]:
        """The URL of a folder and of all below it; or of a file alone."""
        root, query = urls.as_folder(url), Query(recursive=True, detail="kinds", empty_folders=True)
        if not self.plugin.flat_keys and (own := self.stat(urls.bare(url))).is_link:
            yield urls.bare(url), own
            return
        try:
            for name, stat in self.entries(url, query):
                yield root + name, stat
        except errors.NotDirectoryError:
            yield url, self.stat(url)
        else:
            if namesake := self.namesake(url):
                yield url, namesake

    def namesake(self, folder: str) -> Stat | None:
        """On a flat store, the file that has the same name as a folder."""
        if folder.endswith("/") or not self.plugin.flat_keys:
            return None
        found = self.find(folder)
        return None if found is None or found.is_directory else found

    # Extras

    def flush_caches(self) -> None:
        if self._has("flush_caches"):
            self.binding.invoke("flush_caches", f"{self.scheme}://", ())

    def remove_abandoned_writes(self, folder: str) -> None:
        if self._has("remove_abandoned_writes"):
            self._call("remove_abandoned_writes", folder)

    def update_metadata(self, url: str, **changes: Any) -> Stat:
        found: Stat = self._call("update_metadata", url, options=changes)
        return found

    def sign_url(self, url: str, seconds: int, **options: Any) -> str:
        return str(self._call("sign_url", url, seconds, options=options))

    def create_bucket(self, url: str, **options: Any) -> None:
        self._call("create_bucket", url, options=options)

    def delete_bucket(self, url: str) -> None:
        self._call("delete_bucket", url)


@functools.cache
def _async_class() -> "type[AsyncFilesystem]":
    """Imported late, as asyncio is slow to load; and once, as even a repeated import is slow."""
    from tffs.dispatch.coroutines import AsyncFilesystem

    return AsyncFilesystem
