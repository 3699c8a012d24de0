"""How google-auth's requests travel: by the options and the rules of every other request."""

import os
from collections.abc import Mapping
from typing import Any

from google.auth.exceptions import TransportError
from google.auth.transport.requests import Request

from tffs import errors
from tffs.kit.http import error_for

_DIRECT = {"http": None, "https": None, "all": None}


class TokenHttp(Request):
    """Raises tffs's errors, which google-auth lets through. It would retry some of its own on a
    second schedule, and report others as refusals."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__()
        self._timeout = options.get("connect_timeout", 10), options.get("timeout", 15)
        # requests ignores SSL_CERT_FILE. Given True, it reads the other variables.
        trusted = options.get("ca_file") or os.environ.get("SSL_CERT_FILE")
        self._verify = os.fspath(trusted) if trusted else True

    def __call__(
        self,
        url: str,
        method: str = "GET",
        body: Any = None,
        headers: Any = None,
        timeout: Any = None,
        **settings: Any,
    ) -> Any:
        if "metadata-flavor" in (headers or ()):
            # A proxy would see the token, or answer with that of its own machine.
            settings["proxies"] = dict(_DIRECT)
        else:
            # A redirect would carry the grant, which is in the body, to another host.
            settings |= {"verify": self._verify, "allow_redirects": False}
        try:
            reply = super().__call__(  # type: ignore[no-untyped-call]
                url, method, body, headers, timeout or self._timeout, **settings
            )
        except TransportError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise errors.FailedPreconditionError(
                    f"the token server's certificate is not trusted ({error}); "
                    "to trust a private authority, set SSL_CERT_FILE"
                ) from None
            raise errors.UnavailableError(str(error)) from None
        if reply.status >= 300:
            failure = error_for(reply.status, url.partition("?")[0], "no token was given")
            if failure.transient:
                raise failure
            if reply.status < 400:
                raise errors.UnauthenticatedError(f"{failure}; redirects are not followed")
        return reply
