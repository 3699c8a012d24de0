"""What cp, mv, rsync and rm share: flags, and the step from arguments to sources."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import click

from tffs import errors
from tffs.cli import settings
from tffs.cli.parameters import byte_rate, flag, key_values, together
from tffs.cli.session import Session, is_wild
from tffs.plugin import Detail, urls
from tffs.transfer import Rules
from tffs.transfer.planning import Source

_RULES = {field.name for field in dataclasses.fields(Rules)}

recursive_flag = flag("-r", "-R", "--recursive", help="Include folders and all below them.")
stdin_flag = flag(
    "-I", "--read-paths-from-stdin", "from_stdin", help="Read paths from standard input."
)
verbose_flag = flag("--verbose", help="List each file as it is done.")
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Spread the work over this Dask cluster."
)
copying_options = together(
    flag("-e", "--ignore-symlinks", "skip_links", help="Skip symbolic links."),
    click.option(
        "--bandwidth-limit", type=byte_rate, metavar="RATE", help="Bytes a second, as in 50M."
    ),
    verbose_flag,
    *(
        click.option(f"--{name.replace('_', '-')}", help=f"Set {name.replace('_', '-').title()}.")
        for name in settings.HEADERS
    ),
    click.option(
        "--custom-metadata", "metadata", type=key_values, metavar="K=V,...", help="Set metadata."
    ),
    click.option("-s", "--storage-class", metavar="CLASS", help="Set the storage class."),
    click.option(
        "-a", "--predefined-acl", "--canned-acl", "acl", metavar="ACL", help="Set a named ACL."
    ),
    click.option(
        "--if-generation-match",
        "if_version",
        metavar="N",
        help="Write only over this generation; 0 only creates.",
    ),
)


def rules(session: Session, target: str, flags: dict[str, Any], **decided: Any) -> Rules:
    """The rules that a command's flags stand for. A flag that is no rule is a write option."""
    named = {name: value for name, value in flags.items() if name in _RULES}
    own = {name: value for name, value in flags.items() if value and name not in _RULES}
    options = session.write_options | own
    if "metadata" in own:
        options["metadata"] = session.write_options.get("metadata", {}) | own["metadata"]
    if options.get("storage_class"):
        options["storage_class"] = options["storage_class"].upper()
    if options and urls.split(target)[0] == urls.PLAIN:
        names = ", ".join(options).replace("_", " ")
        raise click.UsageError(f"{target} is local, and only objects can be given: {names}")
    return Rules(options=options, **named, **decided)


def folder_meant(session: Session, path: str) -> str:
    """The one folder that a `*` stands for, where only one will do. Else, the path itself."""
    if "*" not in path:
        return path
    try:
        (url, stat), *others = itertools.islice(session.expand(path, "kinds"), 2)
    except errors.NotFoundError:
        return path
    if urls.bare(url) == urls.bare(path):
        return path
    if others or not stat.is_directory:
        raise errors.InvalidArgumentError(f"{path} must match just one folder")
    return url


def sources(session: Session, paths: Iterable[str], detail: Detail) -> Iterator[Source]:
    """Each path as it is, for the planner to look up, and each wildcard's matches."""
    for path in paths:
        if is_wild(path):
            with session.attempt():
                yield from session.expand(path, detail)
        else:
            yield path, None
