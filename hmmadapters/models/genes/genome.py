"""All of a genome's records and both their strands in one array, so that every gene reads from left to right."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...core.alphabets import DNA, reverse_complement
from ...core.arrays import Floats, Integers, bounds_of
from ...core.errors import InputError
from ...engine.segments.periodic import Spans, Words
from .assembly import Contig, runs_from
from .genetic_codes import amino_acids

UNKNOWN, OUTSIDE = 4, 5  # the codes of an ambiguous base, and of what lies between records
WORD_WIDTH = 6
ORIENTATIONS = [[0, 1], [2, 0]]  # by the strands of a left and a right gene: in tandem, converging, diverging
_MAX_BASES = 1 << 28  # with the padding
_PADDING = 160  # wider than any window or explicit gap, so that records do not affect each other
_SHORTEST_ASSEMBLY_GAP = 10  # this many unknown bases may stand for any number, so no frame crosses them
_WRAP = 60_000  # copied to each side of a circular record; nearly every gene is shorter


class Genome:
    """The records from left to right, then the reverse complement of it all: position p mirrors to `2 * half - p`."""

    def __init__(self, contigs: Sequence[Contig], table: int, padding: int = _PADDING) -> None:
        self.names, self.table = [contig.name for contig in contigs], table
        self.contigs = contigs
        self.lengths = np.array([len(contig.codes) for contig in contigs], np.int64)
        wraps = np.minimum(self.lengths, _WRAP) * np.array([contig.circular for contig in contigs], bool)
        firsts, self.half = layout(self.lengths + 2 * wraps, padding)
        self.offsets = firsts + wraps
        sides = np.append(self.offsets - wraps, self.offsets + self.lengths)
        self.copies = sides, sides + np.tile(wraps, 2)  # the starts and ends of what was added to close circles
        if self.half > _MAX_BASES:
            raise InputError(f"one prokaryotic genome or record can have {_MAX_BASES:,} bases at most")
        self.codes = np.full(2 * self.half, OUTSIDE, np.uint8)
        forward, ambiguous = self.codes[: self.half], []
        for contig, offset, wrap in zip(contigs, self.offsets.tolist(), wraps.tolist(), strict=True):
            codes = contig.codes
            laid = np.concatenate([codes[-wrap:], codes, codes[:wrap]]) if wrap else codes
            forward[offset - wrap : offset - wrap + len(laid)] = laid
            if (highest := laid.max(initial=0)) >= UNKNOWN:
                _mark_unknowns(forward[offset - wrap : offset - wrap + len(laid)])
            if highest > UNKNOWN:
                ambiguous.append((offset - wrap, laid))
        self.codes[self.half :] = (forward ^ np.uint8(3) * (forward < UNKNOWN))[::-1]
        for first, laid in ambiguous:
            _spell_out_stops(laid, table, self.codes[first:])
            _spell_out_stops(reverse_complement(laid), table, self.codes[2 * self.half - first - len(laid) :])
        self.words = Words(self.codes, WORD_WIDTH)

    def on_forward_strand(self, starts: Integers, ends: Integers) -> tuple[Integers, Integers, NDArray[np.bool_]]:
        """The left and right ends of intervals, and whether each is on the reverse strand."""
        reverse = starts >= self.half
        return np.where(reverse, 2 * self.half - ends, starts), np.where(reverse, 2 * self.half - starts, ends), reverse

    def record_at(self, lefts: Integers) -> Integers:
        return np.searchsorted(self.offsets, lefts, side="right") - 1

    def within_records(self, places: Integers, anchors: Integers) -> Integers:
        """Each column of places, clipped to the record of its anchor, so that no record sees into another."""
        lefts, _, reverse = self.on_forward_strand(anchors, anchors + 1)
        firsts, sizes = self.offsets[records := self.record_at(lefts)], self.lengths[records]
        firsts = np.where(reverse, 2 * self.half - firsts - sizes, firsts)
        return np.asarray(np.clip(places, firsts, firsts + sizes))

    def masked_bases(self, starts: Integers, ends: Integers) -> Floats:
        """How many bases of each interval lie in repeats."""
        edges, totals = self._repeats
        if not len(edges):
            return np.zeros(len(starts))
        lefts, rights, _ = self.on_forward_strand(starts, ends)
        return np.asarray(np.interp(rights, edges, totals) - np.interp(lefts, edges, totals))

    @cached_property
    def _repeats(self) -> tuple[Integers, Integers]:
        """The edges of the repeats, and the masked bases before each."""
        repeats = np.vstack([each.repeats + at for each, at in zip(self.contigs, self.offsets, strict=True)])
        return repeats.ravel(), np.repeat(bounds_of(repeats[:, 1] - repeats[:, 0]), 2)[1:-1]

    def totals(self, spans: Spans, values: Floats | Integers) -> Floats:
        """For each record, the sum of its spans' values. Spans in the copies that close a circle do not count."""
        held = self.holds(spans.starts, spans.ends)
        records = self.record_at(self.on_forward_strand(spans.starts[held], spans.ends[held])[0])
        return np.bincount(records, values[held], len(self.names)).astype(np.float64)

    def holds(self, starts: Integers, ends: Integers) -> NDArray[np.bool_]:
        """False for an interval that begins in a copy made to close a circle, or goes round more than once."""
        lefts = self.on_forward_strand(starts, ends)[0]
        lengths = self.lengths[records := self.record_at(lefts)]
        return (records >= 0) & (lefts < self.offsets[records] + lengths) & (ends - starts <= lengths)


def layout(lengths: Integers, padding: int) -> tuple[Integers, int]:
    """Where records begin when they lie end to end with padding around each, and the length of it all."""
    bounds = bounds_of(lengths + padding) + padding
    return bounds[:-1], int(bounds[-1])


def assembly_gaps(codes: Integers) -> Integers:
    """The long runs of unknown bases, as (runs, 2)."""
    runs = runs_from(codes, UNKNOWN)
    return np.asarray(runs[runs[:, 1] - runs[:, 0] >= _SHORTEST_ASSEMBLY_GAP])


def _spell_out_stops(codes: Integers, table: int, laid: NDArray[np.uint8]) -> None:
    """An ambiguous codon that is a stop in every reading, such as TAR, is laid out as its first reading."""
    firsts = np.unique(np.flatnonzero(codes > UNKNOWN)[:, None] - np.arange(3))
    codons = firsts[(firsts >= 0) & (firsts + 3 <= len(codes)), None] + np.arange(3)
    stops = codons[amino_acids(table)[tuple(codes[codons].T)] == ord("*")]
    laid[stops] = DNA.members.argmax(axis=1)[codes[stops]]


def _mark_unknowns(codes: NDArray[np.uint8]) -> None:
    np.minimum(codes, UNKNOWN, out=codes)
    for start, end in assembly_gaps(codes).tolist():
        codes[start:end] = OUTSIDE
