"""Moving bytes between descriptors, inside the kernel where it is willing."""

import errno
import os
import sys
from collections.abc import Callable

from tffs.plugin import Bytes

_STEP = 32 << 20
_REFUSALS = {
    errno.EXDEV,
    errno.ENOSYS,
    errno.EINVAL,
    errno.EBADF,
    errno.EPERM,
    errno.ENOTSUP,
    errno.EOPNOTSUPP,
    errno.ENOTSOCK,
    errno.ESPIPE,
}


def write_all(fd: int, data: Bytes) -> int:
    done = os.write(fd, data) if len(data) <= _STEP else 0
    while done < len(data):
        done += os.write(fd, memoryview(data)[done : done + _STEP])
    return done


def _copy_file_range(source: int, target: int) -> int:
    return os.copy_file_range(source, target, _STEP)


def _sendfile(source: int, target: int) -> int:
    return os.sendfile(target, source, None, _STEP)


_IN_KERNEL: list[Callable[[int, int], int]] = []
if sys.platform == "linux":
    _IN_KERNEL = [_copy_file_range, _sendfile] if hasattr(os, "copy_file_range") else [_sendfile]


def copy_to_end(source: int, target: int, size: int, progress: Callable[[int], object]) -> None:
    """Copy from one descriptor's position to the other's. `size` is what the source claims."""
    copied = 0
    for method in _IN_KERNEL:
        try:
            while copied < size and (count := method(source, target)):
                copied += count
                progress(count)
        except OSError as error:
            if error.errno not in _REFUSALS:
                raise
    # Only read(2) is believed about the end: the others give 0 early on some filesystems.
    while block := os.read(source, 1 << 20 if copied < size else 1 << 16):
        copied += write_all(target, block)
        progress(len(block))
