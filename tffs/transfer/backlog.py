"""Steps put off until the end of a run, kept on disk once there are many."""

import pickle
from collections.abc import Iterator
from typing import IO

from tffs.transfer.steps import Action, Step

_IN_MEMORY = 10_000


class Backlog:
    def __init__(self) -> None:
        self.count = 0
        self._recent: list[Step] = []
        self._file: IO[bytes] | None = None

    def add(self, step: Step) -> None:
        self.count += 1
        if step.action is not Action.COPY:
            step = step._replace(stat=step.stat._replace(details=None, metadata=None))
        self._recent.append(step)
        if len(self._recent) == _IN_MEMORY:
            import tempfile

            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            pickle.dump(self._recent, self._file)
            self._recent = []

    def __iter__(self) -> Iterator[Step]:
        if self._file:
            self._file.seek(0)
            for _ in range(self.count // _IN_MEMORY):
                yield from pickle.load(self._file)
        yield from self._recent

    def close(self) -> None:
        if self._file:
            self._file.close()
