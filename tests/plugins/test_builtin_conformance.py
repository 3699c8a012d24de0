"""Every built-in plugin keeps the contract."""

import os
import uuid

import pytest

import tffs
from tffs.plugin import urls
from tffs.testing import PluginConformance


# Not on fake-gcs-server, which ignores preconditions and deletes the live object for a stale one.
@pytest.mark.parametrize("root", ["file", "ram", "gs", "gs-hierarchical", "s3"], indirect=True)
@pytest.mark.usefixtures("quick_retries")
class TestBuiltIn(PluginConformance):
    pass


class TestRealBucket(PluginConformance):
    """Runs when TFFS_TEST_BUCKET is a gs:// or s3:// URL, and touches only a prefix of its own."""

    __test__ = bool(os.environ.get("TFFS_TEST_BUCKET"))

    @pytest.fixture
    def root(self, real_bucket):
        scheme, path = urls.split(real_bucket)
        if scheme not in ("gs", "s3") or not path:
            pytest.fail(f"TFFS_TEST_BUCKET is {real_bucket!r}; give gs://BUCKET or s3://BUCKET")
        tffs.makedirs(url := f"{urls.as_folder(real_bucket)}tffs-test-{uuid.uuid4().hex}")
        yield url
        tffs.remove(url, recursive=True)
