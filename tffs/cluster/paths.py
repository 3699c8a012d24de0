"""Making sure that a path means the same to every worker as to the client."""

import os
from collections.abc import Callable
from functools import partial

from tffs import errors
from tffs.cluster.connection import Connection
from tffs.dispatch import Filesystem, registry
from tffs.kit.temporary import temporary_name
from tffs.plugin import Stat, urls
from tffs.transfer.steps import Resolve


class Paths:
    """Gives each path as workers are to be told it, or refuses it.

    Buckets are the same from everywhere, and the client need have no access to them. Anything
    else may be one machine's disk or one process's memory, so the workers are asked to look.
    """

    def __init__(self, cluster: Connection, resolve: Resolve, dry_run: bool) -> None:
        self._cluster, self._resolve, self._dry_run = cluster, resolve, dry_run
        self._shared_sources: set[str] = set()
        self._shared_targets: set[str] = set()

    def source(self, url: str) -> str:
        fs, url = self._locate(url)
        shared = fs.plugin.flat_keys or urls.parent(url) in self._shared_sources
        if not shared and self._compare(fs, url, url):
            self._shared_sources.add(urls.parent(url))
        return url

    def target(self, url: str) -> str:
        fs, url = self._locate(url)
        if fs.plugin.flat_keys:
            return url
        folder = url
        while not fs.is_directory(folder) and urls.parent(folder) != folder:
            folder = urls.parent(folder)
        if folder not in self._shared_targets:
            if self._dry_run:
                self._compare(fs, folder, url)
            else:
                self._leave_a_mark(fs, folder, url)
            self._shared_targets.add(folder)
        return url

    def _locate(self, url: str) -> tuple[Filesystem, str]:
        fs = self._resolve(url)
        if fs.options:
            raise errors.InvalidArgumentError(
                f"{url}: {', '.join(fs.options)} cannot be set for a run on a cluster; workers "
                "take their credentials and endpoints from their own environment"
            )
        if not url:
            raise errors.InvalidArgumentError("an empty path names nothing")
        if urls.split(url)[0] == urls.PLAIN:
            # Not `abspath`: a final slash or dot decides where things go.
            url = os.path.join(os.getcwd(), fs.binding.name(url))
        return fs, url

    def _compare(self, fs: Filesystem, url: str, named: str) -> bool:
        """Refuse a path that looks different from a worker. Says whether it exists."""
        before = fs.find(url)
        answers = self._cluster.vet(partial(_find, url))
        after = fs.find(url)

        def agrees(seen: Stat | None) -> bool:
            if before and seen and after and before != after:  # Someone is writing to it.
                return before.mtime_ns <= seen.mtime_ns <= after.mtime_ns
            return seen in (before, after)

        _require(named, answers, agrees)
        return after is not None

    def _leave_a_mark(self, fs: Filesystem, folder: str, named: str) -> None:
        """Machines made from one image have folders that look alike, so a look is not enough."""
        mark = urls.as_folder(folder) + temporary_name()
        try:
            with fs.open_writer(mark) as writer:
                # While it is open, no other transfer takes it for a dead writer's and removes it.
                writer.sync() if writer.can_sync else writer.close()
                answers = self._cluster.vet(partial(_find, mark))
        except errors.PermissionDeniedError as error:
            raise errors.PermissionDeniedError(
                f"{named}: cannot write in {folder}, to check that the workers see the same folder"
            ) from error
        finally:
            if fs.exists(mark):
                fs.delete_file(mark)
        _require(named, answers, lambda seen: seen is not None)


def _find(url: str) -> Stat | None:
    return registry.resolve(url).find(url)


def _require(
    url: str, answers: dict[str, Stat | None], agrees: Callable[[Stat | None], bool]
) -> None:
    if blind := sorted(worker for worker, seen in answers.items() if not agrees(seen)):
        raise errors.FailedPreconditionError(
            f"{url}: {len(blind)} of {len(answers)} workers, such as {blind[0]}, do not see there "
            "what this process sees; mount it at the same path on every machine, or run without "
            "a scheduler"
        )
