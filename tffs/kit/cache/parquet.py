"""Reading ahead in a Parquet file: the same columns of later row groups.

Through a file object, a reader asks for one column chunk at a time, and each would cost a round
trip. The chunks' sizes vary, so only the footer can say where the next ones are.
"""

import sys
from bisect import bisect_right
from collections.abc import Callable
from typing import Any

_LARGEST_FOOTER = 16 << 20
_GROUPS_AHEAD = 4


class ColumnPlan:
    """Learns which columns are read, and names their chunks in the row groups to come."""

    def __init__(self, metadata: Any) -> None:
        self._metadata = metadata
        self._groups = range(metadata.num_row_groups)
        self._group_starts = [self._chunk(group, 0)[0] for group in self._groups]
        self._columns: set[int] = set()
        self._visited: set[int] = set()

    def upcoming(self, start: int, stop: int, most: int) -> list[tuple[int, int]]:
        """Note a read, and give the ranges likely to follow: up to `most` bytes of them."""
        group = bisect_right(self._group_starts, start) - 1
        if group < 0:
            return []
        columns = range(self._metadata.num_columns)
        first = bisect_right(columns, start, key=lambda column: self._chunk(group, column)[0]) - 1
        low, high = self._chunk(group, first)
        if start >= high or (start > low and first in self._columns):
            return []
        # A buffer's read may spill into a chunk that nobody wants, but never begins in one.
        after = bisect_right(columns, stop, key=lambda column: self._chunk(group, column)[1])
        self._columns.update(range(first, max(after if start == low else 0, first + 1)))
        self._visited.add(group)
        if len(self._visited) < 2:
            return []  # Many readers want one row group only.
        ranges: list[tuple[int, int]] = []
        for later in self._groups[group : group + 1 + _GROUPS_AHEAD * len(self._visited)]:
            for column in sorted(self._columns):
                low, high = self._chunk(later, column)
                if low < start:
                    continue
                if (most := most - (high - low)) < 0:
                    return ranges
                ranges.append((ranges.pop()[0] if ranges and ranges[-1][1] == low else low, high))
        return ranges

    def _chunk(self, group: int, column: int) -> tuple[int, int]:
        chunk = self._metadata.row_group(group).column(column)
        start = chunk.dictionary_page_offset or chunk.data_page_offset
        return start, start + chunk.total_compressed_size


def plan_columns(size: int, cached: Callable[[int, int], bytes | None]) -> ColumnPlan | None:
    """A plan, if the cache holds a Parquet footer and the program has loaded Arrow to parse it."""
    parquet = sys.modules.get("pyarrow.parquet")
    ending = cached(size - 8, size) if parquet else None
    if parquet is None or ending is None or ending[4:] != b"PAR1":
        return None
    length = int.from_bytes(ending[:4], "little") + 8
    footer = cached(size - length, size) if length <= min(size, _LARGEST_FOOTER) else None
    if footer is None:
        return None
    arrow = sys.modules["pyarrow"]
    try:
        metadata = parquet.read_metadata(arrow.BufferReader(b"PAR1" + footer))
        return ColumnPlan(metadata) if metadata.num_columns else None
    except (OSError, arrow.ArrowException):
        return None  # Only a guess is lost; the file's own reader will report the damage.
