"""The check that comes before any import of the server's libraries."""

import importlib.util

from .model import EmulatorError


def require_libraries() -> None:
    needed = ("httptools", "msgspec", "uvloop")
    if missing := [name for name in needed if importlib.util.find_spec(name) is None]:
        raise EmulatorError(
            f"the GCS emulator needs {' and '.join(missing)}; install the `testing` extra with "
            "pip install 'tffs-io[testing] @ git+URL', or from a checkout with "
            "pip install '.[testing]'"
        )
