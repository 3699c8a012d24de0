"""State that belongs to one process, and that a forked child must not touch."""

import os
import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar
from weakref import WeakSet

T = TypeVar("T")

_lock = threading.RLock()
_holders: "WeakSet[PerProcess[Any]]" = WeakSet()


class PerProcess(Generic[T]):
    """Calling it gives a value that is made on first use, and made anew after a fork."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self.value: T | None = None
        with _lock:
            _holders.add(self)

    def __call__(self) -> T:
        if self.value is None:
            with _lock:
                if self.value is None:
                    self.value = self._make()
        return self.value


def _after_fork() -> None:
    global _lock
    _lock = threading.RLock()
    inherited = [holder.value for holder in _holders if holder.value is not None]
    for holder in _holders:
        holder.value = None
    if inherited:
        import ctypes

        # Finalizing these, even at exit, would shut down connections that the parent is using.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(inherited))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


class _Finalizing(threading.local):
    """Marks code that the garbage collector runs. It may hold any lock, so it must not wait."""

    depth = 0

    def __enter__(self) -> None:
        self.depth += 1

    def __exit__(self, *_: object) -> None:
        self.depth -= 1


finalizing = _Finalizing()
