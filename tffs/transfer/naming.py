"""Where things go, and what is left out. Pure: nothing here touches a filesystem."""

import re
from collections.abc import Callable

from tffs.plugin import urls

_LOOKS_AT_THE_END = re.compile(r"\$|\\[ZzbB]|\(\?[!(]")


def destination(source: str, target: str, into_folder: bool) -> str:
    """The URL that `source`, a file or folder, is to have.

    Into a folder it keeps its own name, and otherwise it takes the target's. A source written
    as `dir/.` has no name, so its contents go straight in.
    """
    name = urls.basename(source)
    return urls.as_folder(target) + name if into_folder and name not in (".", "..") else target


def is_contained(name: str) -> bool:
    """Whether a listed name is a path that stays inside its folder, and means no other."""
    return not name or {"", ".", ".."}.isdisjoint(name.removesuffix("/").split("/"))


def is_within(inner: str, outer: str) -> bool:
    """Whether one real name is the other, or lies below it."""
    return urls.as_folder(inner).startswith(urls.as_folder(outer))


def pruner(exclude: re.Pattern[str] | None) -> Callable[[str], bool] | None:
    """Says of a folder that everything in it is excluded, where the pattern makes that certain.

    A match on `dir/` holds for longer paths too, unless the pattern looks at what follows.
    """
    if exclude is None or _LOOKS_AT_THE_END.search(exclude.pattern.replace(".*$", ".*")):
        return None
    return lambda folder: exclude.match(folder) is not None
