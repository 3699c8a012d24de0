"""`tffs cat`."""

import click

from tffs.cli import piping
from tffs.cli.parameters import byte_range, flag, url_argument
from tffs.cli.session import Session, with_session


@click.command()
@flag("-h", "-d", "--display-url", "headed", help="Print each file's URL before it.")
@click.option(
    "-r",
    "--range",
    "span",
    type=byte_range,
    metavar="RANGE",
    help="Only bytes A-B (B included), A- (to the end) or -N (the last N).",
)
@url_argument("urls", nargs=-1, required=True)
@with_session()
def cat_command(session: Session, urls: tuple[str, ...], headed: bool, span: slice | None) -> None:
    """Write files to standard output, one after another.

    \b
    Examples:
      tffs cat gs://bucket/notes.txt
      tffs cat -h 'gs://bucket/logs/*.log'
      tffs cat -r 0-99 s3://bucket/big.csv
    """
    if span and piping.STREAM in urls:
        raise click.UsageError("-r does not apply to standard input")
    piping.print_files(session, urls, span or piping.WHOLE, headed=headed)
