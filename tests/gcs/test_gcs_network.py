"""TLS, proxies and redirects, for data and for tokens."""

import json

import pytest
from gcs.support import proxy_to

import tffs
from tffs import errors
from tffs.testing.emulator import Fault

URL = "gs://b/k"


def read(**options):
    return tffs.filesystem("gs", **options).read_bytes(URL)


@pytest.mark.parametrize("first", ["data", "token"])
def test_an_untrusted_certificate_is_refused(tls, user_key, other_ca_file, first):
    before = tffs.metrics.total("retries")
    with pytest.raises(errors.FailedPreconditionError, match=r"not trusted.*SSL_CERT_FILE"):
        read(token=user_key if first == "token" else "secret", ca_file=other_ca_file)
    assert (tls.stats().requests, tffs.metrics.total("retries")) == (0, before)


def test_a_certificate_for_another_name_is_refused(tls):
    with pytest.raises(errors.FailedPreconditionError, match="not trusted"):
        read(token="secret", endpoint_url=tls.url.replace("127.0.0.1", "localhost"))


def test_ca_file_comes_before_the_variables(user_key, ca_file, other_ca_file, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", other_ca_file)
    assert read(token=user_key, ca_file=ca_file) == b"data"


@pytest.mark.parametrize("name", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"])
def test_each_variable_serves_tokens_and_data(user_key, ca_file, monkeypatch, name):
    for other in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(other, raising=False)
    monkeypatch.setenv(name, ca_file)
    assert read(token=user_key) == b"data"


def test_timeout_ends_a_stalled_token_request(tls, user_key):
    tls.inject(Fault("stall-headers", match="^/token", seconds=5))
    with pytest.raises(errors.UnavailableError, match=r"timeout=0\.2"):
        read(token=user_key, timeout=0.2, retries=0)


@pytest.mark.parametrize("name", ["http_proxy", "HTTP_PROXY", "ALL_PROXY"])
def test_an_http_proxy(gcs, serve, monkeypatch, name):
    proxy = serve(proxy_to(gcs.url))
    monkeypatch.setenv(name, proxy.url)
    tffs.write_bytes(URL, b"data")
    assert tffs.read_bytes(URL) == b"data"
    assert len(proxy.seen) == gcs.stats().requests


def test_no_proxy(gcs, serve, monkeypatch):
    proxy = serve(proxy_to(gcs.url))
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    tffs.write_bytes(URL, b"data")
    assert proxy.seen == []


def test_a_connect_proxy_carries_tokens_and_data_unseen(tls, user_key, serve, monkeypatch):
    proxy = serve(proxy_to(tls.url))
    monkeypatch.setenv("HTTPS_PROXY", proxy.url)
    assert read(token=user_key, hedge=False) == b"data"
    assert [request.method for request in proxy.seen] == ["CONNECT"] * 2
    assert not any("authorization" in request.headers for request in proxy.seen)


def test_the_metadata_server_is_never_asked_through_a_proxy(metadata, serve, monkeypatch):
    proxy = serve(proxy_to(metadata.url))
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    assert read() == b"data"
    assert proxy.seen == []


def test_found_credentials_never_go_over_plain_http(gcs, key, metadata, tmp_path, monkeypatch):
    (tmp_path / "key").write_text(json.dumps(key))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "key"))
    gcs.require_auth()
    with pytest.raises(PermissionError, match="plain HTTP"):
        read(endpoint_url=gcs.url)
    assert [request.headers.get("authorization") for request in gcs.requests()] == [None]
    assert metadata.seen == []


@pytest.mark.parametrize("status", [301, 302, 307, 308])
@pytest.mark.parametrize("of", ["data", "token"])
def test_no_redirect_is_followed(user_key, serve, of, status):
    elsewhere = serve(lambda request: request.reply(200))
    server = serve(lambda request: request.reply(status, b"", {"location": elsewhere.url}))
    token = user_key | {"token_uri": server.url} if of == "token" else "secret"
    with pytest.raises(errors.OpError, match=f"HTTP {status}"):
        read(token=token, endpoint_url=server.url)
    assert elsewhere.seen == []
