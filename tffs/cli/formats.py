"""gsutil's ways of writing sizes, times and objects, and the JSON form. Pure."""

import time
from collections.abc import Iterator
from typing import Any

from tffs.plugin import Stat

_UNITS = ("B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")


def human_size(size: float) -> str:
    power = min(max(int(size).bit_length() - 1, 0) // 10, len(_UNITS) - 1)
    return f"{round(size / 1024**power, 2):g} {_UNITS[power]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def version_id(stat: Stat) -> str | None:
    """What selects this version of an object. On S3 that is not the ETag in `Stat.version`."""
    return (stat.details or {}).get("versionId") or stat.version


def versioned(url: str, stat: Stat) -> str:
    return f"{url}#{version}" if (version := version_id(stat)) and not stat.is_directory else url


def created(stat: Stat) -> str:
    """As `2020-03-02T19:25:17Z`. Where the store does not say, the time of the last write."""
    stated = stat.details.get("timeCreated") if stat.details else None
    return f"{stated[:19]}Z" if stated else _iso_time(stat.mtime_ns)


def _iso_time(nanoseconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(nanoseconds // 10**9))


def _http_time(iso_time: str) -> str:
    from datetime import datetime

    return datetime.fromisoformat(iso_time).strftime("%a, %d %b %Y %H:%M:%S GMT")


def _crc32c(stat: Stat) -> str | None:
    if stat.crc32c is None:
        return None
    from tffs.kit.checksum import to_base64

    return to_base64(stat.crc32c)


def description(url: str, stat: Stat) -> Iterator[str]:
    """The lines of `stat` and `ls -L`. What the store does not have is left out."""
    detail, metadata = (stat.details or {}).get, stat.metadata or {}
    fields = {
        "Creation time": detail("timeCreated") and _http_time(created(stat)),
        "Update time": stat.mtime_ns and _http_time(_iso_time(stat.mtime_ns)),
        "Storage class": detail("storageClass"),
        "KMS key": detail("kmsKeyName"),
        "Cache-Control": detail("cacheControl"),
        "Content-Disposition": detail("contentDisposition"),
        "Content-Encoding": detail("contentEncoding") or stat.encoding,
        "Content-Language": detail("contentLanguage"),
        "Content-Length": str(stat.size),
        "Content-Type": stat.content_type,
        "Component-Count": detail("componentCount"),
        "Metadata": metadata,
        "Hash (crc32c)": _crc32c(stat),
        "Hash (md5)": detail("md5Hash"),
        "ETag": detail("etag"),
        "Generation" if detail("generation") else "Version": version_id(stat),
        "Metageneration": detail("metageneration"),
    }
    yield f"{url}:"
    for label, value in fields.items():
        if label == "Metadata" and value:
            yield "    Metadata:"
            yield from (f"        {key + ':':<19} {text}" for key, text in metadata.items())
        elif value:
            yield f"    {label + ':':<23} {value}"


def record(url: str, stat: Stat) -> dict[str, Any]:
    """For `--json`. `url`, `size` and `type` are always there."""
    if stat.is_directory:
        return {"url": url, "size": stat.size, "type": "directory"}
    known = {
        "updated": _iso_time(stat.mtime_ns) if stat.mtime_ns else None,
        "version": version_id(stat),
        "crc32c": _crc32c(stat),
        "md5": (stat.details or {}).get("md5Hash"),
        "content_type": stat.content_type,
        "content_encoding": stat.encoding,
        "metadata": dict(stat.metadata or {}),
    }
    return {"url": url, "size": stat.size, "type": "file"} | {k: v for k, v in known.items() if v}


def json_line(value: dict[str, Any]) -> str:
    """ASCII only, so that any name survives, and none can act on a terminal."""
    import json

    return json.dumps(value)
