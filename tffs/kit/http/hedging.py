"""Meeting a reply that is slow to start with a second copy of the request."""

import asyncio

from tffs import metrics
from tffs.kit.http.curl import Exchange, Transport
from tffs.kit.http.messages import Request

_SHARE = 0.04
_MOST_CREDIT = 32
_LEAST_PATIENCE = 0.1
_RECHECK_SECONDS = 0.02


class Hedging:
    """How long a read may take to start, and how many more copies can be afforded."""

    def __init__(self) -> None:
        self._usual_latency = 0.0
        self.credit = 0.7

    @property
    def patience(self) -> float:
        return max(_LEAST_PATIENCE, 2.5 * self._usual_latency)

    def learn(self, latency: float) -> None:
        # Capped, so that one straggler does not raise the bar for the next.
        self._usual_latency += (min(latency, self.patience) - self._usual_latency) / 8
        self.credit = min(self.credit + _SHARE, _MOST_CREDIT)


class Race:
    """An exchange and, if it comes to that, its twin. `finish` must follow."""

    def __init__(self, transport: Transport, request: Request, hedging: Hedging) -> None:
        self._transport, self._request, self._hedging = transport, request, hedging
        self._loop = asyncio.get_running_loop()
        self.winner: asyncio.Future[Exchange] = self._loop.create_future()
        self._running: list[Exchange] = []
        self._began = self._loop.time()
        self._start()
        self._timer = self._loop.call_later(hedging.patience, self._consider_twin)

    def finish(self) -> None:
        self._timer.cancel()
        for exchange in self._running:
            exchange.finish()

    def _start(self) -> None:
        self._running.append(exchange := self._transport.start(self._request))
        exchange.done.add_done_callback(self._on_done)

    def _on_done(self, done: object) -> None:
        if not self.winner.done():
            self.winner.set_result(next(each for each in self._running if each.done is done))

    def _consider_twin(self) -> None:
        first = self._running[0]
        if self.winner.done() or first.answered:
            return
        # Time spent connecting says nothing about the service.
        connecting = first.connect_seconds
        waited = self._loop.time() - self._began - connecting if connecting else 0
        left = self._hedging.patience - waited
        if left > 1e-3 or self._hedging.credit < 1:
            self._timer = self._loop.call_later(max(left, _RECHECK_SECONDS), self._consider_twin)
        else:
            self._hedging.credit -= 1
            metrics.add("hedges")
            self._start()
