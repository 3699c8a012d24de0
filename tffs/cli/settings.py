"""From the global flags `-h`, `-o`, `-u` and `--project` to options for plugins and writes."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import click

from tffs.cli.streams import complain

HEADERS = (
    "cache_control",
    "content_disposition",
    "content_encoding",
    "content_language",
    "content_type",
)

_OTHER_HEADERS = {
    "x-goog-acl": "acl",
    "x-goog-if-generation-match": "if_version",
    "x-goog-storage-class": "storage_class",
}
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_METADATA = re.compile(r"x-(?:goog|amz)-meta-(.+)", re.IGNORECASE)
_OVERRIDE = re.compile(r"([^:=]+):([^=]+)=(.*)", re.DOTALL)
_BOTO_SECTIONS = ("Boto", "Credentials", "GoogleCompute", "GSUtil", "OAuth2")
_BOTO_OPTIONS = {
    "Boto:num_retries": "retries",
    "Credentials:gs_service_key_file": "token",
    "GSUtil:default_project_id": "project",
    "GSUtil:encryption_key": "encryption_key",
}
_BOTO_TUNING = re.compile(r"GSUtil:(parallel_|sliced_object_download_|resumable_threshold)")


def write_options(headers: Iterable[str]) -> dict[str, Any]:
    """The options that `-h HEADER:VALUE` flags stand for."""
    options: dict[str, Any] = {}
    for header in headers:
        name, colon, value = (part.strip() for part in header.partition(":"))
        option = name.lower().replace("-", "_")
        if not colon:
            raise click.UsageError(f"-h {header}: write it as HEADER:VALUE")
        if custom := _METADATA.fullmatch(name):
            options.setdefault("metadata", {})[custom[1]] = value
        elif option in HEADERS or name.lower() in _OTHER_HEADERS:
            options[_OTHER_HEADERS.get(name.lower(), option)] = value or None
        else:
            raise click.UsageError(f"-h {name} is not supported; your own are x-goog-meta-KEY")
    return options


def plugin_options(flags: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """The options of each scheme that has any."""
    options: dict[str, dict[str, Any]] = {}
    for flag, option in (("project", "project"), ("billing_project", "requester_pays")):
        if flag in flags:
            options.setdefault("gs", {})[option] = flags[flag]
    for override in flags.get("overrides", ()):
        if not (parts := _OVERRIDE.fullmatch(override)):
            raise click.UsageError("-o takes SCHEME:OPTION=VALUE, as in gs:token=key.json")
        scheme, option, value = parts.groups()
        name = f"{scheme}:{option}"
        if _BOTO_TUNING.match(name):
            if "quiet" not in flags:
                complain(f"-o {name} is not needed: tffs tunes its own parallelism")
            continue
        if name in _BOTO_OPTIONS:
            scheme, option = "gs", _BOTO_OPTIONS[name]
        elif scheme in _BOTO_SECTIONS:
            raise click.UsageError(f"-o {name} is not supported")
        options.setdefault(scheme, {})[option] = _typed(value)
    return options


def _typed(value: str) -> object:
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", value):  # A project's number is longer, and a name.
        return float(value) if "." in value else int(value)
    return _BOOLEANS.get(value.lower(), value)
