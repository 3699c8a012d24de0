"""The reader, on checkpoints that TensorFlow wrote and on damaged ones."""

import gzip
import json
import random
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from tensorflow_parity import forging

import tffs
from tffs import errors
from tffs.checkpoint import latest_checkpoint, list_variables, load_checkpoint, load_variable
from tffs.checkpoint.coding import slice_key
from tffs.checkpoint.table import read_table
from tffs.testing.emulator import Fault

RECORDS = Path(__file__).parent / "records"
TRUTH = json.loads((RECORDS / "checkpoints.json").read_text("utf-8"))
DATA = "ckpt.data-00000-of-00001"
STEP = "step/.ATTRIBUTES/VARIABLE_VALUE"

on_disk_and_bucket = pytest.mark.parametrize("root", ["file", "gs"], indirect=True)


def place(root, folder):
    """Copy one of the recorded folders' files to `root`."""
    for path in (RECORDS / folder.partition("/")[0]).iterdir():
        tffs.write_bytes(f"{root}/{path.name}", path.read_bytes())


def described(reader):
    """In the form of the record."""
    types, shapes = reader.get_variable_to_type_name_map(), reader.get_variable_to_shape_map()
    found = {name: {"shape": shapes[name], "type": types[name]} for name in shapes}
    for name, value in reader.get_tensors().items():
        array = np.asarray(value, reader.get_variable_to_dtype_map()[name])
        assert list(array.shape) == shapes[name]
        strings = array.dtype == object
        found[name]["hex"] = (
            " ".join(item.hex() for item in array.flat) if strings else array.tobytes().hex()
        )
    return found


def forge(root, entries, data=b"", **header):
    tffs.write_bytes(f"{root}/ckpt.index", forging.index(entries, **header))
    tffs.write_bytes(f"{root}/{DATA}", data)
    return f"{root}/ckpt"


@pytest.mark.parametrize("root", ["file", "ram", "gs", "s3"], indirect=True)
@pytest.mark.parametrize("path", TRUTH)
def test_reads_what_tensorflow_reads(root, path):
    place(root, path)
    assert described(load_checkpoint(f"{root}/{path.partition('/')[2]}")) == TRUTH[path]


def test_arrays_have_the_types_that_the_map_gives():
    reader = load_checkpoint(RECORDS / "types/ckpt")
    names = [name for name, found in TRUTH["types/ckpt"].items() if found["type"] == name]
    types = reader.get_variable_to_dtype_map()
    assert [reader.get_tensor(name).dtype for name in names] == [types[name] for name in names]
    assert [types[name].name for name in names] == [name.removeprefix("q") for name in names]
    assert types["bfloat16"] == ml_dtypes.bfloat16


def test_scalars_come_as_in_tensorflow():
    reader = load_checkpoint(RECORDS / "types/ckpt")
    assert type(reader.get_tensor("scalar")) is np.float32
    assert reader.get_tensor(b"string/scalar") == b"a\0\xff"


def test_arrays_are_writable_and_aligned():
    flags = load_variable(RECORDS / "types/ckpt", "float64:0").flags
    assert flags.writeable and flags.aligned


def test_has_tensor_knows_no_slices_or_header():
    reader = load_checkpoint(RECORDS / "partitioned/ckpt")
    names = ["rows", b"rows", "row", "", slice_key(b"words", [(0, 3)])]
    assert [reader.has_tensor(name) for name in names] == [True, True, False, False, False]


def test_list_variables():
    assert list_variables(RECORDS / "objects") == [
        (name, found["shape"]) for name, found in TRUTH["objects"].items()
    ]


def test_a_missing_tensor_names_the_nearest():
    with pytest.raises(errors.NotFoundError, match="did you mean 'rows'"):
        load_variable(RECORDS / "partitioned/ckpt", "rowz")


def test_a_variant_is_refused_by_name():
    name = next(name for name, found in TRUTH["objects"].items() if found["type"] == "variant")
    with pytest.raises(errors.UnimplementedError, match="variant"):
        load_variable(RECORDS / "objects", name)


def test_get_tensors_refuses_one_name():
    with pytest.raises(errors.InvalidArgumentError, match="get_tensor takes one"):
        load_checkpoint(RECORDS / "types/ckpt").get_tensors("bool")


@on_disk_and_bucket
def test_latest_checkpoint(root):
    assert latest_checkpoint(root) is None
    place(root, "objects")
    assert latest_checkpoint(root) == f"{root}/ckpt-2"
    tffs.remove(f"{root}/ckpt-2.index")
    assert latest_checkpoint(root) is None


def test_the_state_may_name_another_scheme(gcs, tmp_path):
    place("gs://b", "objects")
    (tmp_path / "checkpoint").write_text('model_checkpoint_path: "gs://b/ckpt-1"')
    assert load_variable(tmp_path, STEP) == 10


@pytest.mark.parametrize("state", [b"", b'model_checkpoint_path: "ck', b"\xff"])
def test_a_damaged_state_is_not_taken_for_no_checkpoint(tmp_path, state):
    (tmp_path / "checkpoint").write_bytes(state)
    with pytest.raises(errors.DataLossError, match=f"{tmp_path}/checkpoint"):
        latest_checkpoint(tmp_path)


@pytest.mark.parametrize("path", ["types", "types/ckpt.index", "nowhere"])
def test_a_wrong_path_says_what_to_give(path):
    with pytest.raises(errors.NotFoundError, match="or a prefix"):
        load_checkpoint(RECORDS / path)


@on_disk_and_bucket
def test_a_missing_shard_is_named_and_the_others_still_serve(root):
    place(root, "partitioned")
    tffs.remove(f"{root}/ckpt.data-00000-of-00003")
    reader = load_checkpoint(f"{root}/ckpt")
    assert reader.get_tensor("whole").sum() == 276
    with pytest.raises(errors.NotFoundError, match="data-00000-of-00003"):
        reader.get_tensor("rows")


def test_a_prefix_needs_no_right_to_list(gcs):
    place("gs://b", "objects")
    gcs.require_auth(anonymous=["get"])
    assert load_variable("gs://b/ckpt-1", STEP) == 10


def test_an_outage_is_not_a_missing_checkpoint(gcs):
    gcs.inject(Fault(403))
    with pytest.raises(errors.PermissionDeniedError):
        load_checkpoint("gs://b/ckpt")


def test_files_uploaded_with_gzip_encoding(gcs):
    for path in (RECORDS / "types").iterdir():
        data = gzip.compress(path.read_bytes())
        tffs.write_bytes(f"gs://b/{path.name}", data, content_encoding="gzip")
    assert described(load_checkpoint("gs://b/ckpt")) == TRUTH["types/ckpt"]


@pytest.mark.parametrize("path", ["gs://b/d/ckpt", "gs://b/d"])
def test_one_tensor_of_a_gibibyte_costs_its_own_bytes(gcs, path):
    gcs.seed("b", f"d/{DATA}", 1 << 30)
    wanted = tffs.read_bytes(f"gs://b/d/{DATA}", 500 << 20, 501 << 20)
    entries = {b"w": forging.entry(forging.UINT8, [1 << 20], 500 << 20, wanted)}
    gcs.put("b", "d/ckpt.index", forging.index(entries))
    gcs.put("b", "d/checkpoint", b'model_checkpoint_path: "ckpt"')
    gcs.clear_stats()
    assert load_variable(path, "w").tobytes() == wanted
    stats = gcs.stats()
    # The first two go out together.
    assert stats.requests == (3 if path.endswith("ckpt") else 4)
    assert stats.bytes_out < len(wanted) + 2000


def test_neighbours_share_a_request(gcs):
    place("gs://b", "types")
    reader = load_checkpoint("gs://b/ckpt")
    gcs.clear_stats()
    reader.get_tensors()
    assert gcs.stats().requests == 1


@on_disk_and_bucket
def test_tensors_that_straddle_requests(root, monkeypatch):
    monkeypatch.setattr("tffs.checkpoint.fetching._REQUEST_SIZE", 50)
    monkeypatch.setattr("tffs.checkpoint.fetching._BYTES_IN_FLIGHT", 200)
    place(root, "types")
    assert described(load_checkpoint(f"{root}/ckpt")) == TRUTH["types/ckpt"]


@on_disk_and_bucket
@pytest.mark.parametrize("dtype", [forging.UINT8, forging.STRING])
@pytest.mark.parametrize("size", [1 << 30, 1 << 50])
def test_a_claimed_size_is_checked_before_it_is_allocated(root, dtype, size):
    prefix = forge(
        root,
        {b"w": forging.entry(dtype, [size - 4], size=size - 4 * (dtype == forging.UINT8))},
        b"tiny",
    )
    tracemalloc.start()
    try:
        with pytest.raises(errors.DataLossError, match=f"{DATA}.*has 4 bytes"):
            load_variable(prefix, "w")
        assert tracemalloc.get_traced_memory()[1] < 20 << 20
    finally:
        tracemalloc.stop()


def sliced(size, *bounds):
    """The entries of a vector whose slices are each stored at their own start."""
    slices = [{"extent": [{"start": start, "length": length}]} for start, length in bounds]
    return {b"w": forging.entry(forging.UINT8, [size], slices=slices)} | {
        slice_key(b"w", [(start, n)]): forging.entry(forging.UINT8, [n], 4 * at, bytes(n))
        for at, (start, n) in enumerate(bounds)
    }


@pytest.mark.parametrize(
    ("entries", "problem"),
    [
        ({b"w": forging.entry(forging.FLOAT32, [1 << 40], 0, bytes(4))}, "4 bytes for the shape"),
        ({b"w": forging.entry(forging.STRING, [1 << 40], 0, bytes(8))}, "8 bytes for the shape"),
        ({b"w": forging.entry(forging.FLOAT32, [-1, -1], 0, bytes(4))}, "impossible shape"),
        ({b"w": forging.entry(forging.FLOAT32, [0, 1 << 62])}, "impossible shape"),
        ({b"w": forging.entry(forging.FLOAT32, [], -4, bytes(4))}, "none of the data files"),
        ({b"w": forging.entry(forging.FLOAT32, [], 0, bytes(4), shard_id=1)}, "none of the data"),
        ({b"w": b"\xff"}, "does not parse"),
        (sliced(1 << 40, (0, 2), (2, 2)), "do not fill"),
        (sliced(4, (0, 2), (1, 2)), "do not fill"),
        (sliced(4, (0, 2), (3, 2)), "does not fit"),
        ({b"w": sliced(4, (0, 4))[b"w"]}, "is missing"),
    ],
)
def test_an_index_that_contradicts_itself(tmp_path, entries, problem):
    with pytest.raises(errors.DataLossError, match=f"ckpt.index.*{problem}"):
        load_variable(forge(tmp_path, entries, bytes(8)), "w")


@pytest.mark.parametrize("header", [{"endianness": 1}, {"version": {"min_consumer": 2}}])
def test_other_formats_are_refused(tmp_path, header):
    with pytest.raises(errors.UnimplementedError, match=r"ckpt\.index"):
        load_checkpoint(forge(tmp_path, {}, **header))


def mutated(data, chance):
    at, noise = chance.randrange(len(data)), chance.randbytes(chance.randint(1, 9))
    flipped = bytes([data[at] ^ 1 << chance.randrange(8)])
    return chance.choice(
        [
            data[:at],
            data[:at] + flipped + data[at + 1 :],
            data[:at] + noise + data[at + len(noise) :],
            data[:at] + b"\xff" * 9 + data[at + 9 :],
            data[:at] + noise + data[at:],
            data[:at] + data[at + len(noise) :],
        ]
    )


@pytest.mark.parametrize(("root", "rounds"), [("file", 300), ("gs", 40)], indirect=["root"])
@pytest.mark.parametrize("path", ["types/ckpt", "partitioned/ckpt"])
def test_damage_gives_right_data_or_names_the_file(root, rounds, path):
    place(root, path)
    chance, refused = random.Random(path), 0
    files = sorted((RECORDS / path).parent.iterdir())
    for _ in range(rounds):
        file = chance.choice(files)
        url, data = f"{root}/{file.name}", file.read_bytes()
        write = Path(url).write_bytes if root[0] == "/" else lambda b, u=url: tffs.write_bytes(u, b)
        write(mutated(data, chance))
        try:
            assert described(load_checkpoint(f"{root}/ckpt")) == TRUTH[path]
        except errors.DataLossError as error:
            assert url in str(error)
            refused += 1
        write(data)
    assert refused > rounds // 2


@pytest.mark.parametrize("folder", ["types", "partitioned"])
def test_damage_under_a_good_checksum_gives_only_clear_errors(tmp_path, folder):
    shutil.copytree(RECORDS / folder, tmp_path, dirs_exist_ok=True)
    table = read_table("index", (tmp_path / "ckpt.index").read_bytes())
    chance, refused = random.Random(folder), 0
    for _ in range(300):
        key = chance.choice(sorted(table))
        index = forging.index(table | {key: mutated(table[key], chance)})
        (tmp_path / "ckpt.index").write_bytes(index)
        try:
            load_checkpoint(tmp_path / "ckpt").get_tensors()
        except (errors.DataLossError, errors.UnimplementedError, errors.NotFoundError) as error:
            assert f"{tmp_path}/ckpt" in str(error)
            refused += 1
    assert refused > 150


def test_a_missing_extra_gives_the_install_command():
    code = "import sys; sys.modules['ml_dtypes'] = None; import tffs.checkpoint"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install 'tffs-io[checkpoint] @ git+URL'" in done.stderr


def test_the_command_lists_names_shapes_and_types():
    command = [sys.executable, "-m", "tffs", "checkpoint", RECORDS / "partitioned/ckpt"]
    lines = subprocess.check_output(command, text=True).splitlines()
    (line,) = (line for line in lines if "rows" in line)
    assert "float32" in line
    assert "4, 6" in line
