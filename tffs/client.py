"""The functions of `tffs`, as methods, so that they can be bound to other credentials too."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, TYPE_CHECKING, Any

from tffs import errors, files, matching, prefetching, walking
from tffs.dispatch import Filesystem, registry
from tffs.plugin import Bytes, Query, Stat, urls
from tffs.plugin.urls import PathLike, as_url

if TYPE_CHECKING:
    from tffs.jobs import Job
    from tffs.transfer import Summary

Progress = Callable[["Summary"], object]


class Client:
    """Reaches every scheme: through one of its `own` filesystems, or else the shared one."""

    def __init__(self, *own: Filesystem) -> None:
        self._own = own

    def __repr__(self) -> str:
        return f"<tffs client{''.join(f' for {fs.scheme}://' for fs in self._own)}>"

    def resolve(self, url: str) -> Filesystem:
        """The filesystem that serves `url`."""
        for fs in self._own:
            if urls.split(url)[0] in fs.plugin.schemes:
                return fs
        return registry.resolve(url)

    def _locate(self, path: PathLike) -> tuple[Filesystem, str]:
        url = as_url(path)
        return self.resolve(url), url

    def open(
        self,
        path: PathLike,
        mode: str = "r",
        *,
        encoding: str | None = None,
        errors: str | None = None,
        newline: str | None = None,
        **options: Any,
    ) -> IO[Any]:
        """Open a file in mode `r`, `w`, `a` or `x`, as UTF-8 text or with `b` as bytes.

        A reader sees one version. What is written appears whole on `close`; if the `with` block
        raises, or the file is dropped, nothing does.
        """
        text = {"encoding": encoding, "errors": errors, "newline": newline}
        text = {name: value for name, value in text.items() if value is not None}
        return files.open_file(*self._locate(path), mode, text, options)

    def read_bytes(
        self, path: PathLike, start: int = 0, stop: int | None = None, **options: Any
    ) -> bytes:
        """The file's content, or the slice `[start:stop]` of it."""
        fs, url = self._locate(path)
        return fs.read(url, start, stop, **options)

    def write_bytes(self, path: PathLike, data: Bytes, **options: Any) -> None:
        """Create or replace a file, whole or not at all. `exclusive=True` only creates."""
        fs, url = self._locate(path)
        fs.write(url, data, **options)

    def read_many(
        self, paths: Iterable[PathLike], *, prefetch: int = 512, **options: Any
    ) -> Iterator[bytes]:
        """Each file's content, in order, with up to `prefetch` files on their way at once."""
        if isinstance(paths, str | bytes | os.PathLike) or prefetch < 1:
            raise errors.InvalidArgumentError("read_many needs many paths, and a prefetch above 0")
        return prefetching.read_many(self.resolve, map(as_url, paths), prefetch, options)

    def mmap(self, path: PathLike) -> memoryview:
        """The file as a read-only view: mapped if it is local, and otherwise read."""
        fs, url = self._locate(path)
        return fs.map(url)

    def stat(self, path: PathLike, **options: Any) -> Stat:
        """The size, time and whatever else is known of a file or folder."""
        fs, url = self._locate(path)
        return fs.stat(url, **options)

    def exists(self, path: PathLike) -> bool:
        """Whether a file or folder is there. If that cannot be found out, it raises."""
        fs, url = self._locate(path)
        return fs.exists(url)

    def listdir(self, path: PathLike) -> list[str]:
        """The names in a folder, sorted."""
        fs, url = self._locate(path)
        return fs.get_children(url)

    def scan(self, path: PathLike, *, recursive: bool = False) -> Iterator[tuple[str, Stat]]:
        """The URL and `Stat` of each entry of a folder, or of each file below it, as they come."""
        fs, url = self._locate(path)
        for name, stat in fs.entries(url, Query(recursive)):
            if not (recursive and stat.is_directory and not stat.size):
                yield urls.as_folder(url) + name, stat

    def walk(
        self, path: PathLike, *, on_error: Callable[[OSError], object] | None = None
    ) -> Iterator[tuple[str, list[str], list[str]]]:
        """Like `os.walk`, top down, except that a folder which cannot be listed raises."""
        for url, folders, found in walking.walk(*self._locate(path), on_error):
            yield url, (kept := list(folders)), list(found)
            for name in folders.keys() - set(kept):
                del folders[name]

    def glob(self, pattern: PathLike) -> list[str]:
        """The sorted paths that match `*`, `?`, `[a-z]` and `**`. A literal match wins."""
        fs, url = self._locate(pattern)
        if fs.binding.has("get_matching_paths"):
            return sorted(fs.binding.invoke("get_matching_paths", url, (url,)))
        return sorted({found for found, _ in matching.expand(fs, url)})

    def makedirs(self, path: PathLike) -> None:
        """Create a folder and its parents, unless they exist. It never creates a bucket."""
        fs, url = self._locate(path)
        fs.makedirs(url)

    def remove(self, path: PathLike, *, recursive: bool = False, missing_ok: bool = False) -> None:
        """Delete a file or an empty folder; with `recursive`, a folder and all in it."""
        fs, url = self._locate(path)
        try:
            try:
                fs.delete_recursively(url) if recursive else fs.delete_file(url)
            except errors.IsDirectoryError:
                fs.delete_dir(url)
        except errors.NotFoundError:
            if not missing_ok:
                raise

    def copy(
        self,
        source: PathLike | Iterable[PathLike],
        target: PathLike | Sequence[PathLike],
        *,
        recursive: bool = False,
        overwrite: bool = True,
        skip_existing: bool = False,
        exclude: str | None = None,
        dry_run: bool = False,
        bandwidth_limit: float | None = None,
        progress: Progress | None = None,
        scheduler: str | None = None,
        **options: Any,
    ) -> "Summary":
        """Copy files, or with `recursive` folders, in parallel, between any two schemes.

        Sources go into `target` if it ends in a slash, is a folder, or there are several; else
        the source takes its name. Given a list of targets, each source goes to exactly its own.
        `exclude` is a regular expression for paths within a folder. After a failure the other
        files are still copied, and then it is raised. `bandwidth_limit` is in bytes a second, for
        each process. With `scheduler`, an address, the workers of that Dask cluster do the work.
        """
        self._check_options(self.copy, options, targets := _urls(target))
        job = self._job(
            progress,
            scheduler,
            recursive=recursive,
            existing="skip" if skip_existing else "replace" if overwrite else "fail",
            exclude=_pattern(exclude),
            dry_run=dry_run,
            bandwidth_limit=bandwidth_limit,
            options=options,
        )
        return _concluded(_copy(job, _urls(source), targets))

    def move(
        self,
        source: PathLike | Iterable[PathLike],
        target: PathLike | Sequence[PathLike],
        *,
        overwrite: bool = True,
        exclude: str | None = None,
        dry_run: bool = False,
        bandwidth_limit: float | None = None,
        progress: Progress | None = None,
        **options: Any,
    ) -> "Summary":
        """Move files or folders, named as by `copy`. A source goes only once it has arrived."""
        self._check_options(self.move, options, targets := _urls(target))
        job = self._job(
            progress,
            recursive=True,
            move=True,
            existing="replace" if overwrite else "fail",
            exclude=_pattern(exclude),
            dry_run=dry_run,
            bandwidth_limit=bandwidth_limit,
            options=options,
        )
        return _concluded(_copy(job, _urls(source), targets))

    def sync(
        self,
        source: PathLike,
        target: PathLike,
        *,
        delete: bool = False,
        checksum: bool = False,
        exclude: str | None = None,
        dry_run: bool = False,
        bandwidth_limit: float | None = None,
        progress: Progress | None = None,
        scheduler: str | None = None,
        **options: Any,
    ) -> "Summary":
        """Copy what differs from the folder `source` to the folder `target`.

        With `delete`, files that only the target has are deleted, if all else went well.
        """
        self._check_options(self.sync, options, _url(target))
        job = self._job(
            progress,
            scheduler,
            recursive=True,
            keep_mtime=True,
            delete=delete,
            checksum=checksum,
            exclude=_pattern(exclude),
            dry_run=dry_run,
            bandwidth_limit=bandwidth_limit,
            options=options,
        )
        return _concluded(job.sync(_url(source), _url(target)))

    def _check_options(
        self, method: Callable[..., object], options: Iterable[str], targets: str | list[str]
    ) -> None:
        """A mistyped `dry_run` must not wait for a write to refuse it: a delete may come first."""
        if not options:
            return
        for target in [targets] if isinstance(targets, str) else targets:
            if (known := self.resolve(target).binding.write_options()) is not None:
                errors.check_options(options, known.union(method.__kwdefaults__ or ()), target)

    def _job(self, progress: Progress | None, scheduler: str | None = None, **rules: Any) -> "Job":
        from tffs import jobs, transfer

        return jobs.Job(self.resolve, transfer.Rules(**rules), jobs.Progress(progress), scheduler)


def filesystem(scheme: str, **options: Any) -> Client:
    """The functions of `tffs`, with other credentials or another endpoint for `scheme`."""
    return Client(registry.filesystem(scheme, **options))


def _pattern(exclude: str | None) -> re.Pattern[str] | None:
    try:
        return None if exclude is None else re.compile(exclude)
    except re.error as error:
        raise errors.InvalidArgumentError(f"exclude={exclude!r} is not valid: {error}") from None


def _url(path: PathLike) -> str:
    """As a folder, an unset variable would otherwise stand for the working directory."""
    if not (url := as_url(path)):
        raise errors.InvalidArgumentError("an empty path names nothing; `.` is this folder")
    return url


def _urls(paths: PathLike | Iterable[PathLike]) -> str | list[str]:
    if isinstance(paths, str | bytes | os.PathLike):
        return _url(paths)
    return [_url(path) for path in paths]


def _copy(job: "Job", sources: str | list[str], targets: str | list[str]) -> "Summary":
    if not isinstance(targets, str):
        return job.pairs([sources] if isinstance(sources, str) else sources, targets)
    if isinstance(sources, str):
        return job.copy([(sources, None)], targets)
    # A list of sources goes into a folder, even if it is a list of one.
    return job.copy([(url, None) for url in sources], urls.as_folder(targets))


def _concluded(summary: "Summary") -> "Summary":
    summary.raise_failures()
    summary.warn_of_skips(stacklevel=3)  # the line that called the client
    return summary
