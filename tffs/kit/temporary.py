"""The names of temporary files and objects, which listings leave out."""

import itertools
import os
import re

from tffs.kit.process import PerProcess

_PREFIX = ".tffs-"
_NAME = re.compile(re.escape(_PREFIX) + r"[0-9a-f]{16}\.tmp")
_numbers = PerProcess(lambda: itertools.count(int.from_bytes(os.urandom(8)) >> 1))


def temporary_name() -> str:
    """A fresh name. It is short, so that it fits wherever the final name does."""
    return f"{_PREFIX}{next(_numbers()):016x}.tmp"


def is_temporary(name: str) -> bool:
    return name.startswith(_PREFIX) and _NAME.fullmatch(name) is not None
