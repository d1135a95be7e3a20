"""Call islands from posteriors, in sequences and files. Every step treats the two strands alike."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...adapters import to_spec
from ...core.alphabets import DNA
from ...core.arrays import Integers
from ...core.errors import ImpossibleSequence
from ...core.frames import Rows
from ...core.progress import Progress, Report, no_report, reporting
from ...formats.records import read_encoded
from ...spec.model import ModelSpec
from ..streaming import check_threads
from .model import check_model, default_spec
from .posterior import CERTAIN, Contig, Track, batch_of, in_groups, island_levels
from .settings import Rule

C, G = DNA.encode("CG").tolist()  # ambiguity letters count towards length, and never as C or G


class Island(NamedTuple):
    """A CpG island. Coordinates are 0-based and half-open."""

    record: str
    start: int
    end: int
    gc: float  # the share of bases that are C or G
    observed_expected: float  # CpGs x length / (Cs x Gs)
    posterior: float  # the mean over its bases of P(island)

    @property
    def length(self) -> int:
        return self.end - self.start


class Islands(Rows[Island]):
    """A list of islands."""

    columns = Island._fields


def call_islands(track: Track, rule: Rule) -> Iterator[Island]:
    """Yield a track's islands, in order."""
    level = int(rule.threshold * CERTAIN)
    for rows in track.runs(lambda levels: levels > level):
        _, firsts, lasts, is_above = rows.T
        for index, first, last, _ in rows[(is_above > 0) & (lasts - firsts >= rule.min_length)].tolist():
            (record, offset, codes), levels = track.contigs[index], track.levels[track.bounds[index] :]
            for start, end in _parts(codes, first, last, rule):
                gc, observed_expected = gc_and_observed_expected(codes[start:end])
                posterior = int(levels[start:end].sum(dtype=np.int64)) / (CERTAIN * (end - start))
                if rule.accepts(gc, observed_expected, posterior):
                    yield Island(record, offset + start, offset + end, gc, observed_expected, posterior)


def _parts(codes: Integers, first: int, last: int, rule: Rule) -> list[tuple[int, int]]:
    if not rule.cpg_spacing:
        return [(first, last)]
    return sorted(dense_parts(first + cpg_positions(codes[first:last]), rule.cpg_spacing, rule.min_length))


def cpg_positions(codes: Integers) -> Integers:
    """Where the C of each CpG is."""
    return np.flatnonzero((codes[:-1] == C) & (codes[1:] == G))


def gc_and_observed_expected(codes: Integers) -> tuple[float, float]:
    """The share of C and G, and CpGs x length / (Cs x Gs)."""
    text = codes.tobytes()
    cs, gs, cpgs = text.count(C), text.count(G), text.count(bytes([C, G]))
    return (cs + gs) / len(text), cpgs * len(text) / (cs * gs) if cpgs else 0.0


def dense_parts(cpgs: Integers, spacing: int, min_length: int) -> Iterator[tuple[int, int]]:
    """The maximal scoring segments (Ruzzo and Tompa 1999) that are long enough, in no particular order.

    `cpgs` holds the position of each CpG's C. A step from one CpG to the next scores `spacing` less its
    length. A segment runs from a C to just after a G, and outscores every part of itself. That definition
    has no direction, so the other strand has the same segments.
    """
    pending = [cpgs]
    while pending:
        cpgs = pending.pop()
        if len(cpgs) < 2 or cpgs[-1] + 2 - cpgs[0] < min_length:
            continue
        totals = spacing * np.arange(len(cpgs)) - cpgs
        gains = totals - np.minimum.accumulate(totals)
        if not gains.any():
            continue
        # No segment crosses a new minimum, so cutting at all of them at once keeps long regions quick.
        cuts = np.flatnonzero(gains == 0)
        stops = np.append(cuts[1:], len(cpgs))
        roomy = (stops - cuts > 1) & (cpgs[stops - 1] + 2 - cpgs[cuts] >= min_length)
        for first, stop in zip(cuts[roomy].tolist(), stops[roomy].tolist(), strict=True):
            last = first + int(gains[first:stop].argmax())
            if cpgs[last] + 2 - cpgs[first] >= min_length:
                yield int(cpgs[first]), int(cpgs[last]) + 2
            pending.append(cpgs[last + 1 : stop])


def find_islands(
    sequence: Any, model: Any = None, *, threads: int | None = None, progress: Progress = False, **rule: Any
) -> Islands:
    """The CpG islands of some DNA, in order. Its reverse complement has the same ones.

    Args:
        sequence: text, bytes, or a Biopython Seq or record; a list of those, or a dict of them by name;
            or the `pathlib.Path` of a FASTA file.
        model: any model over `DNA` with states named or labelled "island". By default, the human one.
        threads: the two strands are decoded at once unless this is 1.
        rule: fields of `Rule`, such as `min_length=500`.
    """
    spec = default_spec() if model is None else to_spec(model)
    with reporting(progress) as report:
        return Islands(scan(read_encoded(sequence), spec, Rule(**rule), threads=threads, report=report))


def scan(
    records: Iterable[tuple[str, Integers]],
    spec: ModelSpec,
    rule: Rule,
    *,
    threads: int | None = None,
    on_track: Sequence[Callable[[Track], None]] = (),
    report: Report = no_report,
) -> Iterator[Island]:
    """Stream the islands of encoded records. Each of `on_track` is given the posteriors as they are made."""
    check_model(spec)
    check_threads(threads)

    done = 0.0

    def advance(bases: float) -> None:
        nonlocal done
        done += bases
        report("Finding islands", int(done), None)

    def islands_of(group: list[Contig]) -> list[Island]:
        batch = batch_of([contig.codes for contig in group])
        try:
            levels = island_levels(spec, batch, threads, advance)
        except ImpossibleSequence as error:
            record = group[error.sequence].record
            raise ImpossibleSequence(
                f"record {record!r} is impossible under this model, on one strand or both"
            ) from None
        track = Track(group, batch.bounds, levels)
        for listener in on_track:
            listener(track)
        return list(call_islands(track, rule))

    # map, unlike a for loop, holds no group while it asks for the next.
    for islands in map(islands_of, in_groups(records)):
        yield from islands
