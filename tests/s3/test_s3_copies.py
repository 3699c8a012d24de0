"""Copies inside the service, and to and from GCS."""

import random
import tempfile
from itertools import pairwise

import pytest

import tffs
from tffs import errors
from tffs.dispatch import registry

GIB = 1 << 30
LARGE = random.Random(0).randbytes(9 << 20)
PART_COPIED = 200, {}, b'<CopyPartResult><ETag>"p"</ETag></CopyPartResult>'
COMPLETED = (
    200,
    {},
    b"<CompleteMultipartUploadResult><ETag>e</ETag></CompleteMultipartUploadResult>",
)


@pytest.fixture
def huge(script, s3):
    """A folder that holds `k`, which is said to have 6 GiB."""
    tffs.write_bytes(
        f"s3://{s3}/d/k", b"x", metadata={"a": "é"}, cache_control="no-store", tagging="t=1"
    )

    def head(status, headers, body):
        return status, headers | {"content-length": 6 * GIB}, body

    def listing(status, headers, body):
        return status, headers, body.replace(b"<Size>1<", b"<Size>%d<" % (6 * GIB))

    script.alter("HeadObject", head)
    script.alter("ListObjectsV2", listing)
    return f"s3://{s3}/d"


@pytest.mark.parametrize("name", ["/k", ""], ids=["file", "listed"])
def test_a_copy_beyond_5_gib_goes_in_pinned_parts(script, s3, huge, name):
    script.on("UploadPartCopy", script.error(200, "InternalError"))
    script.always("UploadPartCopy", PART_COPIED)
    script.on("CompleteMultipartUpload", COMPLETED)
    tffs.copy(huge + name, f"s3://{s3}/copy", recursive=True)
    parts = {int(p.query["partNumber"]): p.headers for p in script.seen("UploadPartCopy")}
    spans = [parts[number]["x-amz-copy-source-range"] for number in sorted(parts)]
    assert spans == [f"bytes={a}-{b - 1}" for a, b in pairwise(range(0, 6 * GIB + 1, GIB // 2))]
    pins = {part["x-amz-copy-source-if-match"] for part in parts.values()}
    assert pins == {tffs.stat(huge + "/k").details["etag"]}
    started = script.seen("CreateMultipartUpload")[0].headers
    assert (started["x-amz-meta-a"], started["cache-control"]) == ("=?UTF-8?B?w6k=?=", "no-store")
    assert started["x-amz-tagging"] == "t=1"
    assert script.seen("CompleteMultipartUpload")[0].body.count(b"<Part>") == 12


def test_a_huge_copy_whose_source_changes_is_aborted(script, s3, huge, leftovers):
    script.on("UploadPartCopy", PART_COPIED, times=5)
    script.always("UploadPartCopy", script.error(412, "PreconditionFailed"))
    with pytest.raises(errors.AbortedError, match="changed"):
        tffs.copy(huge + "/k", f"s3://{s3}/copy")
    assert leftovers() == ["d/k"]


def test_a_copy_moves_no_bytes_through_the_client(script, boto, s3, url, stored):
    tffs.write_bytes(url, b"data", metadata={"a": "1"})
    script.log.clear()
    tffs.copy(url, url + "2")
    assert not script.seen("GetObject") and not script.seen("PutObject")
    assert (stored("k2"), boto.head_object(Bucket=s3, Key="k2")["Metadata"]) == (
        b"data",
        {"a": "1"},
    )


@pytest.mark.parametrize(("options", "key"), [({}, "old"), ({"tagging": "new=1"}, "new")])
def test_a_copy_keeps_the_tags_unless_given_others(boto, s3, url, options, key):
    tffs.write_bytes(url, b"data", tagging="old=1")
    tffs.copy(url, url + "2", **options)
    assert boto.get_object_tagging(Bucket=s3, Key="k2")["TagSet"] == [{"Key": key, "Value": "1"}]


def test_an_error_inside_a_copys_200_is_retried(script, url, stored):
    tffs.write_bytes(url, b"data")
    script.on("CopyObject", script.error(200, "SlowDown"))
    tffs.copy(url, url + "2")
    assert stored("k2") == b"data"


def test_a_move_whose_copy_fails_inside_a_200_keeps_the_source(script, url, leftovers):
    tffs.write_bytes(url, b"data")
    script.always("CopyObject", script.error(200, "InternalError"))
    with pytest.raises(errors.UnavailableError):
        tffs.move(url, url + "2")
    assert leftovers() == ["k"]


def test_a_copy_with_another_checksum_is_an_error(script, url):
    tffs.write_bytes(url, b"data")
    result = b"<CopyObjectResult><ChecksumCRC32C>AAAAAA==</ChecksumCRC32C></CopyObjectResult>"
    script.on("CopyObject", (200, {}, result))
    with pytest.raises(errors.DataLossError):
        tffs.copy(url, url + "2")


def test_the_service_enforces_an_exclusive_copy(signed_s3):
    source, target = f"s3://{signed_s3}/a", f"s3://{signed_s3}/b"
    tffs.write_bytes(source, b"a")
    tffs.write_bytes(target, b"b")
    with pytest.raises(errors.AlreadyExistsError):
        registry.resolve(source).copy_file(source, target, exclusive=True)
    assert tffs.read_bytes(target) == b"b"


def test_a_changed_source_is_not_taken_for_an_existing_target(script, boto, s3, url):
    def change_source(request):
        boto.put_object(Bucket=s3, Key="k", Body=b"newer")
        return script.error(412, "PreconditionFailed")

    tffs.write_bytes(url, b"data")
    script.on("CopyObject", change_source)
    with pytest.raises(errors.AbortedError, match="changed"):
        tffs.copy(url, url + "2", skip_existing=True)


def test_changing_metadata_keeps_the_rest(boto, s3, url):
    tffs.write_bytes(url, b"x", content_encoding="br", storage_class="STANDARD_IA")
    registry.resolve(url).update_metadata(url, cache_control="no-store")
    found = boto.head_object(Bucket=s3, Key="k")
    kept = [found[name] for name in ("ContentEncoding", "StorageClass", "CacheControl")]
    assert kept == ["br", "STANDARD_IA", "no-store"]


@pytest.fixture
def no_temporary_files(monkeypatch):
    for name in ("TemporaryFile", "NamedTemporaryFile", "mkstemp"):
        monkeypatch.setattr(tempfile, name, lambda *_, **__: pytest.fail("a temporary file"))


@pytest.mark.parametrize("direction", [1, -1], ids=["to-s3", "to-gcs"])
def test_a_tree_streams_between_gcs_and_s3(gcs, s3, no_temporary_files, direction):
    source, target = ("gs://b/t", f"s3://{s3}/t")[::direction]
    files = {"empty": b"", "d/small é": b"small", "d/large": LARGE}
    for name, data in files.items():
        tffs.write_bytes(f"{source}/{name}", data, content_type="a/b", metadata={"m": "é"})
    tffs.copy(source, target, recursive=True)
    for name, data in files.items():
        old, new = (tffs.stat(f"{folder}/{name}") for folder in (source, target))
        assert (new.crc32c, new.content_type, new.metadata) == (old.crc32c, "a/b", {"m": "é"})
        assert tffs.read_bytes(f"{target}/{name}") == data


def test_bytes_damaged_on_the_way_from_s3_never_reach_gcs(gcs, script, url):
    tffs.write_bytes(url, LARGE)
    script.alter("GetObject", lambda status, headers, body: (status, headers, body[::-1]))
    with pytest.raises(errors.DataLossError):
        tffs.copy(url, "gs://b/k")
    assert not tffs.exists("gs://b/k")
