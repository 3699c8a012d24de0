"""Listing a folder with whichever listing op a plugin has."""

import itertools
from collections.abc import Callable, Iterable, Iterator

from tffs import errors
from tffs.dispatch.binding import Binding
from tffs.plugin import DIRECTORY, Entry, Query, Stat, urls

_PAGE = 1000


def pages(
    binding: Binding, stat: Callable[[str], Stat], url: str, query: Query
) -> Iterator[list[Entry]]:
    """The entries that `query` asks for, sorted by name."""
    try:
        if binding.has("async.list_pages"):
            from tffs.kit import loop

            yield from loop.iterate(binding.call("async.list_pages", url, query))
        else:
            entries = _Walk(binding, stat, url, query).entries()
            while page := list(itertools.islice(entries, _PAGE)):
                yield page
    except OSError as error:
        raise errors.translate(error, url)  # noqa: B904 - translate sets the cause


class _Walk:
    """Depth first. As folders sort by their name and a slash, that is a flat bucket's order."""

    def __init__(
        self, binding: Binding, stat: Callable[[str], Stat], url: str, query: Query
    ) -> None:
        self._binding, self._stat, self._url, self._query = binding, stat, url, query

    def entries(self) -> Iterator[Entry]:
        query, root = self._query, urls.as_folder(self._url)
        stack = [("", self._scan(self._url, ""))]
        if query.recursive and query.admits(""):
            yield "", DIRECTORY
        while stack:
            folder, children = stack[-1]
            for child, stat in children:
                name = folder + child
                if query.end is not None and name >= query.end:
                    return
                if query.admits(name):
                    yield name, stat
                if stat.is_directory and not stat.is_link and self._may_enter(name):
                    stack.append((name, self._scan_below(root, name)))
                    break
            else:
                stack.pop()

    def _may_enter(self, folder: str) -> bool:
        query = self._query
        return (
            query.recursive
            and (folder.startswith(query.prefix) or query.prefix.startswith(folder))
            and (folder >= query.start or query.start.startswith(folder))
            and (query.end is None or folder < query.end)
            and not (query.prune and query.prune(folder))
        )

    def _scan_below(self, root: str, folder: str) -> Iterator[Entry]:
        try:
            yield from self._scan(root + folder[:-1], folder)
        except OSError as error:
            translated = errors.translate(error, root + folder)
            if self._query.on_error is None:
                raise translated  # noqa: B904 - translate sets the cause
            self._query.on_error(folder, translated)

    def _scan(self, url: str, folder: str) -> Iterator[Entry]:
        if self._binding.has("scan"):
            first = max(self._query.start, self._query.prefix)
            name, slash, _ = first[len(folder) :].partition("/")
            hints = {"start": name + slash} if name and first.startswith(folder) else {}
            found: Iterable[Entry] = self._binding.call(
                "scan", url, self._query.detail, hints=hints
            )
            return iter(found)
        entries = []
        for name in self._binding.call("get_children", url):
            try:
                stat = self._stat(urls.as_folder(url) + name)
            except errors.NotFoundError:
                continue  # deleted since it was listed
            entries.append((urls.as_folder(name) if stat.is_directory else name, stat))
        return iter(sorted(entries, key=lambda entry: entry[0]))
