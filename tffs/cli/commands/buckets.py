"""`tffs mb` and `tffs rb`."""

from typing import Any

import click

from tffs.cli.parameters import always_on, flag, url_argument
from tffs.cli.session import Session, is_wild, with_session
from tffs.errors import InvalidArgumentError


@click.command()
@click.option("-l", "--location", metavar="PLACE", help="Such as EU or us-east1.")
@click.option(
    "-c",
    "-s",
    "--default-storage-class",
    "storage_class",
    type=str.upper,
    metavar="CLASS",
    help="Such as NEARLINE.",
)
@click.option("-p", "project", metavar="PROJECT", help="The project that is to own it.")
@flag("--enable-hierarchical-namespace", "hierarchical", help="Give it real folders.")
@url_argument("buckets", nargs=-1, required=True, metavar="URL...")
@with_session()
def mb_command(
    session: Session, buckets: tuple[str, ...], project: str | None, **flags: Any
) -> None:
    """Make buckets.

    \b
    Examples:
      tffs mb -p my-project -l EU gs://my-bucket
      tffs mb s3://my-bucket
    """
    session.configure("gs", project=project)
    options = {name: value for name, value in flags.items() if value}
    for url in buckets:
        with session.attempt():
            if "://" not in url:
                raise InvalidArgumentError(f"{url} is not a bucket's URL; did you mean gs://{url}?")
            session.resolve(url).create_bucket(url, **options)
            session.note(f"Created {url}")


@click.command()
@always_on("-f", "--continue-on-error")
@url_argument("buckets", nargs=-1, required=True, metavar="URL...")
@with_session()
def rb_command(session: Session, buckets: tuple[str, ...]) -> None:
    """Remove buckets, which must be empty.

    \b
    Example:
      tffs rm -r gs://my-bucket && tffs rb gs://my-bucket
    """
    for path in buckets:
        with session.attempt():
            for url in [u for u, _ in session.expand(path, "kinds")] if is_wild(path) else [path]:
                with session.attempt():
                    session.resolve(url).delete_bucket(url)
                    session.note(f"Removed {url}")
