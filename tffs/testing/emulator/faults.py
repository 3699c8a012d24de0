"""Decides which requests fail on purpose."""

from __future__ import annotations

import random
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import unquote

from .content import Pieces, window
from .messages import Request
from .model import Action, Fault


def _is_listing(request: Request) -> bool:
    if request.method != "GET":
        return False
    if request.is_xml:
        return not any(request.steps[1:])
    return request.steps[4:] in (["o"], ["o", ""])


def _is_later_page(request: Request) -> bool:
    query = request.query
    return _is_listing(request) and bool(query.get("pageToken") or query.get("continuation-token"))


# An action is not spent on a request that it could not affect.
_APPLIES: dict[int | Action, Callable[[Request], bool]] = {
    "corrupt-request": lambda request: request.size > 0,
    "cut-request": lambda request: request.size > 0,
    "ignore-range": lambda request: "range" in request.headers,
    "error-in-200": lambda request: request.method == "POST" and "uploadId" in request.query,
    "keep-less": lambda request: request.size > 0 and "upload_id" in request.query,
    "empty-page": _is_listing,
    "short-page": _is_listing,
    "repeat-token": _is_later_page,
}


@dataclass(slots=True)
class _Rule:
    fault: Fault
    seen: int = 0
    struck: int = 0

    def matches(self, request: Request) -> bool:
        fault, target = self.fault, request.target
        if fault.method is not None and fault.method.upper() != request.method:
            return False
        if fault.action in _APPLIES and not _APPLIES[fault.action](request):
            return False
        return bool(re.search(fault.match, target) or re.search(fault.match, unquote(target)))


class Injector:
    def __init__(self) -> None:
        self._rules: list[_Rule] = []
        self._luck = random.Random(7)

    def add(self, fault: Fault) -> None:
        self._rules.append(_Rule(fault))

    def clear(self) -> None:
        self._rules.clear()

    def holds(self, fault: Fault) -> bool:
        return any(rule.fault is fault for rule in self._rules)

    def pick(self, request: Request, *, statuses_only: bool) -> Fault | None:
        for rule in self._rules:
            fault = rule.fault
            if rule.struck == fault.times or (statuses_only and isinstance(fault.action, str)):
                continue
            if rule.matches(request):
                rule.seen += 1
                if rule.seen > fault.skip and self._luck.random() < fault.chance:
                    rule.struck += 1
                    return fault
        return None


class RateLimit:
    """A token bucket that holds one second's worth of requests."""

    def __init__(self, per_second: float) -> None:
        self._rate = per_second
        self._credit = self._capacity = max(per_second, 1.0)
        self._credited = time.monotonic()

    def admit(self) -> bool:
        now = time.monotonic()
        self._credit = min(self._credit + (now - self._credited) * self._rate, self._capacity)
        self._credited = now
        if self._credit < 1:
            return False
        self._credit -= 1
        return True


def flip_bit(pieces: Pieces, size: int, at: int) -> Pieces:
    """The same body with one bit changed, in the last byte if `at` is past the end."""
    if not size:
        return pieces
    at = min(at, size - 1)
    flipped = bytes([window(pieces, at, at + 1)[0][0] ^ 1])
    return [*window(pieces, 0, at), flipped, *window(pieces, at + 1, size)]
