"""Running a transfer for a Python caller: here or on a cluster, with failures raised."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tffs import errors
from tffs.transfer import Observer, Planner, Rules, Runner, Summary
from tffs.transfer.planning import Source
from tffs.transfer.steps import Resolve


class _Progress(Observer):
    def __init__(self, callback: Callable[[Summary], object] | None) -> None:
        self._callback = callback

    def progressed(self, summary: Summary) -> None:
        if self._callback:
            self._callback(summary)


@dataclass(frozen=True)
class Job:
    """One call of `copy`, `move` or `sync`."""

    resolve: Resolve
    rules: Rules
    progress: Callable[[Summary], object] | None
    scheduler: str | None = None

    def copy(self, urls: Sequence[str], target: str | Sequence[str]) -> Summary:
        """Into or as one target, or each source to its own."""
        sources: list[Source] = [(url, None) for url in urls]
        if not isinstance(target, str):
            return _concluded(self._pairs(sources, target))
        if self.scheduler is None:
            return _concluded(self._runner().run(self._planner().copy(sources, target)))
        from tffs import cluster

        return _concluded(cluster.copy(self.scheduler, *self._settings(), sources, target))

    def sync(self, source: str, target: str) -> Summary:
        if self.scheduler is None:
            return _concluded(self._runner().run(self._planner().sync(source, target)))
        from tffs import cluster

        return _concluded(cluster.sync(self.scheduler, *self._settings(), source, target))

    def _pairs(self, sources: Sequence[Source], targets: Sequence[str]) -> Summary:
        if len(sources) != len(targets):
            raise errors.InvalidArgumentError(
                f"there are {len(sources)} sources, but {len(targets)} targets"
            )
        pairs = list(zip(sources, targets, strict=True))
        if self.scheduler is None:
            return self._runner().run(self._planner().pairs(pairs))
        from tffs import cluster

        return cluster.pairs(self.scheduler, *self._settings(), pairs)

    def _settings(self) -> tuple[Resolve, Rules, Observer]:
        return self.resolve, self.rules, _Progress(self.progress)

    def _planner(self) -> Planner:
        return Planner(self.resolve, self.rules)

    def _runner(self) -> Runner:
        return Runner(*self._settings())


def pattern(exclude: str | None) -> re.Pattern[str] | None:
    try:
        return None if exclude is None else re.compile(exclude)
    except re.error as error:
        raise errors.InvalidArgumentError(f"exclude={exclude!r} is not valid: {error}") from None


def _concluded(summary: Summary) -> Summary:
    summary.raise_failures()
    summary.warn_of_skips(stacklevel=4)  # the line that called the client
    return summary
