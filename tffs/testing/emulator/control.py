"""The server's side of the calls that `GcsEmulator` makes. Their contracts are stated there."""

from __future__ import annotations

import gc
import typing

import msgspec

from . import rules
from .blob import Blob, view_for
from .content import Content
from .faults import RateLimit
from .messages import Json, Refusal, Reply, Request
from .model import (
    CONTROL_PATH,
    BucketSettings,
    Fault,
    LoggedRequest,
    Network,
    OpenUpload,
    Permission,
    Stats,
)
from .state import State, read_all


class Control:
    """Owns the state, which a reset replaces whole."""

    def __init__(self, url: str, log_size: int) -> None:
        self._log_size = log_size
        self.state = State(url, log_size)

    def answer(self, request: Request) -> Reply:
        """Call the method `do_VERB`, with arguments checked against its annotations."""
        verb = request.target.removeprefix(CONTROL_PATH)
        method = getattr(self, f"do_{verb}", None)
        if method is None:
            return Reply(400, body=[f"no such control call: {verb!r}".encode()])
        try:
            types = typing.get_type_hints(method)
            given = msgspec.msgpack.decode(b"".join(request.body), type=dict[str, msgspec.Raw])
            arguments = {
                name: msgspec.msgpack.decode(raw, type=types[name]) for name, raw in given.items()
            }
            return Reply(body=[msgspec.msgpack.encode(method(**arguments))])
        except (Refusal, msgspec.DecodeError, KeyError, TypeError) as error:
            return Reply(400, body=[f"{verb}: {error}".encode()])

    def _blob(self, bucket: str, name: str, generation: int | None) -> Blob:
        blob = self.state.bucket(bucket).find(name, generation)
        if blob is None:
            raise Refusal(404, f"No such object: {bucket}/{name}")
        return blob

    def do_reset(self) -> None:
        self.state.clear_faults()
        self.state = State(self.state.url, self._log_size)

    def do_create_bucket(self, name: str, settings: BucketSettings) -> None:
        if settings.page_size < 1 or (settings.rewrite_step or 0) < 0:
            raise Refusal(400, "page_size and rewrite_step must be positive")
        self.state.create_bucket(name, settings)

    def do_put(
        self, bucket: str, name: str, data: bytes, described: Json, key: bytes | None
    ) -> int:
        home = self.state.bucket(bucket)
        attributes = rules.new_attributes(described, rules.key_digest(key) if key else None)
        has_md5 = len(data) <= home.settings.md5_limit
        return home.put(name, Content.of([data]), attributes, has_md5=has_md5).generation

    def do_seed(self, bucket: str, names: list[str], size: int) -> None:
        if size < 0:
            raise Refusal(400, "size must not be negative")
        self.state.bucket(bucket).seed(names, size)
        # Otherwise every full collection would walk the seeded objects, and pause the server.
        # They hold no cycles, so they are still freed.
        gc.freeze()

    def do_get(self, bucket: str, name: str, generation: int | None) -> bytes:
        return read_all(self._blob(bucket, name, generation).content)

    def do_resource(self, bucket: str, name: str) -> Json:
        return view_for("").resource(self._blob(bucket, name, None), unlocked=True)

    def do_delete(self, bucket: str, name: str) -> None:
        self.state.bucket(bucket).remove(self._blob(bucket, name, None), keep_version=True)

    def do_names(self, bucket: str) -> list[str]:
        return self.state.bucket(bucket).names

    def do_folders(self, bucket: str) -> list[str]:
        return self.state.bucket(bucket).folder_names

    def do_open_uploads(self) -> list[OpenUpload]:
        resumable = [upload.summary("resumable") for upload in self.state.resumable.values()]
        return resumable + [upload.summary("multipart") for upload in self.state.multipart.values()]

    def do_inject(self, faults: list[Fault]) -> None:
        for fault in faults:
            self.state.faults.add(fault)

    def do_clear_faults(self) -> None:
        self.state.clear_faults()

    def do_set_network(self, network: Network) -> None:
        if min(msgspec.to_builtins(network).values()) < 0:
            raise Refusal(400, "no value may be negative")
        self.state.network = network

    def do_set_limits(self, requests_per_second: float, write_interval: float) -> None:
        self.state.rate_limit = RateLimit(requests_per_second) if requests_per_second else None
        self.state.write_interval = write_interval

    def do_require_auth(
        self, granted: frozenset[Permission], anonymous: frozenset[Permission], lifetime: float
    ) -> None:
        access = self.state.access
        access.required, access.lifetime = True, lifetime
        access.granted, access.anonymous = granted, anonymous

    def do_issue_token(self, permissions: frozenset[Permission], lifetime: float) -> str:
        return self.state.access.issue(permissions, lifetime)

    def do_expire_tokens(self) -> None:
        self.state.access.expire()

    def do_stats(self) -> Stats:
        return self.state.stats

    def do_requests(self) -> list[LoggedRequest]:
        return list(self.state.log)

    def do_clear_stats(self) -> None:
        self.state.stats = Stats()
        self.state.log.clear()
