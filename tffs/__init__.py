"""One fast, safe way to reach any storage: local disks, `gs://`, `s3://`, `ram://` and plugins."""

# Names load on first use, so that `tffs --help` and each interface import only what they need.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from tffs import errors, metrics
    from tffs._functions import *  # noqa: F403

__all__ = [
    "Client",
    "Plugin",
    "Stat",
    "copy",
    "errors",
    "exists",
    "filesystem",
    "glob",
    "listdir",
    "makedirs",
    "metrics",
    "mmap",
    "move",
    "open",
    "read_bytes",
    "read_many",
    "register",
    "remove",
    "scan",
    "stat",
    "sync",
    "walk",
    "write_bytes",
]
_MODULES = ("checkpoint", "errors", "fsspec", "gfile", "metrics", "plugin", "testing")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name in _MODULES:
            return import_module(f"tffs.{name}")
        if name not in __all__:
            raise AttributeError(f"module 'tffs' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module("tffs._functions"), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*__all__, *_MODULES})
