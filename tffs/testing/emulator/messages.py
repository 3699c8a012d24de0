"""Requests, replies and refusals, apart from any socket."""

from __future__ import annotations

from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any
from urllib.parse import unquote, unquote_plus

import msgspec

from .content import Pieces, length
from .model import Action, Fault, Permission

Json = dict[str, Any]

JSON_TYPE = "application/json; charset=UTF-8"
XML_TYPE = "application/xml; charset=UTF-8"

_PHRASES = {status.value: status.phrase for status in HTTPStatus}

# The JSON API's reason and the XML API's code for each status.
_CAUSES = {
    400: ("invalid", "InvalidArgument"),
    401: ("authError", "AuthenticationRequired"),
    403: ("forbidden", "AccessDenied"),
    404: ("notFound", "NoSuchKey"),
    408: ("requestTimeout", "RequestTimeout"),
    409: ("conflict", "Conflict"),
    410: ("gone", "Gone"),
    412: ("conditionNotMet", "PreconditionFailed"),
    429: ("rateLimitExceeded", "SlowDown"),
    499: ("clientClosedRequest", "ClientClosedRequest"),
    501: ("notImplemented", "NotImplemented"),
    503: ("backendError", "ServiceUnavailable"),
}


def phrase(status: int) -> str:
    return _PHRASES.get(status, "Error")


def escape(text: str) -> str:
    """Escape XML text. The standard library's function would import an HTTP client with it."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


@dataclass(slots=True)
class Reply:
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    body: Pieces = ()
    chunked: bool = False
    """Sent without a Content-Length."""

    work: float = 0.0
    """Seconds that the service is taken to have spent on it."""


def json_reply(value: object, status: int = 200) -> Reply:
    return Reply(status, {"Content-Type": JSON_TYPE}, [msgspec.json.encode(value)])


def xml_reply(document: str, status: int = 200) -> Reply:
    body = f"<?xml version='1.0' encoding='UTF-8'?>{document}".encode()
    return Reply(status, {"Content-Type": XML_TYPE}, [body])


class Refusal(Exception):
    """An error that the service answers with, in the form of the API that was called."""

    def __init__(
        self, status: int, message: str, *, reason: str | None = None, code: str | None = None
    ) -> None:
        super().__init__(message)
        usual_reason, usual_code = _CAUSES.get(status, ("backendError", "InternalError"))
        self.status = status
        self.message = message
        self.reason = reason or usual_reason
        self.code = code or usual_code

    def reply(self, *, xml: bool = False) -> Reply:
        if self.status == 304:
            return Reply(304)
        if self.status == 502:
            # A 502 comes from a front end, which speaks neither API.
            page = b"<!DOCTYPE html><html><title>Error 502</title><p>Bad gateway.</p></html>"
            return Reply(502, {"Content-Type": "text/html; charset=UTF-8"}, [page])
        if xml:
            text = escape(self.message)
            details = f"<Code>{self.code}</Code><Message>{text}</Message><Details>{text}</Details>"
            return xml_reply(f"<Error>{details}</Error>", self.status)
        cause = {"message": self.message, "domain": "global", "reason": self.reason}
        error = {"code": self.status, "message": self.message, "errors": [cause]}
        return json_reply({"error": error}, self.status)


def not_modelled(request: Request) -> Refusal:
    # Not 404, which a client would read as "no such object", nor a 5xx, which it would retry.
    path = request.target.partition("?")[0]
    return Refusal(
        400,
        f"The emulator does not model {request.method} {path} "
        "(in the JSON API, a slash in a name must be sent as %2F).",
    )


class Request:
    __slots__ = (
        "anonymous",
        "body",
        "fault",
        "headers",
        "method",
        "permissions",
        "query",
        "size",
        "steps",
        "target",
    )

    def __init__(self, method: str, target: str, headers: dict[str, str], body: Pieces) -> None:
        if not target.startswith("/"):  # A whole URL, as sent to a proxy or inside a batch.
            target = "/" + target.partition("://")[2].partition("/")[2]
        path, _, search = target.partition("?")
        self.method = method
        self.target = target
        self.headers = headers
        self.body = body
        self.size = length(body)
        self.steps = [unquote(step) for step in path.split("/")[1:]]
        pairs = (pair.partition("=") for pair in search.split("&") if pair)
        self.query = {key: unquote_plus(value) for key, _, value in pairs}
        self.fault: Fault | None = None
        self.permissions: frozenset[Permission] = frozenset()
        self.anonymous = False

    @property
    def is_xml(self) -> bool:
        if self.steps[0] in ("upload", "download", "batch"):
            return self.steps[1:3] != ["storage", "v1"]
        return self.steps[:2] != ["storage", "v1"] and self.steps != ["token"]

    def struck_by(self, action: Action) -> bool:
        return self.fault is not None and self.fault.action == action

    def fault_position(self, default: int) -> int:
        return default if self.fault is None or self.fault.at is None else self.fault.at

    def flag(self, name: str) -> bool:
        return self.query.get(name, "").lower() == "true"

    def json(self) -> Json:
        return parse_json(b"".join(self.body))

    def need(self, *permissions: Permission) -> None:
        for permission in permissions:
            if permission not in self.permissions:
                full = permission if "." in permission else f"objects.{permission}"
                who, status = ("Anonymous caller", 401) if self.anonymous else ("Caller", 403)
                raise Refusal(status, f"{who} does not have storage.{full} access.")


def parse_json(raw: bytes) -> Json:
    try:
        return msgspec.json.decode(raw or b"null", type=Json | None) or {}
    except msgspec.DecodeError as error:
        raise Refusal(400, f"Parse Error: {error}", reason="parseError") from error


def integer(value: object, what: str) -> int | None:
    """Parse an optional number that a client sent, as text or in JSON."""
    if value is None:
        return None
    if not str(value).isdecimal():
        raise Refusal(400, f"Invalid value for {what}: {value!r}")
    return int(str(value))
