"""Random reads through the block cache, beside byte slicing."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tffs import errors
from tffs.kit import checksum
from tffs.kit.budget import budget
from tffs.kit.cache import CachedFile, block_cache
from tffs.kit.chunks import Chunks
from tffs.plugin import Stat

DATA = memoryview(random.Random(0).randbytes(20 << 20))
fewer = settings(max_examples=settings().max_examples // 2)

# Blocks, margins and windows are powers of two, so the cases worth trying lie beside those.
amounts = st.builds(
    lambda power, off: max((1 << power) + off, 0), st.integers(0, 24), st.integers(-1, 1)
)
sizes = st.sampled_from([0, 1, 70_000, (1 << 20) + 1, 5 << 20, len(DATA)])
steps = st.tuples(
    st.integers(0, 1),
    st.sampled_from(["on", "on", "on", "skip", "back", "start", "end", "reopen"]),
    amounts,
    amounts,
    st.booleans(),
)


@pytest.fixture(params=["16", "256"], autouse=True)
def memory(request, monkeypatch):
    monkeypatch.setenv("TFFS_MEMORY_MB", request.param)
    monkeypatch.setattr(budget, "value", None)
    monkeypatch.setattr(block_cache, "value", None)


def open_file(data, key, head, crc32c=None):
    async def fetch(offset, n):
        assert 0 <= offset < offset + n <= len(data)
        return Chunks([data[offset : offset + n // 3], data[offset + n // 3 : offset + n]])

    stat = Stat(len(data), crc32c=crc32c)
    return CachedFile("test://f", key, stat, fetch, in_hand=(0, Chunks([data[:head]])))


@fewer
@given(
    size=sizes, head=st.sampled_from([0, 1 << 20]), script=st.lists(steps, min_size=4, max_size=20)
)
def test_two_readers_get_what_slices_give(size, head, script):
    data, key = DATA[:size], object()
    crc32c = checksum.crc32c([data])
    files, positions = [open_file(data, key, head, crc32c) for _ in range(2)], [0, 0]
    for who, move, distance, n, into in script:
        at = positions[who]
        jumps = {"skip": at + distance, "back": at - distance, "start": distance}
        at = max((jumps | {"end": size - distance}).get(move, at), 0)
        if move == "reopen":
            files[who].close()
            files[who] = open_file(data, key, head, crc32c)
        if into:
            count = files[who].read_into(at, memoryview(found := bytearray(n)))
            assert count or not data[at : at + n]
            del found[count:]
        else:
            found, count = files[who].read(at, n), n
        is_right = found == bytes(data[at : at + count])  # A diff of megabytes would take long.
        assert is_right
        assert budget().used <= budget().limit
        positions[who] = at + len(found)
    for file in files:
        file.close()
    with block_cache().lock:
        block_cache().forget()
    assert (budget().used, block_cache().streams) == (0, set())


@fewer
@given(size=st.integers(1, 3 << 20), step=st.integers(20_000, 4 << 20), where=st.floats(0, 1))
def test_stream_with_one_wrong_bit_never_reaches_its_end(size, step, where):
    damaged = bytearray(DATA[:size])
    damaged[int(where * (size - 1))] ^= 1
    file = open_file(memoryview(damaged), object(), 0, checksum.crc32c([DATA[:size]]))
    with pytest.raises(errors.DataLossError):
        for offset in range(0, size, step):
            file.read(offset, step)
    file.close()
