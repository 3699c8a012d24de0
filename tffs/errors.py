"""The errors that tffs raises.

They have TensorFlow's names and codes. Each is an `OSError`, and the built-in kind too where
one fits, so `except FileNotFoundError` works.
"""

import errno as _errno
import os
from collections.abc import Collection, Iterable, Sequence
from typing import ClassVar


class OpError(OSError):
    """The base of every tffs error. The message names the path, the cause and any remedy."""

    error_code: ClassVar[int] = 2
    default_errno: ClassVar[int | None] = None

    transient = False
    """Whether the same request may succeed if it is sent again."""

    node_def = op = None

    def __init__(
        self, *args: object, node_def: object = None, op: object = None, message: str = ""
    ) -> None:
        """Takes the message alone, or TensorFlow's `(node_def, op, message)`."""
        message = message or str(args[2 if len(args) > 2 else 0] if args else "")
        super().__init__(message)
        self.message = message
        self.errno = self.default_errno


class CancelledError(OpError):
    """The operation was stopped before it finished."""

    error_code = 1


class UnknownError(OpError):
    """No other kind fits."""

    error_code = 2


class InvalidArgumentError(OpError, ValueError):
    """A path, option or mode can never work as given."""

    error_code, default_errno = 3, _errno.EINVAL


class DeadlineExceededError(OpError, TimeoutError):
    """The service went silent."""

    error_code, default_errno = 4, _errno.ETIMEDOUT
    transient = True


class NotFoundError(OpError, FileNotFoundError):
    """The path is known to be absent. A failure to find out is never this error."""

    error_code, default_errno = 5, _errno.ENOENT


class BucketNotFoundError(NotFoundError):
    """Not only the path is absent, but its whole bucket."""

    @classmethod
    def at(cls, path: object) -> "BucketNotFoundError":
        return cls(f"{path}: the bucket does not exist; check its name, or make it with `tffs mb`")


class AlreadyExistsError(OpError, FileExistsError):
    """Something stands where a new thing was to be created."""

    error_code, default_errno = 6, _errno.EEXIST


class PermissionDeniedError(OpError, PermissionError):
    """The caller is known, and may not do this."""

    error_code, default_errno = 7, _errno.EACCES


class ResourceExhaustedError(OpError):
    """A disk, a quota or a rate limit has run out."""

    error_code = 8


class FailedPreconditionError(OpError):
    """The path is not in the state that the operation needs."""

    error_code = 9


class IsDirectoryError(FailedPreconditionError, IsADirectoryError):
    """A folder stands where a file is due."""

    default_errno = _errno.EISDIR


class NotDirectoryError(FailedPreconditionError, NotADirectoryError):
    """A file stands where a folder is due."""

    default_errno = _errno.ENOTDIR


class ConditionNotMetError(FailedPreconditionError):
    """The object is not at the version that the request demanded."""


class AbortedError(OpError):
    """Someone else changed the file in the middle of the operation."""

    error_code = 10


class OutOfRangeError(OpError):
    """A position lies past the end of the file."""

    error_code = 11


class UnimplementedError(OpError, NotImplementedError):
    """The filesystem cannot do this, or no plugin serves the scheme."""

    error_code = 12


class InternalError(OpError):
    """A service or plugin broke its own contract."""

    error_code = 13


class UnavailableError(OpError, ConnectionError):
    """The service cannot be reached, or asks to be tried later."""

    error_code = 14
    transient = True


class DataLossError(OpError):
    """Bytes are damaged or missing."""

    error_code = 15


class UnauthenticatedError(OpError, PermissionError):
    """The credentials are missing, broken or refused."""

    error_code, default_errno = 16, _errno.EACCES


_BY_TYPE: dict[type[OSError], type[OpError]] = {
    FileNotFoundError: NotFoundError,
    FileExistsError: AlreadyExistsError,
    PermissionError: PermissionDeniedError,
    IsADirectoryError: IsDirectoryError,
    NotADirectoryError: NotDirectoryError,
    TimeoutError: DeadlineExceededError,
    ConnectionError: UnavailableError,
}
_BY_ERRNO: dict[int | None, type[OpError]] = {
    _errno.EROFS: PermissionDeniedError,
    _errno.EXDEV: UnimplementedError,
    **dict.fromkeys((_errno.EINVAL, _errno.ENAMETOOLONG), InvalidArgumentError),
    **dict.fromkeys((_errno.ENOTEMPTY, _errno.ELOOP, _errno.EBUSY), FailedPreconditionError),
    **dict.fromkeys(
        (_errno.ENOSPC, _errno.EDQUOT, _errno.EFBIG, _errno.EMFILE, _errno.ENFILE, _errno.ENOMEM),
        ResourceExhaustedError,
    ),
}


def translate(error: OSError, path: str) -> OpError:
    """The tffs error that stands for a built-in one, naming `path`, with the original as cause."""
    if isinstance(error, OpError):
        return error
    kind = next((ours for theirs, ours in _BY_TYPE.items() if isinstance(error, theirs)), None)
    kind = kind or _BY_ERRNO.get(error.errno, UnknownError)
    usual = os.strerror(kind.default_errno) if kind.default_errno else type(error).__name__
    cause = error.strerror or (str(error) if str(error) not in ("", path) else usual)
    translated = kind(f"{path}: {cause}")
    translated.errno = error.errno or kind.default_errno
    translated.__cause__ = error
    return translated


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of a message about a mistyped `word`: the nearest known word, or all of them."""
    import difflib

    choices = sorted(known)
    if nearest := difflib.get_close_matches(word, choices, n=1):
        return f"did you mean {nearest[0]!r}?"
    return f"the choices are {', '.join(choices)}" if choices else "there are none"


def needs_extra(subject: str, module: object, extra: str) -> str:
    """The message for a missing library. It names no bare package, as tffs is not on PyPI."""
    return (
        f"{subject} needs {module}, from the `{extra}` extra: run pip install '.[{extra}]' in a "
        f"checkout of tffs, or pip install 'tffs-io[{extra}] @ git+URL' with its repository's URL"
    )


def check_options(given: Iterable[str], known: Collection[str], subject: str) -> None:
    """Refuse any option that is not `known`, so that a misspelt one is never ignored."""
    for name in given:
        if name not in known:
            raise InvalidArgumentError(
                f"{subject}: unknown option {name!r}; {suggest(name, known)}"
            )


def combine(failures: Sequence[OSError], count: int | None = None) -> OSError:
    """One error for `count` failures: the first one's kind, naming the first few."""
    count = count or len(failures)
    if count == 1:
        return failures[0]
    named = "; ".join(str(failure) for failure in failures[:5])
    more = f"; and {count - 5} more" if count > 5 else ""
    # "Not found" would let a caller pass over the failures that are worse than that.
    first = next((f for f in failures if not isinstance(f, FileNotFoundError)), failures[0])
    combined = type(translate(first, ""))(f"{count} paths failed: {named}{more}")
    combined.__cause__ = first
    return combined
