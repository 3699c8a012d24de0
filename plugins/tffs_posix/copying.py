"""Copying one local file."""

import os
from collections.abc import Callable

from tffs import errors
from tffs_posix.kernel import copy_to_end
from tffs_posix.reading import OpenFile
from tffs_posix.writing import open_draft


def copy_file(
    state: None,
    source: str,
    target: str,
    *,
    exclusive: bool = False,
    mtime_ns: int | None = None,
    follow_link: bool = True,
    progress: Callable[[int], object] = lambda count: None,
) -> None:
    file = OpenFile(source)
    try:
        # A new file takes the source's mode, so that a copy of a private file is private too.
        draft = open_draft(target, exclusive, mtime_ns, follow_link, file.found.st_mode & 0o777)
        try:
            if draft.replaced and os.path.samestat(draft.replaced, file.found):
                raise errors.FailedPreconditionError(f"{source} and {target} are the same file")
            copy_to_end(file.fd, draft.fd, file.found.st_size, progress)
            draft.commit()
        finally:
            draft.cleanup()
    except OSError as error:
        raise errors.translate(error, target)  # noqa: B904 - translate sets the cause
    finally:
        file.close()
