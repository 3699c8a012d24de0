"""From what the user named, a prefix or a folder, to a checkpoint's index."""

import posixpath

from tffs import errors
from tffs.checkpoint import records
from tffs.checkpoint.coding import damaged
from tffs.checkpoint.index import Index
from tffs.dispatch import resolve
from tffs.dispatch.parallel import map_blocking
from tffs.plugin import urls
from tffs.plugin.urls import PathLike, as_url

_STATE_FILE = "checkpoint"
_ABSENT = (errors.NotFoundError, errors.NotDirectoryError, errors.IsDirectoryError)


def latest_checkpoint(checkpoint_dir: PathLike, latest_filename: str | None = None) -> str | None:
    """The prefix that a folder's `checkpoint` file names. None if it, or that index, is absent."""
    folder = as_url(checkpoint_dir)
    state_url = posixpath.join(folder, latest_filename or _STATE_FILE)
    if (state := _read(state_url)) is None:
        return None
    prefix = _named_in(state_url, state, folder)
    return prefix if resolve(prefix).exists(f"{prefix}.index") else None


def find_index(path: str) -> Index:
    """The index of the latest checkpoint in the folder `path`, or else of the prefix `path`."""
    state_url = posixpath.join(path, _STATE_FILE)
    # Both at once: asking first which it is would cost a round trip.
    state, data = map_blocking(resolve(path).pool, _try_reading, [state_url, f"{path}.index"])
    if isinstance(state, bytes):
        prefix = _named_in(state_url, state, path)
        if (data := _read(f"{prefix}.index")) is None:
            raise errors.NotFoundError(f"{state_url} names {prefix}, but {prefix}.index is missing")
        return Index(prefix, data)
    if isinstance(data, bytes):
        return Index(path, data)
    raise (data or state) or errors.NotFoundError(
        f"no checkpoint at {path}: neither {path}.index nor {state_url} exists; give a folder "
        "of checkpoints, or a prefix, which is the index's name without .index"
    )


def _named_in(state_url: str, state: bytes, folder: str) -> str:
    named: str = records.parse_state(state_url, state).model_checkpoint_path
    if not named or "\0" in named:
        raise damaged(state_url, "it names no checkpoint")
    return named if urls.split(named)[1] != named else posixpath.join(folder, named)


def _read(url: str) -> bytes | None:
    fs = resolve(url)
    try:
        if not fs.binding.has("async.read"):
            return fs.read(url)
        from tffs.kit import loop

        # After a miss, the blocking read would spend a round trip on looking for a folder.
        return loop.run(fs.aio.read(url))
    except _ABSENT:
        return None


def _try_reading(url: str) -> bytes | PermissionError | None:
    try:
        return _read(url)
    except PermissionError as error:
        return error  # One who may not list is told this of a missing object, too.
