"""When written bytes become visible: on flush, on close, when a file is dropped, and at exit."""

import _thread
import atexit
import contextlib
import os
import sys
import threading
import time
from collections.abc import Iterator
from types import FrameType
from typing import IO

from tffs import errors
from tffs.dispatch import Filesystem
from tffs.kit.process import PerProcess
from tffs.plugin import Bytes, urls

SECONDS_BETWEEN_WRITES = 1.0
"""Object stores take no more to one name, so the flushes in between are published together."""

BLOCK_SIZE = 1 << 20

# These keep each sink alive, so that the collector never aborts the writer of a dropped file.
_unclosed: "PerProcess[set[Sink]]" = PerProcess(set)
deferred: "PerProcess[set[Sink]]" = PerProcess(set)
dropped: "PerProcess[set[Sink]]" = PerProcess(set)
_schemes_written: set[str] = set()
_exiting = False


class Sink:
    """A writer that publishes flushed bytes, and only those, until it is committed.

    Unflushed bytes stay out of the writer whenever it might publish them: in memory up to a
    block, and beyond that in a temporary file.
    """

    def __init__(self, fs: Filesystem, url: str, *, append: bool = False) -> None:
        self.fs, self.url = fs, url
        self._writer = fs.open_writer(url, append=append)
        self.size = self._writer.tell()
        self.in_block = False
        """Inside a `with` block, whose work is half done if the process exits meanwhile."""
        self._owner = os.getpid()
        self._lock = threading.RLock()
        self._paced = fs.plugin.flat_keys
        self._in_place = append and not self._paced
        self._held = bytearray()
        self._spilled: IO[bytes] | None = None
        self._flushed_size: int | None = None
        self._timer: threading.Timer | None = None
        self._next_write = 0.0
        self._failure: BaseException | None = None
        self._unreported: Exception | None = None
        """The timer's failure, until a call on the file has raised it."""
        _unclosed().add(self)
        if fs.scheme not in _schemes_written:
            # Exit hooks run last first, and the plugin's own may cancel unfinished uploads.
            _schemes_written.add(fs.scheme)
            atexit.register(_publish_at_exit)

    @property
    def inherited(self) -> bool:
        """Whether this is a forked child, which must leave the parent's file and lock alone."""
        return os.getpid() != self._owner

    def write(self, data: Bytes) -> None:
        self._refuse_child()
        with self._lock:
            if len(self._held) + len(data) < BLOCK_SIZE and self._failure is None:
                self._held += data
            else:
                with self._guarded():
                    self._pass_on(data)
            self.size += len(data)

    def flush(self) -> None:
        if self.inherited:
            return
        with self._guarded():
            if self._flushed_size == self.size:
                return
            self._release()
            self._flushed_size = self.size
            if not self._writer.can_sync:
                self._writer.flush()
            elif not self._defer():
                self._publish()

    def publish_flushed(self) -> None:
        """Publish a deferred flush now, or as soon as the store allows."""
        with self._lock:
            if self._timer:
                with self._guarded():
                    self._publish()

    def commit(self) -> None:
        if self.inherited:
            return
        with self._lock:
            if self not in _unclosed():
                return
            try:
                with self._guarded():
                    self._release()
                    self._writer.close()
            finally:
                self._end()

    def abort(self) -> None:
        """Discard what was written since the last flush."""
        if self.inherited:
            return
        with self._lock:
            try:
                self.publish_flushed()
                if self._unreported:
                    raise self._unreported
            finally:
                self._end()

    def drop(self) -> None:
        """Commit, for a finalizer."""
        if self.inherited or (self._paced and sys.is_finalizing()):
            return  # By then the exit hook has published it, and the network's thread is gone.
        if self._failure or (self.in_block and sys.is_finalizing()):
            self.abort()
        elif _interrupted_tffs():
            dropped().add(self)
            _thread.start_new_thread(self.commit, ())  # `threading` takes locks of its own.
        else:
            self.commit()

    def publish_at_exit(self) -> None:
        """The file stays open if it can, since later exit hooks may still write to it."""
        with self._lock:
            if self._failure:
                self.abort()
            elif self.in_block and self not in dropped():
                self.publish_flushed()
            elif self in dropped() or not self._writer.can_sync:
                self.commit()
            elif self in _unclosed():
                self.flush()
                self.publish_flushed()

    def _refuse_child(self) -> None:
        if os.getpid() != self._owner:
            self._writer.append(b"")  # which raises, and says why

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        """After one failure there may be a gap in the data, so every later step fails too."""
        with self._lock:
            self._unreported = None
            if isinstance(self._failure, Exception):
                raise self._failure
            if self._failure:
                raise errors.CancelledError(f"{self.url}: not written, as a write was interrupted")
            try:
                yield
            except BaseException as error:
                self._failure = error
                self._stop_timer()
                self._forget_unpublished()
                raise

    def _pass_on(self, data: Bytes) -> None:
        if self._timer or self._in_place:
            import tempfile

            self._spilled = self._spilled or tempfile.TemporaryFile()  # noqa: SIM115
            self._spilled.writelines((self._held, data))
            self._held.clear()
        else:
            self._release()
            self._writer.append(data)

    def _release(self) -> None:
        """Give the writer all that was kept from it."""
        if self._spilled:
            with self._spilled as spilled:
                spilled.seek(0)
                while block := spilled.read(BLOCK_SIZE):
                    self._writer.append(block)
            self._spilled = None
        if self._held:
            self._writer.append(bytes(self._held))
            self._held.clear()

    def _defer(self) -> bool:
        """Leave the publishing to a timer, if it is too soon for another write."""
        wait = self._next_write - time.monotonic()
        if wait <= 0 or _exiting:
            return False
        if self._timer is None:
            self._timer = threading.Timer(wait, self._on_time)
            # A multiprocessing worker runs no exit hooks, but does wait for its threads.
            self._timer.daemon = False
            deferred().add(self)
            try:
                self._timer.start()
            except RuntimeError:  # The interpreter is shutting down, or out of threads.
                return False
        return True

    def _on_time(self) -> None:
        with self._lock:
            try:
                if self._timer is threading.current_thread():
                    self.publish_flushed()
            except Exception as error:
                self._unreported = error

    def _publish(self) -> None:
        self._writer.sync()
        self._stop_timer()
        if self._paced:
            self._next_write = time.monotonic() + SECONDS_BETWEEN_WRITES
        else:
            self._in_place = True

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
            deferred().discard(self)

    def _forget_unpublished(self) -> None:
        self._held.clear()
        with contextlib.suppress(OSError):
            self._writer.abort()
        if self._spilled:
            with contextlib.suppress(OSError):
                self._spilled.close()
            self._spilled = None

    def _end(self) -> None:
        self._stop_timer()
        self._forget_unpublished()
        _unclosed().discard(self)
        dropped().discard(self)


def publish_deferred(fs: Filesystem, url: str) -> None:
    """Publish the deferred flushes of the file `url`, or of the files below it."""
    for sink in list(deferred()):
        if sink.fs is fs:
            place = urls.as_folder(fs.real_name(url))
            if urls.as_folder(fs.real_name(sink.url)).startswith(place):
                sink.publish_flushed()


def commit_dropped() -> None:
    """Wait for the dropped files that another thread is committing."""
    for sink in list(dropped()):
        sink.commit()


def _interrupted_tffs() -> bool:
    """Whether a finalizer is running in the midst of tffs's own work, which a commit would need."""
    loop = sys.modules.get("tffs.kit.loop")
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_name != "__del__":
        frame = frame.f_back
    while frame := frame and frame.f_back:
        module = frame.f_globals.get("__name__", "")
        # A temporary file object ends with its own last method, which holds no lock.
        if module.startswith(("tffs.", "tffs_")) and module != "tffs.gfile.file":
            return True
    return bool(loop and loop.on_loop())


@atexit.register
def _publish_at_exit() -> None:
    global _exiting
    _exiting = True  # Nothing would wait for a timer any more.
    with contextlib.ExitStack() as each:  # One failure must not cost the other files.
        for sink in list(_unclosed.value or ()):
            each.callback(sink.publish_at_exit)
