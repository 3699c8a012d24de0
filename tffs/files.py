"""File objects: real `io` objects over any filesystem."""

import io
import sys
from collections.abc import Mapping
from typing import IO, Any, NoReturn

from tffs import errors
from tffs.dispatch import Filesystem, Writer
from tffs.dispatch.handles import RawFile
from tffs.plugin import Stat
from tffs.plugin.values import as_bytes
from tffs.unwinding import is_unwinding

_BUFFER_SIZE = 64 << 10


class ReadFile(io.BufferedReader):
    """A binary file open for reading. It pickles, with its position."""

    def __init__(self, fs: Filesystem, url: str, options: Mapping[str, Any]) -> None:
        self._reader = fs.open_reader(url, **options)
        self._origin = fs, url, options
        super().__init__(RawFile(self._reader), _BUFFER_SIZE)

    def stat(self) -> Stat:
        """Describes the version that is open."""
        return self._reader.stat()

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return type(self), self._origin, (self.stat().version, self.tell())

    def __setstate__(self, state: tuple[str | None, int]) -> None:
        if self.stat().version != state[0]:
            raise errors.AbortedError(f"{self.name} has changed since this file was pickled")
        self.seek(state[1])


class WriteFile(io.BufferedIOBase):
    """A binary file open for writing. It appears, whole, on `close`.

    It is aborted if its `with` block raises, if a write fails, or if it is dropped unclosed.
    """

    def __init__(self, writer: Writer, mode: str = "wb") -> None:
        self._writer, self.name, self.mode = writer, writer.url, mode
        self._pending = bytearray()
        self._handled_at_open = sys.exception()
        self._ignore_next_close = False

    def writable(self) -> bool:
        return True

    def write(self, data: Any, /) -> int:
        if self._writer.closed:
            self._writer.append(b"")  # which raises what closed it
        if type(data) is not bytes:
            data = as_bytes(data)
        if len(data) >= _BUFFER_SIZE:
            self._drain()
            self._writer.append(data)
        else:
            self._pending += data
            if len(self._pending) >= _BUFFER_SIZE:
                self._drain()
        return len(data)

    def tell(self) -> int:
        return self._writer.tell() + len(self._pending)

    def seek(self, offset: int, whence: int = 0, /) -> NoReturn:
        raise io.UnsupportedOperation(f"{self.name}: a file being written cannot seek")

    def flush(self) -> None:
        """Pass buffered bytes on. Readers see nothing of a new file until `sync` or `close`."""
        if not (self._writer.closed or self._writer.inherited):
            self._drain()
            self._writer.flush()

    def sync(self) -> None:
        """Publish what is written so far, durably, and stay open."""
        self._drain()
        self._writer.sync()

    def close(self) -> None:
        if self._ignore_next_close:
            self._ignore_next_close = False
        elif is_unwinding(self._handled_at_open):
            self._discard_aloud()
        else:
            try:
                self.flush()
                self._commit()
            except BaseException:
                self.abort()
                raise
            super().close()

    def abort(self) -> None:
        """Close, and discard whatever is not yet published."""
        self._pending.clear()
        try:
            self._writer.abort()
        finally:
            super().close()

    def _commit(self) -> None:
        self._writer.close()

    def _drain(self) -> None:
        if self._pending:
            data, self._pending = bytes(self._pending), bytearray()
            self._writer.append(data)

    def _discard_aloud(self) -> None:
        """For an exception that may never be seen. A warning could be raised, and hide it."""
        import logging

        if not (self._writer.closed or self._writer.inherited):
            logging.getLogger("tffs").warning(
                "%r was not written, as its `with` block ended in %r", self.name, sys.exception()
            )
        self.abort()

    def __exit__(self, kind: object, *_: object) -> None:
        if kind in (GeneratorExit, SystemExit):
            self._discard_aloud()
        else:
            self.close() if kind is None else self.abort()

    def __del__(self) -> None:
        """The base class would commit. The `Writer`'s own finalizer aborts."""

    def _dealloc_warn(self, wrapper: object) -> None:
        """A `TextIOWrapper` calls this just before it closes us because it was dropped."""
        self._ignore_next_close = True


class TextWriteFile(io.TextIOWrapper):
    """A `WriteFile` that takes text."""

    buffer: Any

    def sync(self) -> None:
        self.flush()
        self.buffer.sync()

    def abort(self) -> None:
        self.buffer.abort()

    def __exit__(self, kind: object, *_: object) -> None:
        self.close() if kind is None else self.buffer.__exit__(kind)


def parse_mode(url: str, mode: str) -> tuple[str, bool]:
    """The one of `r`, `w`, `a` and `x` in `mode`, and whether it is binary."""
    letters = sorted(mode, key="bt".__contains__)
    if not letters or letters[0] not in "rwax" or letters[1:] not in ([], ["b"], ["t"]):
        raise errors.InvalidArgumentError(
            f"{url}: mode {mode!r} is not supported; use r, w, a or x, with b or t"
        )
    return letters[0], "b" in letters


def open_writer(fs: Filesystem, url: str, kind: str, options: Mapping[str, Any]) -> Writer:
    """A writer for mode `w`, `a` or `x`."""
    if kind == "x":
        options = {**options, "exclusive": True}
    return fs.open_writer(url, append=kind == "a", **options)


def open_file(
    fs: Filesystem, url: str, mode: str, text: Mapping[str, Any], options: Mapping[str, Any]
) -> IO[Any]:
    """`text` holds the `encoding`, `errors` and `newline` that were given."""
    kind, binary = parse_mode(url, mode)
    if binary and text:
        raise errors.InvalidArgumentError(f"{url}: binary mode takes no {' or '.join(text)}")
    file: Any
    if kind == "r":
        file = ReadFile(fs, url, options)
    else:
        file = WriteFile(open_writer(fs, url, kind, options), kind + "b")
    opened: IO[Any] = file if binary else as_text(file, mode, text)
    return opened


def as_text(file: Any, mode: str, text: Mapping[str, Any]) -> IO[str]:
    """A binary file as text, in UTF-8 unless `text` names another `encoding`."""
    size = 0 if "r" in mode else file.tell()
    text = {**text, "encoding": text.get("encoding") or "utf-8"}
    wrapper: Any = (io.TextIOWrapper if "r" in mode else TextWriteFile)(file, **text)
    wrapper.mode = mode
    if size and "".encode(wrapper.encoding):  # It would put a byte-order mark in mid-file.
        wrapper.abort()
        raise errors.InvalidArgumentError(f"{file.name}: cannot append in {wrapper.encoding}")
    opened: IO[str] = wrapper
    return opened
