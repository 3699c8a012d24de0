"""`tffs plugins`."""

import textwrap
from collections.abc import Iterator

import click

from tffs.cli.session import Session, with_session
from tffs.dispatch import registry
from tffs.dispatch.validate import own_ops


@click.command()
@click.argument("schemes", nargs=-1, metavar="[SCHEME]...")
@with_session()
def plugins_command(session: Session, schemes: tuple[str, ...]) -> None:
    """Show each scheme, where its plugin came from, and which operations are the plugin's own.

    tffs supplies the others where it can. For a plugin that fails to load, the cause is shown;
    that is an error only for a SCHEME that was asked for.

    \b
    Examples:
      tffs plugins
      tffs plugins gs
    """
    for scheme in schemes or registry.schemes():
        scheme = scheme.removesuffix("://")
        try:
            lines = list(_describe(scheme))
        except OSError as error:
            if schemes:
                session.fail(error)
                continue
            lines = [f"{scheme}://  unavailable: {error}"]
        for line in lines:
            session.out.line(line)


def _describe(scheme: str) -> Iterator[str]:
    plugin, origin = registry.registration(scheme)
    yield f"{scheme}://  from {origin}"
    for table, ops in own_ops(plugin).items():
        label = f"    {table + ':':25}"
        yield from textwrap.wrap(
            ", ".join(ops), 100, initial_indent=label, subsequent_indent=" " * len(label)
        )
