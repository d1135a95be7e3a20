"""Threads. Kernels release the GIL, and no pool outlives its call, so forking is safe."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import TypeVar

from ..core.errors import check_count
from ..core.threads import serial_blas, usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()


def map_in_order(work: Callable[[Item], Result], items: Sequence[Item], threads: int | None) -> Iterator[Result]:
    """Yield `work(item)` for each item. The fixed order makes sums independent of the number of threads."""
    if threads is not None:
        check_count("threads", threads)
    if len(items) < 2:
        yield from map(work, items)
        return
    workers = min(threads or usable_cores(), len(items))
    with serial_blas():
        yield from map(work, items) if workers == 1 else _on_threads(work, items, workers)


def _on_threads(work: Callable[[Item], Result], items: Sequence[Item], workers: int) -> Iterator[Result]:
    abandoned = threading.Event()
    pool = ThreadPoolExecutor(workers, initializer=lambda: setattr(_worker, "abandoned", abandoned))
    try:
        yield from pool.map(work, items)
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def stop_if_abandoned() -> None:
    """Called between blocks, so that workers stop soon after Ctrl-C or another worker's error."""
    abandoned = getattr(_worker, "abandoned", None)
    if abandoned is not None and abandoned.is_set():
        raise CancelledError
