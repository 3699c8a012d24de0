"""Signed URLs, checked as the service would."""

import hashlib
from urllib.parse import parse_qsl, urlsplit

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding
from gcs.support import ACCOUNT

import tffs
from tffs import errors


def sign(url, method="GET", **options):
    return tffs.filesystem("gs", **options).resolve(url).sign_url(url, 600, method=method)


def verified(link, private_key, method="GET", headers=()):
    """The link's parameters, if its V4 signature holds."""
    parts = urlsplit(link)
    query = dict(parse_qsl(parts.query))
    signed = sorted(p for p in parts.query.split("&") if not p.startswith("X-Goog-Signature="))
    headers = sorted({"host": parts.netloc, **dict(headers)}.items())
    lines = "".join(f"{name}:{value}\n" for name, value in headers)
    names = ";".join(name for name, _ in headers)
    request = "\n".join([method, parts.path, "&".join(signed), lines, names, "UNSIGNED-PAYLOAD"])
    scope = query["X-Goog-Credential"].removeprefix(f"{ACCOUNT}/")
    digest = hashlib.sha256(request.encode()).hexdigest()
    text = "\n".join(["GOOG4-RSA-SHA256", query["X-Goog-Date"], scope, digest]).encode()
    signature = bytes.fromhex(query["X-Goog-Signature"])
    private_key.public_key().verify(signature, text, padding.PKCS1v15(), hashes.SHA256())
    return query


@pytest.mark.parametrize("method", ["GET", "PUT"])
def test_a_key_signs_with_no_request(tls, key, private_key, method):
    link = sign("gs://b/d/é +%", method, token=key)
    assert link.startswith(f"{tls.url}/b/d/%C3%A9%20%2B%25?")
    assert verified(link, private_key, method)["X-Goog-Expires"] == "600"
    assert tls.stats().requests == 0


@pytest.mark.parametrize(("payer", "billed"), [("payer", "payer"), (True, "keyed")])
def test_the_payer_is_signed(key, private_key, payer, billed):
    link = sign("gs://b/k", token=key, requester_pays=payer)
    assert verified(link, private_key)["userProject"] == billed


def test_the_encryption_key_is_signed_but_not_shown(tls, key, private_key):
    options = {"token": key, "encryption_key": bytes(32)}
    tffs.filesystem("gs", **options).write_bytes("gs://b/secret", b"")
    sent = tls.requests("POST")[-1].headers
    link = sign("gs://b/secret", **options)
    verified(link, private_key, headers={k: v for k, v in sent.items() if "encryption" in k})
    assert "A" * 40 not in link


def test_a_user_cannot_sign(user_key):
    with pytest.raises(errors.FailedPreconditionError, match="needs a service account"):
        sign("gs://b/k", token=user_key)
