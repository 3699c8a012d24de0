"""Modes `r+` and `w+`, which write anywhere in a file that a store can only replace or add to."""

import contextlib
import os
import tempfile

from tffs import errors
from tffs.dispatch import Filesystem, Reader
from tffs.gfile.publishing import Sink
from tffs.plugin import Bytes, RandomAccessFileOps, Stat

_OF_THE_COPY = RandomAccessFileOps(
    read=lambda copy, offset, n: os.pread(copy.fileno(), n, offset),
    stat=lambda copy: Stat(os.fstat(copy.fileno()).st_size),
    cleanup=lambda copy: None,
)


class Edit(Sink):
    """A sink with a working copy. Additions stream on; after any other write, all is sent again."""

    def __init__(self, fs: Filesystem, url: str, *, keep: bool) -> None:
        self._copy = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._stale = False
        super().__init__(fs, url)
        if keep:
            with self._guarded(), contextlib.ExitStack() as stack:
                try:
                    old = stack.enter_context(fs.open_reader(url))
                except errors.NotFoundError:
                    return
                for block in old.blocks():
                    self.write_at(self.size, block)

    def reader(self) -> Reader:
        return Reader(self.url, _OF_THE_COPY, self._copy, None)

    def write_at(self, position: int, data: Bytes) -> None:
        self._refuse_child()
        with self._guarded():
            self._stale |= position != self.size
            if self._stale:
                self.size, self._flushed_size = max(self.size, position + len(data)), None
            else:
                self.write(data)
            view = memoryview(data)
            while view:
                count = os.pwrite(self._copy.fileno(), view, position)
                view, position = view[count:], position + count

    def truncate(self, size: int) -> None:
        self._refuse_child()
        with self._guarded():
            if size != self.size:
                self._copy.truncate(size)
                self.size, self._stale, self._flushed_size = size, True, None

    def _release(self) -> None:
        if not self._stale:
            super()._release()
            return
        self._forget_unpublished()
        self._writer, self._stale = self.fs.open_writer(self.url), False
        for block in self.reader().blocks():
            self._writer.append(block)

    def _end(self) -> None:
        super()._end()
        self._copy.close()
