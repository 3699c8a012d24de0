"""Between fsspec's words and the core's: paths, options and descriptions."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Collection, Coroutine, Mapping
from datetime import UTC, datetime
from functools import partial
from typing import Any, ClassVar, TypeVar

from fsspec.asyn import AsyncFileSystem, get_loop
from fsspec.callbacks import NoOpCallback
from fsspec.utils import stringify_path

from tffs import errors
from tffs.dispatch import Filesystem, registry
from tffs.dispatch.parallel import in_order
from tffs.fsspec.folders import PromisedFolders
from tffs.kit import loop
from tffs.kit.pool import Pool
from tffs.plugin import Stat, urls

T = TypeVar("T")
R = TypeVar("R")
Path = str | os.PathLike[str]
Info = dict[str, Any]
Options = dict[str, Any]

_AT_ONCE = 512
# tffs caches no listing, tunes its own buffers and parallelism, and always checks checksums.
_IGNORED_SETTINGS = frozenset(
    {"block_size", "cache_type", "listings_expiry_time", "max_paths", "use_listings_cache"}
)
_IGNORED_IN_CALLS = frozenset(
    {
        *("block_size", "cache_options", "cache_type", "chunk_size", "chunksize", "fill_cache"),
        *("batch_size", "batchsize", "concurrency", "max_concurrency", "max_prefetch_size"),
        *("consistency", "refresh", "size", "update_cache"),
    }
)

# Not a plugin's own pool: these jobs wait for jobs in that one.
_callers = Pool(64)


def offload(job: Callable[[], T]) -> Awaitable[T]:
    """Run one of the adapter's blocking calls, for a caller on any event loop."""
    return loop.offload(_callers, job)


def twin(name: str) -> Callable[..., Coroutine[Any, Any, Any]]:
    """The coroutine form of the blocking method `name`."""

    async def call(self: object, *args: Any, **keywords: Any) -> Any:
        return await offload(partial(getattr(self, name), *args, **keywords))

    call.__name__, call.__doc__ = f"_{name}", f"`{name}`, as a coroutine."
    return call


def is_listening(callback: Any) -> bool:
    return callback is not None and type(callback) is not NoOpCallback


def check_depth(maxdepth: int | None) -> None:
    if maxdepth is not None and maxdepth < 1:
        raise errors.InvalidArgumentError("maxdepth must be at least 1")


def check_choice(option: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise errors.InvalidArgumentError(
            f"{option}={value!r} is not valid; {errors.suggest(str(value), choices)}"
        )


class Base(AsyncFileSystem):  # type: ignore[misc]
    """A *name* is a path as fsspec gives it out, with no scheme; a *URL* is the core's."""

    scheme: ClassVar[str]
    mirror_sync_methods = False  # No blocking call goes through fsspec's loop.

    _ignored_settings: ClassVar[frozenset[str]] = frozenset()
    _renamed_in_calls: ClassVar[Mapping[str, str]] = {}

    def __init__(
        self,
        *,
        asynchronous: bool = False,
        loop: asyncio.AbstractEventLoop | None = None,
        batch_size: int | None = None,
        **settings: Any,
    ) -> None:
        # Otherwise fsspec would start a thread for its loop, which few callers ever ask for.
        super().__init__(asynchronous=True, batch_size=batch_size)
        self.asynchronous, self._loop = asynchronous, loop
        self._prefix = f"{self.scheme}://"
        self._promised = PromisedFolders()
        self._read_only = False
        ignored = _IGNORED_SETTINGS | self._ignored_settings
        settings = {k: v for k, v in settings.items() if v is not None and k not in ignored}
        try:
            core = registry.filesystem(self.scheme, **settings)
        except errors.InvalidArgumentError:
            self._refuse_near_misses(settings, ignored)
            raise
        self._own = core if settings else None
        self._flat = core.plugin.flat_keys

    def _refuse_near_misses(self, given: Options, ignored: frozenset[str]) -> None:
        """The plugin can suggest only its own options, and not those that end here."""
        import difflib
        import inspect

        inits = (vars(kind)["__init__"] for kind in type(self).__mro__ if "__init__" in vars(kind))
        ours = ignored.union(
            ["skip_instance_cache"], *(inspect.signature(f).parameters for f in inits)
        )
        for name in given.keys() - ours:
            if difflib.get_close_matches(name, ours, cutoff=0.85):
                errors.check_options([name], ours, f"{self.scheme}://")

    @property
    def core(self) -> Filesystem:
        """The tffs filesystem that does the work. Without options, the process's shared one."""
        return self._own or registry.filesystem(self.scheme)

    @property
    def loop(self) -> asyncio.AbstractEventLoop:
        """A running loop for `fsspec.asyn.sync`, after a fork too. Any other serves as well."""
        return self._loop if self._loop and self._pid == os.getpid() else get_loop()

    @property
    def fsid(self) -> str:
        return self.core.real_name(self._prefix or "/")

    # Paths

    @classmethod
    def _strip_protocol(cls, path: Any) -> Any:
        if type(path) is not str:
            if isinstance(path, list):
                return [cls._strip_protocol(one) for one in path]
            path = stringify_path(path)
        scheme, mark, rest = path.partition("://")
        if mark and (cls.scheme == scheme.removeprefix("tffs+") or scheme in cls._protocols()):
            path = rest
        return cls._tidy(urls.as_url(path))

    @classmethod
    def _protocols(cls) -> tuple[str, ...]:
        return (cls.protocol,) if isinstance(cls.protocol, str) else tuple(cls.protocol)

    @classmethod
    def _tidy(cls, name: str) -> str:
        return urls.bare(name)

    def _url(self, path: Path) -> str:
        name: str = self._strip_protocol(path)
        return self._prefix + name

    def _name(self, url: str) -> str:
        return url[len(self._prefix) :]

    def _is_bucket(self, name: str) -> bool:
        return "/" not in name.rstrip("/") and self.core.binding.has("create_bucket")

    def _locate(self, path: Path, given: Options) -> tuple[str, Options]:
        """The URL of one file, and the core's options for reading it."""
        return self._url(path), self._options(given) if given else given

    # Options

    def _options(self, given: Options) -> Options:
        """A call's keywords in the core's words. The core refuses those that it does not know."""
        return {
            self._renamed_in_calls.get(name, name): value
            for name, value in given.items()
            if value is not None and name not in _IGNORED_IN_CALLS
        }

    def _write_options(self, subject: object, given: Options, mode: str = "overwrite") -> Options:
        self._check_writable(subject)
        check_choice("mode", mode, ("overwrite", "create"))
        return self._options(given) | ({"exclusive": True} if mode == "create" else {})

    def _no_options(self, subject: object, given: Options) -> None:
        if given:
            errors.check_options(self._options(given), (), str(subject))

    def _check_writable(self, subject: object) -> None:
        if self._read_only:
            raise errors.PermissionDeniedError(f"{subject}: this filesystem has access='read_only'")

    # Results

    def _describe(self, name: str, stat: Stat) -> Info:
        kind = "directory" if stat.is_directory else "other" if stat.is_special else "file"
        info = {"name": name, "size": stat.size, "type": kind, "islink": stat.is_link}
        if stat.mtime_ns:
            info["mtime"] = stat.mtime_ns / 1e9
        if stat.version:
            info["version"] = stat.version
        return info

    @staticmethod
    def _time(stat: Stat) -> datetime:
        return datetime.fromtimestamp(stat.mtime_ns / 1e9, UTC)

    def _gather(
        self,
        work: Callable[[T], Coroutine[Any, Any, R]],
        items: Collection[T],
        batch_size: int | None = None,
        callback: Any = None,
    ) -> list[R]:
        """`work` on every item, on the core's loop. The first error cancels the rest."""
        limit = batch_size or self.batch_size or _AT_ONCE
        limit = limit if limit > 0 else _AT_ONCE
        if not is_listening(callback):
            return loop.run(loop.gather(work, items, limit))
        callback.set_size(len(items))
        results = in_order(
            lambda window, tag, item: window.run_async(tag, work(item)), items, lambda: limit
        )
        return list(callback.wrap(results))
