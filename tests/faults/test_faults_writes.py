"""Writes."""

import contextlib
import gc
import gzip
import io
import itertools
import mmap
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from faults.support import (
    KIB,
    LARGE,
    MIB,
    SMALL,
    data,
    interrupted,
    on_files_and_gcs,
    run_script,
    same,
    sizes,
    until,
    uploads,
    write_by,
)

import tffs
from tffs import errors
from tffs.kit.store import WriteSpec
from tffs.kit.store.uploading import MOST_PARTS, part_size
from tffs.testing.emulator import Fault

WRAPPERS = {
    "plain": lambda file: file,
    "closing": contextlib.closing,
    "text": lambda file: io.TextIOWrapper(file, "latin-1"),
    "buffered": io.BufferedWriter,
}


def fill(file, size):
    file.write(data(size).decode("latin-1") if isinstance(file, io.TextIOBase) else data(size))


@on_files_and_gcs
@sizes
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_w1_a_block_that_raises_publishes_nothing(root, size, wrapper):
    tffs.write_bytes(url := f"{root}/k", b"old")
    with pytest.raises(KeyboardInterrupt), WRAPPERS[wrapper](tffs.open(url, "wb")) as file:
        fill(file, size)
        raise KeyboardInterrupt
    del file
    assert (tffs.read_bytes(url), tffs.listdir(root)) == (b"old", ["k"])


@uploads
def test_w1_the_upload_is_cancelled(gcs, size, options):
    with (
        pytest.raises(RuntimeError),
        tffs.open("gs://b/k", "wb", **options) as file,
        gzip.open(file, "wb", compresslevel=0) as wrapped,
    ):
        wrapped.write(data(size))
        wrapped.flush()
        until(lambda: size == SMALL or gcs.open_uploads())
        raise RuntimeError
    assert (gcs.names("b"), gcs.open_uploads()) == ([], [])


@sizes
@pytest.mark.parametrize("wrapper", ["plain", "text", "buffered"])
def test_w1_a_dropped_file_is_aborted(gcs, size, wrapper):
    file = WRAPPERS[wrapper](tffs.open("gs://b/k", "wb"))
    fill(file, size)
    until(lambda: size == SMALL or gcs.open_uploads())
    del file
    until(lambda: not gcs.open_uploads())
    assert gcs.names("b") == []


def test_w1_files_dropped_in_a_cycle_are_aborted(gcs):
    cycle = [wrap(tffs.open("gs://b/k", "wb")) for wrap in WRAPPERS.values()]
    cycle += [tffs.open("gs://b/k", "w"), cycle]
    del cycle
    gc.collect()
    assert gcs.names("b") == []


def test_w1_files_left_open_at_exit_are_aborted(gcs):
    run_script(
        """
        import tffs
        small, large = tffs.open("gs://b/small", "w"), tffs.open("gs://b/large", "wb")
        small.write("half")
        large.write(bytes(9 << 20))
        tffs.exists("gs://b/large")
        """
    )
    assert (gcs.names("b"), gcs.open_uploads()) == ([], [])


def test_w1_a_close_in_a_handler_commits(gcs):
    file = tffs.open("gs://b/k", "w")
    try:
        raise RuntimeError
    except RuntimeError:
        file.write("report")
        file.close()
    assert gcs.get("b", "k") == b"report"


@pytest.mark.parametrize("mode", ["w", "wb"])
def test_w1_a_discard_is_logged_if_its_cause_may_go_unseen(gcs, caplog, mode):
    def lines():
        with tffs.open("gs://b/generator", mode):
            yield

    next(started := lines())
    started.close()
    with contextlib.suppress(KeyError), contextlib.closing(tffs.open("gs://b/swallowed", mode)):
        raise KeyError
    assert gcs.names("b") == []
    assert [message.partition(",")[0] for message in caplog.messages] == [
        "'gs://b/generator' was not written",
        "'gs://b/swallowed' was not written",
    ]


def test_w1_a_swallowed_write_error_does_not_publish_a_gap(gcs):
    gcs.inject(Fault(403, match="partNumber=1", times=1))
    file = tffs.open("gs://b/k", "wb")
    for _ in range(3):
        with contextlib.suppress(OSError):
            file.write(data(LARGE))
    with pytest.raises(PermissionError):
        file.close()
    assert (gcs.names("b"), gcs.open_uploads()) == ([], [])


@pytest.mark.parametrize("mode", ["wb", "xb"])
@pytest.mark.parametrize("writes", [(), (7, 5_250_002), (7, LARGE), (8 * MIB,), (8 * MIB,) * 2])
def test_w2_flushes_and_boundaries_keep_the_content_exact(gcs, mode, writes):
    with tffs.open("gs://b/k", mode) as file:
        for size in writes:
            file.write(data(size))
            file.flush()
        assert gcs.names("b") == []
    assert same(gcs.get("b", "k"), b"".join(map(data, writes)))
    ragged = [put for put in gcs.requests("PUT") if put.body_size % (256 * KIB)]
    assert len(ragged) <= 1


@pytest.mark.parametrize("skip", [0, 1], ids=["first-chunk", "last-chunk"])
@pytest.mark.parametrize(
    ("action", "at"),
    [("keep-less", None), ("keep-less", 0), ("cut-request", None), ("reset", None), (503, None)],
)
def test_w3_a_partly_kept_chunk_is_resumed(gcs, action, at, skip):
    gcs.inject(Fault(action, method="PUT", at=at, skip=skip, times=2))
    tffs.write_bytes("gs://b/k", data(LARGE), exclusive=True)
    assert gcs.stats().faults
    assert same(gcs.get("b", "k"), data(LARGE))


def test_w3_only_what_was_not_kept_is_sent_again(gcs):
    gcs.inject(Fault("cut-request", method="PUT", at=MIB, times=1))
    tffs.write_bytes("gs://b/k", data(LARGE), exclusive=True)
    extents = [put.headers["content-range"] for put in gcs.requests("PUT")]
    assert extents[1:3] == ["bytes */*", f"bytes {MIB}-{8 * MIB - 1}/*"]


def test_w3_a_service_that_keeps_nothing_is_an_error(gcs):
    gcs.inject(Fault("keep-less", at=0, skip=1))
    with pytest.raises(errors.UnavailableError):
        tffs.write_bytes("gs://b/k", data(LARGE), exclusive=True)
    assert (gcs.names("b"), gcs.open_uploads()) == ([], [])


@sizes
def test_w3_bytes_damaged_on_the_way_up_are_sent_again(gcs, size):
    gcs.inject(Fault("corrupt-request", match="uploadType=multipart|partNumber", times=2))
    tffs.write_bytes("gs://b/k", data(size))
    assert same(gcs.get("b", "k"), data(size))


def test_w3_a_damaged_resumable_upload_replaces_nothing(gcs):
    version = gcs.put("b", "k", b"old")
    gcs.inject(Fault("corrupt-request", method="PUT", times=1))
    with pytest.raises(errors.DataLossError):
        tffs.write_bytes("gs://b/k", data(LARGE), if_version=version)
    assert gcs.get("b", "k") == b"old"


@sizes
def test_w4_an_append_adds_and_keeps_the_description(gcs, size):
    gcs.put("b", "log", b"a", content_type="text/x-log", metadata={"owner": "me"})
    with tffs.open("gs://b/log", "ab") as file:
        assert file.tell() == 1
        file.write(data(size))
    found = tffs.stat("gs://b/log")
    assert (found.content_type, found.metadata) == ("text/x-log", {"owner": "me"})
    assert same(gcs.get("b", "log"), b"a" + data(size))
    assert gcs.names("b") == ["log"]


@pytest.mark.parametrize(
    ("option", "field", "value"),
    [
        ("kms_key_name", "kmsKeyName", "projects/p/locations/l/keyRings/r/cryptoKeys/k"),
        ("storage_class", "storageClass", "NEARLINE"),
        ("custom_time", "customTime", "2020-01-02T03:04:05Z"),
    ],
)
def test_w4_an_append_keeps_how_the_object_is_stored(gcs, option, field, value):
    tffs.write_bytes("gs://b/log", b"a", **{option: value})
    with tffs.open("gs://b/log", "ab") as file:
        file.write(b"b")
    assert gcs.resource("b", "log").get(field, "").startswith(value)


@pytest.mark.parametrize("start", [b"a", None])
def test_w4_the_second_of_two_appenders_gets_an_error(gcs, start):
    if start:
        gcs.put("b", "log", start)
    first, second = tffs.open("gs://b/log", "ab"), tffs.open("gs://b/log", "ab")
    first.write(b"1")
    second.write(b"2")
    first.close()
    with pytest.raises((errors.AbortedError, FileExistsError)):
        second.close()
    assert (gcs.get("b", "log"), gcs.names("b")) == ((start or b"") + b"1", ["log"])


def test_w4_a_failed_look_up_is_not_taken_for_an_empty_file(gcs):
    gcs.put("b", "log", b"a")
    gcs.inject(Fault(503, method="GET", times=3))
    with tffs.open("gs://b/log", "a") as file:
        file.write("b")
    assert gcs.get("b", "log") == b"ab"


def test_w4_a_thousand_flushes_cost_no_traffic(gcs):
    gcs.seed("b", "log", 4 * MIB)
    with tffs.open("gs://b/log", "a") as file:
        for _ in range(1000):
            print("line", file=file, flush=True)
    assert gcs.get("b", "log")[4 * MIB :] == b"line\n" * 1000
    stats = gcs.stats()
    assert stats.requests <= 5 and stats.bytes_in + stats.bytes_out < 20 * KIB


@on_files_and_gcs
def test_w4_an_abort_keeps_what_sync_published(root):
    with pytest.raises(RuntimeError), tffs.open(f"{root}/log", "w") as file:
        file.write("synced")
        file.sync()
        file.write("lost")
        file.flush()
        raise RuntimeError
    assert tffs.read_bytes(f"{root}/log") == b"synced"


def test_w5_one_huge_write_is_sliced(gcs):
    gcs.create_bucket("void", discard_data=True)
    with mmap.mmap(-1, 64 * MIB + 1) as zeros, tffs.open("gs://void/k", "wb") as file:
        assert file.write(zeros) == 64 * MIB + 1
    assert sorted(put.body_size for put in gcs.requests("PUT")) == [1] + [8 * MIB] * 8


@pytest.mark.parametrize("hint", [None, 1, 2**31 + 1, 100 << 30, 5 << 40])
def test_w5_parts_fit_the_limits_up_to_the_largest_object(hint):
    """A hint may be wrong: a file can grow while it is read."""
    spec = WriteSpec(size_hint=hint)
    parts = [part_size(number, spec) for number in range(1, MOST_PARTS + 1)]
    assert all(5 * MIB <= size <= 5 << 30 and size % (256 * KIB) == 0 for size in parts)
    assert sum(parts) >= (max(hint, 1 << 40) if hint else 5 << 40)


def test_w5_the_part_size_can_be_fixed(gcs):
    tffs.write_bytes("gs://b/k", data(11 * MIB), part_size=5 * MIB)
    assert sorted(put.body_size for put in gcs.requests("PUT")) == [MIB, 5 * MIB, 5 * MIB]


@pytest.mark.parametrize("overwrite", [True, False])
def test_w5_a_copy_returns_only_when_done(gcs, overwrite):
    gcs.create_bucket("far", rewrite_step=MIB)
    gcs.put("b", "k", data(3 * MIB + 1), cache_control="no-cache", metadata={"a": "1"})
    gcs.inject(Fault(503, match="rewriteToken", times=1))
    tffs.copy("gs://b/k", "gs://far/k", overwrite=overwrite)
    assert len(gcs.requests("POST", "rewriteTo")) == 5
    assert same(gcs.get("far", "k"), data(3 * MIB + 1))
    found = tffs.stat("gs://far/k")
    assert (found.metadata, found.details["cacheControl"]) == ({"a": "1"}, "no-cache")


@uploads
def test_w6_a_missing_bucket_is_named(gcs, size, options):
    with pytest.raises(FileNotFoundError, match=r"gs://nowhere/k.*bucket"):
        tffs.write_bytes("gs://nowhere/k", data(size), **options)


@pytest.mark.parametrize(
    ("size", "mode", "method", "match"),
    [
        (SMALL, "wb", "POST", ""),
        (LARGE, "wb", "POST", ""),
        (LARGE, "wb", "PUT", "partNumber=2"),
        (LARGE, "wb", "POST", "uploadId"),
        (LARGE, "xb", "PUT", "upload_id"),
        (SMALL, "ab", "POST", "compose"),
    ],
)
def test_w6_close_raises_the_cause_once_and_leaves_nothing(gcs, size, mode, method, match):
    gcs.put("b", "old", b"old")
    gcs.inject(Fault(403, method=method, match=match))
    file = tffs.open("gs://b/new" if mode == "xb" else "gs://b/old", mode)
    with pytest.raises(PermissionError, match="403"), file:
        file.write(data(size))
    gcs.clear_faults()
    file.close()
    assert (gcs.names("b"), gcs.get("b", "old"), gcs.open_uploads()) == (["old"], b"old", [])


def test_w6_an_error_inside_a_200_is_retried(gcs):
    gcs.inject(Fault("error-in-200", times=2))
    tffs.write_bytes("gs://b/k", data(LARGE))
    assert same(gcs.get("b", "k"), data(LARGE))


def test_w6_a_lasting_error_inside_a_200_is_raised(gcs):
    gcs.inject(Fault("error-in-200"))
    with pytest.raises(errors.UnavailableError, match="internal error"):
        tffs.write_bytes("gs://b/k", data(LARGE))
    assert (gcs.names("b"), gcs.open_uploads()) == ([], [])


@pytest.mark.parametrize("status", [400, 403, 404, 501])
def test_w6_a_refused_multipart_upload_goes_resumably(gcs, status):
    gcs.inject(Fault(status, match=r"\?uploads"))
    tffs.write_bytes("gs://b/k", data(LARGE))
    assert gcs.requests("POST", "uploadType=resumable")
    assert same(gcs.get("b", "k"), data(LARGE))


def test_w6_parts_go_in_parallel_and_no_listing_shows_them(gcs):
    gcs.inject(Fault("stall-headers", match="partNumber=1"))

    def while_the_first_part_waits():
        until(lambda: gcs.open_uploads()[0].size)
        assert tffs.listdir("gs://b") == []

    interrupted(gcs, lambda: tffs.write_bytes("gs://b/k", data(LARGE)), while_the_first_part_waits)
    assert same(gcs.get("b", "k"), data(LARGE))


@pytest.mark.parametrize("size", [0, SMALL, LARGE])
@pytest.mark.parametrize("route", ["open", "write_bytes", "put", "copy", "move"])
def test_w7_the_service_refuses_the_loser(gcs, tmp_path, route, size):
    """The rival sends the very same bytes, after any check made beforehand."""
    scratch, rival = tmp_path if route == "put" else "gs://b/scratch", []
    publishes = "ifGenerationMatch=0" if route in ("copy", "move") else "=multipart|upload_id"
    gcs.inject(Fault("stall-headers", match=publishes))
    with pytest.raises(FileExistsError):
        interrupted(
            gcs,
            lambda: write_by(route, "gs://b/lock", data(size), scratch, exclusive=True),
            lambda: rival.append(gcs.put("b", "lock", data(size))),
        )
    assert [int(gcs.resource("b", "lock")["generation"])] == rival
    assert len(gcs.names("b")) == 1 + (route in ("copy", "move"))


@on_files_and_gcs
def test_w7_exactly_one_of_many_racers_wins(root):
    start, numbers = threading.Barrier(8), itertools.count()

    def race(_):
        with contextlib.suppress(FileExistsError):
            with tffs.open(f"{root}/lock", "x") as file:
                file.write(mine := str(next(numbers)))
                start.wait()
            return mine

    with ThreadPoolExecutor(8) as pool:
        winners = list(filter(None, pool.map(race, range(8))))
    assert winners == [tffs.read_bytes(f"{root}/lock").decode()]
