"""Getting a target's folders ready, without ever passing through a link inside a tree."""

from tffs import errors
from tffs.dispatch import Filesystem
from tffs.plugin import urls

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
