"""`tffs rsync`."""

import re
from typing import Any

import click

from tffs.cli import piping, transfers
from tffs.cli.parameters import always_on, flag, url_argument
from tffs.cli.reporting import reporting
from tffs.cli.session import Session, with_session
from tffs.jobs import Job

# One that is not escaped, and not within brackets of any kind.
_SEPARATING_COMMA = re.compile(r"(?<!\\),(?![^(\[{]*[)\]}])")

_GLOBAL_FLAGS = re.compile(r"\A\(\?([aimsu]+)\)(.*)", re.DOTALL)
_NUMBERED_GROUP = re.compile(r"(?<!\\)\\[1-9]")


@click.command()
@transfers.recursive_flag
@flag(
    "-d",
    "--delete-unmatched-destination-objects",
    "delete",
    help="Remove files that only TARGET has, if all else went well.",
)
@flag("-n", "--dry-run", help="Print what would be done, and change nothing.")
@flag("-c", "--checksums-only", "checksum", help="Compare checksums, never times.")
@click.option(
    "-x",
    "patterns",
    metavar="REGEX",
    multiple=True,
    help="Neither copy nor remove relative paths that start with a match.",
)
@click.option(
    "--exclude", "lists", metavar="REGEX,...", multiple=True, help="-x, with gcloud's commas."
)
@flag("-u", "--skip-if-dest-has-newer-mtime", "skip_newer", help="Skip files newer at TARGET.")
@flag("-i", "--no-clobber", help="Skip files that TARGET already has.")
@always_on("-C", "--continue-on-error")
@transfers.copying_options
@transfers.scheduler_option
@url_argument("source")
@url_argument("target")
@with_session(writes=True)
def rsync_command(
    session: Session,
    source: str,
    target: str,
    patterns: tuple[str, ...],
    lists: tuple[str, ...],
    no_clobber: bool,
    verbose: bool,
    scheduler: str | None,
    **flags: Any,
) -> None:
    """Copy what differs from the folder SOURCE to the folder TARGET.

    Files are compared by size and modification time, and by checksum where those cannot decide.

    \b
    Examples:
      tffs rsync -r data gs://bucket/data
      tffs rsync -r -d -n gs://bucket/data s3://backup/data
      tffs rsync -r -x '.*\\.tmp$|cache/' . gs://bucket/project
    """
    if piping.STREAM in (source, target):
        raise click.UsageError("rsync compares folders, so it cannot take `-`; use cp")
    source, target = (transfers.folder_meant(session, path) for path in (source, target))
    listed = (pattern for text in lists for pattern in _SEPARATING_COMMA.split(text))
    rules = transfers.rules(
        session,
        target,
        flags,
        exclude=_any_of([*patterns, *listed]),
        existing="skip" if no_clobber else "replace",
        keep_mtime=True,
    )
    with reporting(session, rules, "copy", verbose) as reporter:
        Job(session.resolve, rules, reporter, scheduler, reporter.lists_steps).sync(source, target)


def _any_of(patterns: list[str]) -> re.Pattern[str] | None:
    if "" in patterns:
        raise click.UsageError("an empty pattern would exclude everything")
    compiled = list(map(_compiled, patterns))
    if len(compiled) < 2:
        return compiled[0] if compiled else None
    # Joined, the patterns would share their flags and the numbers of their groups.
    if any(map(_NUMBERED_GROUP.search, patterns[1:])):
        raise click.UsageError("only the first pattern may refer to a group by its number")
    return _compiled("|".join(_GLOBAL_FLAGS.sub(r"(?\1:\2)", pattern) for pattern in patterns))


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise click.UsageError(
            f"{error.pattern!r} is not a regular expression ({error}); `*.tmp` is `.*\\.tmp$`"
        ) from None
