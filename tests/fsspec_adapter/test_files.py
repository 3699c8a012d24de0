"""Open files: reading, writing, aborting and transactions."""

import gc
import gzip
import pickle
from concurrent.futures import ThreadPoolExecutor

import fsspec
import pytest

MIB = 1 << 20
RANGES = [(0, 0), (0, 3), (5, 2), (-4, None), (None, -2), (-9, -3), (1 << 30, (1 << 30) + 5)]


class Boom(Exception):
    pass


@pytest.mark.parametrize("size", [0, 1, MIB - 1, MIB, MIB + 1])
def test_ranges_are_slices(fs, gcs, size):
    gcs.put("b", "k", data := (bytes(range(251)) * 5000)[:size])
    starts, ends = zip(*RANGES, (size, None), strict=True)
    wanted = [data[start:end] for start, end in zip(starts, ends, strict=True)]
    assert [fs.cat_file("b/k", *pair) for pair in zip(starts, ends, strict=True)] == wanted
    assert fs.cat_ranges(["b/k"] * len(starts), starts, ends) == wanted


@pytest.mark.parametrize("cache_type", ["none", "readahead", "bytes"])
def test_a_file_seeks_under_every_cache_setting(fs, gcs, cache_type):
    gcs.put("b", "k", b"0123456789")
    with fs.open("b/k", cache_type=cache_type, block_size=4) as file:
        assert (file.seek(-4, 2), file.read(2), file.size) == (6, b"67", 10)
        assert (file.seek(50), file.read()) == (50, b"")


@pytest.mark.parametrize(
    "read",
    [
        lambda fs, _: fs.cat("b/k"),
        lambda fs, _: fs.cat(["b/k"]),
        lambda fs, _: fs.open("b/k").read(),
        lambda fs, folder: fs.get_file("b/k", folder / "k"),
    ],
)
def test_a_read_is_one_request(fs, gcs, read, tmp_path):
    gcs.put("b", "k", b"data")
    read(fs, tmp_path)
    assert len(gcs.requests()) == 1


def test_a_folder_cannot_be_opened(place):
    fs, root = place
    fs.makedirs(f"{root}/d")
    fs.pipe(f"{root}/d/x", b"x")
    with pytest.raises(IsADirectoryError):
        fs.open(f"{root}/d")


def test_append_keeps_what_is_there(place):
    fs, root = place
    fs.pipe(f"{root}/log", b"a")
    with fs.open(f"{root}/log", "a") as file:
        file.write("é")
    assert fs.cat(f"{root}/log") == "aé".encode()


def test_an_update_mode_is_refused(fs):
    with pytest.raises(ValueError, match="mode 'r\\+b'"):
        fs.open("b/k", "r+b")


def test_a_reader_pickles_with_its_position(fs, gcs):
    gcs.put("b", "k", b"0123456789")
    with fs.open("b/k") as file:
        file.read(4)
        copy = pickle.loads(pickle.dumps(file))
    assert (copy.read(), copy.path, copy.fs) == (b"456789", "b/k", fs)


def test_details_describe_the_open_version(fs, gcs):
    first = gcs.put("b", "k", b"old", metadata={"a": "1"})
    one, other = fs.open("b/k"), fs.open("b/k")
    assert one.details["metadata"] == {"a": "1"}
    gcs.put("b", "k", b"newer")
    assert (other.details["size"], other.details["generation"]) == (3, str(first))


@pytest.mark.parametrize("opener", ["filesystem", "function"])
@pytest.mark.parametrize("compression", [None, "gzip", "zip", "bz2"])
@pytest.mark.parametrize("mode", ["wb", "wt"])
class TestWrappers:
    @pytest.fixture
    def opened(self, fs, opener, compression):
        call = fs.open if opener == "filesystem" else fsspec.open
        return lambda mode: call("tffs+gs://b/k", mode, compression=compression)

    def test_close_commits(self, opened, mode):
        with opened(mode) as file:
            file.write(b"new" if "b" in mode else "new")
        with opened("rb") as file:
            assert file.read() == b"new"

    @pytest.mark.parametrize("error", [Boom, KeyboardInterrupt])
    def test_an_exception_aborts(self, gcs, opened, mode, error):
        gcs.put("b", "k", b"old")
        with pytest.raises(error), opened(mode) as file:
            file.write(b"new" if "b" in mode else "new")
            raise error
        del file
        gc.collect(1)
        assert gcs.get("b", "k") == b"old"


def test_an_exception_cancels_a_large_upload(fs, gcs):
    with pytest.raises(Boom), fsspec.open("tffs+gs://b/k", "wb") as file:
        file.write(bytes(20 * MIB))
        raise Boom
    assert (gcs.names("b"), gcs.open_uploads()) == ([], [])


@pytest.mark.parametrize("compression", [None, "gzip"])
@pytest.mark.parametrize("mode", ["wb", "w"])
def test_a_dropped_writer_warns_and_writes_nothing(fs, gcs, mode, compression):
    file = fs.open("b/k", mode, compression=compression)
    file.write(b"x" if "b" in mode else "x")
    with pytest.warns(UserWarning, match="gs://b/k was never closed"):
        del file
    assert gcs.names("b") == []


def test_close_in_a_handler_commits(fs, gcs):
    file = fs.open("b/k.gz", "wb", compression="infer")
    try:
        raise Boom
    except Boom:
        file.write(b"report")
        file.close()
    assert gzip.decompress(gcs.get("b", "k.gz")) == b"report"


def write_by_open(fs, data, _):
    with fs.open("b/lock", "xb") as file:
        file.write(data)


@pytest.mark.parametrize("size", [0, 1024, 20 * MIB])
@pytest.mark.parametrize(
    "create",
    [
        write_by_open,
        lambda fs, data, _: fs.pipe("b/lock", data, mode="create"),
        lambda fs, data, _: fs.pipe_file("b/lock", data, if_generation_match=0),
        lambda fs, _, path: fs.put_file(path, "b/lock", mode="create"),
        lambda fs, _, path: fs.put(path, "b/lock", mode="create"),
        lambda fs, *_: fs.copy("b/source", "b/lock", mode="create"),
    ],
)
def test_one_of_two_creators_wins(fs, gcs, tmp_path, create, size):
    (path := tmp_path / "f").write_bytes(data := bytes(size))
    gcs.seed("b", ["source"], size)
    gcs.set_network(latency=0.01)
    with ThreadPoolExecutor(2) as pool:
        tries = [pool.submit(create, fs, data, path) for _ in range(2)]
    assert {type(one.exception()).__name__ for one in tries} == {"NoneType", "AlreadyExistsError"}


def test_mode_x_is_enforced_at_the_commit_too(fs, gcs):
    file = fs.open("b/lock", "xb")
    gcs.put("b", "lock", b"theirs")
    with pytest.raises(FileExistsError):
        file.close()
    assert gcs.get("b", "lock") == b"theirs"


def test_a_transaction_publishes_at_its_end(place):
    fs, root = place
    with fs.transaction:
        fs.write_text(f"{root}/a", "a")
        fs.pipe({f"{root}/b": b"b"})
        assert fs.ls(root) == []
    assert fs.cat(f"{root}/*") == {f"{root}/a": b"a", f"{root}/b": b"b"}


def test_a_transaction_publishes_all_of_a_text_file_that_is_still_open(fs, gcs):
    with fs.transaction:
        file = fs.open("b/k", "w")
        file.write("text")
    assert gcs.get("b", "k") == b"text"


def test_a_failed_transaction_publishes_nothing(place):
    fs, root = place
    with pytest.raises(Boom), fs.transaction:
        fs.write_text(f"{root}/a", "a")
        fs.pipe(f"{root}/b", b"b")
        raise Boom
    assert fs.ls(root) == []


def test_a_file_that_failed_is_left_out_of_its_transaction(fs, gcs):
    with fs.transaction:
        fs.pipe("b/good", b"x")
        with pytest.raises(Boom), fs.open("b/bad", "wb") as file:
            file.write(b"half")
            raise Boom
    assert gcs.names("b") == ["good"]


def test_without_autocommit_a_file_waits_for_commit(fs, gcs):
    with fs.open("b/k", "wb", autocommit=False) as file:
        file.write(b"x")
    with pytest.raises(ValueError, match="closed"):
        file.write(b"y")
    assert gcs.names("b") == []
    file.commit()
    assert gcs.get("b", "k") == b"x"


def test_an_append_puts_no_byte_order_mark_in_mid_file(fs, gcs):
    gcs.put("b", "k", old := "a".encode("utf-8-sig"))
    with pytest.raises(ValueError, match="cannot append in utf-8-sig"):
        fs.open("b/k", "a", encoding="utf-8-sig")
    assert gcs.get("b", "k") == old


@pytest.mark.parametrize(("first", "wanted"), [("wb", b"123"), ("ab", b"old123")])
def test_appends_in_a_transaction_follow_its_earlier_writes(fs, gcs, first, wanted):
    gcs.put("b", "k", b"old")
    with fs.transaction:
        for mode, data in ((first, b"1"), ("ab", b"2")):
            with fs.open("b/k", mode) as file:
                file.write(data)
        fs.open("b/k", "ab").write(b"3")
        assert gcs.get("b", "k") == b"old"
    assert gcs.get("b", "k") == wanted


def test_a_transaction_refuses_to_undo_its_own_write(fs, gcs):
    gcs.put("b", "k", b"0")
    with pytest.raises(OSError, match="would be lost"), fs.transaction:
        for digit in (b"1", b"2"):
            fs.pipe("b/k", fs.cat("b/k") + digit)
    assert gcs.get("b", "k") == b"0"


def test_the_size_of_an_encoded_object_is_what_a_read_gives(fs):
    fs.pipe("b/k", gzip.compress(bytes(5000)), fixed_key_metadata={"content_encoding": "gzip"})
    with fs.open("b/k") as file:
        assert [fs.size("b/k"), *fs.sizes(["b/k"]), file.details["size"]] == [5000] * 3


def test_a_block_cache_reads_through(gcs, tmp_path):
    gcs.put("b", "k", b"content")
    options = {"blockcache": {"cache_storage": str(tmp_path)}}
    for _ in range(2):
        with fsspec.open("blockcache::tffs+gs://b/k", **options) as file:
            assert file.read() == b"content"
