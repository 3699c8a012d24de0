"""The values that pass between a test and the emulator's process."""

from __future__ import annotations

import re
from dataclasses import KW_ONLY, dataclass
from typing import Literal, get_args

Permission = Literal[
    "get",
    "list",
    "create",
    "delete",
    "update",
    "buckets.get",
    "buckets.list",
    "buckets.create",
    "buckets.delete",
]
ALL_PERMISSIONS: frozenset[Permission] = frozenset(get_args(Permission))

Action = Literal[
    "reset",
    "lost-reply",
    "cut",
    "cut-request",
    "stall",
    "stall-headers",
    "corrupt",
    "corrupt-request",
    "ignore-range",
    "error-in-200",
    "keep-less",
    "empty-page",
    "short-page",
    "repeat-token",
]

CONTROL_PATH = "/_emulator/"
"""No bucket name starts with an underscore, so this cannot hide one."""

DEFAULT_LOG_SIZE = 10_000
DEFAULT_MD5_LIMIT = 1 << 20


class EmulatorError(RuntimeError):
    """The emulator did not start, is not running, or refused a control call."""


@dataclass(frozen=True, slots=True)
class Fault:
    """A rule that makes some requests go wrong. The first rule that is due strikes."""

    action: int | Action
    """An HTTP status to answer with, or the name of another failure."""

    _: KW_ONLY
    method: str | None = None
    match: str = ""
    """A regular expression, searched for in the path and query, both as sent and decoded."""

    skip: int = 0
    """How many matching requests pass before the first strike."""

    times: int | None = None
    """The most strikes. None is no limit."""

    chance: float = 1.0
    at: int | None = None
    """The byte at which a body is cut, stalled or corrupted, or the length of a short page."""

    seconds: float | None = None
    """How long a stall lasts. None is until the faults are cleared."""

    def __post_init__(self) -> None:
        if isinstance(self.action, int):
            if not 400 <= self.action <= 599:
                raise ValueError(f"a fault's status must be from 400 to 599, not {self.action}")
        elif self.action not in get_args(Action):
            known = ", ".join(get_args(Action))
            raise ValueError(f"unknown fault {self.action!r}; give a status or one of: {known}")
        if not 0 <= self.chance <= 1:
            raise ValueError(f"chance must be from 0 to 1, not {self.chance}")
        if min(self.skip, self.times or 0, self.at or 0, self.seconds or 0) < 0:
            raise ValueError("skip, times, at and seconds must not be negative")
        re.compile(self.match)


@dataclass(frozen=True, slots=True)
class Network:
    """Delays, in seconds, and the speed of one stream, in bytes a second (0 is unlimited)."""

    latency: float = 0.0
    bandwidth: float = 0.0
    tail_chance: float = 0.0
    tail_factor: float = 25.0
    list_entry_cost: float = 0.0
    batch_call_cost: float = 0.0


@dataclass(frozen=True, slots=True)
class BucketSettings:
    """See `GcsEmulator.create_bucket`."""

    hierarchical: bool = False
    versioned: bool = False
    requester_pays: bool = False
    zonal: bool = False
    discard_data: bool = False
    page_size: int = 1000
    rewrite_step: int | None = None
    md5_limit: int = DEFAULT_MD5_LIMIT


@dataclass(slots=True)
class Stats:
    """Counters of API traffic. Control calls are not counted, and bytes are those of bodies."""

    requests: int = 0
    batch_calls: int = 0
    throttled: int = 0
    faults: int = 0
    bytes_in: int = 0
    bytes_out: int = 0
    connections: int = 0
    token_refreshes: int = 0


@dataclass(slots=True)
class LoggedRequest:
    """One request, or one call inside a batch."""

    method: str
    target: str
    """The path and query, as sent."""

    headers: dict[str, str]
    """Names are in lower case."""

    body_size: int
    status: int | None = None
    """None if the request was dropped, or is stalled, before being carried out."""


@dataclass(frozen=True, slots=True)
class OpenUpload:
    """An upload that was started, and neither finished nor cancelled."""

    kind: Literal["resumable", "multipart"]
    bucket: str
    name: str
    size: int
    """The bytes held so far."""
