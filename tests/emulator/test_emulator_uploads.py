import base64

import google_crc32c
import pytest
from requests import ConnectionError, Response, Session

from tffs.testing.emulator import EmulatorError, Fault, GcsEmulator, OpenUpload, seeded_bytes

UPLOAD = "/upload/storage/v1/b/b/o"
STEP = 256 << 10
DATA = seeded_bytes("data", 4 * STEP)
PART = seeded_bytes("part", 5 << 20)


def crc32c(data: bytes) -> str:
    return base64.b64encode(google_crc32c.value(data).to_bytes(4, "big")).decode()


def begin(api: Session, query: str = "", bucket: str = "b") -> str:
    reply = api.post(f"/upload/storage/v1/b/{bucket}/o?uploadType=resumable&name=k{query}")
    return reply.headers["Location"]


def send(api: Session, url: str, start: int, stop: int, total: int | str = "*") -> Response:
    extent = f"{start}-{stop - 1}" if stop > start else "*"
    return api.put(url, DATA[start:stop], headers={"Content-Range": f"bytes {extent}/{total}"})


def begin_parts(api: Session, bucket: str = "b", headers: dict[str, str] | None = None) -> str:
    text = api.post(f"/{bucket}/k?uploads", headers=headers).text
    return f"/{bucket}/k?uploadId=" + text.partition("<UploadId>")[2].partition("<")[0]


def put_parts(api: Session, url: str, *parts: bytes) -> str:
    """Upload the parts, and return the document that completes the upload."""
    listed = ""
    for number, part in enumerate(parts, 1):
        tag = api.put(f"{url}&partNumber={number}", part).headers["ETag"]
        listed += f"<Part><PartNumber>{number}</PartNumber><ETag>{tag}</ETag></Part>"
    return f"<CompleteMultipartUpload>{listed}</CompleteMultipartUpload>"


@pytest.mark.parametrize("claim", ["crc32c=AAAAAA==", "md5=AAAAAAAAAAAAAAAAAAAAAA=="])
def test_wrong_checksum_stores_nothing(gcs: GcsEmulator, api: Session, claim: str) -> None:
    reply = api.post(f"{UPLOAD}?name=k", b"x", headers={"X-Goog-Hash": claim})
    assert (reply.status_code, gcs.names("b")) == (400, [])


@pytest.mark.parametrize("name", [".", "..", "a\nb", "é" * 513, ".well-known/acme-challenge/x"])
def test_illegal_name(api: Session, name: str) -> None:
    assert api.post(UPLOAD, b"x", params={"name": name}).status_code == 400


def test_unaligned_chunk_is_cut_short(api: Session) -> None:
    reply = send(api, begin(api), 0, STEP + 7)
    assert (reply.status_code, reply.headers["Range"]) == (308, f"bytes=0-{STEP - 1}")


def test_status_query_commits_nothing(gcs: GcsEmulator, api: Session) -> None:
    url = begin(api)
    send(api, url, 0, STEP)
    assert send(api, url, 0, 0).headers["Range"] == f"bytes=0-{STEP - 1}"
    assert (gcs.names("b"), gcs.open_uploads()) == ([], [OpenUpload("resumable", "b", "k", STEP)])


def test_resent_bytes_are_ignored(gcs: GcsEmulator, api: Session) -> None:
    url = begin(api)
    send(api, url, 0, 2 * STEP)
    reply = send(api, url, STEP, 3 * STEP + 1, 3 * STEP + 1)
    assert gcs.get("b", "k") == DATA[: 3 * STEP + 1]
    assert reply.json()["crc32c"] == crc32c(DATA[: 3 * STEP + 1])


def test_gap_is_503(api: Session) -> None:
    assert send(api, begin(api), STEP, 2 * STEP).status_code == 503


def test_body_must_match_its_range(api: Session) -> None:
    assert api.put(begin(api), b"x", headers={"Content-Range": "bytes 0-4/5"}).status_code == 400


def test_finished_upload_answers_any_chunk(api: Session) -> None:
    url = begin(api)
    send(api, url, 0, 5, 5)
    assert send(api, url, 5, 9, 9).json()["size"] == "5"


def test_cancelled_upload_stays_cancelled(gcs: GcsEmulator, api: Session) -> None:
    url = begin(api)
    assert [api.delete(url).status_code, send(api, url, 0, 5, 5).status_code] == [499, 499]
    assert gcs.names("b") == gcs.open_uploads() == []


def test_precondition_is_checked_at_the_last_chunk(gcs: GcsEmulator, api: Session) -> None:
    url = begin(api, "&ifGenerationMatch=0")
    gcs.put("b", "k", b"rival")
    assert send(api, url, 0, 5, 5).status_code == 412
    assert gcs.get("b", "k") == b"rival"


def test_checksum_is_checked_at_the_last_chunk(gcs: GcsEmulator, api: Session) -> None:
    reply = api.put(begin(api), b"x", headers={"X-Goog-Hash": f"crc32c={crc32c(b'y')}"})
    assert (reply.status_code, gcs.names("b")) == (400, [])


@pytest.mark.parametrize(("at", "kept"), [(None, f"bytes=0-{STEP - 1}"), (0, None)])
def test_keep_less(gcs: GcsEmulator, api: Session, at: int | None, kept: str | None) -> None:
    gcs.inject(Fault("keep-less", times=1, at=at))
    reply = send(api, begin(api), 0, len(DATA), len(DATA))
    assert (reply.status_code, reply.headers.get("Range")) == (308, kept)


def test_link_drops_within_a_chunk(gcs: GcsEmulator, api: Session) -> None:
    gcs.inject(Fault("cut-request", at=2 * STEP + 9))
    with pytest.raises(ConnectionError):
        send(api, begin(api), 0, len(DATA))
    assert gcs.open_uploads()[0].size == 2 * STEP


def test_multipart_object_has_a_crc_and_no_md5(gcs: GcsEmulator, api: Session) -> None:
    url = begin_parts(api)
    api.post(url, put_parts(api, url, PART, b"tail"))
    resource = gcs.resource("b", "k")
    assert (resource["crc32c"], resource.get("md5Hash")) == (crc32c(PART + b"tail"), None)


def test_multipart_ignores_preconditions(gcs: GcsEmulator, api: Session) -> None:
    gcs.put("b", "k", b"old")
    absent = {"x-goog-if-generation-match": "0"}
    url = begin_parts(api, headers=absent)
    api.post(url, put_parts(api, url, b"new"), headers=absent)
    assert gcs.get("b", "k") == b"new"


def test_small_inner_part_is_refused(api: Session) -> None:
    url = begin_parts(api)
    assert "EntityTooSmall" in api.post(url, put_parts(api, url, b"a", b"b")).text


def test_replaced_part_is_refused(api: Session) -> None:
    url = begin_parts(api)
    stale = put_parts(api, url, b"a")
    put_parts(api, url, b"b")
    assert "InvalidPart" in api.post(url, stale).text


def test_part_checksum_is_enforced(api: Session) -> None:
    url = f"{begin_parts(api)}&partNumber=1"
    assert "BadDigest" in api.put(url, b"x", headers={"x-goog-hash": "crc32c=AAAAAA=="}).text


def test_multipart_upload_is_open_until_aborted(gcs: GcsEmulator, api: Session) -> None:
    url = begin_parts(api)
    put_parts(api, url, b"abc")
    assert gcs.open_uploads() == [OpenUpload("multipart", "b", "k", 3)]
    assert (api.delete(url).status_code, gcs.open_uploads()) == (204, [])


def test_error_inside_a_200(gcs: GcsEmulator, api: Session) -> None:
    gcs.inject(Fault("error-in-200", times=1))
    url = begin_parts(api)
    reply = api.post(url, put_parts(api, url, b"x"))
    assert (reply.status_code, "<Error>" in reply.text, gcs.names("b")) == (200, True, [])


def test_discarding_bucket_keeps_size_and_crc(gcs: GcsEmulator, api: Session) -> None:
    gcs.create_bucket("sink", discard_data=True)
    url = begin_parts(api, "sink")
    api.post(url, put_parts(api, url, PART, b"tail"))
    resource = gcs.resource("sink", "k")
    assert (int(resource["size"]), resource["crc32c"]) == (len(PART) + 4, crc32c(PART + b"tail"))
    with pytest.raises(EmulatorError, match="discarded"):
        gcs.get("sink", "k")
