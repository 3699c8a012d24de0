"""The command group: global flags, commands loaded on demand, and the exit status.

Only click is imported here, so that `tffs --help` starts at once.
"""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import click

_INTERRUPTED = 130

# Each command's module, and its line in the help.
_COMMANDS = {
    "cp": ("cp", "Copy files and folders."),
    "mv": ("cp", "Move or rename files and folders."),
    "rsync": ("rsync", "Make one folder's contents match another's (also: sync)."),
    "ls": ("ls", "List buckets, folders and files."),
    "rm": ("rm", "Remove files and folders."),
    "cat": ("cat", "Write files to standard output."),
    "du": ("du", "Show how much space files take."),
    "stat": ("stat", "Describe files, or test that they exist."),
    "hash": ("hash", "Show the CRC32C and MD5 of files."),
    "mb": ("buckets", "Make buckets."),
    "rb": ("buckets", "Remove empty buckets."),
    "signurl": ("signurl", "Make links that work for a while without credentials."),
    "checkpoint": ("checkpoint", "List the tensors in a TensorFlow checkpoint."),
    "plugins": ("plugins", "Show each scheme, its plugin and its operations."),
    "emulator": ("emulator", "Run a local Google Cloud Storage."),
    "completion": ("completion", "Print the script for a shell's tab completion."),
}
_ALIASES = {"sync": "rsync", "sign-url": "signurl"}


def _remember(context: click.Context, option: click.Parameter, value: object) -> None:
    if value:
        context.ensure_object(dict)[option.name] = value


def _setting(*names: str, **details: Any) -> click.Option:
    return click.Option(names, expose_value=False, callback=_remember, **details)


def _settings_for_anywhere(hidden: bool) -> list[click.Parameter]:
    """gsutil takes these before the command, and gcloud after it."""
    return [
        _setting("-q", "--quiet", is_flag=True, hidden=hidden, help="Report only failures."),
        _setting(
            *(() if hidden else ("-u",)),
            "--billing-project",
            metavar="PROJECT",
            hidden=hidden,
            help="Bill this project for requester-pays buckets.",
        ),
        _setting(
            "--project", metavar="PROJECT", hidden=hidden, help="Whose buckets to list or make."
        ),
    ]


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = _ALIASES.get(cmd_name, cmd_name)
        if name in _COMMANDS and name not in self.commands:
            module, summary = _COMMANDS[name]
            command = getattr(import_module(f"tffs.cli.commands.{module}"), f"{name}_command")
            command.short_help = summary
            command.params += _settings_for_anywhere(hidden=True)
            self.add_command(command, name)
        return self.commands.get(name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] == "help":
            args = [*args[1:2], "--help"]
        elif args[0] == "version":
            args = ["--version"]
        elif not (ctx.resilient_parsing or self.get_command(ctx, args[0])):
            from tffs.errors import suggest

            ctx.fail(f"there is no command {args[0]!r}; {suggest(args[0], _COMMANDS)}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])


@click.group(
    cls=_LazyGroup,
    context_settings={"max_content_width": 100},
    epilog="`tffs COMMAND --help` gives a command's flags and examples.",
    params=[
        *_settings_for_anywhere(hidden=False),
        _setting(
            "-h",
            "headers",
            metavar="HEADER:VALUE",
            multiple=True,
            help="Set a header, or x-goog-meta-KEY, on the objects written.",
        ),
        _setting(
            "-o",
            "overrides",
            metavar="SCHEME:OPTION=VALUE",
            multiple=True,
            help="Set a plugin's option, as in gs:token=key.json.",
        ),
        click.Option(["-m"], is_flag=True, expose_value=False, help="Work in parallel: always on."),
    ],
)
@click.version_option(package_name="tffs-io", message="tffs %(version)s")
def tffs() -> None:
    """Work with local files, gs://, s3:// and any plugin's scheme, with gsutil's commands.

    \b
    Examples:
      tffs cp -r photos gs://bucket/
      tffs ls -l 'gs://bucket/photos/**.jpg'
      tffs rsync -r -d gs://bucket/photos s3://backup/photos
    """


def run(arguments: Sequence[str]) -> int:
    """Run one command line. As with gsutil, the status is 1 for any failure, misuse included."""
    try:
        return int(tffs.main(arguments, "tffs", standalone_mode=False) or 0)
    except (click.Abort, KeyboardInterrupt):
        return _INTERRUPTED
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except (click.ClickException, OSError) as error:
        from tffs.cli.refusals import explain
        from tffs.cli.streams import complain

        complain(explain(error))
    return 1
