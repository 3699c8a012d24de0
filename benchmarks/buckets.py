"""Every kind of job on a simulated GCS, through each interface, beside the best peers.

python benchmarks/buckets.py [WORD...]    runs the jobs whose names hold one of the words
"""

import io
import os
import random
import shutil
import subprocess
import sys
import tempfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from clients import BULK, CLIENTS, mark
from harness import BUCKET, MIB, RUNS, compare, simulated_gcs, wanted

from tffs.testing.emulator import seeded_bytes

# Each job takes a client and gives what it saw.


def stream_read(client, name, step=MIB):
    with client.open(name) as file:
        return sum(map(len, iter(partial(file.read, step), b"")))


def stream_write(client, name, size):
    block = random.Random(0).randbytes(MIB)
    with client.create(name) as file:
        for _ in range(size // MIB):
            file.write(block)


def count_lines(client, name):
    # As text: gcsfs's binary files take minutes over this, with a seek back for every line.
    with io.TextIOWrapper(client.open(name), "ascii") as file:
        return sum(1 for _ in file)


def read_each(client, names):
    return [mark(client.read(name)) for name in names]


def write_each(client, names, size):
    for name in names:
        client.write(name, bytes(size))


def read_many(client, names):
    return list(map(mark, client.read_many(names)))


def read_in_threads(client, names):
    with ThreadPoolExecutor(32) as pool:
        return list(pool.map(lambda name: mark(client.read(name)), names))


def read_at(client, name, offsets):
    with client.open(name) as file:
        return [zlib.crc32((file.seek(offset), file.read(4096))[1]) for offset in offsets]


def read_columns(client, name, columns):
    with client.open(name) as file:
        table = sys.modules["pyarrow.parquet"].read_table(file, columns=columns)
    return [table[column][-1].as_py() for column in columns]


def call(client, method, *args):
    return getattr(client, method)(*args)


def timed(client, job, args, imports):
    for module in imports:
        __import__(module)
    made = CLIENTS[client]()
    yield
    yield job(made, *args)


def cold(code):
    yield
    yield subprocess.run([sys.executable, "-c", code], check=True, capture_output=True).stdout


def race(name, clients, job, *args, imports=(), **settings):
    contenders = {
        client: partial(timed, client, job, args, imports)
        for client in clients.split()
        if client != "rclone" or shutil.which("rclone")
    }
    compare(name, contenders, runs=1 if name.endswith(" ms") else RUNS, **settings)


def small_objects(gcs, label):
    names = [f"small/{n % 37}/{n}" for n in range(3000)]
    gcs.seed(BUCKET, names, 4096)
    marks = [mark(seeded_bytes(name, 4096)) for name in names]
    few, some = names[:20], names[:640]
    clients = "tffs fsspec gfile gcsfs obstore"
    race(f"read 20 x 4 KiB in turn{label}", clients, read_each, few, check=marks[:20].__eq__)
    written = [f"out/{name}" for name in few]
    has_all = lambda _: set(written) <= set(gcs.names(BUCKET))  # noqa: E731
    race(f"write 20 x 4 KiB in turn{label}", clients, write_each, written, 4096, check=has_all)
    race(
        f"read 640 x 4 KiB, 32 threads{label}",
        "tffs gcsfs obstore",
        read_in_threads,
        some,
        check=marks[:640].__eq__,
    )
    race(
        f"read 3,000 x 4 KiB{label}",
        "tffs fsspec fsspec-async gcsfs obstore",
        read_many,
        names,
        check=marks.__eq__,
    )


def large_objects(gcs, scratch, label):
    size = 100 * MIB
    gcs.seed(BUCKET, ["large"], size)
    data = seeded_bytes("large", size)
    (scratch / "large").write_bytes(data)
    got = scratch / "got"
    arrived = lambda _: gcs.resource(BUCKET, "out/large")["size"] == str(size)  # noqa: E731
    race(
        f"read 100 MiB whole{label}",
        "tffs fsspec gcsfs obstore",
        read_each,
        ["large"],
        check=[mark(data)].__eq__,
    )
    race(
        f"stream 100 MiB in{label}",
        "tffs gfile gcsfs arrow",
        stream_read,
        "large",
        check=size.__eq__,
    )
    race(
        f"stream 100 MiB out{label}",
        "tffs gfile gcsfs obstore",
        stream_write,
        "out/large",
        size,
        check=arrived,
    )
    race(
        f"download 100 MiB{label}",
        BULK,
        call,
        "get",
        "large",
        str(got),
        check=lambda _: got.read_bytes() == data,
        prepare=partial(got.unlink, missing_ok=True),
    )
    race(
        f"upload 100 MiB{label}",
        f"{BULK} obstore",
        call,
        "put",
        str(scratch / "large"),
        "out/large",
        check=arrived,
        prepare=partial(gcs.put, BUCKET, "out/large", b""),
    )


def access_patterns(gcs):
    luck = random.Random(1)
    text = b"".join(b"%d,%s\n" % (n, b"x" * luck.randrange(80)) for n in range(2_000_000))
    gcs.put(BUCKET, "text", text)
    race(
        "lines of 90 MiB", "tffs fsspec gfile gcsfs", count_lines, "text", check=(2_000_000).__eq__
    )
    race("90 MiB in 4 KiB reads", "tffs gcsfs", stream_read, "text", 4096, check=len(text).__eq__)
    gcs.seed(BUCKET, ["huge"], 2048 * MIB)
    gcs.seed(BUCKET, ["gib"], size := 1024 * MIB)
    race("stream 1 GiB in", "tffs fsspec gcsfs", stream_read, "gib", check=size.__eq__)
    places = [luck.randrange(2000 * MIB) for _ in range(5)]
    near = [luck.choice(places) + luck.randrange(2 * MIB) for _ in range(60)]
    expected = [zlib.crc32(seeded_bytes("huge", 4096, offset=offset)) for offset in near]
    race("60 clustered reads in 2 GiB", "tffs gcsfs", read_at, "huge", near, check=expected.__eq__)
    offsets = [luck.randrange(2047 * MIB) for _ in range(40)]
    expected = [zlib.crc32(seeded_bytes("huge", 4096, offset=offset)) for offset in offsets]
    race(
        "40 random reads in 2 GiB",
        "tffs gcsfs arrow",
        read_at,
        "huge",
        offsets,
        check=expected.__eq__,
    )


def parquet(gcs):
    import numpy
    import pyarrow.parquet

    luck = numpy.random.default_rng(0)
    table = {f"c{n}": luck.integers(0, 7 ** (n % 20 + 1), 1_500_000) for n in range(25)}
    pyarrow.parquet.write_table(
        pyarrow.table(table), data := io.BytesIO(), row_group_size=60_000, compression="zstd"
    )
    gcs.put(BUCKET, "table", data.getvalue())
    columns = ["c6", "c7", "c15", "c22"]
    last = [table[name][-1] for name in columns]
    imports = ("pyarrow.dataset", "pyarrow.parquet")
    race(
        "parquet, 4 of 25 uneven columns",
        "tffs fsspec gcsfs arrow",
        read_columns,
        "table",
        columns,
        check=last.__eq__,
        imports=imports,
    )


def mixed_tree(gcs, scratch):
    sizes = {2 << 10: 1200, 200 << 10: 300, 3 * MIB: 20, 40 * MIB: 2}
    names = {
        size: [f"mixed/{n % 13}/{n % 5}/{size}-{n}" for n in range(count)]
        for size, count in sizes.items()
    }
    total, got = sum(size * count for size, count in sizes.items()), scratch / "tree"

    def seed():
        for size, group in names.items():
            gcs.seed(BUCKET, group, size)

    def on_disk(_):
        return sum(path.stat().st_size for path in got.rglob("*") if path.is_file()) == total

    def count(prefix):
        return sum(name.startswith(prefix) for name in gcs.names(BUCKET))

    seed()
    race(
        "mixed tree down",
        BULK,
        call,
        "get_tree",
        "mixed",
        str(got),
        check=on_disk,
        prepare=partial(shutil.rmtree, got, ignore_errors=True),
    )
    own = CLIENTS["tffs"]()
    own.tffs.sync(own.url("mixed"), got)
    race(
        "mixed tree up",
        BULK,
        call,
        "put_tree",
        str(got),
        "up",
        check=lambda _: count("up/") == sum(sizes.values()),
        prepare=partial(own.tffs.remove, own.url("up"), recursive=True, missing_ok=True),
    )
    race(
        "mixed tree removed",
        BULK,
        call,
        "remove_tree",
        "mixed",
        check=lambda _: not count("mixed/"),
        prepare=seed,
    )


def listings(gcs):
    days = [
        f"year={y}/month={m:02}/day={d:02}"
        for y in range(2021, 2025)
        for m in range(1, 13)
        for d in range(1, 26)
    ]
    gcs.seed(BUCKET, [f"days/{day}/part-{n:05}.parquet" for day in days for n in range(50)], 1)
    CLIENTS["tffs"]().find("days")  # The emulator encodes each entry once.
    race(
        "list 60,000 partitioned keys",
        "tffs fsspec cli gcsfs obstore rclone",
        call,
        "find",
        "days",
        check=(60_000).__eq__,
    )
    if wanted("glob among a million keys", "glob in 10,000 of a million keys"):
        gcs.seed(BUCKET, [f"many/{n % 100:02}/raw/{n}" for n in range(1_000_000)], 1)
        gcs.seed(BUCKET, [f"many/{n:02}/index.json" for n in range(100)], 1)
        race(
            "glob among a million keys",
            "tffs fsspec gfile",
            call,
            "glob",
            "many/*/*.json",
            check=(100).__eq__,
        )
        race(
            "glob in 10,000 of a million keys",
            "tffs fsspec gcsfs",
            call,
            "glob",
            "many/07/*.json",
            check=(1).__eq__,
        )


def cold_start(gcs):
    gcs.put(BUCKET, "k", b"hello")
    programs = {
        "tffs": f"import tffs; print(tffs.read_bytes('gs://{BUCKET}/k'))",
        "obstore": "from obstore.store import GCSStore as S; print(bytes(S("
        f"'{BUCKET}', config={{'base_url': '{gcs.url}'}}, skip_signature=True).get('k').bytes()))",
        "gcsfs": f"import gcsfs; print(gcsfs.GCSFileSystem(token='anon').cat('{BUCKET}/k'))",
    }
    contenders = {name: partial(cold, code) for name, code in programs.items()}
    compare("cold start, whole process", contenders, check=b"b'hello'\n".__eq__)


def slow_tail(gcs):
    names = [f"small/{n}" for n in range(5000)]
    gcs.seed(BUCKET, names, 16 << 10)
    gcs.seed(BUCKET, ["huge"], 1024 * MIB)
    clients = "tffs tffs-unhedged"
    race(
        "slow tail: 5,000 x 16 KiB", clients, read_many, names, check=lambda seen: len(seen) == 5000
    )
    race("slow tail: stream 1 GiB in", clients, stream_read, "huge", check=(1024 * MIB).__eq__)


def main(scratch):
    for latency, label in ((0.04, ""), (0.005, " at 5 ms"), (0.15, " at 150 ms")):
        with simulated_gcs(latency) as gcs:
            small_objects(gcs, label)
            large_objects(gcs, scratch, label)
    with simulated_gcs() as gcs:
        cold_start(gcs)
        access_patterns(gcs)
        if wanted("parquet, 4 of 25 uneven columns"):
            parquet(gcs)
        if wanted("mixed tree down", "mixed tree up", "mixed tree removed"):
            mixed_tree(gcs, scratch)
        if wanted("list 60,000 partitioned keys", "glob among a million keys"):
            listings(gcs)
    with simulated_gcs(tail_chance=0.01) as gcs:
        slow_tail(gcs)


if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
