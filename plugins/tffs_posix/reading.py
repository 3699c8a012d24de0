"""Reading local files."""

import mmap
import os

from tffs import errors
from tffs.plugin import Bytes, Stat
from tffs_posix.paths import describe

_MOST = 1 << 30  # Some systems refuse a single read of 2 GiB.


class OpenFile:
    """A descriptor read with pread. A pipe or a device is read in order."""

    def __init__(self, path: str) -> None:
        self._path = path
        self.fd = os.open(path, os.O_RDONLY)
        self.found = os.fstat(self.fd)
        self._stat = describe(self.found)
        self._consumed = 0
        if self._stat.is_directory:
            self.close()
            raise IsADirectoryError

    def stat(self) -> Stat:
        return describe(os.fstat(self.fd))

    def read(self, offset: int, n: int) -> bytes:
        pieces, size = [], self._stat.size
        # Python allocates all that is asked for, so do not ask for much more than there is.
        most = min(max(size - offset + 1, 1 << 16), _MOST)
        while n and (piece := self._read_some(offset, min(n, most))):
            pieces.append(piece)
            offset, n = offset + len(piece), n - len(piece)
            if offset == size and len(piece) < most:
                break  # A short read that ends where the file did needs no second.
        return b"".join(pieces)

    def read_into(self, offset: int, buffer: memoryview) -> int:
        if not self._stat.is_special:
            return os.preadv(self.fd, [buffer[:_MOST]], offset)
        piece = self._read_some(offset, len(buffer))
        buffer[: len(piece)] = piece
        return len(piece)

    def close(self) -> None:
        os.close(self.fd)

    def _read_some(self, offset: int, n: int) -> bytes:
        if not self._stat.is_special:
            return os.pread(self.fd, n, offset)
        if offset != self._consumed:
            raise errors.FailedPreconditionError(f"{self._path} can only be read in order")
        piece = os.read(self.fd, n)
        self._consumed += len(piece)
        return piece


def map_file(state: None, path: str) -> Bytes:
    with open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size == 0:
            return file.read()  # Neither an empty file nor a pipe can be mapped.
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
