"""Holding this process's transfers to an average rate."""

import threading
import time

from tffs.kit.pool import check_cancelled
from tffs.kit.process import PerProcess

_NAP_SECONDS = 0.1


class _Schedule:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.booked_until = 0.0


_schedule = PerProcess(_Schedule)


def book(size: int, rate: float) -> float:
    """Claim the time that `size` bytes take at `rate`. Gives the seconds until it is over."""
    now = time.monotonic()
    with (schedule := _schedule()).lock:
        # The bytes may have spent a moment of that time on their way already.
        schedule.booked_until = max(schedule.booked_until, now - _NAP_SECONDS) + size / rate
        return max(schedule.booked_until - now, 0)


def pace(size: int, rate: float) -> None:
    """`book`, and wait."""
    until = time.monotonic() + book(size, rate)
    while (left := until - time.monotonic()) > 0:
        check_cancelled()
        time.sleep(min(left, _NAP_SECONDS))
