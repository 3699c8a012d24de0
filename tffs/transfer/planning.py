"""From what the user named to a stream of steps."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from tffs import errors
from tffs.dispatch.parallel import map_blocking
from tffs.kit.pool import Pool
from tffs.plugin import DIRECTORY, Stat, urls
from tffs.transfer import naming
from tffs.transfer.overlaps import collision, refuse_overlaps
from tffs.transfer.steps import Action, Resolve, Rules, Step
from tffs.transfer.trees import EVERYTHING, KeyRange, TreePlan

Source = tuple[str, Stat | OSError | None]
"""A URL, with what is already known of it: its `Stat`, or why it has none."""

_lookups = Pool(16)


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
        place = partial(naming.destination, target=target, into_folder=into_folder)
        every: Iterable[Source] = itertools.chain(first, remaining)
        if isinstance(sources, Sequence):
            named = [url for url, _ in sources]
            targets = list(map(place, named))
            refuse_overlaps(self._resolve, named, targets, recursive=self._rules.recursive)
        elif len(first) > 1:
            every = map(_with_a_name, every)
        yield from self.pairs((source, place(source[0])) for source in every)

    def pairs(self, pairs: Iterable[tuple[Source, str]]) -> Iterator[Step]:
        """Copy or move each source to exactly its target."""
        claimed: dict[str, str] = {}

        def plans() -> Iterator[tuple[Source, Iterator[Step]]]:
            for (url, known), target in pairs:
                # A listing gives a file and a folder of one name as two sources.
                place = target + "/" if isinstance(known, Stat) and known.is_directory else target
                rival = claimed.get(target) or claimed.get(target + "/") or url
                if rival != url:
                    known = collision(rival, url, target)
                elif place in claimed:
                    continue
                claimed.setdefault(place, rival)
                yield (url, known), self._one(url, known, target)

        return self._in_turn(plans())

    def sync(self, source: str, target: str, keys: KeyRange = EVERYTHING) -> Iterator[Step]:
        """Make the contents of the folder `target` those of the folder `source`."""
        try:
            yield from TreePlan(
                self._resolve, self._spelled_out(source), target, self._rules, sync=True, keys=keys
            ).steps()
        except OSError as error:
            yield Step(Action.FAIL, source, target, error=error)

    def remove(self, sources: Iterable[Source]) -> Iterator[Step]:
        """Delete files and, if the rules are recursive, folders."""
        return self._in_turn((source, self._removal(*source)) for source in sources)

    def _removal(self, url: str, known: Stat | OSError | None) -> Iterator[Step]:
        if isinstance(known, OSError):
            raise known
        fs, recursive = self._resolve(url), self._rules.recursive
        known = known or (DIRECTORY if recursive else fs.stat(url))
        if known.is_link or not known.is_directory:
            doomed: Iterable[tuple[str, Stat]] = [(url, known)]
        elif recursive:
            doomed = fs.tree(url)
        else:
            raise errors.IsDirectoryError(f"{url} is a folder; remove it recursively")
        yield from (Step(Action.DELETE, target=path, stat=stat) for path, stat in doomed)

    def _is_folder(self, target: str) -> bool:
        try:
            return target.endswith("/") or self._resolve(target).is_directory(
                target + "/" * bool(target)
            )
        except errors.PermissionDeniedError:
            return "/" not in urls.split(target)[1]  # One who may only create cannot look.

    def _in_turn(self, plans: Iterable[tuple[Source, Iterator[Step]]]) -> Iterator[Step]:
        """Each source's steps. Those that begin with a round trip are begun ahead, in parallel."""

        def guarded(plan: tuple[Source, Iterator[Step]]) -> Iterator[Step]:
            try:
                yield from plan[1]
            except OSError as error:
                yield Step(Action.FAIL, plan[0][0], error=error)

        def begun(plan: tuple[Source, Iterator[Step]]) -> Iterator[Step]:
            steps = guarded(plan)
            return itertools.chain(list(itertools.islice(steps, 1)), steps)

        for slow, run in itertools.groupby(plans, lambda plan: self._is_slow(*plan[0])):
            for steps in map_blocking(_lookups, begun, run) if slow else map(guarded, run):
                yield from steps

    def _is_slow(self, url: str, known: Stat | OSError | None) -> bool:
        try:
            looks = known is None or (isinstance(known, Stat) and known.is_directory)
            return looks and self._resolve(url).plugin.flat_keys
        except OSError:
            return False

    def _one(self, source: str, known: Stat | OSError | None, target: str) -> Iterator[Step]:
        if isinstance(known, OSError):
            raise known
        source = self._spelled_out(source)
        fs, rules = self._resolve(source), self._rules
        # On a flat store, a bare name may mean a file, a folder, or both.
        open_ended = known is None and rules.recursive and fs.plugin.flat_keys
        # Listing at once saves the round trips of finding out that it is a folder.
        guessing = open_ended and not rules.move
        stat = known or (DIRECTORY if guessing else fs.stat(source))
        if not stat.is_directory:
            yield self._file(source, stat, target)
            if not (open_ended and fs.is_directory(source + "/")):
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

    def _spelled_out(self, source: str) -> str:
        """`dir/.` as `dir/`, where the dot means nothing to the filesystem."""
        if source.endswith("/.") and not self._resolve(source).exists(source):
            return source[:-1]
        return source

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
        if rules.skip_links or naming.is_nameless(source):
            return False
        if naming.is_within(fs.real_name(target), fs.real_name(source)):
            return False
        try:
            return not fs.exists(target) and fs.rename_natively(
                urls.bare(source), urls.bare(target)
            )
        except errors.NotFoundError:
            return False  # The target's parent is missing, which the steps will make.


def _with_a_name(source: Source) -> Source:
    """Among sources that are not all known yet, a folder's contents could clash with any."""
    if not naming.is_nameless(url := source[0]):
        return source
    return url, errors.InvalidArgumentError(f"{url} is among too many sources; copy it by itself")
