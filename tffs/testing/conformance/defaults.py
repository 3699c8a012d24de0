"""Checks that each op which a plugin overrides does what tffs's default would have done."""

from collections.abc import Callable
from typing import NamedTuple

import pytest

from tffs import errors
from tffs.client import Client
from tffs.dispatch import Filesystem
from tffs.kit import loop
from tffs.plugin import Query, Stat
from tffs.testing.conformance.subject import LISTING, Subject

_NAMES = ("a", "a0", "a/d", "missing")


class _Override(NamedTuple):
    use: Callable[[Filesystem, str], object]
    """Applied to each of `_NAMES` in turn."""
    default_needs: tuple[str, ...] = ("stat", "new_random_access_file")
    changes_files: bool = False


def _kind(stat: Stat) -> int | str:
    return "folder" if stat.is_directory else stat.size


def _entries(fs: Filesystem, url: str) -> object:
    return [(name, _kind(stat)) for name, stat in fs.entries(url, Query())]


def _glob(fs: Filesystem, url: str) -> object:
    return [Client(fs).glob(url + ending) for ending in ("", "*", "?b", "/*", "/**", "/[!b]")]


def _move(fs: Filesystem, url: str) -> None:
    Client(fs).move(url, url + "-new")


_READ, _WRITE = ("new_random_access_file",), ("new_writable_file",)
_OVERRIDES = {
    "new_read_only_memory_region_from_file": _Override(lambda fs, u: bytes(fs.map(u)), _READ),
    "stat": _Override(lambda fs, url: _kind(fs.stat(url)), _READ),
    "get_children": _Override(Filesystem.get_children, ("scan", "async.list_pages")),
    "scan": _Override(_entries, ("get_children",)),
    "path_exists": _Override(Filesystem.exists),
    "paths_exist": _Override(lambda fs, url: fs.paths_exist([url, url + "/d", url + "x"])),
    "is_directory": _Override(Filesystem.is_directory),
    "get_file_size": _Override(Filesystem.get_file_size),
    "get_matching_paths": _Override(_glob, LISTING),
    "recursively_create_dir": _Override(Filesystem.makedirs, ("create_dir",), True),
    "delete_recursively": _Override(Filesystem.delete_recursively, ("delete_file",), True),
    "rename_file": _Override(_move, ("delete_file",), True),
    "copy_file": _Override(lambda fs, url: fs.copy_file(url, url + "-new"), _WRITE, True),
    "concatenate": _Override(lambda fs, u: fs.concatenate(u + "-new", [u, u]), _WRITE, True),
    "async.stat": _Override(lambda fs, url: _kind(loop.run(fs.aio.stat(url)))),
    "async.read": _Override(lambda fs, url: fs.read(url, 1, -1), _READ),
    "async.list_pages": _Override(_entries, ("get_children", "scan")),
}


def _outcomes(override: _Override, fs: Filesystem, folder: str) -> dict[str, object]:
    found: dict[str, object] = {}
    for name in _NAMES:
        try:
            found[name] = override.use(fs, f"{folder}/{name}")
        except errors.OpError as error:
            found[name] = type(error)
    return found


class DefaultChecks:
    def test_overrides_that_look_agree_with_the_defaults(self, subject: Subject) -> None:
        tree, own, default = subject.plant(), {}, {}
        for slot, override in _OVERRIDES.items():
            comparable = subject.has(slot) and subject.has(*override.default_needs)
            if override.changes_files or not comparable:
                continue
            plain = subject.without("asynchronous" if slot.startswith("async.") else slot)
            own[slot] = _outcomes(override, subject.fs, tree)
            default[slot] = _outcomes(override, plain, tree)
            if slot == "stat" and not subject.has(*LISTING):
                del own[slot]["a"], default[slot]["a"]  # The default cannot see folders.
        assert own == default

    @pytest.mark.parametrize("slot", [s for s, o in _OVERRIDES.items() if o.changes_files])
    def test_override_has_the_effect_of_the_default(self, subject: Subject, slot: str) -> None:
        subject.need(slot)
        subject.need(*_OVERRIDES[slot].default_needs)
        subject.need(*LISTING)

        def effect(fs: Filesystem, folder: str) -> object:
            return _outcomes(_OVERRIDES[slot], fs, folder), subject.files(folder)

        own = effect(subject.fs, subject.plant("own"))
        assert own == effect(subject.without(slot), subject.plant("default"))
