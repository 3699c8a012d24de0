"""Open files: a plugin's handle with its table, and the defaults for that table's slots."""

import contextlib
import io
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any, Self

from tffs import errors
from tffs.kit.pool import check_cancelled
from tffs.kit.process import PerProcess, finalizing
from tffs.plugin import Bytes, RandomAccessFileOps, Stat, WritableFileOps

_BLOCK, _STEP = 1 << 20, 8 << 20


def _call(op: Callable[..., Any] | None, url: str, *args: Any) -> Any:
    assert op is not None, "the registry refuses a table without this op"
    try:
        return op(*args)
    except OSError as error:
        raise errors.translate(error, url)  # noqa: B904 - translate sets the cause


class Reader:
    """A file open for reading at any offset, from any number of threads."""

    def __init__(
        self, url: str, ops: RandomAccessFileOps, handle: Any, stat: Callable[[], Stat] | None
    ) -> None:
        self.url, self._ops, self._handle = url, ops, handle
        self._stat_by_name = stat
        self._last_stat: Stat | None = None
        self.closed = False

    def read(self, offset: int, n: int) -> bytes:
        """`n` bytes from `offset`; fewer only at the end of the file."""
        data = _call(self._ops.read, self.url, self._handle, offset, n) if n else b""
        return data if type(data) is bytes else bytes(data)

    def read_into(self, offset: int, buffer: memoryview) -> int:
        """Fill some of `buffer`, and say how much. 0 means the end of the file."""
        if self._ops.read_into:
            return int(_call(self._ops.read_into, self.url, self._handle, offset, buffer))
        data = self.read(offset, len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def read_range(self, start: int = 0, stop: int | None = None) -> bytes:
        """What slicing the content would give."""
        if start < 0 or (stop is not None and stop < 0):
            start, stop, _ = slice(start, stop).indices(self.stat().size)
        if stop is not None and stop - start <= _STEP:
            return self.read(start, max(stop - start, 0))
        # A stated size is only a guess at how much to ask for: files grow, and pipes have none.
        guess = (self._last_stat or self.stat()).size if self._ops.stat else start + _STEP
        step, pieces = max(guess - start, 0) + 1, []
        while True:
            step = step if stop is None else min(step, stop - start)
            pieces.append(self.read(start, step))
            start += step
            if len(pieces[-1]) < step or start == stop:
                return b"".join(pieces)
            check_cancelled()
            step = _STEP

    def blocks(self, offset: int = 0) -> Iterator[bytes]:
        """The rest of the file, in pieces."""
        while True:
            check_cancelled()
            yield (block := self.read(offset, _BLOCK))
            offset += len(block)
            if len(block) < _BLOCK:
                return

    def stat(self) -> Stat:
        """Describes the version that is open."""
        if self._ops.stat:
            found: Stat = _call(self._ops.stat, self.url, self._handle)
            self._last_stat = found
            return found
        return self._stat_by_name() if self._stat_by_name else Stat(self._find_end())

    @property
    def encoding(self) -> str | None:
        """How the stored bytes are encoded, if the plugin knows without asking."""
        return self.stat().encoding if self._ops.stat else None

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            _call(self._ops.cleanup, self.url, self._handle)

    def _find_end(self) -> int:
        low, high = 0, 1
        while self.read(high - 1, 1):
            low, high = high, high * 2
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if self.read(middle - 1, 1) else (low, middle)
        return low

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        if not self.closed:
            with finalizing, contextlib.suppress(OSError):
                self.close()


class RawFile(io.RawIOBase):
    """A `Reader` with a position, for the `io` module to build on."""

    mode = "rb"

    def __init__(self, reader: Reader) -> None:
        self.reader, self.name, self._position = reader, reader.url, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            offset += self.reader.stat().size
        elif whence == os.SEEK_CUR:
            offset += self._position
        elif whence != os.SEEK_SET:
            raise errors.InvalidArgumentError(f"{self.name}: whence must be 0, 1 or 2")
        if offset < 0:
            raise errors.InvalidArgumentError(f"{self.name}: cannot seek to before the start")
        self._position = offset
        return offset

    def readinto(self, buffer: Any) -> int:
        count = self.reader.read_into(self._position, memoryview(buffer).cast("B"))
        self._position += count
        return count

    def readall(self) -> bytes:
        data = self.reader.read_range(self._position)
        self._position += len(data)
        return data

    def close(self) -> None:
        super().close()
        self.reader.close()


class _Inflater:
    """The content of a gzip-encoded object. A read behind the last one inflates from the start."""

    def __init__(self, stored: Reader) -> None:
        import gzip

        self._stored = stored
        self._file = gzip.GzipFile(fileobj=io.BufferedReader(RawFile(stored), 1 << 20))
        self._lock = PerProcess(threading.Lock)
        self._size: int | None = None

    def read(self, offset: int, n: int) -> bytes:
        return self._at(offset, os.SEEK_SET, n)[1]

    def stat(self) -> Stat:
        if self._size is None:
            self._size = self._at(0, os.SEEK_END, 0)[0]
        return self._stored.stat()._replace(size=self._size, encoding=None, crc32c=None)

    def close(self) -> None:
        self._stored.close()

    def _at(self, offset: int, whence: int, n: int) -> tuple[int, bytes]:
        import gzip
        import zlib

        try:
            with self._lock():
                return self._file.seek(offset, whence), self._file.read(n)
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise errors.DataLossError(
                f"{self._stored.url} is marked as gzip-encoded, but does not inflate ({error}); "
                "raw=True reads the stored bytes"
            ) from error


def decoded(stored: Reader) -> Reader:
    """A reader of the content that `stored` encodes."""
    if stored.encoding != "gzip":
        return stored
    inflater = _Inflater(stored)
    ops = RandomAccessFileOps(read=_Inflater.read, cleanup=_Inflater.close)
    return Reader(stored.url, ops, inflater, inflater.stat)


class Writer:
    """A file open for writing. Only `close` commits it; a failure, or dropping it, aborts."""

    def __init__(self, url: str, ops: WritableFileOps, handle: Any, start: int = 0) -> None:
        self.url, self._ops, self._handle, self._size = url, ops, handle, start
        self._owner = os.getpid()
        self._failure: BaseException | None = None
        self.closed = False

    def append(self, data: Bytes) -> None:
        self._apply(self._ops.append, data)
        self._size += len(data)

    def tell(self) -> int:
        return int(self._apply(self._ops.tell)) if self._ops.tell else self._size

    def flush(self) -> None:
        if self._ops.flush:
            self._apply(self._ops.flush)

    @property
    def can_sync(self) -> bool:
        return self._ops.sync is not None

    def sync(self) -> None:
        """Publish what is written so far."""
        if not self.can_sync:
            raise errors.UnimplementedError(f"{self.url}: this plugin publishes only on close")
        self._apply(self._ops.sync)

    @property
    def inherited(self) -> bool:
        """Whether this is a forked child, which must leave the parent's write alone."""
        return os.getpid() != self._owner

    def close(self) -> None:
        """Commit. If an earlier write failed, raise that failure, once."""
        failure, self._failure = self._failure, None
        if isinstance(failure, Exception):
            raise failure
        if failure is not None:
            raise errors.CancelledError(f"{self.url}: not written, as a write was interrupted")
        try:
            if not (self.closed or self.inherited):
                self._apply(self._ops.close)
        finally:
            self.abort()

    def abort(self) -> None:
        """Discard whatever is not yet published."""
        self._failure = None
        if not self.closed:
            self.closed = True
            if not self.inherited:
                _call(self._ops.cleanup, self.url, self._handle)

    def _apply(self, op: Callable[..., Any] | None, *args: Any) -> Any:
        if self.closed:
            raise self._failure or ValueError(f"{self.url}: the file is closed")
        if self.inherited:
            raise errors.FailedPreconditionError(
                f"{self.url} was opened before a fork; only the parent may write to it"
            )
        try:
            return _call(op, self.url, self._handle, *args)
        except BaseException as error:
            # Some of the data may have gone through, so committing now would publish a gap.
            with contextlib.suppress(OSError):
                self.abort()
            self._failure = error
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self.close() if kind is None else self.abort()

    def __del__(self) -> None:
        with finalizing, contextlib.suppress(OSError):
            self.abort()


def pump(reader: Reader, writer: Writer, progress: Callable[[int], object] | None = None) -> None:
    """Append all of `reader` to `writer`."""
    for block in reader.blocks():
        writer.append(block)
        if progress:
            progress(len(block))
