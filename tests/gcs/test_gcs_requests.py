"""Details of requests that Google's own client has, and that a lenient server would not miss."""

import pytest
from faults.support import LARGE, data

import tffs
from tffs import errors
from tffs.plugin import Query
from tffs.testing.emulator import Fault


def multipart(gcs, **options):
    """The requests of an upload in parts."""
    tffs.filesystem("gs", **options).write_bytes("gs://b/k", data(LARGE))
    requests = gcs.requests(match="^/b/k")
    assert (requests[0].method, requests[1].method, requests[-1].method) == ("POST", "PUT", "POST")
    return requests


def test_a_multipart_upload_starts_with_a_bare_parameter_and_a_type(gcs):
    first = multipart(gcs)[0]
    assert first.target == "/b/k?uploads"
    assert first.headers["content-type"] == "application/octet-stream"


def test_every_step_of_a_multipart_upload_has_the_key(gcs):
    requests = multipart(gcs, encryption_key=bytes(32))
    assert all("x-goog-encryption-key-sha256" in request.headers for request in requests)


def test_a_multipart_upload_bills_the_payer_and_not_the_quota_project(tls, user_key):
    requests = multipart(tls, token=user_key | {"quota_project_id": "q"}, requester_pays="p")
    assert {request.headers["x-goog-user-project"] for request in requests} == {"p"}


@pytest.mark.parametrize("code", ["BadDigest", "InvalidDigest", "CrcMismatch"])
def test_an_xml_digest_error_is_damage(serve, code):
    body = f"<Error><Code>{code}</Code><Message>No.</Message></Error>".encode()
    server = serve(lambda request: request.reply(400, body))
    client = tffs.filesystem("gs", endpoint_url=server.url, retries=0)
    with pytest.raises(errors.DataLossError):
        client.write_bytes("gs://b/k", b"x")


def test_a_missing_buckets_layout_is_not_remembered(gcs):
    with pytest.raises(FileNotFoundError):
        tffs.makedirs("gs://late/d")
    assert gcs.requests(match="storageLayout")
    gcs.create_bucket("late", hierarchical=True)
    tffs.makedirs("gs://late/d")
    assert (gcs.folders("late"), gcs.names("late")) == (["d/"], [])


def test_an_anonymous_caller_needs_no_layout(gcs):
    gcs.inject(Fault(401, match="storageLayout"))
    tffs.makedirs("gs://b/d")
    assert gcs.names("b") == ["d/"]


def test_two_kinds_of_key_are_refused(gcs):
    with pytest.raises(ValueError, match="not both"):
        tffs.filesystem("gs", encryption_key=bytes(32), kms_key_name="k")


def test_an_anonymous_caller_who_may_only_list_can_stat(gcs):
    gcs.put("b", "k", b"data")
    gcs.require_auth(anonymous=["list"])
    assert tffs.stat("gs://b/k").size == 4


def test_an_anonymous_caller_who_may_only_get_can_download(gcs, tmp_path):
    gcs.put("b", "k", b"data")
    gcs.require_auth(anonymous=["get"])
    tffs.copy("gs://b/k", tmp_path / "k")
    assert (tmp_path / "k").read_bytes() == b"data"


@pytest.mark.parametrize(
    "call", [tffs.listdir, tffs.read_bytes, lambda url: tffs.write_bytes(url, b"")]
)
def test_a_missing_bucket_has_its_own_error(gcs, call):
    with pytest.raises(errors.BucketNotFoundError):
        call("gs://absent/k")


def test_a_folders_full_listing_says_what_stat_says(gcs):
    gcs.put("b", "d/k", b"data")
    fs = tffs.filesystem("gs").resolve("gs://b")
    ((_, listed),) = fs.entries("gs://b/d", Query(detail="full"))
    assert listed.details == tffs.stat("gs://b/d/k").details
