"""Lists of paths, one a line, as editors and other programs save them."""

import codecs
import contextlib
import io
import os
import sys
from collections.abc import Iterable, Iterator
from typing import IO

import click

from tffs.cli.session import Session

_BYTE_ORDER_MARK = os.fsdecode(codecs.BOM_UTF8)


def read_lines(stream: IO[bytes], name: str) -> Iterator[str]:
    """Each line that is not blank, as it comes. It is decoded as an argument would be."""
    text = io.TextIOWrapper(stream, sys.getfilesystemencoding(), "surrogateescape")
    try:
        for number, line in enumerate(text, 1):
            if "\0" in line:
                raise click.ClickException(
                    f"line {number} of {name} holds a NUL; save the list as UTF-8, one path a line"
                )
            if (line := line.removeprefix(_BYTE_ORDER_MARK)).strip():
                yield line.removesuffix("\n")
    finally:
        if not stream.closed:
            text.detach()


def given_paths(session: Session, arguments: tuple[str, ...], from_stdin: bool) -> Iterable[str]:
    """The paths on the command line or, with `-I`, those on standard input."""
    if from_stdin and arguments:
        raise click.UsageError(f"-I reads paths from standard input, so {arguments[0]} is extra")
    if not (from_stdin or arguments):
        raise click.UsageError("too few paths")
    if arguments:
        return arguments
    return (_trimmed(session, line) for line in read_lines(sys.stdin.buffer, "standard input"))


def _trimmed(session: Session, line: str) -> str:
    """Spaces at the end of a line are stray, unless a file has that very name."""
    path = line.rstrip(" \t")
    with contextlib.suppress(OSError):  # The line stays as it is, and its use will say why.
        if path != line and not session.resolve(line).exists(line):
            return path
    return line
