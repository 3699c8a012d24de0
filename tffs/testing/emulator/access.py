"""Bearer tokens, and the OAuth endpoint that issues them."""

from __future__ import annotations

import math
import secrets
import time
from dataclasses import dataclass, field
from urllib.parse import parse_qsl

from .messages import Refusal, Reply, Request, json_reply
from .model import ALL_PERMISSIONS, Permission

# Each kind of grant, and the form field that carries its proof.
_GRANTS = {
    "refresh_token": "refresh_token",
    "urn:ietf:params:oauth:grant-type:jwt-bearer": "assertion",
    "urn:ietf:params:oauth:grant-type:token-exchange": "subject_token",
}


@dataclass(slots=True)
class _Token:
    permissions: frozenset[Permission]
    expires: float


@dataclass(slots=True)
class Access:
    """Who may do what. Until `required` is set, a token that it did not issue may do anything."""

    required: bool = False
    anonymous: frozenset[Permission] = ALL_PERMISSIONS
    granted: frozenset[Permission] = ALL_PERMISSIONS
    """The permissions of the tokens that the OAuth endpoint issues."""

    lifetime: float = 3600.0
    _tokens: dict[str, _Token] = field(default_factory=dict)

    def issue(self, permissions: frozenset[Permission], lifetime: float) -> str:
        token = f"emulator.{secrets.token_hex(16)}"
        self._tokens[token] = _Token(permissions, time.monotonic() + lifetime)
        return token

    def expire(self) -> None:
        for token in self._tokens.values():
            token.expires = -math.inf

    def identify(self, request: Request) -> None:
        """Record on the request what its caller may do."""
        header = request.headers.get("authorization")
        if header is None:
            request.anonymous, request.permissions = True, self.anonymous
            return
        token = self._tokens.get(header.partition(" ")[2])
        if token is None and not self.required:
            request.permissions = ALL_PERMISSIONS
        elif token is None or token.expires <= time.monotonic():
            raise Refusal(401, "Invalid Credentials")
        else:
            request.permissions = token.permissions

    def grant(self, request: Request) -> Reply:
        """Answer a token request. The proof must be there, but is not verified."""
        form = dict(parse_qsl(b"".join(request.body).decode(errors="replace")))
        proof = _GRANTS.get(form.get("grant_type", ""))
        if proof is None or proof not in form:
            error = "invalid_request" if proof else "unsupported_grant_type"
            return json_reply({"error": error, "error_description": "Bad Request"}, 400)
        token = self.issue(self.granted, self.lifetime)
        seconds = math.ceil(self.lifetime)
        return json_reply({"access_token": token, "expires_in": seconds, "token_type": "Bearer"})
