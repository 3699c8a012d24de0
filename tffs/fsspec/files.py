"""The core's file objects, with the attributes and transactions that fsspec's callers expect."""

import contextlib
import warnings
from functools import cached_property
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from tffs import files
from tffs.dispatch import Writer
from tffs.fsspec.base import Info, Options
from tffs.plugin import WritableFileOps

if TYPE_CHECKING:
    from tffs.fsspec.filesystem import TffsFileSystem


class ReadFile(files.ReadFile):
    """One version of a file, open for reading."""

    def __init__(self, fs: "TffsFileSystem", path: str, given: Options) -> None:
        super().__init__(fs.core, *fs._locate(path, given))
        self.fs, self.path, self.blocksize, self._given = fs, path, fs.blocksize, given

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return type(self), (self.fs, self.path, self._given), super().__reduce_ex__(protocol)[2]

    def __setattr__(self, name: str, value: object) -> None:
        if name != "closed":  # `blockcache::` sets it. A property would slow every read of it.
            super().__setattr__(name, value)

    @property
    def size(self) -> int:
        return self.stat().size

    @property
    def loc(self) -> int:
        return self.tell()

    @property
    def full_name(self) -> str:
        return str(self.fs.unstrip_protocol(self.path))

    @cached_property
    def details(self) -> Info:
        """All that the store says of the version that is open, which may take a request."""
        opened = self.stat()
        live = self.fs._look(self.path, **self._given)
        stat = live if live and live.version == opened.version else opened
        return self.fs._describe_path(self.path, stat._replace(size=opened.size))

    def info(self) -> Info:
        return self.details

    def _fetch_range(self, start: int, end: int) -> bytes:
        return self._reader.read_range(start, end)


class WriteFile(files.WriteFile):
    """A file that appears, whole, on `close`."""

    def __init__(self, fs: "TffsFileSystem", path: str, writer: Writer, mode: str) -> None:
        super().__init__(writer, mode)
        self.fs, self.path = fs, path

    @property
    def full_name(self) -> str:
        return str(self.fs.unstrip_protocol(self.path))

    def flush(self, force: bool = False) -> None:
        super().flush()

    def commit(self) -> None:
        """Publish the file, and close it."""
        self.flush()
        WriteFile._commit(self)
        self.close()

    def discard(self) -> None:
        self.abort()

    def _commit(self) -> None:
        super()._commit()
        self.fs._promised.written(self.path)

    def __del__(self) -> None:
        # fsspec's own files commit here, so a program that relies on that must hear of it.
        if not (self._writer.closed or self._writer.inherited):
            warnings.warn(f"{self.name} was never closed, so nothing was written", stacklevel=2)


class DeferredFile(WriteFile):
    """A file that appears on `commit`, as at the end of a transaction."""

    compressed = False

    def unless_discarded(self) -> Writer | None:
        return None if self._writer.closed else self._writer

    def write(self, data: Any, /) -> int:
        if self.closed:
            raise ValueError(f"{self.name}: the file is closed")
        return super().write(data)

    def _commit(self) -> None:
        pass


class _CodecOutput(files.WriteFile):
    """Once aborted it swallows what it is given, so that the codec can close in peace."""

    _size = 0

    def write(self, data: Any, /) -> int:
        count = len(data) if self.closed else super().write(data)
        self._size += count
        return count

    def tell(self) -> int:
        return self._size


class _Compressing(NamedTuple):
    codec: IO[bytes]
    file: files.WriteFile

    def close(self) -> None:
        self.codec.close()
        self.file.close()

    def cleanup(self) -> None:
        self.file.abort()
        with contextlib.suppress(OSError, ValueError):
            self.codec.close()


def compressing(writer: Writer, codec: Any) -> Writer:
    """`writer` behind one of fsspec's codecs, most of which would never close what they wrap."""
    file = _CodecOutput(writer)
    ops = WritableFileOps(
        append=lambda handle, data: handle.codec.write(data),
        close=_Compressing.close,
        cleanup=_Compressing.cleanup,
    )
    return Writer(writer.url, ops, _Compressing(codec(file, mode="w"), file))
