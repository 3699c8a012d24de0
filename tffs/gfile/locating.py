"""From a user's path to its filesystem, once this process's own writes to it are visible."""

from tffs.dispatch import Filesystem, resolve
from tffs.gfile import publishing
from tffs.plugin.urls import PathLike, as_url


def locate_name(path: PathLike) -> tuple[Filesystem, str]:
    """For a call that looks only at names. No deferred flush adds one: the first is immediate."""
    if publishing.dropped.value:
        publishing.commit_dropped()
    url = as_url(path)
    return resolve(url), url


def locate(path: PathLike) -> tuple[Filesystem, str]:
    """For a call that depends on the content of `path`, or of the files below it."""
    fs, url = locate_name(path)
    if publishing.deferred.value:
        publishing.publish_deferred(fs, url)
    return fs, url
