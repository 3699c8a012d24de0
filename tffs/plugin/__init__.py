"""The contract between tffs and a plugin: tables of operations, and the values they exchange."""

from tffs.plugin.tables import (
    INTERFACE_VERSION,
    AsyncOps,
    FilesystemOps,
    Plugin,
    RandomAccessFileOps,
    ReadOnlyMemoryRegionOps,
    WritableFileOps,
)
from tffs.plugin.values import DIRECTORY, Bytes, Detail, Entry, Query, Stat

__all__ = [
    "DIRECTORY",
    "INTERFACE_VERSION",
    "AsyncOps",
    "Bytes",
    "Detail",
    "Entry",
    "FilesystemOps",
    "Plugin",
    "Query",
    "RandomAccessFileOps",
    "ReadOnlyMemoryRegionOps",
    "Stat",
    "WritableFileOps",
]
