"""The ops tables. Every slot defaults to `None`, and its contract stands beside it.

An op's first argument is the plugin's state, or the file's handle. Paths arrive as whole URLs
unless `translate_name` is set. Ops may be called from many threads at once, except that a
writable handle is used by one at a time. They may raise the errors of `tffs.errors`, or the
built-in kinds (`FileNotFoundError` and so on), which are translated.

A user's per-call options arrive as keywords, only when given, and one that the op does not take
is refused. *Hints* are keywords that tffs passes only to an op that names them as parameters.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tffs.plugin.values import Bytes, Entry, Query, Stat

INTERFACE_VERSION = (1, 0)
"""A new minor version adds slots. A new major version changes what existing ones mean."""


def _slot(arity: int) -> Any:
    """An empty slot whose op is called with `arity` positional arguments."""
    return field(default=None, metadata={"arity": arity})


@dataclass(frozen=True, kw_only=True)
class FilesystemOps:
    """Operations on paths."""

    init: Callable[[Mapping[str, Any]], Any] | None = _slot(1)
    """`(options) -> state`. Required. Refuses options that it does not know."""

    cleanup: Callable[[Any], object] | None = _slot(1)
    """`(state)`. Required. Called once, when the filesystem is no longer used."""

    new_random_access_file: Callable[..., Any] | None = _slot(2)
    """`(state, url) -> handle`, for `RandomAccessFileOps`.
    Raises NotFoundError if the file is absent, and IsDirectoryError for a folder."""

    new_writable_file: Callable[..., Any] | None = _slot(2)
    """`(state, url) -> handle`, for `WritableFileOps`. Nothing changes until `close` or `sync`.
    Raises IsDirectoryError for a folder. If it takes `exclusive`, mode `x` works: the open or
    the commit raises AlreadyExistsError, atomically. Hints: `size_hint`; `mtime_ns`, to record;
    `like`, the `Stat` of a source whose metadata and encoding are to be kept; `follow_link`,
    False if the name came from a listing, and a link there must be refused."""

    write_options: Callable[[Any], Iterable[str]] | None = _slot(1)
    """`(state) -> names` that `new_writable_file` takes, if it takes `**options`. A transfer
    refuses others before it changes anything. Default: they are refused only by a write."""

    new_appendable_file: Callable[..., Any] | None = _slot(2)
    """`(state, url) -> handle`, for `WritableFileOps`, placed at the end. Creates a missing
    file. No default: reading and rewriting would lose another appender's bytes."""

    new_read_only_memory_region_from_file: Callable[..., Any] | None = _slot(2)
    """`(state, url) -> handle`, for `ReadOnlyMemoryRegionOps`. Default: reads the whole file."""

    stat: Callable[..., Stat] | None = _slot(2)
    """`(state, url) -> Stat`. Raises NotFoundError only if the path is absent.
    Default: opens the file and finds its end, or else looks for children."""

    get_children: Callable[[Any, str], Iterable[str]] | None = _slot(2)
    """`(state, url) -> names`, bare, in any order. Raises NotFoundError, or NotDirectoryError
    for a file. Default: from `scan` or `list_pages`."""

    scan: Callable[..., Iterable[Entry]] | None = _slot(3)
    """`(state, url, detail) -> entries` of one folder, sorted by name. Errors as `get_children`.
    Hint: `start`, before which names may be left out. Default: `get_children`, then `stat`."""

    create_dir: Callable[[Any, str], object] | None = _slot(2)
    """`(state, url)`. Raises AlreadyExistsError if anything is there, and NotFoundError if the
    parent is needed and absent. Leave it out if folders exist only through their files."""

    recursively_create_dir: Callable[[Any, str], object] | None = _slot(2)
    """`(state, url)`. Succeeds if the folder exists. Raises NotDirectoryError if a file is in
    the way. Default: `create_dir` on each missing ancestor."""

    delete_file: Callable[..., object] | None = _slot(2)
    """`(state, url)`. Raises NotFoundError, or IsDirectoryError for a folder."""

    delete_dir: Callable[[Any, str], object] | None = _slot(2)
    """`(state, url)`. Raises NotFoundError, NotDirectoryError for a file, and
    FailedPreconditionError unless the folder is empty."""

    delete_recursively: Callable[[Any, str], object] | None = _slot(2)
    """`(state, url)`. Deletes a file, or a folder and all below it, following no link.
    Raises NotFoundError. Default: lists, deletes the files in parallel, then the folders."""

    rename_file: Callable[..., object] | None = _slot(3)
    """`(state, source, target)`. Renames a file or folder, replacing a file. Raises
    NotFoundError, or UnimplementedError to leave this case to the default. May take
    `exclusive`. Default: copy, then delete, which is not atomic."""

    copy_file: Callable[..., object] | None = _slot(3)
    """`(state, source, target)`. Copies a file, whole or not at all, replacing the target.
    Errors, options and hints as for opening the two files. One more hint: `progress`, to call
    with each count of bytes copied; it raises to cancel. Default: read and write."""

    path_exists: Callable[[Any, str], bool] | None = _slot(2)
    """`(state, url) -> bool`. A failure to find out is an error. Default: from `stat`."""

    paths_exist: Callable[[Any, Sequence[str]], Sequence[bool]] | None = _slot(2)
    """`(state, urls) -> bools`. Default: `path_exists` on each, in parallel."""

    is_directory: Callable[[Any, str], bool] | None = _slot(2)
    """`(state, url) -> bool`, False for a file or an absent path. Default: from `stat`."""

    get_file_size: Callable[[Any, str], int] | None = _slot(2)
    """`(state, url) -> int`. Raises NotFoundError or IsDirectoryError. Default: from `stat`."""

    get_matching_paths: Callable[[Any, str], Iterable[str]] | None = _slot(2)
    """`(state, pattern) -> urls`, in the dialect of `tffs.glob`. The pattern is not translated.
    Default: lists only the folders that can match."""

    translate_name: Callable[[Any, str], str] | None = _slot(2)
    """`(state, url) -> name`, which every other op then gets in place of the URL."""

    real_name: Callable[[Any, str], str] | None = _slot(2)
    """`(state, url) -> name`, the same for every spelling of one path, so that nothing is moved
    onto itself. A child's name is its folder's, a slash and more. Default: the URL's path."""

    flush_caches: Callable[[Any], object] | None = _slot(1)
    """`(state)`. Drops whatever is cached. Default: nothing."""

    remove_abandoned_writes: Callable[[Any, str], object] | None = _slot(2)
    """`(state, folder)`. Removes what killed writers left there, never a live writer's.
    Transfers call it for each folder that they write to. Default: nothing."""

    concatenate: Callable[..., object] | None = _slot(3)
    """`(state, target, sources)`. Joins files; the sources arrive as URLs. Default: read and
    write."""

    update_metadata: Callable[..., Stat] | None = _slot(2)
    """`(state, url, **changes) -> Stat`, with the names of the write options. A `metadata` key
    whose value is None is removed."""

    sign_url: Callable[..., str] | None = _slot(3)
    """`(state, url, seconds, method="GET") -> link` that needs no credentials."""

    create_bucket: Callable[..., object] | None = _slot(2)
    """`(state, url)`. Raises AlreadyExistsError. No other op ever creates a bucket."""

    delete_bucket: Callable[[Any, str], object] | None = _slot(2)
    """`(state, url)`. The bucket must be empty. No other op ever deletes a bucket."""


@dataclass(frozen=True, kw_only=True)
class RandomAccessFileOps:
    """Operations on a file open for reading. They give the stored bytes of one version."""

    read: Callable[[Any, int, int], Bytes] | None = _slot(3)
    """`(handle, offset, n) -> bytes`. Required. Short only at the end of the file."""

    read_into: Callable[[Any, int, memoryview], int] | None = _slot(3)
    """`(handle, offset, buffer) -> count`. May stop short at what is at hand; gives 0 only at
    the end of the file. Default: `read`, and a copy."""

    stat: Callable[[Any], Stat] | None = _slot(1)
    """`(handle) -> Stat` of the version that is open. Default: the filesystem's `stat`."""

    cleanup: Callable[[Any], object] | None = _slot(1)
    """`(handle)`. Required. Called once."""


@dataclass(frozen=True, kw_only=True)
class WritableFileOps:
    """Operations on a file open for writing. After any of them fails, only `cleanup` follows."""

    append: Callable[[Any, Bytes], object] | None = _slot(2)
    """`(handle, data)`. Required. Takes all of it. Only `bytes` may be kept without a copy."""

    tell: Callable[[Any], int] | None = _slot(1)
    """`(handle) -> size` of the file so far. Default: counts what was appended."""

    flush: Callable[[Any], object] | None = _slot(1)
    """`(handle)`. Passes buffered bytes on. It need not publish them. Default: nothing."""

    sync: Callable[[Any], object] | None = _slot(1)
    """`(handle)`. Publishes what is written so far, durably, and stays open."""

    close: Callable[[Any], object] | None = _slot(1)
    """`(handle)`. Required. Commits: the file appears, whole."""

    cleanup: Callable[[Any], object] | None = _slot(1)
    """`(handle)`. Required. Called once, last. Aborts the write, unless it was closed."""


@dataclass(frozen=True, kw_only=True)
class ReadOnlyMemoryRegionOps:
    """Operations on a file mapped into memory."""

    data: Callable[[Any], Bytes] | None = _slot(1)
    """`(handle) -> bytes`. Required."""

    length: Callable[[Any], int] | None = _slot(1)
    """`(handle) -> int`. Required."""

    cleanup: Callable[[Any], object] | None = _slot(1)
    """`(handle)`. Required. Called once; views of the data may outlive it."""


@dataclass(frozen=True, kw_only=True)
class AsyncOps:
    """Coroutines for bulk work. They run on tffs's event loop and must never block it.

    For each that is left out, the blocking ops run in a pool of threads.
    """

    stat: Callable[..., Awaitable[Stat]] | None = _slot(2)
    """`(state, url) -> Stat`, as the blocking op."""

    read: Callable[..., Awaitable[tuple[Stat, bytes]]] | None = _slot(4)
    """`(state, url, start, stop) -> (Stat, stored[start:stop])`, with a slice's meaning of
    negative and None bounds. Raises NotFoundError for anything but a file."""

    write: Callable[..., Awaitable[object]] | None = _slot(3)
    """`(state, url, data)`. Options and hints as `new_writable_file`."""

    list_pages: Callable[[Any, str, Query], AsyncIterator[list[Entry]]] | None = _slot(3)
    """`(state, url, query)`, an async generator of pages, sorted by name throughout. A recursive
    listing gives the folder itself, under the name `""`, if it exists in its own right. Unless
    the query narrows the names, errors are as for `get_children`."""

    delete_many: Callable[..., Awaitable[Sequence[OSError | None]]] | None = _slot(2)
    """`(state, [(url, Stat), ...]) -> an error or None for each`. Sees to it that these versions
    are gone, and deletes no other. Takes folders too, which are empty by then."""

    copy: Callable[..., Awaitable[object]] | None = _slot(3)
    """`(state, source, target)`, as `copy_file`. Hint: `like`, the version to copy."""


@dataclass(frozen=True, kw_only=True)
class Plugin:
    """Everything that a plugin registers."""

    schemes: tuple[str, ...] = ()
    filesystem: FilesystemOps | None = None
    random_access_file: RandomAccessFileOps | None = None
    writable_file: WritableFileOps | None = None
    read_only_memory_region: ReadOnlyMemoryRegionOps | None = None
    asynchronous: AsyncOps | None = None
    implicit_folders: bool = False
    """Writing a file creates its folders, so a transfer need not."""
    flat_keys: bool = False
    """Names are only text: `a//b` and `a/../b` are their own, and a file `a` may stand beside
    `a/b`."""
    threads: int = 32
    """How many blocking ops a bulk call runs at once."""
    interface_version: tuple[int, int] = INTERFACE_VERSION
