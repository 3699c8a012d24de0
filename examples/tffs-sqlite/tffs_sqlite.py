"""`sqlite://DATABASE/KEY`: files as the rows of a SQLite database."""

import contextlib
import sqlite3
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from tffs import errors
from tffs.kit.blocking import BlockingStore, blocking_store_plugin
from tffs.plugin import Entry, Stat

_SCHEMA = """CREATE TABLE IF NOT EXISTS tffs_files
    (key TEXT PRIMARY KEY, mtime_ns INTEGER, version TEXT, data BLOB)"""
_ERRORS: dict[int, type[errors.OpError]] = {
    sqlite3.SQLITE_BUSY: errors.UnavailableError,  # which tffs retries
    sqlite3.SQLITE_CORRUPT: errors.DataLossError,
    sqlite3.SQLITE_FULL: errors.ResourceExhaustedError,
    sqlite3.SQLITE_READONLY: errors.PermissionDeniedError,
}


class SqliteStore(BlockingStore):
    def __init__(self, folder: str = ".") -> None:
        self._folder = Path(folder).absolute()

    def get(self, bucket: str, key: str) -> bytes:
        return self.get_range(bucket, key, 0, None)[1]

    def get_range(self, bucket: str, key: str, start: int, stop: int | None) -> tuple[Stat, bytes]:
        query = "SELECT rowid, length(data), mtime_ns, version FROM tffs_files WHERE key = ?"
        with self._transaction(bucket) as db:
            if (found := db.execute(query, (key,)).fetchone()) is None:
                raise FileNotFoundError
            row, size, mtime_ns, version = found
            low, high, _ = slice(start, stop).indices(size)
            with db.blobopen("tffs_files", "data", row, readonly=True) as blob:
                blob.seek(low)
                return Stat(size, mtime_ns, version=version), blob.read(max(high - low, 0))

    def put(self, bucket: str, key: str, data: bytes) -> None:
        row = key, time.time_ns(), uuid.uuid4().hex, data
        with self._transaction(bucket, write=True) as db:
            db.execute("REPLACE INTO tffs_files VALUES (?, ?, ?, ?)", row)

    def list(self, bucket: str, prefix: str, start: str) -> Iterator[Entry]:
        query = """SELECT key, length(data), mtime_ns, version FROM tffs_files
            WHERE key >= ? ORDER BY key"""
        with (
            self._transaction(bucket) as db,
            contextlib.closing(db.execute(query, (max(prefix, start),))) as rows,
        ):
            for key, size, mtime_ns, version in rows:
                if not key.startswith(prefix):
                    return
                yield key, Stat(size, mtime_ns, version=version)

    def delete(self, bucket: str, key: str) -> None:
        with self._transaction(bucket, write=True) as db:
            db.execute("DELETE FROM tffs_files WHERE key = ?", (key,))

    @contextlib.contextmanager
    def _transaction(self, name: str, write: bool = False) -> Iterator[sqlite3.Connection]:
        """Each call has its own connection, so threads and forked processes share nothing."""
        path = self._folder / name
        # Reading must not create a database, so an empty one stands in for it.
        place = path if write or path.exists() else ":memory:"
        try:
            with contextlib.closing(sqlite3.connect(place)) as db, db:
                db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                if write:
                    db.execute(_SCHEMA)
                elif not db.execute("PRAGMA table_info(tffs_files)").fetchall():
                    db.execute(_SCHEMA.replace("TABLE", "TEMP TABLE"))
                yield db
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            raise _ERRORS.get(code, errors.FailedPreconditionError)(f"{path}: {error}") from error


# SQLite takes one writer at a time, so more threads would only wait for its lock.
plugin = blocking_store_plugin(("sqlite",), SqliteStore, threads=4)
