"""`tffs ls`."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import click

from tffs.cli import formats
from tffs.cli.looking import is_bucket, look_up
from tffs.cli.parameters import flag, url_argument
from tffs.cli.session import Session, with_session
from tffs.plugin import Detail, Entry, Query, Stat, urls


@click.command()
@flag("-l", "--long", help="Show sizes, creation times and a total.")
@flag("-L", "--full", help="Show all that is known of each file.")
@flag("-r", "-R", "--recursive", help="List the folders below, too.")
@flag("-d", "-b", "--buckets", "unopened", help="Show folders and buckets, not what is in them.")
@flag("-h", "--readable-sizes", "readable", help="With -l, show sizes as KiB, MiB and so on.")
@flag("-a", "--all-versions", help="Include past versions, as URL#GENERATION.")
@flag("--json", "as_json", help="Print one JSON object a line.")
@click.option("-p", "project", metavar="PROJECT", help="Whose buckets to list.")
@url_argument("paths", nargs=-1, metavar="[URL]...")
@with_session()
def ls_command(
    session: Session, paths: tuple[str, ...], project: str | None, **flags: bool
) -> None:
    """List files, and the contents of folders. With no URL, list the buckets of gs://.

    \b
    Examples:
      tffs ls gs://bucket/photos
      tffs ls -lh 'gs://bucket/photos/*.jpg'
      tffs ls --json 'gs://bucket/**'
    """
    session.configure("gs", project=project)
    listing = _Listing(session, **flags)
    for path in paths or ("gs://",):
        with session.attempt():
            listing.show(path)
    listing.show_total()


@dataclass
class _Listing:
    session: Session
    long: bool
    full: bool
    recursive: bool
    unopened: bool
    readable: bool
    all_versions: bool
    as_json: bool

    def __post_init__(self) -> None:
        self._line = self.session.out.line
        described = self.long or self.full or self.as_json
        self._detail: Detail = "full" if described or self.all_versions else "kinds"
        self._files = self._bytes = 0
        self._started = False
        self._print: Callable[[str, Stat], None] = self._print_described
        if self.as_json:
            self._print = self._print_json
        elif self._detail == "kinds":
            self._print = lambda url, _: self._line(url)

    def show(self, path: str) -> None:
        matches = look_up(self.session, path, self._detail, self.all_versions)
        first = list(itertools.islice(matches, 2))
        for url, stat in itertools.chain(first, matches):
            if not stat.is_directory:
                self._print(url, stat)
            elif self.unopened and not url.endswith("://"):
                self._print(urls.as_folder(url), stat)
            elif self.recursive:
                self._show_tree(urls.as_folder(url))
            else:
                if len(first) > 1:
                    self._heading(urls.as_folder(url))
                self._show_folder(urls.as_folder(url))
            self._started = True

    def show_total(self) -> None:
        if self._files and (self.long or self.full):
            size = formats.human_size(self._bytes)
            self._line(f"TOTAL: {self._files} objects, {self._bytes} bytes ({size})")

    def _pages(self, folder: str) -> Iterator[list[Entry]]:
        query = Query(self.recursive, detail=self._detail, versions=self.all_versions)
        return self.session.resolve(folder).pages(
            folder, query._replace(on_error=lambda _, error: self.session.fail(error))
        )

    def _show_folder(self, folder: str) -> None:
        for page in self._pages(folder):
            for name, stat in sorted(page, key=lambda entry: entry[1].is_directory):
                self._print(folder + name, stat)

    def _show_tree(self, root: str) -> None:
        """From one flat listing. Each page is grouped by folder, as gsutil groups its own."""
        current = "" if is_bucket(self.session.resolve(root), root) else None
        for page in self._pages(root):
            for name, stat in sorted(page, key=lambda entry: entry[0].split("/")[:-1]):
                folder = name[: name.rfind("/") + 1]
                if folder != current:
                    for entered in _entered(current, folder):
                        self._heading(root + entered)
                    current = folder
                if not stat.is_directory or stat.size:
                    self._print(root + name, stat)
                    self._started = True

    def _heading(self, folder: str) -> None:
        if not self.as_json:
            if self._started:
                self._line()
            self._line(f"{folder}:")
            self._started = True

    def _print_json(self, url: str, stat: Stat) -> None:
        self._line(formats.json_line(formats.record(url, stat)))

    def _print_described(self, url: str, stat: Stat) -> None:
        if stat.is_directory:
            self._line(" " * 33 * (self.long or self.full) + url)
            return
        self._files += 1
        self._bytes += stat.size
        if self.all_versions:
            url = formats.versioned(url, stat)
        if self.full:
            for line in formats.description(url, stat):
                self._line(line)
        elif self.long:
            size = formats.human_size(stat.size) if self.readable else stat.size
            if self.all_versions and stat.details and "metageneration" in stat.details:
                url += f"  metageneration={stat.details['metageneration']}"
            self._line(f"{size:>10}  {formats.created(stat)}  {url}")
        else:
            self._line(url)


def _entered(current: str | None, folder: str) -> Iterator[str]:
    """The folders on the way from `current` to `folder`, which comes last."""
    for end in (0, *(index + 1 for index, letter in enumerate(folder) if letter == "/")):
        if current is None or not current.startswith(folder[:end]) or end == len(folder):
            yield folder[:end]
