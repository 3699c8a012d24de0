"""`tffs completion`."""

import click
from click.shell_completion import get_completion_class


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion_command(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, flags and local paths.

    \b
    Examples:
      eval "$(tffs completion bash)"
      tffs completion fish > ~/.config/fish/completions/tffs.fish
    """
    completer = get_completion_class(shell)
    assert completer is not None
    click.echo(completer(context.find_root().command, {}, "tffs", "_TFFS_COMPLETE").source())
