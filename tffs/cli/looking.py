"""What `ls` and `du` find at a path: files, and the folders to look into."""

import contextlib
from collections.abc import Iterator

from tffs import errors
from tffs.cli import versions
from tffs.cli.session import Session, is_wild, no_match
from tffs.dispatch import Filesystem
from tffs.matching import Match
from tffs.plugin import DIRECTORY, Detail, urls


def is_bucket(fs: Filesystem, folder: str) -> bool:
    return fs.plugin.flat_keys and "/" not in urls.bare(urls.split(folder)[1])


def look_up(session: Session, path: str, detail: Detail, all_versions: bool) -> Iterator[Match]:
    """Raises if there is nothing. A folder's URL may or may not end in a slash."""
    fs = session.resolve(path)
    if all_versions and fs.plugin.flat_keys:
        return _with_versions(session, path, detail)
    if is_wild(path):
        return session.expand(path, detail)
    url, version = session.split_version(path)
    if version:
        return iter([(path, fs.stat(url, **version))])
    if path.endswith("://"):
        return iter([(path, DIRECTORY)])
    found = list(session.expand(path, detail))
    if fs.plugin.flat_keys and not found[0][1].is_directory:
        # In a bucket, a folder may have the same name as a file.
        with contextlib.suppress(errors.PermissionDeniedError):
            if fs.is_directory(urls.as_folder(path)):
                found.append((path, DIRECTORY))
    return iter(found)


def _with_versions(session: Session, path: str, detail: Detail) -> Iterator[Match]:
    fs, found = session.resolve(path), False
    for match in versions.matching(fs, path, below=False):
        found = True
        yield match
    if not is_wild(path):
        # Its listing will tell if there is no such folder, among the past versions either.
        if not found:
            yield path, DIRECTORY
        return
    if "**" not in path:
        with contextlib.suppress(errors.NotFoundError):
            for url, stat in session.expand(path, detail):
                if stat.is_directory:
                    found = True
                    yield url, stat
    if not found:
        raise no_match(path)
