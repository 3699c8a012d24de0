"""Credentials, from botocore's chain: found on first use, and refreshed once for all threads."""

import asyncio
import contextlib
import math
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from tffs import errors
from tffs.kit import loop
from tffs.kit.pool import Pool
from tffs.kit.process import PerProcess

# botocore renews credentials 10 to 15 minutes early, if it is asked in that time.
_RECHECK_SECONDS = 30
_SOURCES = {
    "env": "the environment",
    "shared-credentials-file": "the shared credentials file",
    "config-file": "the AWS config file",
    "custom-process": "credential_process",
    "container-role": "the container's role",
    "iam-role": "the instance's role",
}

_refreshers = Pool(4)


@dataclass(frozen=True)
class Keys:
    """One set of credentials, under botocore's names. With no `access_key`, none at all."""

    access_key: str = field(default="", repr=False)
    secret_key: str = field(default="", repr=False)
    token: str | None = field(default=None, repr=False)


class Identity:
    """Who requests are made as: the keys given, or the first in the chain, or else nobody."""

    OPTIONS = ("key", "secret", "token", "profile", "anon")

    def __init__(self, options: Mapping[str, Any]) -> None:
        _check(options)
        self._profile = options.get("profile")
        self._keys = Keys(
            options.get("key") or "", options.get("secret") or "", options.get("token")
        )
        self._fixed = bool(options.get("anon") or options.get("key"))
        self._origin = "the options" if options.get("key") else "anon=True"
        self._fresh_until = math.inf if self._fixed else -math.inf
        self._searched = -math.inf
        # botocore's object holds a lock and connections, which a forked child cannot share.
        self._source: PerProcess[list[Any]] = PerProcess(list)
        self._lock = PerProcess(asyncio.Lock)
        self._failure: tuple[float, errors.OpError] | None = None

    def describe(self, keys: Keys) -> str:
        """For a message: whose credentials these are, and where they came from."""
        if not keys.access_key:
            return f"no credentials ({self._origin})"
        return f"the access key ending in {keys.access_key[-4:]}, from {self._origin}"

    def current(self) -> Keys | None:
        """The keys to sign with, unless they must be refreshed first."""
        return self._keys if time.monotonic() < self._fresh_until else None

    async def refresh(self, refused: Keys | None = None) -> Keys:
        """Live keys. If the service has just `refused` some, the chain is searched again."""
        asked = time.monotonic()
        async with self._lock():
            if self._failure and self._failure[0] > asked:
                raise self._failure[1]  # It failed while this caller waited for it.
            # Anonymous callers may be refused all day, and a search can take a second.
            calm = 0 if self._keys.access_key else _RECHECK_SECONDS
            search = refused == self._keys and not self._fixed and self._searched + calm < asked
            if search or self.current() is None:
                try:
                    await loop.offload(_refreshers, partial(self._refresh, search))
                except errors.OpError as error:
                    self._failure = time.monotonic(), error
                    raise
            return self._keys

    def _refresh(self, search: bool) -> None:
        held = self._source()
        try:
            if search or not held:
                held[:] = [self._search()]
            frozen = held[0] and held[0].get_frozen_credentials()
        except errors.OpError:
            raise
        except Exception as error:  # Sources run programs and parse files, and fail in any way.
            kind = errors.UnavailableError if _passing(error) else errors.UnauthenticatedError
            raise kind(f"cannot get AWS credentials{self._for_profile()}: {error}") from None
        self._keys = Keys(frozen.access_key, frozen.secret_key, frozen.token) if frozen else Keys()
        expires = hasattr(held[0], "refresh_needed")
        self._fresh_until = time.monotonic() + _RECHECK_SECONDS if expires else math.inf

    def _search(self) -> Any:
        from botocore.session import Session

        session = Session(profile=self._profile)
        _tune_metadata_lookup(session)
        found = session.get_credentials()
        self._searched = time.monotonic()
        if found is None and (self._keys.access_key or session.profile):
            raise errors.UnauthenticatedError(
                f"no AWS credentials were found{self._for_profile()}; "
                "run `aws configure`, or pass anon=True for public data"
            )
        if found is None:
            self._origin = "none were found; set AWS_PROFILE, or run `aws configure`"
        else:
            self._origin = _SOURCES.get(found.method, found.method)
            self._origin += "" if found.method == "env" else self._for_profile()
        return found

    def _for_profile(self) -> str:
        name = self._profile or os.environ.get("AWS_PROFILE")
        return f" for the profile {name!r}" if name else ""


def _check(options: Mapping[str, Any]) -> None:
    given = {name for name in Identity.OPTIONS if options.get(name)}
    for name in given - {"anon"}:
        if not (isinstance(options[name], str) and options[name].isprintable()):
            raise errors.InvalidArgumentError(f"s3://: {name} must be one line of text")
    if given not in (set(), {"anon"}, {"profile"}, {"key", "secret"}, {"key", "secret", "token"}):
        raise errors.InvalidArgumentError(
            "s3://: give key and secret (and token, if they have one), or profile, or anon=True; "
            f"not {' and '.join(sorted(given))}" + (" alone" if len(given) == 1 else "")
        )


def _passing(error: Exception) -> bool:
    from botocore import exceptions

    if isinstance(error, exceptions.CredentialRetrievalError):
        return error.kwargs["provider"] in ("container-role", "iam-role")
    if isinstance(error, exceptions.ClientError):
        return bool(error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0) >= 500)
    return isinstance(error, exceptions.ConnectionError | exceptions.HTTPClientError)


def _tune_metadata_lookup(session: Any) -> None:
    """Be patient with the metadata service on EC2, and elsewhere wait for it only briefly."""
    setting, store = session.get_config_variable, session.get_component("config_store")
    if (setting("metadata_service_timeout"), setting("metadata_service_num_attempts")) != (1, 1):
        return  # The user has chosen.
    if setting("ec2_metadata_service_endpoint") or _on_ec2():
        store.set_config_variable("metadata_service_num_attempts", 3)
    else:
        store.set_config_variable("metadata_service_timeout", 0.4)


def _on_ec2() -> bool:
    for path in ("/sys/class/dmi/id/sys_vendor", "/sys/hypervisor/uuid"):
        with contextlib.suppress(OSError):
            if Path(path).read_bytes().startswith((b"Amazon EC2", b"ec2")):
                return True
    return False
