"""Getting a target's folders ready, without ever passing through a link inside a tree."""

import contextlib
from collections.abc import Iterable

from tffs import errors
from tffs.dispatch import Filesystem
from tffs.dispatch.deleting import delete_listed
from tffs.plugin import urls
from tffs.transfer.naming import folders_above

_REMEMBERED = 10_000


class TargetFolders:
    """Makes each folder once, and clears it of what killed runs left behind."""

    def __init__(self) -> None:
        self._ready: set[str] = set()

    def prepare(self, fs: Filesystem, folder: str, root: str | None) -> None:
        """`folder` ends in a slash, or is empty. Links are followed as far as `root`, not below."""
        if fs.plugin.implicit_folders or folder in self._ready:
            return
        if root is None or len(folder) <= len(root):
            fs.makedirs(urls.bare(folder) or ".")
        else:
            self.prepare(fs, urls.parent(folder), root)
            _make_within(fs, folder[:-1])
        fs.remove_abandoned_writes(folder or ".")
        if len(self._ready) >= _REMEMBERED:
            self._ready.clear()
        self._ready.add(folder)


class Obstacles:
    """The files that would keep `targets` from being written: those above one, and below."""

    def __init__(self, targets: Iterable[str]) -> None:
        self._targets = set(targets)
        self._above = {folder for url in self._targets for folder in folders_above(url)}

    def include(self, url: str) -> bool:
        return url in self._above or not self._targets.isdisjoint(folders_above(url))


def remove_if_empty(fs: Filesystem, url: str) -> None:
    """Remove a folder that holds only folders. If it stays, the write to its name will say so."""
    with contextlib.suppress(OSError):
        folders = (
            found for found in fs.tree(url) if found[1].is_directory and not found[1].is_link
        )
        for _ in delete_listed(fs, folders):
            pass


def _make_within(fs: Filesystem, url: str) -> None:
    try:
        fs.create_dir(url)
    except errors.AlreadyExistsError:
        found = fs.find(url)
        if found is None or found.is_link:
            raise errors.FailedPreconditionError(
                f"{url} is a link, which a tree copy does not follow"
            ) from None
        if not found.is_directory:
            raise errors.NotDirectoryError(f"{url} is a file, not a folder") from None
