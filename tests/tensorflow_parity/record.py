"""Record TensorFlow's answers to the gfile calls, and have it write small checkpoints.

Run it with an interpreter that has TensorFlow. It uses local paths only, and rewrites records/:

    $TENSORFLOW_PYTHON tests/tensorflow_parity/record.py
"""

import json
import os
import shutil
import tempfile
from pathlib import Path

import calls
import numpy as np
import tensorflow as tf
from tensorflow.python.lib.io import file_io

RECORDS = Path(__file__).resolve().parent / "records"
FILE_IO = """FileIO read_file_to_string write_string_to_file atomic_write_string_to_file filecmp
    file_crc32 has_atomic_move"""
TYPES = """float16 float32 float64 bfloat16 int8 int16 int32 int64 uint8 uint16 uint32 uint64
    complex64 complex128 bool qint8 quint8 qint16 quint16 qint32 float8_e5m2 float8_e4m3fn
    float8_e4m3fnuz float8_e4m3b11fnuz float8_e5m2fnuz float4_e2m1fn int4 uint4 int2 uint2"""


def record_gfile():
    names = {name: getattr(file_io, name) for name in FILE_IO.split()}
    for module in (tf.io.gfile, tf.compat.v1.gfile):
        names |= {name: getattr(module, name) for name in dir(module) if name[0] != "_"}
    with tempfile.TemporaryDirectory() as folder:
        answers = {call: calls.local_answer(call, names, f"{folder}/tree") for call in calls.CALLS}
        os.chdir(RECORDS)
    write("gfile.json", {"tensorflow": tf.__version__, "names": sorted(names), "answers": answers})


def save(prefix, tensors, slices=None):
    os.makedirs(os.path.dirname(prefix))
    names, values = zip(*tensors, strict=True)
    specs = slices or [""] * len(names)
    tf.raw_ops.SaveV2(prefix=prefix, tensor_names=names, shape_and_slices=specs, tensors=values)


def write_types():
    tensors = []
    for name in TYPES.split():
        dtype = tf.as_dtype(name)
        values = np.array([[0, 1, -2], [3, -4, 100]]) * (1 + 0.5j if dtype.is_complex else 1)
        tensors.append((name, tf.constant(values.astype(dtype.as_numpy_dtype), dtype)))
    tensors += [
        ("scalar", tf.constant(2.5)),
        ("empty", tf.zeros([0, 3])),
        ("string/scalar", tf.constant(b"a\0\xff")),
        ("string/matrix", tf.constant([[b"", "é".encode()], [b"x" * 200, b"end\0"]])),
        ("string/empty", tf.zeros([2, 0], tf.string)),
        ("naïve name", tf.constant([7])),
    ]
    save("types/ckpt", tensors)


def write_partitioned():
    """Three shards. Bounds past 63 and 8191 take longer forms in a slice's key."""
    grid, words = np.arange(24, dtype="f4").reshape(4, 6), np.array([b"a", b"bb", b"", b"dddd"])
    long = (np.arange(8300) % 251).astype("u1")
    shards = [
        [("rows", grid[:1], "4 6 0,1:-"), ("tiles", grid[:, :2], "4 6 -:0,2")],
        [("rows", grid[1:], "4 6 1,3:-"), ("tiles", grid[:3, 2:], "4 6 0,3:2,4")],
        [("tiles", grid[3:, 2:], "4 6 3,1:2,4"), ("whole", grid, "")],
    ]
    shards[0] += [("words", words[:3], "4 0,3"), ("long", long[:64], "8300 0,64")]
    shards[1] += [("words", words[3:], "4 3,1"), ("long", long[64:8200], "8300 64,8136")]
    shards[2] += [("long", long[8200:], "8300 8200,100")]
    parts = [f"partitioned/part{index}/ckpt" for index in range(len(shards))]
    for part, shard in zip(parts, shards, strict=True):
        save(part, [(name, tf.constant(value)) for name, value, _ in shard], [s[2] for s in shard])
    tf.raw_ops.MergeV2Checkpoints(checkpoint_prefixes=parts, destination_prefix="partitioned/ckpt")


def write_objects():
    layer = tf.Module()
    layer.kernel = tf.Variable(np.arange(6, dtype="f4").reshape(2, 3))
    position = iter(tf.data.Dataset.range(3))  # saved as a variant, which NumPy cannot hold
    checkpoint = tf.train.Checkpoint(layer=layer, step=tf.Variable(0, dtype="int64"), at=position)
    manager = tf.train.CheckpointManager(checkpoint, "objects", max_to_keep=2)
    for _ in range(2):
        checkpoint.step.assign_add(10)
        manager.save()


def describe(path):
    reader, found = tf.train.load_checkpoint(path), {}
    types = reader.get_variable_to_dtype_map()
    for name, shape in tf.train.list_variables(path):
        found[name] = {"shape": shape, "type": types[name].name}
        if types[name] == tf.variant:
            continue
        # The reader's own `get_tensor` lacks some of the types that the restore op has.
        # Strings are restored only in the slices that they were saved in.
        slices = ["4 0,3", "4 3,1"] if name == "words" else [""]
        values = tf.raw_ops.RestoreV2(
            prefix=tf.train.latest_checkpoint(path) or path,
            tensor_names=[name] * len(slices),
            shape_and_slices=slices,
            dtypes=[types[name]] * len(slices),
        )
        value = tf.concat(values, 0) if len(values) > 1 else values[0]
        if types[name] == tf.string:
            found[name]["hex"] = " ".join(item.hex() for item in tf.reshape(value, [-1]).numpy())
        else:
            found[name]["hex"] = value.numpy().tobytes().hex()
    return found


def write(name, record):
    (RECORDS / name).write_text(json.dumps(record, indent=1, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    shutil.rmtree(RECORDS, ignore_errors=True)
    RECORDS.mkdir()
    record_gfile()
    write_types()
    write_partitioned()
    write_objects()
    paths = ["types/ckpt", "partitioned/ckpt", "objects/ckpt-1", "objects"]
    write("checkpoints.json", {path: describe(path) for path in paths})
