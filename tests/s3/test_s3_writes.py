"""Uploads, conditions and appends."""

import base64
import hashlib
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import google_crc32c
import pytest

import tffs
from tffs import errors

MIB = 1 << 20
LARGE = random.Random(0).randbytes(8 * MIB + 5)
SIZES = pytest.mark.parametrize(
    ("data", "commit"),
    [(b"", "PutObject"), (b"small", "PutObject"), (LARGE, "CompleteMultipartUpload")],
    ids=["empty", "small", "large"],
)


def crc32c(data):
    return base64.b64encode(google_crc32c.value(data).to_bytes(4)).decode()


def append(url, data):
    with tffs.open(url, "ab") as file:
        file.write(data)


@SIZES
def test_an_upload_carries_the_whole_crc32c(script, url, stored, data, commit):
    tffs.write_bytes(url, data)
    assert script.seen(commit)[0].headers["x-amz-checksum-crc32c"] == crc32c(data)
    assert stored() == data
    assert tffs.stat(url).crc32c == google_crc32c.value(data)


def test_each_part_carries_its_own_crc32c(script, url):
    tffs.write_bytes(url, LARGE)
    assert script.seen("CreateMultipartUpload")[0].headers["x-amz-checksum-type"] == "FULL_OBJECT"
    parts = script.seen("UploadPart")
    assert [part.headers["x-amz-checksum-crc32c"] for part in parts] == [
        crc32c(part.body) for part in parts
    ]
    assert len(parts) == 2


def test_an_md5_goes_along_until_the_service_shows_that_it_checks_crc32c(script, url):
    script.on("PutObject", (200, {"etag": '"ignored-the-crc"'}, b""))
    for _ in range(3):
        tffs.write_bytes(url, b"data")
    md5 = base64.b64encode(hashlib.md5(b"data").digest()).decode()
    assert [put.headers.get("content-md5") for put in script.log] == [md5, md5, None]


def test_a_service_that_takes_only_one_checksum_gets_the_crc32c(script, url, stored):
    refusal = script.error(400, "InvalidRequest")
    script.always("*", lambda r: refusal if "content-md5" in r.headers else script.forward(r))
    tffs.write_bytes(url, b"data")
    assert stored() == b"data"


@SIZES
def test_crc32c_can_be_turned_off_for_md5(script, url, stored, monkeypatch, data, commit):
    monkeypatch.setenv("AWS_REQUEST_CHECKSUM_CALCULATION", "when_required")
    tffs.write_bytes(url, data)
    assert not [name for request in script.log for name in request.headers if "checksum" in name]
    assert all("content-md5" in r.headers for r in script.log if r.method == "PUT")
    assert stored() == data


def test_flushes_do_not_make_small_parts(script, url, stored):
    with tffs.open(url, "wb", part_size=5 * MIB) as file:
        for piece in (LARGE[:7], LARGE[7:5_250_009]):
            file.write(piece)
            file.flush()
    parts = sorted((p.query["partNumber"], len(p.body)) for p in script.seen("UploadPart"))
    assert parts == [("1", 5 * MIB), ("2", 5_250_009 - 5 * MIB)]
    assert stored() == LARGE[:5_250_009]


def test_an_exact_multiple_has_no_empty_part(script, url):
    with tffs.open(url, "wb", part_size=5 * MIB) as file:
        file.write(bytes(10 * MIB))
    assert [len(part.body) for part in script.seen("UploadPart")] == [5 * MIB] * 2


def test_an_exception_aborts_the_upload(url, leftovers):
    with pytest.raises(ZeroDivisionError), tffs.open(url, "wb") as file:
        file.write(LARGE + LARGE)
        raise ZeroDivisionError
    assert leftovers() == []


@pytest.mark.parametrize(
    ("op", "status"),
    [("CreateMultipartUpload", 403), ("UploadPart", 403), ("CompleteMultipartUpload", 200)],
)
def test_a_refused_upload_raises_the_cause_and_leaves_nothing(script, url, leftovers, op, status):
    script.always(op, script.error(status, "AccessDenied"))
    with pytest.raises(errors.PermissionDeniedError, match=f"AccessDenied.*HTTP {status}"):
        tffs.write_bytes(url, LARGE)
    assert leftovers() == []


@SIZES
def test_a_missing_bucket_is_named(s3, data, commit):
    with pytest.raises(errors.NotFoundError, match="bucket does not exist"):
        tffs.write_bytes("s3://no-such-bucket/k", data)


@pytest.mark.parametrize(
    "body", [b" \n<Error><Code>InternalError</Code></Error>", b"  ", b"<Complete", b"<html/>"]
)
def test_a_200_that_confirms_nothing_is_retried(script, url, stored, body):
    script.on("CompleteMultipartUpload", (200, {}, body))
    tffs.write_bytes(url, LARGE)
    assert stored() == LARGE


@pytest.mark.parametrize(
    ("status", "code"),
    [(400, "BadDigest"), (400, "RequestTimeout"), (503, "SlowDown"), (200, "InternalError")],
)
def test_a_passing_refusal_is_retried(script, url, stored, status, code):
    script.on("PutObject", script.error(status, code))
    tffs.write_bytes(url, b"data")
    assert stored() == b"data"


def test_retries_can_be_limited(script, url):
    script.always("PutObject", script.error(503, "SlowDown"))
    with pytest.raises(errors.UnavailableError, match="SlowDown"):
        tffs.filesystem("s3", retries=1).write_bytes(url, b"data")
    assert len(script.log) == 2


@SIZES
def test_the_service_enforces_exclusive_creation(script, boto, s3, url, leftovers, data, commit):
    def rival_first(request):
        boto.put_object(Bucket=s3, Key="k", Body=b"rival")
        return script.forward(request)

    script.on(commit, rival_first)
    with pytest.raises(errors.AlreadyExistsError):
        tffs.write_bytes(url, data, exclusive=True)
    assert (tffs.read_bytes(url), leftovers()) == (b"rival", ["k"])


@pytest.mark.parametrize("data", [b"", LARGE], ids=["empty", "large"])
def test_one_of_two_racers_wins(signed_s3, data):
    barrier = threading.Barrier(2)

    def race(_):
        try:
            with tffs.open(f"s3://{signed_s3}/lock", "xb") as file:
                file.write(data)
                barrier.wait(60)
        except errors.AlreadyExistsError:
            return "lost"
        return "won"

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(race, range(2))) == ["lost", "won"]


@SIZES
def test_a_conflict_is_retried(script, url, stored, data, commit):
    script.on(commit, script.error(409, "ConditionalRequestConflict"))
    tffs.write_bytes(url, data, exclusive=True)
    assert stored() == data


@pytest.mark.parametrize(
    ("rival", "error"), [(True, errors.AlreadyExistsError), (False, errors.AbortedError)]
)
def test_a_conflict_that_spoils_an_upload_is_explained(script, url, leftovers, rival, error):
    if rival:
        tffs.write_bytes(url, b"rival")
    script.on("CompleteMultipartUpload", script.error(409, "ConditionalRequestConflict"))
    script.always("CompleteMultipartUpload", script.error(404, "NoSuchUpload"))
    with pytest.raises(error):
        tffs.write_bytes(url, LARGE, exclusive=True)
    assert "an upload" not in leftovers()


@SIZES
def test_a_create_whose_reply_is_lost_succeeds(script, url, stored, data, commit):
    script.lose_reply(commit)
    script.always("CompleteMultipartUpload", script.error(404, "NoSuchUpload"))
    tffs.write_bytes(url, data, exclusive=True)
    assert stored() == data


@pytest.mark.parametrize("change", [lambda url: tffs.write_bytes(url, b"newer"), tffs.remove])
def test_a_write_upon_a_version_that_has_gone_is_refused(url, change):
    tffs.write_bytes(url, b"old")
    version = tffs.stat(url).version
    change(url)
    with pytest.raises(errors.ConditionNotMetError):
        tffs.write_bytes(url, b"mine", if_version=version)


def test_an_append_to_a_large_object_sends_only_the_addition(script, url, stored, leftovers):
    tffs.write_bytes(url, LARGE)
    script.log.clear()
    append(url, b"tail")
    assert sum(len(request.body) for request in script.log) < 1000
    assert not script.seen("GetObject")
    assert (stored(), leftovers()) == (LARGE + b"tail", ["k"])


@pytest.mark.parametrize(
    ("base", "commit"),
    [(b"a", "PutObject"), (LARGE, "CompleteMultipartUpload")],
    ids=["small", "large"],
)
class TestAppend:
    def test_the_tags_are_kept(self, boto, s3, url, stored, base, commit):
        tags = [{"Key": "empty", "Value": ""}, {"Key": "keep for", "Value": "7 années+/="}]
        tffs.write_bytes(url, base)
        boto.put_object_tagging(Bucket=s3, Key="k", Tagging={"TagSet": tags})
        append(url, b"b")
        assert boto.get_object_tagging(Bucket=s3, Key="k")["TagSet"] == tags
        assert (stored() == base + b"b") is True

    def test_a_lost_reply_adds_nothing_twice(self, script, url, stored, base, commit):
        tffs.write_bytes(url, base)
        script.lose_reply(commit)
        script.always("CompleteMultipartUpload", script.error(404, "NoSuchUpload"))
        append(url, b"b")
        assert stored() == base + b"b"

    def test_a_conflict_starts_over(self, script, url, stored, leftovers, base, commit):
        tffs.write_bytes(url, base)
        script.on(commit, script.error(409, "ConditionalRequestConflict"), times=2)
        append(url, b"b")
        assert (stored(), leftovers()) == (base + b"b", ["k"])

    def test_another_writer_is_not_overwritten(self, signed_s3, base, commit):
        tffs.write_bytes(url := f"s3://{signed_s3}/k", base)
        with pytest.raises(errors.AbortedError), tffs.open(url, "ab") as file:
            file.write(b"mine")
            append(url, b"theirs")
        assert tffs.read_bytes(url) == base + b"theirs"

    def test_the_description_and_the_key_are_kept(self, boto, s3, url, base, commit):
        options = {"storage_class": "STANDARD_IA", "kms_key_id": "my-key", "cache_control": "no"}
        tffs.write_bytes(url, base, metadata={"a": "1"}, **options)
        append(url, b"b")
        found = boto.head_object(Bucket=s3, Key="k")
        kept = found["StorageClass"], found["SSEKMSKeyId"], found["CacheControl"]
        assert (kept, found["Metadata"]["a"]) == (tuple(options.values()), "1")


@pytest.mark.parametrize("value", ["", "é", "two  spaces", "日本語 " * 40 + "終", "a\xa0", "=?x?="])
def test_a_metadata_value_survives(request, value):
    bucket = request.getfixturevalue("signed_s3" if value else "s3")  # SeaweedFS drops empty ones.
    tffs.write_bytes(url := f"s3://{bucket}/k", b"", metadata={"note": value})
    assert tffs.stat(url).metadata == {"note": value}


@pytest.mark.parametrize(
    "metadata",
    [
        *({"k": value} for value in ("a\nb", " padded", "caf\udcc3", "=?UTF-8?B?w6k=?=")),
        {"clé": "v"},
        {"a b": "v"},
        {"Key": "1", "key": "2"},
    ],
)
def test_metadata_that_would_not_survive_is_refused(script, url, metadata):
    with pytest.raises(errors.InvalidArgumentError, match="metadata key"):
        tffs.write_bytes(url, b"", metadata=metadata)
    assert script.log == []


@pytest.mark.parametrize(
    ("sent", "meant"),
    [
        ("=?UTF-8?B?Y2Fmww==?= =?UTF-8?B?qQ==?=", "café"),
        ("=?UTF-8?Q?caf=C3=A9?=", "café"),
        ("=?UTF-8?B?Y2Fmww==?=", "=?UTF-8?B?Y2Fmww==?="),
    ],
    ids=["split", "quoted", "cut-short"],
)
def test_encoded_metadata_is_decoded_or_left_whole(boto, s3, url, sent, meant):
    boto.put_object(Bucket=s3, Key="k", Metadata={"note": sent})
    assert tffs.stat(url).metadata == {"note": meant}


def test_too_long_a_name_is_refused(s3):
    with pytest.raises(errors.InvalidArgumentError, match="1024 bytes"):
        tffs.write_bytes(f"s3://{s3}/{'é' * 513}", b"")
