"""Telling the user how a transfer goes: failures, the plan of a dry run, and the summary."""

import contextlib
import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from tffs import errors
from tffs.cli.formats import counted, human_size
from tffs.cli.session import Session, no_match
from tffs.transfer import Action, Observer, Rules, Step, Summary

if TYPE_CHECKING:
    from tffs.cli.progress import ProgressBar

_SECONDS_BEFORE_A_BAR = 0.25
"""A transfer that ends sooner is spared the cost of importing rich."""
_PAST = {"copy": "Copied", "move": "Moved", "remove": "Removed"}


class Reporter(Observer):
    """Prints each step that the user should hear of. `verb` is copy, move or remove."""

    def __init__(self, session: Session, rules: Rules, verb: str, verbose: bool) -> None:
        self._session, self._dry_run, self._verb = session, rules.dry_run, verb
        self._kept = "already there" if rules.existing == "skip" else "unchanged"
        self.lists_steps = verbose or rules.dry_run
        self._began = time.monotonic()
        self._wants_bar = sys.stderr.isatty() and not session.quiet
        self._bar: ProgressBar | None = None
        self._summary = Summary()
        self._recursive = rules.recursive
        self._omitted: list[str] = []

    def finished(self, step: Step) -> None:
        action = step.action
        if action is Action.FAIL and self._is_unasked_folder(step):
            self._omitted.append(step.source or step.target)
            self._session.note(f"Skipping {self._omitted[-1]}: omitting a folder; did you mean -r?")
        elif action is Action.FAIL:
            self._session.fail(step.error)
        elif action is Action.SKIP:
            self._session.note(f"Skipping {step.source}: {step.reason}")
        elif not self.lists_steps:
            return
        elif action is Action.COPY or action is Action.RENAME:
            self._list(self._verb, f"{step.source} to {step.target}")
        elif action is Action.DELETE:
            self._list("remove", step.target)

    def progressed(self, summary: Summary) -> None:
        self._summary = summary
        self._session.out.flush()
        if self._wants_bar and time.monotonic() - self._began >= _SECONDS_BEFORE_A_BAR:
            if self._bar is None:
                from tffs.cli.progress import ProgressBar

                self._bar = ProgressBar(self._began, removing=self._verb == "remove")
            self._bar.show(summary)

    def hide_bar(self) -> None:
        """Clear the line for other text. The bar returns with the next report of progress."""
        if self._bar:
            self._bar.hide()

    def require_a_file(self) -> None:
        """Without -r a folder gets only a notice, unless there was nothing but folders."""
        summary = self._summary
        if self._omitted and not (summary.copied or summary.deleted or summary.unchanged):
            raise no_match(self._omitted[0])

    def closing_line(self) -> str:
        summary = self._summary
        parts = [f"{self._said(self._verb)} {counted(summary.deleted, 'file')}"]
        others = {self._kept: summary.unchanged, "skipped": summary.skipped + len(self._omitted)}
        if self._verb != "remove":
            files, size = counted(summary.copied, "file"), human_size(summary.bytes)
            parts = [f"{self._said(self._verb)} {files} ({size})"]
            others = {"to remove" if self._dry_run else "removed": summary.deleted} | others
        if not self._dry_run:
            parts[0] += f" in {time.monotonic() - self._began:.1f} s"
        others["failed"] = self._session.failures
        return ", ".join(parts + [f"{n:,} {what}" for what, n in others.items() if n]) + "."

    def _is_unasked_folder(self, step: Step) -> bool:
        # A file whose target is a folder fails with the same error, but its step has a file's Stat.
        refused = isinstance(step.error, errors.IsDirectoryError)
        return refused and step.stat.is_directory and not self._recursive

    def _said(self, verb: str) -> str:
        return f"Would {verb}" if self._dry_run else _PAST[verb]

    def _list(self, verb: str, what: str) -> None:
        self.hide_bar()
        self._session.out.line(f"{self._said(verb)} {what}")


@contextlib.contextmanager
def reporting(session: Session, rules: Rules, verb: str, verbose: bool) -> Iterator[Reporter]:
    """An observer for the transfer in the block, which is summed up however it ends."""
    reporter = Reporter(session, rules, verb, verbose)
    session.clear_line = reporter.hide_bar
    try:
        with session.attempt():
            yield reporter
            reporter.require_a_file()
    except KeyboardInterrupt:
        session.note(f"Interrupted. {reporter.closing_line()}")
        raise click.Abort from None
    finally:
        reporter.hide_bar()
    session.note(reporter.closing_line())
