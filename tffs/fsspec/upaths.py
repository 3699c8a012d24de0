"""`UPath` classes for the `tffs+` protocols. universal-pathlib finds them by entry point."""

from typing import Any

import fsspec
from upath import UPath
from upath._flavour import WrappedFileSystemFlavour
from upath.implementations.cloud import CloudPath

_BUCKETS = ("tffs+gs", "tffs+s3")


class TreePath(UPath):
    """A path on `tffs+file://` or `tffs+ram://`."""

    __slots__ = ()

    @classmethod
    def _transform_init_args(
        cls, args: tuple[Any, ...], protocol: str, storage_options: dict[str, Any]
    ) -> tuple[tuple[Any, ...], str, dict[str, Any]]:
        # UPath would cut the URL's protocol at the plus sign, and then not know it.
        if args and (first := str(args[0])).startswith(prefix := f"{protocol}://"):
            storage_options = {**getattr(args[0], "storage_options", {}), **storage_options}
            args = (first.removeprefix(prefix), *args[1:])
        return super()._transform_init_args(args, protocol, storage_options)


class BucketPath(TreePath, CloudPath):
    """A path on `tffs+gs://` or `tffs+s3://`."""

    __slots__ = ()


# UPath parses by the rules of a protocol's class once that is loaded, and by these two tables.
for _protocol in (*_BUCKETS, "tffs+file", "tffs+ram"):
    fsspec.get_filesystem_class(_protocol)
WrappedFileSystemFlavour.protocol_config["netloc_is_anchor"].update(_BUCKETS)
WrappedFileSystemFlavour.protocol_config["supports_empty_parts"].update(_BUCKETS)
