"""Every source of credentials."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs

import pytest
from gcs.support import ACCOUNT
from google.auth import impersonated_credentials
from google.auth.credentials import AnonymousCredentials
from google.oauth2 import service_account
from google.oauth2.credentials import Credentials

import tffs
from tffs import errors
from tffs.testing.emulator import Fault
from tffs_gcs import auth, sources

URL = "gs://b/k"


def read(**options):
    return tffs.filesystem("gs", **options).read_bytes(URL)


def pings(metadata):
    return sum(request.path == "/" for request in metadata.seen)


def saved(key, path, windows=False):
    text = json.dumps(key, indent=2)
    path.write_bytes(("\ufeff" + text.replace("\n", "\r\n") if windows else text).encode())
    return path


@pytest.mark.parametrize("windows", [False, True], ids=["plain", "bom-crlf"])
@pytest.mark.parametrize("form", [str, lambda path: path], ids=["str", "path"])
def test_a_key_file(key, tmp_path, form, windows):
    assert read(token=form(saved(key, tmp_path / "key", windows))) == b"data"


@pytest.mark.parametrize("kind", ["key", "user_key"])
def test_a_dict(request, kind, recwarn):
    assert read(token=request.getfixturevalue(kind)) == b"data"
    assert not [w for w in recwarn if w.category is DeprecationWarning]


def test_a_credentials_object(key):
    assert read(token=service_account.Credentials.from_service_account_info(key)) == b"data"


def test_an_access_token(tls):
    assert read(token=tls.issue_token() + "\n") == b"data"


def test_an_expired_access_token_is_sent_once(tls):
    with pytest.raises(errors.UnauthenticatedError, match=r"HTTP 401") as caught:
        read(token="expired-secret\n")
    assert "expired-secret" not in str(caught.value)
    assert tls.stats().requests == 1


@pytest.mark.parametrize("token", ["anon", AnonymousCredentials()])
def test_anonymous_on_request_never_searches(metadata, token):
    with pytest.raises(PermissionError):
        read(token=token)
    assert metadata.seen == []


@pytest.mark.parametrize("token", ["", " \n", {}, False, 0, b"x"])
def test_an_empty_or_mistyped_token_is_refused(tls, token):
    with pytest.raises(ValueError, match=r"token (is empty|cannot be)"):
        tffs.filesystem("gs", token=token)


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"type": "external_account"}', "\udcff"])
def test_a_broken_default_key_is_named_and_nothing_is_sent(tls, tmp_path, monkeypatch, text):
    (path := tmp_path / "key.json").write_text(text, errors="surrogateescape")
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(path))
    for _ in range(2):
        with pytest.raises(errors.UnauthenticatedError, match=r"key\.json"):
            tffs.read_bytes(URL)
    assert tls.stats().requests == 0


@pytest.mark.parametrize("token", [None, "google_default"])
def test_the_variable_comes_before_gcloud_and_the_machine(
    key, metadata, tmp_path, monkeypatch, token
):
    saved({}, tmp_path / "application_default_credentials.json")
    monkeypatch.setenv("CLOUDSDK_CONFIG", str(tmp_path))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(saved(key, tmp_path / "k", True)))
    assert read(token=token) == b"data"
    assert metadata.seen == []


def test_gclouds_login_is_used_and_gcloud_run_only_for_a_project(
    tls, user_key, tmp_path, monkeypatch
):
    saved(user_key | {"quota_project_id": "q"}, tmp_path / "application_default_credentials.json")
    (tmp_path / "gcloud").write_text(f"#!/bin/sh\n: > '{tmp_path}/ran'\necho configured\n")
    (tmp_path / "gcloud").chmod(0o755)
    monkeypatch.setenv("CLOUDSDK_CONFIG", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert read() == b"data"
    assert tls.requests("GET")[0].headers["x-goog-user-project"] == "q"
    assert not (tmp_path / "ran").exists()
    read(requester_pays=True)
    assert "userProject=configured" in tls.requests("GET")[-1].target


def test_a_user_is_not_asked_for_scopes_that_were_never_granted(tls, user_key, serve):
    server = serve(lambda r: r.reply(200, {"access_token": tls.issue_token(), "expires_in": 3600}))
    read(token=user_key | {"token_uri": server.url})
    assert b"scope" not in server.seen[0].body


@pytest.mark.parametrize("token", [None, "google_default", "cloud"])
def test_the_metadata_server_gives_token_and_project(tls, metadata, token):
    assert read(token=token, requester_pays=True) == b"data"
    assert "userProject=of-the-machine" in tls.requests("GET")[0].target


def test_a_key_gives_its_project(tls, key):
    read(token=key, requester_pays=True)
    assert "userProject=keyed" in tls.requests("GET")[0].target


def test_the_quota_project_goes_with_the_machines_token(tls, metadata, monkeypatch):
    monkeypatch.setenv("GOOGLE_CLOUD_QUOTA_PROJECT", "q")
    read(token="cloud")
    assert tls.requests("GET")[0].headers["x-goog-user-project"] == "q"


def test_a_failing_metadata_server_is_retried(metadata):
    metadata.respond.token_failures = [503, 429, 500, 502, 503, 503]
    assert read() == b"data"


def test_a_machine_with_no_account_fails_at_once(tls, metadata):
    metadata.respond.token_failures = [404]
    with pytest.raises(errors.UnauthenticatedError, match="metadata server"):
        read()
    assert tls.stats().requests == 0


def test_a_named_metadata_server_that_is_down_is_an_error(tls, metadata, monkeypatch):
    monkeypatch.setattr(sources, "_GOOGLE_HARDWARE", ("GCE_METADATA_HOST",))
    metadata.respond.up = False
    with pytest.raises(errors.UnavailableError, match="metadata server"):
        read()
    assert tls.stats().requests == 0


def test_federated_credentials_need_only_their_token_server(tls, serve, tmp_path):
    server = serve(lambda r: r.reply(200, {"access_token": tls.issue_token(), "expires_in": 3600}))
    (tmp_path / "jwt").write_text("proof")
    federated = {
        "type": "external_account",
        "audience": "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/p"
        "/providers/q",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": server.url,
        "credential_source": {"file": str(tmp_path / "jwt")},
    }
    assert read(token=federated) == b"data"
    (form,) = (parse_qs(request.body.decode()) for request in server.seen)
    assert form["subject_token"] == ["proof"]
    assert form["scope"] == ["https://www.googleapis.com/auth/cloud-platform"]


@pytest.fixture
def iam(tls, tls_session, serve):
    expiry = {"expireTime": "2999-01-01T00:00:00Z"}
    return serve(
        lambda request: request.reply(200, {"accessToken": tls.issue_token(), **expiry}),
        tls_session[1] / "server.pem",
    )


def test_an_impersonating_key(key, iam):
    url = f"{iam.url}/v1/projects/-/serviceAccounts/{ACCOUNT}:generateAccessToken"
    token = {
        "type": "impersonated_service_account",
        "service_account_impersonation_url": url,
        "source_credentials": key,
    }
    assert read(token=token) == b"data"
    assert json.loads(iam.seen[0].body)["scope"] == sources._SCOPES


def test_the_token_behind_an_impersonation_is_not_pickled(user_key, iam):
    del user_key["type"]
    token = impersonated_credentials.Credentials(
        Credentials(None, **user_key), ACCOUNT, ["scope"], iam_endpoint_override=iam.url
    )
    client = tffs.filesystem("gs", token=token)
    client.read_bytes(URL)
    assert iam.seen[0].headers["authorization"].startswith("Bearer emulator.")
    assert b"Bearer" not in (pickled := pickle.dumps(client)) and b"emulator." not in pickled
    assert pickle.loads(pickled).read_bytes(URL) == b"data"


def test_with_none_found_public_data_reads_after_one_ping(tls, metadata):
    tls.require_auth(anonymous=["get"])
    metadata.respond.up = False
    assert [tffs.read_bytes(URL), tffs.read_bytes(URL)] == [b"data"] * 2
    assert pings(metadata) == 1
    assert not any("authorization" in request.headers for request in tls.requests())


@pytest.mark.parametrize("token", [None, "google_default"])
def test_with_none_found_the_error_says_how_to_log_in(tls, token):
    with pytest.raises(PermissionError, match=r"gs://b/k.*none were found.*gcloud auth"):
        read(token=token)


@pytest.fixture
def missed_ping(tls, metadata):
    """The default client has turned anonymous, though there is a metadata server."""
    tls.require_auth(anonymous=["get"])
    metadata.respond.up = False
    tffs.read_bytes(URL)
    metadata.respond.up = True


@pytest.mark.parametrize("status", [401, 403])
def test_a_refusal_ends_the_anonymity_of_a_missed_ping(tls, missed_ping, status):
    tls.inject(Fault(status, times=1))
    assert tffs.read_bytes(URL) == b"data"
    assert "authorization" in tls.requests()[-1].headers


def test_many_refused_threads_share_one_search(tls, metadata, missed_ping):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: tffs.write_bytes(f"gs://b/{n}", b"x"), range(8)))
    assert (len(tls.names("b")), pings(metadata)) == (9, 2)


@pytest.mark.parametrize(("gap", "expected"), [(30, 3), (0, 7)])
def test_a_fruitless_search_is_repeated_only_after_a_while(metadata, monkeypatch, gap, expected):
    monkeypatch.setattr(auth, "_FIRST_SEARCH_GAP", gap)
    metadata.respond.up = False
    for _ in range(3):
        with pytest.raises(PermissionError, match="none were found"):
            tffs.read_bytes(URL)
    assert pings(metadata) == expected


def test_a_401_inside_a_batch_is_refreshed(tls, user_key):
    tls.seed("b", [f"d/{n}" for n in range(5)], 1)
    tls.inject(Fault(401, method="DELETE", times=2))
    tffs.filesystem("gs", token=user_key).remove("gs://b/d", recursive=True)
    assert (tls.names("b"), tls.stats().token_refreshes, tls.stats().batch_calls) == (["k"], 2, 7)


def test_a_lasting_401_inside_a_batch_is_reported(tls, user_key):
    tls.seed("b", [f"d/{n}" for n in range(5)], 1)
    tls.inject(Fault(401, method="DELETE", match="d%2F3"))
    with pytest.raises(OSError, match="d/3"):
        tffs.filesystem("gs", token=user_key).remove("gs://b/d", recursive=True)
    assert (tls.names("b"), tls.stats().token_refreshes) == (["d/3", "k"], 3)


def test_clients_with_different_credentials_share_no_data(tls):
    with tffs.filesystem("gs", token=tls.issue_token()).open(URL, "rb") as file:
        assert file.read(1) == b"d"
        stranger = tffs.filesystem("gs", token=tls.issue_token(["create"]))
        with pytest.raises(PermissionError), stranger.open(URL, "rb") as other:
            other.read(1)
