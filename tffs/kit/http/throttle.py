"""How many requests may be in flight, and how fast they may start."""

import asyncio
import time
from collections import deque

_FIRST_WINDOW = 64
# Below this share, refusals are taken for noise, which slowing down would not cure.
_TOLERATED_SHARE = 0.25
_SMOOTHING = 0.05
_CALM_SECONDS = 30
_HEARING_SECONDS = 0.003
_LEAST_WIDE_WINDOW = 224
_SAMPLE_SECONDS, _BUSY_SHARE = 0.05, 0.75


class Throttle:
    """The window doubles with each round of good replies. Once the service keeps refusing
    requests, they are paced: below the rate that it last accepted, and then slowly faster.

    A smaller window alone would not do: even one request at a time can exceed a rate limit.
    """

    def __init__(self, most: int) -> None:
        self._most = most
        self._window: float = min(_FIRST_WINDOW, most)
        self._active = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._accepted: deque[float] = deque(maxlen=10_000)
        self._refused_share = 0.0
        self._rate: float | None = None
        self._slowed_at = self._next_start = 0.0
        self._sampled, self._busy = (0.0, 0.0), False
        self._timer: asyncio.TimerHandle | None = None

    async def enter(self) -> float:
        """Wait for a turn. Gives the time, to pass to `leave`."""
        if self._rate is None and self._active < self._window and not self._waiting:
            self._active += 1
            return time.monotonic()
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.leave(0, None)
            raise
        return time.monotonic()

    def leave(self, entered: float, refused: bool | None) -> None:
        """End a turn. `refused` is None if no reply came."""
        self._active -= 1
        if refused is not None:
            self._learn(entered, refused)
        if self._waiting and self._timer is None and self._is_starting:
            # The refusals of a burst come just behind its good replies; hear them out first.
            self._timer = asyncio.get_running_loop().call_later(_HEARING_SECONDS, self._resume)
        elif self._waiting:
            self._admit()

    @property
    def _is_starting(self) -> bool:
        return self._rate is None and self._window < min(_LEAST_WIDE_WINDOW, self._most)

    def _learn(self, entered: float, refused: bool) -> None:
        now = time.monotonic()
        if not refused:
            self._accepted.append(now)
            if self._waiting and self._window < self._most and self._has_spare_time(now):
                self._window += 1 if self._window < _LEAST_WIDE_WINDOW else 0.25
        if entered < self._slowed_at:
            return  # It was sent at the old pace, and says nothing of the new one.
        self._refused_share += _SMOOTHING * (refused - self._refused_share)
        if self._refused_share > _TOLERATED_SHARE:
            accepted = sum(now - moment < 1 for moment in self._accepted)
            previous = self._rate or max(accepted, _FIRST_WINDOW)
            self._rate = max(0.8 * min(previous, max(accepted, previous / 2)), 1)
            self._slowed_at, self._refused_share = now, _TOLERATED_SHARE / 2
        elif self._rate is not None and not refused:
            self._rate = self._rate + 0.25 if now < self._slowed_at + _CALM_SECONDS else None

    def _has_spare_time(self, now: float) -> bool:
        """If the process is busy as it is, more connections would only add their handshakes."""
        then, used = self._sampled
        if now - then > _SAMPLE_SECONDS:
            self._sampled = now, time.process_time()
            self._busy = (self._sampled[1] - used) / (now - then) > _BUSY_SHARE
        return self._window < _LEAST_WIDE_WINDOW or not self._busy

    def _admit(self) -> None:
        while self._waiting and self._active < self._window and self._timer is None:
            if self._waiting[0].cancelled():
                self._waiting.popleft()
                continue
            if self._rate is not None:
                now = time.monotonic()
                if now < self._next_start:
                    loop = asyncio.get_running_loop()
                    self._timer = loop.call_later(self._next_start - now, self._resume)
                    return
                # Timers run late, so a little catching up is allowed.
                self._next_start = max(self._next_start, now - 0.01) + 1 / self._rate
            self._active += 1
            self._waiting.popleft().set_result(None)

    def _resume(self) -> None:
        self._timer = None
        self._admit()
