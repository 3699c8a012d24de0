"""`UPath` classes for the `tffs+` protocols. universal-pathlib finds them by entry point."""

import fsspec
from upath import UPath
from upath._flavour import WrappedFileSystemFlavour
from upath.implementations.cloud import CloudPath

_BUCKETS = ("tffs+gs", "tffs+s3")


class BucketPath(CloudPath):
    """A path on `tffs+gs://` or `tffs+s3://`."""

    __slots__ = ()


class TreePath(UPath):
    """A path on `tffs+file://` or `tffs+ram://`."""

    __slots__ = ()


# UPath parses by the rules of a protocol's class once that is loaded, and by these two tables.
for _protocol in (*_BUCKETS, "tffs+file", "tffs+ram"):
    fsspec.get_filesystem_class(_protocol)
WrappedFileSystemFlavour.protocol_config["netloc_is_anchor"].update(_BUCKETS)
WrappedFileSystemFlavour.protocol_config["supports_empty_parts"].update(_BUCKETS)
