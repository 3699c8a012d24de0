"""From what the user named to a stream of steps."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence

from tffs import errors
from tffs.dispatch.parallel import map_blocking
from tffs.kit.pool import Pool
from tffs.plugin import DIRECTORY, Stat, urls
from tffs.transfer import naming
from tffs.transfer.steps import Action, Resolve, Rules, Step
from tffs.transfer.trees import EVERYTHING, KeyRange, TreePlan

Source = tuple[str, Stat | OSError | None]
"""A URL, with what is already known of it: its `Stat`, or why it has none."""

_lookups = Pool(32)


class Planner:
    """Makes steps lazily. A problem with one source is a FAIL step, and the others go on."""

    def __init__(self, resolve: Resolve, rules: Rules) -> None:
        self._resolve, self._rules = resolve, rules

    def copy(
        self, sources: Iterable[Source], target: str, *, exact: bool = False
    ) -> Iterator[Step]:
        """Copy or move `sources` into `target` if it is a folder, and otherwise as `target`.

        It is a folder if it ends in a slash, if it exists as one, or if there are several
        sources. With `exact`, the one source takes the name `target` regardless.
        """
        remaining = iter(sources)
        first = list(itertools.islice(remaining, 2))
        into_folder = len(first) > 1 or (bool(first) and not exact and self._is_folder(target))
        if into_folder and isinstance(sources, Sequence):
            _refuse_collisions([url for url, _ in sources], target)
        pairs = (
            (source, naming.destination(source[0], target, into_folder))
            for source in itertools.chain(first, remaining)
        )
        yield from self.pairs(list(pairs) if len(first) < 2 else pairs)

    def pairs(self, pairs: Iterable[tuple[Source, str]]) -> Iterator[Step]:
        """Copy or move each source to exactly its target."""
        alone = isinstance(pairs, list) and len(pairs) == 1
        claimed: dict[str, str] = {}
        for (url, known), target in pairs if alone else self._looked_up(pairs):
            step = Step(Action.COPY, url, target)
            if target in claimed:
                if claimed[target] != url:
                    yield step.failed(_collision(claimed[target], url, target))
                continue
            claimed[target] = url
            try:
                if isinstance(known, OSError):
                    raise known
                yield from self._one(url, known, target)
            except OSError as error:
                yield step.failed(error)

    def sync(self, source: str, target: str, keys: KeyRange = EVERYTHING) -> Iterator[Step]:
        """Make the contents of the folder `target` those of the folder `source`."""
        try:
            yield from TreePlan(
                self._resolve, source, target, self._rules, sync=True, keys=keys
            ).steps()
        except OSError as error:
            yield Step(Action.FAIL, source, target, error=error)

    def remove(self, sources: Iterable[Source]) -> Iterator[Step]:
        """Delete files and, if the rules are recursive, folders."""
        recursive = self._rules.recursive
        if not recursive:
            sources = (source for source, _ in self._looked_up((s, "") for s in sources))
        for url, known in sources:
            try:
                if isinstance(known, OSError):
                    raise known
                if known and (known.is_link or not known.is_directory):
                    doomed: Iterable[tuple[str, Stat]] = [(url, known)]
                elif recursive:
                    doomed = self._resolve(url).tree(url)
                else:
                    raise errors.IsDirectoryError(f"{url} is a folder; remove it recursively")
                yield from (Step(Action.DELETE, target=path, stat=stat) for path, stat in doomed)
            except OSError as error:
                yield Step(Action.FAIL, target=url, error=error)

    def _is_folder(self, target: str) -> bool:
        try:
            return target.endswith("/") or self._resolve(target).is_directory(
                target + "/" * bool(target)
            )
        except errors.PermissionDeniedError:
            return "/" not in urls.split(target)[1]  # One who may only create cannot look.

    def _looked_up(self, pairs: Iterable[tuple[Source, str]]) -> Iterator[tuple[Source, str]]:
        def look(pair: tuple[Source, str]) -> tuple[Source, str]:
            (url, _), target = pair
            try:
                return (url, self._resolve(url).stat(url)), target
            except OSError as error:
                return (url, error), target

        def is_slow(pair: tuple[Source, str]) -> bool:
            try:
                return pair[0][1] is None and self._resolve(pair[0][0]).plugin.flat_keys
            except OSError:
                return False

        for slow, run in itertools.groupby(pairs, is_slow):
            if slow:
                yield from map_blocking(_lookups, look, run)
            else:
                yield from (pair if pair[0][1] else look(pair) for pair in run)

    def _one(self, source: str, stat: Stat | None, target: str) -> Iterator[Step]:
        fs, rules = self._resolve(source), self._rules
        # Listing at once saves the round trips of finding out that it is a folder.
        guessing = stat is None and rules.recursive and fs.plugin.flat_keys and not rules.move
        stat = stat or (DIRECTORY if guessing else fs.stat(source))
        if not stat.is_directory:
            yield self._file(source, stat, target)
            if not (rules.recursive and fs.plugin.flat_keys and fs.is_directory(source + "/")):
                return
        elif not rules.recursive:
            raise errors.IsDirectoryError(f"{source} is a folder; copy it recursively")
        elif rules.move and self._renamed_whole(source, target):
            yield Step(Action.RENAME, source, target)
            return
        elif rules.move and not fs.plugin.flat_keys and fs.stat(urls.bare(source)).is_link:
            raise errors.FailedPreconditionError(f"{source} is a link; move the folder it leads to")
        try:
            yield from self.tree(source, target)
        except errors.NotDirectoryError:
            if not guessing:
                raise
            yield self._file(source, fs.stat(source), target)
        else:
            if guessing and (namesake := fs.namesake(source)):
                yield self._file(source, namesake, target)

    def tree(self, source: str, target: str, keys: KeyRange = EVERYTHING) -> Iterator[Step]:
        """Copy or move the contents of the folder `source` into the folder `target`."""
        rules = dataclasses.replace(self._rules, delete=False)
        return TreePlan(self._resolve, source, target, rules, keys=keys).steps()

    def _file(self, source: str, stat: Stat, target: str) -> Step:
        step = Step(Action.COPY, source, target, stat)
        source_fs, target_fs = self._resolve(source), self._resolve(target)
        if stat.is_link and self._rules.skip_links:
            return step.skipped("a link")
        if source_fs.real_name(source) == target_fs.real_name(target):
            return step.failed(
                errors.FailedPreconditionError(f"{source} and {target} are the same file")
            )
        return step

    def _renamed_whole(self, source: str, target: str) -> bool:
        fs, rules = self._resolve(source), self._rules
        if fs is not self._resolve(target) or rules.dry_run or rules.exclude or rules.options:
            return False
        if rules.skip_links or naming.is_within(fs.real_name(target), fs.real_name(source)):
            return False
        try:
            return not fs.exists(target) and fs.rename_natively(
                urls.bare(source), urls.bare(target)
            )
        except errors.NotFoundError:
            return False  # The target's parent is missing, which the steps will make.


def _refuse_collisions(sources: Sequence[str], target: str) -> None:
    claimed: dict[str, str] = {}
    for url in sources:
        place = naming.destination(url, target, into_folder=True)
        if claimed.setdefault(place, url) != url:
            raise _collision(claimed[place], url, place)


def _collision(first: str, second: str, target: str) -> OSError:
    return errors.InvalidArgumentError(f"{first} and {second} would both become {target}")
