"""What a transfer is asked to do, what it plans, and what it has done."""

import enum
import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from tffs import errors
from tffs.dispatch import Filesystem
from tffs.plugin import DIRECTORY, Stat

Resolve = Callable[[str], Filesystem]
"""Gives the filesystem that serves a URL."""

_KEPT_REPORTS = 100


@dataclass(frozen=True, kw_only=True)
class Rules:
    """The settings of one transfer."""

    recursive: bool = False
    existing: Literal["replace", "skip", "fail"] = "replace"
    """What to do about a file that is already at the target."""
    exclude: re.Pattern[str] | None = None
    """Matched from the start of each path relative to the tree's root."""
    skip_links: bool = False
    move: bool = False
    """Delete each source once its copy is confirmed."""
    delete_last: bool = False
    """In a move, delete no source until every copy has ended."""
    keep_mtime: bool = False
    dry_run: bool = False
    bandwidth_limit: float | None = None
    """Bytes a second, on average, for all limited transfers of this process together."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """For every file written: `content_type`, `metadata` and so on."""

    # For sync only.
    delete: bool = False
    """Delete files at the target that the source lacks."""
    checksum: bool = False
    """Compare checksums, never times."""
    skip_newer: bool = False

    def __post_init__(self) -> None:
        if self.bandwidth_limit is not None and not self.bandwidth_limit > 0:
            raise errors.InvalidArgumentError("the bandwidth limit must be above 0 bytes a second")


class Action(enum.Enum):
    COPY = "copy"
    COMPARE = "compare"
    """Copy if the checksums differ. A run reports it as COPY or UNCHANGED."""
    RENAME = "rename"
    """A whole folder was moved in one step."""
    MAKE_FOLDER = "make folder"
    DELETE = "delete"
    UNCHANGED = "unchanged"
    """The target is already as it should be."""
    SKIP = "skip"
    """Left out, for a `reason` that the user should hear."""
    FAIL = "fail"


class Step(NamedTuple):
    """One thing to do. DELETE concerns `target`."""

    action: Action
    source: str = ""
    target: str = ""
    stat: Stat = DIRECTORY
    """Of the source, or of what is to be deleted."""
    root: str | None = None
    """The folder that the user named, if the rest of `target` came from a listing."""
    other: Stat | None = None
    """For COMPARE, of the target."""
    reason: str = ""
    error: OSError | None = None

    def failed(self, error: OSError) -> "Step":
        return self._replace(action=Action.FAIL, error=error)

    def skipped(self, reason: str) -> "Step":
        return self._replace(action=Action.SKIP, reason=reason)


@dataclass
class Summary:
    """The counts of a transfer, so far or in the end."""

    copied: int = 0
    bytes: int = 0
    deleted: int = 0
    unchanged: int = 0
    skipped: int = 0
    failed: int = 0
    planned_files: int = 0
    planned_bytes: int = 0
    planned_all: bool = False
    """Until this is set, the planned counts may still grow."""
    skips: list[Step] = field(default_factory=list)
    """The first hundred."""
    failures: list[OSError] = field(default_factory=list)
    """The first hundred."""

    def record(self, step: Step) -> None:
        """Count a finished step. Bytes are counted as they move."""
        action = step.action
        if action is Action.COPY or action is Action.RENAME:
            self.copied += 1
        elif action is Action.UNCHANGED:
            self.unchanged += 1
        elif action is Action.DELETE:
            self.deleted += not step.stat.is_directory or step.stat.is_link
        elif action is Action.SKIP:
            self.skipped += 1
            self.skips += [step][: _KEPT_REPORTS - len(self.skips)]
        elif step.error is not None:
            self.failed += 1
            self.failures += [step.error][: _KEPT_REPORTS - len(self.failures)]

    def warn_of_skips(self, stacklevel: int) -> None:
        """For an interface that has no other way to say what was left out."""
        if self.skips:
            first = self.skips[0]
            said = f"{self.skipped} skipped, such as {first.source}: {first.reason}"
            warnings.warn(said, stacklevel=stacklevel + 1)

    def raise_failures(self) -> None:
        if self.failed:
            raise errors.combine(self.failures, self.failed)


class Observer:
    """Follows a run. It is called on the thread that started the run."""

    def finished(self, step: Step) -> None:
        """A step has ended, with the action that was in fact taken."""

    def progressed(self, summary: Summary) -> None:
        """The counts have changed. Called about ten times a second, and at the end."""
