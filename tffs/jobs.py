"""One transfer, for any interface: run here, or on a cluster."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from tffs.transfer import Observer, Planner, Rules, Runner, Step, Summary
from tffs.transfer.overlaps import refuse_overlaps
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
        """To move what may hold symbolic links, give a sequence."""
        if self.scheduler is None:
            # Sources that arrive one by one can be gone through only once.
            moves = ((url, target) for url, _ in sources) if isinstance(sources, Sequence) else ()
            return self._run(self._planner().copy(sources, target), moves)
        from tffs.cluster import copy

        return copy(self.scheduler, *self._settings(), sources, target, every_step=self.every_step)

    def pairs(self, sources: Sequence[str], targets: Sequence[str]) -> Summary:
        refuse_overlaps(self.resolve, sources, targets, recursive=self.rules.recursive)
        both: list[tuple[Source, str]] = [
            ((url, None), target) for url, target in zip(sources, targets, strict=True)
        ]
        if self.scheduler is None:
            return self._run(self._planner().pairs(both), zip(sources, targets, strict=True))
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

    def _run(self, plan: Iterable[Step], pairs: Iterable[tuple[str, str]] = ()) -> Summary:
        rules = self.rules
        if rules.move and any(self._follows_links(*pair) for pair in pairs):
            rules = replace(rules, delete_last=True)
        return Runner(self.resolve, rules, self.observer).run(plan)

    def _follows_links(self, source: str, target: str) -> bool:
        """Whether a move reads through a link, which moving its file first would break."""
        try:
            fs = self.resolve(source)
            if fs.plugin.flat_keys or fs is self.resolve(target):
                return False
            return any(stat.is_link for _, stat in fs.tree(source))
        except OSError:
            return True  # What could not be seen may hold one.
