"""Sending one request: in its turn, hedged if it is slow to start, counted and logged."""

import logging
import time

from tffs import metrics
from tffs.kit.http.curl import Transport, most_connections
from tffs.kit.http.hedging import Hedging, Race
from tffs.kit.http.messages import Request, Response
from tffs.kit.http.throttle import Throttle
from tffs.kit.process import PerProcess

_log = logging.getLogger("tffs")


class HttpClient:
    """Sends requests to one service, on the event loop. It follows no redirect, and retries
    nothing: only the caller knows whether that is safe.

    `timeout` is how long a transfer may be silent, not how long it may take.
    """

    OPTIONS = ("timeout", "connect_timeout", "ca_file", "hedge")

    def __init__(
        self,
        *,
        timeout: float = 15,
        connect_timeout: float = 10,
        ca_file: str | None = None,
        hedge: bool = True,
    ) -> None:
        self._transport = Transport(timeout, connect_timeout, ca_file)
        self._throttle = PerProcess(lambda: Throttle(most_connections()))
        self._hedging = Hedging() if hedge else None

    async def send(self, request: Request) -> Response:
        """The reply, whatever its status. Raises only if there is no complete reply."""
        throttle = self._throttle()
        entered, status, received = await throttle.enter(), 0, 0
        try:
            response = await self._exchange(request)
            status, received = response.status, response.body.size
            return response
        finally:
            throttle.leave(entered, status in (429, 503) if status else None)
            _record(request, status, received, entered)

    async def _exchange(self, request: Request) -> Response:
        if not (request.hedge and self._hedging):
            exchange = self._transport.start(request)
            try:
                return await exchange.response()
            finally:
                exchange.finish()
        race = Race(self._transport, request, self._hedging)
        try:
            winner = await race.winner
            response = await winner.response()
            self._hedging.learn(winner.latency)
            return response
        finally:
            race.finish()


def _record(request: Request, status: int, received: int, began: float) -> None:
    metrics.add("requests", method=request.method, status=status)
    metrics.add("bytes", received, direction="received")
    if (body := request.body) is not None:
        metrics.add("bytes", len(body) if isinstance(body, bytes) else body.size, direction="sent")
    if _log.isEnabledFor(logging.DEBUG):
        _log.debug(
            "%s %r %s: %s, %d bytes in %.0f ms",
            request.method,
            str(request.subject),
            request.headers.get("range") or request.headers.get("content-range") or "-",
            status or "no reply",
            received,
            (time.monotonic() - began) * 1000,
        )
