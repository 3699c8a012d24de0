"""Transactions, in which a file may be written more than once before anyone can read it."""

from typing import Any

from fsspec.transaction import Transaction

from tffs import errors
from tffs.dispatch import Writer
from tffs.fsspec.files import DeferredFile


class Pending(Transaction):  # type: ignore[misc]
    """Reads see what is published, so a write that builds on one could undo an earlier write."""

    def __init__(self, fs: Any, **settings: Any) -> None:
        super().__init__(fs, **settings)
        self._latest: dict[str, DeferredFile] = {}
        self._read_since: set[str] = set()

    def add(self, file: DeferredFile) -> None:
        earlier = self._latest.get(file.name)
        if earlier and earlier.unless_discarded() is file.unless_discarded():
            # It goes first, with what it still holds back, as either would commit their writer.
            self.files.insert(self.files.index(earlier), file)
        else:
            self.files.append(file)
        self._latest[file.name] = file

    def note_read(self, url: str) -> None:
        if url in self._latest:
            self._read_since.add(url)

    def check_overwrite(self, url: str) -> None:
        if url in self._read_since:
            raise errors.FailedPreconditionError(
                f"{url} was written, read and is now written again in one transaction; the read "
                "did not see the first write, which would be lost. Do this outside a transaction"
            )

    def writer_to_continue(self, url: str, compressed: bool) -> Writer | None:
        """For an append: the writer of what this transaction has written to `url`, if anything."""
        if (earlier := self._latest.get(url)) is None:
            return None
        if compressed or earlier.compressed or not earlier.closed:
            raise errors.FailedPreconditionError(
                f"{url}: to append within a transaction, its earlier write must be closed, "
                "and neither may use `compression`"
            )
        return earlier.unless_discarded()
