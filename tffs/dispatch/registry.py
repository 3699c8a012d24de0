"""Which plugin serves which scheme. Installed plugins are loaded when their scheme is used."""

import functools
import sys
import threading
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from tffs import errors
from tffs.dispatch.operations import Filesystem
from tffs.dispatch.validate import defects
from tffs.kit.process import PerProcess
from tffs.plugin import INTERFACE_VERSION, Plugin, urls

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

ENTRY_POINT_GROUP = "tffs.plugins"


class Registration(NamedTuple):
    """A scheme's plugin, and where it came from."""

    plugin: Plugin
    origin: str


_lock = PerProcess(threading.RLock)
_registered: dict[str, Registration] = {}
_defaults: dict[str, Filesystem] = {}
_listeners: list[Callable[[str], object]] = []


def register(plugin: Plugin, *, replace: bool = False) -> None:
    """Make `plugin` serve its schemes: all of them, or none if it is refused.

    Raises FailedPreconditionError, listing every defect of its tables, or AlreadyExistsError
    for a scheme that is taken, unless `replace` is set.
    """
    _check(plugin)
    if not replace:
        for scheme in plugin.schemes:
            # An installed plugin owns its scheme before it is loaded, too.
            if scheme not in _registered and scheme in _installed():
                registration(scheme)
    with _lock():
        for scheme in plugin.schemes:
            taken = _registered.get(scheme)
            if taken and taken.plugin is not plugin and not replace:
                raise errors.AlreadyExistsError(
                    f"{scheme}:// is already served by a plugin from {taken.origin}; "
                    "pass replace=True to take it over"
                )
        for scheme in plugin.schemes:
            _add(scheme, Registration(plugin, "tffs.register()"))


def unregister(scheme: str) -> None:
    """Undo `register`. An installed plugin for the scheme is found again on its next use."""
    with _lock():
        _registered.pop(scheme, None)
        _defaults.pop(scheme, None)


def schemes() -> list[str]:
    """Every scheme that is registered or installed. Loads no plugin."""
    return sorted({*_registered, *_installed()})


def subscribe(listener: Callable[[str], object]) -> None:
    """Call `listener` with every scheme: those known now, and those registered later."""
    _listeners.append(listener)
    for scheme in schemes():
        listener(scheme)


def registration(scheme: str) -> Registration:
    """The plugin for `scheme`, loaded if need be."""
    if scheme not in _registered:
        # Importing under the lock could deadlock with a thread that imports the plugin itself.
        loaded = _load(scheme)
        with _lock():
            if scheme not in _registered:
                _add(scheme, loaded)
    return _registered[scheme]


def filesystem(scheme: str, **options: Any) -> Filesystem:
    """A filesystem for `scheme`. Without options, it is the one that the whole process shares."""
    if options:
        return Filesystem(scheme, registration(scheme).plugin, options)
    if (shared := _defaults.get(scheme)) is None:
        plugin = registration(scheme).plugin
        with _lock():
            aliases = (_defaults[name] for name in plugin.schemes if name in _defaults)
            shared = next((fs for fs in aliases if fs.plugin is plugin), None)
            shared = _defaults[scheme] = shared or Filesystem(scheme, plugin, {})
    return shared


def resolve(url: str) -> Filesystem:
    """The shared filesystem that serves `url`."""
    scheme = urls.split(url)[0] if "://" in url else urls.PLAIN
    return _defaults.get(scheme) or filesystem(scheme)


def forget_filesystems() -> None:
    """Drop the shared filesystems, so that their next use reads the environment afresh."""
    _defaults.clear()


def _add(scheme: str, found: Registration) -> None:
    _registered[scheme] = found
    _defaults.pop(scheme, None)
    for listener in _listeners:
        listener(scheme)


def _check(plugin: Plugin) -> None:
    if not isinstance(plugin, Plugin):
        raise errors.FailedPreconditionError(f"a tffs Plugin is needed, not {plugin!r}")
    if found := defects(plugin):
        raise errors.FailedPreconditionError(
            f"cannot register the plugin for {plugin.schemes!r}: " + "; ".join(found)
        )
    if plugin.interface_version > INTERFACE_VERSION:
        warnings.warn(
            f"the plugin for {plugin.schemes!r} has the newer interface version "
            f"{plugin.interface_version}; upgrade tffs to use all of its operations",
            stacklevel=3,
        )


def _installed() -> "dict[str, EntryPoint]":
    return _scan(tuple(sys.path))


@functools.lru_cache(1)
def _scan(search_path: tuple[str, ...]) -> "dict[str, EntryPoint]":
    from importlib.metadata import entry_points

    return {point.name: point for point in entry_points(group=ENTRY_POINT_GROUP)}


def _load(scheme: str) -> Registration:
    if scheme not in _installed():
        _scan.cache_clear()  # It may have been installed since, as from a notebook.
    point = _installed().get(scheme)
    if point is None:
        raise errors.UnimplementedError(
            f"no plugin serves {scheme}://; {errors.suggest(scheme, schemes())}"
        )
    try:
        plugin = point.load()
        _check(plugin)
        if scheme not in plugin.schemes:
            raise errors.FailedPreconditionError(f"its schemes are {plugin.schemes!r}")
    except Exception as error:
        package = point.dist.name if point.dist else point.module
        remedy = "" if isinstance(error, errors.OpError) else f"; reinstall or upgrade {package}"
        raise errors.FailedPreconditionError(
            f"the plugin for {scheme}:// ({point.value}) failed to load: {error}{remedy}"
        ) from error
    return Registration(plugin, f"the entry point {point.value}")
