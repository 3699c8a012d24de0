"""Which of fsspec's protocols lead to tffs."""

import os
import re
import sys
from typing import Any

import fsspec
from fsspec.registry import _registry, known_implementations

from tffs import errors
from tffs.dispatch import registry
from tffs.fsspec.filesystem import TffsFileSystem
from tffs.fsspec.gcs import GCSFileSystem, GsFileSystem
from tffs.fsspec.local import FileFileSystem, RamFileSystem
from tffs.fsspec.s3 import InstalledS3FileSystem, S3FileSystem

_CLASS_NAME = re.compile(r"([A-Z](?:[a-z0-9]|_2[bde])*)FileSystem")
_TAKEOVERS: dict[str, type[TffsFileSystem]] = {"gs": GCSFileSystem, "s3": InstalledS3FileSystem}

_classes: dict[str, type[TffsFileSystem]] = {
    "file": FileFileSystem,
    "ram": RamFileSystem,
    "gs": GsFileSystem,
    "gcs": GsFileSystem,
    "s3": S3FileSystem,
}
_displaced: dict[str, Any] = {}


def class_for(scheme: str) -> type[TffsFileSystem]:
    """The class that serves `tffs+SCHEME://`."""
    if scheme not in _classes:
        stem = re.sub(r"[+.-]", lambda mark: f"_{ord(mark[0]):x}", scheme).capitalize()
        members = {"scheme": scheme, "protocol": f"tffs+{scheme}", "__module__": __package__}
        _classes.setdefault(scheme, type(f"{stem}FileSystem", (TffsFileSystem,), members))
    return _classes[scheme]


def class_named(name: str) -> type[TffsFileSystem]:
    """The inverse of `class_for(scheme).__name__`."""
    if (found := _CLASS_NAME.fullmatch(name)) is None:
        raise AttributeError(f"module {__package__!r} has no attribute {name!r}")
    return class_for(re.sub("_(..)", lambda code: chr(int(code[1], 16)), found[1].lower()))


def follow_registry() -> None:
    """Give fsspec a protocol for every scheme that tffs has, now or later."""

    def announce(scheme: str) -> None:
        served = class_for(scheme)
        known = _registry.get(f"tffs+{scheme}")
        if known is None and f"tffs+{scheme}" not in known_implementations:
            fsspec.register_implementation(f"tffs+{scheme}", f"{__package__}.{served.__name__}")
        served.clear_instance_cache()  # They may be bound to a plugin that has been replaced.

    registry.subscribe(announce)


def install(*, s3: bool = False) -> None:
    """Serve `gs://` and `gcs://` in place of gcsfs; with `s3`, `s3://` in place of s3fs too.

    It holds in the processes that `multiprocessing` starts from here on, as they inherit
    `sys.path`.
    """
    for scheme in ("gs", "s3") if s3 else ("gs",):
        served = _TAKEOVERS[scheme]
        for protocol in served.protocol:
            if not protocol.startswith("tffs+"):
                _displaced.setdefault(protocol, _registry.get(protocol))
                fsspec.register_implementation(protocol, served, clobber=True)
        if (folder := takeover_folder(scheme)) not in sys.path:
            sys.path.append(folder)


def uninstall() -> None:
    """Undo `install`."""
    while _displaced:
        protocol, previous = _displaced.popitem()
        _registry.pop(protocol, None)
        if previous is not None:
            fsspec.register_implementation(protocol, previous)
    folders = set(map(takeover_folder, _TAKEOVERS))
    sys.path[:] = [entry for entry in sys.path if entry not in folders]


def takeover_folder(scheme: str) -> str:
    """A folder with nothing in it but the entry points that give `scheme` to tffs."""
    if scheme not in _TAKEOVERS:
        raise errors.InvalidArgumentError(
            f"tffs cannot take over {scheme}://; {errors.suggest(scheme, _TAKEOVERS)}"
        )
    return os.path.join(os.path.dirname(os.path.abspath(__file__)), "takeover", scheme)
