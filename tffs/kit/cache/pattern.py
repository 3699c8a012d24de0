"""Guessing, from the reads so far, what is worth fetching beside the bytes asked for."""

SLACK = 64 << 10
"""A buffered file follows a read with one more of this size, which should cost no request."""

NEARBY = 1 << 20


class AccessPattern:
    """One reader's history. Threads that race here can spoil a guess, but never the data."""

    def __init__(self) -> None:
        self.ahead = 0
        """How far to read ahead: in proportion to the run of sequential reads so far."""
        self._run_start = self._last_start = self._last_stop = 0
        self._first_stop = -1
        self._locality = 0

    def observe(self, offset: int, stop: int) -> bool:
        """Note a read. False if it breaks the run."""
        # A stream may skip a little, as through the members of a tar file.
        follows = self._last_start <= offset <= self._last_stop + self.ahead // 8
        if not follows or self._first_stop < 0:
            self._run_start, self._first_stop, self.ahead = offset, stop + SLACK, 0
        elif stop > self._first_stop:
            # A run from the very start is most likely the whole file; any other, one record.
            self.ahead = (offset - self._run_start) * (2 if self._run_start else 8)
        self._last_start, self._last_stop = offset, stop
        return follows

    def came_back(self) -> None:
        """Note a jump to, or near, bytes that were fetched before."""
        self._locality = min(self._locality + 4, 8)

    def margin(self) -> int:
        """How much to fetch on each side of a miss. It stays wide only while that pays."""
        self._locality = max(self._locality - 1, 0)
        return NEARBY if self._locality else 0
