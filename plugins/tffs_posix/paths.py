"""Operations on names: stat, listing, folders, delete and rename."""

import contextlib
import errno
import os
import stat as modes
from collections.abc import Iterator, Mapping
from typing import Any

from tffs import errors
from tffs.kit.temporary import is_temporary
from tffs.plugin import DIRECTORY, Detail, Entry, Stat, urls

_FILE = Stat(0)
_REST_OF_A_FILE = _FILE[2:]
_BROKEN_LINK = Stat(0, is_link=True, is_special=True)
_NO_HARD_LINKS = (errno.EPERM, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS, errno.EMLINK)


def init(options: Mapping[str, Any]) -> None:
    errors.check_options(options, (), "file://")


def translate_name(state: None, url: str) -> str:
    if "://" not in url:
        return url
    path = urls.split(url)[1]
    return path.removeprefix("localhost") if url != path and path[:10] == "localhost/" else path


def real_name(state: None, path: str) -> str:
    return os.path.realpath(path)


def describe(found: os.stat_result, is_link: bool = False) -> Stat:
    if modes.S_ISREG(found.st_mode) and not is_link:
        # A named tuple's own constructor takes half as long as the system call.
        return tuple.__new__(Stat, (found.st_size, found.st_mtime_ns, *_REST_OF_A_FILE))
    if modes.S_ISDIR(found.st_mode):
        return Stat(0, found.st_mtime_ns, True, is_link=is_link)
    special = not modes.S_ISREG(found.st_mode)
    return Stat(found.st_size, found.st_mtime_ns, is_link=is_link, is_special=special)


def stat(state: None, path: str) -> Stat:
    found = os.lstat(path)
    return describe(os.stat(path), True) if modes.S_ISLNK(found.st_mode) else describe(found)


def path_exists(state: None, path: str) -> bool:
    if os.access(path, os.F_OK):
        return True
    try:
        os.stat(path)  # for the reason, which may be other than absence
    except (FileNotFoundError, NotADirectoryError):
        return False
    return True


def get_children(state: None, path: str) -> list[str]:
    return [name for name in os.listdir(path) if not is_temporary(name)]


def scan(state: None, path: str, detail: Detail, *, start: str = "") -> Iterator[Entry]:
    # Only the names are held, and each is looked at when its turn comes: a folder can be huge.
    names, plain = [], set()
    with os.scandir(path) as children:
        for child in children:
            if child.is_dir(follow_symlinks=False):
                names.append(name := child.name + "/")
                plain.add(name)
            elif not is_temporary(child.name):
                names.append(child.name + "/" * (child.is_symlink() and os.path.isdir(child)))
                if detail == "kinds" and child.is_file(follow_symlinks=False):
                    plain.add(child.name)
    names = sorted(name for name in names if name >= start) if start else sorted(names)
    return _describe_each(urls.as_folder(path), names, plain if detail == "kinds" else set())


def _describe_each(folder: str, names: list[str], plain: set[str]) -> Iterator[Entry]:
    for name in names:
        if name in plain:
            yield name, DIRECTORY if name[-1] == "/" else _FILE
            continue
        path = folder + name.removesuffix("/")
        try:
            yield name, stat(None, path)
        except OSError as error:
            if os.path.islink(path):
                yield name, _BROKEN_LINK
            elif error.errno != errno.ENOENT:
                raise


def create_dir(state: None, path: str) -> None:
    os.mkdir(path)


def delete_file(state: None, path: str) -> None:
    if modes.S_ISDIR(os.lstat(path := _unfollowed(path)).st_mode):
        raise IsADirectoryError  # which unlink reports as EPERM on some systems
    os.unlink(path)


def delete_dir(state: None, path: str) -> None:
    os.rmdir(path)


def delete_recursively(state: None, path: str) -> None:
    import shutil

    if modes.S_ISDIR(os.lstat(path := _unfollowed(path)).st_mode):
        shutil.rmtree(path)
    else:
        os.unlink(path)


def _unfollowed(path: str) -> str:
    """With a final slash, a link to a folder would be followed."""
    bare = path.rstrip("/")
    return bare if bare != path and os.path.islink(bare) else path


def rename_file(state: None, source: str, target: str, *, exclusive: bool = False) -> None:
    os.lstat(source)
    try:
        if exclusive:
            rename_exclusively(source, target)
        elif _are_hard_links(source, target):
            os.unlink(source)  # rename(2) would succeed, and do nothing
        else:
            os.replace(source, target)
    except OSError as error:
        raise errors.translate(error, target) from error


def _are_hard_links(source: str, target: str) -> bool:
    found = os.lstat(source)
    if found.st_nlink < 2 or modes.S_ISDIR(found.st_mode) or not os.path.lexists(target):
        return False
    # Names that differ only in case may be one entry, whose removal would lose the file's name.
    distinct = os.path.realpath(source).casefold() != os.path.realpath(target).casefold()
    return distinct and os.path.samestat(found, os.lstat(target))


def rename_exclusively(source: str, target: str) -> None:
    """Rename, unless `target` exists."""
    is_folder = modes.S_ISDIR(os.lstat(source).st_mode)
    if not is_folder and _linked(source, target):
        os.unlink(source)
        return
    # Without a link to claim the name and fill it at once, claim it first.
    os.mkdir(target) if is_folder else open(target, "xb").close()
    try:
        os.replace(source, target)
    except OSError:
        with contextlib.suppress(OSError):
            os.rmdir(target) if is_folder else os.unlink(target)
        raise


def _linked(source: str, target: str) -> bool:
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError as error:
        if error.errno not in _NO_HARD_LINKS:
            raise
        return False
    return True
