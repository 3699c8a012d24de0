"""From a user's path to its filesystem, once this process's own writes to it are visible."""

from tffs.dispatch import Filesystem, resolve
from tffs.gfile.publishing import commit_dropped, deferred, dropped, publish_deferred
from tffs.plugin.urls import PathLike, as_url


def locate_name(path: PathLike) -> tuple[Filesystem, str]:
    """For a call that looks only at names. No deferred flush adds one: the first is immediate."""
    if dropped.value:
        commit_dropped()
    url = as_url(path)
    return resolve(url), url


def locate(path: PathLike) -> tuple[Filesystem, str]:
    """For a call that depends on the content of `path`, or of the files below it."""
    url = as_url(path)
    fs = resolve(url)
    if dropped.value or deferred.value:
        commit_dropped()
        publish_deferred(fs, url)
    return fs, url
