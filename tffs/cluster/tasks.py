"""What workers are asked to do. Any task may be run twice, if its worker dies."""

import abc
import contextlib
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tffs import errors
from tffs.cluster import ranges
from tffs.cluster.ranges import Piece, Tree
from tffs.dispatch.registry import resolve
from tffs.transfer import Action, Observer, Planner, Rules, Runner, Step, Summary
from tffs.transfer.backlog import Backlog
from tffs.transfer.planning import Source
from tffs.transfer.trees import EVERYTHING, KeyRange, TreePlan

_PROGRESS_SECONDS = 0.5


class Counts(NamedTuple):
    """The fields of a `Summary` that add up over tasks. Failures and skips travel as steps."""

    copied: int = 0
    bytes: int = 0
    deleted: int = 0
    unchanged: int = 0
    planned_files: int = 0
    planned_bytes: int = 0


@dataclass(frozen=True)
class Context:
    """What a task is told of the whole transfer."""

    rules: Rules
    every_step: bool
    threads: int
    weight_so_far: int


@dataclass
class Report:
    """What came of a task."""

    counts: Counts = field(default_factory=Counts)
    steps: list[Step] = field(default_factory=list)
    found: "list[Task]" = field(default_factory=list)
    """Further work."""
    weight: int = 0
    """Of the names that were surveyed."""


class Job(Observer):
    """One run of a task, on a worker."""

    def __init__(self, context: Context, publish: Callable[[Counts], object]) -> None:
        self.context, self.rules, self.report = context, context.rules, Report()
        self.runner = Runner(resolve, context.rules, self)
        self._publish = publish
        self._next_progress = time.monotonic() + _PROGRESS_SECONDS

    def finished(self, step: Step) -> None:
        if self.context.every_step or step.action in (Action.FAIL, Action.SKIP):
            stat = step.stat._replace(details=None, metadata=None)
            self.report.steps.append(step._replace(stat=stat, other=None))

    def progressed(self, summary: Summary) -> None:
        self.report.counts = Counts(*(getattr(summary, name) for name in Counts._fields))
        if time.monotonic() >= self._next_progress:
            self._next_progress = time.monotonic() + _PROGRESS_SECONDS
            self._publish(self.report.counts)


class Task(abc.ABC):
    """It is pickled, so it holds URLs and no filesystem: workers use their own credentials."""

    @abc.abstractmethod
    def run(self, job: Job) -> None:
        """Fill in `job.report`."""

    @abc.abstractmethod
    def __str__(self) -> str:
        """The subject of an error message."""

    def estimate(self) -> Counts:
        """What it is expected to plan, for the totals of a progress bar."""
        return Counts()


def perform(task: Task, context: Context, publish: Callable[[Counts], object]) -> Report:
    job = Job(context, publish)
    task.run(job)
    return job.report


@dataclass(frozen=True)
class Refused(Task):
    """A source that failed before it was sent anywhere."""

    step: Step

    def run(self, job: Job) -> None:
        job.finished(self.step)

    def __str__(self) -> str:
        return self.step.source


class _FilePlanner(Planner):
    """Plans files and small folders, and leaves each larger folder to be surveyed."""

    def __init__(self, job: Job) -> None:
        super().__init__(resolve, job.rules)
        self._found = job.report.found

    def tree(self, source: str, target: str, keys: KeyRange = EVERYTHING) -> Iterator[Step]:
        steps, weight = [], 0
        for step in super().tree(source, target):
            steps.append(step)
            weight += ranges.weigh(step.stat)
            if weight > ranges.LEAST_WEIGHT:
                self._found.append(Survey(Tree(source, target)))
                return iter(())
        return iter(steps)


@dataclass(frozen=True)
class CopyOne(Task):
    """Copy a source into the target if that is a folder, and otherwise as the target."""

    source: Source
    target: str

    def run(self, job: Job) -> None:
        job.runner.run(_FilePlanner(job).copy([self.source], self.target))

    def __str__(self) -> str:
        return self.source[0]


@dataclass(frozen=True)
class CopyPairs(Task):
    """Copy each source to exactly its target."""

    pairs: list[tuple[Source, str]]

    def run(self, job: Job) -> None:
        job.runner.run(_FilePlanner(job).pairs(self.pairs))

    def __str__(self) -> str:
        return f"{len(self.pairs)} sources from {self.pairs[0][0][0]} on"


@dataclass(frozen=True)
class _OnRange(Task):
    tree: Tree
    piece: Piece = Piece(EVERYTHING)  # noqa: RUF009 - a tuple

    def __str__(self) -> str:
        start, end = self.piece.keys
        return f"{self.tree.source}, from {start!r} to {'the end' if end is None else repr(end)}"

    def _steps(self, rules: Rules) -> Iterator[Step]:
        tree, keys = self.tree, self.piece.keys
        return TreePlan(resolve, tree.source, tree.target, rules, sync=tree.sync, keys=keys).steps()

    def _failure(self, error: OSError) -> Step:
        return Step(Action.FAIL, self.tree.source, self.tree.target, error=error)


class Survey(_OnRange):
    """Cut a range into work for others."""

    def run(self, job: Job) -> None:
        tree, keys, context = self.tree, self.piece.keys, job.context
        try:
            if tree.sync and keys == EVERYTHING:
                # What is wrong with the whole tree is said once, and not by every range.
                next(self._steps(job.rules), None)
                if tree.lacks_files(job.rules):  # Only a plan of the whole can judge that.
                    job.report.found.append(CopyRange(tree))
                    return
            cut = ranges.divide(tree, keys, job.rules, context.weight_so_far, context.threads)
        except OSError as error:
            job.finished(self._failure(error))
            return
        job.report.weight = cut.weight
        job.report.found += [CopyRange(tree, piece) for piece in cut.pieces]
        job.report.found += [Survey(tree, Piece(rest)) for rest in cut.rest]


class CopyRange(_OnRange):
    """List a range and copy it. Its extra files are only counted."""

    def run(self, job: Job) -> None:
        job.runner.run(self._without_deletes(job))

    def estimate(self) -> Counts:
        return Counts(planned_files=self.piece.files, planned_bytes=self.piece.size)

    def _without_deletes(self, job: Job) -> Iterable[Step]:
        extras = 0
        try:
            for step in self._steps(job.rules):
                if step.action is Action.DELETE:
                    extras += 1
                else:
                    yield step
        except OSError as error:
            yield self._failure(error)
        if extras and self.tree.sync:
            job.report.found.append(DeleteExtras(self.tree, self.piece, extras))


@dataclass(frozen=True)
class DeleteExtras(_OnRange):
    """List a range again, and delete what only the target has.

    Keeping the names from the first listing would lose them with their worker.
    """

    extras: int = 0

    def run(self, job: Job) -> None:
        with contextlib.closing(Backlog()) as doomed:
            try:
                self._condemn(job.rules, doomed)
            except OSError as error:
                job.finished(self._failure(error))
                return
            summary = job.runner.delete(doomed)
        # Those that have gone since they were counted were a dead worker's doing.
        job.report.counts = Counts(deleted=summary.deleted + self.extras - doomed.count)

    def _condemn(self, rules: Rules, doomed: Backlog) -> None:
        for step in self._steps(rules):
            if step.error:
                raise step.error
            if step.action is Action.DELETE:
                doomed.add(step)
        emptied = self.piece.keys != EVERYTHING and self.tree.lacks_files(rules)
        if emptied or doomed.count > self.extras:
            raise errors.AbortedError(
                f"{self}: the source or the target changed during the sync, so nothing was "
                "deleted in this range; sync again"
            )
