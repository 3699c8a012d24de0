"""Giving named sources their targets on the client, and sharing them out."""

from collections.abc import Iterable, Iterator

from tffs.cluster import ranges
from tffs.cluster.tasks import CopyPairs, Refused, Task
from tffs.plugin import Stat
from tffs.transfer import Action, Planner, Step
from tffs.transfer.planning import Source


class Namer(Planner):
    """Applies the naming rule and finds collisions, but looks at nothing: that takes credentials.

    A source's `Stat`, if it came with one, is its step's `other`.
    """

    def _is_slow(self, url: str, known: Stat | OSError | None) -> bool:
        return False

    def _one(self, source: str, known: Stat | OSError | None, target: str) -> Iterator[Step]:
        if isinstance(known, OSError):
            raise known
        yield Step(Action.COPY, source, target, other=known)


def in_tasks(steps: Iterable[Step], threads: int) -> Iterator[Task]:
    """A `Namer`'s steps as tasks, which grow as it becomes clear that there are many."""
    pairs: list[tuple[Source, str]] = []
    total = held = 0
    for step in steps:
        if step.action is Action.FAIL:
            yield Refused(step)
            continue
        pairs.append(((step.source, step.other), step.target))
        weight = ranges.weigh(step.other) if step.other else ranges.LEAST_WEIGHT
        total, held = total + weight, held + weight
        if held >= ranges.task_weight(total, threads):
            yield CopyPairs(pairs)
            pairs, held = [], 0
    if pairs:
        yield CopyPairs(pairs)
