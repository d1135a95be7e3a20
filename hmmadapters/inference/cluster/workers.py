"""Run work elsewhere, on data that is sent once and sent again only if its worker is lost."""

import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ...core.errors import InputError
from ...core.threads import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_LOSSES = 5  # of one parcel, in one task
_LOST = f"workers were lost {_MAX_LOSSES} times on the same data; do they have enough memory?"
_CONNECT_SECONDS, _WORKER_SECONDS = 10, 300  # a batch queue can be slow to start the first worker


@dataclass
class Parcel(Generic[Item]):
    """Data for workers. Dask keeps its copy for as long as the parcel lives."""

    item: Item
    sent: Any = None


class Workers:
    """A `concurrent.futures.Executor`, or a `dask.distributed.Client`. Only Dask can keep data between tasks."""

    def __init__(self, executor: Any) -> None:
        self._executor = executor
        self._client: Any = None
        if dask := sys.modules.get("distributed"):  # whoever holds a client has loaded it
            if isinstance(executor, dask.cfexecutor.ClientExecutor):
                self._client = executor._client
            elif isinstance(executor, dask.Client):
                self._client = executor
        if self._client is None and not isinstance(executor, Executor):
            raise InputError(f"executor must be an Executor or a Dask Client, not a {type(executor).__name__}")

    @property
    def n_slots(self) -> int:
        """About how many tasks run at once."""
        return max(sum(self._client.nthreads().values()) if self._client else usable_cores(), 1)

    def map(self, work: Callable[[Item], Result], parcels: Iterable[Parcel[Item]]) -> Iterator[Result]:
        """Yield `work(item)` for each parcel, in order. A stream is read only a little ahead of the results."""
        running, most = deque[tuple[Parcel[Item], Any]](), 4 * self.n_slots
        try:
            for parcel in parcels:
                if len(running) == most:
                    yield self._result(work, *running.popleft())
                running.append((parcel, self._submit(work, parcel)))
            while running:
                yield self._result(work, *running.popleft())
        finally:
            for _, future in running:
                future.cancel()

    def _submit(self, work: Callable[[Item], Result], parcel: Parcel[Item]) -> Any:
        if self._client is None:
            return self._executor.submit(work, parcel.item)
        if parcel.sent is None or parcel.sent.status != "finished":
            parcel.sent = self._send(parcel.item)
        return self._client.submit(work, parcel.sent, pure=False)

    def _send(self, item: Any) -> Any:
        for attempt in range(_MAX_LOSSES):
            self._client.wait_for_workers(1, timeout=_WORKER_SECONDS)
            try:
                return self._client.scatter([item], hash=False)[0]
            except OSError:  # the worker died, and the scheduler needs a moment to notice
                time.sleep(0.1 * 3**attempt)
        raise ConnectionError(_LOST)

    def _result(self, work: Callable[[Item], Result], parcel: Parcel[Item], future: Any) -> Result:
        if self._client is None:
            return future.result()
        from distributed import KilledWorker

        for _ in range(_MAX_LOSSES):
            try:
                return future.result()
            except (CancelledError, KilledWorker):
                parcel.sent = None
                future = self._submit(work, parcel)
        future.cancel()
        raise ConnectionError(_LOST)


@contextmanager
def connected(scheduler: str | None) -> Iterator[Any]:
    """A client of the Dask scheduler at this address, if there is one."""
    if scheduler is None:
        yield None
        return
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise InputError("a scheduler needs Dask: pip install 'dask[distributed]'") from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"there is no Dask scheduler at {scheduler!r}: {error}") from None
    with client:
        yield client
