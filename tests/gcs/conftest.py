"""An emulator behind TLS, keys for it, and a fence around google-auth."""

import contextlib
import os
import socket

import pytest
import trustme
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from gcs.support import ACCOUNT, Metadata, serving
from google.auth.compute_engine import _metadata

from tffs.testing.emulator import GcsEmulator
from tffs_gcs import sources


@pytest.fixture(autouse=True)
def fence(monkeypatch):
    """google-auth has hosts of its own. A test that heads for one is stopped, and fails."""
    strays, resolve, connect = [], socket.getaddrinfo, socket.socket.connect

    def check(host):
        if host not in ("127.0.0.1", "localhost", "::1"):
            strays.append(host)
            raise OSError(f"{host} is not loopback")

    def fenced_resolve(host, *rest, **options):
        check(host)
        return resolve(host, *rest, **options)

    def fenced_connect(self, address):
        if isinstance(address, tuple):
            check(address[0])
        return connect(self, address)

    monkeypatch.setattr(socket, "getaddrinfo", fenced_resolve)
    monkeypatch.setattr(socket.socket, "connect", fenced_connect)
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):  # A proxy would be a way past the fence.
            monkeypatch.delenv(name)
    yield
    assert strays == []


@pytest.fixture
def serve():
    with contextlib.ExitStack() as stack:
        yield lambda *how: stack.enter_context(serving(*how))


@pytest.fixture(scope="session")
def tls_session(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(folder / "other.pem")
    chain = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
    chain.write_to_path(folder / "server.pem")
    with GcsEmulator(certificate=folder / "server.pem") as emulator:
        yield emulator, folder


@pytest.fixture
def ca_file(tls_session):
    return str(tls_session[1] / "ca.pem")


@pytest.fixture
def other_ca_file(tls_session):
    return str(tls_session[1] / "other.pem")


@pytest.fixture
def tls(tls_session, ca_file, other_ca_file, monkeypatch, quick_retries):
    """`gs://` as in production: https, trusted, and closed to strangers. It holds gs://b/k."""
    gcs = tls_session[0]
    gcs.reset()
    gcs.create_bucket("b")
    gcs.put("b", "k", b"data")
    gcs.require_auth()
    monkeypatch.setenv("API_ENDPOINT_OVERRIDE", gcs.url)
    monkeypatch.delenv("STORAGE_EMULATOR_HOST")
    monkeypatch.setenv("SSL_CERT_FILE", ca_file)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", other_ca_file)  # which must yield to it
    return gcs


@pytest.fixture(scope="session")
def private_key():
    return rsa.generate_private_key(65537, 2048)


@pytest.fixture
def key(tls, private_key):
    """A service account's key."""
    pem = private_key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return {
        "type": "service_account",
        "project_id": "keyed",
        "client_email": ACCOUNT,
        "private_key": pem.decode(),
        "token_uri": tls.token_url,
    }


@pytest.fixture
def user_key(tls):
    """What `gcloud auth application-default login` writes."""
    grant = {"refresh_token": "r", "client_id": "i", "client_secret": "s"}
    return {"type": "authorized_user", "token_uri": tls.token_url, **grant}


@pytest.fixture
def metadata(tls, serve, monkeypatch):
    """A metadata server that only a ping reveals."""
    server = serve(Metadata(tls))
    monkeypatch.setenv("GCE_METADATA_HOST", server.host)
    monkeypatch.setenv("GCE_METADATA_IP", server.host)
    monkeypatch.setattr(_metadata, "_GCE_METADATA_HOST", server.host)  # read at import
    monkeypatch.setattr(_metadata, "detect_gce_residency_linux", lambda: False)
    monkeypatch.setattr(sources, "_GOOGLE_HARDWARE", ())
    monkeypatch.delenv("NO_GCE_CHECK")
    return server
