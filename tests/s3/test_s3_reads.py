"""Reads: of one version, and checked by whichever checksum is sound."""

import base64
import hashlib
import random
import zlib

import google_crc32c
import pytest
from awscrt.checksums import crc64nvme

import tffs
from tffs import errors

SMALL, LARGE = b"0123456789", random.Random(0).randbytes(3 << 20)
SIZES = pytest.mark.parametrize("data", [SMALL, LARGE], ids=["small", "large"])
CHECKSUMS = {
    "crc32c": lambda data: google_crc32c.value(data).to_bytes(4),
    "crc32": lambda data: zlib.crc32(data).to_bytes(4),
    "crc64nvme": lambda data: crc64nvme(data).to_bytes(8),
    "sha256": lambda data: hashlib.sha256(data).digest(),
    "sha1": lambda data: hashlib.sha1(data).digest(),
}
OF_PARTS = {"etag": f'"{"0" * 32}-2"'}


def stating(algorithm, data):
    if algorithm == "etag":
        return {"etag": f'"{hashlib.md5(data).hexdigest()}"'}
    value = base64.b64encode(CHECKSUMS[algorithm](data)).decode()
    return {f"x-amz-checksum-{algorithm}": value, "x-amz-checksum-type": "FULL_OBJECT", **OF_PARTS}


def serve(script, data, headers, *, on_ranges="whole"):
    """An object whose checksum comes with a HEAD, and with `whole` ranges, `all` or `none`."""
    plain = {name: value for name, value in headers.items() if "checksum" not in name}

    def get(request):
        first, _, last = request.headers["range"].removeprefix("bytes=").partition("-")
        body = data[int(first) : int(last) + 1]
        states = on_ranges == "all" or (on_ranges == "whole" and body == data)
        extent = f"bytes {first}-{int(first) + len(body) - 1}/{len(data)}"
        return 206, (headers if states else plain) | {"content-range": extent}, body

    script.always("GetObject", get)
    script.always("HeadObject", (200, headers, data))


def stream(url):
    with tffs.open(url, "rb") as file:
        return b"".join(iter(lambda: file.read(300_000), b""))


@SIZES
@pytest.mark.parametrize("algorithm", [*CHECKSUMS, "etag"])
class TestEachChecksum:
    def test_sound_bytes_pass(self, script, url, data, algorithm):
        serve(script, data, stating(algorithm, data))
        assert stream(url) == data

    def test_a_flipped_bit_is_caught(self, script, url, data, algorithm):
        serve(script, bytes([data[0] ^ 1]) + data[1:], stating(algorithm, data))
        with pytest.raises(errors.DataLossError):
            stream(url)


@pytest.mark.parametrize("algorithm", ["crc32c", "crc64nvme", "etag"])
def test_a_small_verified_read_is_one_request(script, url, algorithm):
    serve(script, SMALL, stating(algorithm, SMALL))
    assert tffs.read_bytes(url) == SMALL
    assert len(script.log) == 1


@pytest.mark.parametrize("algorithm", ["crc32c", "crc32"])
def test_a_checksum_that_ranges_lack_is_asked_for(script, url, algorithm):
    serve(script, b"damaged", stating(algorithm, SMALL), on_ranges="none")
    with pytest.raises(errors.DataLossError):
        tffs.read_bytes(url)


@SIZES
@pytest.mark.parametrize(
    "headers",
    [
        {"x-amz-checksum-crc32c": "AAAAAA==-2", **OF_PARTS},
        {"x-amz-checksum-crc32c": "AAAAAA==", **OF_PARTS},
        {"x-amz-checksum-crc32": "AAAAAA==", "x-amz-checksum-type": "COMPOSITE", **OF_PARTS},
        {"etag": f'"{"0" * 32}"', "x-amz-server-side-encryption": "aws:kms"},
    ],
    ids=["composite", "composite-without-suffix", "composite-by-type", "kms-etag"],
)
def test_what_is_no_checksum_of_the_whole_is_not_compared(script, url, data, headers):
    serve(script, data, headers, on_ranges="all")
    assert stream(url) == data
    assert tffs.stat(url).crc32c is None


def test_a_checksum_on_a_partial_reply_is_not_taken_for_the_whole(script, url):
    script.on("HeadObject", (200, stating("crc32c", LARGE), LARGE))
    serve(script, LARGE, stating("crc32c", LARGE[: 1 << 20]), on_ranges="all")
    assert stream(url) == LARGE


def test_etags_can_be_distrusted(script, url, monkeypatch):
    monkeypatch.setenv("AWS_RESPONSE_CHECKSUM_VALIDATION", "when_required")
    serve(script, SMALL, stating("etag", b"something else"))
    assert tffs.read_bytes(url) == SMALL


def test_a_large_object_from_another_client_passes_its_check(seaweed, signed_s3):
    seaweed.put_object(Bucket=signed_s3, Key="k", Body=LARGE * 4)
    assert tffs.read_bytes(f"s3://{signed_s3}/k") == LARGE * 4


def test_damage_that_passes_is_fetched_again(script, url):
    tffs.write_bytes(url, SMALL)
    script.alter("GetObject", lambda status, headers, body: (status, headers, body[::-1]), times=1)
    assert tffs.read_bytes(url) == SMALL


def test_a_reader_never_blends_two_versions(script, boto, s3, url):
    version = boto.put_object(Bucket=s3, Key="k", Body=LARGE)["ETag"]
    with tffs.open(url, "rb") as file:
        boto.put_object(Bucket=s3, Key="k", Body=LARGE[::-1])
        with pytest.raises(errors.AbortedError, match="changed"):
            file.read()
    assert script.seen("GetObject")[-1].headers["if-match"] == version


def test_a_past_version_is_read_by_its_id(boto, s3, url):
    boto.put_bucket_versioning(Bucket=s3, VersioningConfiguration={"Status": "Enabled"})
    old = boto.put_object(Bucket=s3, Key="k", Body=LARGE)
    tffs.write_bytes(url, b"new")
    stat = tffs.stat(url, version=old["VersionId"])
    assert (f'"{stat.version}"', stat.details["versionId"]) == (old["ETag"], old["VersionId"])
    assert tffs.read_bytes(url, version=old["VersionId"]) == LARGE


def test_stat_needs_no_right_to_decrypt(script, url):
    def only_plainly(request):
        asks = "x-amz-checksum-mode" in request.headers
        return (403, {}, b"") if asks else script.forward(request)

    tffs.write_bytes(url, SMALL, metadata={"a": "1"})
    script.always("HeadObject", only_plainly)
    assert tffs.stat(url).metadata == {"a": "1"}


def test_an_archived_object_says_what_to_do(url):
    tffs.write_bytes(url, SMALL, storage_class="GLACIER")
    with pytest.raises(errors.FailedPreconditionError, match="Restore the object"):
        tffs.read_bytes(url)


def test_a_refusal_is_never_absence(script, url):
    script.always("*", script.error(403, "AccessDenied"))
    with pytest.raises(errors.PermissionDeniedError):
        tffs.exists(url)
