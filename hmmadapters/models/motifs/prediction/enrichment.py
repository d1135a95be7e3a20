"""Sequences beside their controls, and the test of whether more of them have a motif's sites."""

import warnings
from collections.abc import Iterable, Sequence
from functools import cached_property
from math import exp, lgamma, log
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....core.alphabets import DNA
from ....core.arrays import Floats, Integers, bounds_of
from ....core.errors import InputError, check_count
from ....core.frames import Rows
from ....core.progress import Progress, reporting
from ....core.threads import serial_blas
from ....engine.parallel import map_in_order
from ....engine.windows.scanning import Pattern, WindowSearch
from ....engine.windows.word_kernel import N_SYMBOLS, shuffle_pairs
from ....formats.records import read_encoded
from ...streaming import reported
from ..model.log_odds import TIE
from ..model.motif import Motif, as_motifs

MAX_BASES = 20_000_000
MARGIN = 16  # unknown bases around each sequence, so that a site's flanks never reach the next
_SHUFFLED_BASES, _MOST_SHUFFLES = 1_000_000, 4  # a small set is shuffled several times, which gives the test more power
_N_THRESHOLDS, _STEP, _FEWEST = 5, 3, 10  # each threshold keeps a third of the sequences that the last did


class Comparison:
    """The primary sequences and then their controls, end to end."""

    def __init__(self, primary: Sequence[Integers], controls: Sequence[Integers]) -> None:
        gap, sequences = np.full(MARGIN, 4, np.uint8), [*primary, *controls]
        self.codes = np.concatenate([*(part for codes in sequences for part in (gap, codes)), gap])
        self.lengths = np.array(list(map(len, sequences)))
        self.bounds = bounds_of(self.lengths + MARGIN) + MARGIN
        self.n_primary, self.is_primary = len(primary), np.arange(len(sequences)) < len(primary)
        # Shorter controls have fewer chances of a site, so they count as fewer. Longer ones were trimmed.
        own, other = (
            int(np.count_nonzero(part < 4)) or 1 for part in np.split(self.codes, [self.bounds[len(primary)]])
        )
        self.n_controls = max(min(len(controls), round(len(primary) * other / own)), 1)

    @cached_property
    def owners(self) -> Integers:
        """The sequence at each place."""
        return np.arange(len(self.lengths), dtype=np.int32).repeat(np.diff(self.bounds[1:], prepend=0))

    def best_scores(self, places: Integers, scores: Floats) -> Floats:
        """For each sequence; -inf if none of the places is in it."""
        best = np.full(len(self.lengths), -np.inf)
        np.maximum.at(best, self.owners[places], scores)
        return best

    def shares(self, has_site: NDArray[np.bool_]) -> tuple[float, float]:
        return float(has_site[: self.n_primary].mean()), float(has_site[self.n_primary :].mean())

    def log_p_value(self, has_site: NDArray[np.bool_]) -> float:
        hits, control_hits = int(has_site[: self.n_primary].sum()), int(has_site[self.n_primary :].sum())
        return log_fisher(hits, self.n_primary, min(control_hits, self.n_controls), self.n_controls)


def log_fisher(hits: int, n_sequences: int, control_hits: int, n_controls: int) -> float:
    """The log p-value of Fisher's exact test, one-sided. Twin: `hmmreference.motifs.fisher_p_value`.

    SciPy would take longer to import than a whole library takes to test.
    """
    first = _log_choose(n_sequences, hits) + _log_choose(n_controls, control_hits)
    first -= _log_choose(n_sequences + n_controls, hits + control_hits)
    moved = np.arange(min(control_hits, n_sequences - hits), dtype=np.float64)
    ratios = (n_sequences - hits - moved) * (control_hits - moved) / (hits + moved + 1)
    ratios /= n_controls - control_hits + moved + 1
    return min(first + float(np.logaddexp.reduce(np.log(ratios).cumsum(), initial=0.0)), 0.0)


def _log_choose(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


def read_sets(
    sequences: Any, control: Any, random: np.random.Generator
) -> tuple[dict[str, Integers], list[list[Integers]]]:
    """The primary sequences by name, and the controls in families: one given, or the shuffles of one sequence."""
    primary = _distinct(sequences, "sequences")
    lengths = np.sort([len(codes) for codes in primary.values()])
    if control is None:
        count = int(np.clip(_SHUFFLED_BASES // lengths.sum(), 1, _MOST_SHUFFLES))
        return primary, [[shuffled(codes, random) for _ in range(count)] for codes in primary.values()]
    controls = list(_distinct(control, "controls").values())
    # A control is cut, about its middle, to the length of the primary sequence of the same rank.
    ranks = np.argsort(np.argsort([len(codes) for codes in controls], kind="stable"))
    allowed = lengths[((ranks + 0.5) * len(lengths) / len(controls)).astype(int)]
    if (kept := np.minimum(allowed, list(map(len, controls))).sum() / sum(map(len, controls))) < 0.9:
        warnings.warn(
            f"the controls are longer than the sequences, so only their middle {kept:.0%} is used", stacklevel=3
        )
    return primary, [[codes[max(len(codes) - n, 0) // 2 :][:n]] for codes, n in zip(controls, allowed, strict=True)]


def _distinct(sequences: Any, what: str) -> dict[str, Integers]:
    """Copies of a sequence are no independent evidence."""
    names, n_records, n_bases = dict[bytes, str](), 0, 0
    for name, codes in read_encoded(sequences, DNA, unique=what == "sequences"):
        if (n_bases := n_bases + len(codes)) > MAX_BASES:
            raise InputError(f"the {what} have over {MAX_BASES:,} bases; choose the best, or trim them")
        if len(codes):
            n_records += 1
            names.setdefault(
                np.minimum(codes, 4).astype(np.uint8).tobytes(), name if what == "sequences" else str(n_records)
            )
    if not names:
        raise InputError(f"the {what} are empty")
    if n_records > len(names):
        warnings.warn(f"{n_records - len(names):,} of the {what} repeat others, and are counted once", stacklevel=4)
    return {name: np.frombuffer(codes, np.uint8) for codes, name in names.items()}


def shuffled(codes: Integers, random: np.random.Generator) -> Integers:
    """With the same first base and the same dinucleotides. All such sequences are equally likely."""
    result, exits = np.array(codes, np.uint8), np.empty((N_SYMBOLS, len(codes)), np.uint8)
    while not shuffle_pairs(result, random.random(len(codes)), exits, np.empty((3, N_SYMBOLS), np.int64)):
        pass
    return result


class Enrichment(NamedTuple):
    motif: str
    factor: str
    log_p_value: float
    q_value: float  # Benjamini and Hochberg's, among the motifs
    threshold: float  # in bits
    share: float  # of the sequences that have a site
    control_share: float

    @property
    def p_value(self) -> float:
        return exp(self.log_p_value)


class Enrichments(Rows[Enrichment]):
    columns = ("motif", "factor", "p_value", *Enrichment._fields[2:])


@serial_blas()
def enrichment(
    motifs: Motif | Iterable[Motif],
    sequences: Any,
    control: Any = None,
    *,
    background: Any = None,
    both_strands: bool = True,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = False,
) -> Enrichments:
    """A row for each motif, the most enriched first. `control` is as for `discover_enriched`.

    The p-value is Fisher's, at the best of up to five thresholds, times their number. The thresholds are chosen from
    the scores of both sets together.
    """
    check_count("seed", seed, minimum=0)
    chosen = as_motifs(motifs, background)
    named, families = read_sets(sequences, control, np.random.default_rng(seed))
    data = Comparison(list(named.values()), [codes for family in families for codes in family])
    with reporting(progress) as report:
        tested = map_in_order(lambda motif: _tested(motif, data, both_strands), chosen, threads)
        rows = sorted(reported(tested, report, "Motifs", len(chosen)), key=lambda row: row.log_p_value)
    rates = [row.p_value * len(rows) / rank for rank, row in enumerate(rows, 1)]
    q_values = np.minimum.accumulate(rates[::-1])[::-1].tolist()
    return Enrichments(row._replace(q_value=q_value) for row, q_value in zip(rows, q_values, strict=True))


def _tested(motif: Motif, data: Comparison, both_strands: bool) -> Enrichment:
    one_a_sequence = float(1 / data.lengths.mean() / (1 + both_strands))
    lowest = min(motif.threshold(one_a_sequence), motif.log_odds.max_score) - TIE
    search = WindowSearch([Pattern(motif.log_odds.terms, lowest)], both_strands)
    places, _, scores = search.find(data.codes, 0, len(data.codes))
    best = data.best_scores(places, scores)
    ranked = np.sort(best[best > -np.inf])[::-1]
    counts = [count for step in range(1, _N_THRESHOLDS) if (count := len(ranked) // _STEP**step) >= _FEWEST]
    thresholds = sorted({lowest, *(float(ranked[count - 1]) - TIE for count in counts)})
    log_p_value, threshold = min((data.log_p_value(best >= each), each) for each in thresholds)
    adjusted = min(log_p_value + log(len(thresholds)), 0.0)
    return Enrichment(motif.name, motif.factor, adjusted, 1.0, threshold, *data.shares(best >= threshold))
