"""Signature Version 4: botocore's steps, on a request that is cheaper to make than its own.

Its `add_auth` is passed over, which also keeps the session token out of botocore's debug log.
"""

import time
from types import SimpleNamespace
from typing import Any

from botocore.auth import S3SigV4Auth, S3SigV4QueryAuth

from tffs.kit.http import quote
from tffs_s3.auth import Keys
from tffs_s3.settings import Route

_ALGORITHM = "AWS4-HMAC-SHA256"


class _Headers(dict[str, str]):
    """Headers by lower-case name, with the look-ups that botocore makes."""

    def get_all(self, name: str) -> tuple[str]:
        return (self[name],)


class _HeaderSigner(S3SigV4Auth):  # type: ignore[misc]
    def headers_to_sign(self, request: Any) -> Any:
        return request.headers

    def payload(self, request: Any) -> Any:
        return request.headers["x-amz-content-sha256"]


class _LinkSigner(S3SigV4QueryAuth):  # type: ignore[misc]
    def headers_to_sign(self, request: Any) -> Any:
        return request.headers


def signed_headers(
    keys: Keys, route: Route, method: str, url: str, headers: dict[str, str], payload: str
) -> dict[str, str]:
    """`headers`, and those that prove who sent them. `payload` is the body's SHA-256."""
    request = _request(route, method, url, headers)
    signed: dict[str, str] = request.headers
    signed["x-amz-date"], signed["x-amz-content-sha256"] = request.context["timestamp"], payload
    if keys.token:
        signed["x-amz-security-token"] = keys.token
    signer = _HeaderSigner(keys, "s3", route.region)
    signed["authorization"] = (
        f"{_ALGORITHM} Credential={signer.scope(request)}, "
        f"SignedHeaders={';'.join(sorted(signed))}, Signature={_signature(signer, request)}"
    )
    return signed


def signed_url(keys: Keys, route: Route, method: str, url: str, seconds: int) -> str:
    request, signer = _request(route, method, url, {}), _LinkSigner(keys, "s3", route.region)
    proof = {
        "Algorithm": _ALGORITHM,
        "Credential": signer.scope(request),
        "Date": request.context["timestamp"],
        "Expires": str(seconds),
        "SignedHeaders": "host",
        "Security-Token": keys.token,
    }
    request.url += "&" if "?" in url else "?"
    request.url += "&".join(f"X-Amz-{name}={quote(v)}" for name, v in proof.items() if v)
    return f"{request.url}&X-Amz-Signature={_signature(signer, request)}"


def _request(route: Route, method: str, url: str, headers: dict[str, str]) -> SimpleNamespace:
    context = {"timestamp": time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())}
    signed = _Headers(headers, host=route.host)
    return SimpleNamespace(method=method, url=url, params=None, headers=signed, context=context)


def _signature(signer: Any, request: SimpleNamespace) -> Any:
    text = signer.string_to_sign(request, signer.canonical_request(request))
    return signer.signature(text, request)
