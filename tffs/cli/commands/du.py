"""`tffs du`."""

import fnmatch
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import click

from tffs.cli import formats
from tffs.cli.looking import is_bucket, look_up
from tffs.cli.parameters import flag, url_argument
from tffs.cli.pathlists import read_lines
from tffs.cli.session import Session, with_session
from tffs.plugin import Query, Stat, urls


@click.command()
@flag("-s", "--summarize", help="Show only the sum for each URL.")
@flag("-h", "--readable-sizes", "readable", help="Show sizes as KiB, MiB and so on.")
@flag("-c", "--total", help="End with the sum of everything.")
@flag("-0", "--zero-terminator", "zero", help="End each line with a NUL, not a newline.")
@flag("-a", "--all-versions", help="Count past versions too.")
@click.option(
    "-e",
    "--exclude-name-pattern",
    "patterns",
    metavar="PATTERN",
    multiple=True,
    help="Leave out URLs that match, as in '*.o'.",
)
@click.option(
    "-X",
    "--exclude-name-pattern-file",
    "pattern_file",
    type=click.File("rb"),
    help="Read such patterns from a file, one a line.",
)
@flag("--json", "as_json", help="Print one JSON object a line.")
@url_argument("paths", nargs=-1, metavar="[URL]...")
@with_session()
def du_command(
    session: Session,
    paths: tuple[str, ...],
    patterns: tuple[str, ...],
    pattern_file: IO[bytes] | None,
    total: bool,
    zero: bool,
    **flags: bool,
) -> None:
    """Show the size of each file, and of each folder after its contents.

    \b
    Examples:
      tffs du -sh gs://bucket/photos
      tffs du -c -e '*.tmp' gs://bucket/a gs://bucket/b
    """
    if pattern_file:
        patterns += tuple(read_lines(pattern_file, "the pattern file"))
    exclude = re.compile("|".join(map(fnmatch.translate, patterns))) if patterns else None
    session.out.line_end = "\0" if zero else "\n"
    usage, size = _Usage(session, exclude, **flags), 0
    for path in _each_bucket(session, paths or ("gs://",)):
        with session.attempt():
            size += usage.show(path)
    if total:
        usage.print("total", size, "total")


def _each_bucket(session: Session, paths: tuple[str, ...]) -> Iterator[str]:
    for path in paths:
        with session.attempt():
            if path.endswith("://") and (fs := session.resolve(path)).plugin.flat_keys:
                yield from (path + name for name in fs.get_children(path))
            else:
                yield path


@dataclass
class _Usage:
    session: Session
    exclude: re.Pattern[str] | None
    summarize: bool
    readable: bool
    all_versions: bool
    as_json: bool

    def show(self, path: str) -> int:
        size = 0
        for url, stat in look_up(self.session, path, "sizes", self.all_versions):
            size += self._tree(urls.as_folder(url)) if stat.is_directory else self._file(url, stat)
        if self.summarize:
            self.print(urls.bare(path), size, "total")
        return size

    def print(self, url: str, size: int, kind: str) -> None:
        if self.as_json:
            self.session.out.line(formats.json_line({"url": url, "size": size, "type": kind}))
        else:
            shown = formats.human_size(size) if self.readable else size
            self.session.out.line(f"{shown:<11}  {url}")

    def _file(self, url: str, stat: Stat) -> int:
        if self.exclude and self.exclude.match(url):
            return 0
        if not self.summarize:
            self.print(
                formats.versioned(url, stat) if self.all_versions else url, stat.size, "file"
            )
        return stat.size

    def _tree(self, root: str) -> int:
        """A sorted listing keeps each folder together, so only the open ones are remembered."""
        fs = self.session.resolve(root)
        query = Query(
            True, detail="full" if self.all_versions else "sizes", versions=self.all_versions
        )
        query = query._replace(on_error=lambda _, error: self.session.fail(error))
        size = 0
        entered = [("", 0)]  # Each folder, and the size counted before it.

        def leave() -> None:
            folder, before = entered.pop()
            self.print(root + folder, size - before, "directory")

        for name, stat in fs.entries(root, query):
            if not self.summarize:
                while not name.startswith(entered[-1][0]):
                    leave()
                while end := name.find("/", len(entered[-1][0])) + 1:
                    entered.append((name[:end], size))
            if stat.size or not stat.is_directory:
                size += self._file(root + name, stat)
        while not self.summarize and len(entered) > is_bucket(fs, root):
            leave()
        return size
