"""The calls that look: at one path, a folder, a tree or a pattern."""

import contextlib
import sys
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from tffs import errors, matching, walking
from tffs.fsspec import arrow
from tffs.fsspec.base import Base, Info, Options, Path, check_choice, check_depth, offload, twin
from tffs.plugin import DIRECTORY, Detail, Entry, Query, Stat, urls

_ABSENT = (errors.NotFoundError, errors.NotDirectoryError)


class Browsing(Base):
    """Nothing is cached, and a failure to find out is never taken for absence."""

    # One path

    def _stat(self, path: Path, **kwargs: Any) -> Stat:
        url, options = self._locate(path, kwargs)
        try:
            return self.core.stat(url, **options)
        except errors.NotFoundError:
            if self._name(url) in self._promised:
                return DIRECTORY
            raise

    async def _astat(self, path: Path, **kwargs: Any) -> Stat:
        url, options = self._locate(path, kwargs)
        try:
            return await self.core.aio.stat(url, **options)
        except errors.NotFoundError:
            if self._name(url) in self._promised:
                return DIRECTORY
            raise

    def _look(self, path: Path, **kwargs: Any) -> Stat | None:
        with contextlib.suppress(errors.NotFoundError):
            return self._stat(path, **kwargs)
        return None

    async def _alook(self, path: Path, **kwargs: Any) -> Stat | None:
        with contextlib.suppress(errors.NotFoundError):
            return await self._astat(path, **kwargs)
        return None

    def _describe_path(self, path: Path, stat: Stat) -> Info:
        name = self._name(self._locate(path, {})[0])
        return self._describe(urls.bare(name) if stat.is_directory else name, stat)

    def info(self, path: Path, **kwargs: Any) -> Info:
        return self._describe_path(path, self._as_read(path, self._stat(path, **kwargs), kwargs))

    async def _info(self, path: Path, **kwargs: Any) -> Info:
        stat = await self._astat(path, **kwargs)
        if stat.encoding:
            stat = await offload(partial(self._as_read, path, stat, kwargs))
        return self._describe_path(path, stat)

    def _as_read(self, path: Path, stat: Stat, given: Options) -> Stat:
        """With the size of the content, as Dask and DuckDB read no further than they are told."""
        if not stat.encoding:
            return stat
        url, options = self._locate(path, given)
        try:
            with self.core.open_reader(url, **options) as reader:
                return stat._replace(size=reader.stat().size)
        except errors.PermissionDeniedError:
            return stat  # One who may only list will not read it either.

    def exists(self, path: Path, **kwargs: Any) -> bool:
        return self._look(path, **kwargs) is not None

    async def _exists(self, path: Path, **kwargs: Any) -> bool:
        return await self._alook(path, **kwargs) is not None

    def isdir(self, path: Path) -> bool:
        return (found := self._look(path)) is not None and found.is_directory

    async def _isdir(self, path: Path) -> bool:
        return (found := await self._alook(path)) is not None and found.is_directory

    def isfile(self, path: Path) -> bool:
        if arrow.is_about_to_open(sys._getframe().f_back):
            return True
        return (found := self._look(path)) is not None and not found.is_directory

    async def _isfile(self, path: Path) -> bool:
        return (found := await self._alook(path)) is not None and not found.is_directory

    def sizes(self, paths: Sequence[Path], batch_size: int | None = None) -> list[int]:
        return [info["size"] for info in self._gather(self._info, paths, batch_size)]

    def modified(self, path: Path) -> datetime:
        stat = self._stat(path)
        if stat.is_directory and not stat.mtime_ns:
            raise errors.IsDirectoryError(f"{self._url(path)} is a folder, which has no time")
        return self._time(stat)

    def invalidate_cache(self, path: Path | None = None) -> None:
        """There is nothing to do: no listing is cached, and each open asks afresh."""

    # Listings

    def ls(
        self,
        path: Path,
        detail: bool = False,
        prefix: str = "",
        versions: bool = False,
        **kwargs: Any,
    ) -> list[Any]:
        self._no_options(path, kwargs)
        name = self._strip_protocol(path)
        query = Query(prefix=prefix, detail="full" if detail or versions else "kinds")
        try:
            entries = list(
                self.core.entries(self._prefix + name, query._replace(versions=versions))
            )
        except errors.NotDirectoryError:
            found = self._file_itself(name, versions)
        except errors.NotFoundError:
            found = [] if name in self._promised else self._file_itself(name, versions)
            found += self._promised_within(name, prefix, ())
        else:
            folder = urls.as_folder(name)
            found = [(urls.bare(folder + child), stat) for child, stat in entries]
            found += self._promised_within(name, prefix, entries)
        if versions:
            found = [(self._versioned(name, stat), stat) for name, stat in found]
        found.sort(key=lambda entry: entry[0])
        return [self._describe(*entry) if detail else entry[0] for entry in found]

    def _file_itself(self, name: str, versions: bool) -> list[Entry]:
        """What listing a path gives if it is no folder."""
        if versions:
            folder, _, child = name.rpartition("/")
            query = Query(prefix=child, versions=True)
            entries = self.core.entries(self._prefix + folder, query)
            if found := [(name, stat) for other, stat in entries if other == child]:
                return found
        return [(name, self._stat(name))]

    def _promised_within(self, name: str, prefix: str, listed: Sequence[Entry]) -> list[Entry]:
        if children := self._promised.children(name):
            children -= {urls.bare(child) for child, _ in listed}
        return [(urls.as_folder(name) + c, DIRECTORY) for c in children if c.startswith(prefix)]

    def _versioned(self, name: str, stat: Stat) -> str:
        """The name under which one version of a file is listed."""
        return name

    def _below(
        self, name: str, query: Query, maxdepth: int | None = None, withdirs: bool = False
    ) -> Iterator[Entry]:
        """Everything from `name` down, by whole name, as it is listed."""
        check_depth(maxdepth)
        folder, any_found = urls.as_folder(name), False
        if maxdepth is not None:
            query = query._replace(prune=lambda below: below.count("/") >= maxdepth)
        query = query._replace(recursive=maxdepth != 1, empty_folders=withdirs)
        entries = self.core.entries(self._prefix + name, query)
        if withdirs:
            entries = matching.with_implied_folders(entries)
        if maxdepth is not None:
            entries = (entry for entry in entries if entry[0].count("/", 0, -1) < maxdepth)
        try:
            for below, stat in entries:
                any_found = True
                if not stat.is_directory:
                    yield folder + below, stat
                elif stat.size:  # A folder's marker that holds data is a file too.
                    yield folder + below, stat._replace(is_directory=False)
                elif withdirs and below:
                    yield urls.bare(folder + below), stat
        except _ABSENT as error:
            if any_found:
                raise
            if query.versions or isinstance(error, errors.NotDirectoryError):
                with contextlib.suppress(errors.NotFoundError):
                    yield from self._file_itself(name, query.versions)
                return
            any_found = name in self._promised
        else:
            any_found = any_found or not query.prefix
        if withdirs and any_found and name:
            yield urls.bare(name), DIRECTORY

    def find(
        self,
        path: Path,
        maxdepth: int | None = None,
        withdirs: bool = False,
        detail: bool = False,
        prefix: str = "",
        versions: bool = False,
        **kwargs: Any,
    ) -> Any:
        self._no_options(path, kwargs)
        query = Query(prefix=prefix, versions=versions)
        query = query if detail or versions else query._replace(detail="kinds")
        found: Iterable[Entry] = self._below(self._strip_protocol(path), query, maxdepth, withdirs)
        if withdirs:
            found = sorted((e for e in found if not self._is_bucket(e[0])), key=_folders_first)
        describe = self._describe
        if versions:
            every = {self._versioned(name, stat): describe(name, stat) for name, stat in found}
            return every if detail else list(every)
        if detail:
            return {name: describe(name, stat) for name, stat in found}
        return list(dict(found)) if withdirs else [name for name, _ in found]

    def du(
        self,
        path: Path,
        total: bool = True,
        maxdepth: int | None = None,
        withdirs: bool = False,
        **kwargs: Any,
    ) -> int | dict[str, int]:
        self._no_options(path, kwargs)
        found = self._below(self._strip_protocol(path), Query(detail="sizes"), maxdepth, withdirs)
        if total:
            return sum(stat.size for _, stat in found)
        return {name: stat.size for name, stat in sorted(found, key=_folders_first)}

    def walk(
        self,
        path: Path,
        maxdepth: int | None = None,
        topdown: bool = True,
        on_error: str | Callable[[OSError], object] = "omit",
        detail: bool = False,
        **kwargs: Any,
    ) -> Iterator[tuple[str, Any, Any]]:
        """With `on_error="omit"`, only a folder that is absent is passed over."""
        check_depth(maxdepth)
        self._no_options(path, kwargs)
        if not topdown:
            yield from reversed(list(self.walk(path, maxdepth, True, on_error, detail)))
            return
        top = urls.bare(self._url(path))
        depth = urls.as_folder(top).count("/")
        handler = on_error if callable(on_error) else _walk_handler(on_error)
        for url, folders, files in walking.walk(
            self.core, top, handler, detail="full" if detail else "kinds"
        ):
            name = self._name(url)
            kept = self._level(name, folders, detail)
            yield name, kept, self._level(name, files, detail)
            deepest = maxdepth and urls.as_folder(url).count("/") - depth + 1 >= maxdepth
            for child in folders.keys() - (() if deepest else kept):
                del folders[child]

    def _level(self, folder: str, children: dict[str, Stat], detail: bool) -> Any:
        if not detail:
            return sorted(children)
        folder = urls.as_folder(folder)
        return {
            child: self._describe(folder + child, children[child]) for child in sorted(children)
        }

    async def _walk(self, *args: Any, **kwargs: Any) -> AsyncIterator[tuple[str, Any, Any]]:
        levels = self.walk(*args, **kwargs)
        while (level := await offload(lambda: next(levels, None))) is not None:
            yield level

    # Patterns

    def _is_pattern(self, name: str) -> bool:
        """The `?` that introduces a version is no wildcard."""
        return matching.has_wildcard(name) and not self._locate(name, {})[1]

    def _matches(self, pattern: str, maxdepth: int | None, detail: Detail) -> list[Entry]:
        """Sorted by name. A path that bears the pattern's very name is its only match."""
        check_depth(maxdepth)
        found = list(matching.expand(self.core, self._prefix + pattern, detail=detail))
        if found and found[0][0] == self._prefix + pattern:
            return [(urls.bare(pattern), found[0][1])]
        if any("**" in name and name != "**" for name in pattern.split("/")):
            raise errors.InvalidArgumentError(f"{pattern}: ** must be a whole name, as in **/*.csv")
        if pattern.endswith("/**") and not self._is_bucket(pattern[:-2]):  # and the folder itself
            found += matching.expand(self.core, self._prefix + pattern[:-2], detail=detail)
        named = [(urls.bare(self._name(url)), stat) for url, stat in found]
        if maxdepth is not None and "**" in pattern:
            limit = pattern.count("/", 0, pattern.index("**")) + maxdepth
            named = [entry for entry in named if entry[0].count("/") < limit]
        return sorted(named, key=_folders_first)

    def glob(
        self,
        path: Path,
        maxdepth: int | None = None,
        detail: bool = False,
        withdirs: bool = True,
        **kwargs: Any,
    ) -> Any:
        self._no_options(path, kwargs)
        [pattern] = self._names(path)
        if not self._is_pattern(pattern):
            stat = self._look(pattern)
            found = {pattern: stat} if stat else {}
        else:
            found = dict(self._matches(pattern, maxdepth, "full" if detail else "kinds"))
        names = [name for name, stat in found.items() if withdirs or not stat.is_directory]
        return {name: self._describe(name, found[name]) for name in names} if detail else names

    def _expand(
        self,
        names: Iterable[str],
        recursive: bool,
        maxdepth: int | None,
        detail: Detail = "kinds",
        literal: bool = False,
    ) -> dict[str, Stat | None]:
        """What fsspec takes `names` to stand for. A name is not looked up unless it must be."""
        check_depth(maxdepth)
        found: dict[str, Stat | None] = {}
        for name in names:
            if not literal and self._is_pattern(name):
                matches = self._matches(name, maxdepth, detail)
                found |= matches
                depth = maxdepth if name in dict(matches) else maxdepth and maxdepth - 1
                covered = name.endswith("**") and maxdepth is None
                if recursive and depth != 0 and not covered:
                    folders = [match for match, stat in matches if stat.is_directory]
                    found |= self._expand(folders, True, depth, detail, literal=True)
                    found |= (match for match in matches if not match[1].is_directory)
            elif recursive:
                below = self._below(name, Query(detail=detail), maxdepth, withdirs=True)
                found |= sorted(below, key=_folders_first)
            else:
                found[name] = None
        return found

    def expand_path(
        self,
        path: Path | Iterable[Path],
        recursive: bool = False,
        maxdepth: int | None = None,
        assume_literal: bool = False,
        **kwargs: Any,
    ) -> list[str]:
        self._no_options(path, kwargs)
        found = self._expand(self._names(path), recursive, maxdepth, literal=assume_literal)
        if not found:
            raise self._no_match(path)
        return sorted(found)

    def _names(self, paths: Any) -> list[str]:
        """A pattern keeps its final slash, with which it matches only folders."""
        names = []
        for path in [paths] if is_one(paths) else paths:
            name = self._strip_protocol(path)
            of_folders = str(path).endswith("/") and matching.has_wildcard(name)
            names.append(urls.as_folder(name) if of_folders else name)
        return names

    def _no_match(self, paths: Any) -> errors.NotFoundError:
        shown = ", ".join(self._prefix + name for name in self._names(paths)[:5])
        return errors.NotFoundError(f"{shown or 'an empty list of paths'}: no such file or folder")

    _sizes, _ls, _find, _du = twin("sizes"), twin("ls"), twin("find"), twin("du")
    _glob, _expand_path = twin("glob"), twin("expand_path")


def is_one(path: object) -> bool:
    """Whether this is one path, and not a collection of them."""
    return isinstance(path, str) or not isinstance(path, Iterable)


def _folders_first(entry: Entry) -> tuple[str, bool]:
    """Sorts by name, so that in a dict a file wins over a folder of the same name."""
    return entry[0], not entry[1].is_directory


def _walk_handler(on_error: str) -> Callable[[OSError], object] | None:
    def omit(error: OSError) -> None:
        if not isinstance(error, _ABSENT):
            raise error

    check_choice("on_error", on_error, ("omit", "raise"))
    return omit if on_error == "omit" else None
