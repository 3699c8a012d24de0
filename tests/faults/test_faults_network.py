"""The network, and retries."""

import asyncio
import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from faults.support import KIB, LARGE, MIB, data, interrupted, same, uploads, write_by

import tffs
from tffs import errors
from tffs.kit.retry import Retry
from tffs.testing.emulator import Fault, seeded_bytes

PASSING = (408, 429, 500, 502, 503, 504, "reset")


def append(url, content):
    with tffs.open(url, "ab") as file:
        file.write(content)


# Each kind of request: how to match it, a call that sends it, and the objects that then exist.
KINDS = {
    "read": ("GET", "alt=media", lambda: tffs.read_bytes("gs://p/d/1"), "123"),
    "stat": ("GET", "o/d", lambda: tffs.stat("gs://p/d/1"), "123"),
    "page": ("GET", "pageToken", lambda: tffs.copy("gs://p/d", "gs://b", recursive=True), "123"),
    "put": ("POST", "=multipart", lambda: tffs.write_bytes("gs://p/d/4", b"x"), "1234"),
    "copy": ("POST", "rewriteTo", lambda: tffs.copy("gs://p/d/1", "gs://p/d/4"), "1234"),
    "move": ("POST", "moveTo|rewriteTo", lambda: tffs.move("gs://p/d/1", "gs://p/d/4"), "234"),
    "compose": ("POST", "compose", lambda: append("gs://p/d/1", b"x"), "123"),
    "delete": ("DELETE", "", lambda: tffs.remove("gs://p/d/1"), "23"),
    "batch": ("POST", "^/batch", lambda: tffs.remove("gs://p/d", recursive=True), ""),
}


@pytest.fixture(params=KINDS)
def kind(request, gcs):
    gcs.create_bucket("p", page_size=2)
    gcs.seed("p", ["d/1", "d/2", "d/3"], 5)
    return KINDS[request.param]


def test_t1_every_request_is_retried(gcs, kind):
    method, match, call, left = kind
    gcs.inject(*(Fault(action, method=method, match=match, times=1) for action in PASSING))
    call()
    assert gcs.stats().faults == len(PASSING)
    assert gcs.names("p") == [f"d/{name}" for name in left]


def test_t1_a_lasting_error_fails_at_once(gcs, kind):
    method, match, call, _ = kind
    # Not 401 or 403: a caller who is denied one request may still get there by another.
    gcs.inject(Fault(402, method=method, match=match))
    with pytest.raises(errors.UnknownError, match=r"gs://p/d.*HTTP 402"):
        call()
    assert gcs.stats().faults == 1


def test_t1_retries_are_bounded(gcs, kind):
    method, match, call, _ = kind
    gcs.inject(Fault(502, method=method, match=match))
    with pytest.raises(errors.UnavailableError, match=r"gs://p/d.*HTTP 502.*9 tries") as caught:
        call()
    assert gcs.stats().faults == 9
    assert "<" not in str(caught.value)


@pytest.mark.parametrize(
    ("match", "exclusive"),
    [
        (r"\?uploads", False),
        ("partNumber=2", False),
        (r"\?uploadId", False),
        ("resumable&ifGenerationMatch", True),
        ("upload_id", True),
    ],
)
def test_t1_every_step_of_a_large_upload_is_retried(gcs, match, exclusive):
    gcs.inject(*(Fault(action, match=match, times=1) for action in PASSING))
    tffs.write_bytes("gs://b/k", data(LARGE), exclusive=exclusive)
    assert gcs.stats().faults == len(PASSING)
    assert same(gcs.get("b", "k"), data(LARGE))


def test_t1_pauses_grow_are_capped_and_differ(monkeypatch):
    pauses = []

    async def note(seconds):
        pauses.append(seconds)

    async def pause_often():
        for failures in (0, 3, 30, 30):
            await Retry().pause(failures, OSError())

    monkeypatch.setattr(asyncio, "sleep", note)
    asyncio.run(pause_often())
    assert pauses[0] < pauses[1] < pauses[2] != pauses[3] <= 10


def test_t1_few_requests_are_throttled_under_a_rate_limit(gcs_emulator):
    gcs_emulator.create_bucket("b")
    gcs_emulator.seed("b", names := [str(number) for number in range(900)], 10)
    gcs_emulator.set_limits(requests_per_second=300)
    found = list(tffs.read_many(f"gs://b/{name}" for name in names))
    assert found == [seeded_bytes(name, 10) for name in names]
    stats = gcs_emulator.stats()
    assert stats.throttled < stats.requests / 3


def test_t2_stalls_time_out_and_are_retried(gcs):
    """All at once, since each takes seconds."""
    client = tffs.filesystem("gs", timeout=1, hedge=False)
    gcs.seed("b", ["before", "midway"], KIB)
    gcs.inject(
        Fault("stall-headers", match="before", times=1),
        Fault("stall", match="midway", at=1, times=1),
        Fault("stall-headers", method="POST", times=1),
    )
    with ThreadPoolExecutor() as pool:
        written = pool.submit(client.write_bytes, "gs://b/new", b"new")
        found = list(client.read_many(["gs://b/before", "gs://b/midway"]))
        written.result()
    assert found == [seeded_bytes("before", KIB), seeded_bytes("midway", KIB)]
    assert (gcs.get("b", "new"), gcs.stats().faults) == (b"new", 3)


def test_t2_a_slow_but_steady_transfer_is_left_alone(gcs):
    gcs.seed("b", "k", MIB)
    gcs.set_network(bandwidth=MIB / 2.2)
    found = tffs.filesystem("gs", timeout=1, hedge=False).read_bytes("gs://b/k")
    assert same(found, seeded_bytes("k", MIB))
    assert gcs.stats().requests == 1


def test_t3_a_lost_reply_is_seen_through(gcs, kind):
    method, match, call, left = kind
    gcs.inject(Fault("lost-reply", method=method, match=match, times=1))
    call()
    assert gcs.names("p") == [f"d/{name}" for name in left]


def test_t3_a_repeated_delete_spares_a_newer_object(gcs):
    gcs.put("b", "k", b"old")
    gcs.inject(Fault("lost-reply", method="DELETE", times=1))
    gcs.inject(Fault("stall-headers", method="DELETE"))
    interrupted(gcs, lambda: tffs.remove("gs://b/k"), lambda: gcs.put("b", "k", b"new"), 2)
    assert gcs.get("b", "k") == b"new"


@pytest.mark.parametrize("route", ["open", "put", "copy", "move"])
def test_t3_a_create_recognises_its_own_success(gcs, tmp_path, route):
    gcs.inject(Fault("lost-reply", match="ifGenerationMatch=0", times=1))
    write_by(route, "gs://b/k", b"x", tmp_path if route == "put" else "gs://b", exclusive=True)
    assert (gcs.stats().faults, gcs.get("b", "k")) == (1, b"x")


@uploads
def test_t3_an_upload_recognises_its_own_finish(gcs, size, options):
    gcs.inject(Fault("lost-reply", match=r"=multipart|\?uploadId", times=1))
    gcs.inject(Fault("lost-reply", match="upload_id", skip=1, times=1))
    tffs.write_bytes("gs://b/k", data(size), **options)
    assert same(gcs.get("b", "k"), data(size))
    assert (gcs.stats().faults, gcs.open_uploads()) == (1, [])


def test_t3_an_append_is_applied_once(gcs):
    gcs.put("b", "log", b"a")
    gcs.inject(Fault("lost-reply", match="compose", times=2))
    append("gs://b/log", b"b")
    assert (gcs.get("b", "log"), gcs.names("b")) == (b"ab", ["log"])


def test_t3_an_append_that_may_have_landed_is_not_said_to_have_failed(gcs):
    """Told that nothing was appended, a caller would append the same bytes again."""
    gcs.put("b", "log", b"a")
    gcs.inject(Fault("lost-reply", match="compose", times=1))
    gcs.inject(Fault("stall-headers", match="compose", times=1))
    with pytest.raises(errors.UnknownError, match="may"):
        interrupted(gcs, lambda: append("gs://b/log", b"b"), lambda: append("gs://b/log", b"c"), 2)
    assert gcs.get("b", "log") == b"abc"


def test_t3_a_repeated_finish_spares_a_newer_object(gcs):
    gcs.inject(Fault("lost-reply", match=r"\?uploadId", times=1))
    gcs.inject(Fault("stall-headers", match=r"\?uploadId", times=1))
    with contextlib.suppress(errors.UnknownError):
        interrupted(
            gcs,
            lambda: tffs.write_bytes("gs://b/k", data(LARGE)),
            lambda: gcs.put("b", "k", b"newer"),
            strikes=2,
        )
    assert gcs.get("b", "k") == b"newer"


@pytest.mark.parametrize(("action", "error"), [(403, PermissionError), (408, TimeoutError)])
def test_t4_one_failed_chunk_of_many_is_an_error(gcs, action, error):
    gcs.seed("b", names := [f"array/{number}" for number in range(100)], 8)
    gcs.inject(Fault(action, match="array/57"))
    found = []
    with pytest.raises(error, match="array/57"):
        found += tffs.read_many(f"gs://b/{name}" for name in names)
    assert len(found) == 57


@pytest.mark.parametrize("action", [401, 403, 500, "reset", "cut"])
@pytest.mark.parametrize(
    "call",
    [
        lambda: tffs.exists("gs://b/d/k"),
        lambda: tffs.exists("gs://b/d"),
        lambda: tffs.glob("gs://b/d/*"),
        lambda: tffs.glob("gs://b/d/k"),
        lambda: list(tffs.walk("gs://b/d")),
        lambda: tffs.remove("gs://b/d/k", missing_ok=True),
    ],
)
def test_t4_an_outage_is_never_absence(gcs, call, action):
    gcs.put("b", "d/k")
    gcs.inject(Fault(action))
    with pytest.raises(OSError) as caught:
        call()
    assert not isinstance(caught.value, FileNotFoundError)


def test_t4_a_missing_file_among_failures_does_not_hide_them(gcs, tmp_path):
    gcs.put("b", "denied")
    gcs.inject(Fault(403, match="denied.*alt=media"))
    with pytest.raises(PermissionError):
        tffs.copy(["gs://b/absent", "gs://b/denied"], tmp_path)
