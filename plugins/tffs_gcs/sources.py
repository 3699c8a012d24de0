"""From the `token` option to google-auth's credentials.

`google.auth.default` searches the same places in the same order. But it waits many seconds for an
absent metadata server, and before the first request it runs gcloud, or calls another service, to
learn a project that few callers need.
"""

import contextlib
import os
import warnings
from collections.abc import Mapping
from typing import Any

from tffs import errors

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_GOOGLE_HARDWARE = ("K_SERVICE", "CLOUD_RUN_JOB", "GAE_ENV", "GCE_METADATA_HOST")
_QUICK_PINGS, _PATIENT_PINGS = (0.7,), (1.5, 3)
_LOG_IN = "try `gcloud auth application-default login`"


class Source:
    """Where credentials come from. Its methods block.

    `token` is None for the default credentials, or anonymous if there are none; `"anon"`;
    `"google_default"`; `"cloud"` for the metadata server; the path of a key file; its content as
    a dict; a `Credentials` object; or an access token.
    """

    def __init__(self, token: Any, secure: bool, options: Mapping[str, Any]) -> None:
        _check(token, secure)
        self._token, self._secure, self._options = token, secure, options
        self._from_gcloud = False
        self.may_appear = token is None and secure
        """Whether a search that found nothing is worth repeating."""
        self.renewable = True
        self.description = "no credentials"
        """For a message: whose credentials these are, and where they came from."""

    def http(self) -> Any:
        """A transport for google-auth. A new one, as connections must not cross a fork."""
        from tffs_gcs.token_http import TokenHttp

        return TokenHttp(self._options)

    def find(self, patient: bool) -> Any:
        """The credentials, perhaps with no token yet; None to be anonymous."""
        found = self._default(patient) if self._token in (None, "google_default") else self._given()
        if found is None:
            return None
        from google.auth.credentials import with_scopes_if_required

        account = getattr(found, "service_account_email", None) or getattr(found, "account", "")
        if account and account != "default":
            self.description += f" ({account})"
        return with_scopes_if_required(found, _SCOPES)  # type: ignore[no-untyped-call]

    def project(self, found: Any) -> Any:
        """The project that goes with `found`, or None."""
        from google.auth import _cloud_sdk, compute_engine

        if isinstance(found, compute_engine.Credentials):
            return compute_engine._metadata.get_project_id(self.http())  # type: ignore[no-untyped-call]
        project = getattr(found, "project_id", None)
        if not project and self._from_gcloud:
            project = _cloud_sdk.get_project_id()  # type: ignore[no-untyped-call]
        if not project and hasattr(found, "get_project_id"):
            project = found.get_project_id(self.http())
        return project

    def _default(self, patient: bool) -> Any:
        if not self._secure:
            self.description = (
                "no credentials (none are looked for over plain HTTP; use https, or pass `token`)"
            )
            return None
        required = self._token is not None
        folder = os.environ.get("CLOUDSDK_CONFIG") or os.path.expanduser("~/.config/gcloud")
        gcloud = os.path.join(folder, "application_default_credentials.json")
        named = os.environ.get("GOOGLE_APPLICATION_CREDENTIALS")
        if named or os.path.exists(gcloud):
            origin = f"GOOGLE_APPLICATION_CREDENTIALS={named}" if named else gcloud
            self.description = f"the default credentials, from {origin}"
            self._from_gcloud = (named or gcloud) == gcloud
            return _load(named or gcloud)
        if self._has_metadata_server(patient or required):
            self.description = "the default credentials, from the metadata server"
            return _of_this_machine()
        if required:
            self.description = "the default credentials"
            raise errors.UnauthenticatedError(f"none were found; {_LOG_IN}")
        self.description = f"no credentials (none were found; {_LOG_IN})"
        return None

    def _has_metadata_server(self, patient: bool) -> bool:
        if os.environ.get("NO_GCE_CHECK", "").lower() == "true":
            return False
        from google.auth.compute_engine import _metadata

        if any(map(os.environ.get, _GOOGLE_HARDWARE)) or _metadata.detect_gce_residency_linux():  # type: ignore[no-untyped-call]
            return True
        for seconds in _PATIENT_PINGS if patient else _QUICK_PINGS:
            with contextlib.suppress(errors.OpError):
                return bool(_metadata.ping(self.http(), timeout=seconds, retry_count=1))  # type: ignore[no-untyped-call]
        return False

    def _given(self) -> Any:
        token = self._token
        if token == "anon":
            return None
        from google.auth import credentials
        from google.oauth2.credentials import Credentials as AccessToken

        if isinstance(token, credentials.AnonymousCredentials):
            return None
        if token == "cloud":
            self.description = "the metadata server's credentials"
            return _of_this_machine()
        if isinstance(token, credentials.Credentials):
            self.description = "the credentials passed as `token`"
            return _clone(token)
        if isinstance(token, Mapping):
            self.description = "the key passed as `token`"
            return _load(token)
        if _is_path(token):
            self.description = f"the key file {os.fspath(token)}"
            return _load(token)
        self.description, self.renewable = "the access token passed as `token`", False
        return AccessToken(token.strip())  # type: ignore[no-untyped-call]


def _check(token: Any, secure: bool) -> None:
    """Refuse at once what could only fail later."""
    if not (token is None or isinstance(token, str | Mapping | os.PathLike)):
        from google.auth.credentials import Credentials

        if not isinstance(token, Credentials):
            raise errors.InvalidArgumentError(f"token cannot be a {type(token).__name__}")
    elif token == {} or (isinstance(token, str) and not token.strip()):
        raise errors.InvalidArgumentError(
            "token is empty; leave it out for the default credentials, or pass 'anon' for none"
        )
    elif isinstance(token, str) and token.lstrip("\ufeff \t\r\n").startswith("{"):
        raise errors.InvalidArgumentError("token holds JSON text; pass json.loads(text) instead")
    elif token in ("cache", "browser"):
        raise errors.InvalidArgumentError(f"token={token!r} is not supported; {_LOG_IN}")
    elif token in ("google_default", "cloud") and not secure:
        raise errors.InvalidArgumentError(
            f"token={token!r} needs an https endpoint: found credentials never go over plain HTTP"
        )


def _load(key: Any) -> Any:
    """The credentials in a key, or in the file that holds one."""
    import json

    import google.auth

    if not isinstance(key, Mapping):
        with open(os.path.expanduser(key), encoding="utf-8-sig") as file:
            key = json.load(file)
        if not isinstance(key, dict):
            raise errors.UnauthenticatedError("it does not hold a JSON object")
    info = {"type": "authorized_user" if "refresh_token" in key else "service_account", **key}
    # It warns against keys from strangers. Given scopes, it would look up a federated key's
    # project, and ask for more than a user may have granted.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        found, _ = google.auth.load_credentials_from_dict(info)  # type: ignore[no-untyped-call]
    if info["type"] == "authorized_user" and "token_uri" in info:
        found = found.with_token_uri(info["token_uri"])  # which the loader leaves out
    return found


def _of_this_machine() -> Any:
    from google.auth.compute_engine import Credentials

    return Credentials(quota_project_id=os.environ.get("GOOGLE_CLOUD_QUOTA_PROJECT"))  # type: ignore[no-untyped-call]


def _clone(original: Any) -> Any:
    """Keeps fetched tokens out of the options, which get pickled."""
    from google.auth.credentials import Credentials

    clone = object.__new__(type(original))  # copy.copy would drop a refresh handler.
    for name, value in vars(original).items():
        # Impersonated and downscoped credentials refresh the ones that they hold.
        vars(clone)[name] = _clone(value) if isinstance(value, Credentials) else value
    return clone


def _is_path(token: Any) -> bool:
    return (
        isinstance(token, os.PathLike)
        or token.endswith(".json")
        or token.startswith(("/", "~", "./", "../"))
        or os.path.exists(token)
    )
