"""tffs behind fsspec: `tffs+SCHEME://` for every plugin, and `gs://` or `s3://` on request."""

from tffs.fsspec import protocols as _protocols
from tffs.fsspec.filesystem import TffsFileSystem
from tffs.fsspec.gcs import GCSFileSystem, GsFileSystem
from tffs.fsspec.local import FileFileSystem, RamFileSystem
from tffs.fsspec.protocols import install, uninstall
from tffs.fsspec.s3 import InstalledS3FileSystem, S3FileSystem

__all__ = [
    "FileFileSystem",
    "GCSFileSystem",
    "GsFileSystem",
    "InstalledS3FileSystem",
    "RamFileSystem",
    "S3FileSystem",
    "TffsFileSystem",
    "install",
    "uninstall",
]


def __getattr__(name: str) -> type[TffsFileSystem]:
    """`KvFileSystem` serves `tffs+kv://`, and so on, for entry points and pickles to name."""
    return _protocols.class_named(name)


_protocols.follow_registry()
