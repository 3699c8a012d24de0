"""Credentials, from google-auth: found on first use, and refreshed once for all threads."""

import asyncio
import datetime
import os
import time
from collections.abc import Mapping
from typing import Any

from tffs import errors
from tffs.kit import loop
from tffs.kit.pool import Pool
from tffs.kit.process import PerProcess

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_EARLY_SECONDS = 225
_GOOGLE_HARDWARE = ("K_SERVICE", "CLOUD_RUN_JOB", "GAE_ENV", "GCE_METADATA_HOST")

_refreshers = Pool(4)


class Identity:
    """Who requests are made as.

    `token` is None for the default credentials, or anonymous if there are none; `"anon"`;
    `"google_default"`; `"cloud"` for the metadata server; the path of a key file; its content as
    a dict; a `Credentials` object; or an access token.
    """

    def __init__(self, token: Any, secure: bool) -> None:
        self._token, self._secure = token, secure
        self._credentials: Any = None
        self._headers: dict[str, str] = {}
        self._lock = PerProcess(asyncio.Lock)
        self._fresh_until = float("inf") if token == "anon" else 0.0
        self._failure: tuple[float, errors.OpError] | None = None
        self.project: str | None = None
        self.description = "no credentials"
        """For a message: whose credentials these are, and where they came from."""

    def current(self) -> dict[str, str] | None:
        """The headers to send, unless they must be refreshed first."""
        return self._headers if time.monotonic() < self._fresh_until else None

    async def refresh(self, refused: dict[str, str] | None = None) -> dict[str, str]:
        """Fresh headers. `refused` are those that the service has just turned down."""
        asked = time.monotonic()
        async with self._lock():
            if self.current() is None or (refused and refused is self._headers):
                if self._failure and self._failure[0] > asked:
                    raise self._failure[1]  # It failed while this caller waited for it.
                try:
                    await loop.offload(_refreshers, lambda: self._refresh(force=bool(refused)))
                except errors.OpError as error:
                    self._failure = time.monotonic(), error
                    raise
            return self._headers

    def credentials(self) -> Any:
        """The google-auth object, with a live token; None if anonymous. It blocks."""
        loop.run(self.refresh())
        return self._credentials

    def _refresh(self, force: bool) -> None:
        from google.auth import exceptions

        try:
            if self._credentials is None:
                self._credentials = self._find()
            credentials = self._credentials
            headers: dict[str, str] = {}
            if credentials is not None:
                # A bare access token cannot be refreshed; the service's 401 says more.
                if not credentials.valid or (force and self._token != credentials.token):
                    credentials.refresh(_transport())
                credentials.apply(headers)
        except (exceptions.GoogleAuthError, OSError, ValueError) as error:
            passing = isinstance(error, exceptions.TransportError) or getattr(
                error, "retryable", False
            )
            kind = errors.UnavailableError if passing else errors.UnauthenticatedError
            reason = error.args[0] if isinstance(error, exceptions.RefreshError) else error
            raise kind(f"cannot use {self.description}: {reason}") from None
        self._headers = headers
        self._fresh_until = time.monotonic() + _lifetime(credentials)

    def _find(self) -> Any:
        import google.auth
        from google.auth import compute_engine, credentials
        from google.oauth2.credentials import Credentials as AccessToken

        token, found = self._token, None
        if token is None and not (self._secure and _default_credentials_may_exist()):
            why = "none were found" if self._secure else "none are sent over plain HTTP"
            self.description = (
                f"no credentials ({why}; try `gcloud auth application-default login`)"
            )
            return None
        if token in (None, "google_default"):
            self.description = f"the default credentials, from {_default_source()}"
            found, self.project = google.auth.default(_SCOPES)
        elif token == "cloud":
            self.description = "the metadata server's credentials"
            found = compute_engine.Credentials()  # type: ignore[no-untyped-call]
        elif isinstance(token, credentials.AnonymousCredentials):
            return None
        elif isinstance(token, credentials.Credentials):
            self.description = "the credentials passed as `token`"
            found = credentials.with_scopes_if_required(_clone(token), _SCOPES)  # type: ignore[no-untyped-call]
        elif isinstance(token, Mapping) or _is_path(token):
            found = self._load(token)
        else:
            self.description = "the access token passed as `token`"
            found = AccessToken(token.strip())  # type: ignore[no-untyped-call]
        if account := getattr(found, "service_account_email", None) or getattr(
            found, "account", ""
        ):
            self.description += f" ({account})"
        return found

    def _load(self, key: Any) -> Any:
        import json

        import google.auth

        self.description = "the key passed as `token`"
        if not isinstance(key, Mapping):
            self.description = f"the key file {os.fspath(key)}"
            with open(os.path.expanduser(key), encoding="utf-8-sig") as file:
                key = json.load(file)
        info = {"type": "authorized_user" if "refresh_token" in key else "service_account", **key}
        found, self.project = google.auth.load_credentials_from_dict(info, _SCOPES)  # type: ignore[no-untyped-call]
        if info["type"] == "authorized_user" and "token_uri" in info:
            found = found.with_token_uri(info["token_uri"])  # which the loader leaves out
        return found


def check_token(token: Any, secure: bool) -> None:
    """Refuse at once what could only fail later."""
    if not (token is None or isinstance(token, str | Mapping | os.PathLike)):
        if not hasattr(token, "before_request"):
            raise errors.InvalidArgumentError(f"token cannot be a {type(token).__name__}")
    elif isinstance(token, str) and token.lstrip().startswith("{"):
        raise errors.InvalidArgumentError("token holds JSON text; pass json.loads(text) instead")
    elif token in ("cache", "browser"):
        raise errors.InvalidArgumentError(
            f"token={token!r} is not supported; run `gcloud auth application-default login`"
        )
    elif token in ("google_default", "cloud") and not secure:
        raise errors.InvalidArgumentError(
            f"token={token!r} needs an https endpoint: found credentials never go over plain HTTP"
        )


def _clone(credentials: Any) -> Any:
    """Keeps fetched tokens out of the options, which get pickled."""
    clone = object.__new__(type(credentials))
    vars(clone).update(vars(credentials))  # copy.copy would drop a refresh handler.
    return clone


def _is_path(token: Any) -> bool:
    return (
        isinstance(token, os.PathLike)
        or token.endswith(".json")
        or token.startswith(("/", "~", "./", "../"))
        or os.path.exists(token)
    )


def _default_source() -> str:
    if path := os.environ.get("GOOGLE_APPLICATION_CREDENTIALS"):
        return f"GOOGLE_APPLICATION_CREDENTIALS={path}"
    return _gcloud_file() if os.path.exists(_gcloud_file()) else "the metadata server"


def _gcloud_file() -> str:
    folder = os.environ.get("CLOUDSDK_CONFIG") or os.path.expanduser("~/.config/gcloud")
    return os.path.join(folder, "application_default_credentials.json")


def _default_credentials_may_exist() -> bool:
    """Off Google's machines, google-auth would wait seconds for a metadata server."""
    if os.environ.get("GOOGLE_APPLICATION_CREDENTIALS") or os.path.exists(_gcloud_file()):
        return True
    if os.environ.get("NO_GCE_CHECK", "").lower() == "true":
        return False
    from google.auth.compute_engine import _metadata

    if any(map(os.environ.get, _GOOGLE_HARDWARE)) or _metadata.detect_gce_residency_linux():  # type: ignore[no-untyped-call]
        return True
    return bool(_metadata.ping(_transport(), timeout=0.7, retry_count=1))  # type: ignore[no-untyped-call]


def _transport() -> Any:
    from google.auth.transport.requests import Request

    def raise_if_passing(reply: Any, **_: object) -> None:
        # google-auth would take a 502 for a refusal, and retry the others on its own.
        if reply.status_code in (408, 429, 500, 502, 503, 504):
            reply.raise_for_status()

    transport = Request()
    transport.session.hooks["response"].append(raise_if_passing)
    transport.session.verify = os.environ.get("SSL_CERT_FILE") or True  # which requests ignores
    return transport


def _lifetime(credentials: Any) -> float:
    if credentials is None or credentials.expiry is None:
        return float("inf")
    now = datetime.datetime.now(datetime.UTC).replace(tzinfo=None)
    left: float = (credentials.expiry - now).total_seconds()
    return max(left - _EARLY_SECONDS, left / 2)
