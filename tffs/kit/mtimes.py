"""A file's own modification time, kept in the metadata of the object that it was copied to."""

from tffs.plugin import Stat

_SECONDS = "goog-reserved-file-mtime"  # gsutil's key
_NANOSECONDS = "tffs-mtime-ns"


def mtime_metadata(mtime_ns: int) -> dict[str, str]:
    return {_SECONDS: str(mtime_ns // 10**9), _NANOSECONDS: str(mtime_ns)}


def recorded_mtime_ns(stat: Stat) -> int | None:
    """The time in `stat`'s metadata, if there is a well-formed one."""
    metadata = stat.metadata or {}
    try:
        seconds = int(metadata[_SECONDS])
        exact = int(metadata.get(_NANOSECONDS, 0))
    except (KeyError, ValueError):
        return None
    if abs(seconds) >= 1 << 33:
        return None
    # Another tool may have changed the seconds, and left the nanoseconds behind.
    return exact if exact // 10**9 == seconds else seconds * 10**9
