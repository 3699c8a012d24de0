"""Taking URLs apart and putting them together. Names are opaque: nothing is decoded or tidied."""

import os
import re

from tffs.errors import InvalidArgumentError

PathLike = str | bytes | os.PathLike[str] | os.PathLike[bytes]

PLAIN = "file"
"""The scheme that serves paths which have none."""

SCHEME = re.compile(r"[a-z][a-z0-9+.-]*")
_PREFIX = re.compile(rf"({SCHEME.pattern})://", re.IGNORECASE | re.ASCII)
_ONE_SLASH = re.compile(r"[a-z][a-z0-9+]+:/(?!/)")


def as_url(path: PathLike) -> str:
    """Any kind of path as text."""
    url = path if type(path) is str else os.fsdecode(path)
    if "\0" in url:
        raise InvalidArgumentError(f"{url!r}: a path cannot hold a NUL character")
    if typo := _ONE_SLASH.match(url):  # As a local path, it would take files meant for a bucket.
        raise InvalidArgumentError(
            f"{url} lacks a slash after {typo[0]}; pathlib and normpath drop it, so keep URLs as "
            "text. If it is local, give its absolute path"
        )
    return url


def split(url: str) -> tuple[str, str]:
    """The scheme and the rest: `("gs", "bucket/key")`."""
    found = _PREFIX.match(url)
    return (found[1].lower(), url[found.end() :]) if found else (PLAIN, url)


def as_folder(url: str) -> str:
    """The text to which a child's name is added."""
    return url if not url or url.endswith("/") else url + "/"


def bare(name: str) -> str:
    """A folder's name or URL without its final slash, unless that is all that sets it apart."""
    return name[:-1] if name.endswith("/") and name[-2:] not in ("/", "//") else name


def basename(url: str) -> str:
    """The last name in the path."""
    return bare(split(url)[1]).rpartition("/")[2]


def parent(url: str) -> str:
    """The enclosing folder, ending in a slash; `""` for a bare name. A root is its own parent."""
    path = split(url)[1]
    if path in ("", "/"):
        return url
    return url[: len(url) - len(path) + path.removesuffix("/").rfind("/") + 1]
