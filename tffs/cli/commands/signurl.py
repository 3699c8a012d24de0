"""`tffs signurl`."""

import time

import click

from tffs.cli.parameters import duration, flag, url_argument
from tffs.cli.session import Session, with_session
from tffs.plugin import urls


@click.command()
@click.option(
    "-d",
    "--duration",
    "seconds",
    type=duration,
    default="1h",
    metavar="TIME",
    help="How long the links work: 30s, 10m, 1h (the default), up to 7d.",
)
@click.option(
    "-m",
    "--http-verb",
    "method",
    type=click.Choice(["GET", "HEAD", "PUT", "DELETE"], case_sensitive=False),
    default="GET",
    help="What the links allow.",
)
@click.option("--private-key-file", "key_file", metavar="KEY_FILE", help="As the first argument.")
@flag("-u", "--use-service-account", "own", help="Sign with the usual credentials, not a key file.")
@url_argument("paths", nargs=-1, required=True, metavar="[KEY_FILE] URL...")
@with_session()
def signurl_command(
    session: Session,
    paths: tuple[str, ...],
    seconds: float,
    method: str,
    key_file: str | None,
    own: bool,
) -> None:
    """Make links that work for a while without credentials.

    KEY_FILE is a Google service account's JSON key. Without one, the usual credentials sign.

    \b
    Examples:
      tffs signurl -d 10m key.json gs://bucket/report.pdf
      tffs signurl -m PUT s3://bucket/upload.bin
    """
    if not key_file and len(paths) > 1 and urls.split(paths[0])[0] == urls.PLAIN:
        key_file, paths = paths[0], paths[1:]
    if own and key_file:
        raise click.UsageError("-u signs without a key file, so give only one of the two")
    if key_file:
        session.configure("gs", token=_read_key(key_file))
    expires = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(time.time() + min(seconds, 1e9)))
    heading = ("URL", "HTTP Method", "Expiration", "Signed URL")
    session.out.row(*heading)
    for path in paths:
        with session.attempt():
            for found in session.file_urls(path):
                link = session.resolve(found).sign_url(found, round(seconds), method=method)
                session.out.row(found, method, expires, link)


def _read_key(path: str) -> object:
    """Read here, as the plugin would take a path that does not exist for an access token."""
    import json

    try:
        with open(path, "rb") as file:
            key = json.load(file)
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not JSON"
        raise click.ClickException(f"cannot read the key file {path}: {cause}") from None
    if not isinstance(key, dict):
        raise click.ClickException(f"{path} is not a service account's JSON key")
    return key
