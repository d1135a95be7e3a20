"""Rule out targets cheaply, at the P-values of HMMER3's pipeline (Eddy 2011), so that the same ones get through."""

import math

import numpy as np

from ...core.arrays import Floats, Integers
from ...engine.profile.filters import reach_thresholds, two_state_odds
from ...engine.profile.forward import spans_of
from ...engine.profile.ssv import best_diagonals
from .background import BIT, frequencies, length_log_probability, meanings
from .calibration import LOOPS, ungapped_entry
from .model import Profile
from .targets import Targets

SSV_P, FORWARD_P = 0.02, 1e-5
_UNIT = BIT / 3
_NEVER = 1 << 30  # in a tile of DNA no score is enough, since the best diagonal's place matters
_STARTS_BIASED = 0.001


def ssv_survivors(
    profile: Profile, codes: Integers, bounds: Integers, lengths: Integers, runs_on: bool = False
) -> tuple[Integers, Floats, Integers]:
    """Which sequences have ungapped segments that score well enough, by how many nats, and on which diagonals."""
    assert profile.calibration is not None
    entry = round(ungapped_entry(len(profile)) / _UNIT) - round(BIT / _UNIT)
    threshold = profile.calibration.ungapped.gumbel_threshold(SSV_P) * BIT + LOOPS
    # Bounds, with room for rounding, on the scores at which the two tests below turn.
    levels = (np.log((lengths + 3).astype(np.float32)) * (1 / _UNIT)).astype(np.int64)
    enough = levels + (math.ceil(-math.log(3) / _UNIT) + 3 - entry)
    needed = levels + (math.floor(min(threshold - 1 - math.log(9), -math.log(3)) / _UNIT) - 1 - entry)
    enough += runs_on * _NEVER
    best, origins = best_diagonals(profile.nodes("local"), _UNIT, codes, bounds, needed.clip(1), enough, runs_on)
    passed = np.flatnonzero(best >= (needed.clip(1) if runs_on else needed))  # with no score there is no diagonal
    passed = passed[bounds[passed] < bounds[passed + 1]]
    move = np.rint(np.log(3 / (lengths[passed] + 3)) / _UNIT)
    gain = best[passed] + move + entry
    margin = (gain + move) * _UNIT - length_log_probability(lengths[passed]) - threshold
    # A segment that pays for its own entry may add up with others, so the best one alone proves nothing.
    margin[gain > 0] = np.inf
    passed, margin = passed[margin >= 0], margin[margin >= 0]
    return passed, margin, origins[passed]


def composition_bias(profile: Profile, codes: Integers, spans: Integers) -> Floats:
    """The log odds that a span has stretches with the profile's composition, an eighth as long as the profile."""
    odds = meanings(profile.alphabet) @ (profile.composition / frequencies(profile.alphabet))
    return two_state_odds(odds, _STARTS_BIASED, len(profile) / 8, codes, spans)


def forward_survivors(profile: Profile, codes: Integers, spans: Integers, bias: Floats, p_value: float) -> Integers:
    assert profile.calibration is not None
    threshold = bias + profile.calibration.forward.exponential_threshold(p_value) * BIT
    starts, ends, lengths = spans.T
    unseen_loops = (lengths - (ends - starts)) * np.log1p(3 / lengths)
    thresholds = length_log_probability(lengths) + unseen_loops + threshold
    return np.flatnonzero(reach_thresholds(profile.nodes("local"), codes, spans, thresholds))


def survivors(profile: Profile, targets: Targets) -> Integers:
    """The indices of the sequences that pass every filter."""
    codes, bounds = targets.codes, targets.bounds
    passed, margin, _ = ssv_survivors(profile, codes, bounds, bounds[1:] - bounds[:-1])
    spans = spans_of(bounds[passed], bounds[passed + 1])
    bias = composition_bias(profile, codes, spans)
    kept = np.flatnonzero(margin >= bias)
    return passed[kept[forward_survivors(profile, codes, spans[kept], bias[kept], FORWARD_P)]]
