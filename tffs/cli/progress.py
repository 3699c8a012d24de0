"""The progress bar. It is imported only when standard error is a terminal."""

import datetime
import time
from collections import deque

from rich import progress_bar
from rich.console import Console
from rich.live import Live
from rich.table import Table

from tffs.cli.formats import counted, human_size
from tffs.transfer import Summary

_RATE_SECONDS = 5
_BAR_COLUMNS = range(8, 41)


class ProgressBar:
    """One line: a bar, then files, bytes, the recent rate and the time left."""

    def __init__(self, began: float, *, removing: bool) -> None:
        self._removing = removing
        self._samples = deque([(began, 0)])
        self._console = Console(stderr=True)
        self._live = Live(
            console=self._console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    def show(self, summary: Summary) -> None:
        text = self._removal(summary) if self._removing else self._transfer(summary)
        total = summary.planned_bytes or summary.planned_files
        done = summary.bytes if summary.planned_bytes else summary.copied
        # The bar keeps one width while the figures beside it change theirs.
        width = min(max(self._console.width - 66, _BAR_COLUMNS[0]), _BAR_COLUMNS[-1])
        line = Table.grid(padding=(0, 1))
        line.add_column(no_wrap=True)
        line.add_column(no_wrap=True)
        line.add_row(progress_bar.ProgressBar(total or None, done, width), text)
        self._live.update(line)
        self._live.start()
        self._live.refresh()

    def hide(self) -> None:
        self._live.stop()

    def _removal(self, summary: Summary) -> str:
        return f"{counted(summary.deleted, 'file')} removed  {self._rate(summary.deleted):,.0f}/s"

    def _transfer(self, summary: Summary) -> str:
        rate, more = self._rate(summary.bytes), "" if summary.planned_all else "+"
        size = human_size(summary.bytes)
        parts = [size, f"{human_size(rate)}/s"]
        if summary.planned_files:  # A stream has no totals.
            parts[:1] = [
                f"{summary.copied:,}/{summary.planned_files:,}{more} files",
                f"{size}/{human_size(summary.planned_bytes)}{more}",
            ]
        if summary.planned_all and rate:
            seconds = max(summary.planned_bytes - summary.bytes, 0) / rate
            parts.append(f"{datetime.timedelta(seconds=round(min(seconds, 1e9)))} left")
        if summary.unchanged:
            parts.append(f"{summary.unchanged:,} unchanged")
        if summary.deleted:
            parts.append(f"{summary.deleted:,} removed")
        return "  ".join(parts)

    def _rate(self, done: int) -> float:
        now, samples = time.monotonic(), self._samples
        while len(samples) > 1 and now - samples[1][0] > _RATE_SECONDS:
            samples.popleft()
        samples.append((now, done))
        return (done - samples[0][1]) / (now - samples[0][0])
