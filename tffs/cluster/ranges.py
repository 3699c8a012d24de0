"""Cutting a tree into key ranges of equal work, without being told the shape of its names.

The front of a range is listed, and cut at names that exist. The rest is split at guesses, to be
listed in the same way by other workers. A wrong guess costs a request, and never a name.
"""

import heapq
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

from tffs import errors
from tffs.dispatch.registry import resolve
from tffs.kit.store.keyspace import KeySpace
from tffs.plugin import Query, Stat, urls
from tffs.transfer import Rules, naming
from tffs.transfer.trees import KeyRange

# Work is measured in weight: 1 for each file, and 1 for as many bytes as cost the same again.
_BYTES_PER_WEIGHT = 256 << 10
LEAST_WEIGHT, _MOST_WEIGHT = 64, 4000
_FRONT_WEIGHT = 25 * _MOST_WEIGHT
_TASKS_PER_THREAD = 8
_GUESSES = 3


@dataclass(frozen=True)
class Tree:
    """A folder whose contents go to another."""

    source: str
    target: str
    sync: bool = False

    def lacks_files(self, rules: Rules) -> bool:
        query = Query(rules.recursive, detail="kinds", on_error=lambda folder, error: None)
        return all(
            stat.is_directory for _, stat in resolve(self.source).entries(self.source, query)
        )


class Piece(NamedTuple):
    """A range that is one task's work, with what the source had there."""

    keys: KeyRange
    files: int = 0
    size: int = 0


class Division(NamedTuple):
    """`pieces` and `rest` together cover a range exactly."""

    pieces: list[Piece]
    rest: list[KeyRange]
    weight: int


class _Name(NamedTuple):
    name: str
    weight: int
    size: int | None
    """None unless it is a file to copy."""
    may_cut: bool


def weigh(stat: Stat) -> int:
    return min(1 + stat.size // _BYTES_PER_WEIGHT, _MOST_WEIGHT)


def task_weight(total: int, threads: int) -> int:
    """Small enough that no worker is left with a long tail; large enough to be worth sending."""
    return min(max(total // (_TASKS_PER_THREAD * threads), LEAST_WEIGHT), _MOST_WEIGHT)


def divide(tree: Tree, keys: KeyRange, rules: Rules, weight_so_far: int, threads: int) -> Division:
    """List a bounded front of `keys`, and cut the whole of it."""
    start, end = keys
    front: list[_Name] = []
    rest: list[KeyRange] = []
    weight = 0
    for found in _names(tree, keys, rules):
        if weight >= _FRONT_WEIGHT and found.may_cut:
            rest, end = _split(tree, [seen.name for seen in front], (found.name, end)), found.name
            break
        front.append(found)
        weight += found.weight
    limit = task_weight(weight_so_far + weight, threads)
    pieces = []
    held = files = size = 0
    for found in front:
        if held >= limit and found.may_cut:
            pieces.append(Piece((start, found.name), files, size))
            start, held, files, size = found.name, 0, 0, 0
        held += found.weight
        if found.size is not None:
            files, size = files + 1, size + found.size
    if front:
        pieces.append(Piece((start, end), files, size))
    return Division(pieces, rest, weight)


def _names(tree: Tree, keys: KeyRange, rules: Rules) -> Iterator[_Name]:
    """The source's names and, where extra files are to be deleted, the target's among them."""
    # What the target has below a link or an unreadable folder is kept only if one plan sees both.
    whole_until = previous = ""

    def keep_whole(folder: str, error: OSError | None = None) -> None:
        nonlocal whole_until
        whole_until = max(whole_until, urls.bare(folder) + chr(ord("/") + 1))

    prune = naming.pruner(rules.exclude)
    query = Query(rules.recursive, "", *keys, "sizes", prune=prune, on_error=keep_whole)
    sources = resolve(tree.source).entries(tree.source, query)
    targets = _targets(tree, query._replace(detail="kinds")) if tree.sync and rules.delete else ()
    for name, stat in heapq.merge(sources, targets, key=itemgetter(0)):
        may_cut, previous = name > previous and name >= whole_until, name
        if stat and (stat.is_link or stat.is_special):
            keep_whole(name)
        if stat is None or stat.is_directory or (rules.exclude and rules.exclude.match(name)):
            yield _Name(name, 1, None, may_cut)
        else:
            yield _Name(name, weigh(stat), stat.size, may_cut)


def _targets(tree: Tree, query: Query) -> Iterator[tuple[str, Stat | None]]:
    began = False
    try:
        for name, _ in resolve(tree.target).entries(tree.target, query):
            began = True
            yield name, None
    except errors.NotFoundError:
        if began:
            raise


def _split(tree: Tree, front: list[str], rest: KeyRange) -> list[KeyRange]:
    start, end = rest
    if not resolve(tree.source).plugin.flat_keys:  # A guess could fall below a link.
        return [rest]
    space = KeySpace()
    space.learn(front)
    guesses = itertools.islice(space.cuts(front[0], front[-1], 4, end), _GUESSES)
    starts = [start, *(guess for guess in guesses if guess > start)]
    return list(zip(starts, [*starts[1:], end], strict=True))
