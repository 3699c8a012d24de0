"""Reads TensorFlow's V2 checkpoints from any scheme, without TensorFlow."""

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
        f"reading checkpoints needs {error.name}; install the `checkpoint` extra with "
        "pip install 'tffs-io[checkpoint] @ git+URL', or from a checkout with "
        "pip install '.[checkpoint]'",
        name=error.name,
    ) from error

__all__ = [
    "CheckpointReader",
    "latest_checkpoint",
    "list_variables",
    "load_checkpoint",
    "load_variable",
]
