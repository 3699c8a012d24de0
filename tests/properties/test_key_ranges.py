"""Listing by key ranges, over random key shapes and small pages, beside sorted()."""

import asyncio
import random
from bisect import bisect_left

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tffs.kit import loop
from tffs.kit.retry import Retry
from tffs.kit.store import Listing, Location, Page, listing
from tffs.plugin import Query, Stat

SHAPES = {
    "counted": lambda rng, n: f"part-{n:05}.bin",
    "unpadded": lambda rng, n: str(n),
    "hashed": lambda rng, n: rng.randbytes(4).hex(),
    "dated": lambda rng, n: f"2024/{n % 12:02}/{rng.randrange(28):02}/{n}",
    "a folder each": lambda rng, n: f"{n:04}/{rng.choice(['x', 'y/z', ''])}",
    "skewed": lambda rng, n: "a" * int(rng.expovariate(0.2)) + str(n % 7),
    "around the slash": lambda rng, n: "".join(rng.choices("-./0a", k=rng.randint(1, 5))),
    "wide": lambda rng, n: "".join(rng.choices(" ~é\ud7ff\ue000🙂\U0010ffff", k=rng.randint(1, 4))),
}
bounds = st.sampled_from(["0", "01", "2024/05", "5", "a", "part-001", "é"])
whole = st.tuples(st.booleans())
narrowed = st.tuples(st.booleans(), st.just("") | bounds, st.just("") | bounds, st.none() | bounds)
queries = (whole | narrowed).map(lambda fields: Query(*fields))


def visible(keys, recursive):
    """What a listing shows of `keys`: without recursion, a subfolder in place of its contents."""
    return sorted({k if recursive else "".join(k.partition("/")[:2]) for k in keys})


class Store:
    """Answers out of order, with pages that may be short or empty, and may ignore `end`."""

    ranged_listing, retry = True, Retry()

    def __init__(self, keys, page_size, honours_end, rng):
        self.keys, self.page_size, self.honours_end = sorted(keys), page_size, honours_end
        self.rng, self.queries = rng, {}

    async def list_page(self, asked):
        for _ in range(self.rng.randrange(4)):
            await asyncio.sleep(0)
        query = asked.prefix, asked.start, asked.end if self.honours_end else None
        if query not in self.queries:
            keys = self.keys[bisect_left(self.keys, asked.start) :]
            self.queries[query] = visible(
                filter(Query(False, *query).admits, keys), asked.recursive
            )
        size = self.rng.choice([0, 1, *[self.page_size] * 10])
        serial, offset = map(int, (asked.token or "0 0").split())
        names = self.queries[query][offset : offset + size]
        more = offset + size < len(self.queries[query])
        folders = [name for name in names if "/" in name and not asked.recursive]
        objects = [(name, Stat(1)) for name in names if name not in folders]
        return Page(objects, folders, f"{serial + 1} {offset + size}" if more else None)


def listed(store, query):
    pages = loop.iterate(listing.list_pages(store, "kv://bucket", query))
    return [name for page in pages for name, _ in page]


@pytest.fixture(autouse=True)
def split_small_pages(monkeypatch):
    monkeypatch.setattr(listing, "_LEAST_PAGE_TO_SPLIT", 2)


@given(
    shapes=st.lists(st.sampled_from(list(SHAPES)), min_size=1, max_size=3),
    count=st.sampled_from([0, 7, 100, 400]),
    page_size=st.integers(2, 20),
    honours_end=st.booleans(),
    query=queries,
    seed=st.integers(0, 999),
)
def test_every_name_comes_once_and_in_order(shapes, count, page_size, honours_end, query, seed):
    rng = random.Random(seed)
    keys = {SHAPES[shape](rng, number) for shape in shapes for number in range(count)}
    shown = visible((key for key in keys if key.startswith(query.prefix)), query.recursive)
    found = listed(Store(keys, page_size, honours_end, rng), query)
    assert found == list(filter(query.admits, shown))


def test_these_listings_really_are_split():
    rng = random.Random(0)
    store = Store({SHAPES["counted"](rng, number) for number in range(400)}, 10, True, rng)
    assert listed(store, Query(recursive=True)) == store.keys
    assert len(store.queries) > 3


def test_pages_that_new_cuts_push_back_count_against_the_read_ahead():
    dense = [f"logs/2027/01/04/host-7/part-{n:09}.json" for n in range(18000)]
    thin = [f"{'AZaz~é'[n % 6]}{n * 2654435761 % 2**32:x}/{n}" for n in range(2000)]
    store = Store(dense + thin, 20, True, random.Random(0))

    async def pages_held():
        lister = listing._Lister(store, Listing(Location("kv", "bucket", ""), recursive=True))
        return [sum(len(part.pages) for part in lister._ranges) async for _ in lister.pages()]

    assert max(asyncio.run(pages_held())) <= 2 * listing._PAGES_AHEAD["full"]
