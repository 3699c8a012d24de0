"""Standard input and output as the ends of a copy."""

import sys
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from tffs.cli.session import Session, is_wild
from tffs.dispatch.handles import Reader
from tffs.dispatch.parallel import map_blocking
from tffs.kit.pool import Pool

STREAM = "-"
WHOLE = slice(0, None)
_BLOCK = 1 << 20

_openers = Pool(8)


def blocks(session: Session, path: str) -> Iterator[bytes]:
    """A file's content, or standard input, in pieces."""
    if path == STREAM:
        stdin: Any = sys.stdin.buffer
        yield from iter(partial(stdin.read1, _BLOCK), b"")
    else:
        with _open(session, path) as reader:
            yield from reader.blocks()


def paced(content: Iterable[bytes], rate: float | None) -> Iterator[bytes]:
    """`content`, at no more than `rate` bytes a second, if there is one."""
    for block in content:
        if rate:
            from tffs.transfer.bandwidth import pace

            pace(len(block), rate)
        yield block


def print_files(
    session: Session,
    paths: Iterable[str],
    span: slice = WHOLE,
    *,
    headed: bool = False,
    rate: float | None = None,
) -> None:
    """Write a slice of each file to standard output. One that fails does not stop the rest."""
    for index, (url, content) in enumerate(_contents(session, paths, span)):
        if headed:
            if index:
                session.out.line()
            session.out.line(f"==> {url} <==")
        with session.attempt():
            for block in paced(content, rate):
                session.out.data(block)


def _contents(
    session: Session, paths: Iterable[str], span: slice
) -> Iterator[tuple[str, Iterator[bytes]]]:
    def try_to_open(url: str) -> tuple[str, Reader | OSError]:
        try:
            return url, _open(session, url)
        except OSError as error:
            return url, error

    for path in paths:
        if path == STREAM:
            yield path, blocks(session, path)
            continue
        with session.attempt():
            urls = session.file_urls(path)
            # Opening an object fetches its first block, so a wildcard's files are opened ahead.
            ahead = is_wild(path) and session.resolve(path).plugin.flat_keys
            opening = map_blocking(_openers, try_to_open, urls) if ahead else map(try_to_open, urls)
            for url, opened in opening:
                if isinstance(opened, OSError):
                    session.fail(opened)
                else:
                    with opened:
                        yield url, _slice(opened, span)


def _open(session: Session, path: str) -> Reader:
    url, version = session.split_version(path)
    return session.resolve(url).open_reader(url, **version)


def _slice(reader: Reader, span: slice) -> Iterator[bytes]:
    start = span.start if span.start >= 0 else max(reader.stat().size + span.start, 0)
    if span.stop is None:
        yield from reader.blocks(start)
        return
    for offset in range(start, span.stop, _BLOCK):
        yield (block := reader.read(offset, min(_BLOCK, span.stop - offset)))
        if len(block) < _BLOCK:
            return
