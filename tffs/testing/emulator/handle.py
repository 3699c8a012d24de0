"""`GcsEmulator`: what a test holds."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar
from urllib.parse import unquote

from .libraries import require_libraries
from .model import (
    ALL_PERMISSIONS,
    DEFAULT_LOG_SIZE,
    DEFAULT_MD5_LIMIT,
    BucketSettings,
    EmulatorError,
    Fault,
    LoggedRequest,
    Network,
    OpenUpload,
    Permission,
    Stats,
)

if TYPE_CHECKING:
    from .process import ServerProcess

_T = TypeVar("_T")


class GcsEmulator:
    """A strict Google Cloud Storage on 127.0.0.1, in a child process that ends with this one.

    >>> with GcsEmulator() as gcs:
    ...     gcs.create_bucket("data")
    ...     gcs.inject(Fault(503, times=2))
    ...     run_client(endpoint=gcs.url)

    The methods bypass permissions, faults, delays and counters, and work from any thread or
    forked process. They raise EmulatorError for a bucket or object that does not exist.
    """

    def __init__(
        self,
        *,
        port: int = 0,
        certificate: str | os.PathLike[str] | None = None,
        log_size: int = DEFAULT_LOG_SIZE,
    ) -> None:
        """Port 0 picks a free one. A PEM `certificate`, with its key, turns TLS on.

        The request log keeps the latest `log_size` requests.
        """
        self._port = port
        self._certificate = None if certificate is None else Path(certificate).absolute()
        self._log_size = log_size
        self._process: ServerProcess | None = None

    def start(self) -> Self:
        """Start the server, unless it is running."""
        require_libraries()
        # Imported late, because pytest loads this module in every run.
        from .process import ServerProcess

        if self._process is None:
            self._process = ServerProcess(self._port, self._log_size, self._certificate)
        return self

    def stop(self) -> None:
        if self._process is not None:
            self._process.stop()
            self._process = None

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exc_info: object) -> None:
        self.stop()

    def _running(self) -> ServerProcess:
        if self._process is None:
            raise EmulatorError(
                "the emulator is not running; use it in a with block, or start() it"
            )
        return self._process

    def _tell(self, verb: str, /, **arguments: object) -> None:
        self._running().call(verb, arguments)

    def _ask(self, verb: str, result: type[_T], /, **arguments: object) -> _T:
        import msgspec

        return msgspec.convert(self._running().call(verb, arguments), result)

    @property
    def url(self) -> str:
        """The endpoint, such as `http://127.0.0.1:40123`."""
        return self._running().url

    @property
    def token_url(self) -> str:
        """The OAuth endpoint, for the `token_uri` of credentials."""
        return f"{self.url}/token"

    def reset(self) -> None:
        """Forget every bucket, upload, fault, token, limit, delay and counter."""
        self._tell("reset")

    # Buckets and objects

    def create_bucket(
        self,
        name: str,
        *,
        hierarchical: bool = False,
        versioned: bool = False,
        requester_pays: bool = False,
        zonal: bool = False,
        discard_data: bool = False,
        page_size: int = 1000,
        rewrite_step: int | None = None,
        md5_limit: int = DEFAULT_MD5_LIMIT,
    ) -> None:
        """Make a bucket. A zonal one is hierarchical too.

        Args:
            discard_data: Keep only the size and CRC32C of what is written.
            page_size: The most entries on a page of a listing.
            rewrite_step: The bytes that one rewrite call copies into this bucket.
            md5_limit: Larger objects have an MD5 only if their upload gave one.
        """
        settings = BucketSettings(
            hierarchical=hierarchical or zonal,
            versioned=versioned,
            requester_pays=requester_pays,
            zonal=zonal,
            discard_data=discard_data,
            page_size=page_size,
            rewrite_step=rewrite_step,
            md5_limit=md5_limit,
        )
        self._tell("create_bucket", name=name, settings=settings)

    def put(
        self,
        bucket: str,
        name: str,
        data: bytes | bytearray | memoryview = b"",
        *,
        content_type: str | None = None,
        content_encoding: str | None = None,
        cache_control: str | None = None,
        metadata: Mapping[str, str] | None = None,
        encryption_key: bytes | None = None,
    ) -> int:
        """Store `data` as it is, as another client would, and return the new generation."""
        described = {
            "contentType": content_type,
            "contentEncoding": content_encoding,
            "cacheControl": cache_control,
            "metadata": dict(metadata or {}),
        }
        return self._ask(
            "put", int, bucket=bucket, name=name, data=data, described=described, key=encryption_key
        )

    def seed(self, bucket: str, names: str | Iterable[str], size: int = 0) -> None:
        """Make objects of `size` bytes that take no memory. `seeded_bytes` gives their content."""
        listed = [names] if isinstance(names, str) else list(names)
        self._tell("seed", bucket=bucket, names=listed, size=size)

    def get(self, bucket: str, name: str, *, generation: int | None = None) -> bytes:
        """An object's stored bytes."""
        return self._ask("get", bytes, bucket=bucket, name=name, generation=generation)

    def resource(self, bucket: str, name: str) -> dict[str, Any]:
        """An object's metadata, as the JSON API gives it."""
        return self._ask("resource", dict[str, Any], bucket=bucket, name=name)

    def delete(self, bucket: str, name: str) -> None:
        self._tell("delete", bucket=bucket, name=name)

    def names(self, bucket: str) -> list[str]:
        """The names of the live objects, in order."""
        return self._ask("names", list[str], bucket=bucket)

    def folders(self, bucket: str) -> list[str]:
        """The folders of a hierarchical bucket, in order, each ending in a slash."""
        return self._ask("folders", list[str], bucket=bucket)

    def open_uploads(self) -> list[OpenUpload]:
        return self._ask("open_uploads", list[OpenUpload])

    # Faults, delays and limits

    def inject(self, *faults: Fault) -> None:
        """Add faults after those already in force."""
        self._tell("inject", faults=faults)

    def clear_faults(self) -> None:
        """Remove every fault, and let stalled requests go on."""
        self._tell("clear_faults")

    def set_network(
        self,
        *,
        latency: float = 0.0,
        bandwidth: float = 0.0,
        tail_chance: float = 0.0,
        tail_factor: float = 25.0,
        list_entry_cost: float = 0.0,
        batch_call_cost: float = 0.0,
    ) -> None:
        """Replace the network model. With no arguments, nothing is delayed.

        Args:
            latency: Seconds before each reply.
            bandwidth: Bytes a second on each connection, each way; 0 is unlimited.
            tail_chance: The share of replies whose latency is `tail_factor` times as long.
            list_entry_cost: Seconds added for each entry of a listing.
            batch_call_cost: Seconds added for each call in a batch.
        """
        network = Network(
            latency, bandwidth, tail_chance, tail_factor, list_entry_cost, batch_call_cost
        )
        self._tell("set_network", network=network)

    def set_limits(self, *, requests_per_second: float = 0, write_interval: float = 0) -> None:
        """Answer 429 above a rate, and to a write within so many seconds of an object's last.

        The real service's interval is 1. With no arguments, nothing is limited.
        """
        self._tell(
            "set_limits", requests_per_second=requests_per_second, write_interval=write_interval
        )

    # Credentials

    def require_auth(
        self,
        permissions: Iterable[Permission] = ALL_PERMISSIONS,
        *,
        anonymous: Iterable[Permission] = (),
        lifetime: float = 3600,
    ) -> None:
        """Refuse tokens that the emulator did not issue, and limit anonymous callers.

        From now on, tokens from `token_url` carry `permissions` and last `lifetime` seconds.
        """
        self._tell(
            "require_auth", granted=list(permissions), anonymous=list(anonymous), lifetime=lifetime
        )

    def issue_token(
        self, permissions: Iterable[Permission] = ALL_PERMISSIONS, *, lifetime: float = 3600
    ) -> str:
        """A bearer token. Its limits hold with or without `require_auth`."""
        return self._ask("issue_token", str, permissions=list(permissions), lifetime=lifetime)

    def expire_tokens(self) -> None:
        """Make every token issued so far earn a 401."""
        self._tell("expire_tokens")

    # Traffic

    def stats(self) -> Stats:
        return self._ask("stats", Stats)

    def requests(self, method: str | None = None, match: str = "") -> list[LoggedRequest]:
        """The logged requests in order of arrival, selected as a `Fault` selects them."""
        return [
            entry
            for entry in self._ask("requests", list[LoggedRequest])
            if method is None or method.upper() == entry.method
            if re.search(match, entry.target) or re.search(match, unquote(entry.target))
        ]

    def clear_stats(self) -> None:
        """Zero the counters and empty the request log."""
        self._tell("clear_stats")
