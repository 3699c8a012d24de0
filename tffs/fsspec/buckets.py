"""What gcsfs and s3fs have in common beyond fsspec: versions, signing, merging, metadata."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from tffs import errors
from tffs.fsspec.base import Options, Path, twin
from tffs.fsspec.filesystem import TffsFileSystem
from tffs.plugin import Stat


class BucketFileSystem(TffsFileSystem):
    """Names are `bucket/key`. Only with `version_aware` may one end in a version."""

    _version_mark: ClassVar[str]

    def __init__(self, *, version_aware: bool = False, **settings: Any) -> None:
        super().__init__(**settings)
        self.version_aware = version_aware

    @classmethod
    def _tidy(cls, name: str) -> str:
        return name.lstrip("/")  # A final slash tells the folder `e/` from the file `e`.

    @classmethod
    def _split_version(cls, name: str) -> tuple[str, str | None]:
        stem, mark, version = name.rpartition(cls._version_mark)
        return (stem, version) if mark and version and "/" in stem else (name, None)

    @classmethod
    def _get_kwargs_from_urls(cls, path: str) -> Options:
        return {"version_aware": True} if cls._split_version(cls._strip_protocol(path))[1] else {}

    def _versioned(self, name: str, stat: Stat) -> str:
        version = self._version_of(stat)
        return f"{name}{self._version_mark}{version}" if version else name

    def _version_of(self, stat: Stat) -> str | None:
        return stat.version

    def _locate(self, path: Path, given: Options) -> tuple[str, Options]:
        url, options = self._prefix + self._strip_protocol(path), given and self._options(given)
        if not self.version_aware:
            return url, options
        name, version = self._split_version(self._name(url))
        if version is None:
            return url, options
        if str(options.get("version", version)) != version:
            raise errors.InvalidArgumentError(f"{url}: version {options['version']} is given too")
        return self._prefix + name, options | {"version": version}

    def split_path(self, path: Path) -> tuple[str, str, str | None]:
        """The bucket, the key and the version."""
        url, options = self._locate(path, {})
        bucket, _, key = self._name(url).partition("/")
        return bucket, key, options.get("version")

    @property
    def buckets(self) -> list[str]:
        return self.ls("")

    def sign(self, path: Path, expiration: int = 100, **kwargs: Any) -> str:
        """A link that needs no credentials for `expiration` seconds. Takes `method`."""
        if kwargs.get("version") == "v4":  # gcsfs's choice of signature, the only one made here
            del kwargs["version"]
        url, options = self._locate(path, kwargs)
        return self.core.sign_url(url, expiration, **options)

    def merge(self, path: Path, paths: Iterable[Path], **kwargs: Any) -> None:
        """Join the files `paths` as `path`, within the service where it can."""
        url = self._url(path)
        sources = [self._url(source) for source in paths]
        self.core.concatenate(url, sources, **self._write_options(url, kwargs))
        self._promised.written(self._name(url))

    def _user_metadata(self, path: Path, **kwargs: Any) -> dict[str, str]:
        return dict(self._stat(path, **kwargs).metadata or {})

    def _update(self, path: Path, changes: Mapping[str, Any]) -> dict[str, str]:
        url, pin = self._locate(path, {})
        self._check_writable(url)
        return dict(self.core.update_metadata(url, **changes, **pin).metadata or {})

    _merge, _getxattr = twin("merge"), twin("getxattr")
