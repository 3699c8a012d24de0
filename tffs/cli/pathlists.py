"""Lists of paths, one a line, as editors and other programs save them."""

import io
import sys
from collections.abc import Iterable, Iterator
from typing import IO

import click


def read_lines(stream: IO[bytes], name: str) -> Iterator[str]:
    """Each line that is not blank, as it comes. Spaces are part of a name, and stay."""
    text = io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape")
    try:
        for number, line in enumerate(text, 1):
            if "\0" in line:
                raise click.ClickException(
                    f"line {number} of {name} holds a NUL; save the list as UTF-8, one path a line"
                )
            if not line.isspace():
                yield line.removesuffix("\n")
    finally:
        if not stream.closed:
            text.detach()


def given_paths(arguments: tuple[str, ...], from_stdin: bool) -> Iterable[str]:
    """The paths on the command line or, with `-I`, those on standard input."""
    if from_stdin and arguments:
        raise click.UsageError(f"-I reads paths from standard input, so {arguments[0]} is extra")
    if not (from_stdin or arguments):
        raise click.UsageError("too few paths")
    return arguments or read_lines(sys.stdin.buffer, "standard input")
