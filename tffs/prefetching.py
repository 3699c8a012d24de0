"""Reading many files in order, with the next ones already on their way."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from tffs.dispatch import Filesystem
from tffs.dispatch.parallel import Window, in_order
from tffs.kit.budget import budget

_AHEAD_AT_FIRST = 8


def read_many(
    resolve: Callable[[str], Filesystem],
    paths: Iterable[str],
    most: int,
    options: Mapping[str, Any],
) -> Iterator[bytes]:
    """Each file's content. The larger the files prove to be, the fewer are fetched ahead."""
    given, typical_size = 0, 1.0
    room = budget().limit // 4

    def start(window: Window[int], tag: int, url: str) -> None:
        fs = resolve(url)
        if fs.binding.has("async.read"):
            window.run_async(tag, fs.aio.read(url, **options))
        else:
            window.run_blocking(tag, fs.pool, partial(fs.read, url, **options))

    def ahead() -> int:
        return max(min(most, _AHEAD_AT_FIRST + 4 * given, int(room / typical_size)), min(most, 2))

    for data in in_order(start, paths, ahead):
        given, typical_size = given + 1, max(len(data), typical_size * 0.95, 1)
        yield data
