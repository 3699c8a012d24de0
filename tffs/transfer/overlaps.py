"""Sources are copied side by side, so none may write what another reads or writes."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from tffs import errors
from tffs.plugin import urls
from tffs.transfer import naming
from tffs.transfer.steps import Resolve


class _Pair(NamedTuple):
    source: str
    target: str
    real_source: str
    real_target: str


def refuse_overlaps(
    resolve: Resolve, sources: Sequence[str], targets: Sequence[str], *, recursive: bool
) -> None:
    """Raises unless each source can safely go to its target, in any order."""
    if len(sources) != len(targets):
        raise errors.InvalidArgumentError(
            f"there are {len(sources)} sources, but {len(targets)} targets"
        )
    if len(sources) < 2:
        return
    real = _real_names(resolve)
    undotted = (url[:-1] if url.endswith("/.") else url for url in sources)
    pairs = [_Pair(a, b, real(a), real(b)) for a, b in zip(undotted, targets, strict=True)]
    readers = {pair.real_source: pair for pair in pairs}
    writers: dict[str, _Pair] = {}
    for pair in pairs:
        if (rival := writers.setdefault(pair.real_target, pair)).real_source != pair.real_source:
            raise collision(rival.source, pair.source, pair.target)
    for pair in pairs:
        if pair.real_target in readers and pair.real_target != pair.real_source:
            raise _endangered(pair.target)
    if recursive:
        _refuse_nesting(resolve, pairs)


def collision(first: str, second: str, target: str) -> OSError:
    return errors.InvalidArgumentError(f"{first} and {second} would both become {target}")


def _refuse_nesting(resolve: Resolve, pairs: list[_Pair]) -> None:
    # A folder that is to go into itself, as in `mv * dir/`, fails alone and touches nothing.
    pairs = [pair for pair in pairs if not naming.is_within(pair.real_target, pair.real_source)]
    readers = {pair.real_source: pair for pair in pairs}
    writers = {pair.real_target: pair for pair in pairs}

    def brings(folder: _Pair, rest: str) -> bool:
        return resolve(folder.source).exists(folder.source.rstrip("/") + rest)

    for pair in pairs:
        if next(_enclosing(pair.real_target, readers), None):
            raise _endangered(pair.target)
        for folder, rest in _enclosing(pair.real_target, writers):
            if folder.real_source + rest != pair.real_source and brings(folder, rest):
                raise collision(folder.source.rstrip("/") + rest, pair.source, pair.target)
        for folder, rest in _enclosing(pair.real_source, writers):
            if folder.real_source != pair.real_source and brings(folder, rest):
                raise _endangered(pair.source)


def _enclosing(name: str, folders: Mapping[str, _Pair]) -> Iterator[tuple[_Pair, str]]:
    """Those of `folders` that hold `name`, each with the rest of the name."""
    for above in naming.folders_above(name):
        if above in folders:
            yield folders[above], name[len(above) :]


def _real_names(resolve: Resolve) -> Callable[[str], str]:
    """Only folders are resolved, each once: there may be a million names in them."""

    @functools.cache
    def resolved(url: str) -> str:
        try:
            return resolve(url).real_name(url or ".").rstrip("/")
        except OSError:
            return url  # The copy itself will say what is wrong.

    def real(url: str) -> str:
        if naming.is_nameless(url) or not (name := urls.basename(url)):
            return resolved(url)
        return f"{resolved(urls.parent(url))}/{name}"

    return real


def _endangered(url: str) -> OSError:
    return errors.InvalidArgumentError(
        f"{url} is both a source and a target, so it could be lost; "
        "use two calls, or another target"
    )
