"""A store with four blocking methods gets the rest from the kit."""

import gzip
import itertools
import threading
from collections import Counter

import pytest

import tffs
from tffs import errors
from tffs.dispatch import registry
from tffs.kit.blocking import BlockingStore, blocking_store_plugin
from tffs.plugin import Stat
from tffs.testing import PluginConformance
from tffs.testing.conformance.subject import noise


class Whole(BlockingStore):
    def __init__(self, label=""):
        self.objects, self.calls, self.bytes_out = {}, Counter(), 0
        self.versions = itertools.count(1)
        type(self).latest = self

    def find(self, key):
        if key not in self.objects:
            raise FileNotFoundError
        return self.objects[key]

    def get(self, bucket, key):
        self.calls["get"] += 1
        return self.find(key)[1]

    def put(self, bucket, key, data):
        self.objects[key] = Stat(len(data), version=str(next(self.versions))), data

    def list(self, bucket, prefix, start):
        for key, (stat, _) in sorted(self.objects.copy().items()):
            if key.startswith(prefix) and key >= start:
                self.calls["listed"] += 1
                yield key, stat

    def delete(self, bucket, key):
        self.objects.pop(key, None)


class Versionless(Whole):
    def put(self, bucket, key, data):
        self.objects[key] = Stat(len(data)), data


class Ranged(Whole):
    def get_range(self, bucket, key, start, stop):
        stat, data = self.find(key)
        self.bytes_out += len(data[start:stop])
        return stat, data[start:stop]


@pytest.fixture
def serve(quick_retries):
    """Puts a store behind kv://, and gives its instance."""

    def serve(store):
        tffs.register(blocking_store_plugin(("kv",), store))
        registry.filesystem("kv")
        return store.latest

    yield serve
    registry.unregister("kv")


class TestConformance(PluginConformance):
    @pytest.fixture(params=[Whole, Versionless, Ranged])
    def root(self, request, serve):
        serve(request.param)
        return "kv://b"


def test_large_object_is_fetched_once_for_each_version(serve):
    store = serve(Whole)
    for seed in (1, 2):
        tffs.write_bytes("kv://b/k", data := noise(2 << 20, seed))
        assert [tffs.read_bytes("kv://b/k", 5, -5) for _ in range(3)] == [data[5:-5]] * 3
        assert store.calls["get"] == seed


def test_bytes_written_during_a_fetch_are_not_cached_as_the_old_version(serve):
    class Overtaken(Whole):
        def get(self, bucket, key):
            self.put(bucket, key, bytes(2 << 20))
            return super().get(bucket, key)

    store = serve(Overtaken)
    store.put("b", "k", noise(2 << 20))
    before = store.objects["k"]
    tffs.read_bytes("kv://b/k")
    store.objects["k"] = before
    store.get = lambda bucket, key: before[1]
    assert tffs.read_bytes("kv://b/k") == before[1]


def test_ranged_store_sends_only_the_blocks_that_are_read(serve):
    store = serve(Ranged)
    store.put("b", "k", data := noise(8 << 20))
    with tffs.open("kv://b/k", "rb") as file:
        for offset in (6 << 20, 0, 6 << 20):
            file.seek(offset)
            assert file.read(100) == data[offset : offset + 100]
    assert store.bytes_out < 2 << 20


def test_tree_is_uploaded_in_parallel(serve, tmp_path):
    together = threading.Barrier(8)

    class Gathering(Whole):
        def put(self, *args):
            together.wait(30)
            super().put(*args)

    store = serve(Gathering)
    for name in "abcdefgh":
        (tmp_path / name).write_text(name)
    tffs.copy(tmp_path, "kv://b/t", recursive=True)
    assert sorted(store.objects) == [f"t/{name}" for name in "abcdefgh"]


def test_listing_skips_over_a_large_subfolder(serve):
    store = serve(Whole)
    for key in ("a", *(f"big/{number}" for number in range(5000)), "big0", "z/y"):
        store.put("b", key, b"")
    assert tffs.listdir("kv://b") == ["a", "big", "big0", "z"]
    assert store.calls["listed"] < 1100


def test_listing_of_many_pages_is_complete(serve):
    store = serve(Whole)
    for key in (keys := [f"{number:05}" for number in range(4500)]):
        store.put("b", key, b"")
    assert tffs.listdir("kv://b") == keys


def test_unsorted_listing_is_an_error_and_not_an_absence(serve):
    class Unsorted(Whole):
        def list(self, *args):
            return reversed([*super().list(*args)])

    store = serve(Unsorted)
    for key in ("k", "k1", "k2"):
        store.put("b", key, b"")
    with pytest.raises(errors.InternalError, match="out of order"):
        tffs.exists("kv://b/k")


def test_dropped_connection_is_retried(serve):
    class Flaky(Whole):
        def put(self, *args):
            self.calls["put"] += 1
            if self.calls["put"] < 3:
                raise ConnectionResetError
            super().put(*args)

    serve(Flaky)
    tffs.write_bytes("kv://b/k", b"x")
    assert tffs.read_bytes("kv://b/k") == b"x"


def test_delete_without_a_version_is_not_repeated(serve):
    class Overtaken(Versionless):
        def delete(self, bucket, key):
            self.calls["delete"] += 1
            raise ConnectionResetError

    store = serve(Overtaken)
    store.put("b", "k", b"")
    with pytest.raises(errors.UnavailableError):
        tffs.remove("kv://b/k")
    assert store.calls["delete"] == 1


@pytest.mark.parametrize("option", [{"metadata": {"k": "v"}}, {"exclusive": True}])
def test_what_the_store_cannot_keep_is_refused(serve, option):
    store = serve(Whole)
    with pytest.raises((errors.InvalidArgumentError, errors.UnimplementedError)):
        tffs.write_bytes("kv://b/k", b"x", **option)
    assert not store.objects


def test_encoded_source_arrives_decoded(serve, gcs):
    serve(Whole)
    tffs.write_bytes("gs://b/k", gzip.compress(b"content"), content_encoding="gzip")
    tffs.copy("gs://b/k", "kv://b/k")
    assert tffs.read_bytes("kv://b/k") == b"content"


def test_misspelt_option_names_the_right_one(serve):
    serve(Whole)
    with pytest.raises(errors.InvalidArgumentError, match="did you mean 'label'"):
        tffs.filesystem("kv", lable="x")


def test_listing_the_buckets_is_refused_by_name(serve):
    serve(Whole)
    with pytest.raises(errors.UnimplementedError, match="kv://: this store cannot list buckets"):
        tffs.listdir("kv://")
