"""Every stretch that could be a gene: from a start codon or a record's edge, to the next stop codon or edge."""

import numpy as np

from ....core.alphabets import DNA
from ....core.arrays import Floats, Integers, run_bounds
from ....engine.segments import periodic
from ....engine.segments.periodic import Spans
from ..genetic_codes import stop_codons
from ..genome import OUTSIDE, Genome

START_CODONS = ("ATG", "GTG", "TTG")
SHORTEST_GENE = 90  # bases, with the stop codon
IS_GC = np.array([[0.0, 1.0, 1.0, 0.0]] * 3)


def find_candidates(genome: Genome, table: int) -> Spans:
    marks = np.full([OUTSIDE + 1] * 3, periodic.WALL, np.uint8)
    marks[:OUTSIDE, :OUTSIDE, :OUTSIDE] = periodic.PLAIN
    for codons, mark in (START_CODONS, periodic.OPENS), (stop_codons(table), periodic.CLOSES):
        for codon in codons:
            marks[tuple(DNA.encode(codon))] = mark
    return periodic.spans(genome.codes, marks, SHORTEST_GENE)


def inner_sums(genome: Genome, spans: Spans, table: Floats) -> Floats:
    """The sums of periodic tables over all but the first and last codons."""
    return genome.words.sums(table, spans.starts + 3, spans.ends - 3)


def gc_fractions(genome: Genome, spans: Spans) -> Floats:
    return inner_sums(genome, spans, IS_GC) / (spans.ends - spans.starts - 6)


class Frames:
    """The open reading frames: runs of candidates with one end, which differ only in their starts."""

    def __init__(self, spans: Spans) -> None:
        bounds = run_bounds(spans.ends) if len(spans.ends) else np.zeros(1, np.int64)
        self.firsts, self.lasts, self.sizes = bounds[:-1], bounds[1:] - 1, np.diff(bounds)

    def spread(self, values: Floats | Integers) -> Floats:
        """From a value for each frame to one for each candidate."""
        return np.repeat(values, self.sizes)

    def totals(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.firsts)

    def best(self, values: Floats) -> Integers:
        """The candidate of each frame with the greatest value."""
        tops = np.flatnonzero(values == self.spread(np.maximum.reduceat(values, self.firsts)))
        return tops[np.searchsorted(tops, self.firsts)]
