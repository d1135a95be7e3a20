"""The null model, and what its random sequences score (Eddy 2008).

Its residues are independent, and its length is geometric, with the target's own as the mean.
Best-path scores follow a Gumbel distribution, and the top of the Forward scores an exponential one. Their slope is
known, so only each location is simulated.
"""

import math
from contextlib import nullcontext
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...core.alphabets import PROTEIN, Alphabet
from ...core.arrays import Floats, Integers
from ...core.threads import serial_blas
from ...engine.profile.forward import forward
from ...engine.profile.nodes import MM, Nodes
from ...engine.profile.semirings import BEST, SINGLE

BIT = math.log(2)  # in nats

# Swiss-Prot 50.8, as in HMMER3. Its files do not state them, so scores agree only with these.
_AMINO_ACIDS = (
    *(0.0787945, 0.0151600, 0.0535222, 0.0668298, 0.0397062, 0.0695071, 0.0229198, 0.0590092, 0.0594422, 0.0963728),
    *(0.0237718, 0.0414386, 0.0482904, 0.0395639, 0.0540978, 0.0683364, 0.0540687, 0.0673417, 0.0114135, 0.0304133),
)
_N_BEST, _N_FORWARD, _LENGTH = 100, 1000, 100
LOOPS = 3.0  # nats: what the flanks' loops cost over a long target
_CHANCE_MATCH = 15  # residues, roughly
_SERIAL_PRODUCT = 1 << 18  # multiplications, up to which OpenBLAS keeps to one thread anyway
_TAIL = 0.04  # the share of Forward scores that counts as the exponential tail


@cache
def frequencies(alphabet: Alphabet) -> Floats:
    values = np.array(_AMINO_ACIDS if alphabet == PROTEIN else [1.0] * 4)
    values /= values.sum()
    values.flags.writeable = False
    return values


@cache
def meanings(alphabet: Alphabet) -> Floats:
    """(codes, symbols): the chance that a code, which may be ambiguous, stands for each symbol."""
    weights = alphabet.members * frequencies(alphabet)
    return weights / weights.sum(1, keepdims=True)


def serial_product(left: Floats, right: Floats) -> Floats:
    """Of two matrices, on this thread. For a large one BLAS would start others, which spin long after it."""
    with serial_blas() if left.size * right.shape[1] > _SERIAL_PRODUCT else nullcontext():
        return left @ right


def length_log_probability(lengths: Any) -> Any:
    return -lengths * np.log1p(1 / lengths) - np.log1p(lengths)


def mean_information(matches: Floats, alphabet: Alphabet) -> float:
    """The relative entropy of a match state to the background, in bits, averaged over nodes."""
    return float((matches * np.log2(np.maximum(matches, 1e-300) / frequencies(alphabet))).sum(1).mean())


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
