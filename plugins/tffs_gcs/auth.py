"""Credentials in use: found when first needed, and refreshed once for all threads."""

import asyncio
import datetime
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from tffs import errors
from tffs.kit import loop
from tffs.kit.pool import Pool
from tffs.kit.process import PerProcess
from tffs_gcs.sources import Source

T = TypeVar("T")
Headers = dict[str, str]

_EARLY_SECONDS = 225
_FIRST_SEARCH_GAP, _LONGEST_SEARCH_GAP = 30.0, 900.0

_refreshers = Pool(4)


class Identity:
    """Who requests are made as. `Source` says what `token` may be."""

    def __init__(self, token: Any, secure: bool, options: Mapping[str, Any]) -> None:
        self._source = Source(token, secure, options)
        self._credentials: Any = None
        self._headers: Headers = {}
        self._lock = PerProcess(asyncio.Lock)
        self._fresh_until = float("inf") if token == "anon" else 0.0
        self._failure: tuple[float, errors.OpError] | None = None
        self._next_search, self._search_gap = 0.0, _FIRST_SEARCH_GAP
        self._project: str | None = None

    @property
    def description(self) -> str:
        return self._source.description

    def current(self) -> Headers | None:
        """The headers to send, unless they must be refreshed first."""
        return self._headers if time.monotonic() < self._fresh_until else None

    async def refresh(self, refused: Headers | None = None) -> Headers:
        """Fresh headers. `refused` are those that the service has just turned down."""
        asked = time.monotonic()
        async with self._lock():
            force = refused is self._headers and self._can_improve()
            if force or self.current() is None:
                if self._failure and self._failure[0] > asked:
                    raise self._failure[1]  # It failed while this caller waited for it.
                try:
                    await self._offload(lambda: self._refresh(force))
                except errors.OpError as error:
                    self._failure, self._fresh_until = (time.monotonic(), error), 0.0
                    raise
            return self._headers

    async def project(self) -> str | None:
        """The project that goes with the credentials."""
        if self._project is None and await self._insist():
            async with self._lock():
                self._project = self._project or await self._offload(
                    lambda: self._source.project(self._credentials)
                )
        return self._project

    async def signer(self) -> Any:
        """The google-auth object, with a private key or a live token; None if anonymous."""
        from google.auth.credentials import Signing

        async with self._lock():
            if self._credentials is None:
                self._credentials = await self._offload(lambda: self._source.find(patient=True))
                self._fresh_until = 0.0
        if self._credentials is not None and not isinstance(self._credentials, Signing):
            await self.refresh()
        return self._credentials

    async def _insist(self) -> Headers:
        """Fresh headers, for a task that an anonymous caller cannot do."""
        return (headers := await self.refresh()) or await self.refresh(headers)

    def _can_improve(self) -> bool:
        if self._credentials is not None:
            return self._source.renewable
        return self._source.may_appear and time.monotonic() >= self._next_search

    async def _offload(self, job: Callable[[], T]) -> T:
        def explained() -> T:
            try:
                return job()
            except Exception as error:  # google-auth lets KeyError and others out of a bad key.
                raise _explain(error, self.description) from None

        return await loop.offload(_refreshers, explained)

    def _refresh(self, force: bool) -> None:
        if self._credentials is None:
            self._credentials = self._source.find(patient=force)
        if (credentials := self._credentials) is None:
            if force:  # Refusals are routine on public data, and a search may take seconds.
                self._next_search = time.monotonic() + self._search_gap
                self._search_gap = min(self._search_gap * 2, _LONGEST_SEARCH_GAP)
            self._fresh_until = float("inf")
            return
        if force or not credentials.valid:
            credentials.refresh(self._source.http())
        headers: Headers = {}
        credentials.apply(headers)
        self._headers = headers
        self._fresh_until = time.monotonic() + _lifetime(credentials)


def _explain(error: Exception, description: str) -> errors.OpError:
    from google.auth.exceptions import RefreshError

    reason = error.args[0] if isinstance(error, RefreshError) and error.args else error
    if isinstance(reason, Exception) and len(reason.args) == 2 and isinstance(reason.args[0], str):
        reason = reason.args[0]  # The second is a whole reply.
    if getattr(error, "transient", False) or getattr(error, "retryable", False):
        return errors.UnavailableError(f"cannot use {description}: {reason}")
    kind = type(error) if isinstance(error, errors.OpError) else errors.UnauthenticatedError
    return kind(f"cannot use {description}: {reason}")


def _lifetime(credentials: Any) -> float:
    if credentials.expiry is None:
        return float("inf")
    now = datetime.datetime.now(datetime.UTC).replace(tzinfo=None)
    left: float = (credentials.expiry - now).total_seconds()
    return max(left - _EARLY_SECONDS, left / 2)
