"""One memory budget for the process: the cache, read-ahead and upload buffers all draw on it.

Nobody ever waits for it, so it cannot deadlock. Who is refused does without: the cache evicts,
read-ahead stops, and a writer waits for its own parts or spills to disk.
"""

import os
import threading
from collections.abc import Callable

from tffs.errors import InvalidArgumentError
from tffs.kit.process import PerProcess

_VARIABLE = "TFFS_MEMORY_MB"
_DEFAULT_MB, _LEAST_MB = 256, 16


class Budget:
    """A count of bytes in use, out of `limit`."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.used = 0
        self.reclaim: Callable[[int], object] = lambda size: None
        """Set by the cache: gives up that many bytes, if it can, for a writer."""
        self._lock = threading.RLock()  # A finalizer may give back in the middle of a take.

    def take(self, size: int, *, spare_only: bool) -> bool:
        """Take `size` bytes. A quarter of the budget is kept for those who cannot do without."""
        with self._lock:
            if self.used + size > (self.limit * 3 // 4 if spare_only else self.limit):
                return False
            self.used += size
            return True

    def give_back(self, size: int) -> None:
        with self._lock:
            self.used -= size


def _from_environment() -> Budget:
    text = os.environ.get(_VARIABLE) or str(_DEFAULT_MB)
    if not text.isdecimal() or int(text) < _LEAST_MB:
        raise InvalidArgumentError(f"{_VARIABLE} is {text!r}; it must be {_LEAST_MB} or more")
    return Budget(int(text) << 20)


budget = PerProcess(_from_environment)
