"""What every command works with: filesystems, wildcards, output, and a count of failures."""

import contextlib
import functools
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import click

from tffs import errors, matching
from tffs.cli import settings, streams
from tffs.dispatch import Filesystem, registry
from tffs.matching import Match
from tffs.plugin import Detail, urls

# A GCS generation, or an S3 version id.
_VERSIONED = re.compile(r"(.+://.+/.+)#([0-9]+|null|[A-Za-z0-9._+-]{32,})", re.DOTALL)


class Session:
    """One run of one command."""

    def __init__(self, flags: Mapping[str, Any]) -> None:
        self.quiet = "quiet" in flags
        self.write_options = settings.write_options(flags.get("headers", ()))
        self.out = streams.Output()
        self.failures = 0
        self.clear_line: Callable[[], None] = lambda: None
        """Takes a progress bar out of the way of a message."""
        self.resolve: Callable[[str], Filesystem] = registry.resolve
        self._options = settings.plugin_options(flags)
        self.configure("gs")

    def configure(self, scheme: str, **options: Any) -> None:
        """Add those of `options` that are not None to a scheme's."""
        if given := {name: value for name, value in options.items() if value is not None}:
            self._options.setdefault(scheme, {}).update(given)
        if self._options:
            from tffs.client import Client

            own = (registry.filesystem(name, **chosen) for name, chosen in self._options.items())
            self.resolve = Client(*own).resolve

    @property
    def is_configured(self) -> bool:
        """Whether any plugin was given options."""
        return bool(self._options)

    def note(self, message: str) -> None:
        if not self.quiet:
            self._say(message)

    def fail(self, problem: object) -> None:
        self.failures += 1
        self._say(f"tffs: {problem}")

    def _say(self, message: str) -> None:
        self.clear_line()
        self.out.flush()
        streams.note(message)

    @contextlib.contextmanager
    def attempt(self) -> Iterator[None]:
        """A failure in the block is reported and counted, and the command goes on."""
        try:
            yield
        except OSError as error:
            self.fail(error)

    def expand(self, pattern: str, detail: Detail) -> Iterator[Match]:
        """What a path or wildcard matches, as it is found. Raises if that is nothing."""
        matches = matching.expand(self.resolve(pattern), pattern, matching.GSUTIL, detail)
        if (first := next(matches, None)) is None:
            raise self._absence(pattern)
        yield first
        yield from matches

    def files(self, pattern: str, detail: Detail) -> Iterator[Match]:
        """The files that a wildcard matches. Raises if there are none."""
        found = False
        for url, stat in self.expand(pattern, detail):
            if not stat.is_directory:
                found = True
                yield url, stat
        if not found:
            raise no_match(pattern)

    def file_urls(self, path: str) -> Iterator[str]:
        """The files that a path stands for. One without wildcards costs no request."""
        return (url for url, _ in self.files(path, "kinds")) if is_wild(path) else iter([path])

    def described(self, path: str) -> Iterator[Match]:
        """The file, version or wildcard's files that `path` names, with all that is known."""
        if is_wild(path):
            return self.files(path, "full")
        url, version = self.split_version(path)
        try:
            stat = self.resolve(url).stat(url, **version)
        except errors.NotFoundError as error:
            raise self._absence(path) from error
        if stat.is_directory and not stat.version:
            raise errors.IsDirectoryError(
                f"{path} is a folder; for its files, use '{urls.as_folder(path)}*'"
            )
        return iter([(path, stat)])

    def _absence(self, path: str) -> OSError:
        """Why nothing was found. A mistyped bucket is worth a request to tell apart."""
        fs, (scheme, rest) = self.resolve(path), urls.split(path)
        bucket = f"{scheme}://{rest.partition('/')[0]}"
        with contextlib.suppress(PermissionError):
            if fs.plugin.flat_keys and not is_wild(bucket) and not fs.exists(bucket):
                return errors.BucketNotFoundError.at(path)
        return no_match(path)

    def split_version(self, url: str) -> tuple[str, dict[str, Any]]:
        """`URL#GENERATION` as a URL and options, unless an object has that very name."""
        if parts := _VERSIONED.fullmatch(url):
            fs = self.resolve(url)
            if fs.plugin.flat_keys and not is_wild(url) and not fs.exists(url):
                return parts[1], {"version": parts[2]}
        return url, {}


def is_wild(url: str) -> bool:
    return matching.has_wildcard(url, matching.GSUTIL)


def no_match(pattern: str) -> OSError:
    return errors.NotFoundError(f"No URLs matched: {pattern}")


def with_session(*, writes: bool = False) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Pass a command its `Session`, and end with status 1 if anything failed."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            context = click.get_current_context()
            session = Session(context.ensure_object(dict))
            if session.write_options and not writes:
                context.fail("-h applies only to cp, mv and rsync")
            try:
                command(session, **arguments)
            finally:
                session.out.flush()
            context.exit(1 if session.failures else 0)

        return run

    return decorate
