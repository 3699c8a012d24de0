"""Copy and sync on a Dask cluster. The workers list and copy; the client hands out key ranges.

Each function is the twin of running the `Planner` method of the same name with a `Runner`. The
observer hears of every failure and skip. It hears of the other steps only in a dry run or with
`every_step`, since that sends each name through the client.
"""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

from tffs import errors
from tffs.cluster import naming
from tffs.cluster.connection import Connection
from tffs.cluster.coordinating import Coordinator
from tffs.cluster.paths import Paths
from tffs.cluster.ranges import Tree
from tffs.cluster.tasks import CopyOne, Survey, Task
from tffs.transfer import Observer, Rules, Summary
from tffs.transfer.planning import Source
from tffs.transfer.steps import Resolve

__all__ = ["copy", "pairs", "sync"]


def copy(
    address: str,
    resolve: Resolve,
    rules: Rules,
    observer: Observer | None,
    sources: Iterable[Source],
    target: str,
    *,
    every_step: bool = False,
) -> Summary:
    """Copy `sources` into `target` if it is a folder, and otherwise as `target`."""

    def tasks(paths: Paths, threads: int) -> Iterable[Task]:
        checked: Iterable[Source] = ((paths.source(url), known) for url, known in sources)
        if isinstance(sources, Sequence):
            checked = list(checked)
        remaining = iter(checked)
        first = list(itertools.islice(remaining, 2))
        if len(first) < 2:  # Only a worker may be able to see whether the target is a folder.
            return [CopyOne(source, paths.target(target)) for source in first]
        if not isinstance(checked, list):
            checked = itertools.chain(first, remaining)
        steps = naming.Namer(resolve, rules).copy(checked, paths.target(target))
        return naming.in_tasks(steps, threads)

    return _run(address, resolve, rules, observer, every_step, tasks)


def pairs(
    address: str,
    resolve: Resolve,
    rules: Rules,
    observer: Observer | None,
    pairs: Iterable[tuple[Source, str]],
    *,
    every_step: bool = False,
) -> Summary:
    """Copy each source to exactly its target."""

    def tasks(paths: Paths, threads: int) -> Iterator[Task]:
        checked = [((paths.source(url), known), paths.target(to)) for (url, known), to in pairs]
        return naming.in_tasks(naming.Namer(resolve, rules).pairs(checked), threads)

    return _run(address, resolve, rules, observer, every_step, tasks)


def sync(
    address: str,
    resolve: Resolve,
    rules: Rules,
    observer: Observer | None,
    source: str,
    target: str,
    *,
    every_step: bool = False,
) -> Summary:
    """Make the contents of the folder `target` those of the folder `source`."""

    def tasks(paths: Paths, threads: int) -> list[Task]:
        return [Survey(Tree(paths.source(source), paths.target(target), sync=True))]

    return _run(address, resolve, rules, observer, every_step, tasks)


def _run(
    address: str,
    resolve: Resolve,
    rules: Rules,
    observer: Observer | None,
    every_step: bool,
    tasks: Callable[[Paths, int], Iterable[Task]],
) -> Summary:
    if rules.move:
        raise errors.InvalidArgumentError("a move cannot run on a cluster; copy, then remove")
    with contextlib.closing(Connection(address)) as cluster:
        first = tasks(Paths(cluster, resolve, rules.dry_run), cluster.threads())
        every_step = every_step or rules.dry_run
        return Coordinator(cluster, rules, observer or Observer(), every_step).run(first)
