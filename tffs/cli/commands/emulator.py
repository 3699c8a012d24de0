"""`tffs emulator`."""

import contextlib
import os
import signal
import subprocess

import click

from tffs.cli.streams import Output, note
from tffs.errors import needs_extra
from tffs.testing.emulator import EmulatorError, GcsEmulator, serve

_NOT_FOUND, _NOT_EXECUTABLE = 127, 126


@click.command(context_settings={"allow_interspersed_args": False})
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="The port; by default a free one."
)
@click.option(
    "--bucket", "buckets", metavar="NAME", multiple=True, help="Start with this empty bucket."
)
@click.argument("command", nargs=-1, metavar="[-- COMMAND...]")
@click.pass_context
def emulator_command(
    context: click.Context, port: int, buckets: tuple[str, ...], command: tuple[str, ...]
) -> None:
    """Run a Google Cloud Storage on 127.0.0.1, in memory, until Ctrl-C.

    Given a COMMAND, run that with STORAGE_EMULATOR_HOST set, and exit with its status.

    \b
    Examples:
      tffs emulator --port 9023 --bucket demo
      tffs emulator --bucket demo -- sh -c 'date | tffs cp - gs://demo/now; tffs cat gs://demo/now'
    """
    names = [name.removeprefix("gs://").removesuffix("/") for name in dict.fromkeys(buckets)]
    try:
        if not command:
            with contextlib.suppress(KeyboardInterrupt):
                serve(port, names, _announce)
            return
        with GcsEmulator(port=port, log_size=0) as gcs:
            for name in names:
                gcs.create_bucket(name)
            status = _run(command, gcs.url)
    except ModuleNotFoundError as error:
        raise click.ClickException(needs_extra("the emulator", error.name, "testing")) from error
    except EmulatorError as error:
        raise click.ClickException(str(error)) from error
    context.exit(status)


def _announce(url: str) -> None:
    out = Output()
    out.line(f"export STORAGE_EMULATOR_HOST={url}")
    out.flush()
    note("Serving until Ctrl-C.")


def _run(command: tuple[str, ...], url: str) -> int:
    """The status, as a shell would give it."""
    unproxied = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    if unproxied != "*":
        unproxied = ",".join(filter(None, (unproxied, "127.0.0.1")))
    environment = {"GOOGLE_CLOUD_PROJECT": "emulator", **os.environ, "STORAGE_EMULATOR_HOST": url}
    environment |= dict.fromkeys(("no_proxy", "NO_PROXY"), unproxied)
    try:
        child = subprocess.Popen(command, env=environment)
    except OSError as error:
        note(f"tffs: cannot run {command[0]}: {error.strerror}")
        return _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_EXECUTABLE
    # The server must outlive the command. Ctrl-C reaches that from the terminal, not through us.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: child.send_signal(number))
    status = child.wait()
    return status if status >= 0 else 128 - status
