import base64
import gzip
import hashlib

import google_crc32c
import pytest
from requests import Session

from tffs.testing.emulator import GcsEmulator, seeded_bytes

MEDIA = "/download/storage/v1/b/b/o/k?alt=media"
KEY = bytes(range(32))


def key_headers(key: bytes) -> dict[str, bytes]:
    return {
        "x-goog-encryption-algorithm": b"AES256",
        "x-goog-encryption-key": base64.b64encode(key),
        "x-goog-encryption-key-sha256": base64.b64encode(hashlib.sha256(key).digest()),
    }


@pytest.mark.parametrize(
    ("asked", "extent", "body"),
    [("1-2", "1-2", b"12"), ("3-", "3-4", b"34"), ("-2", "3-4", b"34"), ("4-99", "4-4", b"4")],
)
def test_range(gcs: GcsEmulator, api: Session, asked: str, extent: str, body: bytes) -> None:
    gcs.put("b", "k", b"01234")
    reply = api.get(MEDIA, headers={"Range": f"bytes={asked}"})
    assert (reply.status_code, reply.content) == (206, body)
    assert reply.headers["Content-Range"] == f"bytes {extent}/5"


@pytest.mark.parametrize(
    ("path", "asked", "hashes"),
    [
        (MEDIA, None, "crc32c=4waSgw==,md5=JfnnlDI7RTiF9RgfG2JNCw=="),
        (MEDIA, "bytes=0-", "crc32c=4waSgw=="),
        (MEDIA, "bytes=0-3", None),
        ("/b/k", "bytes=0-3", "crc32c=4waSgw==,md5=JfnnlDI7RTiF9RgfG2JNCw=="),
    ],
)
def test_hashes_sent(gcs: GcsEmulator, api: Session, path: str, asked: str, hashes: str) -> None:
    gcs.put("b", "k", b"123456789")
    assert api.get(path, headers={"Range": asked}).headers.get("x-goog-hash") == hashes


@pytest.mark.parametrize("size", [0, 5])
def test_range_past_the_end(gcs: GcsEmulator, api: Session, size: int) -> None:
    gcs.put("b", "k", bytes(size))
    reply = api.get(MEDIA, headers={"Range": f"bytes={size}-99"})
    assert (reply.status_code, reply.headers["Content-Range"]) == (416, f"bytes */{size}")


@pytest.mark.parametrize(("parameter", "status"), [("generation", 404), ("ifGenerationMatch", 412)])
def test_overwritten_version(gcs: GcsEmulator, api: Session, parameter: str, status: int) -> None:
    old = gcs.put("b", "k", b"old")
    gcs.put("b", "k", b"new")
    assert api.get(MEDIA, params={parameter: old}).status_code == status


def test_versioned_bucket_serves_old_versions(gcs: GcsEmulator, api: Session) -> None:
    gcs.create_bucket("v", versioned=True)
    old = gcs.put("v", "k", b"old")
    api.delete("/storage/v1/b/v/o/k")
    assert gcs.names("v") == []
    assert api.get(f"/storage/v1/b/v/o/k?alt=media&generation={old}").content == b"old"


def test_transcoding_ignores_the_range(gcs: GcsEmulator, api: Session) -> None:
    gcs.put("b", "k", gzip.compress(b"plain text"), content_encoding="gzip")
    reply = api.get(MEDIA, headers={"Range": "bytes=0-1"})
    assert (reply.status_code, reply.content) == (200, b"plain text")
    assert "Content-Length" not in reply.headers


@pytest.mark.parametrize(("accept", "cache"), [("gzip", None), ("identity", "no-transform")])
def test_stored_gzip_bytes(gcs: GcsEmulator, api: Session, accept: str, cache: str | None) -> None:
    gcs.put("b", "k", gzip.compress(b"text"), content_encoding="gzip", cache_control=cache)
    reply = api.get(MEDIA, headers={"Range": "bytes=0-1", "Accept-Encoding": accept}, stream=True)
    assert (reply.raw.read(), reply.headers["Content-Encoding"]) == (b"\x1f\x8b", "gzip")


@pytest.mark.parametrize(("stored", "sent"), [(KEY, None), (KEY, KEY[::-1]), (None, KEY)])
def test_wrong_key(gcs: GcsEmulator, api: Session, stored: bytes, sent: bytes) -> None:
    gcs.put("b", "k", b"x", encryption_key=stored)
    assert api.get(MEDIA, headers=key_headers(sent) if sent else {}).status_code == 400


def test_hashes_need_the_key(gcs: GcsEmulator, api: Session) -> None:
    gcs.put("b", "k", b"x", encryption_key=KEY)
    assert api.get("o/k", headers=key_headers(KEY)).json().keys() >= {"crc32c", "md5Hash"}
    assert api.get("o/k").json().keys().isdisjoint({"crc32c", "md5Hash"})


def test_seeded_object_wraps_round_the_pool(gcs: GcsEmulator, api: Session) -> None:
    gcs.seed("b", "k", 1 << 40)
    reply = api.get(MEDIA, headers={"Range": f"bytes={1 << 39}-{(1 << 39) + (33 << 20) - 1}"})
    assert reply.headers["x-goog-stored-content-length"] == str(1 << 40)
    assert reply.content == seeded_bytes("k", 33 << 20, offset=1 << 39)


def test_crc_of_a_seeded_object_that_repeats_the_pool(gcs: GcsEmulator) -> None:
    gcs.seed("b", "k", 100 << 20)
    crc = google_crc32c.value(seeded_bytes("k", 100 << 20))
    assert base64.b64decode(gcs.resource("b", "k")["crc32c"]) == crc.to_bytes(4, "big")


def test_head_has_no_body(gcs: GcsEmulator, api: Session) -> None:
    gcs.put("b", "k", b"abc")
    assert api.head("/b/k").headers["Content-Length"] == "3"
    assert api.get("/b/k").content == b"abc"
    assert gcs.stats().bytes_out == 3
