"""Running the core's plans, with their progress told to an fsspec callback."""

from collections.abc import Iterable
from typing import Any

from tffs.fsspec.base import is_listening
from tffs.plugin import urls
from tffs.transfer import Action, Observer, Rules, Runner, Step, Summary
from tffs.transfer.steps import Resolve


class _Reporter(Observer):
    """The callback counts files, and each file's own branch its bytes."""

    def __init__(self, callback: Any) -> None:
        self._callback, self._done = callback, 0
        self.summary = Summary()

    def finished(self, step: Step) -> None:
        if step.action is Action.COPY:
            paths = (urls.split(url)[1] for url in (step.source, step.target))
            with self._callback.branched(*paths) as branch:
                branch.set_size(step.stat.size)
                branch.relative_update(step.stat.size)
        elif step.action not in (Action.DELETE, Action.RENAME) or step.stat.is_directory:
            return
        self._done += 1
        self.progressed(self.summary)
        self._callback.relative_update(1)

    def progressed(self, summary: Summary) -> None:
        if (size := max(summary.planned_files, self._done)) != self._callback.size:
            self._callback.set_size(size)


def _runner(resolve: Resolve, rules: Rules, callback: Any) -> Runner:
    if not is_listening(callback):
        return Runner(resolve, rules)
    runner = Runner(resolve, rules, reporter := _Reporter(callback))
    reporter.summary = runner.summary
    return runner


def run_copies(resolve: Resolve, rules: Rules, plan: Iterable[Step], callback: Any) -> None:
    summary = _runner(resolve, rules, callback).run(plan)
    summary.raise_failures()
    summary.warn_of_skips(stacklevel=4)


def run_deletes(resolve: Resolve, rules: Rules, plan: Iterable[Step], callback: Any) -> None:
    _runner(resolve, rules, callback).delete(plan).raise_failures()
