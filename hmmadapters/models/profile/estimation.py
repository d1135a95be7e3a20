"""From counts to probabilities, with Dirichlet priors and entropy weighting.

The priors are the published ones that HMMER3 uses, and nothing here is fitted. Amino acids: the nine components of
Blocks9 (Sjölander et al. 1996, CABIOS 12:327), with G. Mitchison's for transitions. Nucleotides, with their
transitions: T. Wheeler's (Wheeler and Eddy 2013, Bioinformatics 29:2487).
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core.alphabets import PROTEIN, Alphabet
from ...core.arrays import Floats
from ...core.errors import check_amount
from ...engine.profile.nodes import DD, DM, IM, MD, MM
from .background import mean_information

_BITS_A_NODE = {True: 0.59, False: 0.62}  # for proteins, and for nucleotides
_BITS_IN_ALL = 45.0  # what a short profile should score, beyond the cost of entering it


class Prior(NamedTuple):
    shares: Floats  # of the components of the match emissions
    components: Floats
    transitions: Floats  # pseudocounts

    def match_probabilities(self, counts: Floats) -> Floats:
        """The posterior mean for each row of counts."""
        from scipy.special import gammaln  # a search need not wait for SciPy to load

        sums, seen = self.components.sum(1), counts > 0
        terms = np.zeros((*counts.shape, len(sums)))
        pseudocounts = self.components.T[seen.nonzero()[1]]
        terms[seen] = gammaln(counts[seen][:, None] + pseudocounts) - gammaln(pseudocounts)
        totals = counts.sum(1, keepdims=True) + sums
        logs = terms.sum(1) + (np.log(self.shares) + gammaln(sums)) - gammaln(totals)
        weights = np.exp(logs - logs.max(1, keepdims=True))
        weights /= weights.sum(1, keepdims=True) * totals
        return counts * weights.sum(1, keepdims=True) + weights @ self.components


def _prior(mixture: str, size: int, transitions: list[float]) -> Prior:
    rows = np.array(mixture.split(), float).reshape(-1, size + 1)
    return Prior(rows[:, 0], rows[:, 1:], np.array(transitions))


# Each component's share, then its parameters in the order of the alphabet.
_AMINO_ACIDS = _prior(
    """
    0.178091  0.270671 0.039848 0.017576 0.016415 0.014268 0.131916 0.012391 0.022599 0.020358 0.030727
              0.015315 0.048298 0.053803 0.020662 0.023612 0.216147 0.147226 0.065438 0.003758 0.009621
    0.056591  0.021465 0.010300 0.011741 0.010883 0.385651 0.016416 0.076196 0.035329 0.013921 0.093517
              0.022034 0.028593 0.013086 0.023011 0.018866 0.029156 0.018153 0.036100 0.071770 0.419641
    0.0960191 0.561459 0.045448 0.438366 0.764167 0.087364 0.259114 0.214940 0.145928 0.762204 0.247320
              0.118662 0.441564 0.174822 0.530840 0.465529 0.583402 0.445586 0.227050 0.029510 0.121090
    0.0781233 0.070143 0.011140 0.019479 0.094657 0.013162 0.048038 0.077000 0.032939 0.576639 0.072293
              0.028240 0.080372 0.037661 0.185037 0.506783 0.073732 0.071587 0.042532 0.011254 0.028723
    0.0834977 0.041103 0.014794 0.005610 0.010216 0.153602 0.007797 0.007175 0.299635 0.010849 0.999446
              0.210189 0.006127 0.013021 0.019798 0.014509 0.012049 0.035799 0.180085 0.012744 0.026466
    0.0904123 0.115607 0.037381 0.012414 0.018179 0.051778 0.017255 0.004911 0.796882 0.017074 0.285858
              0.075811 0.014548 0.015092 0.011382 0.012696 0.027535 0.088333 0.944340 0.004373 0.016741
    0.114468  0.093461 0.004737 0.387252 0.347841 0.010822 0.105877 0.049776 0.014963 0.094276 0.027761
              0.010040 0.187869 0.050018 0.110039 0.038668 0.119471 0.065802 0.025430 0.003215 0.018742
    0.0682132 0.452171 0.114613 0.062460 0.115702 0.284246 0.140204 0.100358 0.550230 0.143995 0.700649
              0.276580 0.118569 0.097470 0.126673 0.143634 0.278983 0.358482 0.661750 0.061533 0.199373
    0.234585  0.005193 0.004039 0.006722 0.006121 0.003468 0.016931 0.003647 0.002184 0.005019 0.005990
              0.001473 0.004158 0.009055 0.003630 0.006583 0.003172 0.003690 0.002967 0.002772 0.002686
    """,
    20,
    [0.7939, 0.0278, 0.0135, 0.1551, 0.1331, 0.9002, 0.5630],
)
_NUCLEOTIDES = _prior(
    """
    0.24  0.16 0.45 0.12 0.39
    0.26  0.09 0.03 0.09 0.04
    0.08  1.29 0.40 6.58 0.51
    0.42  1.74 1.49 1.57 1.95
    """,
    4,
    [2.0, 0.1, 0.1, 0.12, 0.4, 0.5, 1.0],
)


def prior_for(alphabet: Alphabet) -> Prior:
    return _AMINO_ACIDS if alphabet == PROTEIN else _NUCLEOTIDES


class CountTables(NamedTuple):
    """Counts, in the shapes of a profile's probabilities."""

    matches: Floats
    transitions: Floats


def check_pseudocount(pseudocount: Any) -> None:
    if pseudocount is not None:
        check_amount("the pseudocount", pseudocount)


def estimate(
    tables: CountTables, alphabet: Alphabet, pseudocount: float | None, scale: float = 1.0
) -> tuple[Floats, Floats]:
    """Match emissions and transitions. Without a pseudocount, the Dirichlet priors apply."""
    prior = prior_for(alphabet)
    if pseudocount is None:
        matches = prior.match_probabilities(tables.matches * scale)
    else:
        matches = _normalised(tables.matches * scale + pseudocount, [0])
    counts = tables.transitions * scale + (prior.transitions if pseudocount is None else pseudocount)
    counts[[0, -1], DM], counts[[0, -1], DD], counts[-1, MD] = 1, 0, 0  # there is no delete at either end
    counts[-1, MM] += not counts[-1, :IM].any()
    return matches, _normalised(counts, [MM, IM, DM])


def _normalised(counts: Floats, firsts: list[int]) -> Floats:
    """Groups of columns that start at `firsts`. One with no counts at all is uniform."""
    sizes = np.diff(firsts, append=counts.shape[1])
    totals = np.add.reduceat(counts, firsts, axis=1).repeat(sizes, axis=1)
    return np.where(totals > 0, counts / np.where(totals > 0, totals, 1), 1 / sizes.repeat(sizes))


def entropy_scale(matches: Floats, alphabet: Alphabet) -> float:
    """The factor, up to 1, on the counts that leaves the match states as vague as suits a search for remote kin."""
    size, prior = len(matches), prior_for(alphabet)
    wanted = max(_BITS_A_NODE[alphabet == PROTEIN], (_BITS_IN_ALL + math.log2(size * (size + 1) / 2)) / size)

    def excess(log_scale: float) -> float:
        return mean_information(prior.match_probabilities(matches * math.exp(log_scale)), alphabet) - wanted

    high, high_excess = 0.0, excess(0.0)
    if high_excess <= 0:
        return 1.0
    low = -math.log(max(matches.sum(1).max(), 1.0) * 20)
    low_excess = excess(low)
    for _ in range(30):  # false position, in its Illinois form
        middle = (low * high_excess - high * low_excess) / (high_excess - low_excess)
        if abs(found := excess(middle)) < 1e-4:
            break
        if found * high_excess < 0:
            low, low_excess = high, high_excess
        else:
            low_excess /= 2
        high, high_excess = middle, found
    return math.exp(middle)
