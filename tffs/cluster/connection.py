"""All that tffs asks of Dask."""

import contextlib
import queue
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from importlib import import_module
from typing import Any, TypeVar

from tffs import errors

T = TypeVar("T")
Publish = Callable[[Sequence[int]], object]

# One topic for all transfers, as the scheduler never forgets a topic.
_TOPIC = "tffs-progress"
_CENSUS_SECONDS = 2
_PATIENCE_SECONDS = 120
"""How long the cluster may be without workers."""


class Connection:
    """A client of one scheduler. Closing it stops its tasks."""

    def __init__(self, address: str) -> None:
        self._address = address
        with self._reaching():
            self._client = _connect(address)
        self._futures: dict[str, Any] = {}
        self._progress: dict[str, Sequence[int]] = {}
        self._ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._hosts: list[str] | None = None
        self._threads, self._next_census = 0, 0.0
        self._client.subscribe_topic(_TOPIC, self._hear)

    def close(self) -> None:
        self._client.close()

    def threads(self) -> int:
        """How many tasks can run at once. Workers come and go, so it waits while there are none."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() >= self._next_census:
            with self._reaching():
                workers = self._client.nthreads()
            self._threads = sum(
                count
                for worker, count in workers.items()
                if self._hosts is None or _host(worker) in self._hosts
            )
            if self._threads:
                self._next_census = time.monotonic() + _CENSUS_SECONDS
            elif time.monotonic() < deadline:
                time.sleep(0.2)
            else:
                raise errors.UnavailableError(
                    f"{self._address} has had no workers for {_PATIENCE_SECONDS} seconds; "
                    f"start some with: dask worker {self._address}"
                )
        return self._threads

    def vet(self, question: Callable[[], T]) -> dict[str, T]:
        """Each worker's answer. From now on, tasks go only to the machines that were asked."""
        with self._reaching():
            answers: dict[str, T | Exception] = self._client.run(question, on_error="return")
        found = {}
        for worker, answer in answers.items():
            if isinstance(answer, Exception):
                raise errors.FailedPreconditionError(f"the worker {worker} failed: {answer!r}")
            found[worker] = answer
        hosts = set(map(_host, found))
        self._hosts = sorted(hosts.intersection(self._hosts or hosts))
        return found

    def submit(self, work: Callable[[Publish], object]) -> str:
        """Start `work`, and give its key. Dask runs it again if its worker dies."""
        key = f"tffs-{uuid.uuid4().hex}"
        with self._reaching():
            future = self._client.submit(_on_worker, work, key=key, workers=self._hosts)
        self._futures[key] = future
        future.add_done_callback(self._ended.put)
        return key

    def progress(self, key: str) -> Sequence[int] | None:
        """What a running task last published."""
        return self._progress.get(key)

    def next_ended(self, seconds: float) -> tuple[str, Any] | None:
        """The key of a task that ends within `seconds`, and its result or its error."""
        try:
            future = self._ended.get(timeout=seconds)
        except queue.Empty:
            return None
        with self._reaching():
            try:
                # The result may have died with its worker, and be on its way again.
                outcome = future.exception() or future.result()
            except CancelledError as error:
                raise ConnectionError(str(error)) from error
            except Exception as error:
                outcome = error
        del self._futures[future.key]
        self._progress.pop(future.key, None)
        future.release()
        return future.key, outcome

    def _hear(self, event: tuple[float, dict[str, Any]]) -> None:
        _, message = event
        if message["key"] in self._futures:
            self._progress[message["key"]] = message["counts"]

    @contextlib.contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except errors.OpError:
            raise
        except (OSError, RuntimeError) as error:
            raise errors.UnavailableError(
                f"cannot reach the Dask scheduler at {self._address}: {error}"
            ) from error


def _connect(address: str) -> Any:
    kind = _distributed().Client
    if not address:  # Dask would start a cluster of its own.
        raise errors.InvalidArgumentError("the scheduler's address is empty")
    client = kind.__new__(kind)
    try:
        client.__init__(address, name="tffs", set_as_default=False, direct_to_workers=False)
    except BaseException as error:
        # Left to the garbage collector, a half-made client can deadlock the next one's start.
        with contextlib.suppress(AttributeError):
            client.close()
        if isinstance(error, ValueError):
            raise errors.InvalidArgumentError(
                f"{address!r} is not a scheduler's address, such as tcp://host:8786: {error}"
            ) from error
        raise
    return client


def _on_worker(work: Callable[[Publish], T]) -> T:
    worker = _distributed().get_worker()
    key = worker.get_current_task()

    def publish(counts: Sequence[int]) -> None:
        # Dask cannot interrupt a thread, so a task whose client has left must notice by itself.
        task = worker.state.tasks.get(key)
        if task is None or task.state == "cancelled":
            raise CancelledError
        worker.log_event(_TOPIC, {"key": key, "counts": list(counts)})

    return work(publish)


def _host(worker: str) -> str:
    return str(_distributed().comm.get_address_host(worker))


def _distributed() -> Any:
    try:
        return import_module("distributed")
    except ImportError as error:
        raise errors.FailedPreconditionError(
            errors.needs_extra("running on a cluster", "distributed", "dask")
        ) from error
