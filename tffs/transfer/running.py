"""Carrying out a plan in parallel, in bounded memory, and going on past failures."""

import contextlib
import itertools
import time
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial

from tffs import errors
from tffs.dispatch.deleting import delete_listed
from tffs.dispatch.parallel import Finished, Window
from tffs.kit.pool import Pool
from tffs.plugin import urls
from tffs.transfer import copying, naming
from tffs.transfer.backlog import Backlog
from tffs.transfer.copying import FileCopy
from tffs.transfer.folders import Obstacles, TargetFolders, remove_if_empty
from tffs.transfer.steps import Action, Observer, Resolve, Rules, Step, Summary

_CAPACITY = 1024
_BYTES_PER_WEIGHT = 64 << 10
_LOOKAHEAD = 20_000
"""Steps planned before their turn, so that the totals are known early."""
_PROGRESS_SECONDS = 0.1
HOPELESS = (
    errors.BucketNotFoundError,
    errors.UnavailableError,
    errors.UnauthenticatedError,
    errors.ResourceExhaustedError,
)
HOPELESS_IN_A_ROW = 32

_workers = Pool(32)


class Runner:
    """Runs one plan. Failures are counted in the summary, not raised."""

    def __init__(self, resolve: Resolve, rules: Rules, observer: Observer | None = None) -> None:
        self._resolve, self._rules, self._observer = resolve, rules, observer or Observer()
        self.summary = Summary()
        self._folders = TargetFolders()
        self._doomed = Backlog()
        self._blocked: Backlog | None = None
        self._moved: deque[int] = deque()  # Workers append; only this thread counts.
        self._next_progress = 0.0
        self._hopeless = 0

    def run(self, plan: Iterable[Step]) -> Summary:
        """Copy, then delete: but only if the plan was complete and nothing failed."""
        with contextlib.closing(self._doomed) as doomed, contextlib.closing(Backlog()) as blocked:
            extras: Iterable[Step] = doomed
            self._copy(plan, blocked if self._rules.delete else None)
            if blocked.count:
                if not self.summary.failed:
                    extras = self._clear_the_way(blocked)
                self._copy(blocked, None)
            if self._rules.move:
                self._remove_sources()
            elif not self.summary.failed:
                self.delete(extras)
            elif kept := sum(1 for _ in extras):
                reason = f"{kept} not deleted, as something failed"
                self._finish(Step(Action.SKIP, "extra files at the target", reason=reason))
        self._report(final=True)
        return self.summary

    def _copy(self, plan: Iterable[Step], blocked: Backlog | None) -> None:
        """All but the deletes. `blocked` takes the copies whose way a file or folder bars."""
        self._blocked = blocked
        steps: Iterator[Step] | None = iter(plan)
        waiting: deque[Step] = deque()
        with Window[Step](_CAPACITY, self._report) as window:
            while (steps or waiting) and self._hopeless < HOPELESS_IN_A_ROW:
                for finished in window.finished():
                    self._collect(finished)
                if waiting and not window.is_full:
                    self._start(window, waiting.popleft())
                elif steps is None or len(waiting) >= _LOOKAHEAD:
                    self._collect(window.next_finished())
                elif (step := next(steps, None)) is not None:
                    self._count_planned(step, 1)
                    waiting.append(step)
                else:
                    steps, self.summary.planned_all = None, True
            if self._hopeless < HOPELESS_IN_A_ROW:
                for finished in window.drain():
                    self._collect(finished)
            else:
                problem = (
                    f"stopped after {HOPELESS_IN_A_ROW} failures in a row; the rest is not done"
                )
                self._finish(Step(Action.FAIL, error=errors.AbortedError(problem)))

    def delete(self, plan: Iterable[Step]) -> Summary:
        """Run DELETE steps as they come."""

        def due() -> Iterator[Step]:
            for step in plan:
                if step.action is Action.DELETE and not self._rules.dry_run:
                    yield step
                else:
                    self._finish(step)

        for fs, steps in itertools.groupby(due(), lambda step: self._resolve(step.target)):
            doomed = ((step.target, step.stat) for step in steps)
            for (url, stat), error in delete_listed(fs, doomed, unchanged_only=self._rules.delete):
                step = Step(Action.DELETE, target=url, stat=stat)
                self._finish(step.failed(error) if error else step)
        self.summary.planned_all = True
        self._report(final=True)
        return self.summary

    def _start(self, window: Window[Step], step: Step) -> None:
        action, rules = step.action, self._rules
        if action is Action.DELETE:
            self._doomed.add(step)
            return
        if action not in (Action.COPY, Action.COMPARE, Action.MAKE_FOLDER, Action.UNCHANGED):
            self._finish(step)
            return
        try:
            target = self._resolve(step.target)
            if not (rules.dry_run or target.plugin.implicit_folders):
                self._folders.prepare(target, step.target[: step.target.rfind("/") + 1], step.root)
            if action is Action.UNCHANGED:
                self._finish(step)
            elif action is Action.MAKE_FOLDER:
                self._start_folder(window, step)
            else:
                self._start_copy(window, step)
        except OSError as error:
            self._collect(Finished(step, None, error))

    def _start_copy(self, window: Window[Step], step: Step) -> None:
        source, target = self._resolve(step.source), self._resolve(step.target)
        job = FileCopy(step, source, target, self._rules, self._moved.append)
        weight = (
            1
            if job.stays_in_service
            else 1 + min(step.stat.size, copying.SMALL) / _BYTES_PER_WEIGHT
        )
        if job.suits_the_loop:
            window.run_async(step, job.run_async(), weight)
        elif job.is_small or job.stays_in_service:
            remote = source.plugin.flat_keys or target.plugin.flat_keys
            window.run_blocking(step, _workers if remote else target.pool, job.run, weight)
        else:
            window.run_blocking(step, copying.streams, job.run, weight)

    def _start_folder(self, window: Window[Step], step: Step) -> None:
        source, target = self._resolve(step.source), self._resolve(step.target)
        if self._rules.move and not naming.is_nameless(step.source):
            self._doomed.add(step)
        # A bucket gets a marker only where the source has one: its files imply the rest.
        wanted = (
            target.plugin.implicit_folders and source.plugin.flat_keys >= target.plugin.flat_keys
        )
        if wanted and not self._rules.dry_run:
            window.run_blocking(
                step, target.pool, partial(target.makedirs, urls.as_folder(step.target))
            )
        else:
            self._finish(step)

    def _clear_the_way(self, blocked: Backlog) -> Iterator[Step]:
        """Delete what a file that is now a folder, or the reverse, replaces. Gives other extras."""
        obstacles = Obstacles(step.target for step in blocked)
        self.delete(step for step in self._doomed if obstacles.include(step.target))
        for step in blocked:
            remove_if_empty(self._resolve(step.target), step.target)
        return (step for step in self._doomed if not obstacles.include(step.target))

    def _remove_sources(self) -> None:
        """After a move. A folder that still holds something stays, as does any after a failure."""
        if self._rules.dry_run:
            return
        failed = self.summary.failed
        due = (step for step in self._doomed if not (failed and step.stat.is_directory))
        for fs, steps in itertools.groupby(due, lambda step: self._resolve(step.source)):
            doomed = ((step.source, step.stat) for step in steps)
            for (url, _), error in delete_listed(fs, doomed, unchanged_only=True):
                if error and not isinstance(error, errors.FailedPreconditionError):
                    self._finish(Step(Action.FAIL, url, error=error))

    def _collect(self, finished: Finished[Step]) -> None:
        planned, outcome, error = finished
        if error is not None and not isinstance(error, OSError):
            raise error
        outcome = planned.failed(error) if error else outcome or planned
        if outcome.action is not Action.COPY:
            self._count_planned(planned, -1)
        elif self._rules.delete_last:
            self._doomed.add(outcome._replace(action=Action.DELETE))
        self._hopeless = self._hopeless + 1 if isinstance(error, HOPELESS) else 0
        if self._blocked and isinstance(error, IsADirectoryError | NotADirectoryError):
            self._blocked.add(planned)
        else:
            self._finish(outcome)

    def _count_planned(self, step: Step, sign: int) -> None:
        if step.action is Action.COPY or step.action is Action.COMPARE:
            self.summary.planned_files += sign
            self.summary.planned_bytes += sign * step.stat.size

    def _finish(self, step: Step) -> None:
        self.summary.record(step)
        self._observer.finished(step)
        self._report()

    def _report(self, final: bool = False) -> None:
        if final or time.monotonic() >= self._next_progress:
            self._next_progress = time.monotonic() + _PROGRESS_SECONDS
            while self._moved:
                self.summary.bytes += self._moved.popleft()
            self._observer.progressed(self.summary)
