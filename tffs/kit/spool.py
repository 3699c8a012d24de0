"""Bytes waiting to be uploaded: in memory while the budget allows, and on disk beyond it."""

import os
import threading
import weakref
from collections.abc import Iterator
from typing import NamedTuple

from tffs.kit.budget import budget
from tffs.kit.process import PerProcess
from tffs.plugin import Bytes

_FILE_SIZE = 256 << 20
_READ_SIZE = 512 << 10


class _SpillFile:
    """A nameless file that many spools share, so that open writers cost no descriptors.

    It goes when the last of its pieces does.
    """

    def __init__(self) -> None:
        import tempfile

        with tempfile.TemporaryFile() as file:
            self.fd = os.dup(file.fileno())
        weakref.finalize(self, os.close, self.fd).atexit = False
        self.size = 0


class _Spilled(NamedTuple):
    file: _SpillFile
    offset: int
    size: int


class _Spiller:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._latest: weakref.ref[_SpillFile] | None = None

    def spill(self, data: Bytes) -> _Spilled:
        with self._lock:
            file = self._latest() if self._latest else None
            if file is None or file.size >= _FILE_SIZE:
                file = _SpillFile()
                self._latest = weakref.ref(file)
            offset, file.size = file.size, file.size + len(data)
        view, done = memoryview(data), 0
        while done < len(view):
            done += os.pwrite(file.fd, view[done:], offset + done)
        return _Spilled(file, offset, done)


_spiller = PerProcess(_Spiller)


class Spool:
    """A `Body` that is filled piece by piece."""

    def __init__(self) -> None:
        self.size = 0
        self._pieces: list[Bytes | _Spilled] = []
        self._taken = 0

    def keep(self, data: Bytes, *, spare_only: bool) -> bool:
        """Hold `data`, which must not change, in memory. False if the budget refuses."""
        pot = budget()
        if not pot.take(len(data), spare_only=spare_only):
            pot.reclaim(len(data))
            if not pot.take(len(data), spare_only=spare_only):
                return False
        self._pieces.append(data)
        self._taken += len(data)
        self.size += len(data)
        return True

    def spill(self, data: Bytes) -> None:
        """Hold `data` on disk."""
        self._pieces.append(_spiller().spill(data))
        self.size += len(data)

    def release(self) -> None:
        taken, self._taken, self._pieces = self._taken, 0, []
        budget().give_back(taken)

    def __iter__(self) -> Iterator[Bytes]:
        for piece in self._pieces:
            if isinstance(piece, _Spilled):
                file, offset, size = piece
                for at in range(offset, offset + size, _READ_SIZE):
                    yield os.pread(file.fd, min(_READ_SIZE, offset + size - at), at)
            else:
                yield piece
