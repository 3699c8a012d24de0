"""`tffs checkpoint`."""

import click

from tffs.cli.parameters import url_argument
from tffs.cli.session import Session, with_session


@click.command()
@url_argument("prefix")
@with_session()
def checkpoint_command(session: Session, prefix: str) -> None:
    """List the name, type and shape of each tensor in a TensorFlow checkpoint.

    PREFIX is the checkpoint's path without `.index`, or a folder, for its latest checkpoint.

    \b
    Example:
      tffs checkpoint gs://bucket/run/ckpt-1000
    """
    if session.is_configured:
        raise click.UsageError("checkpoint uses the usual credentials; it takes no -o or -u")
    try:
        from tffs.checkpoint import load_checkpoint
    except ModuleNotFoundError as error:
        raise click.ClickException(str(error)) from error
    reader = load_checkpoint(prefix)
    shapes = reader.get_variable_to_shape_map()
    types = reader.get_variable_to_type_name_map()
    name_width, type_width = (max(map(len, texts), default=0) for texts in (types, types.values()))
    for name, shape in sorted(shapes.items()):
        session.out.line(f"{name:{name_width}}  {types[name]:{type_width}}  {shape}")
