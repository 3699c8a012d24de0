"""The client's part: keeping every worker thread busy, and adding up what they report."""

import dataclasses
import time
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial

from tffs import errors
from tffs.cluster.connection import Connection
from tffs.cluster.tasks import (
    Context,
    CopyRange,
    Counts,
    DeleteExtras,
    Refused,
    Report,
    Task,
    perform,
)
from tffs.transfer import Action, Observer, Rules, Step, Summary
from tffs.transfer.running import HOPELESS, HOPELESS_IN_A_ROW

_PROGRESS_SECONDS = 0.1
_RANGES_AHEAD_PER_THREAD = 64
"""Surveys pause beyond this, so the client holds no more for a larger tree."""


class Coordinator:
    """Runs one transfer. Only reports are added up, so a task that ran twice counts once."""

    def __init__(
        self, cluster: Connection, rules: Rules, observer: Observer, every_step: bool
    ) -> None:
        self._cluster, self._rules, self._observer = cluster, rules, observer
        self._every_step = every_step
        self._summary = Summary()
        self._named: Iterator[Task] | None = None
        self._surveys: deque[Task] = deque()
        self._ranges: deque[Task] = deque()
        self._deletes: list[DeleteExtras] = []
        self._running: dict[str, Task] = {}
        self._weight = self._hopeless = 0
        self._given_up = False
        self._next_progress = 0.0

    def run(self, tasks: Iterable[Task]) -> Summary:
        """Copy, then delete: but only if every range was copied and nothing failed."""
        self._named = iter(tasks)
        self._work()
        if not self._summary.failed:
            self._ranges.extend(self._deletes)
            self._work()
        elif extras := sum(task.extras for task in self._deletes):
            reason = f"{extras} not deleted, as something failed"
            self._finish(Step(Action.SKIP, "extra files at the target", reason=reason))
        self._summary.planned_all = not self._given_up
        self._observer.progressed(self._summary)
        return self._summary

    def _work(self) -> None:
        try:
            while not self._given_up and self._start_more():
                if ended := self._cluster.next_ended(_PROGRESS_SECONDS):
                    self._collect(*ended)
                if time.monotonic() >= self._next_progress:
                    self._next_progress = time.monotonic() + _PROGRESS_SECONDS
                    self._observer.progressed(self._so_far())
        except errors.UnavailableError as error:
            self._give_up(error)

    def _start_more(self) -> bool:
        """False once all is done. Sending a task only when a thread is free balances them."""
        threads = self._cluster.threads()
        while len(self._running) < threads and (task := self._next_task(threads)):
            if isinstance(task, Refused):
                self._finish(task.step)
                continue
            context = Context(self._rules, self._every_step, threads, self._weight)
            self._running[self._cluster.submit(partial(perform, task, context))] = task
        return bool(self._running)

    def _next_task(self, threads: int) -> Task | None:
        if len(self._ranges) < _RANGES_AHEAD_PER_THREAD * threads:
            if self._surveys:
                return self._surveys.popleft()
            if self._named and (task := next(self._named, None)):
                return task
            self._named = None
        return self._ranges.popleft() if self._ranges else None

    def _collect(self, key: str, outcome: Report | Exception) -> None:
        task = self._running.pop(key)
        if isinstance(outcome, Exception):
            problem = f"{task}: the cluster could not finish it: {outcome!r}"
            self._finish(Step(Action.FAIL, str(task), error=errors.AbortedError(problem)))
            return
        _add(self._summary, outcome.counts, in_place_of=task.estimate())
        self._weight += outcome.weight
        for step in outcome.steps:
            self._finish(step)
        self._judge(outcome)
        for found in outcome.found:
            _add(self._summary, found.estimate(), in_place_of=Counts())
            if isinstance(found, DeleteExtras):
                self._deletes.append(found)
            else:
                (self._ranges if isinstance(found, CopyRange) else self._surveys).append(found)

    def _judge(self, report: Report) -> None:
        """Stop as one runner would. A small range is over before its own runner can tell."""
        self._hopeless = 0 if report.counts.copied else self._hopeless
        self._hopeless += sum(isinstance(step.error, HOPELESS) for step in report.steps)
        # A failure of no path in particular is a runner's own verdict.
        if any(step.error and not (step.source or step.target) for step in report.steps):
            self._given_up = True
        elif self._hopeless >= HOPELESS_IN_A_ROW and (self._ranges or self._surveys or self._named):
            problem = f"stopped after {self._hopeless} failures in a row; the rest is not done"
            self._give_up(errors.AbortedError(problem))

    def _give_up(self, error: OSError) -> None:
        self._given_up = True
        self._finish(Step(Action.FAIL, error=error))

    def _finish(self, step: Step) -> None:
        if step.action in (Action.FAIL, Action.SKIP):
            self._summary.record(step)
        self._observer.finished(step)

    def _so_far(self) -> Summary:
        """The finished tasks' counts, with the latest word from the others."""
        searching = (not isinstance(t, CopyRange | DeleteExtras) for t in self._running.values())
        planned_all = not (self._named or self._surveys or any(searching))
        summary = dataclasses.replace(self._summary, planned_all=planned_all)
        for key, task in self._running.items():
            if latest := self._cluster.progress(key):
                _add(summary, Counts(*latest), in_place_of=task.estimate())
        return summary


def _add(summary: Summary, counts: Counts, in_place_of: Counts) -> None:
    for name, new, old in zip(Counts._fields, counts, in_place_of, strict=True):
        setattr(summary, name, getattr(summary, name) + new - old)
