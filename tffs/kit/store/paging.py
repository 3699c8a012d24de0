"""Walking one range of a listing, a page at a time: each name once, or an error."""

from bisect import bisect_left, bisect_right
from functools import partial
from operator import itemgetter

from tffs import errors
from tffs.kit.store.contract import Listing, ObjectStore
from tffs.plugin import DIRECTORY, Entry

_NAME = itemgetter(0)


class Cursor:
    """A place in a listing. Its `end` can be brought forward, to share the range with others."""

    def __init__(self, store: ObjectStore, listing: Listing) -> None:
        self._store, self.listing = store, listing
        self.exhausted = False
        self._last_object: str | None = None
        self._last_folder = ""
        self._tokens: set[str] = set()

    def end_at(self, end: str, last: str) -> None:
        """Shorten the range, having listed up to `last`."""
        # A token belongs to the query that it came from, so the next page is asked for by name.
        self.listing = self.listing._replace(start=last, end=end, token=None)
        self._tokens.clear()

    async def advance(self) -> list[Entry]:
        """The next page's new entries, which may be none."""
        listing = self.listing
        objects, folders, token = await self._store.retry(partial(self._store.list_page, listing))
        names = list(map(_NAME, objects))
        last = self._last_object
        backwards = names and listing.token and last is not None and names[0] < last
        if token in self._tokens or backwards or names != sorted(names):
            raise errors.InternalError(
                f"{listing.folder}: the service's pages repeat or are out of order, "
                "so the listing cannot be trusted"
            )
        low = bisect_left(names, listing.start)
        if last is not None and not listing.versions:
            low = max(low, bisect_right(names, last))
        high = len(names) if listing.end is None else bisect_left(names, listing.end)
        entries = objects[low:high]
        passed_the_end = high < len(names)
        if entries:
            self._last_object = entries[-1][0]
        if folders:
            wanted = [f for f in sorted(folders) if f > self._last_folder and f >= listing.start]
            within = [f for f in wanted if listing.end is None or f < listing.end]
            passed_the_end |= len(within) < len(wanted)
            self._last_folder = max(within, default=self._last_folder)
            entries = sorted(entries + [(name, DIRECTORY) for name in within], key=_NAME)
        self.exhausted = token is None or passed_the_end
        if token is not None:
            self._tokens.add(token)
            self.listing = listing._replace(token=token)
        return entries
