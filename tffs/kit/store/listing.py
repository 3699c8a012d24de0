"""Listing a folder in order, with its key range split over parallel requests once it is large."""

import asyncio
import itertools
from collections import deque
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from functools import partial

from tffs.kit.store import folders
from tffs.kit.store.contract import Listing, Location, ObjectStore
from tffs.kit.store.describing import WRITE_ID, locate, public
from tffs.kit.store.keyspace import KeySpace
from tffs.kit.store.paging import Cursor
from tffs.plugin import DIRECTORY, Entry, Query

_PAGES_AHEAD = {"kinds": 112, "sizes": 112, "full": 48}
"""A page in full detail takes about 1.5 MB, and a sync holds two listings."""
_REQUESTS_AT_ONCE = 48
_PAGES_IN_A_RANGE = 4
_LEAST_PAGE_TO_SPLIT = 100
# Requests cost money: splitting may add this many for each full page, beyond a few at the start.
_EXTRA_REQUESTS, _EXTRA_AT_FIRST = 0.45, 3


@dataclass(eq=False)
class _Range:
    cursor: Cursor
    pages: deque[list[Entry]] = field(default_factory=deque)
    fetching: asyncio.Task[None] | None = None
    error: BaseException | None = None


class _Lister:
    """Ranges are cut just ahead of those being listed, so few pages wait for their turn."""

    def __init__(self, store: ObjectStore, listing: Listing) -> None:
        self._store, self._listing = store, listing
        self._ranges = [_Range(Cursor(store, listing))]
        self._keys = KeySpace()
        self._changed = asyncio.Event()
        self._pages_ahead = 2  # until it is clear that more than the first page is wanted now
        self._page_size = self._entries = self._requests = 0

    async def pages(self) -> AsyncIterator[list[Entry]]:
        try:
            while self._ranges:
                self._fetch_more()
                head = self._ranges[0]
                if head.pages:
                    yield head.pages.popleft()
                    self._pages_ahead = _PAGES_AHEAD[self._listing.detail]
                elif head.error:
                    raise head.error
                elif head.cursor.exhausted:
                    del self._ranges[0]
                else:
                    self._changed.clear()
                    await self._changed.wait()
        finally:
            for part in self._ranges:
                if part.fetching:
                    part.fetching.cancel()

    def _fetch_more(self) -> None:
        ahead, wanted = 0, self._pages_ahead
        active = sum(part.fetching is not None for part in self._ranges)
        held = sum(len(part.pages) for part in self._ranges)
        for part in self._ranges:
            ahead += len(part.pages)
            if part.error or ahead >= wanted:
                return
            # New cuts push fetched pages far back. They take memory still, so they count too.
            if held + active >= wanted * 3 / 2 and ahead >= wanted / 4:
                return
            if not (part.fetching or part.cursor.exhausted):
                if active >= _REQUESTS_AT_ONCE and part is not self._ranges[0]:
                    return
                part.fetching = asyncio.create_task(self._fetch(part))
                active += 1
            ahead += part.fetching is not None

    async def _fetch(self, part: _Range) -> None:
        try:
            entries = await part.cursor.advance()
        except Exception as error:
            part.error = error
        else:
            self._requests += 1
            self._entries += len(entries)
            self._page_size = max(self._page_size, len(entries))
            if entries:
                part.pages.append(entries)
            if not part.cursor.exhausted and len(entries) >= _LEAST_PAGE_TO_SPLIT:
                self._split(part, entries)
        part.fetching = None
        self._changed.set()
        self._fetch_more()

    def _split(self, part: _Range, entries: list[Entry]) -> None:
        # Most listings of more than a page end with the next one.
        if self._listing.versions or not self._store.ranged_listing or self._requests < 2:
            return
        names = [name for name, _ in entries]
        self._keys.learn(names)
        unfinished = sum(not other.cursor.exhausted for other in self._ranges)
        allowed = (1 + _EXTRA_REQUESTS) * self._entries / self._page_size + _EXTRA_AT_FIRST + 1
        count = min(int(allowed) - self._requests, 2 * _REQUESTS_AT_ONCE) - unfinished
        end = part.cursor.listing.end
        guesses = self._keys.cuts(names[0], names[-1], _PAGES_IN_A_RANGE, end)
        cuts = set(itertools.islice(guesses, max(count, 0)))
        if not self._listing.recursive:  # A cut inside a subfolder would split its one entry.
            cuts = {cut.partition("/")[0] for cut in cuts}
        if starts := sorted(cut for cut in cuts if cut > names[-1]):
            part.cursor.end_at(starts[0], names[-1])
            index = self._ranges.index(part) + 1
            self._ranges[index:index] = [
                _Range(Cursor(self._store, self._listing._replace(start=start, end=stop)))
                for start, stop in zip(starts, [*starts[1:], end], strict=True)
            ]


async def list_pages(store: ObjectStore, url: str, query: Query) -> AsyncIterator[list[Entry]]:
    at = locate(url)
    if not at.bucket:
        yield await _buckets(store, query)
        return
    listing = Listing(at.as_folder(), query.recursive, query.prefix, query.start, query.end)
    listing = listing._replace(detail=query.detail, versions=query.versions)
    real = asyncio.ensure_future(_real_folders(store, listing.folder, query))
    found = False
    try:
        async for page in _Lister(store, listing).pages():
            found = True
            if not (query.recursive or page[0][0]):
                del page[0]  # the folder's own marker
            if query.detail == "full":
                page = [
                    (n, public(s) if s.metadata and WRITE_ID in s.metadata else s) for n, s in page
                ]
            if page:
                yield _with_folders(page, await real, page[-1][0])
        if rest := _with_folders([], await real, None):
            yield rest
        elif not (found or query.prefix or query.start or query.end):
            await folders.require_folder(store, at)
    finally:
        real.cancel()
        real.add_done_callback(lambda done: done.cancelled() or done.exception())


async def _buckets(store: ObjectStore, query: Query) -> list[Entry]:
    if query.recursive:
        raise store.lacks(store.endpoint, "list all of its buckets recursively; name a bucket")
    names = sorted(f"{name}/" for name in await store.retry(store.list_buckets))
    return [(name, DIRECTORY) for name in names if query.admits(name)]


async def _real_folders(store: ObjectStore, at: Location, query: Query) -> deque[str]:
    """A recursive listing of a hierarchical bucket shows only its objects."""
    wanted = query.recursive and query.empty_folders
    real = await store.retry(partial(store.real_folders, at)) if wanted else None
    names = await store.retry(partial(real.below, at)) if real else []
    return deque(sorted(filter(query.admits, names)))


def _with_folders(page: list[Entry], names: deque[str], upto: str | None) -> list[Entry]:
    due = []
    while names and (upto is None or names[0] <= upto):
        due.append(names.popleft())
    return sorted((dict.fromkeys(due, DIRECTORY) | dict(page)).items()) if due else page
