"""Test known motifs for enrichment: whether more of some sequences have a site than of their controls."""

from collections.abc import Iterable
from math import exp, log
from typing import Any, NamedTuple

import numpy as np

from ....core.errors import check_count
from ....core.frames import Rows
from ....core.progress import Progress, reporting
from ....core.threads import serial_blas
from ....engine.parallel import map_in_order
from ....engine.windows.scanning import Pattern, WindowSearch
from ..model.motif import Motif, as_motifs
from ..model.p_values import TIE
from .controls import Comparison, read_sets

_N_THRESHOLDS, _STEP, _FEWEST = 5, 3, 10  # each threshold keeps a third of the sequences that the last did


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
    chosen, (named, families) = (
        as_motifs(motifs, background),
        read_sets(sequences, control, np.random.default_rng(seed)),
    )
    data, rows = Comparison(list(named.values()), [codes for family in families for codes in family]), []
    with reporting(progress) as report:
        for row in map_in_order(lambda motif: _tested(motif, data, both_strands), chosen, threads):
            rows.append(row)
            report("Motifs", len(rows), len(chosen))
    rows.sort(key=lambda row: row.log_p_value)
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
