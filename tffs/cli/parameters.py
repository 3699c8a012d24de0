"""The kinds of value that commands take, and the flags that several of them share."""

import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

F = TypeVar("F", bound=Callable[..., Any])

_BROKEN_URL = re.compile(r"([a-z][a-z0-9]+):/(?!/)|(gs|gcs|s3)(?://|:(?!/))")


def flag(*names: str, help: str) -> Callable[[F], F]:
    return click.option(*names, is_flag=True, help=help)


def always_on(*names: str) -> Callable[[F], F]:
    """gsutil's flags for going on after a failure, which tffs does unasked."""
    said = "Go on after a failure: always on."
    return click.option(*names, is_flag=True, expose_value=False, help=said)


def together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    """Several options as one decorator."""

    def decorate(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _check_paths(context: click.Context, _: click.Parameter, value: Any) -> Any:
    paths = value if isinstance(value, tuple) else [value]
    for path in () if context.resilient_parsing else paths:
        if not path:  # It is most often an unset shell variable, and must not come to mean "here".
            raise click.BadParameter("a path cannot be empty")
        if typo := _BROKEN_URL.match(path):
            meant = f"{typo[1] or typo[2]}://{path[typo.end() :]}"
            raise click.BadParameter(f"did you mean {meant}? If it is local, write ./{path}")
    return value


def _local_files(_: click.Context, __: click.Parameter, start: str) -> "list[CompletionItem]":
    from click.shell_completion import CompletionItem

    return [CompletionItem(start, type="file")]


def url_argument(name: str, **details: Any) -> Callable[[F], F]:
    return click.argument(name, callback=_check_paths, shell_complete=_local_files, **details)


def _quantity(pattern: str, units: Mapping[str, int], example: str) -> Callable[[str], float]:
    def parse(text: str) -> float:
        found = re.fullmatch(rf"([0-9]*\.?[0-9]+) ?{pattern}", text.lower())
        if not found or not float(found[1]):
            raise ValueError(f"{text!r} is not {example}")
        return float(found[1]) * units[found[2]]

    return parse


byte_rate = _quantity(
    r"([kmgt]?)(?:i?b)?(?:/s)?",
    {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40},
    "a number of bytes a second, such as 800K or 50M",
)
duration = _quantity(
    r"([smhd]?)",
    {"s": 1, "m": 60, "": 3600, "h": 3600, "d": 86400},
    "a length of time, such as 30s, 10m, 1h or 7d",
)


def byte_range(text: str) -> slice:
    """gsutil's `A-B`, which includes B; `A-`; or `-N`, the last N bytes."""
    found = re.fullmatch(r"([0-9]*)-([0-9]*)", text)
    if not found or (found[1] and found[2] and int(found[1]) > int(found[2])):
        raise ValueError(f"{text!r} is not a range, such as 0-99, 100- or -20")
    first, last = found.groups()
    if first or not last:
        return slice(int(first or 0), int(last) + 1 if last else None)
    return slice(-int(last), None) if int(last) else slice(0, 0)


def key_values(text: str) -> dict[str, str]:
    pairs = [pair.partition("=") for pair in text.split(",")]
    if not all(key and equals for key, equals, _ in pairs):
        raise ValueError(f"{text!r} is not KEY=VALUE,KEY=VALUE")
    return {key: value for key, _, value in pairs}
