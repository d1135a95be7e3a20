"""From counts to probabilities."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core.alphabets import PROTEIN, Alphabet
from ...core.arrays import Floats
from ...core.errors import InputError
from ...engine.profile.nodes import DD, DM, IM, MD, MM
from .background import mean_information
from .priors import prior_for

_BITS_A_NODE = {True: 0.59, False: 0.62}  # for proteins, and for nucleotides
_BITS_IN_ALL = 45.0  # what a short profile should score, beyond the cost of entering it


class Tally(NamedTuple):
    """Counts, in the shapes of a profile's probabilities."""

    matches: Floats
    transitions: Floats


def check_pseudocount(pseudocount: Any) -> None:
    if pseudocount is not None and not 0 <= pseudocount < math.inf:
        raise InputError(f"the pseudocount must be 0 or more, not {pseudocount!r}")


def estimate(tally: Tally, alphabet: Alphabet, pseudocount: float | None, scale: float = 1.0) -> tuple[Floats, Floats]:
    """Match emissions and transitions. Without a pseudocount, the Dirichlet priors apply."""
    prior = prior_for(alphabet)
    if pseudocount is None:
        matches = prior.match_probabilities(tally.matches * scale)
    else:
        matches = _normalised(tally.matches * scale + pseudocount, [0])
    counts = tally.transitions * scale + (prior.transitions if pseudocount is None else pseudocount)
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
