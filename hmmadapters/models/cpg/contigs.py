"""Cut records at their gaps into contigs, and gather those into batches worth a call to the engine."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ...core.alphabets import DNA, NUCLEOTIDE_COMPLEMENTS
from ...core.arrays import Integers, bounds_of
from ...spec.sequences import Batch

BATCH_LENGTH = 1 << 21  # hides the set-up of a call, and is nothing beside a chromosome

_GAP = re.compile(bytes(DNA.encode("NN")) + b"+")  # a lone N is an uncertain base, like R or Y
_COMPLEMENTS = bytes(NUCLEOTIDE_COMPLEMENTS).ljust(256)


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
    """The contigs in order, short ones together and long ones alone.

    A long record is let go before the next is read, because two chromosomes are twice the memory.
    """
    group: list[Contig] = []
    length = 0
    for name, codes in records:
        for contig in contigs_of(name, codes):
            if group and length + len(contig.codes) > BATCH_LENGTH:
                yield group
                group, length = [], 0
            group.append(contig)
            length += len(contig.codes)
            del contig
        if group and len(codes) > BATCH_LENGTH:
            yield group
            group, length = [], 0
        del codes
    if group:
        yield group


def batch_of(pieces: list[Integers]) -> Batch:
    values = pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
    return Batch(values, bounds_of([len(piece) for piece in pieces]), is_single=len(pieces) == 1)


def reverse_complement(codes: Integers) -> Integers:
    result = np.empty(len(codes), np.uint8)
    for start in range(0, len(codes), BATCH_LENGTH):  # in blocks, to spare a second copy of a chromosome
        block = slice(start, start + BATCH_LENGTH)
        result[::-1][block] = np.frombuffer(codes[block].tobytes().translate(_COMPLEMENTS), np.uint8)
    return result


def both_strands(pieces: list[Integers]) -> list[Integers]:
    return pieces + [reverse_complement(piece) for piece in pieces]


def other_strand(batch: Batch) -> Batch:
    """Position i of the result pairs with position -1 - i of `batch`."""
    return Batch(reverse_complement(batch.values), len(batch.values) - batch.bounds[::-1], batch.is_single)
