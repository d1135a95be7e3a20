"""Threads. Kernels release the GIL, and no pool outlives its call, so forking is safe."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import TypeVar

from ..core.errors import check_count

Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_in_order(work: Callable[[Item], Result], items: Sequence[Item], threads: int | None) -> Iterator[Result]:
    """Yield `work(item)` for each item. The fixed order makes sums independent of the number of threads."""
    if threads is not None:
        check_count("threads", threads)
    if len(items) < 2 or (workers := min(threads or _usable_cores(), len(items))) == 1:
        yield from map(work, items)
        return
    abandoned = threading.Event()
    pool = ThreadPoolExecutor(workers, initializer=lambda: setattr(_worker, "abandoned", abandoned))
    try:
        yield from pool.map(work, items)
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def stop_if_abandoned() -> None:
    """Called between spans, so that workers stop soon after Ctrl-C or another worker's error."""
    abandoned = getattr(_worker, "abandoned", None)
    if abandoned is not None and abandoned.is_set():
        raise CancelledError
