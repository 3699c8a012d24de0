"""Looking at paths, making folders and deleting."""

import contextlib
import errno
import os
import posixpath
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from tffs import errors, matching, walking
from tffs.dispatch import registry
from tffs.gfile.locating import locate, locate_name
from tffs.plugin import urls
from tffs.plugin.urls import PathLike

Level = tuple[str, list[str], list[str]]

_SECOND = 10**9
_NAMES_NOTHING = (errno.ELOOP, errno.ENAMETOOLONG)


class FileStatistics(NamedTuple):
    length: int
    mtime_nsec: int
    """In whole seconds, as TensorFlow gives it."""
    is_directory: bool


def exists(path: PathLike) -> bool:
    """Whether a file or folder is there. If that cannot be found out, it raises."""
    fs, url = locate_name(path)
    return _holds(fs.exists, url) or (url.endswith("/") and _holds(fs.exists, urls.bare(url)))


def isdir(path: PathLike) -> bool:
    """Whether a folder, or a link to one, is there."""
    try:
        fs, url = locate_name(path)
    except errors.UnimplementedError:
        return False
    # The slash saves a store the look for an object, and finds a folder beside its namesake.
    return _holds(fs.is_directory, urls.as_folder(url) if fs.plugin.flat_keys else url)


def stat(path: PathLike) -> FileStatistics:
    fs, url = locate(path)
    try:
        found = fs.stat(url)
    except errors.NotFoundError as error:
        if urls.bare(url) != url:
            return stat(urls.bare(url))
        if isinstance(error.__cause__, errors.NotDirectoryError):
            raise errors.NotDirectoryError(error.message) from None
        raise
    fields = found.size, found.mtime_ns // _SECOND * _SECOND, found.is_directory
    return tuple.__new__(FileStatistics, fields)  # The constructor would add a tenth to the call.


def listdir(path: PathLike) -> list[str]:
    """The bare names in a folder."""
    fs, url = locate_name(path)
    try:
        return fs.get_children(url)
    except errors.NotDirectoryError as error:
        raise errors.NotFoundError(f"{url} is not a folder") from error


def glob(pattern: PathLike | Iterable[PathLike]) -> list[str]:
    """The paths that match each pattern. `**` is only `*`, and a backslash escapes."""
    if not isinstance(pattern, str | bytes | os.PathLike):
        return [path for one in pattern for path in glob(one)]
    fs, url = locate_name(pattern)
    if matching.has_wildcard(url.partition("/")[0], matching.TENSORFLOW):
        url = f"./{url}"
    if matching.has_wildcard(url, matching.TENSORFLOW):
        url = urls.bare(url)  # `d/*/` matches files too.
    return sorted({found for found, _ in matching.expand(fs, url, matching.TENSORFLOW)})


def walk(
    top: PathLike, topdown: bool = True, onerror: Callable[[OSError], object] | None = None
) -> Iterator[Level]:
    """Like `os.walk`, but it follows links. `onerror` hears of missing folders; the rest raise."""

    def failed(error: OSError) -> None:
        if isinstance(error, errors.NotDirectoryError):
            error = errors.NotFoundError(error.message)
        if not isinstance(error, errors.NotFoundError):
            raise error
        if onerror:
            onerror(error)

    above: list[Level] = []
    for url, folders, files in walking.walk(*locate_name(top), failed, follow_links=True):
        level = url, list(folders), list(files)
        if topdown:
            yield level
            chosen = {name: folders[name] for name in level[1] if name in folders}
            folders.clear()
            folders.update(chosen)
        else:
            while above and not url.startswith(urls.as_folder(above[-1][0])):
                yield above.pop()
            above.append(level)
    yield from reversed(above)


def mkdir(path: PathLike) -> None:
    """Create a folder, unless something is there already."""
    fs, url = locate_name(path)
    if url:
        with contextlib.suppress(errors.AlreadyExistsError):
            fs.create_dir(url)


def makedirs(path: PathLike) -> None:
    """Create a folder and its parents, unless they exist."""
    fs, url = locate_name(path)
    if url:
        fs.makedirs(url)


def remove(path: PathLike) -> None:
    """Delete a file."""
    fs, url = locate(path)
    fs.delete_file(url)


def rmtree(path: PathLike) -> None:
    """Delete a file, or a folder and all in it. A link is removed, and never followed."""
    fs, url = locate(path)
    try:
        fs.delete_recursively(url)
    except errors.NotDirectoryError as error:
        raise errors.NotFoundError(error.message) from error


def join(path: Any, *paths: Any) -> Any:
    """`posixpath.join`: a part that begins with a slash discards all before it."""
    return posixpath.join(path, *paths)


def get_registered_schemes() -> list[str]:
    return ["", *registry.schemes()]


def _holds(question: Callable[[str], bool], url: str) -> bool:
    try:
        return question(url)
    except OSError as error:
        if error.errno not in _NAMES_NOTHING:
            raise
        return False
