"""The fsspec filesystem for any plugin. Here are the calls that read and write."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fsspec.callbacks import DEFAULT_CALLBACK

from tffs import errors, files
from tffs.fsspec.base import Options, Path, check_choice, twin
from tffs.fsspec.browsing import is_one
from tffs.fsspec.files import DeferredFile, ReadFile, WriteFile, compressing
from tffs.fsspec.transactions import Pending
from tffs.fsspec.transfers import Transfers
from tffs.plugin import Bytes

_Range = tuple[Path, int | None, int | None]


class TffsFileSystem(Transfers):
    """Blocking calls work on any thread, and their `_coroutine` forms on any event loop."""

    transaction_type = Pending

    # Open files

    def open(
        self,
        path: Path,
        mode: str = "rb",
        block_size: int | None = None,
        cache_options: Mapping[str, Any] | None = None,
        compression: str | None = None,
        **kwargs: Any,
    ) -> Any:
        name = self._strip_protocol(path)
        kind, binary = files.parse_mode(self._prefix + name, mode)
        text = {key: kwargs.pop(key, None) for key in ("encoding", "errors", "newline")}
        autocommit = kwargs.pop("autocommit", not self._intrans)
        codec = _codec(name, compression) if compression else None
        if kind == "r":
            file = self._open(name, **kwargs)
            file = codec(file, mode="r") if codec else file
        else:
            file = self._create(name, kind, autocommit, kwargs, codec)
            if isinstance(file, DeferredFile) and self._intrans:
                file.compressed = codec is not None
                self.transaction.add(file)
        text["write_through"] = not autocommit  # A commit cannot reach text that is held back.
        return file if binary else files.as_text(file, mode, text)

    def _open(self, path: Path, mode: str = "rb", autocommit: bool = True, **kwargs: Any) -> Any:
        name = self._strip_protocol(path)
        kind, _ = files.parse_mode(self._prefix + name, mode)
        if kind == "r":
            self._locate_to_read(name, {})
            return ReadFile(self, name, kwargs)
        return self._create(name, kind, autocommit, kwargs)

    def _create(
        self, name: str, kind: str, autocommit: bool, given: Options, codec: Any = None
    ) -> WriteFile:
        url = self._prefix + name
        if kind == "a" and not (autocommit or self._flat):
            raise errors.UnimplementedError(f"{url}: an append in place cannot be deferred")
        options = self._prepare_write(url, given)
        if kind == "x" and self._flat:
            # fsspec promises the error at the open. A race is still settled by the commit.
            with contextlib.suppress(errors.PermissionDeniedError):
                if self.isfile(name):
                    raise errors.AlreadyExistsError(f"{url} already exists")
        writer = None
        if self._intrans and kind == "a" and not autocommit:
            writer = self.transaction.writer_to_continue(url, compressed=codec is not None)
        elif self._intrans:
            self.transaction.check_overwrite(url)
        writer = writer or files.open_writer(self.core, url, kind, options)
        writer = compressing(writer, codec) if codec else writer
        return (WriteFile if autocommit else DeferredFile)(self, name, writer, kind + "b")

    def _prepare_write(self, url: str, given: Options, mode: str = "overwrite") -> Options:
        return self._write_options(url, given, mode)

    def _locate_to_read(self, path: Path, given: Options) -> tuple[str, Options]:
        url, options = self._locate(path, given)
        if self._intrans:
            self.transaction.note_read(url)
        return url, options

    # Whole files and ranges

    def cat_file(
        self, path: Path, start: int | None = None, end: int | None = None, **kwargs: Any
    ) -> bytes:
        url, options = self._locate_to_read(path, kwargs)
        return self.core.read(url, *_bounds(start, end), **options)

    async def _cat_file(
        self, path: Path, start: int | None = None, end: int | None = None, **kwargs: Any
    ) -> bytes:
        url, options = self._locate_to_read(path, kwargs)
        return await self.core.aio.read(url, *_bounds(start, end), **options)

    def cat(
        self,
        path: Path | Iterable[Path],
        recursive: bool = False,
        on_error: str = "raise",
        batch_size: int | None = None,
        callback: Any = DEFAULT_CALLBACK,
        start: int | None = None,
        end: int | None = None,
        **kwargs: Any,
    ) -> Any:
        """With `on_error="omit"`, only files that are absent are left out."""
        check_choice("on_error", on_error, ("raise", "omit", "return"))
        asked = self._names(path)
        found = self._expand(asked, recursive, kwargs.pop("maxdepth", None))
        names = sorted(name for name, stat in found.items() if not (stat and stat.is_directory))
        if asked and not found:
            raise self._no_match(asked)
        alone = is_one(path) and names == asked
        if alone and on_error != "return":
            return self.cat_file(names[0], start, end, **kwargs)
        ranges = [(name, start, end) for name in names]
        results = self._read_all(ranges, on_error, batch_size, callback, kwargs)
        if alone:
            return results[0]
        pairs = zip(names, results, strict=True)
        return {n: got for n, got in pairs if on_error == "return" or type(got) is bytes}

    def cat_ranges(
        self,
        paths: Sequence[Path],
        starts: Iterable[int | None] | int | None,
        ends: Iterable[int | None] | int | None,
        max_gap: int | None = None,
        on_error: str = "return",
        batch_size: int | None = None,
        callback: Any = DEFAULT_CALLBACK,
        **kwargs: Any,
    ) -> list[bytes | OSError]:
        """Each range is its own request, whatever `max_gap` allows."""
        check_choice("on_error", on_error, ("raise", "return"))
        if is_one(paths):
            raise TypeError("cat_ranges needs a list of paths")
        lows, highs = (
            list(bound) if isinstance(bound, Iterable) else [bound] * len(paths)
            for bound in (starts, ends)
        )
        if not len(paths) == len(lows) == len(highs):
            raise errors.InvalidArgumentError("paths, starts and ends differ in length")
        ranges = list(zip(paths, lows, highs, strict=True))
        return self._read_all(ranges, on_error, batch_size, callback, kwargs)

    def _read_all(
        self,
        ranges: Sequence[_Range],
        on_error: str,
        batch_size: int | None,
        callback: Any,
        given: Options,
    ) -> list[bytes | OSError]:
        tolerated = {"raise": (), "omit": (FileNotFoundError,), "return": (OSError,)}[on_error]
        read = self.core.aio.read

        async def one(wanted: _Range) -> bytes | OSError:
            url, options = self._locate_to_read(wanted[0], given)
            try:
                return await read(url, *_bounds(wanted[1], wanted[2]), **options)
            except tolerated as error:
                return error

        return self._gather(one, ranges, batch_size, callback)

    def pipe_file(
        self, path: Path, value: Bytes | None = None, mode: str = "overwrite", **kwargs: Any
    ) -> None:
        url, data = self._url(path), _payload(path, value, kwargs)
        options = self._prepare_write(url, kwargs, mode)
        if self._intrans:
            with self.open(path, "wb", **options) as file:
                file.write(data)
        else:
            self.core.write(url, data, **options)
            self._promised.written(self._name(url))

    async def _pipe_file(
        self, path: Path, value: Bytes | None = None, mode: str = "overwrite", **kwargs: Any
    ) -> None:
        if self._intrans or not self._flat:
            await self.core.aio.offload(self.pipe_file, path, value, mode, **kwargs)
            return
        url, data = self._url(path), _payload(path, value, kwargs)
        await self.core.aio.write(url, data, **self._prepare_write(url, kwargs, mode))
        self._promised.written(self._name(url))

    def pipe(
        self,
        path: Path | Mapping[Path, Bytes],
        value: Bytes | None = None,
        batch_size: int | None = None,
        callback: Any = DEFAULT_CALLBACK,
        **kwargs: Any,
    ) -> None:
        if not isinstance(path, Mapping):
            self.pipe_file(path, value, **kwargs)
        elif self._intrans:
            for pair in path.items():
                self.pipe_file(*pair, **kwargs)
        else:
            pairs = list(path.items())
            self._gather(lambda pair: self._pipe_file(*pair, **kwargs), pairs, batch_size, callback)

    _cat, _cat_ranges, _pipe = twin("cat"), twin("cat_ranges"), twin("pipe")


def _bounds(start: int | None, end: int | None) -> tuple[int, int | None]:
    """As plain integers: zarr's and Arrow's come from NumPy, where unsigned ones wrap around."""
    return int(start or 0), None if end is None else int(end)


def _payload(path: Path, value: Bytes | None, given: Options) -> Bytes:
    data: Bytes | None = given.pop("data", value)  # gcsfs's and s3fs's name for it
    if data is None or isinstance(data, str):
        raise TypeError(f"{path}: the value must be bytes, not {type(data).__name__}")
    return data


def _codec(name: str, compression: str) -> Any:
    from fsspec.compression import compr
    from fsspec.core import get_compression

    found = get_compression(name, compression)
    return compr[found] if found else None
