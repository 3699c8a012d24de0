"""Finding past versions, which only a listing shows: a name may have no live object at all."""

import re
from collections.abc import Iterator

from tffs import errors
from tffs.dispatch import Filesystem
from tffs.matching import GSUTIL, Match, compile_pattern, has_wildcard
from tffs.plugin import Query, urls


def matching(fs: Filesystem, pattern: str, *, below: bool) -> Iterator[Match]:
    """Each version of the files that match and, with `below`, of those in folders that do."""
    if not fs.plugin.flat_keys:
        raise errors.UnimplementedError(f"{pattern}: {fs.scheme}:// keeps no versions")
    literal = _listed(fs, pattern, re.escape(urls.bare(pattern)), below)
    first = next(literal, None)
    if first:
        yield first
        yield from literal
    elif has_wildcard(pattern, GSUTIL):
        start = re.split(r"[*?\[]", pattern, maxsplit=1)[0]
        wanted = compile_pattern(urls.bare(pattern), GSUTIL).pattern
        yield from _listed(fs, start, wanted, below, pattern.endswith("/"), deep=True)


def _listed(
    fs: Filesystem,
    start: str,
    expression: str,
    below: bool,
    folders_only: bool = False,
    deep: bool = False,
) -> Iterator[Match]:
    if "/" not in urls.split(start)[1]:
        if deep:
            raise errors.InvalidArgumentError(f"{start}: to list versions, name the bucket in full")
        start += "/"
    folder, _, prefix = start.rpartition("/")
    folders_only |= not (prefix or deep)
    if folders_only and not below:
        return
    tail = "/.*" if folders_only else "(?:/.*)?" * below
    wanted = re.compile(expression + tail, re.DOTALL).fullmatch
    try:
        for name, stat in fs.entries(folder + "/", Query(below or deep, prefix, versions=True)):
            if wanted(url := f"{folder}/{name}"):
                yield url, stat
    except errors.NotFoundError:
        return
