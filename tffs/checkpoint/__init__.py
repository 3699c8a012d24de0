"""Reads TensorFlow's V2 checkpoints from any scheme, without TensorFlow."""

from tffs.errors import needs_extra

try:
    from tffs.checkpoint.finding import latest_checkpoint
    from tffs.checkpoint.reader import (
        CheckpointReader,
        list_variables,
        load_checkpoint,
        load_variable,
    )
except ModuleNotFoundError as error:
    if (error.name or "").partition(".")[0] not in ("google", "ml_dtypes", "numpy"):
        raise
    raise ModuleNotFoundError(
        needs_extra("reading checkpoints", error.name, "checkpoint"), name=error.name
    ) from error

__all__ = [
    "CheckpointReader",
    "latest_checkpoint",
    "list_variables",
    "load_checkpoint",
    "load_variable",
]
