"""What random sequences score (Eddy 2008).

Best-path scores follow a Gumbel distribution, and the top of the Forward scores an exponential one. Their slope is
known, so only each location is simulated.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...core.alphabets import Alphabet
from ...core.arrays import Floats, Integers
from ...engine.profile.forward import forward
from ...engine.profile.nodes import MM, Nodes
from ...engine.profile.semirings import BEST, SINGLE
from .background import BIT, frequencies, length_log_probability, mean_information

_N_BEST, _N_FORWARD, _LENGTH = 100, 1000, 100
LOOPS = 3.0  # nats: what the flanks' loops cost over a long target
_CHANCE_MATCH = 15  # residues, roughly
_TAIL = 0.04  # the share of Forward scores that counts as the exponential tail


class Tail(NamedTuple):
    location: float  # bits
    slope: float  # per bit

    def gumbel_threshold(self, p_value: float) -> float:
        return self.location - math.log(-math.log1p(-p_value)) / self.slope

    def exponential_threshold(self, p_value: float) -> float:
        return self.location - math.log(p_value) / self.slope

    def exponential_p_values(self, bits: Any) -> Any:
        return np.exp(-self.slope * np.maximum(bits - self.location, 0.0))


class Calibration(NamedTuple):
    ungapped: Tail
    viterbi: Tail
    forward: Tail


# Glocal scores follow no known law. But a likelihood ratio's mean is 1, or about 3 at most among sequences of one
# length, so Markov's inequality bounds their P-values.
GLOCAL_BOUND = Tail(math.log2(3), BIT)


def ungapped_entry(n_nodes: int) -> float:
    """The log probability of each stretch of nodes, in the filter."""
    return math.log(2 / (n_nodes * (n_nodes + 1)))


def calibrate(nodes: Nodes, matches: Floats, alphabet: Alphabet, seed: int) -> Calibration:
    size, codes = len(nodes), _random_codes(alphabet, seed)
    slope = BIT + 1.44 / max(size * mean_information(matches, alphabet), 1.0)
    links = np.full((size - 1, 7), -np.inf)
    links[:, MM] = 0.0
    ungapped = Nodes(nodes.odds, links, np.full(size, ungapped_entry(size)), nodes.best_exits, nodes.best_exits, True)
    best = (_scores(each, BEST, codes, _N_BEST, 2 * _LENGTH) for each in (ungapped, nodes))
    # The filters, here and in HMMER, charge a flat price for the flanks' loops, which is a little too much.
    overcharge = (LOOPS - (2 * _LENGTH - _CHANCE_MATCH) * math.log1p(3 / (2 * _LENGTH))) / BIT
    gumbels = [Tail(_gumbel_location(scores, slope) - overcharge, slope) for scores in best]
    # A Gumbel with a free slope fits the bulk of the Forward scores, and says more surely than they where it ends.
    forward = _scores(nodes, SINGLE, codes, _N_FORWARD, _LENGTH)
    bulk_slope = _gumbel_slope(forward)
    edge = Tail(_gumbel_location(forward, bulk_slope), bulk_slope).gumbel_threshold(_TAIL)
    return Calibration(gumbels[0], gumbels[1], Tail(edge + math.log(_TAIL) / slope, slope))


@lru_cache(4)
def _random_codes(alphabet: Alphabet, seed: int) -> Integers:
    draws = np.random.default_rng(seed).random(_N_FORWARD * _LENGTH)
    return np.searchsorted(frequencies(alphabet).cumsum()[:-1], draws).astype(np.uint8)


def _scores(nodes: Nodes, kind: int, codes: Integers, count: int, length: int) -> Floats:
    spans: Any = np.arange(count)[:, None] * [length, length, 0] + [0, length, length]
    bits = (forward(nodes, kind, codes, spans) - length_log_probability(length)) / BIT
    return bits[np.isfinite(bits)] if np.isfinite(bits).any() else np.zeros(1)


def _gumbel_location(scores: Floats, slope: float) -> float:
    """By maximum likelihood."""
    return float(scores.min() - np.log(np.exp(-slope * (scores - scores.min())).mean()) / slope)


def _gumbel_slope(scores: Floats) -> float:
    """By maximum likelihood: 1 / slope is the mean less the mean under weights exp(-slope * score)."""
    above = scores - scores.min()
    scale = max(above.std(), 1e-3)
    for _ in range(12):
        weights = np.exp(-above / scale)
        scale = max((scale + above.mean() - above @ weights / weights.sum()) / 2, 1e-3)
    return float(1 / scale)
