"""A strict, loopback emulator of Google Cloud Storage, with faults and a network model.

Importing this package needs only the standard library. The server's own libraries load when
it starts.
"""

from .foreground import serve
from .handle import GcsEmulator
from .model import (
    ALL_PERMISSIONS,
    Action,
    EmulatorError,
    Fault,
    LoggedRequest,
    OpenUpload,
    Permission,
    Stats,
)
from .pool import seeded_bytes

__all__ = [
    "ALL_PERMISSIONS",
    "Action",
    "EmulatorError",
    "Fault",
    "GcsEmulator",
    "LoggedRequest",
    "OpenUpload",
    "Permission",
    "Stats",
    "seeded_bytes",
    "serve",
]
