"""Work through records in batches, so that memory stays small whatever the size of the input."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

from ..core.errors import check_count
from ..core.progress import Report
from ..engine.parallel import map_in_order

Item = TypeVar("Item")
Result = TypeVar("Result")


def batches(items: Iterable[Item], size_of: Callable[[Item], int], limit: float) -> Iterator[list[Item]]:
    """Neighbours whose sizes add up to at most `limit`, or a larger item alone.

    Such an item is let go before the next is read, because two chromosomes are twice the memory.
    """
    batch, total = list[Item](), 0
    for item in items:
        size = size_of(item)
        if batch and total + size > limit:
            yield batch
            batch, total = [], 0
        batch.append(item)
        del item
        if (total := total + size) > limit:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def map_stream(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int | None, ahead: int
) -> Iterator[Result]:
    """As `map_in_order`, for `ahead` items at a time, so that neither items nor results pile up."""
    check_threads(threads)
    items = iter(items)
    while held := list(islice(items, ahead)):
        yield from map_in_order(work, held, threads)


def reported(
    items: Iterable[Item],
    report: Report,
    stage: str,
    total: int | None = None,
    size_of: Callable[[Item], int] = lambda _: 1,
) -> Iterator[Item]:
    """Pass the items on, and report the sum of their sizes so far."""
    done = 0
    for item in items:
        report(stage, done := done + size_of(item), total)
        yield item


def check_threads(threads: int | None) -> None:
    """For a job that would otherwise refuse them late, or not at all on a small input."""
    if threads is not None:
        check_count("threads", threads)
