"""The calls that copy and move, within a filesystem or to and from the local disk."""

from typing import IO, Any

from fsspec.callbacks import DEFAULT_CALLBACK
from fsspec.utils import isfilelike

from tffs import errors
from tffs.fsspec.base import Options, Path, check_choice, is_listening, twin
from tffs.fsspec.browsing import Browsing, is_one
from tffs.fsspec.changing import Changing
from tffs.plugin import Stat, urls


def _disk() -> Browsing:
    from tffs.fsspec.local import FileFileSystem

    return FileFileSystem()


class Transfers(Changing):
    """Each file arrives whole or not at all. After a failure the other files are still copied."""

    def get(
        self,
        rpath: Any,
        lpath: Any,
        recursive: bool = False,
        callback: Any = DEFAULT_CALLBACK,
        maxdepth: int | None = None,
        **kwargs: Any,
    ) -> None:
        if is_one(rpath) and is_one(lpath) and self._locate(rpath, kwargs)[1]:
            url, local = self._locate(rpath, {})[0], _disk()._url(lpath)
            into = str(lpath).endswith("/") or _disk().isdir(local)
            local = urls.as_folder(local) + urls.basename(url) if into else local
            self.get_file(rpath, local, callback, **kwargs)
            return
        self._no_options("get", kwargs)
        self._transfer((self, rpath), (_disk(), lpath), maxdepth, callback, recursive=recursive)

    def put(
        self,
        lpath: Any,
        rpath: Any,
        recursive: bool = False,
        callback: Any = DEFAULT_CALLBACK,
        maxdepth: int | None = None,
        mode: str = "overwrite",
        **kwargs: Any,
    ) -> None:
        rules = self._rules("put", kwargs, mode) | {"recursive": recursive}
        self._transfer((_disk(), lpath), (self, rpath), maxdepth, callback, **rules)

    def copy(
        self,
        path1: Any,
        path2: Any,
        recursive: bool = False,
        maxdepth: int | None = None,
        on_error: str | None = None,
        callback: Any = DEFAULT_CALLBACK,
        mode: str = "overwrite",
        **kwargs: Any,
    ) -> None:
        """With `on_error="ignore"`, sources that are absent are passed over."""
        check_choice("on_error", on_error or "raise", ("raise", "ignore"))
        if is_one(path1) and is_one(path2) and self._locate(path1, {})[1]:
            self.cp_file(path1, path2, mode=mode, **kwargs)
            return
        rules = self._rules("copy", kwargs, mode) | {"recursive": recursive}
        try:
            self._transfer((self, path1), (self, path2), maxdepth, callback, **rules)
        except errors.NotFoundError:
            if on_error != "ignore":
                raise
            for name in self._names(path2):  # What is absent may be the target's bucket.
                self._require_bucket(name.partition("/")[0])

    def mv(
        self,
        path1: Any,
        path2: Any,
        recursive: bool = False,
        maxdepth: int | None = None,
        callback: Any = DEFAULT_CALLBACK,
        **kwargs: Any,
    ) -> None:
        """A source goes only once it has arrived."""
        if self._names(path1) != self._names(path2):
            rules = self._rules("mv", kwargs) | {"recursive": recursive, "move": True}
            self._transfer((self, path1), (self, path2), maxdepth, callback, **rules)
            for name in self._names(path1) if recursive else ():
                self._promised.remove(name)

    def mv_file(self, path1: Path, path2: Path, **kwargs: Any) -> None:
        self.mv([path1], [path2], **kwargs)

    def _rules(self, subject: str, given: Options, mode: str = "overwrite") -> Options:
        options = self._write_options(subject, given, mode)
        return {
            "existing": "fail" if options.pop("exclusive", 0) else "replace",
            "options": options,
        }

    def _transfer(
        self,
        source: tuple[Browsing, Any],
        target: tuple[Browsing, Any],
        maxdepth: int | None,
        callback: Any,
        **settings: Any,
    ) -> None:
        from tffs.fsspec.planning import Plan
        from tffs.fsspec.reporting import run_copies
        from tffs.transfer import Rules

        rules = Rules(**settings)
        plan = Plan(source[0], target[0], self._resolve, rules, maxdepth)
        run_copies(self._resolve, rules, plan.steps(source[1], target[1]), callback)
        if target[0] is self:
            for name in self._names(target[1]):
                self._promised.written(name)

    def get_file(
        self,
        rpath: Path,
        lpath: Any = None,
        callback: Any = DEFAULT_CALLBACK,
        outfile: IO[bytes] | None = None,
        **kwargs: Any,
    ) -> None:
        url, options = self._locate(rpath, kwargs)
        callback = callback or DEFAULT_CALLBACK
        if outfile is not None or isfilelike(lpath):
            self._download(url, options, lpath if outfile is None else outfile, callback)
            return
        disk = _disk()
        local = disk._url(lpath)
        disk.core.makedirs(urls.parent(local))
        if options:
            with disk.open(local, "wb") as file:
                self._download(url, options, file, callback)
            return
        # The read itself tells the size, so only a progress bar is worth a request for it.
        stat = self._stat(rpath) if is_listening(callback) or not self._flat else Stat(0)
        if stat.is_directory and not self._flat:
            disk.core.makedirs(local)
        else:
            self._copy_one(url, stat, local, callback)

    def _download(self, url: str, options: Options, file: IO[bytes], callback: Any) -> None:
        with self.core.open_reader(url, **options) as reader:
            callback.set_size(reader.stat().size)
            for block in reader.blocks():
                file.write(block)
                callback.relative_update(len(block))

    def put_file(
        self,
        lpath: Path,
        rpath: Path,
        callback: Any = DEFAULT_CALLBACK,
        mode: str = "overwrite",
        **kwargs: Any,
    ) -> None:
        disk, url = _disk(), self._url(rpath)
        rules, stat = self._rules(url, kwargs, mode), disk._stat(lpath)
        if stat.is_directory:
            self.makedirs(rpath, exist_ok=True)
            return
        self._make_parent(url)
        self._copy_one(disk._url(lpath), stat, url, callback or DEFAULT_CALLBACK, **rules)
        self._promised.written(self._name(url))

    def _copy_one(self, source: str, stat: Stat, target: str, callback: Any, **rules: Any) -> None:
        """On the caller's thread, with the callback counting bytes."""
        from tffs.transfer import Planner, Rules
        from tffs.transfer.copying import FileCopy

        callback.set_size(stat.size)
        settings, ends = Rules(**rules), (self._resolve(source), self._resolve(target))
        for step in Planner(self._resolve, settings).pairs([((source, stat), target)]):
            if step.error:
                raise step.error
            FileCopy(step, *ends, settings, callback.relative_update).run()

    def cp_file(self, path1: Path, path2: Path, mode: str = "overwrite", **kwargs: Any) -> None:
        (source, pin), target = self._locate(path1, {}), self._url(path2)
        options = self._write_options(target, kwargs, mode)
        self._make_parent(target)
        if pin:
            self.core.copy_distinct(source, target, **pin, **options)
        else:
            self.core.copy_file(source, target, **options)
        self._promised.written(self._name(target))

    def _make_parent(self, url: str) -> None:
        if not self.core.plugin.implicit_folders:
            self.core.makedirs(urls.parent(url))

    _get, _put, _copy, _mv = twin("get"), twin("put"), twin("copy"), twin("mv")
    _get_file, _put_file = twin("get_file"), twin("put_file")
    _cp_file, _mv_file = twin("cp_file"), twin("mv_file")
