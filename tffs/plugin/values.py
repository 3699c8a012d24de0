"""The values that cross the plugin boundary."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

Bytes = bytes | bytearray | memoryview


def as_bytes(data: Any) -> Bytes:
    """The bytes of any buffer, such as an array's; copied only if they do not lie in order."""
    if type(data) is bytes:
        return data
    view = memoryview(data)
    return view.cast("B") if view.c_contiguous and view.nbytes else view.tobytes()


class Stat(NamedTuple):
    """What is known about a file or folder. A plugin need only give the size."""

    size: int
    """The stored size, in bytes."""
    mtime_ns: int = 0
    """When it was last written, in nanoseconds since 1970; 0 if unknown."""
    is_directory: bool = False
    version: str | None = None
    """Changes whenever the content does: a generation or an ETag."""
    crc32c: int | None = None
    """Of the stored bytes."""
    encoding: str | None = None
    """`"gzip"` if the stored bytes must be inflated to give the content."""
    content_type: str | None = None
    metadata: Mapping[str, str] | None = None
    """The user's own keys and values. None if they were not fetched."""
    details: Mapping[str, Any] | None = None
    """The service's description of the object, in its own words."""
    is_link: bool = False
    """A symbolic link. The other fields describe what it points to."""
    is_special: bool = False
    """Neither a file nor a folder: a pipe, a device, a broken link."""


DIRECTORY = Stat(0, is_directory=True)

Entry = tuple[str, Stat]
"""A name relative to the listed folder, ending in `/` if it is a folder, and what it names."""

Detail = Literal["kinds", "sizes", "full"]
"""How much of each `Stat` a listing must fill in: only the `is_*` flags; the size, time, version
and checksum too; or all that the listing can give. Less is faster."""


class Query(NamedTuple):
    """Which entries of a folder to list. Names are relative to that folder."""

    recursive: bool = False
    """List everything below. Folders appear only where they exist in their own right."""
    prefix: str = ""
    """Only names that begin with this."""
    start: str = ""
    """Only names from this one on."""
    end: str | None = None
    """Only names before this one."""
    detail: Detail = "full"
    versions: bool = False
    """List past versions of objects too, where the store keeps them."""
    empty_folders: bool = False
    """In a recursive listing, find every folder, even where that takes further requests."""
    prune: Callable[[str], bool] | None = None
    """Says which folders need not be entered. A hint: a flat listing cannot skip them."""
    on_error: Callable[[str, OSError], None] | None = None
    """Told of a subfolder that cannot be read. Without it, the error ends the listing."""

    def admits(self, name: str) -> bool:
        """Whether `name` lies within the prefix and the range."""
        within = name >= self.start and (self.end is None or name < self.end)
        return within and name.startswith(self.prefix)
