"""The check that comes before any import of the server's libraries."""

import importlib.util

from tffs.errors import needs_extra

from .model import EmulatorError


def require_libraries() -> None:
    needed = ("httptools", "msgspec", "uvloop")
    if missing := [name for name in needed if importlib.util.find_spec(name) is None]:
        raise EmulatorError(needs_extra("the GCS emulator", " and ".join(missing), "testing"))
