"""zarr, Arrow and pandas on tffs and on gcsfs, with the program unchanged but for one line."""

import io
from functools import partial

import fsspec
import numpy
from harness import BUCKET, MIB, compare, simulated_gcs

SHAPE, CHUNKS = (2048, 4096), (128, 128)
COLUMNS = 10
CSV_BYTES = 256 * MIB


def filesystem(client):
    if client == "tffs":
        import tffs.fsspec

        tffs.fsspec.install()
    fsspec.config.conf["gs"] = {"token": "anon"}
    return fsspec.filesystem("gs")


def cells():
    return numpy.arange(SHAPE[0] * SHAPE[1], dtype="i4").reshape(SHAPE)


def zarr_write(client, concurrency=None):
    import zarr

    filesystem(client)
    if concurrency:
        zarr.config.set({"async.concurrency": concurrency})
    data = cells()
    yield
    layout = {"shape": SHAPE, "chunks": CHUNKS, "dtype": "i4", "compressors": None}
    zarr.create_array(f"gs://{BUCKET}/array", **layout)[:] = data
    yield None


def zarr_read(client, concurrency=None):
    import zarr

    filesystem(client)
    if concurrency:
        zarr.config.set({"async.concurrency": concurrency})
    wanted = cells()
    yield
    yield numpy.array_equal(zarr.open_array(f"gs://{BUCKET}/array", mode="r")[:], wanted)


def parquet_read(client, folder):
    import pyarrow.dataset

    fs = filesystem(client)
    yield
    dataset = pyarrow.dataset.dataset(f"{BUCKET}/{folder}", filesystem=fs, partitioning="hive")
    table = dataset.to_table()
    yield table.num_rows, int(table["c0"].to_numpy().sum())


def csv_read(client):
    import pandas

    if client == "in memory":
        source = io.BytesIO(filesystem("tffs").cat(f"{BUCKET}/large.csv"))
    else:
        filesystem(client)
        source = f"gs://{BUCKET}/large.csv"
    yield
    frame = pandas.read_csv(source)
    yield len(frame), int(frame["a"].sum())


def contenders(job, *args, clients=("tffs", "gcsfs")):
    return {client: partial(job, client, *args) for client in clients}


def measure_zarr(gcs):
    fs, wanted = filesystem("tffs"), cells()

    def empty():
        if fs.exists(f"{BUCKET}/array"):
            fs.rm(f"{BUCKET}/array", recursive=True)

    def written(_):
        count = SHAPE[0] * SHAPE[1] // (CHUNKS[0] * CHUNKS[1])
        last = gcs.get(BUCKET, "array/c/15/31") == wanted[-128:, -128:].tobytes()
        return last and len(fs.find(f"{BUCKET}/array/c")) == count

    def fill():
        if not fs.exists(f"{BUCKET}/array"):
            list(zarr_write("tffs", 256))

    # By default zarr keeps ten requests in flight, which sets the pace for any client.
    for concurrency in (None, 256):
        label = f"{concurrency} at once" if concurrency else "defaults"
        writers, readers = contenders(zarr_write, concurrency), contenders(zarr_read, concurrency)
        compare(f"zarr write, {label}", writers, prepare=empty, check=written)
        compare(f"zarr read, {label}", readers, prepare=fill, check=bool)


def measure_parquet(gcs, partitions, rows):
    import pyarrow.parquet

    luck = numpy.random.default_rng(0)
    columns = {f"c{n}": luck.integers(1 << 30, size=rows, dtype="i4") for n in range(COLUMNS)}
    pyarrow.parquet.write_table(pyarrow.table(columns), file := io.BytesIO(), use_dictionary=False)
    for part in range(partitions):
        gcs.put(BUCKET, f"table{rows}/part={part}/0.parquet", file.getvalue())
    wanted = partitions * rows, partitions * int(columns["c0"].sum())
    job = f"Parquet dataset, {partitions} files of {file.tell() / MIB:.1f} MiB"
    compare(job, contenders(parquet_read, f"table{rows}"), check=lambda got: got == wanted)


def measure_csv(gcs):
    block = b"".join(b"%d,%d.25,%s\n" % (n, n, b"some text " * 5) for n in range(10_000))
    repeats = CSV_BYTES // len(block)
    gcs.put(BUCKET, "large.csv", b"a,b,c\n" + block * repeats)
    wanted = 10_000 * repeats, sum(range(10_000)) * repeats
    readers = contenders(csv_read, clients=("tffs", "gcsfs", "in memory"))
    compare("pandas.read_csv", readers, check=lambda got: got == wanted)


if __name__ == "__main__":
    with simulated_gcs() as emulator:
        measure_zarr(emulator)
        measure_parquet(emulator, partitions=60, rows=20_000)
        measure_parquet(emulator, partitions=8, rows=1_000_000)
        measure_csv(emulator)
