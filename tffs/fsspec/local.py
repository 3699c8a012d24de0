"""`tffs+file://` and `tffs+ram://`."""

import os
from typing import Any

from fsspec.implementations.local import make_path_posix

from tffs import errors
from tffs.fsspec.base import Options
from tffs.fsspec.filesystem import TffsFileSystem


class FileFileSystem(TffsFileSystem):
    """The local disk. Names are absolute paths. With `auto_mkdir`, a write makes its folder."""

    scheme, protocol, root_marker = "file", "tffs+file", "/"
    local_file = True

    def __init__(self, auto_mkdir: bool = False, **settings: Any) -> None:
        super().__init__(**settings)
        self.auto_mkdir, self._prefix = auto_mkdir, ""

    @classmethod
    def _tidy(cls, name: str) -> str:
        return str(make_path_posix(name)).rstrip("/") or "/"

    def rm(self, path: Any, *args: Any, **kwargs: Any) -> None:
        names = self._names(path)
        # An unset variable comes to one of these, with a slash added or without.
        if spared := {"/", _working_directory()}.intersection(names):
            raise errors.InvalidArgumentError(
                f"{spared.pop()}: the root and the working directory are never removed"
            )
        super().rm(names, *args, **kwargs)

    def _prepare_write(self, url: str, given: Options, mode: str = "overwrite") -> Options:
        if self.auto_mkdir:
            self._make_parent(url)
        return super()._prepare_write(url, given, mode)


class RamFileSystem(TffsFileSystem):
    """This process's memory: the same files as `ram://`."""

    scheme, protocol = "ram", "tffs+ram"


def _working_directory() -> str | None:
    try:
        return os.getcwd()
    except FileNotFoundError:
        return None
