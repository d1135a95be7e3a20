"""Rule out targets cheaply, at the P-values of HMMER3's pipeline (Eddy 2011), so that the same ones get through."""

from functools import lru_cache

import numpy as np

from ...core.arrays import Floats, Integers
from ...engine.profile.filters import reach_thresholds, two_state_odds
from ...engine.profile.forward import spans_of
from ...engine.profile.ssv import best_diagonals
from .background import BIT, LOOPS, frequencies, length_log_probability, meanings, ungapped_entry
from .model import Profile
from .targets import Targets

SSV_P, FORWARD_P = 0.02, 1e-5
_UNIT = BIT / 3
_NEVER = 1 << 30  # in a tile of DNA no score is enough, since the best diagonal's place matters
_STARTS_BIASED = 0.001
_SHARE_OF_SCORE = 0.8  # that the Forward score must reach. Domains that overlap can add up to a little more than it.


def ssv_survivors(
    profile: Profile, codes: Integers, bounds: Integers, lengths: Integers, runs_on: bool = False
) -> tuple[Integers, Floats, Integers]:
    """Which sequences have ungapped segments that score well enough, by how many nats, and on which diagonals."""
    assert profile.calibration is not None
    entry = round(ungapped_entry(len(profile)) / _UNIT) - round(BIT / _UNIT)
    threshold = (profile.calibration.ungapped.gumbel_threshold(SSV_P) * BIT + LOOPS) / _UNIT
    paid, level = _length_terms(lengths.astype(np.int64, copy=False).tobytes())
    level = level + (threshold - entry)
    # A segment that pays for its own entry may add up with others, so the best one alone proves nothing.
    enough = paid + (1 - entry)
    needed = np.minimum(np.ceil(level).astype(np.int64), enough)
    limits = np.maximum(needed, 1), enough + _NEVER if runs_on else enough
    best, origins = best_diagonals(profile.nodes("local"), _UNIT, codes, bounds, *limits, runs_on)
    passed = np.flatnonzero(best >= (limits[0] if runs_on else needed))  # with no score there is no diagonal
    passed = passed[bounds[passed] < bounds[passed + 1]]
    best = best[passed]
    return passed, np.where(best >= enough[passed], np.inf, (best - level[passed]) * _UNIT), origins[passed]


@lru_cache(8)  # each profile asks the same of a batch
def _length_terms(lengths: bytes) -> tuple[Integers, Floats]:
    """In units: the cost of leaving a flank, and the score at which a segment ties with the null model."""
    sizes = np.maximum(np.frombuffer(lengths, np.int64), 1)
    paid = np.rint(np.log1p(sizes / 3) / _UNIT).astype(np.int64)
    return paid, length_log_probability(sizes) / _UNIT + 2 * paid


def composition_bias(profile: Profile, codes: Integers, spans: Integers) -> Floats:
    """The log odds that a span has stretches with the profile's composition, an eighth as long as the profile."""
    odds = meanings(profile.alphabet) @ (profile.composition / frequencies(profile.alphabet))
    return two_state_odds(odds, _STARTS_BIASED, len(profile) / 8, codes, spans)


def forward_survivors(
    profile: Profile, codes: Integers, spans: Integers, bias: Floats, p_value: float, lowest: float | None = None
) -> Integers:
    assert profile.calibration is not None
    threshold = bias + profile.calibration.forward.exponential_threshold(p_value) * BIT
    if lowest is not None:
        threshold = np.maximum(threshold, (_SHARE_OF_SCORE * lowest - 1) * BIT)
    starts, ends, lengths = spans.T
    unseen_loops = (lengths - (ends - starts)) * np.log1p(3 / lengths)
    thresholds = length_log_probability(lengths) + unseen_loops + threshold
    return np.flatnonzero(reach_thresholds(profile.nodes("local"), codes, spans, thresholds))


def survivors(profile: Profile, targets: Targets, lowest: float | None) -> Integers:
    """The indices of the sequences that pass every filter. `lowest` is the score that a hit needs, if that is known."""
    codes, bounds = targets.codes, targets.bounds
    passed, margin, _ = ssv_survivors(profile, codes, bounds, bounds[1:] - bounds[:-1])
    spans = spans_of(bounds[passed], bounds[passed + 1])
    bias = composition_bias(profile, codes, spans)
    kept = np.flatnonzero(margin >= bias)
    return passed[kept[forward_survivors(profile, codes, spans[kept], bias[kept], FORWARD_P, lowest)]]
