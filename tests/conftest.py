"""Fixtures for every test. No test reaches anything but a loopback server that it started."""

import json
import os
import signal
import urllib.request
import uuid

import pytest
import servers

from tffs.dispatch import registry

pytest_plugins = ["s3_fixtures"]

CLOUD_SETTINGS = ("GOOGLE_", "GCE_", "AWS_", "CLOUDSDK_", "NO_GCE_CHECK", "STORAGE_EMULATOR_HOST")


def cloud_settings():
    return {name: value for name, value in os.environ.items() if name.startswith(CLOUD_SETTINGS)}


def pytest_configure(config):
    """Leave no way to a real cloud: no credentials, no metadata server, no default endpoint."""
    # A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if os.environ.get("TFFS_TEST_BUCKET"):
        # In the environment, because xdist's workers start after it has been scrubbed.
        os.environ.setdefault("TFFS_TEST_SETTINGS", json.dumps(cloud_settings()))
    for name in list(os.environ):
        if name.lower().endswith("_proxy") and not name.lower().startswith("no_"):
            os.environ.setdefault("NO_PROXY", "127.0.0.1,localhost")
        if name.startswith(("GOOGLE_", "GCE_", "AWS_")):
            del os.environ[name]
    nowhere = f"http://127.0.0.1:{servers.free_port()}"
    os.environ.update(
        STORAGE_EMULATOR_HOST=nowhere,
        NO_GCE_CHECK="true",
        CLOUDSDK_CONFIG=os.devnull,
        GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT="false",
        AWS_ENDPOINT_URL=nowhere,
        AWS_ACCESS_KEY_ID="testing",
        AWS_SECRET_ACCESS_KEY="testing",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    )


@pytest.fixture(autouse=True)
def fresh_filesystems():
    """Shared filesystems remember their endpoint, which differs from test to test."""
    registry.forget_filesystems()


@pytest.fixture
def real_bucket(monkeypatch):
    """The URL in TFFS_TEST_BUCKET, with the user's own credentials and endpoints restored."""
    for name in cloud_settings():
        monkeypatch.delenv(name)
    for name, value in json.loads(os.environ["TFFS_TEST_SETTINGS"]).items():
        monkeypatch.setenv(name, value)
    return os.environ["TFFS_TEST_BUCKET"]


@pytest.fixture
def quick_retries(monkeypatch):
    """The same retries, without the waits."""
    from tffs.kit.retry import Retry

    pause = Retry.pause
    monkeypatch.setattr(Retry, "pause", lambda self, *why: pause(Retry(first_pause=1e-4), *why))


@pytest.fixture
def gcs(gcs_emulator, quick_retries):
    """The strict emulator behind `gs://`, with an empty bucket `b`."""
    gcs_emulator.create_bucket("b")
    return gcs_emulator


@pytest.fixture(scope="session")
def fake_gcs_url():
    with servers.fake_gcs_server() as url:
        yield url


@pytest.fixture
def fake_gcs(fake_gcs_url, monkeypatch):
    """The name of a new bucket on fake-gcs-server, which is behind `gs://`."""
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", fake_gcs_url)
    bucket = f"b{uuid.uuid4().hex[:12]}"
    body = json.dumps({"name": bucket}).encode()
    urllib.request.urlopen(f"{fake_gcs_url}/storage/v1/b?project=p", body).close()
    return bucket


@pytest.fixture(params=["file", "ram", "gs", "gs-hierarchical", "gs-fake", "s3"])
def root(request):
    """An empty place to write, with no final slash, on each built-in plugin in turn."""
    fixture = request.getfixturevalue
    match request.param:
        case "file":
            return str(fixture("tmp_path_factory").mktemp("root"))
        case "ram":
            import tffs

            tffs.makedirs(url := f"ram://{uuid.uuid4().hex}")
            request.addfinalizer(lambda: tffs.remove(url, recursive=True, missing_ok=True))
            return url
        case "gs":
            fixture("gcs")
            return "gs://b"
        case "gs-hierarchical":
            fixture("gcs").create_bucket("h", hierarchical=True)
            return "gs://h"
        case "gs-fake":
            return f"gs://{fixture('fake_gcs')}"
        case "s3":
            return f"s3://{fixture('s3')}"
