"""Whether a file needs copying. Pure: nothing here touches a filesystem."""

from collections.abc import Iterable, Iterator

from tffs.kit.mtimes import recorded_mtime_ns
from tffs.plugin import Entry, Stat
from tffs.transfer.steps import Action, Rules

_SECOND = 10**9


def mtime_ns(stat: Stat) -> int:
    """The time that a copy of this file should carry."""
    recorded = recorded_mtime_ns(stat)
    return stat.mtime_ns if recorded is None else recorded


def compare(source: Stat, target: Stat, rules: Rules, *, times_are_kept: bool) -> Action:
    """COPY, UNCHANGED, or COMPARE if only the checksums of the contents can tell."""
    ours, theirs = mtime_ns(source), mtime_ns(target)
    if rules.skip_newer and theirs > ours:
        return Action.UNCHANGED
    if source.encoding == target.encoding:
        if source.size != target.size:
            return Action.COPY
        if source.crc32c is not None and target.crc32c is not None:
            return Action.UNCHANGED if source.crc32c == target.crc32c else Action.COPY
    # An object's own time says when it was uploaded, which is nothing to go by.
    known = times_are_kept and (target.version is None or recorded_mtime_ns(target) is not None)
    if rules.checksum or not (known and ours and theirs):
        return Action.COMPARE
    # Whole seconds, as gsutil and some disks keep, cannot show an edit within the same one.
    if ours == theirs:
        return Action.UNCHANGED
    return Action.COPY if theirs % _SECOND and source.version is None else Action.COMPARE


def pair_up(
    sources: Iterable[Entry], targets: Iterable[Entry]
) -> Iterator[tuple[str, Stat | None, Stat | None]]:
    """Each name of two sorted listings, with its `Stat` in either."""
    others = iter(targets)
    other: Entry | None = None
    started = False
    for name, stat in sources:
        if not started:  # Not sooner, so that a missing source is reported first.
            other, started = next(others, None), True
        while other is not None and other[0] < name:
            yield other[0], None, other[1]
            other = next(others, None)
        if other is not None and other[0] == name:
            yield name, stat, other[1]
            other = next(others, None)
        else:
            yield name, stat, None
    if other is not None:
        yield other[0], None, other[1]
    for name, stat in others:
        yield name, None, stat
