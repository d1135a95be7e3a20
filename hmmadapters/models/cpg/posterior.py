"""P(island) at each base. Records are cut at their gaps into contigs, which are decoded in batches."""

import re
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from itertools import chain, starmap
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...core.alphabets import DNA, reverse_complement
from ...core.arrays import Integers, bounds_of, runs
from ...core.errors import ImpossibleSequence
from ...engine import Smoothed
from ...engine.parallel import map_in_order
from ...inference.inference import visit_posteriors
from ...spec.model import ModelSpec
from ...spec.sequences import Batch
from ..streaming import batches
from .model import ISLAND

BATCH_LENGTH = 1 << 21  # hides the set-up of a call, and is nothing beside a chromosome

_GAP = re.compile(bytes(DNA.encode("NN")) + b"+")  # a lone N is an uncertain base, like R or Y
# Posteriors are whole numbers out of CERTAIN: two bytes a base, and sums that are exact in any order.
Levels: TypeAlias = NDArray[np.uint16]
CERTAIN = 60_000
_WORTH_THREADS = 10_000  # bases
BLOCK_LENGTH = 1 << 18  # a chromosome is read a block at a time, so that nothing else grows to its size


class Contig(NamedTuple):
    """Part of a record, with no gap in it."""

    record: str
    start: int
    codes: Integers


def contigs_of(record: str, codes: Integers) -> Iterator[Contig]:
    start = 0
    for gap in _GAP.finditer(codes.data):
        if gap.start() > start:
            yield Contig(record, start, codes[start : gap.start()])
        start = gap.end()
    if start < len(codes):
        yield Contig(record, start, codes[start:])


def in_groups(records: Iterable[tuple[str, Integers]]) -> Iterator[list[Contig]]:
    """The contigs in order, short ones together and long ones alone. No group holds on to an earlier long record."""

    def of_records(some: list[tuple[str, Integers]]) -> Iterator[list[Contig]]:
        return batches(chain.from_iterable(starmap(contigs_of, some)), lambda contig: len(contig.codes), BATCH_LENGTH)

    return chain.from_iterable(map(of_records, batches(records, lambda record: len(record[1]), BATCH_LENGTH)))


def batch_of(pieces: list[Integers]) -> Batch:
    values = pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
    return Batch(values, bounds_of([len(piece) for piece in pieces]), is_single=len(pieces) == 1)


def both_strands(pieces: list[Integers]) -> list[Integers]:
    return pieces + [reverse_complement(piece) for piece in pieces]


def other_strand(batch: Batch) -> Batch:
    """Position i of the result pairs with position -1 - i of `batch`."""
    return Batch(reverse_complement(batch.values), len(batch.values) - batch.bounds[::-1], batch.is_single)


class Track(NamedTuple):
    """P(island) along some contigs, which lie end to end."""

    contigs: list[Contig]
    bounds: Integers
    levels: Levels

    def runs(self, classify: Callable[[Levels], NDArray[Any]]) -> Iterator[Integers]:
        """Runs of one class, as blocks of (contig, start, end, class) rows."""
        return runs(self.levels, self.bounds, BLOCK_LENGTH, classify)


def island_levels(spec: ModelSpec, batch: Batch, threads: int | None, advance: Callable[[float], None]) -> Levels:
    """The posteriors of a batch, averaged over the two strands. `advance` hears of bases done, from any thread."""
    states = [state for state, label in enumerate(spec.labels) if label == ISLAND]
    levels, lock = np.zeros(len(batch.values), np.uint16), threading.Lock()

    def add_strand(is_reverse: bool) -> None:
        along_strand = levels[::-1] if is_reverse else levels

        def add(smoothed: Smoothed) -> None:
            # Summing by columns is several times quicker than NumPy's reduction along short rows.
            posterior = reduce(np.add, (smoothed.posteriors[:, state] for state in states))
            share = (posterior * (CERTAIN / 2) + 0.5).astype(np.uint16)
            with lock:
                along_strand[smoothed.block.positions] += share
                advance(len(share) / 2)

        try:
            visit_posteriors(spec, other_strand(batch) if is_reverse else batch, add, threads=1)
        except ImpossibleSequence as error:
            if is_reverse:  # the other strand holds the sequences in the opposite order
                error.sequence = len(batch) - 1 - error.sequence
            raise

    strands = False, True
    list(map(add_strand, strands) if len(levels) < _WORTH_THREADS else map_in_order(add_strand, strands, threads))
    return levels
