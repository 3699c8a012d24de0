"""Credentials and options."""

import logging
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from faults.support import LARGE, data, same, sizes, uploads
from google.oauth2.credentials import Credentials

import tffs
from tffs.testing.emulator import Fault


@pytest.fixture
def user(gcs):
    gcs.require_auth()
    grant = {"refresh_token": "r", "client_id": "i", "client_secret": "s"}
    return tffs.filesystem("gs", token=Credentials(None, token_uri=gcs.token_url, **grant))


def test_a1_an_expired_token_is_refreshed_once(gcs, user):
    with user.open("gs://b/large", "wb") as file, ThreadPoolExecutor(32) as pool:
        file.write(data(LARGE))
        user.write_bytes("gs://b/k", b"x")
        gcs.expire_tokens()
        assert set(pool.map(user.read_bytes, ["gs://b/k"] * 32)) == {b"x"}
    assert gcs.stats().token_refreshes == 2
    assert same(gcs.get("b", "large"), data(LARGE))


def test_t1_a_token_refresh_is_retried(gcs, user):
    gcs.inject(*(Fault(action, match="^/token", times=1) for action in (429, 502, 503, "reset")))
    user.write_bytes("gs://b/k", b"x")
    assert (gcs.stats().faults, gcs.get("b", "k")) == (4, b"x")


def test_a2_broken_credentials_never_turn_anonymous(gcs, tmp_path):
    with pytest.raises(tffs.errors.UnauthenticatedError):
        tffs.filesystem("gs", token=tmp_path / "absent.json").exists("gs://b/k")
    assert gcs.stats().requests == 0


def test_a2_found_credentials_are_refused_over_plain_http(gcs):
    with pytest.raises(ValueError, match="https"):
        tffs.filesystem("gs", token="google_default")


def test_a2_a_key_as_text_is_not_sent_as_a_token(gcs):
    with pytest.raises(ValueError, match="JSON"):
        tffs.filesystem("gs", token='{"private_key": "secret"}')


@uploads
def test_a3_each_permission_is_enough_for_its_task(gcs, size, options):
    creator, getter, lister = (
        tffs.filesystem("gs", token=gcs.issue_token([only])) for only in ("create", "get", "list")
    )
    creator.write_bytes("gs://b/d/k", data(size), **options)
    assert same(getter.read_bytes("gs://b/d/k"), data(size))
    assert lister.glob("gs://b/d/*") == ["gs://b/d/k"]


@sizes
def test_a4_the_payer_and_the_key_reach_every_request(gcs, size):
    gcs.create_bucket("paid", requester_pays=True)
    client = tffs.filesystem("gs", requester_pays="p", encryption_key=bytes(32))
    client.write_bytes("gs://paid/d/k", data(size))
    client.copy("gs://paid/d/k", "gs://paid/d/c")
    with client.open("gs://paid/d/c", "ab") as file:
        file.write(b"!")
    assert same(client.read_bytes("gs://paid/d/c"), data(size) + b"!")
    assert "customerEncryption" in gcs.resource("paid", "d/c")
    client.remove("gs://paid/d", recursive=True)
    assert gcs.names("paid") == []


def test_a4_a_misspelt_option_is_an_error(gcs):
    with pytest.raises(ValueError, match="content_type"):
        tffs.write_bytes("gs://b/k", b"", contenttype="a/b")


def test_a5_no_secret_is_logged_printed_or_pickled(gcs, user, caplog):
    caplog.set_level(logging.DEBUG, "tffs")
    before = tffs.metrics.total("requests", status=403)
    gcs.inject(Fault(403, method="PUT"))
    with pytest.raises(PermissionError) as caught:
        user.write_bytes("gs://b/k", data(LARGE), exclusive=True)
    put = gcs.requests("PUT")[0]
    said = f"{caplog.text} {caught.value!r} {user!r} {pickle.dumps(user)}"
    assert "PUT" in caplog.text and tffs.metrics.total("requests", status=403) > before
    assert put.headers["authorization"].split()[1] not in said
    assert put.target.partition("upload_id=")[2] not in said
