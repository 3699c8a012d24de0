"""One transfer, for any interface: run here, or on a cluster."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from tffs import errors
from tffs.plugin import urls
from tffs.transfer import Observer, Planner, Rules, Runner, Step, Summary
from tffs.transfer.planning import Source
from tffs.transfer.steps import Resolve


class Progress(Observer):
    """Passes the counts to a function, if there is one."""

    def __init__(self, callback: Callable[[Summary], object] | None) -> None:
        self._callback = callback

    def progressed(self, summary: Summary) -> None:
        if self._callback:
            self._callback(summary)


@dataclass(frozen=True)
class Job:
    """Each method runs the `Planner`'s of the same name. Failures are counted, not raised."""

    resolve: Resolve
    rules: Rules
    observer: Observer
    scheduler: str | None = None
    every_step: bool = False
    """Whether a cluster is to report the steps that went well, too."""

    def copy(self, sources: Iterable[Source], target: str) -> Summary:
        if self.scheduler is None:
            return self._run(self._planner().copy(sources, target))
        from tffs.cluster import copy

        return copy(self.scheduler, *self._settings(), sources, target, every_step=self.every_step)

    def pairs(self, sources: Sequence[str], targets: Sequence[str]) -> Summary:
        check_pairs(sources, targets)
        both: list[tuple[Source, str]] = [
            ((url, None), target) for url, target in zip(sources, targets, strict=True)
        ]
        if self.scheduler is None:
            return self._run(self._planner().pairs(both))
        from tffs.cluster import pairs

        return pairs(self.scheduler, *self._settings(), both, every_step=self.every_step)

    def sync(self, source: str, target: str) -> Summary:
        if self.scheduler is None:
            return self._run(self._planner().sync(source, target))
        from tffs.cluster import sync

        return sync(self.scheduler, *self._settings(), source, target, every_step=self.every_step)

    def _settings(self) -> tuple[Resolve, Rules, Observer]:
        return self.resolve, self.rules, self.observer

    def _planner(self) -> Planner:
        return Planner(self.resolve, self.rules)

    def _run(self, plan: Iterable[Step]) -> Summary:
        return Runner(*self._settings()).run(plan)


def check_pairs(sources: Sequence[str], targets: Sequence[str]) -> None:
    """Pairs run side by side, so one must not write what another has yet to read."""
    if len(sources) != len(targets):
        raise errors.InvalidArgumentError(
            f"there are {len(sources)} sources, but {len(targets)} targets"
        )
    read = set(map(urls.bare, sources))
    for source, target in zip(sources, map(urls.bare, targets), strict=True):
        if target in read and target != urls.bare(source):
            raise errors.InvalidArgumentError(
                f"{target} is both a source and a target, so it could be lost; "
                "use two calls, or another target"
            )
