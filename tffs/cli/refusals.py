"""The words for a command line that cannot be run."""

import click

_GZIP = "gzip the file first, and pass --content-encoding gzip"
_MODES = "modes, owners and ACLs are not copied; rsync keeps modification times"

# Flags of gsutil and gcloud storage that tffs lacks, where there is something to do instead.
_INSTEAD = {
    **dict.fromkeys(("-z", "-Z", "--gzip-local", "--gzip-local-all"), _GZIP),
    **dict.fromkeys(("-j", "-J", "--gzip-in-flight", "--gzip-in-flight-all"), "leave it out"),
    **dict.fromkeys(("-P", "-p", "--preserve-posix", "--preserve-acl"), _MODES),
    **dict.fromkeys(("-L", "--manifest-path"), "--verbose lists each file, and rsync resumes"),
}


def explain(error: click.ClickException | OSError) -> str:
    """One line that gives the cause, and where to look next."""
    if isinstance(error, OSError):
        return str(error)
    context = error.ctx if isinstance(error, click.UsageError) else None
    if context is None:
        return error.format_message()
    message = error.format_message()
    copying = context.info_name in ("cp", "mv", "rsync", "sync")
    if isinstance(error, click.NoSuchOption) and copying and error.option_name in _INSTEAD:
        message = f"{error.option_name} is not supported: {_INSTEAD[error.option_name]}"
    elif isinstance(error, click.NoSuchOption) and error.option_name in ("-m", "-o"):
        message = f"{error.option_name} goes before the command"
    return f"{message} (see `{context.command_path} --help`)"
