"""`GFile`: opened lazily, and with TensorFlow's idea of sizes, positions and return values."""

import codecs
import io
import operator
import os
import sys
from collections.abc import Iterable, Iterator
from types import FrameType
from typing import TYPE_CHECKING, Any, NoReturn, Self, cast

from tffs import errors
from tffs.dispatch import Reader
from tffs.dispatch.handles import RawFile
from tffs.gfile.locating import locate
from tffs.gfile.publishing import Sink
from tffs.plugin.urls import PathLike, as_url
from tffs.plugin.values import as_bytes
from tffs.unwinding import is_unwinding

if TYPE_CHECKING:
    from tffs.gfile.editing import Edit

_MODES = ("r", "w", "a", "r+", "w+", "a+")
_EDITING = ("r+", "w+")
_BUFFER_SIZE = 64 << 10
_LARGE_READ = 8 << 20


class _Raw(RawFile):
    closed = False  # A buffer asks once for each line, and the inherited property is slow.

    def close(self) -> None:
        self.closed = True
        self.reader.close()


class FileIO:
    """A file on any scheme. Nothing is opened until the first read or write.

    What is written becomes visible on `flush`, on `close`, or when the object is dropped. If its
    `with` block raises, nothing does beyond the last flush.
    """

    _sink: Sink | None = None
    _reader: Reader | None = None
    _buffer: "io.BufferedReader | None" = None
    _closed = _abandoned = _in_block = False
    _read_at = 0
    """Where reading goes on, while there is no buffer to say."""
    _write_at = 0
    _sought: int | None = None

    def __init__(self, name: PathLike, mode: str, encoding: str = "utf-8") -> None:
        self._name, self._mode, self._encoding = name, mode, encoding
        self._kind, self._binary = mode.replace("b", ""), "b" in mode
        if self._kind not in _MODES:
            raise errors.InvalidArgumentError(
                f"{as_url(name)}: mode {mode!r} is not supported; use {', '.join(_MODES)}, "
                "with b for bytes"
            )
        self._handled_at_open = sys.exception() if self._kind != "r" else None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} name={self._name!r} mode={self._mode!r}>"

    @property
    def name(self) -> Any:
        return self._name

    @property
    def mode(self) -> str:
        return self._mode

    @property
    def closed(self) -> bool:
        return self._closed

    def readable(self) -> bool:
        return self._kind not in ("w", "a")

    def writable(self) -> bool:
        return self._kind != "r"

    def seekable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return False

    def fileno(self) -> NoReturn:
        raise io.UnsupportedOperation(f"{as_url(self._name)}: a GFile has no file descriptor")

    def size(self) -> int:
        """In bytes, counting all that was written through this object."""
        if self._sink:
            return self._sink.size
        if self.readable():
            return self._source().stat().size
        fs, url = locate(self._name)
        return fs.stat(url).size

    # Reading

    def read(self, n: int | None = -1) -> Any:
        """`n` counts bytes, in text mode too, where a character is finished if `n` splits it."""
        if n is None or n == -1:
            return self._decoded(self._read_rest())
        buffer = self._buffer or self._open_buffer()
        if n < 0:
            raise errors.InvalidArgumentError(f"{as_url(self._name)}: cannot read {n} bytes")
        if n > _LARGE_READ:  # All of `n` would be allocated.
            n = min(n, max(self._source().stat().size - buffer.tell(), _LARGE_READ))
        return buffer.read(n) if self._binary else self._whole_characters(buffer.read(n))

    def read1(self, n: int = -1) -> bytes:
        return (self._buffer or self._open_buffer()).read1(min(n, _LARGE_READ))

    def readinto(self, target: Any) -> int:
        return (self._buffer or self._open_buffer()).readinto(target)

    def readline(self, size: int | None = -1) -> Any:
        line = (self._buffer or self._open_buffer()).readline(size)
        if self._binary:
            return line
        return self._whole_characters(line) if len(line) == size else line.decode(self._encoding)

    def readlines(self) -> list[Any]:
        return list(self)

    def __iter__(self) -> Iterator[Any]:
        if self._kind != "r":
            return self  # A write in between replaces the buffer.
        # These share the file's position, and run no Python code for a line.
        buffer = self._buffer or self._open_buffer()
        if self._binary:
            return buffer
        if self._encoding == "utf-8":
            return map(bytes.decode, buffer)
        return map(operator.methodcaller("decode", self._encoding), buffer)

    def __next__(self) -> Any:
        if line := self.readline():
            return line
        raise StopIteration

    next = __next__

    def seek(self, offset: int | None = None, whence: int = 0, position: int | None = None) -> None:
        """`position` is an older name for `offset`."""
        buffer = self._buffer or self._open_buffer()
        target = position if offset is None else offset
        if target is None or None not in (offset, position):
            raise TypeError("seek() needs either offset or position")
        url, size = as_url(self._name), self._source().stat().size
        if whence not in (os.SEEK_SET, os.SEEK_CUR, os.SEEK_END):
            raise errors.InvalidArgumentError(f"{url}: whence must be 0, 1 or 2")
        target += (0, buffer.tell(), size)[whence]
        if target < 0:
            raise errors.InvalidArgumentError(f"{url}: cannot seek to before the start")
        if target > size:
            raise errors.OutOfRangeError(f"{url}: cannot seek to {target}, as it has {size} bytes")
        self._sought = buffer.seek(target)

    def tell(self) -> int:
        if not self.readable():
            return (self._sink or self._open_sink()).size
        if self._kind in _EDITING and self._sink and not self._buffer:
            return self._write_at
        return (self._buffer or self._open_buffer()).tell()

    def _source(self) -> Reader:
        if self._reader is None:
            if not self.readable():
                raise errors.PermissionDeniedError(f"{as_url(self._name)} is not open for reading")
            if self._kind == "w+" or (self._kind == "r+" and self._sink):
                self._reader = self._edit().reader()
            else:
                fs, url = locate(self._name)
                self._reader = fs.open_reader(url)
        return self._reader

    def _open_buffer(self) -> io.BufferedReader:
        raw = _Raw(self._source())
        raw.seek(self._read_at)
        self._buffer = io.BufferedReader(raw, _BUFFER_SIZE)
        return self._buffer

    def _read_rest(self) -> bytes:
        if self._buffer or self._kind != "r":
            return (self._buffer or self._open_buffer()).read()
        data = self._source().read_range(self._read_at)  # The commonest read needs no buffer.
        self._read_at += len(data)
        return data

    def _stop_reading(self) -> None:
        """The next read opens the file afresh, at the same position."""
        if self._buffer:
            self._read_at = self._buffer.tell()
            self._buffer.close()
        elif self._reader:
            self._reader.close()
        self._buffer = self._reader = None

    def _decoded(self, data: bytes) -> bytes | str:
        return data if self._binary else data.decode(self._encoding)

    def _whole_characters(self, data: bytes) -> str:
        assert self._buffer is not None
        decoder = codecs.getincrementaldecoder(self._encoding)()
        text = decoder.decode(data)
        while decoder.getstate()[0]:
            more = self._buffer.read(1)
            text += decoder.decode(more, final=not more)
        return text

    # Writing

    def write(self, file_content: Any) -> None:
        """Takes text or bytes, in any mode."""
        data = file_content
        if isinstance(data, str):
            data = data.encode(self._encoding)
        elif type(data) is not bytes:
            data = as_bytes(data)
        if self._kind not in _EDITING:
            (self._sink or self._open_sink()).write(data)
            return
        self._turn_to_writing().write_at(self._write_at, data)
        self._write_at, self._sought = self._write_at + len(data), None

    def writelines(self, lines: Iterable[Any]) -> None:
        for line in lines:
            self.write(line)

    def truncate(self, size: int | None = None) -> int:
        """Cut the file to `size`, or at the position. Only for modes `r+` and `w+`."""
        if self._kind not in _EDITING:
            raise io.UnsupportedOperation(f"{as_url(self._name)}: only r+ and w+ can truncate")
        size = self.tell() if size is None else size
        if size < 0:
            raise errors.InvalidArgumentError(f"{as_url(self._name)}: a size cannot be negative")
        self._turn_to_writing().truncate(size)
        return size

    def flush(self) -> None:
        """Make what is written visible to readers; on a bucket, within about a second."""
        if self._sink and not _tidying_up(self._handled_at_open):
            self._sink.flush()
            if self._kind == "a+":
                self._stop_reading()

    def close(self) -> None:
        self._stop_reading()
        self._read_at = 0
        if self._kind == "r":
            self._closed = True
        else:
            self._end_writing(commit=not is_unwinding(self._handled_at_open))

    def _edit(self) -> "Edit":
        return cast("Edit", self._sink or self._open_sink())

    def _turn_to_writing(self) -> "Edit":
        edit = self._edit()
        if self._buffer:
            # Programs read back from a `w+` file and then go on adding to it.
            at = self._buffer.tell()
            self._write_at = at if self._kind == "r+" or at == self._sought else edit.size
        self._stop_reading()
        return edit

    def _open_sink(self) -> Sink:
        if not self.writable():
            raise errors.PermissionDeniedError(f"{as_url(self._name)} is not open for writing")
        fs, url = locate(self._name)
        if self._abandoned:
            raise errors.FailedPreconditionError(f"{url}: this write was abandoned; open it again")
        if self._kind in _EDITING:
            from tffs.gfile.editing import Edit

            sink: Sink = Edit(fs, url, keep=self._kind == "r+")
        else:
            sink = Sink(fs, url, append=self._kind[0] == "a")
        sink.in_block = self._in_block
        # Two threads may make their first write at once.
        first: Sink = vars(self).setdefault("_sink", sink)
        if first is not sink:
            sink.abort()
        return first

    def _end_writing(self, commit: bool) -> None:
        committed = False
        try:
            if commit and not (self._closed or self._sink) and self._kind != "r+":
                self._open_sink()
            if sink := vars(self).pop("_sink", None):
                sink.commit() if commit else sink.abort()
            committed = commit
        finally:
            self._closed, self._abandoned = True, self._abandoned or not committed
            # TensorFlow lets a closed file be used again. Here that can only add to it.
            self._kind = "a+" if self.readable() else "a"

    def __enter__(self) -> Self:
        self._in_block = True
        if self._sink:
            self._sink.in_block = True
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        try:
            if kind is not None and self.writable():
                self._end_writing(commit=False)
        finally:
            self.close()

    def __del__(self) -> None:
        if self._sink:
            self._sink.drop()


def _tidying_up(handled_at_open: BaseException | None) -> bool:
    """Whether a flush comes from a wrapper that is closing after a failure.

    `np.savez`, for one, closes its archive in a `finally`, which would publish half of it.
    """
    if sys.exception() in (None, handled_at_open):
        return False
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_name != "close":
        frame = frame.f_back
    return frame is not None or is_unwinding(handled_at_open)


class GFile(FileIO):
    """A `FileIO` whose text is UTF-8."""

    def __init__(self, name: PathLike, mode: str = "r") -> None:
        FileIO.__init__(self, name, mode)
