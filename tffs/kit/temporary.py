"""The names of temporary files and objects, which listings leave out."""

import os
import re

_PREFIX = ".tffs-"
_NAME = re.compile(re.escape(_PREFIX) + r"[0-9a-f]{16}\.tmp")


def temporary_name() -> str:
    """A fresh name. It is short, so that it fits wherever the final name does."""
    return f"{_PREFIX}{os.urandom(8).hex()}.tmp"


def is_temporary(name: str) -> bool:
    return name.startswith(_PREFIX) and _NAME.fullmatch(name) is not None
