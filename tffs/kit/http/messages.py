"""Requests and responses, and the one map from a status to an error."""

import functools
import re
import urllib.parse
from dataclasses import dataclass, field

from tffs import errors
from tffs.kit.chunks import Body, Chunks

_ERRORS: dict[int, type[errors.OpError]] = {
    400: errors.InvalidArgumentError,
    401: errors.UnauthenticatedError,
    403: errors.PermissionDeniedError,
    404: errors.NotFoundError,
    405: errors.UnimplementedError,
    408: errors.DeadlineExceededError,
    409: errors.FailedPreconditionError,
    410: errors.AbortedError,
    412: errors.ConditionNotMetError,
    416: errors.OutOfRangeError,
    429: errors.ResourceExhaustedError,
    501: errors.UnimplementedError,
    **dict.fromkeys((500, 502, 503, 504), errors.UnavailableError),
}
_CONTENT_RANGE = re.compile(r"bytes (\d+)-\d+/(\d+)")
_NEEDS_ESCAPES = re.compile(r"[^A-Za-z0-9_.~/-]")


@dataclass(slots=True)
class Request:
    method: str
    url: str = field(repr=False)
    subject: object
    """What errors and logs call it. The URL may be a secret."""
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    body: Body | bytes | None = field(default=None, repr=False)
    hedge: bool = False
    """A slow start may be met with a second copy of the request."""
    slow: bool = False
    """The service may work for minutes before it answers."""
    most: int = 256 << 20
    """The largest reply that is accepted."""


@dataclass(slots=True)
class Response:
    status: int
    headers: dict[str, str] = field(repr=False)
    """By lower-case name."""
    body: Chunks

    def extent(self) -> tuple[int, int]:
        """Where the body starts in the object, and the object's size."""
        if self.status != 206:
            return 0, self.body.size
        found = _CONTENT_RANGE.fullmatch(self.headers.get("content-range", ""))
        if found is None and self.body.size:
            raise errors.UnavailableError("a partial reply did not say which part it is")
        return (int(found[1]), int(found[2])) if found else (0, 0)

    @property
    def modified_ns(self) -> int:
        return _parse_date(self.headers.get("last-modified", ""))


def error_for(status: int, subject: object, reason: str) -> errors.OpError:
    """The error for a reply with `status`. `reason` is the service's own explanation."""
    reason = " ".join(reason.split())[:500] or "the request failed"
    error = _ERRORS.get(status, errors.UnknownError)(f"{subject}: {reason} (HTTP {status})")
    error.transient = error.transient or status == 429
    return error


def quote(text: str, *, keep_slashes: bool = False) -> str:
    """`text` as a step of a URL's path, or a value in its query."""
    if _NEEDS_ESCAPES.search(text) is None:
        return text if keep_slashes else text.replace("/", "%2F")
    return urllib.parse.quote(text, safe="/" if keep_slashes else "")


@functools.lru_cache(256)
def _parse_date(text: str) -> int:
    from email.utils import mktime_tz, parsedate_tz

    parsed = parsedate_tz(text)
    return mktime_tz(parsed) * 10**9 if parsed else 0
