"""tffs.gfile beside tf.io.gfile on the local disk, and checkpoints under the network model.

    TENSORFLOW_PYTHON=/path/to/python python benchmarks/tensorflow_files.py [words of job names]

That interpreter must have TensorFlow; without it, only tffs is timed. Each side runs this file in a
process of its own, so nothing beyond the standard library is imported at the top.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

FOLDERS, FILES, LINES, MIB = 100, 50, 1_000_000, 1 << 20
TENSORS, TENSOR_SIZE, LATENCY = 256, 4 * MIB, 0.04
IMPORTS = {
    "tffs": "from tffs import gfile",
    "tensorflow": "import tensorflow; gfile = tensorflow.io.gfile",
}
# The first call is included, since tffs loads its plugin only then.
IMPORT_PROBE = """
import time
began = time.perf_counter()
{}
imported = time.perf_counter() - began
assert gfile.exists("/")
called = time.perf_counter() - began
print(imported, called, open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""


def local_jobs(gfile, root, scratch):
    """Each job by name, with the result that it must give."""
    files = [f"{root}/tree/{d}/{f}.txt" for d in range(FOLDERS) for f in range(FILES)]
    some = files[:1000]

    def read(path):
        with gfile.GFile(path, "rb") as file:
            return len(file.read())

    def lines(mode):
        with gfile.GFile(f"{root}/lines", mode) as file:
            return sum(map(len, file))

    def copy(paths, overwrite=False):
        for number, path in enumerate(paths):
            gfile.copy(path, f"{scratch}/{number}", overwrite)
        return sum(entry.stat().st_size for entry in os.scandir(scratch))

    return {
        "lines, text": (partial(lines, "r"), LINES * 50),
        "lines, bytes": (partial(lines, "rb"), LINES * 50),
        "walk": (lambda: sum(len(level[2]) for level in gfile.walk(f"{root}/tree")), len(files)),
        "stat": (lambda: sum(gfile.stat(path).length for path in files), len(files) * 1024),
        "exists": (lambda: sum(map(gfile.exists, files)), len(files)),
        "glob": (lambda: len(gfile.glob(f"{root}/tree/*/*.txt")), len(files)),
        "small reads": (lambda: sum(map(read, files)), len(files) * 1024),
        "copy one 48 MiB file": (partial(copy, [f"{root}/lines"]), LINES * 50),
        "copy small files": (partial(copy, some), len(some) * 1024),
        "copy small files, overwrite=True": (partial(copy, some, True), len(some) * 1024),
    }


def time_local_jobs(side, root, runs):
    """Runs in each side's own process."""
    scope, medians = {}, {}
    exec(IMPORTS[side], scope)
    for name in filter(is_selected, local_jobs(None, root, None)):
        timings = []
        for _ in range(int(runs) + 1):
            with tempfile.TemporaryDirectory(dir=root) as scratch:
                job, expected = local_jobs(scope["gfile"], root, scratch)[name]
                began = time.perf_counter()
                result = job()
                timings.append(time.perf_counter() - began)
            assert result == expected, f"{side} got {name!r} wrong"
        medians[name] = statistics.median(timings[1:])  # The first run warms the caches.
    print(json.dumps(medians))


def is_selected(job):
    return not sys.argv[1:] or any(word in job for word in sys.argv[1:])


def output(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stderr}")
    return done.stdout


def report(job, figures, unit):
    columns = "".join(f"{side:>11} {value:9.4g} {unit:2}" for side, value in figures.items())
    ratio = f"{figures['tensorflow'] / figures['tffs']:8.2f}x" if len(figures) > 1 else ""
    print(f"{job:34}{columns}{ratio}", flush=True)


def compare_imports(interpreters, runs):
    medians = {}
    for side, python in interpreters.items():
        probes = [output(python, "-c", IMPORT_PROBE.format(IMPORTS[side])) for _ in range(runs)]
        columns = zip(*(map(float, probe.split()) for probe in probes), strict=True)
        medians[side] = [statistics.median(column) for column in columns]
    report("import", {side: found[0] for side, found in medians.items()}, "s")
    report("import and first call", {side: found[1] for side, found in medians.items()}, "s")
    report("import, peak memory", {side: found[2] / 1024 for side, found in medians.items()}, "MB")


def compare_local_jobs(interpreters, runs):
    with tempfile.TemporaryDirectory() as root:
        for folder in (Path(root, "tree", str(number)) for number in range(FOLDERS)):
            folder.mkdir(parents=True)
            for number in range(FILES):
                (folder / f"{number}.txt").write_bytes(bytes(1024))
        Path(root, "lines").write_text("".join(f"{number:049}\n" for number in range(LINES)))
        medians = {
            side: json.loads(output(python, __file__, "--as", side, root, str(runs), *sys.argv[1:]))
            for side, python in interpreters.items()
        }
    for job in medians["tffs"]:
        report(job, {side: found[job] for side, found in medians.items()}, "s")


def load(path, names):
    import tffs
    from tffs import checkpoint

    tffs.exists(f"{path}/warm-up")
    yield
    tensors = checkpoint.load_checkpoint(path).get_tensors(names)
    yield sum(tensor.nbytes for tensor in tensors.values())


def stream(url):
    import tffs

    tffs.exists(f"{url}/warm-up")
    yield
    with tffs.open(url, "rb") as file:
        yield sum(map(len, iter(partial(file.read, 8 * MIB), b"")))


def read_whole(url):
    """Like a checkpoint's load, and unlike a stream, this pays for a gibibyte of fresh memory."""
    import tffs

    tffs.exists(f"{url}/warm-up")
    yield
    yield len(tffs.read_bytes(url))


def compare_checkpoints():
    sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
    from harness import BUCKET, compare, simulated_gcs
    from tensorflow_parity import forging

    from tffs.testing.emulator import seeded_bytes

    name, size, folder = "run/ckpt.data-00000-of-00001", TENSORS * TENSOR_SIZE, f"gs://{BUCKET}/run"
    with simulated_gcs(LATENCY) as gcs:
        gcs.seed(BUCKET, name, size)
        entries = {}
        for number, offset in enumerate(range(0, size, TENSOR_SIZE)):
            data = seeded_bytes(name, TENSOR_SIZE, offset=offset)
            record = forging.entry(forging.FLOAT32, [TENSOR_SIZE // 4], offset, data)
            entries[b"layer%03d" % number] = record
        gcs.put(BUCKET, "run/ckpt.index", forging.index(entries))
        gcs.put(BUCKET, "run/checkpoint", b'model_checkpoint_path: "ckpt"')
        ways = {"prefix": f"{folder}/ckpt", "folder": folder}
        one = {way: partial(load, path, ["layer100"]) for way, path in ways.items()}
        compare(f"checkpoint: one tensor ({LATENCY} s a trip)", one, check=TENSOR_SIZE.__eq__)
        whole = {
            "get_tensors": partial(load, ways["prefix"], None),
            "streaming": partial(stream, f"gs://{BUCKET}/{name}"),
            "read_bytes": partial(read_whole, f"gs://{BUCKET}/{name}"),
        }
        compare("checkpoint: all of 1 GiB", whole, check=size.__eq__)


def main():
    from harness import RUNS

    interpreters = {"tffs": sys.executable}
    if python := os.environ.get("TENSORFLOW_PYTHON"):
        interpreters["tensorflow"] = python
    else:
        print("Set TENSORFLOW_PYTHON to an interpreter with TensorFlow to compare with it.")
    if is_selected("import"):
        compare_imports(interpreters, RUNS)
    if any(map(is_selected, local_jobs(None, "", None))):
        compare_local_jobs(interpreters, RUNS)
    if is_selected("checkpoint: one tensor, all of 1 GiB"):
        compare_checkpoints()


if __name__ == "__main__":
    if sys.argv[1:2] == ["--as"]:
        arguments, sys.argv[1:] = sys.argv[2:5], sys.argv[5:]
        time_local_jobs(*arguments)
    else:
        main()
