"""`tffs+gs://`, with gcsfs's options, descriptions and extras."""

import base64
import os
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any, ClassVar
from urllib.parse import quote

from tffs import errors
from tffs.fsspec.base import Info, Options, Path, check_choice, twin
from tffs.fsspec.buckets import BucketFileSystem
from tffs.plugin import Stat

_GENERATION = re.compile(r"([^/]+/.+?)(?:#|\?generation=)([0-9]+)", re.DOTALL)
_parse_time = datetime.fromisoformat


class GsFileSystem(BucketFileSystem):
    """Google Cloud Storage. It takes gcsfs's options, and those of the `gs://` plugin."""

    scheme = "gs"
    protocol: tuple[str, ...] = ("tffs+gs", "gs", "gcs")
    blocksize = default_block_size = 5 << 20

    _version_mark = "#"
    _ignored_settings = frozenset(
        {"cache_timeout", "check_connection", "consistency", "secure_serialize"}
    )
    _renamed_in_calls: ClassVar[Mapping[str, str]] = {
        "generation": "version",
        "if_generation_match": "if_version",
    }

    def __init__(
        self,
        project: str | None = None,
        access: str = "full_control",
        token: Any = None,
        *,
        requester_pays: bool | str = False,
        requests_timeout: Any = None,
        timeout: float | None = None,
        session_kwargs: Mapping[str, Any] | None = None,
        default_location: str | None = None,
        **settings: Any,
    ) -> None:
        check_choice("access", access, ("read_only", "read_write", "full_control"))
        session = session_kwargs or {}
        # Proxy variables are always honoured, so `trust_env` asks for nothing more.
        errors.check_options(session, ("timeout", "trust_env"), "session_kwargs")
        limit = requests_timeout or session.get("timeout") or timeout
        self.project = project or os.environ.get("GCSFS_DEFAULT_PROJECT") or None
        super().__init__(
            project=self.project,
            token=token,
            requester_pays=requester_pays or None,
            timeout=getattr(limit, "total", limit),  # aiohttp's ClientTimeout, or seconds
            **settings,
        )
        self.requester_pays, self.default_location = requester_pays, default_location
        self._read_only = access == "read_only"

    @classmethod
    def _split_version(cls, name: str) -> tuple[str, str | None]:
        found = _GENERATION.fullmatch(name)
        return (found[1], found[2]) if found else (name, None)

    def _options(self, given: Options) -> Options:
        given = dict(given)
        headers = given.pop("fixed_key_metadata", None) or {}
        options = super()._options({**headers, **given})
        if str(options.get("if_version")) == "0":
            del options["if_version"]
            options["exclusive"] = True
        return options

    def _bucket_options(self, given: Options) -> Options:
        return self._options({"location": self.default_location, **given})

    def _describe(self, name: str, stat: Stat) -> Info:
        if stat.is_directory:
            return {
                "name": name,
                "bucket": name.partition("/")[0],
                "size": 0,
                "type": "directory",
                "storageClass": "DIRECTORY",
            }
        # This runs for every entry of a listing.
        info = dict(stat.details or self._known_from_download(name, stat))
        info["name"], info["size"], info["type"] = name, stat.size, "file"
        if "updated" in info:
            info["mtime"] = _parse_time(info["updated"])
        if "timeCreated" in info:
            info["ctime"] = _parse_time(info["timeCreated"])
        if "metadata" in info:
            info["metadata"] = stat.metadata
        return info

    def _known_from_download(self, name: str, stat: Stat) -> Info:
        info: Info = {"bucket": name.partition("/")[0], "mtime": self._time(stat)}
        info |= {"generation": stat.version, "contentType": stat.content_type}
        if stat.crc32c is not None:
            info["crc32c"] = base64.b64encode(stat.crc32c.to_bytes(4)).decode()
        return info

    def ls(self, path: Path, detail: bool = False, *args: Any, **kwargs: Any) -> list[Any]:
        found = super().ls(path, detail, *args, **kwargs)
        if self._strip_protocol(path):
            return found
        # gcsfs ends the name of a bucket in a slash.
        return [one | {"name": one["name"] + "/"} if detail else one + "/" for one in found]

    def created(self, path: Path) -> datetime:
        info = self.info(path)
        created: datetime = info.get("ctime") or self.modified(path)
        return created

    def url(self, path: Path, generation: str | int | None = None) -> str:
        """The address of the object's content, for a caller that has its own credentials."""
        url, options = self._locate(path, {"generation": generation})
        bucket, _, key = self._name(url).partition("/")
        endpoint = self.fsid.removeprefix("gs:")
        pin = f"&generation={options['version']}" if options else ""
        return f"{endpoint}download/storage/v1/b/{bucket}/o/{quote(key, safe='')}?alt=media{pin}"

    def getxattr(self, path: Path, attr: str) -> str:
        """One value of the user's metadata, or KeyError."""
        return self._user_metadata(path)[attr]

    def setxattrs(
        self,
        path: Path,
        content_type: str | None = None,
        content_encoding: str | None = None,
        fixed_key_metadata: Mapping[str, str | None] | None = None,
        **metadata: str | None,
    ) -> dict[str, str]:
        """Change the user's metadata, where None removes a key, and give all of it."""
        headers = self._options(
            {"content_type": content_type, "content_encoding": content_encoding}
        )
        return self._update(path, {**headers, **(fixed_key_metadata or {}), "metadata": metadata})

    _setxattrs = twin("setxattrs")


class GCSFileSystem(GsFileSystem):
    """What `install` puts in gcsfs's place. The URLs that it gives out begin with `gs://`."""

    protocol = ("gs", "gcs", "tffs+gs")
