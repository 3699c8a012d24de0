"""The calls that make and remove: folders, files and trees."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from fsspec.callbacks import DEFAULT_CALLBACK

from tffs import errors
from tffs.dispatch import Filesystem, registry
from tffs.fsspec.base import Options, Path, twin
from tffs.fsspec.browsing import Browsing
from tffs.plugin import Stat, urls

if TYPE_CHECKING:
    from tffs.transfer import Step


class Changing(Browsing):
    """Only `mkdir` and `rmdir` of a bucket's own name ever create or delete a bucket."""

    _buckets_seen: frozenset[str] = frozenset()

    def _resolve(self, url: str) -> Filesystem:
        return self.core if url.startswith(self._prefix) else registry.resolve(url)

    def _bucket_options(self, given: Options) -> Options:
        return self._options(given)

    def mkdir(self, path: Path, create_parents: bool = True, **kwargs: Any) -> None:
        name, url = self._strip_protocol(path), self._url(path)
        kwargs.pop("mode", None)  # pathlib's, which UPath passes on
        if self._is_bucket(name):
            self._check_writable(url)
            if self.exists(name):
                raise errors.AlreadyExistsError(f"{url} already exists")
            self.core.create_bucket(urls.bare(url), **self._bucket_options(kwargs))
            return
        self._no_options(url, kwargs)
        if create_parents or self._flat:
            self.makedirs(name)
        else:
            self.core.create_dir(url)

    def makedirs(self, path: Path, exist_ok: bool = False) -> None:
        """On a flat store nothing is written, and a folder that exists is no error."""
        name, url = self._strip_protocol(path), self._url(path)
        self._check_writable(url)
        if self._flat:
            self._require_bucket(name.partition("/")[0])
            if "/" in name.rstrip("/"):
                self._promised.add(name)
        elif not exist_ok and self.exists(name):
            raise errors.AlreadyExistsError(f"{url} already exists")
        else:
            self.core.makedirs(url)

    def _require_bucket(self, bucket: str) -> None:
        if bucket not in self._buckets_seen and self._is_bucket(bucket):
            with contextlib.suppress(errors.PermissionDeniedError):  # One may only create.
                self.core.stat(self._prefix + bucket)
            self._buckets_seen |= {bucket}

    def rmdir(self, path: Path) -> None:
        name, url = self._strip_protocol(path), self._url(path)
        self._check_writable(url)
        if self._is_bucket(name):
            self.core.delete_bucket(urls.bare(url))
            self._buckets_seen -= {name.rstrip("/")}
        else:
            try:
                self.core.delete_dir(url)
            except errors.NotFoundError:
                if not self._flat:  # There, a folder goes with its last file.
                    raise
        self._promised.remove(name)

    def rm_file(self, path: Path, **kwargs: Any) -> None:
        url, options = self._locate(path, kwargs)
        self._check_writable(url)
        self.core.delete_file(url, **options)

    def rm(
        self,
        path: Path | Iterable[Path],
        recursive: bool = False,
        maxdepth: int | None = None,
        callback: Any = DEFAULT_CALLBACK,
        **kwargs: Any,
    ) -> None:
        """Raises FileNotFoundError only if none of the paths was there."""
        from tffs.fsspec.reporting import run_deletes
        from tffs.transfer import Action, Planner, Rules

        names = self._names(path)
        self._check_writable(", ".join(names[:5]))
        self._no_options("rm", kwargs)
        pinned = {name for name in names if self._locate(name, {})[1]}
        for name in pinned:
            self.rm_file(name)
        rules = Rules(recursive=recursive and maxdepth is None)
        doomed = self._doomed([name for name in names if name not in pinned], recursive, maxdepth)
        forgotten = [name for name in doomed if recursive and self._promised.remove(name)]
        found = bool(pinned or forgotten) or not names
        if not rules.recursive:
            found |= self._set_folders_aside(doomed, names, recursive)

        def plan() -> "Iterator[Step]":
            nonlocal found
            sources = [(self._prefix + name, stat) for name, stat in doomed.items()]
            for step in Planner(self._resolve, rules).remove(sources):
                if step.action is Action.DELETE or not isinstance(step.error, FileNotFoundError):
                    found = True
                    yield step

        run_deletes(self._resolve, rules, plan(), callback)
        if not found:
            raise self._no_match(names)

    def _doomed(
        self, names: list[str], recursive: bool, maxdepth: int | None
    ) -> dict[str, Stat | None]:
        if recursive and maxdepth is not None:
            return self._expand(names, True, maxdepth, "sizes")
        if recursive and len(names) == 1 and not self._is_pattern(names[0]):
            return {names[0]: None}  # Its listing will tell what it is.
        found: dict[str, Stat | None] = {}
        if recursive:
            for pattern in filter(self._is_pattern, names):
                # The slash keeps a folder apart from a file of the same name.
                for name, stat in self._matches(pattern, None, "sizes"):
                    found[urls.as_folder(name) if _is_folder(stat) else name] = stat
            names = [name for name in names if not self._is_pattern(name)]
        found |= self._expand(names, False, maxdepth, "sizes")
        unknown = [name for name, stat in found.items() if stat is None]
        found |= zip(unknown, self._gather(self._alook, unknown), strict=True)
        return {name: stat for name, stat in found.items() if stat is not None}

    def _set_folders_aside(
        self, doomed: dict[str, Stat | None], names: list[str], recursive: bool
    ) -> bool:
        """A folder that was named alone goes if it is empty. Says whether there were any."""
        folders = [name for name, stat in doomed.items() if stat and _is_folder(stat)]
        for name in folders:
            del doomed[name]
        if folders and folders == names and not recursive:
            if self._is_bucket(names[0]) or self.ls(names[0]):
                url = self._prefix + names[0]
                raise errors.IsDirectoryError(f"{url} is a folder; pass recursive=True")
            self.rmdir(names[0])
        return bool(folders)

    _mkdir, _makedirs, _rmdir = twin("mkdir"), twin("makedirs"), twin("rmdir")
    _rm_file, _rm = twin("rm_file"), twin("rm")


def _is_folder(stat: Stat) -> bool:
    return stat.is_directory and not stat.is_link
