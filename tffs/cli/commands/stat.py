"""`tffs stat`."""

import click

from tffs import errors
from tffs.cli import formats
from tffs.cli.parameters import flag, url_argument
from tffs.cli.session import Session, with_session


@click.command()
@flag("--json", "as_json", help="Print one JSON object a line.")
@url_argument("paths", nargs=-1, required=True, metavar="URL...")
@with_session()
def stat_command(session: Session, paths: tuple[str, ...], as_json: bool) -> None:
    """Describe files. With -q nothing is printed, and the status says whether they exist.

    \b
    Examples:
      tffs stat gs://bucket/model.bin
      tffs -q stat gs://bucket/_SUCCESS && echo finished
    """
    for path in paths:
        with session.attempt():
            _test(session, path) if session.quiet else _describe(session, path, as_json)


def _describe(session: Session, path: str, as_json: bool) -> None:
    for url, stat in session.described(path):
        if as_json:
            session.out.line(formats.json_line(formats.record(url, stat)))
        else:
            for line in formats.description(url, stat):
                session.out.line(line)


def _test(session: Session, path: str) -> None:
    """Absence is silent. A failure to find out is not."""
    try:
        next(session.described(path))
    except (errors.NotFoundError, errors.IsDirectoryError):
        session.failures += 1
