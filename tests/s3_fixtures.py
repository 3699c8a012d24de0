"""S3 servers for the tests: moto, which takes any signature, and SeaweedFS, which checks them."""

import contextlib
import json
import shutil
import sys
import tempfile
import urllib.request
import uuid
from pathlib import Path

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
# Every identity's secret is "testing".
RIGHTS = {"testing": ["Admin", "Read", "List", "Tagging", "Write"], "reader": ["Read"]}


def boto(url):
    import boto3

    keys = {"aws_access_key_id": "testing", "aws_secret_access_key": "testing"}
    return boto3.client("s3", endpoint_url=url, region_name="us-east-1", **keys)


def new_name():
    return f"b{uuid.uuid4().hex[:12]}"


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
    bucket = new_name()
    urllib.request.urlopen(urllib.request.Request(f"{moto_url}/{bucket}", method="PUT")).close()
    return bucket


@contextlib.contextmanager
def seaweedfs():
    """The URL of a SeaweedFS on loopback, with the keys in `RIGHTS`.

    It holds writes back for its first 15 seconds.
    """
    identities = [
        {"name": key, "actions": may, "credentials": [{"accessKey": key, "secretKey": "testing"}]}
        for key, may in RIGHTS.items()
    ]
    ports = set()
    while len(ports) < 8:
        ports.add(servers.free_port())
    roles = ("master", "volume", "filer", "s3")
    names = [f"{role}.port{kind}" for role in roles for kind in ("", ".grpc")]
    flags = dict(zip(names, ports, strict=True))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "keys.json").write_text(json.dumps({"identities": identities}))
        flags |= {
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "dir": folder,
            "master.telemetry": "false",
            "master.peers": "none",
            "volume.max": 16,
            "volume.minFreeSpace": "64MiB",
            "filer.localSocket": f"{folder}/filer.sock",
            "s3.localSocket": f"{folder}/s3.sock",
            "s3.config": f"{folder}/keys.json",
            "s3.port.iceberg": 0,
            "s3.allowDeleteBucketNotEmpty": "false",
        }
        command = [shutil.which("weed"), "server", "-s3", *(f"-{k}={v}" for k, v in flags.items())]
        # None of AWS's variables, from which it would take further keys; one volume at a time.
        environment = {"HOME": folder, "WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}
        try:
            with servers.running(command, flags["s3.port"], cwd=folder, env=environment) as url:
                _share_volumes(f"http://127.0.0.1:{flags['filer.port']}")
                yield url
        finally:
            for port in ports:  # No flag moves these.
                for socket in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                    socket.unlink()


def _share_volumes(filer):
    """Otherwise each new bucket waits for a volume of its own."""
    rules = {"locations": [{"locationPrefix": "/buckets/", "collection": "shared"}]}
    url, body = f"{filer}/etc/seaweedfs/filer.conf?collection=shared", json.dumps(rules).encode()
    urllib.request.urlopen(urllib.request.Request(url, body, method="PUT")).close()


@pytest.fixture(scope="session")
def seaweed():
    """boto3, straight to SeaweedFS."""
    if shutil.which("weed") is None:
        servers.missing("SeaweedFS (weed)")
    with seaweedfs() as url:
        yield boto(url)


@pytest.fixture
def signed_s3(seaweed, monkeypatch, quick_retries):
    """The name of a new bucket on SeaweedFS, which is behind `s3://`."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", seaweed.meta.endpoint_url)
    seaweed.create_bucket(Bucket=(bucket := new_name()))
    return bucket
