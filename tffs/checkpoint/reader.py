"""The reader, with the names of `tf.train`."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from tffs import errors
from tffs.checkpoint import dtypes
from tffs.checkpoint.decoding import assemble, decode
from tffs.checkpoint.fetching import fetch
from tffs.checkpoint.finding import find_index
from tffs.dispatch import resolve
from tffs.plugin.urls import PathLike, as_url


class CheckpointReader:
    """One checkpoint. It holds the index and no open file, so threads may share it."""

    def __init__(self, path: PathLike) -> None:
        self._index = find_index(as_url(path))
        self.prefix = self._index.prefix

    def __repr__(self) -> str:
        return f"<tffs checkpoint {self.prefix}: {len(self._index.keys)} tensors>"

    def has_tensor(self, name: str | bytes) -> bool:
        return _as_text(name) in self._index.keys

    def get_variable_to_shape_map(self) -> dict[str, list[int]]:
        return {name: list(self._index.describe(name)[1]) for name in self._index.keys}

    def get_variable_to_dtype_map(self) -> dict[str, np.dtype[Any]]:
        """Each tensor's NumPy type: `object` for strings, and `void` if NumPy has none."""
        return {name: dtypes.numpy_type(number) for name, number in self._types().items()}

    def get_variable_to_type_name_map(self) -> dict[str, str]:
        """What TensorFlow calls each tensor's type, such as `string` or `qint8`."""
        return {name: dtypes.type_name(number) for name, number in self._types().items()}

    def get_tensor(self, name: str | bytes) -> Any:
        """An array. As in TensorFlow, a scalar is a NumPy scalar, or `bytes`."""
        return self.get_tensors([name])[_as_text(name)]

    def get_tensors(self, names: Iterable[str | bytes] | None = None) -> dict[str, Any]:
        """Many tensors by name, fetched in parallel. By default, all that NumPy can hold."""
        if isinstance(names, str | bytes):
            raise errors.InvalidArgumentError("get_tensors takes many names; get_tensor takes one")
        if names is None:
            names = (n for n, kind in self.get_variable_to_dtype_map().items() if kind != np.void)
        wanted = {name: self._index.pieces(name) for name in map(_as_text, names)}
        pieces = [piece for of_tensor in wanted.values() for piece in of_tensor]
        tensors: dict[str, Any] = dict.fromkeys(wanted)
        arrived: dict[str, list[Any]] = {}
        for piece, buffer in fetch(resolve(self.prefix), pieces):
            name = piece.name
            arrived.setdefault(name, []).append((piece, decode(piece, buffer)))
            if len(arrived[name]) == len(wanted[name]):
                whole = assemble(self._index.describe(name)[1], arrived.pop(name))
                tensors[name] = whole if whole.ndim else whole[()]
        return tensors

    def _types(self) -> dict[str, int]:
        return {name: self._index.describe(name)[0] for name in self._index.keys}


def load_checkpoint(ckpt_dir_or_file: PathLike) -> CheckpointReader:
    """A reader for a checkpoint's prefix, or for the latest checkpoint in a folder."""
    return CheckpointReader(ckpt_dir_or_file)


def list_variables(ckpt_dir_or_file: PathLike) -> list[tuple[str, list[int]]]:
    """Each tensor's name and shape, sorted by name."""
    return sorted(load_checkpoint(ckpt_dir_or_file).get_variable_to_shape_map().items())


def load_variable(ckpt_dir_or_file: PathLike, name: str) -> Any:
    """One tensor. A variable's `:0` suffix is ignored."""
    return load_checkpoint(ckpt_dir_or_file).get_tensor(name.removesuffix(":0"))


def _as_text(name: str | bytes) -> str:
    return name.decode(errors="surrogateescape") if isinstance(name, bytes) else name
