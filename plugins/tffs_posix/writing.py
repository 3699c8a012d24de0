"""Writing local files so that they appear whole, or not at all."""

import contextlib
import errno
import fcntl
import os
import stat as modes
import time
from dataclasses import dataclass

from tffs import errors
from tffs.kit.temporary import is_temporary, temporary_name
from tffs.plugin import Bytes, urls
from tffs_posix.kernel import copy_to_end, write_all
from tffs_posix.paths import rename_exclusively

_DESCRIPTORS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")
_SWEEP_SECONDS = 60
_SWEEPS_REMEMBERED = 1024
_swept: dict[str, float] = {}


@dataclass(slots=True)
class Draft:
    """A file being written: to `staged` until it is published, and then in place."""

    path: str
    fd: int
    staged: str | None = None
    replaced: os.stat_result | None = None
    exclusive: bool = False
    can_rename: bool = True
    mtime_ns: int | None = None
    size: int = 0
    synced_size: int | None = None
    """Where an abort cuts the file back to. None for a file that others may be writing too."""
    owns_file: bool = False

    def append(self, data: Bytes) -> None:
        self.size += write_all(self.fd, data)

    def tell(self) -> int:
        return self.size

    def sync(self) -> None:
        renames = self.staged is not None
        self._publish(durably=True)
        if renames:
            _sync_folder(self.path)
        self.synced_size = self.size if self.owns_file else None

    def commit(self) -> None:
        # Without the fsync, a crash could leave an empty file where the old one was.
        self._publish(durably=self.replaced is not None)
        self.synced_size = None
        fd, self.fd = self.fd, -1
        os.close(fd)

    def cleanup(self) -> None:
        if self.fd < 0:
            return
        try:
            if self.staged:
                os.unlink(self.staged)
            elif self.synced_size is not None and os.fstat(self.fd).st_size == self.size:
                os.ftruncate(self.fd, self.synced_size)
        finally:
            os.close(self.fd)

    def _publish(self, durably: bool) -> None:
        self._settle(durably and self.can_rename)
        if self.staged is None:
            return
        if self.can_rename:
            try:
                (rename_exclusively if self.exclusive else os.replace)(self.staged, self.path)
            except OSError as error:
                if error.errno not in (errno.EBUSY, errno.EXDEV):  # a bind mount
                    raise
                self.can_rename = False
        if not self.can_rename:
            self._overwrite_in_place(self.staged)
        self.staged, self.can_rename = None, True

    def _settle(self, durably: bool) -> None:
        if self.mtime_ns is not None:
            os.utime(self.fd, ns=(self.mtime_ns, self.mtime_ns))
        if durably:
            _fsync(self.fd)
        elif self.staged:
            os.close(os.dup(self.fd))  # NFS reports a full disk only when a descriptor is closed.

    def _overwrite_in_place(self, staged: str) -> None:
        target = os.open(self.path, os.O_WRONLY)
        try:
            size = os.lseek(self.fd, 0, os.SEEK_END)
            _reserve(target, size)
            os.lseek(self.fd, 0, os.SEEK_SET)
            copy_to_end(self.fd, target, size, lambda count: None)
            os.ftruncate(target, size)
            os.dup2(target, self.fd, inheritable=False)
        finally:
            os.close(target)
        self._settle(durably=True)
        os.unlink(staged)


def new_writable_file(
    state: None,
    path: str,
    *,
    exclusive: bool = False,
    mtime_ns: int | None = None,
    follow_link: bool = True,
) -> Draft:
    return open_draft(path, exclusive, mtime_ns, follow_link, 0o666)


def new_appendable_file(state: None, path: str) -> Draft:
    with contextlib.suppress(FileNotFoundError):
        _check_writable(path, os.stat(path))
    fd = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
    return Draft(path, fd, size=os.fstat(fd).st_size)


def open_draft(
    path: str, exclusive: bool, mtime_ns: int | None, follow_link: bool, mode: int
) -> Draft:
    """Start a file that is to be `path`. A new one gets `mode`, less the umask."""
    if not path or path.endswith("/"):
        raise IsADirectoryError if path else FileNotFoundError
    # The working directory may change before the commit.
    path = path if path.startswith("/") else f"{os.getcwd()}/{path}"
    old = _look(path, follow=False)
    if old and exclusive:
        raise FileExistsError
    if old and not follow_link and not (modes.S_ISREG(old.st_mode) or modes.S_ISDIR(old.st_mode)):
        raise errors.FailedPreconditionError(
            f"{path} is a link or a special file, which a tree copy does not write through"
        )
    if old and path.startswith(_DESCRIPTORS):  # The shell has the file open, and writes it too.
        return Draft(path, os.open(path, os.O_WRONLY | os.O_APPEND))
    if old and modes.S_ISLNK(old.st_mode):
        old = _look(path, follow=True)
        if not old or modes.S_ISREG(old.st_mode):
            path = os.path.realpath(path)
    if old is None:
        staged, fd = _stage(urls.parent(path), mode)
        return Draft(path, fd, staged, exclusive=exclusive, mtime_ns=mtime_ns, owns_file=True)
    _check_writable(path, old)
    if not modes.S_ISREG(old.st_mode):
        return Draft(path, os.open(path, os.O_WRONLY))
    # A tree copy parts a file from its hard links, which may be older snapshots of the tree.
    return _replacement(path, old, mtime_ns, shared=follow_link and old.st_nlink > 1)


def _replacement(path: str, old: os.stat_result, mtime_ns: int | None, shared: bool) -> Draft:
    try:
        staged, fd = _stage(urls.parent(path), 0o600)
        can_rename = not shared and _take_on_identity(fd, path, old)
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
            raise
        import tempfile

        staged, fd = _stage(urls.as_folder(tempfile.gettempdir()), 0o600)
        can_rename = False
    return Draft(path, fd, staged, old, can_rename=can_rename, mtime_ns=mtime_ns, owns_file=True)


def _look(path: str, follow: bool) -> os.stat_result | None:
    try:
        return os.stat(path, follow_symlinks=follow)
    except FileNotFoundError:
        return None


def _check_writable(path: str, found: os.stat_result) -> None:
    if modes.S_ISDIR(found.st_mode):
        raise IsADirectoryError
    # A rename needs no right to the file itself, so nothing else would stop it.
    if not (found.st_mode & 0o222 and os.access(path, os.W_OK)):
        raise errors.PermissionDeniedError(f"{path} is read-only")


def _stage(folder: str, mode: int) -> tuple[str, int]:
    """A temporary file, locked for as long as its writer lives."""
    while True:
        staged = folder + temporary_name()
        fd = os.open(staged, os.O_RDWR | os.O_CREAT | os.O_EXCL, mode)
        try:
            fcntl.flock(fd, fcntl.LOCK_EX)
        except OSError:
            return staged, fd  # Where there are no locks, nothing is swept either.
        if os.fstat(fd).st_nlink:
            return staged, fd
        os.close(fd)  # It was swept in the instant before the lock.


def _take_on_identity(fd: int, path: str, old: os.stat_result) -> bool:
    """Give the new file the old one's owner, mode and attributes. False if that is not allowed."""
    try:
        new = os.fstat(fd)
        if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
            os.fchown(fd, old.st_uid, old.st_gid)
        os.fchmod(fd, modes.S_IMODE(old.st_mode))
        for name in _attribute_names(path):
            os.setxattr(fd, name, os.getxattr(path, name))
    except OSError:
        return False
    return True


def _attribute_names(path: str) -> list[str]:
    try:
        return os.listxattr(path) if hasattr(os, "listxattr") else []
    except OSError:
        return []


def _reserve(fd: int, size: int) -> None:
    """Meet a full disk before the old content is touched."""
    before = os.fstat(fd).st_size
    if size > before and hasattr(os, "posix_fallocate"):
        try:
            os.posix_fallocate(fd, before, size - before)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                os.ftruncate(fd, before)
                raise


def _fsync(fd: int) -> None:
    try:
        os.fsync(fd)
        if hasattr(fcntl, "F_FULLFSYNC"):  # On macOS, fsync stops at the drive's cache.
            with contextlib.suppress(OSError):
                fcntl.fcntl(fd, fcntl.F_FULLFSYNC)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # a pipe, a device
            raise


def _sync_folder(path: str) -> None:
    with contextlib.suppress(PermissionError):
        fd = os.open(urls.parent(path), os.O_RDONLY)
        try:
            _fsync(fd)
        finally:
            os.close(fd)


def remove_abandoned_writes(state: None, folder: str) -> None:
    # Many single copies into one large folder must not each read all of it.
    folder, now = os.path.abspath(folder), time.monotonic()
    if now < _swept.get(folder, 0):
        return
    if len(_swept) >= _SWEEPS_REMEMBERED:
        _swept.clear()
    try:
        names = os.listdir(folder)
    except OSError:
        return
    if len(names) > 100:
        _swept[folder] = now + _SWEEP_SECONDS
    for name in filter(is_temporary, names):
        with contextlib.suppress(OSError):
            fd = os.open(path := f"{folder}/{name}", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            try:
                fcntl.flock(fd, fcntl.LOCK_SH | fcntl.LOCK_NB)
                os.unlink(path)
            finally:
                os.close(fd)
