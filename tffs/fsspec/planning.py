"""fsspec's rules for what `get`, `put`, `copy` and `mv` mean, as the core's steps."""

import dataclasses
import os
import re
from collections.abc import Iterator
from typing import Any

from fsspec.utils import stringify_path

from tffs import errors
from tffs.fsspec.base import check_depth
from tffs.fsspec.browsing import Browsing, is_one
from tffs.plugin import Stat, urls
from tffs.transfer import Action, Planner, Rules, Step, naming
from tffs.transfer.overlaps import refuse_overlaps
from tffs.transfer.planning import Source
from tffs.transfer.steps import Resolve


class Plan:
    """One call, from paths on `source` to paths on `target`."""

    def __init__(
        self,
        source: Browsing,
        target: Browsing,
        resolve: Resolve,
        rules: Rules,
        maxdepth: int | None,
    ) -> None:
        check_depth(maxdepth)
        if maxdepth is not None:
            rules = dataclasses.replace(rules, exclude=re.compile(f"(?:[^/]*/){{{maxdepth}}}"))
        self._source, self._target, self._maxdepth = source, target, maxdepth
        self._resolve, self._rules, self._planner = resolve, rules, Planner(resolve, rules)

    def steps(self, sources: Any, targets: Any) -> Iterator[Step]:
        if not is_one(targets):
            steps = self._paired(sources, list(targets))
        elif is_one(sources):
            steps = self._single(stringify_path(sources), stringify_path(targets))
        else:
            steps = self._listed(self._source._names(sources), self._target._url(targets))
        if self._rules.recursive or self._rules.move:
            return steps
        # fsspec passes over a folder unless the copy is recursive.
        return (step for step in steps if not isinstance(step.error, IsADirectoryError))

    def _paired(self, sources: Any, targets: list[Any]) -> Iterator[Step]:
        names = self._source._names(sources)
        if is_one(sources):
            names = self._source.expand_path(names)
        places = [self._target._url(target) for target in targets]
        self._refuse_overlaps(names, places, self._rules.recursive)
        found = self._looked_up(dict.fromkeys(names))
        return self._planner.pairs(zip((found[name] for name in names), places, strict=True))

    def _listed(self, names: list[str], target: str) -> Iterator[Step]:
        found = self._looked_up(self._source._expand(names, False, self._maxdepth, "full"))
        if names and not found:
            raise self._source._no_match(names)
        return self._planner.copy(list(found.values()), urls.as_folder(target))

    def _looked_up(self, known: dict[str, Stat | None]) -> dict[str, Source]:
        async def look(name: str) -> Source:
            url = self._source._prefix + name
            try:
                return url, known[name] or await self._source._astat(name)
            except OSError as error:
                return url, error

        if not self._source._flat:
            return {name: (self._source._prefix + name, stat) for name, stat in known.items()}
        return dict(zip(known, self._source._gather(look, known), strict=True))

    def _single(self, source: str, target: str) -> Iterator[Step]:
        [name], place = self._source._names(source), self._target._url(target)
        if self._source._is_pattern(name) and not self._source.exists(name):
            return self._matched(name, urls.as_folder(place))
        contents = source.endswith("/")
        # To gcsfs a promised folder is absent, so its programs expect a folder to take the name.
        promised = self._target._name(place) in self._target._promised
        into = target.endswith("/") or (promised and not self._source.isdir(name))
        place = urls.as_folder(place) if into and not contents else urls.bare(place)
        return self._planner.copy([(self._source._prefix + name, None)], place, exact=contents)

    def _matched(self, pattern: str, root: str) -> Iterator[Step]:
        """Matches keep their paths from the deepest folder that they all share."""
        recursive = self._rules.recursive
        found = self._source._expand([pattern], recursive, self._maxdepth, "full")
        if not found:
            raise self._source._no_match(pattern)
        with_folders = recursive and self._maxdepth is None
        wanted = {n: s for n, s in found.items() if s and (with_folders or not s.is_directory)}
        names = {name + "/" * stat.is_directory: stat for name, stat in wanted.items()}
        shared = os.path.commonprefix(list(names)).rfind("/") + 1
        files = [name for name, stat in names.items() if not stat.is_directory]
        self._refuse_overlaps(files, [root + name[shared:] for name in files], recursive=False)
        for name, stat in sorted(names.items()):
            url, below = self._source._prefix + name, name[shared:]
            step = Step(Action.MAKE_FOLDER, url, root + below, stat, root)
            if not (self._target._flat or naming.is_contained(below)):
                problem = f"{url}: its name is not a path within {root}"
                yield step.failed(errors.InvalidArgumentError(problem))
            elif stat.is_special or (stat.is_link and stat.is_directory):
                yield step.skipped("a special file, or a link to a folder")
            elif not stat.is_directory:
                yield from (step._replace(root=root) for step in self._file(url, stat, step.target))
            elif not self._target._flat or stat.version:
                yield step
            elif self._rules.move:  # Its files imply it at the target, so it needs no marker.
                yield step._replace(action=Action.DELETE)

    def _refuse_overlaps(self, names: list[str], targets: list[str], recursive: bool) -> None:
        sources = [self._source._prefix + name for name in names]
        refuse_overlaps(self._resolve, sources, targets, recursive=recursive)

    def _file(self, url: str, stat: Stat, target: str) -> Iterator[Step]:
        return Planner(self._resolve, Rules()).pairs([((url, stat), target)])
