"""Real libraries on fake-gcs-server. Each is handed tffs, so none can use its own client."""

import warnings

import fsspec
import pytest

import tffs.fsspec


@pytest.fixture
def url(fake_gcs):
    tffs.fsspec.install()
    return f"gs://{fake_gcs}"


@pytest.fixture
def fs(url):
    return fsspec.filesystem("gs")


@pytest.fixture
def pd():
    import pandas

    return pandas


@pytest.fixture
def frame(pd):
    return pd.DataFrame({"n": range(300), "part": [n // 100 for n in range(300)], "text": "é,x"})


def rows(table):
    return sorted(zip(table["n"], map(int, table["part"]), table["text"], strict=True))


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.csv.zip"])
def test_pandas_csv(url, pd, frame, name):
    frame.to_csv(f"{url}/d/{name}", index=False)
    assert pd.read_csv(f"{url}/d/{name}").equals(frame)
    assert tffs.listdir(f"{url}/d") == [name]


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz"])
def test_a_failed_pandas_write_keeps_the_old_file(url, fs, pd, name):
    class Unprintable:
        def __str__(self):
            raise ZeroDivisionError

    fs.pipe(f"{url}/{name}", b"old")
    with pytest.raises(ZeroDivisionError):
        pd.DataFrame({"a": [1, 2, Unprintable()]}).to_csv(f"{url}/{name}", chunksize=1)
    assert fs.cat(f"{url}/{name}") == b"old"


def test_pandas_parquet(fake_gcs, pd, frame):
    frame.to_parquet(url := f"tffs+gs://{fake_gcs}/t.parquet")
    assert pd.read_parquet(url).equals(frame)


def test_pandas_parquet_with_our_filesystem(fake_gcs, fs, pd, frame):
    frame.to_parquet(f"{fake_gcs}/t", filesystem=fs, partition_cols=["part"])
    assert rows(pd.read_parquet(f"{fake_gcs}/t", filesystem=fs)) == rows(frame)


def test_arrow_partitioned_dataset(fake_gcs, fs, frame):
    import pyarrow
    import pyarrow.dataset as ds

    layout = {"filesystem": fs, "format": "parquet"}
    for _ in range(2):
        ds.write_dataset(
            pyarrow.Table.from_pandas(frame),
            f"{fake_gcs}/t",
            partitioning=["part"],
            partitioning_flavor="hive",
            existing_data_behavior="delete_matching",
            **layout,
        )
    dataset = ds.dataset(f"{fake_gcs}/t", partitioning="hive", **layout)
    assert len(dataset.files) == 3
    assert rows(dataset.to_table().to_pydict()) == rows(frame)


def test_arrow_opens_a_file_in_one_request(gcs):
    from pyarrow.fs import FSSpecHandler, PyFileSystem

    gcs.put("b", "k", b"data")
    arrow = PyFileSystem(FSSpecHandler(fsspec.filesystem("tffs+gs")))
    assert arrow.open_input_file("b/k").read() == b"data"
    assert len(gcs.requests()) == 1
    with pytest.raises(FileNotFoundError, match="b/none"):
        arrow.open_input_stream("b/none")


@pytest.mark.parametrize("shards", [None, (20, 20)])
def test_zarr(url, shards):
    import numpy
    import zarr

    layout = {"shape": (40, 40), "chunks": (10, 10), "shards": shards, "dtype": "i4"}
    zarr.create_array(f"{url}/z", **layout)[:] = 7
    wanted = numpy.arange(1600).reshape(40, 40)
    wanted[20:] = 0
    zarr.create_array(f"{url}/z", overwrite=True, **layout)[:20] = wanted[:20]
    array = zarr.open_array(f"{url}/z", mode="r")
    assert isinstance(array.store.fs, tffs.fsspec.GsFileSystem)
    assert (array[:] == wanted).all()
    assert (array[3:15, 12:14] == wanted[3:15, 12:14]).all()


def test_xarray(url):
    import xarray

    data = xarray.Dataset({"t": (("x", "y"), [[1.0, 2.0], [3.0, 4.0]])}, {"x": [10, 20]})
    data.to_zarr(f"{url}/x", consolidated=False)
    assert xarray.open_zarr(f"{url}/x", consolidated=False, chunks=None).load().identical(data)


def test_dask_on_a_process_cluster(url, fs, frame):
    import dask.dataframe as dd
    from distributed import Client

    with Client(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as c:
        assert c.submit(fsspec.get_filesystem_class, "gs").result() is type(fs)
        parts = dd.from_pandas(frame, npartitions=3)
        parts.to_parquet(f"{url}/p", filesystem=fs, overwrite=True)
        parts.to_csv(f"{url}/c/*.csv", index=False)
        assert rows(dd.read_parquet(f"{url}/p", filesystem=fs).compute()) == rows(frame)
        assert rows(dd.read_csv(f"{url}/c/*.csv", blocksize=500).compute()) == rows(frame)


def test_duckdb_partition_by(fake_gcs, frame):
    import duckdb

    url = f"tffs+gs://{fake_gcs}/t"
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
        db.register_filesystem(fsspec.filesystem("tffs+gs"))
        db.register("source", frame)
        db.execute(f"COPY source TO '{url}' (FORMAT parquet, PARTITION_BY (part))")
        found = db.execute(f"FROM read_parquet('{url}/**/*.parquet', hive_partitioning=true)").df()
    assert rows(found) == rows(frame)
    assert tffs.listdir(f"gs://{fake_gcs}/t") == ["part=0", "part=1", "part=2"]


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_polars(url, fs, frame, kind):
    import polars

    with fs.open(f"{url}/t", "wb") as file:
        getattr(polars.from_pandas(frame), f"write_{kind}")(file)
    with fs.open(f"{url}/t") as file:
        assert rows(getattr(polars, f"read_{kind}")(file)) == rows(frame)


@pytest.mark.parametrize("protocol", ["gs", "tffs+gs", "tffs+ram", "tffs+file"])
def test_upath(url, fake_gcs, tmp_path, protocol):
    from upath import UPath

    with warnings.catch_warnings(action="error"):
        root = UPath(f"{protocol}://{tmp_path if 'file' in protocol else fake_gcs}")
        (folder := root / "d").mkdir(parents=True)
        (folder / "a.txt").write_bytes(b"abc")
        (folder / "b.bin").touch()
        (folder / "a.txt").rename(folder / "c.txt")
        assert isinstance(root.fs, tffs.fsspec.TffsFileSystem)
        assert [(p.read_text(), p.stat().st_size) for p in root.glob("*/*.txt")] == [("abc", 3)]
        (folder / "c.txt").unlink()
        assert list(folder.iterdir()) == [folder / "b.bin"]


def test_upath_keeps_its_bucket_and_options(fake_gcs):
    from upath import UPath

    path = UPath(UPath(f"tffs+gs://{fake_gcs}/d", token="anon"), "e") / "f"
    assert (str(path), path.drive) == (f"tffs+gs://{fake_gcs}/d/e/f", fake_gcs)
    assert path.parent.storage_options == {"token": "anon"}


def test_simplecache(url, fs, tmp_path):
    cache = {"simplecache": {"cache_storage": str(tmp_path)}}
    with fsspec.open(f"simplecache::{url}/k", "wb", **cache) as file:
        file.write(b"data")
    for _ in range(2):
        with fsspec.open(f"simplecache::{url}/k", **cache) as file:
            assert file.read() == b"data"
        fs.pipe(f"{url}/k", b"changed")


def test_zip_chain(url):
    with fsspec.open(f"{url}/a.zip", "wb") as file:
        archive = fsspec.filesystem("zip", fo=file, mode="w")
        archive.pipe("inner/k", b"data")
        archive.close()
    with fsspec.open(f"zip://inner/k::{url}/a.zip") as file:
        assert file.read() == b"data"


def test_an_arrow_that_does_more_with_the_answer_is_told_the_truth(gcs):
    source = "class FSSpecHandler:\n  def open_input_file(fs, path): return fs.isfile(path)"
    exec(source, module := {"__name__": "pyarrow.fs"})
    assert not module["FSSpecHandler"].open_input_file(fsspec.filesystem("tffs+gs"), "b/none")
