"""What tffs writes, other clients read, and the reverse."""

import os

import gcsfs
import pytest
from faults.support import data, same, sizes
from google.auth.credentials import AnonymousCredentials
from google.cloud import storage

import tffs


@pytest.fixture(params=["google", "gcsfs"])
def other(request, fake_gcs):
    """Another client's ways to read and to write an object."""
    if request.param == "google":
        blob = storage.Client("p", AnonymousCredentials()).bucket(fake_gcs).blob("d/é k")
        return blob.download_as_bytes, blob.upload_from_string
    url, path = os.environ["STORAGE_EMULATOR_HOST"], f"{fake_gcs}/d/é k"
    fs = gcsfs.GCSFileSystem(project="p", token="anon", endpoint_url=url)
    return lambda: fs.cat_file(path), lambda content: fs.pipe_file(path, content)


@sizes
def test_others_read_what_tffs_writes(fake_gcs, other, size):
    tffs.write_bytes(f"gs://{fake_gcs}/d/é k", data(size))
    assert same(other[0](), data(size))


@sizes
def test_tffs_reads_what_others_write(fake_gcs, other, size):
    other[1](data(size))
    assert same(tffs.read_bytes(f"gs://{fake_gcs}/d/é k"), data(size))
