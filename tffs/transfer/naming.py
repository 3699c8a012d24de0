"""Where things go, and what is left out. Pure: nothing here touches a filesystem."""

import re
from collections.abc import Callable, Iterator

from tffs.plugin import urls

_LOOKS_AT_THE_END = re.compile(r"\$|\\[ZzbB]|\(\?[!(]")


def destination(source: str, target: str, into_folder: bool) -> str:
    """The URL that `source`, a file or folder, is to have.

    Into a folder it keeps its own name, and otherwise it takes the target's. A source written
    as `dir/.` has no name, so its contents go straight in.
    """
    if into_folder and not is_nameless(source):
        return urls.as_folder(target) + urls.basename(source)
    return target


def is_nameless(url: str) -> bool:
    """Whether a folder is written as `dir/.`, which stands for its contents."""
    return urls.basename(url) in (".", "..")


def is_contained(name: str) -> bool:
    """Whether a listed name is a path that stays inside its folder, and means no other."""
    return not name or {"", ".", ".."}.isdisjoint(name.removesuffix("/").split("/"))


def is_within(inner: str, outer: str) -> bool:
    """Whether one real name is the other, or lies below it."""
    return urls.as_folder(inner).startswith(urls.as_folder(outer))


def folders_above(url: str) -> Iterator[str]:
    """Each without its final slash, from the nearest."""
    while url := url.rpartition("/")[0]:
        yield url


def pruner(exclude: re.Pattern[str] | None) -> Callable[[str], bool] | None:
    """Says of a folder that everything in it is excluded, where the pattern makes that certain.

    A match on `dir/` holds for longer paths too, unless the pattern looks at what follows.
    """
    if exclude is None or _LOOKS_AT_THE_END.search(exclude.pattern.replace(".*$", ".*")):
        return None
    return lambda folder: exclude.match(folder) is not None
