"""Google's own client is the outside judge of the emulator."""

import gzip
import random
from collections.abc import Iterator
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.api_core import exceptions
from google.auth.credentials import AnonymousCredentials, Credentials
from google.cloud import storage
from google.cloud.storage import transfer_manager
from google.cloud.storage.exceptions import DataCorruption
from google.cloud.storage.retry import DEFAULT_RETRY
from google.oauth2 import credentials as user
from google.oauth2 import service_account

from tffs.testing.emulator import Fault, GcsEmulator, seeded_bytes

MIB = 1 << 20
DATA = random.Random(0).randbytes(11 * MIB)
KEY = bytes(range(32))


def connect(gcs: GcsEmulator, credentials: Credentials) -> storage.Client:
    return storage.Client("project", credentials, client_options={"api_endpoint": gcs.url})


@pytest.fixture
def client(gcs: GcsEmulator) -> Iterator[storage.Client]:
    client = connect(gcs, AnonymousCredentials())
    yield client
    client.close()


@pytest.fixture
def bucket(client: storage.Client) -> storage.Bucket:
    return client.bucket("b")


def test_buckets_are_created_listed_and_deleted(client: storage.Client) -> None:
    client.create_bucket("new")
    assert [bucket.name for bucket in client.list_buckets()] == ["b", "new"]
    client.get_bucket("new").delete()
    assert client.lookup_bucket("new") is None


@pytest.mark.parametrize("name", ["k", "a/b", "a b+c", "a%2Fb", "#?&=", "é", "/a//../b", "a/acl"])
def test_round_trip(gcs: GcsEmulator, bucket: storage.Bucket, name: str) -> None:
    bucket.blob(name).upload_from_string(b"\r\ndata\r\n")
    assert gcs.names("b") == [name]
    assert bucket.blob(name).download_as_bytes() == b"\r\ndata\r\n"


@pytest.mark.parametrize("checksum", ["crc32c", "md5"])
@pytest.mark.parametrize("size", [0, 11 * MIB])
def test_checked_transfer(bucket: storage.Bucket, checksum: str, size: int) -> None:
    bucket.blob("k").upload_from_string(DATA[:size], checksum=checksum)
    assert bucket.blob("k").download_as_bytes(checksum=checksum) == DATA[:size]


@pytest.mark.parametrize("size", [0, MIB, MIB + 5])
def test_streamed_upload(gcs: GcsEmulator, bucket: storage.Bucket, size: int) -> None:
    with bucket.blob("k").open("wb", chunk_size=MIB // 4) as file:
        file.write(DATA[:size])
    assert gcs.get("b", "k") == DATA[:size]


def test_streamed_read(gcs: GcsEmulator, bucket: storage.Bucket) -> None:
    gcs.put("b", "k", DATA[:MIB])
    with bucket.blob("k").open("rb", chunk_size=MIB // 4) as file:
        file.seek(1000)
        assert file.read() == DATA[1000:MIB]


def test_parallel_multipart_upload(
    gcs: GcsEmulator, bucket: storage.Bucket, tmp_path: Path
) -> None:
    (tmp_path / "f").write_bytes(DATA)
    transfer_manager.upload_chunks_concurrently(
        str(tmp_path / "f"), bucket.blob("d/k"), chunk_size=5 * MIB, worker_type="thread"
    )
    assert len(gcs.requests("PUT", "partNumber")) == 3
    assert bucket.blob("d/k").download_as_bytes() == DATA


def test_sliced_download(gcs: GcsEmulator, bucket: storage.Bucket, tmp_path: Path) -> None:
    gcs.seed("b", "k", 40 * MIB)
    transfer_manager.download_chunks_concurrently(
        bucket.blob("k"), str(tmp_path / "f"), chunk_size=9 * MIB, worker_type="thread"
    )
    assert (tmp_path / "f").read_bytes() == seeded_bytes("k", 40 * MIB)


def test_compose(gcs: GcsEmulator, bucket: storage.Bucket) -> None:
    gcs.put("b", "1", b"one")
    gcs.put("b", "2", b"two")
    bucket.blob("k").compose([bucket.blob("1"), bucket.blob("2")])
    assert bucket.blob("k").download_as_bytes(checksum="crc32c") == b"onetwo"


def test_rewrite_in_steps(gcs: GcsEmulator, client: storage.Client) -> None:
    gcs.create_bucket("far", rewrite_step=4)
    gcs.put("b", "k", b"0123456789")
    source, target = client.bucket("b").blob("k"), client.bucket("far").blob("k")
    token, _, _ = target.rewrite(source)
    token, copied, _ = target.rewrite(source, token)
    assert (copied, gcs.names("far")) == (8, [])
    assert target.rewrite(source, token) == (None, 10, 10)
    assert gcs.get("far", "k") == b"0123456789"


def test_copy_keeps_metadata(gcs: GcsEmulator, bucket: storage.Bucket) -> None:
    gcs.put("b", "k", b"x", metadata={"a": "1"})
    assert bucket.copy_blob(bucket.blob("k"), bucket, "copy").metadata == {"a": "1"}


def test_move(gcs: GcsEmulator, bucket: storage.Bucket) -> None:
    gcs.put("b", "old", b"x")
    bucket.move_blob(bucket.blob("old"), "new")
    assert gcs.names("b") == ["new"]


def test_patch_merges_metadata(gcs: GcsEmulator, bucket: storage.Bucket) -> None:
    gcs.put("b", "k", metadata={"kept": "1", "dropped": "2"})
    blob = bucket.blob("k")
    blob.metadata = {"dropped": None, "added": "3"}
    blob.patch()
    assert (blob.metadata, blob.metageneration) == ({"kept": "1", "added": "3"}, 2)


def test_batch(gcs: GcsEmulator, client: storage.Client, bucket: storage.Bucket) -> None:
    gcs.seed("b", ["a/1", "a/2", "kept"])
    kept = bucket.blob("kept")
    kept.content_type = "text/csv"
    with client.batch():
        bucket.delete_blobs(["a/1", "a/2"])
        kept.patch()
    assert gcs.names("b") == ["kept"]
    assert gcs.resource("b", "kept")["contentType"] == "text/csv"


def test_listing_over_pages(gcs: GcsEmulator, client: storage.Client) -> None:
    names = [f"k {number:04}" for number in range(2100)]
    gcs.seed("b", [*names, "d/x"])
    listing = client.list_blobs("b", delimiter="/")
    assert [blob.name for blob in listing] == names
    assert (listing.prefixes, listing.page_number) == ({"d/"}, 3)


def test_gzip_object_is_decoded(gcs: GcsEmulator, bucket: storage.Bucket) -> None:
    blob = bucket.blob("k")
    blob.content_encoding = "gzip"
    blob.upload_from_string(gzip.compress(b"text"))
    assert bucket.blob("k").download_as_bytes() == b"text"
    assert bucket.blob("k").download_as_bytes(raw_download=True) == gcs.get("b", "k")


@pytest.mark.parametrize("size", [5, 9 * MIB])
def test_customer_supplied_key(bucket: storage.Bucket, size: int) -> None:
    bucket.blob("k", encryption_key=KEY).upload_from_string(DATA[:size])
    assert bucket.blob("k", encryption_key=KEY).download_as_bytes() == DATA[:size]


def test_key_rotation(gcs: GcsEmulator, bucket: storage.Bucket) -> None:
    gcs.put("b", "k", b"secret", encryption_key=KEY)
    bucket.blob("k", encryption_key=KEY[::-1]).rewrite(bucket.blob("k", encryption_key=KEY))
    assert bucket.blob("k", encryption_key=KEY[::-1]).download_as_bytes() == b"secret"


def test_kms_key_is_recorded(gcs: GcsEmulator, bucket: storage.Bucket) -> None:
    bucket.blob("k", kms_key_name="projects/p/cryptoKeys/k").upload_from_string(b"x")
    assert gcs.resource("b", "k")["kmsKeyName"] == "projects/p/cryptoKeys/k"


def test_create_only(gcs: GcsEmulator, bucket: storage.Bucket) -> None:
    gcs.put("b", "k")
    with pytest.raises(exceptions.PreconditionFailed):
        bucket.blob("k").upload_from_string(b"x", if_generation_match=0)


def test_corruption_is_noticed(gcs: GcsEmulator, bucket: storage.Bucket) -> None:
    gcs.put("b", "k", b"data")
    gcs.inject(Fault("corrupt", match="alt=media"))
    with pytest.raises(DataCorruption):
        bucket.blob("k").download_as_bytes()


def test_cut_download_is_resumed(gcs: GcsEmulator, bucket: storage.Bucket) -> None:
    gcs.put("b", "k", DATA[:MIB])
    gcs.inject(Fault("cut", match="alt=media", times=1))
    retry = DEFAULT_RETRY.with_delay(0.01)
    assert bucket.blob("k").download_as_bytes(retry=retry) == DATA[:MIB]
    assert [entry.status for entry in gcs.requests(match="alt=media")] == [200, 206]


def user_account(gcs: GcsEmulator) -> Credentials:
    return user.Credentials(
        None, refresh_token="r", client_id="c", client_secret="s", token_uri=gcs.token_url
    )


def robot_account(gcs: GcsEmulator) -> Credentials:
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    info = {"client_email": "a@example.com", "private_key": key, "token_uri": gcs.token_url}
    return service_account.Credentials.from_service_account_info(info)


@pytest.mark.parametrize("robot", [False, True])
def test_expired_token_is_refreshed(gcs: GcsEmulator, robot: bool) -> None:
    gcs.require_auth()
    gcs.put("b", "k", b"x")
    blob = connect(gcs, robot_account(gcs) if robot else user_account(gcs)).bucket("b").blob("k")
    blob.reload()
    before = gcs.stats().token_refreshes
    gcs.expire_tokens()
    assert blob.download_as_bytes() == b"x"
    assert gcs.stats().token_refreshes > before > 0
