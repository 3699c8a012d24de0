"""Reads and caches."""

import csv
import gzip
import io
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from faults.support import (
    KIB,
    LARGE,
    MIB,
    data,
    interrupted,
    on_files_and_gcs,
    read_by,
    reads,
    run_script,
    same,
    sizes,
    write_by,
)

import tffs
from tffs import errors
from tffs.testing.emulator import Fault, seeded_bytes

TEXT = b"".join(b"line %d\n" % (number % 7) for number in range(150_000))


@pytest.mark.parametrize("size", [0, LARGE])
@pytest.mark.parametrize("route", ["open", "write_bytes", "put", "copy", "move"])
def test_r1_every_change_shows_at_once(gcs, tmp_path, route, size):
    scratch = tmp_path if route == "put" else "gs://b/scratch"
    gcs.put("b", "d/old")
    assert tffs.listdir("gs://b/d") == ["old"]
    assert not tffs.exists("gs://b/d/new")
    for content in (data(size), b"second"):
        write_by(route, "gs://b/d/new/x", content, scratch)
        assert tffs.listdir("gs://b/d") == ["new", "old"]
        assert tffs.stat("gs://b/d/new/x").size == len(content)
        assert same(tffs.read_bytes("gs://b/d/new/x"), content)
    tffs.remove("gs://b/d/new/x")
    assert tffs.listdir("gs://b/d") == ["old"]
    assert not tffs.exists("gs://b/d/new")


@reads
@pytest.mark.parametrize("size", [KIB, 2 * MIB])
def test_r2_a_new_open_sees_another_clients_change(gcs, tmp_path, route, size):
    for content in (data(size), data(size, 1), data(size + 5, 1)):
        gcs.put("b", "checkpoint", content)
        assert same(read_by(route, "gs://b/checkpoint", tmp_path), content)


def test_r2_not_found_is_not_remembered(gcs):
    with pytest.raises(FileNotFoundError):
        tffs.open("gs://b/checkpoint")
    gcs.put("b", "checkpoint", b"back")
    assert tffs.read_bytes("gs://b/checkpoint") == b"back"


def test_r2_a_block_of_the_old_version_is_not_reused(gcs):
    for seed in (0, 1):
        gcs.put("b", "k", data(3 * MIB, seed))
        with tffs.open("gs://b/k", "rb") as file:
            file.seek(2 * MIB)
            assert file.read(10) == data(3 * MIB, seed)[2 * MIB :][:10]


@pytest.mark.parametrize("change", ["overwrite", "delete"])
def test_r3_a_change_under_a_reader_is_an_error(gcs, change):
    gcs.seed("b", "k", 40 * MIB)
    with tffs.open("gs://b/k", "rb") as file:
        file.read(KIB)
        gcs.seed("b", "k", 40 * MIB) if change == "overwrite" else gcs.delete("b", "k")
        with pytest.raises(errors.AbortedError, match="changed"):
            file.read()


def test_r3_a_versioned_bucket_goes_on_serving_the_open_version(gcs):
    gcs.create_bucket("v", versioned=True)
    gcs.put("v", "k", data(3 * MIB))
    with tffs.open("gs://v/k", "rb") as file:
        head = file.read(KIB)
        gcs.put("v", "k", data(3 * MIB, 1))
        assert same(head + file.read(), data(3 * MIB))


@reads
def test_r3_slices_and_their_retries_never_blend_versions(gcs, tmp_path, route):
    gcs.put("b", "k", data(LARGE))
    later = "alt=media.*generation="
    gcs.inject(Fault("cut", match=later, times=1), Fault("stall-headers", match=later))
    with pytest.raises(errors.AbortedError, match="changed"):
        interrupted(
            gcs,
            lambda: read_by(route, "gs://b/k", tmp_path),
            lambda: gcs.put("b", "k", data(LARGE, 1)),
            strikes=2,
        )
    assert not list(tmp_path.iterdir())


def test_r3_a_source_replaced_during_a_copy_is_not_called_missing(gcs):
    gcs.put("b", "k", b"old")
    gcs.inject(Fault("stall-headers", match="rewriteTo"))
    with pytest.raises(errors.AbortedError, match="changed"):
        interrupted(
            gcs, lambda: tffs.copy("gs://b/k", "gs://b/c"), lambda: gcs.put("b", "k", b"new")
        )


@pytest.mark.parametrize("pattern", ["d/train-*", "**/train-0", "d/**"])
def test_r4_a_filtered_listing_leaves_no_trace(gcs, pattern):
    gcs.seed("b", ["d/train-0", "d/test-0"])
    assert "gs://b/d/train-0" in tffs.glob(f"gs://b/{pattern}")
    assert tffs.listdir("gs://b/d") == ["test-0", "train-0"]
    assert tffs.exists("gs://b/d/test-0")


@pytest.mark.parametrize("root", ["file", "gs", "gs-fake"], indirect=True)
@pytest.mark.parametrize("size", [0, 1, MIB - 1, MIB, MIB + 1])
def test_r5_ranges_are_slices(root, size):
    tffs.write_bytes(url := f"{root}/k", content := data(size))
    ranges = [(0, 0), (0, 3), (5, 2), (-4, None), (size, None), (size + 9**9, None), (-3, -1)]
    for start, stop in [*ranges, (max(size - 2, 0), 1 << 40), (-size - 9, 2)]:
        assert tffs.read_bytes(url, start, stop) == content[start:stop], (start, stop)
    with tffs.open(url, "rb") as file:
        for start in (size + 9**9, size, max(size - 1, 0), 0):
            file.seek(start)
            assert file.read(3) == content[start : start + 3]


@reads
@pytest.mark.parametrize("ignore_range", [False, True])
def test_r6_a_gzip_encoded_object_reads_as_its_content(gcs, tmp_path, route, ignore_range):
    gcs.put("b", "k", gzip.compress(TEXT), content_encoding="gzip")
    gcs.inject(Fault("ignore-range", chance=float(ignore_range)))
    assert same(read_by(route, "gs://b/k", tmp_path), TEXT)


@pytest.mark.parametrize("span", [(0, 10), (500_000, 500_010), (-4, None), (2 * MIB, None)])
def test_r6_ranges_are_of_the_content(gcs, span):
    gcs.put("b", "k", gzip.compress(TEXT), content_encoding="gzip")
    assert tffs.read_bytes("gs://b/k", *span) == TEXT[slice(*span)]


def test_r6_stat_and_raw_give_what_is_stored(gcs):
    gcs.put("b", "k", stored := gzip.compress(TEXT), content_encoding="gzip")
    found = tffs.stat("gs://b/k")
    assert (found.size, found.encoding) == (len(stored), "gzip")
    assert tffs.read_bytes("gs://b/k", raw=True) == stored


@pytest.mark.parametrize("overwrite", [True, False])
def test_r6_a_copy_between_buckets_keeps_the_encoding(gcs, overwrite):
    gcs.create_bucket("c")
    gcs.put("b", "k", stored := gzip.compress(TEXT), content_encoding="gzip")
    tffs.copy("gs://b/k", "gs://c/k", overwrite=overwrite)
    assert gcs.get("c", "k") == stored
    assert gcs.resource("c", "k")["contentEncoding"] == "gzip"


def test_r6_a_truncated_gzip_object_is_an_error(gcs):
    gcs.put("b", "k", gzip.compress(TEXT)[:-20], content_encoding="gzip")
    with pytest.raises(errors.DataLossError, match="raw=True"):
        tffs.read_bytes("gs://b/k")


@reads
@sizes
def test_r7_a_read_survives_passing_faults(gcs, tmp_path, route, size):
    gcs.seed("b", "k", size)
    for action in (503, "cut", "reset", "ignore-range"):
        gcs.inject(Fault(action, match="alt=media.*generation=", times=1))
    gcs.inject(*(Fault(action, match="alt=media", times=1) for action in (503, "cut", "reset")))
    assert same(read_by(route, "gs://b/k", tmp_path), seeded_bytes("k", size))


@reads
def test_r7_a_first_reply_that_ignores_the_range_is_used(gcs, tmp_path, route):
    gcs.seed("b", "k", LARGE)
    gcs.inject(Fault("ignore-range"))
    assert same(read_by(route, "gs://b/k", tmp_path), seeded_bytes("k", LARGE))


def test_r7_a_200_for_a_range_gives_only_the_range(gcs):
    gcs.put("b", "k", b"0123456789")
    gcs.inject(Fault("ignore-range"))
    assert [tffs.read_bytes("gs://b/k", *s) for s in [(2, 5), (-2, None)]] == [b"234", b"89"]


@sizes
@pytest.mark.parametrize("route", ["read_bytes", "download"])
def test_r7_one_flipped_bit_is_fetched_again(gcs, tmp_path, route, size):
    gcs.seed("b", "k", size)
    gcs.inject(Fault("corrupt", match="alt=media", times=1))
    assert same(read_by(route, "gs://b/k", tmp_path), seeded_bytes("k", size))


@reads
@sizes
def test_r7_lasting_damage_is_an_error(gcs, tmp_path, route, size):
    gcs.seed("b", "k", size)
    gcs.inject(Fault("corrupt", match="alt=media"))
    with pytest.raises(errors.DataLossError, match="gs://b/k"):
        read_by(route, "gs://b/k", tmp_path)
    assert not list(tmp_path.iterdir())


def test_r7_damaged_blocks_do_not_stay_in_the_cache(gcs, tmp_path):
    gcs.seed("b", "k", 3 * MIB)
    gcs.inject(Fault("corrupt", match="alt=media", skip=1, times=1))
    with pytest.raises(errors.DataLossError):
        read_by("stream", "gs://b/k", tmp_path)
    assert same(read_by("stream", "gs://b/k", tmp_path), seeded_bytes("k", 3 * MIB))


@pytest.mark.parametrize(("status", "error"), [(403, PermissionError), (503, ConnectionError)])
def test_r7_a_failure_is_not_the_end_of_the_file(gcs, status, error):
    gcs.seed("b", "k", 3 * MIB)
    with tffs.open("gs://b/k", "rb") as file:
        gcs.inject(Fault(status, match="alt=media"))
        with pytest.raises(error):
            file.read(2 * MIB)
        gcs.clear_faults()
        position = file.tell()
        assert same(file.read(), seeded_bytes("k", 3 * MIB)[position:])


def test_r7_a_second_reader_waits_for_the_whole_block(gcs):
    gcs.seed("b", "k", 10 * MIB)

    def read(file):
        with file:
            file.seek(5 * MIB)
            return file.read(KIB)

    files = [tffs.open("gs://b/k", "rb") for _ in range(2)]
    gcs.clear_stats()
    gcs.inject(Fault("stall", match="alt=media", at=100, seconds=0.05))
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(read, files)) == [seeded_bytes("k", KIB, offset=5 * MIB)] * 2
    assert gcs.stats().bytes_out < 200 * KIB


def test_r8_files_read_in_turn_are_fetched_once(gcs):
    gcs.seed("b", ["x", "y", "z"], 4 * MIB)
    files = [tffs.open(f"gs://b/{name}", "rb") for name in "xyz"]
    while all(file.read(4 * KIB) for file in files):
        pass
    assert 12 * MIB <= gcs.stats().bytes_out < 13.5 * MIB


def test_r8_polling_at_the_end_costs_nothing(gcs):
    gcs.seed("b", "k", 2 * MIB)
    with tffs.open("gs://b/k", "rb") as file:
        file.read()
        gcs.clear_stats()
        assert not any(file.read(10) for _ in range(100))
    assert gcs.stats().requests == 0


def test_r8_a_read_larger_than_the_cache_is_fetched_once(gcs):
    gcs.seed("b", "k", 40 * MIB)
    script = "import tffs; print(len(tffs.open('gs://b/k', 'rb').read(1 << 30)))"
    assert int(run_script(script, TFFS_MEMORY_MB="16")) == 40 * MIB
    assert gcs.stats().bytes_out < 46 * MIB


def test_r8_a_read_to_a_blocks_edge_does_not_wait_for_the_next(gcs):
    gcs.seed("b", "k", 10 * MIB)
    with tffs.open("gs://b/k", "rb") as file:
        gcs.inject(Fault(403))
        assert same(file.read(MIB), seeded_bytes("k", MIB))


@on_files_and_gcs
def test_r9_text_behaves_as_in_a_built_in_file(root):
    tffs.write_bytes(f"{root}/k", content := "añb\r\nc".encode())

    def trace(file):
        return file.read(2), (at := file.tell()), file.readline(), file.seek(at), file.read()

    with tffs.open(f"{root}/k") as file:
        assert trace(file) == trace(io.TextIOWrapper(io.BytesIO(content), "utf-8"))


@on_files_and_gcs
def test_r9_seeking_from_the_end(root):
    tffs.write_bytes(f"{root}/k", b"0123456789")
    with tffs.open(f"{root}/k", "rb") as file:
        assert (file.seekable(), file.seek(-4, 2), file.read(), file.tell()) == (1, 6, b"6789", 10)


@on_files_and_gcs
@pytest.mark.parametrize("mode", ["w+", "r+b", "rw", ""])
def test_r9_an_unsupported_mode_is_refused_before_anything_is_touched(root, mode):
    tffs.write_bytes(f"{root}/k", b"old")
    with pytest.raises(ValueError, match="mode"):
        tffs.open(f"{root}/k", mode)
    assert tffs.read_bytes(f"{root}/k") == b"old"


@on_files_and_gcs
def test_r9_zipfile_takes_the_handles(root):
    with tffs.open(f"{root}/k", "wb") as file, zipfile.ZipFile(file, "w") as archive:
        assert not file.seekable()
        archive.writestr("member", data(2 * MIB))
    with tffs.open(f"{root}/k", "rb") as file:
        assert same(zipfile.ZipFile(file).read("member"), data(2 * MIB))


@on_files_and_gcs
def test_r9_gzip_and_csv_take_the_handles(root):
    rows = [["añb", "two\r\nlines"], ["1", "2"]]
    text = {"encoding": "utf-8", "newline": ""}
    with tffs.open(f"{root}/k", "wb") as file, gzip.open(file, "wt", **text) as wrapped:
        csv.writer(wrapped).writerows(rows)
    with tffs.open(f"{root}/k", "rb") as file, gzip.open(file, "rt", **text) as wrapped:
        assert list(csv.reader(wrapped)) == rows
