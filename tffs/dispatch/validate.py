"""Checking a plugin's tables before any of its ops is called."""

import dataclasses
import inspect
from collections.abc import Callable, Iterator
from typing import Any

from tffs.plugin import (
    INTERFACE_VERSION,
    AsyncOps,
    FilesystemOps,
    Plugin,
    RandomAccessFileOps,
    ReadOnlyMemoryRegionOps,
    WritableFileOps,
    urls,
)

# Each table of a plugin, with its type and the slots that it must fill.
_TABLES: dict[str, tuple[type, tuple[str, ...]]] = {
    "filesystem": (FilesystemOps, ("init", "cleanup")),
    "random_access_file": (RandomAccessFileOps, ("read", "cleanup")),
    "writable_file": (WritableFileOps, ("append", "close", "cleanup")),
    "read_only_memory_region": (ReadOnlyMemoryRegionOps, ("data", "length", "cleanup")),
    "asynchronous": (AsyncOps, ()),
}
_TABLE_FOR_OPENER = {
    "new_random_access_file": "random_access_file",
    "new_writable_file": "writable_file",
    "new_appendable_file": "writable_file",
    "new_read_only_memory_region_from_file": "read_only_memory_region",
}


def defects(plugin: Plugin) -> list[str]:
    """Everything that is wrong with `plugin`, each by its slot's name."""
    found = list(_header_defects(plugin))
    for name, (kind, required) in _TABLES.items():
        table = getattr(plugin, name)
        if isinstance(table, kind):
            found += (f"{name}.{defect}" for defect in _slot_defects(table, required))
        elif table is not None:
            found.append(f"{name} must be a {kind.__name__}, not {type(table).__name__}")
    for opener, table_name in _TABLE_FOR_OPENER.items():
        if getattr(plugin.filesystem, opener, None) and getattr(plugin, table_name) is None:
            found.append(f"filesystem.{opener} needs a {table_name} table")
    return found


def own_ops(plugin: Plugin) -> dict[str, list[str]]:
    """The slots that `plugin` fills, by table."""
    return {
        name: [slot for slot, op in vars(table).items() if op is not None]
        for name in _TABLES
        if (table := getattr(plugin, name)) is not None
    }


def _header_defects(plugin: Plugin) -> Iterator[str]:
    if isinstance(plugin.schemes, str) or not plugin.schemes:
        yield 'schemes must be a tuple of one or more names, such as ("kv",)'
    else:
        for scheme in plugin.schemes:
            if not (isinstance(scheme, str) and urls.SCHEME.fullmatch(scheme)):
                yield f"schemes has {scheme!r}, which is not a lower-case URL scheme"
    if plugin.interface_version[0] != INTERFACE_VERSION[0]:
        yield (
            f"interface_version is {plugin.interface_version}, but this tffs speaks "
            f"{INTERFACE_VERSION}; install releases of the two that match"
        )
    if plugin.threads < 1:
        yield "threads must be at least 1"
    if plugin.filesystem is None:
        yield "filesystem is None: a plugin cannot be registered without operations"


def _slot_defects(table: Any, required: tuple[str, ...]) -> Iterator[str]:
    for slot in dataclasses.fields(table):
        op, arity = getattr(table, slot.name), slot.metadata["arity"]
        if op is None:
            if slot.name in required:
                yield f"{slot.name} is required"
        elif not callable(op):
            yield f"{slot.name} is not callable"
        elif not _takes(op, arity):
            yield f"{slot.name} must take {arity} positional argument{'s' * (arity > 1)}"
        elif isinstance(table, AsyncOps):
            if slot.name == "list_pages" and not inspect.isasyncgenfunction(op):
                yield f"{slot.name} must be an async generator function"
            elif slot.name != "list_pages" and not inspect.iscoroutinefunction(op):
                yield f"{slot.name} must be a coroutine function"
        elif inspect.iscoroutinefunction(op):
            yield f"{slot.name} must be a blocking function; coroutines belong in AsyncOps"


def _takes(op: Callable[..., object], count: int) -> bool:
    try:
        inspect.signature(op).bind(*[None] * count)
    except TypeError:
        return False
    except ValueError:
        pass  # Some built-in functions publish no signature.
    return True
