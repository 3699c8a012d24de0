"""Walking a tree a folder at a time."""

from collections.abc import Callable, Iterator

from tffs.dispatch import Filesystem
from tffs.dispatch.parallel import map_blocking
from tffs.plugin import Detail, Query, Stat, urls

Level = tuple[str, dict[str, Stat], dict[str, Stat]]
"""A folder's URL, then its subfolders and its files, by bare name."""


def walk(
    fs: Filesystem,
    top: str,
    on_error: Callable[[OSError], object] | None = None,
    *,
    detail: Detail = "kinds",
    follow_links: bool = False,
) -> Iterator[Level]:
    """Each folder, before those in it. Subfolders that the caller removes are not entered.

    A folder that cannot be listed raises, unless there is an `on_error` to tell.
    """

    def look(url: str) -> Level | OSError:
        folders, files = {}, {}
        try:
            for name, stat in fs.entries(url, Query(detail=detail)):
                if stat.is_directory:
                    folders[urls.bare(name)] = stat
                else:
                    files[name] = stat
        except OSError as error:
            return error
        return url, folders, files

    stack: list[tuple[Iterator[Level | OSError], str]] = [(map(look, [top]), top)]
    while stack:
        level = next(stack[-1][0], None)
        if level is None:
            stack.pop()
        elif isinstance(level, OSError):
            if on_error is None:
                raise level
            on_error(level)
        else:
            yield level
            url, folders, _ = level
            below = [
                urls.as_folder(url) + name
                for name, stat in folders.items()
                if not stat.is_link or (follow_links and not _loops(fs, url, name, stack))
            ]
            remote = fs.plugin.flat_keys
            stack.append((map_blocking(fs.pool, look, below) if remote else map(look, below), url))


def _loops(
    fs: Filesystem, folder: str, link: str, stack: list[tuple[Iterator[Level | OSError], str]]
) -> bool:
    """Whether a link leads back to a folder that the walk is inside."""
    target = urls.as_folder(fs.real_name(urls.as_folder(folder) + link))
    inside = (folder, *(url for _, url in stack))
    return any(urls.as_folder(fs.real_name(url)).startswith(target) for url in inside)
