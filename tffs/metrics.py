"""Process-wide counters.

| Name | Labels |
|---|---|
| `requests` | `method`, `status` (0 if no reply came) |
| `bytes` | `direction`: `sent` or `received` |
| `retries` | `cause`: the name of the error |
| `hedges` | |
| `cache` | `result`: `hit` or `miss` |
"""

import os
import threading
from collections import defaultdict

Labels = tuple[tuple[str, object], ...]

_counts: defaultdict[tuple[str, Labels], int] = defaultdict(int)
_lock = threading.RLock()


def add(name: str, amount: int = 1, /, **labels: object) -> None:
    """Add to a counter. Plugins may keep their own."""
    key = name, tuple(labels.items())
    with _lock:
        _counts[key] += amount


def snapshot() -> dict[tuple[str, Labels], int]:
    """Every counter, by its name and labels."""
    with _lock:
        return dict(_counts)


def total(name: str, /, **labels: object) -> int:
    """The sum of the counters called `name` that carry these labels."""
    return sum(
        count
        for (found, carried), count in snapshot().items()
        if found == name and labels.items() <= set(carried)
    )


def reset() -> None:
    """Set every counter to zero."""
    with _lock:
        _counts.clear()


def _start_afresh() -> None:
    global _lock
    _lock = threading.RLock()
    _counts.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)
