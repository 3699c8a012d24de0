"""A plugin together with its state: the one place where its path ops are called."""

import inspect
import os
import weakref
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from tffs import errors
from tffs.kit.pool import Pool
from tffs.plugin import Plugin

Options = Mapping[str, Any]
NO_OPTIONS: Options = {}


class _Op(NamedTuple):
    function: Callable[..., Any]
    keywords: frozenset[str]
    takes_any_keyword: bool


class Binding:
    """Calls ops by slot name. The coroutine table's slots are named `async.stat` and so on."""

    def __init__(self, scheme: str, plugin: Plugin, options: Options) -> None:
        self.scheme, self.plugin = scheme, plugin
        self.pool = Pool(plugin.threads)
        tables = {"": plugin.filesystem, "async.": plugin.asynchronous}
        self._ops = {
            prefix + slot: _describe(op, table.__dataclass_fields__[slot].metadata["arity"])
            for prefix, table in tables.items()
            if table is not None
            for slot, op in vars(table).items()
            if op is not None
        }
        self._translate = self._ops.get("translate_name")
        self.has: Callable[[str], bool] = self._ops.__contains__
        """Whether the plugin fills a slot."""
        self._state = self._ops["init"].function(dict(options))
        cleanup = self._ops["cleanup"].function
        weakref.finalize(self, _clean_up, os.getpid(), cleanup, self._state).atexit = False

    def takes(self, slot: str, keyword: str) -> bool:
        """Whether the op in `slot` names `keyword` as a parameter."""
        return slot in self._ops and keyword in self._ops[slot].keywords

    def write_options(self) -> frozenset[str] | None:
        """The keywords that a write takes, or None if the plugin does not say."""
        write = self._ops.get("new_writable_file")
        if write is None:
            return None
        if not write.takes_any_keyword:
            return write.keywords
        if "write_options" not in self._ops:
            return None
        return write.keywords.union(self.invoke("write_options", self.scheme, ()))

    def name(self, url: str) -> str:
        """What the plugin calls `url`."""
        return self._translate.function(self._state, url) if self._translate else url

    def call(
        self,
        slot: str,
        url: str,
        *args: Any,
        options: Options = NO_OPTIONS,
        hints: Options = NO_OPTIONS,
    ) -> Any:
        """Call the op in `slot` on `url`. Errors come out as tffs's own."""
        op, translate = self._ops.get(slot), self._translate
        try:
            name = translate.function(self._state, url) if translate else url
            if op and not (args or options or hints):  # as short as a local call itself
                return op.function(self._state, name)
            return self.invoke(slot, url, (name, *args), options, hints)
        except OSError as error:
            raise errors.translate(error, url)  # noqa: B904 - translate sets the cause

    def invoke(
        self,
        slot: str,
        subject: str,
        args: tuple[Any, ...],
        options: Options = NO_OPTIONS,
        hints: Options = NO_OPTIONS,
    ) -> Any:
        """Call the op in `slot` with `args` as they are. `subject` is for messages."""
        op = self._ops.get(slot)
        if op is None:
            raise errors.UnimplementedError(
                f"{subject}: the plugin for {self.scheme}:// has no {slot} operation"
            )
        if not (options or hints):
            return op.function(self._state, *args)
        if "exclusive" in options and "exclusive" not in op.keywords:
            raise errors.UnimplementedError(
                f"{subject}: the plugin for {self.scheme}:// cannot create a file exclusively"
            )
        if not op.takes_any_keyword:
            errors.check_options(options, op.keywords, subject)
        wanted = {k: v for k, v in hints.items() if k in op.keywords and v is not None}
        return op.function(self._state, *args, **wanted | dict(options))


def _describe(function: Callable[..., Any], arity: int) -> _Op:
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:
        return _Op(function, frozenset(), False)
    named = [p.name for p in parameters if p.kind is p.KEYWORD_ONLY]
    named += [p.name for p in parameters[arity:] if p.kind is p.POSITIONAL_OR_KEYWORD]
    return _Op(function, frozenset(named), any(p.kind is p.VAR_KEYWORD for p in parameters))


def _clean_up(owner: int, cleanup: Callable[[Any], object], state: Any) -> None:
    if os.getpid() == owner:
        cleanup(state)
