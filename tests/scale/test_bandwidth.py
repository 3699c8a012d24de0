"""Only lower bounds on time are checked, which a busy machine cannot break."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import tffs

SECONDS = 0.5
AT_LEAST = 0.35


def seconds(work):
    began = time.monotonic()
    work()
    return time.monotonic() - began


def fill(folder, count, size):
    tffs.makedirs(folder)
    for n in range(count):
        tffs.write_bytes(f"{folder}/{n}", os.urandom(size))
    return count * size


@pytest.mark.parametrize(("count", "size"), [(10, 1000), (1, 9 << 20)], ids=["small", "large"])
@pytest.mark.parametrize(
    ("function", "source", "target"),
    [
        (tffs.sync, "here", "there"),
        (tffs.sync, "gs://b/x", "here"),
        (tffs.move, "here", "gs://b/x"),
    ],
    ids=["local", "download", "move up"],
)
def test_a_transfer_keeps_to_its_limit(
    gcs, tmp_path, monkeypatch, function, source, target, count, size
):
    monkeypatch.chdir(tmp_path)
    rate = fill(source, count, size) / SECONDS
    assert seconds(lambda: function(source, target, bandwidth_limit=rate)) > AT_LEAST
    assert len(tffs.listdir(target)) == count


def test_transfers_in_one_process_share_the_limit(tmp_path):
    rate = 4 * fill(tmp_path / "src", 2, 1000) / SECONDS

    def copy(n):
        tffs.copy(tmp_path / "src", tmp_path / str(n), recursive=True, bandwidth_limit=rate)

    with ThreadPoolExecutor(4) as threads:
        assert seconds(lambda: list(threads.map(copy, range(4)))) > AT_LEAST


@pytest.mark.parametrize("limit", [0, -1, float("nan")])
def test_a_limit_that_could_never_be_met_is_refused(tmp_path, limit):
    with pytest.raises(tffs.errors.InvalidArgumentError, match="bandwidth"):
        tffs.copy(tmp_path / "a", tmp_path / "b", bandwidth_limit=limit)
