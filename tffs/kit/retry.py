"""The one retry policy."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from tffs import metrics
from tffs.errors import InvalidArgumentError, OpError

T = TypeVar("T")

_log = logging.getLogger("tffs")


@dataclass(frozen=True)
class Retry:
    """Repeats a request that fails with a transient error, after a growing, jittered pause.

    Only what is safe to repeat may be passed to it.
    """

    retries: int = 8
    first_pause: float = 0.1
    longest_pause: float = 10

    def __post_init__(self) -> None:
        if not isinstance(self.retries, int) or self.retries < 0:
            raise InvalidArgumentError(f"retries must be a count, not {self.retries!r}")

    async def __call__(self, attempt: Callable[[], Awaitable[T]]) -> T:
        began, failures = time.monotonic(), 0
        while True:
            try:
                return await attempt()
            except OpError as error:
                if not error.transient:
                    raise
                if failures >= self.retries:
                    raise _final(error, failures + 1, time.monotonic() - began) from error
                await self.pause(failures, error)
                failures += 1

    async def pause(self, failures: int, cause: OSError) -> None:
        """Wait before a retry, given how many came before it."""
        import random

        seconds = min(self.first_pause * 2**failures, self.longest_pause) * random.uniform(0.5, 1)
        metrics.add("retries", cause=type(cause).__name__)
        _log.debug("retrying in %.2f s: %s", seconds, cause)
        await asyncio.sleep(seconds)


def _final(error: OpError, tries: int, seconds: float) -> OpError:
    final = type(error)(f"{error.message} (gave up after {tries} tries in {seconds:.0f} s)")
    final.transient = False  # so that a retry around this one does not start over
    return final
