"""`ram://`: files in this process's memory. Small enough to copy as the start of a plugin."""

import os
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tffs import errors
from tffs.plugin import (
    DIRECTORY,
    Bytes,
    FilesystemOps,
    Plugin,
    RandomAccessFileOps,
    Stat,
    WritableFileOps,
    urls,
)


class File(NamedTuple):
    """One version. Its first `stat.size` bytes never change, so appends can share the buffer."""

    buffer: bytearray
    stat: Stat


Folder = dict[str, "File | Folder"]

_root: Folder = {}
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire,
        after_in_parent=_lock.release,
        after_in_child=_lock._at_fork_reinit,  # type: ignore[attr-defined]
    )


def init(options: Mapping[str, Any]) -> Folder:
    errors.check_options(options, (), "ram://")
    return _root


def _steps(url: str) -> list[str]:
    return [step for step in urls.split(url)[1].split("/") if step]


def _locate(root: Folder, url: str, create: bool = False) -> tuple[Folder, str]:
    """The folder that holds `url`, and its name there."""
    folder: Folder = {"": root}
    *parents, name = "", *_steps(url)
    for step in parents:
        child = folder.setdefault(step, {}) if create else folder.get(step)
        if child is None:
            raise FileNotFoundError
        if isinstance(child, File):
            raise NotADirectoryError
        folder = child
    return folder, name


def _node(root: Folder, url: str) -> File | Folder:
    folder, name = _locate(root, url)
    if (node := folder.get(name)) is None:
        raise FileNotFoundError
    return node


def open_file(root: Folder, url: str) -> File:
    if not isinstance(node := _node(root, url), File):
        raise IsADirectoryError
    return node


def stat(root: Folder, url: str) -> Stat:
    node = _node(root, url)
    return node.stat if isinstance(node, File) else DIRECTORY


def get_children(root: Folder, url: str) -> list[str]:
    if isinstance(node := _node(root, url), File):
        raise NotADirectoryError
    return list(node)


def create_dir(root: Folder, url: str) -> None:
    with _lock:
        folder, name = _locate(root, url, create=True)
        if name in folder:
            raise FileExistsError
        folder[name] = {}


def delete_file(root: Folder, url: str) -> None:
    with _lock:
        open_file(root, url)
        folder, name = _locate(root, url)
        del folder[name]


def delete_dir(root: Folder, url: str) -> None:
    with _lock:
        if get_children(root, url):
            raise errors.FailedPreconditionError(f"{url}: the folder is not empty")
        folder, name = _locate(root, url)
        del folder[name]


@dataclass
class Draft:
    """A file being written. Readers see none of `pending` until it is published."""

    root: Folder
    url: str
    appending: bool = False
    exclusive: bool = False
    mtime_ns: int | None = None
    pending: bytearray = field(default_factory=bytearray)

    def __post_init__(self) -> None:
        try:
            self._check(_node(self.root, self.url))
        except FileNotFoundError:
            return

    def append(self, data: Bytes) -> None:
        self.pending += data

    def publish(self) -> None:
        with _lock:
            folder, name = _locate(self.root, self.url, create=True)
            old, buffer = self._check(folder.get(name)), self.pending
            if old and self.appending:
                buffer = old.buffer
                buffer += self.pending
            folder[name] = File(buffer, Stat(len(buffer), self.mtime_ns or time.time_ns()))
        self.pending, self.appending, self.exclusive = bytearray(), True, False

    def _check(self, node: File | Folder | None) -> File | None:
        if isinstance(node, dict) or self.url.endswith("/"):
            raise IsADirectoryError
        if node and self.exclusive:
            raise FileExistsError
        return node


def new_writable_file(
    root: Folder, url: str, *, exclusive: bool = False, mtime_ns: int | None = None
) -> Draft:
    return Draft(root, url, exclusive=exclusive, mtime_ns=mtime_ns)


plugin = Plugin(
    schemes=("ram",),
    filesystem=FilesystemOps(
        init=init,
        cleanup=lambda root: None,
        new_random_access_file=open_file,
        new_writable_file=new_writable_file,
        new_appendable_file=lambda root, url: Draft(root, url, appending=True),
        stat=stat,
        get_children=get_children,
        create_dir=create_dir,
        delete_file=delete_file,
        delete_dir=delete_dir,
        real_name=lambda root, url: "/".join(_steps(url)),
    ),
    random_access_file=RandomAccessFileOps(
        read=lambda file, offset, n: file.buffer[offset : min(offset + n, file.stat.size)],
        stat=lambda file: file.stat,
        cleanup=lambda file: None,
    ),
    writable_file=WritableFileOps(
        append=Draft.append, sync=Draft.publish, close=Draft.publish, cleanup=lambda draft: None
    ),
    implicit_folders=True,
    threads=2,
)
