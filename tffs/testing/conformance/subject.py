"""The plugin under test, and the place where the checks put their files."""

import dataclasses
import random
from collections.abc import Callable, Mapping
from typing import Any

import pytest

from tffs.client import Client
from tffs.dispatch import Filesystem, registry
from tffs.plugin import Query, urls

Put = Callable[[str, bytes], object]

LISTING = ("get_children", "scan", "async.list_pages")
# "a-b" and "a.b" sort between the folder "a" and its files, and "a0" straight after them.
TREE = {"a-b": b"1", "a.b": b"22", "a/b/c": b"333", "a/d": b"", "a0": b"55555"}


def noise(size: int, seed: int = 0) -> bytes:
    """Bytes in which any shifted or repeated piece shows."""
    return random.Random(seed).randbytes(size)


class Subject:
    """One state of the plugin, reached through all of its ops or with some left out."""

    def __init__(self, root: str, options: Mapping[str, Any], put: Put | None) -> None:
        self.root, self._put = root, put
        self._scheme = urls.split(root)[0]
        self.plugin = registry.registration(self._scheme).plugin
        ops = self.plugin.filesystem
        assert ops and ops.init and ops.cleanup
        self._ops, self._cleanup, self._state = ops, ops.cleanup, ops.init(dict(options))
        self.fs = self.without()
        self.client = Client(self.fs)

    def close(self) -> None:
        self._cleanup(self._state)

    def without(self, *slots: str) -> Filesystem:
        """The same files, with tffs's defaults in place of these slots or whole tables."""
        tables: dict[str, Any] = {slot: None for slot in slots if hasattr(self.plugin, slot)}
        emptied: dict[str, Any] = {slot: None for slot in slots if slot not in tables}
        ops = dataclasses.replace(
            self._ops, init=lambda options: self._state, cleanup=lambda state: None, **emptied
        )
        plugin = dataclasses.replace(self.plugin, filesystem=ops, **tables)
        return Filesystem(self._scheme, plugin, {})

    def has(self, *slots: str) -> bool:
        """Whether the plugin fills any of `slots`."""
        return any(map(self.fs.binding.has, slots))

    def need(self, *slots: str) -> None:
        """Skip the check unless the plugin fills one of `slots`."""
        if not self.has(*slots):
            pytest.skip(f"the plugin has no {' or '.join(slots)}")

    def url(self, name: str) -> str:
        return urls.as_folder(self.root) + name

    def put(self, name: str, data: bytes) -> str:
        """Store a file, with the folders that it needs, and give its URL."""
        url = self.url(name)
        if self._put:
            self._put(name, data)
        elif self.has("new_writable_file"):
            if "/" in name and not self.plugin.implicit_folders:
                self.fs.makedirs(urls.bare(urls.parent(url)))
            self.fs.write(url, data)
        else:
            pytest.fail("the plugin cannot write, so the suite needs a `put` fixture")
        return url

    def plant(self, folder: str = "t") -> str:
        """Store `TREE` in `folder`, and give its URL."""
        for name, data in TREE.items():
            self.put(f"{folder}/{name}", data)
        return self.url(folder)

    def files(self, folder: str) -> dict[str, bytes]:
        """Every file below the URL `folder`, by its relative name."""
        found = self.fs.entries(folder, Query(recursive=True))
        names = [name for name, stat in found if not stat.is_directory]
        return {name: self.fs.read(urls.as_folder(folder) + name) for name in names}
