"""The lengths of exons and introns, smoothed as much as the data call for."""

from typing import NamedTuple

import numpy as np

from ....core.arrays import Floats, Integers
from ....core.errors import InvalidModel
from ....training.em import EM
from ..parameters import check_shapes

SHORTEST_EXON, LONGEST_EXON = 3, 30_000
SHORTEST_INTRON, LONG_INTRON = 15, 200  # from LONG_INTRON on, lengths are a mixture of geometric tails
EXON_GRID = np.linspace(np.log(SHORTEST_EXON), np.log(LONGEST_EXON), 80)
_SPACING_BINS = np.array([0, 30, 60, 120, 240, 480, 900, 1500, 4000])  # the last gives the level of all longer gaps
SPACING_GRID = (_SPACING_BINS[:-1] + _SPACING_BINS[1:]) // 2
_SHORT_INTRONS = np.arange(SHORTEST_INTRON, LONG_INTRON)
_TAIL_SEEDS = (300.0, 2000.0, 15_000.0)
_WIDTHS = (0.02, 0.03, 0.05, 0.08, 0.12, 0.2, 0.3, 0.45)


def _smoothed(grid: Floats, counts: Floats, narrowest: float) -> Floats:
    """Each grid point's probability, by the kernel under which a left-out length is likeliest. The grid is of logs."""

    def kernel(width: float) -> Floats:
        weights = np.exp(-0.5 * ((grid[:, None] - grid) / width) ** 2) * np.gradient(grid)[:, None]
        return weights / weights.sum(axis=0)

    floor = kernel(np.inf)[:, 0] * 0.1
    kernels = [0.93 * kernel(width) + 0.07 * kernel(4 * width) for width in _WIDTHS if width >= narrowest]
    best = max(kernels, key=lambda each: counts @ np.log(each @ counts - each.diagonal() * (counts > 0) + floor))
    return (best @ counts + floor) / (counts.sum() + floor.sum())


def estimate_exon_lengths(lengths: Integers) -> Floats:
    """The log probability of a length, at EXON_GRID."""
    step = EXON_GRID[1] - EXON_GRID[0]
    bins = np.clip(np.rint((np.log(lengths) - EXON_GRID[0]) / step), 0, len(EXON_GRID) - 1).astype(int)
    vague = np.exp(-0.5 * ((EXON_GRID - np.log(250)) / 1.3) ** 2)  # worth three exons, for a kind with hardly any
    counts = np.bincount(bins, minlength=len(EXON_GRID))
    weights = counts.sum() * _smoothed(EXON_GRID, counts.astype(float), 0.12) + 3 * vague / vague.sum()
    return np.log(weights / weights.sum() / step) - EXON_GRID


def estimate_spacing(orientations: Integers, distances: Integers) -> Floats | None:
    """The log-odds of each distance between genes in tandem, converging and diverging, against a long distance."""
    counts = np.array([np.histogram(distances[orientations == each], _SPACING_BINS)[0] for each in range(3)])
    if counts.sum() < 20:
        return None
    expected = np.outer([0.5, 0.25, 0.25], np.diff(_SPACING_BINS))
    expected *= (counts[:, -1].sum() + 1) / expected[:, -1].sum()
    log_odds = np.log((counts + 0.5) / (expected + 0.5))
    log_odds[:, -1] = 0
    return log_odds


class IntronLengths(NamedTuple):
    short: Floats  # the log probability of each length from SHORTEST_INTRON up to LONG_INTRON
    tail_shares: Floats  # the log probability of each tail
    tail_decays: Floats  # what each further base adds to it

    def check(self) -> None:
        check_shapes(self, short=_SHORT_INTRONS.shape, tail_shares=(3,), tail_decays=(3,))
        if (self.tail_decays >= 0).any():
            raise InvalidModel("'tail_decays' must be negative")


def estimate_intron_lengths(lengths: Integers) -> IntronLengths:
    excess = lengths[lengths >= LONG_INTRON] - LONG_INTRON + 1.0
    long_share = (len(excess) + 0.5) / (len(lengths) + 1)
    counts = np.bincount(lengths[lengths < LONG_INTRON] - SHORTEST_INTRON, minlength=len(_SHORT_INTRONS))
    short = _smoothed(np.log(_SHORT_INTRONS), counts.astype(float), 0) * (1 - long_share)
    seeds, made_up = np.array(_TAIL_SEEDS), np.array([1, 0.3, 0.1])  # made-up introns keep each tail alive

    def e_step(mixture: tuple[Floats, Floats]) -> tuple[Floats, float]:
        shares, means = mixture
        logs = np.log(shares / shares.sum() / means) - excess[:, None] / means
        totals = np.logaddexp.reduce(logs, axis=1, keepdims=True)
        return np.exp(logs - totals), float(totals.sum())

    def m_step(_: object, weights: Floats) -> tuple[Floats, Floats]:
        shares = weights.sum(axis=0) + made_up
        return shares, (excess @ weights + made_up * seeds) / shares

    shares, means = EM((made_up, seeds), e_step, m_step).run(30, tol=0).model
    return IntronLengths(np.log(short), np.log(long_share * shares / shares.sum()), -1 / means)
