"""Partial responses: the `fields` parameter."""

from __future__ import annotations

import functools
import re
from typing import Any, TypeAlias

from .messages import Refusal, Reply, Request, json_reply

Selection: TypeAlias = "dict[str, Selection] | None"
"""The members to keep, each with its own selection. None keeps everything."""


@functools.lru_cache(maxsize=256)
def parse(text: str) -> Selection:
    """Parse a selection such as `items(name,metadata/id),nextPageToken`."""
    if not text:
        return None
    tokens = re.findall(r"[,()/]|[^,()/\s]+", text)[::-1]
    selection: dict[str, Selection] = {}
    try:
        _parse_list(tokens, selection)
        if tokens:
            raise ValueError(tokens[-1])
    except (IndexError, ValueError):
        raise invalid(text) from None
    return None if "*" in selection else selection


def invalid(text: str) -> Refusal:
    return Refusal(400, f"Invalid field selection {text}", reason="invalidParameter")


def _take(tokens: list[str], wanted: str) -> bool:
    return tokens[-1:] == [wanted] and bool(tokens.pop())


def _parse_list(tokens: list[str], into: dict[str, Selection]) -> None:
    _parse_member(tokens, into)
    while _take(tokens, ","):
        _parse_member(tokens, into)


def _parse_member(tokens: list[str], into: dict[str, Selection]) -> None:
    name = tokens.pop()
    if name in ",()/":
        raise ValueError(name)
    inner = into.get(name) or {}
    if _take(tokens, "/"):
        _parse_member(tokens, inner)
    elif _take(tokens, "("):
        _parse_list(tokens, inner)
        if not _take(tokens, ")"):
            raise ValueError(name)
    into[name] = inner if inner and "*" not in inner else None


def project(value: Any, selection: Selection) -> Any:
    if selection is None:
        return value
    if isinstance(value, list):
        return [project(item, selection) for item in value]
    if isinstance(value, dict):
        return {key: project(value[key], inner) for key, inner in selection.items() if key in value}
    return value


def requested(request: Request) -> Selection:
    return parse(request.query.get("fields", ""))


def partial_reply(request: Request, value: object) -> Reply:
    return json_reply(project(value, requested(request)))
