"""The steps that bring one folder's contents to another."""

from collections.abc import Iterator

from tffs import errors
from tffs.kit.temporary import is_temporary
from tffs.plugin import Detail, Entry, Query, Stat, urls
from tffs.transfer import naming
from tffs.transfer.comparing import compare, pair_up
from tffs.transfer.steps import Action, Resolve, Rules, Step

KeyRange = tuple[str, str | None]
"""Relative names from the first, up to and without the second."""

EVERYTHING: KeyRange = ("", None)


class TreePlan:
    """Plans from two listings as they arrive, and holds neither."""

    def __init__(
        self,
        resolve: Resolve,
        source: str,
        target: str,
        rules: Rules,
        *,
        sync: bool = False,
        keys: KeyRange = EVERYTHING,
    ) -> None:
        self._source_fs, self._target_fs = resolve(source), resolve(target)
        self._source, self._target = source, target
        self._from, self._to = urls.as_folder(source), urls.as_folder(target)
        self._rules, self._sync, self._keys = rules, sync, keys
        self._times_are_kept = self._target_fs.binding.takes("new_writable_file", "mtime_ns")
        self._unreadable: list[Step] = []
        self._unseen: tuple[str, ...] = ()
        """Folders of the source that were not entered. What the target has there is kept."""

    def steps(self) -> Iterator[Step]:
        """Raises if either listing cannot be completed."""
        self._refuse_overlap()
        rules, files = self._rules, 0
        described = self._sync or self._target_fs.binding.takes("new_writable_file", "like")
        query = self._query("full" if described else "sizes")
        sources = self._source_fs.entries(self._source, query._replace(empty_folders=rules.move))
        targets = self._targets() if self._sync or rules.existing == "skip" else ()
        for name, ours, theirs in pair_up(sources, targets):
            files += ours is not None and not ours.is_directory
            if rules.exclude and name and rules.exclude.match(name):
                continue
            step = self._extra(name, theirs) if ours is None else self._step(name, ours, theirs)
            if step is not None:
                yield step
        yield from self._unreadable
        if (
            self._sync
            and not files
            and self._source_fs.plugin.flat_keys
            and self._keys == EVERYTHING
        ):
            raise errors.NotFoundError(f"{self._source}: no files there, so nothing to sync from")

    def _refuse_overlap(self) -> None:
        source = self._source_fs.real_name(self._source)
        target = self._target_fs.real_name(self._target)
        deep = self._rules.recursive
        same = urls.as_folder(source) == urls.as_folder(target)
        if same or (deep and naming.is_within(target, source)):
            self._source_fs.stat(self._source)  # A missing source is the better complaint.
            raise errors.InvalidArgumentError(f"cannot copy {self._source} into itself")
        if deep and (self._rules.delete or self._rules.move) and naming.is_within(source, target):
            raise errors.InvalidArgumentError(
                f"{self._source} is inside {self._target}, where it could be overwritten or deleted"
            )

    def _query(self, detail: Detail) -> Query:
        def note(folder: str, error: OSError) -> None:
            self._unreadable.append(Step(Action.FAIL, self._from + folder, error=error))

        start, end = self._keys
        prune = naming.pruner(self._rules.exclude)
        return Query(self._rules.recursive, "", start, end, detail, prune=prune, on_error=note)

    def _targets(self) -> Iterator[Entry]:
        query = self._query("full" if self._sync else "kinds")
        entries, began = self._target_fs.entries(self._target, query), False
        try:
            for entry in entries:
                began = True
                yield entry
        except errors.NotFoundError:
            if began:
                raise

    def _step(self, name: str, ours: Stat, theirs: Stat | None) -> Step | None:
        step = Step(Action.COPY, self._from + name, self._to + name, ours, self._to)
        if (ours.is_link or ours.is_special) and (reason := self._reason_to_skip(ours)):
            self._unseen += (urls.as_folder(name),)
            return step.skipped(reason)
        if ours.is_directory:
            if ours.size:
                return step.skipped("a folder's own object, which holds data")
            step = step._replace(action=Action.MAKE_FOLDER)
            if self._sync:
                return None
        if self._source_fs.plugin.flat_keys:
            if is_temporary(name.rpartition("/")[2]):
                return None
            if not (self._target_fs.plugin.flat_keys or naming.is_contained(name)):
                problem = f"{step.source}: its name is not a path within {self._target}"
                return step.failed(errors.InvalidArgumentError(problem))
        if theirs is None or ours.is_directory:
            return step
        if self._rules.existing == "skip":
            return step._replace(action=Action.UNCHANGED)
        action = compare(ours, theirs, self._rules, times_are_kept=self._times_are_kept)
        return Step(action, step.source, step.target, ours, self._to, theirs)

    def _reason_to_skip(self, stat: Stat) -> str | None:
        if stat.is_link and self._rules.skip_links:
            return "a link"
        if stat.is_special:
            return (
                "a broken link, or a link to a special file" if stat.is_link else "a special file"
            )
        return "a link to a folder" if stat.is_directory else None

    def _extra(self, name: str, theirs: Stat | None) -> Step | None:
        assert theirs is not None
        if not self._rules.delete or theirs.is_directory or name.startswith(self._unseen):
            return None
        if is_temporary(name.rpartition("/")[2]):
            return None  # Someone is appending.
        return Step(Action.DELETE, target=self._to + name, stat=theirs)
