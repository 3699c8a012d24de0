"""Deleting many listed paths in parallel."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from tffs import errors
from tffs.dispatch.parallel import Finished, Window
from tffs.plugin import Stat

if TYPE_CHECKING:
    from tffs.dispatch.operations import Filesystem

Doomed = tuple[str, Stat]
"""A URL, and the version of it that is to go."""

_BATCH = 1000
_BATCHES_AT_ONCE = 8


def delete_listed(
    fs: "Filesystem", doomed: Iterable[Doomed], *, unchanged_only: bool = False
) -> Iterator[tuple[Doomed, OSError | None]]:
    """Delete each path, and give it with its error, if any. Folders go last, deepest first.

    With `unchanged_only`, a file that differs from its `Stat` stays, even where finding that out
    takes a further call. A path that has already gone counts as deleted.
    """
    levels: dict[int, list[Doomed]] = {}

    def files() -> Iterator[Doomed]:
        for url, stat in doomed:
            if stat.is_directory and not stat.is_link:
                levels.setdefault(url.count("/"), []).append((url, stat))
            else:
                yield url, stat

    yield from _delete_all(fs, files(), unchanged_only)
    for depth in sorted(levels, reverse=True):
        yield from _delete_all(fs, iter(levels[depth]), unchanged_only)


def delete_one(fs: "Filesystem", url: str, stat: Stat, unchanged_only: bool) -> OSError | None:
    """Delete one listed path, and give the error, if any."""
    try:
        if fs.binding.has("async.delete_many"):
            from tffs.kit import loop

            return loop.run(fs.aio.delete_many([(url, stat)]))[0]
        if stat.is_directory and not stat.is_link:
            if fs.binding.has("delete_dir"):
                fs.delete_dir(url)
        # A link whose file has gone has no `Stat`, but is still there to delete.
        elif unchanged_only and (now := fs.find(url)) and _changed(stat, now):
            return errors.AbortedError(f"{url} changed in the meantime, so it was not deleted")
        else:
            fs.delete_file(url)
    except errors.NotFoundError:
        pass
    except OSError as error:
        return error
    return None


def _changed(before: Stat, now: Stat) -> bool:
    return (before.size, before.mtime_ns, before.version) != (now.size, now.mtime_ns, now.version)


def _delete_all(
    fs: "Filesystem", doomed: Iterator[Doomed], unchanged_only: bool
) -> Iterator[tuple[Doomed, OSError | None]]:
    def results(finished: Finished[list[Doomed]]) -> Iterator[tuple[Doomed, OSError | None]]:
        if finished.error is not None:
            raise finished.error
        return zip(finished.tag, finished.result, strict=True)

    def blocking(batch: Sequence[Doomed]) -> list[OSError | None]:
        return [delete_one(fs, url, stat, unchanged_only) for url, stat in batch]

    native = fs.binding.has("async.delete_many")
    with Window[list[Doomed]](_BATCHES_AT_ONCE if native else 2 * fs.pool.size) as window:
        while batch := list(itertools.islice(doomed, _BATCH if native else 16)):
            for finished in window.make_room():
                yield from results(finished)
            if native:
                window.run_async(batch, fs.aio.delete_many(batch))
            else:
                window.run_blocking(batch, fs.pool, partial(blocking, batch))
        for finished in window.drain():
            yield from results(finished)
