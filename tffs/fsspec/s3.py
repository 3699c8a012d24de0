"""`tffs+s3://`, with s3fs's common options, descriptions and extras."""

from collections.abc import Mapping
from typing import Any, ClassVar

from tffs import errors
from tffs.fsspec.base import Info, Options, Path
from tffs.fsspec.buckets import BucketFileSystem
from tffs.plugin import Stat

_CLIENT = {
    "endpoint_url": "endpoint_url",
    "region_name": "region",
    "aws_access_key_id": "key",
    "aws_secret_access_key": "secret",
    "aws_session_token": "token",
    "verify": "ca_file",
}
_CONFIG = {
    "connect_timeout": "connect_timeout",
    "read_timeout": "timeout",
    "region_name": "region",
    "retries": "retries",
    "max_pool_connections": None,
    "signature_version": None,
}
_WRITE = {
    "ACL": "acl",
    "CacheControl": "cache_control",
    "ContentDisposition": "content_disposition",
    "ContentEncoding": "content_encoding",
    "ContentLanguage": "content_language",
    "ContentType": "content_type",
    "Metadata": "metadata",
    "SSEKMSKeyId": "kms_key_id",
    "ServerSideEncryption": "server_side_encryption",
    "StorageClass": "storage_class",
    "Tagging": "tagging",
}


class S3FileSystem(BucketFileSystem):
    """Amazon S3 and its like. It takes s3fs's common options, and those of the `s3://` plugin."""

    scheme = "s3"
    protocol: tuple[str, ...] = ("tffs+s3", "s3", "s3a")

    _version_mark = "?versionId="
    _ignored_settings = frozenset(
        {
            *("cache_regions", "default_block_size", "default_cache_type", "default_fill_cache"),
            "max_concurrency",
        }
    )
    _renamed_in_calls: ClassVar[Mapping[str, str]] = {**_WRITE, "version_id": "version"}

    def __init__(
        self,
        anon: bool = False,
        *,
        username: str | None = None,
        password: str | None = None,
        use_ssl: bool = True,
        requester_pays: bool = False,
        client_kwargs: Mapping[str, Any] | None = None,
        config_kwargs: Mapping[str, Any] | None = None,
        s3_additional_kwargs: Mapping[str, Any] | None = None,
        **settings: Any,
    ) -> None:
        settings = {
            "anon": anon or None,
            "key": username,
            "secret": password,
            "requester_pays": requester_pays or None,
            **_botocore_settings(client_kwargs or {}, config_kwargs or {}),
            **{name: value for name, value in settings.items() if value is not None},
        }
        if not (use_ssl or settings.get("endpoint_url")):
            raise errors.InvalidArgumentError("for use_ssl=False, give an http:// endpoint_url")
        super().__init__(**settings)
        self._write_defaults = _renamed(s3_additional_kwargs or {}, _WRITE, "s3_additional_kwargs")

    def _write_options(self, subject: object, given: Options, mode: str = "overwrite") -> Options:
        given = dict(given)
        extra = given.pop("s3_additional_kwargs", None) or {}
        return self._write_defaults | super()._write_options(subject, {**extra, **given}, mode)

    def _describe(self, name: str, stat: Stat) -> Info:
        info = {"name": name, "Key": name, "size": stat.size, "Size": stat.size}
        if stat.is_directory:
            return info | {"type": "directory", "StorageClass": "DIRECTORY"}
        details = stat.details or {}
        return info | {
            "type": "file",
            "ETag": details.get("etag"),
            "VersionId": details.get("versionId"),
            "LastModified": self._time(stat),
            "ContentType": stat.content_type,
            "StorageClass": details.get("storageClass", "STANDARD"),
        }

    def _version_of(self, stat: Stat) -> str | None:
        return (stat.details or {}).get("versionId")

    def metadata(self, path: Path, **kwargs: Any) -> dict[str, str]:
        """The user's own keys and values."""
        return self._user_metadata(path, **kwargs)

    def getxattr(self, path: Path, attr_name: str, **kwargs: Any) -> str | None:
        return self.metadata(path, **kwargs).get(attr_name)

    def setxattr(self, path: Path, **metadata: str | None) -> None:
        """Change the user's metadata. None removes a key."""
        self._update(path, {"metadata": metadata})

    def url(self, path: Path, expires: int = 3600) -> str:
        return self.sign(path, expires)


class InstalledS3FileSystem(S3FileSystem):
    """What `install` puts in s3fs's place. The URLs that it gives out begin with `s3://`."""

    protocol = ("s3", "s3a", "tffs+s3")


def _renamed(given: Mapping[str, Any], names: Mapping[str, str | None], subject: str) -> Options:
    errors.check_options(given, names, subject)
    return {ours: value for name, value in given.items() if (ours := names[name])}


def _botocore_settings(client: Mapping[str, Any], config: Mapping[str, Any]) -> Options:
    if config.get("signature_version", "s3v4") != "s3v4":
        raise errors.InvalidArgumentError(
            "config_kwargs: signature_version can only be 's3v4'; anon=True sends no signature"
        )
    settings = _renamed(config, _CONFIG, "config_kwargs") | _renamed(
        client, _CLIENT, "client_kwargs"
    )
    if isinstance(retries := settings.get("retries"), Mapping):
        errors.check_options(retries, ("max_attempts", "mode"), "config_kwargs['retries']")
        settings["retries"] = retries.get("max_attempts")
    if settings.get("ca_file") is False:
        raise errors.InvalidArgumentError(
            "client_kwargs: certificates are always verified; give verify= the path of your CA"
        )
    if settings.get("ca_file") is True:
        del settings["ca_file"]
    return settings
