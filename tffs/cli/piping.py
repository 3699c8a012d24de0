"""Standard input and output as the ends of a copy."""

import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

from tffs.cli.session import Session, is_wild

STREAM = "-"
WHOLE = slice(0, None)
_BLOCK = 1 << 20


def file_urls(session: Session, path: str) -> Iterator[str]:
    """The files that a path stands for. One without wildcards costs no request."""
    return (url for url, _ in session.files(path, "kinds")) if is_wild(path) else iter([path])


def blocks(session: Session, path: str, span: slice = WHOLE) -> Iterator[bytes]:
    """A slice of a file's content, or all of standard input, in pieces."""
    if path == STREAM:
        stdin: Any = sys.stdin.buffer
        yield from iter(partial(stdin.read1, _BLOCK), b"")
        return
    url, options = session.split_version(path)
    with session.resolve(url).open_reader(url, **options) as reader:
        start = span.start if span.start >= 0 else max(reader.stat().size + span.start, 0)
        if span.stop is None:
            yield from reader.blocks(start)
            return
        for offset in range(start, span.stop, _BLOCK):
            yield (block := reader.read(offset, min(_BLOCK, span.stop - offset)))
            if len(block) < _BLOCK:
                return


def print_file(session: Session, path: str, span: slice = WHOLE) -> None:
    for block in blocks(session, path, span):
        session.out.data(block)
