import time

import pytest
import requests
from requests import Session

from tffs.testing.emulator import Action, Fault, GcsEmulator, Stats

MEDIA = "o/k?alt=media"
UPLOAD = "/upload/storage/v1/b/b/o?name=k"


def test_fault_selection(gcs: GcsEmulator, api: Session) -> None:
    gcs.inject(Fault(503, method="GET", match="d/k", skip=1, times=2))
    assert [api.delete("o/d%2Fk").status_code, api.get("o/other").status_code] == [404, 404]
    assert [api.get("o/d%2Fk").status_code for _ in range(4)] == [404, 503, 503, 404]


def test_chance(gcs: GcsEmulator, api: Session) -> None:
    gcs.inject(Fault(500, chance=0.5))
    assert 10 < sum(api.get("o").status_code == 500 for _ in range(50)) < 40


def test_misspelt_fault() -> None:
    with pytest.raises(ValueError, match="unknown fault 'rest'"):
        Fault("rest")  # type: ignore[arg-type]


def test_502_is_html(gcs: GcsEmulator, api: Session) -> None:
    gcs.inject(Fault(502))
    assert "<html>" in api.get("o").text


@pytest.mark.parametrize(
    ("action", "names"), [("reset", []), ("cut-request", []), ("lost-reply", ["k"]), ("cut", ["k"])]
)
def test_broken_link(gcs: GcsEmulator, api: Session, action: Action, names: list[str]) -> None:
    gcs.inject(Fault(action))
    with pytest.raises(requests.RequestException):
        api.post(UPLOAD, b"x")
    assert gcs.names("b") == names


def test_cut_position(gcs: GcsEmulator, api: Session) -> None:
    gcs.put("b", "k", b"0123456789")
    gcs.inject(Fault("cut", at=3))
    body = api.get(MEDIA, stream=True).raw
    body.enforce_content_length = False
    assert body.read(10) == b"012"


def test_corrupt_reply(gcs: GcsEmulator, api: Session) -> None:
    gcs.put("b", "k", b"0000")
    gcs.inject(Fault("corrupt", at=1, times=1))
    assert [api.get(MEDIA).content for _ in range(2)] == [b"0100", b"0000"]


def test_corrupt_request_spares_the_framing(gcs: GcsEmulator, api: Session) -> None:
    gcs.inject(Fault("corrupt-request"))
    body = b"--x\r\nA: b\r\n\r\n{}\r\n--x\r\nA: b\r\n\r\n0000\r\n--x--\r\n"
    headers = {"Content-Type": "multipart/related; boundary=x"}
    api.post(f"{UPLOAD}&uploadType=multipart", body, headers=headers)
    assert gcs.get("b", "k") == b"0001"


def test_ignored_range(gcs: GcsEmulator, api: Session) -> None:
    gcs.put("b", "k", b"0123")
    gcs.inject(Fault("ignore-range"))
    reply = api.get(MEDIA, headers={"Range": "bytes=2-"})
    assert (reply.status_code, reply.content) == (200, b"0123")


def test_stall_before_headers(gcs: GcsEmulator, api: Session) -> None:
    gcs.inject(Fault("stall-headers"))
    with pytest.raises(requests.ReadTimeout):
        api.post(UPLOAD, b"x", timeout=0.1)
    assert (gcs.names("b"), gcs.requests()[0].status) == ([], None)


def test_stalled_body_goes_on_when_cleared(gcs: GcsEmulator, api: Session) -> None:
    gcs.put("b", "k", b"0123")
    gcs.inject(Fault("stall"))
    body = api.get(MEDIA, stream=True).raw
    assert (body.read(2), gcs.stats().bytes_out) == (b"01", 2)
    gcs.clear_faults()
    assert body.read() == b"23"


def test_timed_stall(gcs: GcsEmulator, api: Session) -> None:
    gcs.inject(Fault("stall-headers", seconds=0.1))
    assert api.get("o").elapsed.total_seconds() > 0.09


def test_request_rate(gcs: GcsEmulator, api: Session) -> None:
    gcs.set_limits(requests_per_second=0.01)
    assert [api.get("o").status_code for _ in range(3)] == [200, 429, 429]
    assert gcs.stats().throttled == 2


def test_write_rate_is_per_object(gcs: GcsEmulator, api: Session) -> None:
    gcs.set_limits(write_interval=60)
    assert [api.post(UPLOAD + end).status_code for end in ("1", "2", "1")] == [200, 200, 429]


@pytest.mark.parametrize(
    ("network", "path"),
    [
        ({"latency": 0.1}, "o"),
        ({"latency": 0.004, "tail_chance": 1}, "o"),
        ({"list_entry_cost": 0.1}, "o"),
        ({"bandwidth": 10e6}, MEDIA),
    ],
)
def test_network_delay(
    gcs: GcsEmulator, api: Session, network: dict[str, float], path: str
) -> None:
    gcs.put("b", "k", bytes(1_000_000))
    gcs.set_network(**network)
    began = time.monotonic()
    api.get(path)
    assert time.monotonic() - began > 0.09


def test_upload_bandwidth(gcs: GcsEmulator, api: Session) -> None:
    gcs.set_network(bandwidth=10e6)
    assert api.post(UPLOAD, bytes(1_000_000)).elapsed.total_seconds() > 0.09


def test_counters(gcs: GcsEmulator, api: Session) -> None:
    api.put("/b/k", b"abc")
    api.get(MEDIA)
    assert gcs.stats() == Stats(requests=2, bytes_in=3, bytes_out=3, connections=1)
    gcs.clear_stats()
    assert (gcs.stats(), gcs.requests()) == (Stats(), [])


def test_request_log(gcs: GcsEmulator, api: Session) -> None:
    api.get("o")
    api.delete("o/k", headers={"X-Mark": "1"})
    [entry] = gcs.requests("DELETE")
    assert (entry.target, entry.headers["x-mark"], entry.status) == (
        "/storage/v1/b/b/o/k",
        "1",
        404,
    )
