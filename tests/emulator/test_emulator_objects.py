import re

import pytest
from requests import Response, Session

from tffs.testing.emulator import Fault, GcsEmulator


def compose(api: Session, *names: str, **options: object) -> Response:
    return api.post("o/k/compose", json={"sourceObjects": [{"name": n} for n in names], **options})


def delete_in_batch(api: Session, *names: str) -> Response:
    calls = "".join(
        f"--x\r\nContent-Type: application/http\r\nContent-ID: <{name}>\r\n\r\n"
        f"DELETE /storage/v1/b/b/o/{name} HTTP/1.1\r\n\r\n"
        for name in names
    )
    headers = {"Content-Type": "multipart/mixed; boundary=x"}
    return api.post("/batch/storage/v1", calls + "--x--", headers=headers)


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("POST", "/upload/storage/v1/b/b/o?name=k&ifGenerationMatch=0"),
        ("POST", "/upload/storage/v1/b/b/o?name=k&uploadType=resumable&ifGenerationMatch=0"),
        ("DELETE", "o/k?ifGenerationMatch=1"),
        ("PATCH", "o/k?ifMetagenerationMatch=2"),
        ("POST", "o/k/compose?ifGenerationMatch=1"),
        ("POST", "o/s/rewriteTo/b/b/o/k?ifGenerationMatch=0"),
        ("POST", "o/s/rewriteTo/b/b/o/k?ifSourceGenerationMatch=1"),
        ("POST", "o/s/moveTo/o/k?ifGenerationMatch=0"),
        ("POST", "o/s/moveTo/o/k?ifSourceGenerationMatch=1"),
    ],
)
def test_failed_precondition(gcs: GcsEmulator, api: Session, method: str, path: str) -> None:
    gcs.seed("b", ["k", "s"])
    before = api.get("o").json()
    assert api.request(method, path, json={"sourceObjects": [{"name": "s"}]}).status_code == 412
    assert api.get("o").json() == before


def test_deleting_a_stale_generation_spares_the_live_one(gcs: GcsEmulator, api: Session) -> None:
    old = gcs.put("b", "k")
    gcs.put("b", "k")
    assert (api.delete(f"o/k?generation={old}").status_code, gcs.names("b")) == (404, ["k"])


def test_held_object_cannot_be_deleted(gcs: GcsEmulator, api: Session) -> None:
    gcs.put("b", "k")
    api.patch("o/k", json={"temporaryHold": True})
    assert api.delete("o/k").status_code == 403


def test_composite_inherits_nothing_and_has_no_md5(gcs: GcsEmulator, api: Session) -> None:
    gcs.put("b", "s", b"x", metadata={"a": "1"})
    resource = compose(api, "s", "s").json()
    assert resource["componentCount"] == 2
    assert resource.keys().isdisjoint({"md5Hash", "metadata"})


@pytest.mark.parametrize(("count", "status"), [(0, 400), (32, 200), (33, 400)])
def test_compose_source_limit(gcs: GcsEmulator, api: Session, count: int, status: int) -> None:
    gcs.put("b", "s")
    assert compose(api, *["s"] * count).status_code == status


def test_compose_deletes_its_sources_but_not_its_result(gcs: GcsEmulator, api: Session) -> None:
    gcs.put("b", "k", b"a")
    gcs.put("b", "tail", b"b")
    compose(api, "k", "tail", deleteSourceObjects=True)
    assert (gcs.names("b"), gcs.get("b", "k")) == (["k"], b"ab")


def test_rewrite_with_metadata_replaces_all_of_it(gcs: GcsEmulator, api: Session) -> None:
    gcs.put("b", "s", metadata={"a": "1"})
    resource = api.post("o/s/rewriteTo/b/b/o/k", json={"contentType": "a/b"}).json()["resource"]
    assert (resource["contentType"], resource.get("metadata")) == ("a/b", None)


def test_move_onto_itself_is_refused(gcs: GcsEmulator, api: Session) -> None:
    gcs.put("b", "k")
    assert (api.post("o/k/moveTo/o/k").status_code, gcs.names("b")) == (400, ["k"])


def test_unencoded_slash_is_not_read_as_absence(gcs: GcsEmulator, api: Session) -> None:
    gcs.put("b", "d/k")
    assert api.get("o/d/k").status_code == 400


def test_batch_calls_have_their_own_statuses(gcs: GcsEmulator, api: Session) -> None:
    gcs.seed("b", ["good", "unlucky"])
    gcs.inject(Fault(503, match="/unlucky"))
    reply = delete_in_batch(api, "good", "unlucky", "absent")
    statuses = dict(re.findall(r"<response-(\w+)>\s+HTTP/1.1 (\d+)", reply.text))
    assert statuses == {"good": "204", "unlucky": "503", "absent": "404"}
    assert (reply.status_code, gcs.names("b")) == (200, ["unlucky"])


def test_batch_limit(api: Session) -> None:
    assert delete_in_batch(api, *map(str, range(101))).status_code == 400
