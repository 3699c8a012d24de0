"""Standard output and error: paged, safe on a terminal, and quiet when the reader leaves."""

import os
import re
import signal
import sys
from typing import IO, Any

import click

_PAGE_LINES = 1000
# Control characters, bytes that are not UTF-8, and the marks that reorder text.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\udc80-\udcff]")


def printable(text: str) -> str:
    """`text` with nothing that a terminal would act on."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def note(message: str) -> None:
    """One line on standard error."""
    _write(sys.stderr, printable(message) + "\n")


def complain(problem: object) -> None:
    note(f"tffs: {problem}")


class Output:
    """Standard output. A pipe gets names exactly as they are, a page of lines at a time."""

    def __init__(self) -> None:
        self.line_end = "\n"
        self._on_terminal = sys.stdout.isatty()
        self._page: list[str] = []

    def line(self, text: str = "") -> None:
        self._page.append(text)
        if self._on_terminal or len(self._page) >= _PAGE_LINES:
            self.flush()

    def row(self, *cells: str) -> None:
        """Cells with tabs between them."""
        self.flush()
        self._send("\t".join(map(printable, cells) if self._on_terminal else cells))

    def data(self, block: bytes) -> None:
        self.flush()
        _write(sys.stdout.buffer, block)

    def flush(self) -> None:
        if page := self._page:
            self._page = []
            self._send(self.line_end.join(map(printable, page) if self._on_terminal else page))

    def _send(self, text: str) -> None:
        _write(sys.stdout.buffer, (text + self.line_end).encode("utf-8", "surrogateescape"))


def _write(stream: IO[Any], data: str | bytes) -> None:
    """What this raises is no OSError, which would pass for the failure of one file."""
    try:
        stream.write(data)
        stream.flush()
    except OSError as error:
        # Python would try the stream again on its way out, and print a complaint of its own.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if isinstance(error, BrokenPipeError):
            sys.exit(128 + signal.SIGPIPE)
        raise click.ClickException(f"cannot write the output: {error.strerror}") from error
