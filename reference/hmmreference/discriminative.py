"""The probability of a sequence's labels given the sequence, and its gradients (Krogh 1994)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hmmreference.chain import Chain
from hmmreference.counts import expected_counts
from hmmreference.logspace import Floats


class LabelGradients(NamedTuple):
    """The gradients of log P(labels | sequence) in the log of each weight."""

    start: Floats  # (K,)
    transitions: Floats  # (K, K)
    ends: Floats  # (K,)
    emissions: Floats  # (T, K)
    log_probability: float


def label_gradients(chain: Chain, log_emissions: ArrayLike, allowed: ArrayLike) -> LabelGradients:
    """`allowed` is (T, K): whether the labels let each position be in each state. Raises ImpossibleSequence.

    log P(labels | sequence) = log P(labels, sequence) - log P(sequence), and the gradients of each are expected counts.
    """
    clamped = expected_counts(chain, np.where(allowed, log_emissions, -np.inf))
    free = expected_counts(chain, log_emissions)
    return LabelGradients(
        start=clamped.start - free.start,
        transitions=clamped.transitions - free.transitions,
        ends=clamped.ends - free.ends,
        emissions=clamped.posteriors - free.posteriors,
        log_probability=clamped.log_likelihood - free.log_likelihood,
    )
