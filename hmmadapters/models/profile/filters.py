"""Rule out targets cheaply, at the P-values of HMMER3's pipeline (Eddy 2011), so that the same ones get through."""

import numpy as np

from ...core.arrays import Floats, Integers
from ...engine.kernels.profile.weights import SINGLE
from ...engine.profile import scores
from .background import BIT, frequencies, length_log_probability, meanings
from .calibration import LOOPS, ungapped_entry
from .profile import Profile

UNGAPPED_P, FORWARD_P = 0.02, 1e-5
_UNIT = BIT / 3
_STARTS_BIASED = 0.001


def ungapped_survivors(profile: Profile, codes: Integers, spans: Integers) -> tuple[Integers, Floats]:
    """The spans whose best ungapped stretches score well enough, and what a biased composition explains of each."""
    assert profile.calibration is not None
    best = scores.best_diagonals(profile.nodes("local"), _UNIT, codes, spans)
    move = np.rint(np.log(3 / (spans[:, 2] + 3)) / _UNIT)
    gain = best + move + (round(ungapped_entry(len(profile)) / _UNIT) - round(BIT / _UNIT))
    threshold = profile.calibration.ungapped.gumbel_threshold(UNGAPPED_P) * BIT
    margin = (gain + move) * _UNIT - length_log_probability(spans[:, 2]) - (LOOPS + threshold)
    # A stretch that pays for its own entry may add up with others, so the best one alone proves nothing.
    margin[(gain > 0) | (best >= scores.EXACT_DIAGONAL)] = np.inf
    passed = np.flatnonzero(margin >= 0)
    bias = composition_bias(profile, codes, spans[passed])
    is_kept = margin[passed] >= bias
    return passed[is_kept], bias[is_kept]


def composition_bias(profile: Profile, codes: Integers, spans: Integers) -> Floats:
    """The log odds that a span has stretches with the profile's composition, an eighth as long as the profile."""
    odds = meanings(profile.alphabet) @ (profile.composition / frequencies(profile.alphabet))
    return scores.two_state_odds(odds, _STARTS_BIASED, len(profile) / 8, codes, spans)


def forward_survivors(profile: Profile, codes: Integers, spans: Integers, bias: Floats) -> Integers:
    assert profile.calibration is not None
    totals = scores.sweep(profile.nodes("local"), SINGLE, codes, spans)
    bits = (totals - bias - length_log_probability(spans[:, 2])) / BIT
    return np.flatnonzero(bits >= profile.calibration.forward.exponential_threshold(FORWARD_P))


def survivors(profile: Profile, codes: Integers, spans: Integers) -> Integers:
    """The indices of the spans that pass every filter."""
    passed, bias = ungapped_survivors(profile, codes, spans)
    return passed[forward_survivors(profile, codes, spans[passed], bias)]
