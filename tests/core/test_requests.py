"""Requests and bytes cost money, so the tests count them."""

import io
import random

import numpy
import pyarrow.parquet
import pytest

import tffs
from tffs.testing.emulator import seeded_bytes

MIB = 1 << 20


@pytest.fixture
def client(gcs):
    return tffs.filesystem("gs", hedge=False)


def test_a_small_file_costs_one_request(gcs, client):
    gcs.put("b", "k", b"content")
    with client.open("gs://b/k", "rb") as file:
        assert file.read() == b"content"
    assert gcs.stats().requests == 1


@pytest.mark.parametrize("name", ["k", "k.parquet"])
@pytest.mark.parametrize("size", [0, 5, 40 * MIB + 7])
def test_a_stream_fetches_each_byte_once(gcs, client, name, size):
    gcs.seed("b", [name], size)
    with client.open(f"gs://b/{name}", "rb") as file:
        found = b"".join(iter(lambda: file.read(MIB), b""))
    assert (found == seeded_bytes(name, size)) is True
    assert size <= gcs.stats().bytes_out < size + 4096


# With `pre_buffer`, Arrow asks for neighbouring columns in one read.
@pytest.mark.parametrize(("other", "pre_buffer", "reads"), [("c2", False, 16), ("c6", True, 8)])
def test_parquet_columns_are_fetched_ahead_and_little_else(gcs, client, other, pre_buffer, reads):
    columns = {f"c{n}": numpy.random.default_rng(n).random(480_000) for n in range(12)}
    options = {"row_group_size": 60_000, "use_dictionary": False}
    pyarrow.parquet.write_table(pyarrow.table(columns), data := io.BytesIO(), **options)
    gcs.put("b", "t.parquet", data.getvalue())
    tffs.metrics.reset()
    with client.open("gs://b/t.parquet", "rb") as file:
        table = pyarrow.parquet.read_table(file, columns=[other, "c7"], pre_buffer=pre_buffer)
    assert numpy.array_equal(table["c7"].to_numpy(), columns["c7"])
    assert gcs.stats().bytes_out < 1.5 * 2 * 480_000 * 8
    assert tffs.metrics.total("cache", result="miss") <= 4  # of 16 chunks
    assert gcs.stats().requests <= reads + 3


def test_a_small_listing_costs_one_request(gcs, client):
    gcs.seed("b", [f"d/{n}" for n in range(999)])
    assert len(list(client.scan("gs://b/d", recursive=True))) == 999
    assert gcs.stats().requests == 1


@pytest.mark.parametrize(
    "name",
    [
        lambda n: f"{random.Random(n).getrandbits(64):016x}.jpg",
        lambda n: f"img_{n:09}.png",
        lambda n: f"year={2020 + n // 12000}/month={n // 1000 % 12 + 1:02}/part-{n % 1000:05}",
    ],
    ids=["hashes", "counters", "partitions"],
)
def test_a_large_listing_is_split_for_at_most_half_again_the_pages(gcs, client, name):
    gcs.seed("b", names := [f"d/{name(n)}" for n in range(40_000)])
    found = [url for url, _ in client.scan("gs://b/d", recursive=True)]
    assert (found == [f"gs://b/{name}" for name in sorted(names)]) is True
    assert gcs.stats().requests <= 1.5 * 40
    assert len(gcs.requests("GET", "endOffset")) > 20
