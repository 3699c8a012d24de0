"""Just enough MIME for multipart uploads and batches, without copying the media."""

from __future__ import annotations

import re

from .messages import Refusal, Request

_BOUNDARY = re.compile(r"""boundary=["']?([^"';]+)""")
_HEAD_END = re.compile(rb"\r?\n\r?\n")


def split_head(message: memoryview) -> tuple[str, dict[str, str], memoryview]:
    """Split a message into its first line, the headers after that, and its body."""
    blank = _HEAD_END.search(message)
    head_end, body_start = blank.span() if blank else (len(message), len(message))
    first, *lines = str(message[:head_end], "utf-8", "replace").split("\n")
    pairs = (line.partition(":") for line in lines)
    headers = {name.lower(): value.strip() for name, _, value in pairs}
    return first.strip(), headers, message[body_start:]


def split_parts(request: Request) -> list[tuple[dict[str, str], memoryview]]:
    """The headers and body of each part of a multipart request."""
    boundary = _BOUNDARY.search(request.headers.get("content-type", ""))
    if boundary is None:
        raise Refusal(400, "The Content-Type names no multipart boundary.")
    raw, mark = b"".join(request.body), b"--" + boundary[1].encode()
    at, parts = raw.find(mark) + len(mark), []
    # With bare line feeds, a carriage return before a boundary is data.
    separator = (b"\r\n" if raw.startswith(b"\r", at) else b"\n") + mark
    while not raw.startswith(b"--", at):
        end = raw.find(separator, at)
        if end < 0:
            raise Refusal(400, "The multipart body has no closing boundary.")
        _, headers, body = split_head(memoryview(raw)[at:end])
        parts.append((headers, body))
        at = end + len(separator)
    return parts
