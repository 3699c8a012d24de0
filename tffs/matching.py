"""Wildcards. Only the folders that can match are listed."""

import itertools
import operator
import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Literal, NamedTuple

from tffs import errors
from tffs.dispatch import Filesystem
from tffs.dispatch.parallel import map_blocking
from tffs.kit.pool import Pool
from tffs.plugin import DIRECTORY, Detail, Entry, Query, Stat, urls

Match = tuple[str, Stat]
"""A URL, with no slash added for a folder, and what it names."""


class Dialect(NamedTuple):
    """In all of them `*`, `?`, `[a-z]`, `[!a]` and `[^a]` stay within a name, dotfiles included."""

    globstar: Literal["name", "anywhere", "never"]
    """Where `**` crosses folders: as a whole name, when it matches folders too; anywhere, when
    it matches only files; or never."""
    escapes: bool = False
    """A backslash makes the next character literal."""
    literal_wins: bool = True
    """A path that exists under the very name of the pattern is its only match."""


PYTHON = Dialect("name")
GSUTIL = Dialect("anywhere")
TENSORFLOW = Dialect("never", escapes=True, literal_wins=False)

_askers = Pool(64)

_SET = r"\[[!^]?+\]?+[^]/]*\]"
_TOKENS = {
    False: re.compile(rf"\*+|\?|{_SET}|.", re.S),
    True: re.compile(rf"\\.|\*+|\?|{_SET}|.", re.S),
}


def has_wildcard(pattern: str, dialect: Dialect = PYTHON) -> bool:
    maybe = "*" in pattern or "?" in pattern or "[" in pattern
    return maybe and any(map(_is_wild, _TOKENS[dialect.escapes].findall(pattern)))


def compile_pattern(pattern: str, dialect: Dialect = PYTHON) -> re.Pattern[str]:
    """An expression that must match a whole path."""
    names, pieces = pattern.split("/"), []
    for index, name in enumerate(names):
        last = index == len(names) - 1
        if name == "**" and dialect.globstar != "never":
            pieces.append(".*" if last else "(?:.*/)?")
        else:
            pieces.append(_translate(name, dialect) + "/" * (not last))
    return re.compile("".join(pieces), re.DOTALL)


def expand(
    fs: Filesystem, pattern: str, dialect: Dialect = PYTHON, detail: Detail = "kinds"
) -> Iterator[Match]:
    """What `pattern` matches, as it is found. One that ends in a slash matches only folders."""
    if not has_wildcard(pattern, dialect):
        found = fs.find(literal := _literal_start(pattern, dialect))
        return iter([(literal, found)] if found else [])

    def namesake() -> Iterator[Match] | None:
        try:
            found = fs.find(pattern) if dialect.literal_wins else None
        except (errors.InvalidArgumentError, errors.PermissionDeniedError):
            return None  # The listing will say so, if it matters.
        return iter([(pattern, found)]) if found else None

    def matches() -> Iterator[Match]:
        path = urls.split(pattern)[1]
        root = pattern[: len(pattern) - len(path)]
        found = _Search(fs, dialect, detail).below([root], path.removesuffix("/").split("/"))
        if path.endswith("/"):
            found = (match for match in found if match[1].is_directory)
        return itertools.chain(list(itertools.islice(found, 1)), found)

    # On a bucket both take round trips, so they are asked side by side.
    ask = partial(map_blocking, _askers) if fs.plugin.flat_keys else map
    answers: Iterator[Iterator[Match] | None] = ask(operator.call, [namesake, matches])
    return next(filter(None, answers))


class _Search(NamedTuple):
    fs: Filesystem
    dialect: Dialect
    detail: Detail

    def below(self, folders: list[str], names: list[str]) -> Iterator[Match]:
        """Matches of `names`, each added to one of `folders` as it is."""
        name, rest = names[0], names[1:]
        if not has_wildcard(name, self.dialect):
            paths = [folder + _literal_start(name, self.dialect) for folder in folders]
            if rest:
                return self.below([path + "/" for path in paths], rest)
            stats = map_blocking(self.fs.pool, self.fs.find, paths)
            return ((path, stat) for path, stat in zip(paths, stats, strict=True) if stat)
        deep = {"name": name == "**", "anywhere": "**" in name, "never": False}
        if deep[self.dialect.globstar]:
            return self._in_each(folders, "/".join(names), recursive=True)
        matches = self._in_each(folders, name, recursive=False)
        if not rest:
            return matches
        return self.below([urls.as_folder(u) for u, stat in matches if stat.is_directory], rest)

    def _in_each(self, folders: list[str], pattern: str, recursive: bool) -> Iterator[Match]:
        query = Query(recursive, _literal_start(pattern, self.dialect), detail=self.detail)
        search = partial(self._in_one, query, compile_pattern(pattern, self.dialect))
        found: Iterable[Iterable[Match]] = map(search, folders)
        if len(folders) > 1 and not recursive and self.fs.plugin.flat_keys:
            found = map_blocking(self.fs.pool, lambda folder: list(search(folder)), folders)
        return (match for matches in found for match in matches)

    def _in_one(self, query: Query, wanted: re.Pattern[str], folder: str) -> Iterator[Match]:
        pages = self.fs.pages(folder or ".", query)
        try:
            entries: Iterable[Entry] = itertools.chain.from_iterable(
                itertools.chain([next(pages, [])], pages)
            )
        except (errors.NotFoundError, errors.NotDirectoryError):
            return  # Only before the first page does that mean "no match".
        files_only = query.recursive and self.dialect.globstar == "anywhere"
        if query.recursive and not files_only:
            entries = with_implied_folders(entries)
        matches, everything = wanted.fullmatch, wanted.pattern == ".*"
        for name, stat in entries:
            if not stat.is_directory:
                if everything or matches(name):
                    yield folder + name, stat
            elif name and not files_only and matches(name[:-1]):
                yield urls.bare(folder + name), stat


def with_implied_folders(entries: Iterable[Entry]) -> Iterator[Entry]:
    """A sorted recursive listing, with each folder that only the names below it imply."""
    current = ""
    for name, stat in entries:
        folder = name[: name.rfind("/") + 1]
        if folder != current:
            end = folder.find("/") + 1
            while end:
                if not current.startswith(folder[:end]) and end < len(name):
                    yield folder[:end], DIRECTORY
                end = folder.find("/", end) + 1
            current = folder
        yield name, stat


def _is_wild(token: str) -> bool:
    return token[0] in "*?" or (token[0] == "[" and len(token) > 1)


def _literal_start(pattern: str, dialect: Dialect) -> str:
    if not dialect.escapes and not has_wildcard(pattern, dialect):
        return pattern
    start = ""
    for token in _TOKENS[dialect.escapes].findall(pattern):
        if _is_wild(token):
            break
        start += token[-1]
    return start


def _translate(name: str, dialect: Dialect) -> str:
    tokens = _TOKENS[dialect.escapes].findall(name)
    crosses = dialect.globstar == "anywhere" and "**" in name
    runs, stars = [""], []
    for token in tokens:
        if token[0] == "*":
            stars.append(".*" if crosses and len(token) > 1 else "[^/]*")
            runs.append("")
        else:
            runs[-1] += _translate_one(token)
    # Within one name, the first fit of each inner run will do, which rules out backtracking.
    inner = "{}{}" if crosses else "(?>{}?{})"
    middle = "".join(map(inner.format, stars[:-1], runs[1:-1]))
    return runs[0] + middle + (stars[-1] + runs[-1] if stars else "")


def _translate_one(token: str) -> str:
    if token == "?":
        return "[^/]"
    if not _is_wild(token):
        return re.escape(token[-1])
    negated = token[1] in "!^"
    spans = re.findall(r"(.)(?:-(.))?", token[1 + negated : -1], re.DOTALL)
    members = "".join(
        f"{re.escape(low)}-{re.escape(high or low)}" for low, high in spans if low <= (high or low)
    )
    if not members:
        return "[^/]" if negated else "(?!)"
    return f"(?!/)[{'^' * negated}{members}]"
