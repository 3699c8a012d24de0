"""S3 servers for the tests."""

import sys
import urllib.request
import uuid

import pytest
import servers

# Without a module named crc32c, moto silently states a CRC32 as the CRC32C.
MOTO = """
import importlib.machinery, importlib.util, sys, google_crc32c
spec = importlib.machinery.ModuleSpec("crc32c", None)
sys.modules["crc32c"] = module = importlib.util.module_from_spec(spec)
module.crc32c = google_crc32c.value
import moto.server
moto.server.main()
"""


@pytest.fixture(scope="session")
def moto_url():
    port = servers.free_port()
    command = [sys.executable, "-c", MOTO, "-H", "127.0.0.1", "-p", port]
    with servers.running(command, port) as url:
        yield url


@pytest.fixture
def s3(moto_url, monkeypatch, quick_retries):
    """The name of a new bucket on moto, which is behind `s3://`."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto_url)
    bucket = f"b{uuid.uuid4().hex[:12]}"
    urllib.request.urlopen(urllib.request.Request(f"{moto_url}/{bucket}", method="PUT")).close()
    return bucket
