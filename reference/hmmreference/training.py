"""Estimating a chain and its emission table from symbol sequences.

Every function makes the same update. The pseudocount is added to each count whose current probability is
not zero, so zeros stay zeros, and then each row is normalised. A row is the start, a state's transitions
(with its end, if the chain has ends), or a state's emissions in one context. A row with nothing in it
keeps its parameters, and a state that was never visited gets no pseudocounts, so it keeps all of its own.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hmmreference.chain import Chain, checked_path
from hmmreference.counts import Counts, expected_counts
from hmmreference.decoding import path_log_probability
from hmmreference.forward_backward import log_likelihood
from hmmreference.logspace import Floats
from hmmreference.symbols import Observations, checked_emissions, symbol_counts, symbol_log_emissions


class Estimate(NamedTuple):
    chain: Chain
    emissions: Floats


class Step(NamedTuple):
    chain: Chain
    emissions: Floats
    log_likelihood: float  # of all the sequences, before the step


class Fit(NamedTuple):
    chain: Chain
    emissions: Floats
    log_likelihoods: list[float]  # of all the sequences, before each step and after the last


def baum_welch_step(
    chain: Chain, emissions: ArrayLike, sequences: Sequence[Observations], pseudocount: float = 0.0
) -> Step:
    """One round of expectation and maximisation. Raises ImpossibleSequence."""
    table = checked_emissions(emissions)
    counts = [expected_counts(chain, symbol_log_emissions(table, sequence)) for sequence in sequences]
    estimate = _maximise(chain, table, sequences, counts, pseudocount)
    return Step(estimate.chain, estimate.emissions, math.fsum(each.log_likelihood for each in counts))


def baum_welch(
    chain: Chain,
    emissions: ArrayLike,
    sequences: Sequence[Observations],
    n_steps: int,
    pseudocount: float = 0.0,
) -> Fit:
    """Exactly `n_steps` rounds, with no test of convergence. Raises ImpossibleSequence."""
    if n_steps < 0:
        raise ValueError(f"n_steps is {n_steps}, but cannot be negative")
    table = checked_emissions(emissions)
    history = []
    for _ in range(n_steps):
        chain, table, before = baum_welch_step(chain, table, sequences, pseudocount)
        history.append(before)
    after = math.fsum(log_likelihood(chain, symbol_log_emissions(table, sequence)) for sequence in sequences)
    return Fit(chain, table, [*history, after])


def estimate_from_paths(
    chain: Chain,
    emissions: ArrayLike,
    sequences: Sequence[Observations],
    paths: Sequence[ArrayLike],
    pseudocount: float = 0.0,
) -> Estimate:
    """The update from one known state path for each sequence.

    Raises ValueError for a path that the model forbids: counting it would turn a zero into something else.
    """
    if len(paths) != len(sequences):
        raise ValueError(f"there are {len(sequences)} sequences but {len(paths)} paths")
    table = checked_emissions(emissions)
    counts = []
    for index, (sequence, path) in enumerate(zip(sequences, paths, strict=True)):
        score = path_log_probability(chain, symbol_log_emissions(table, sequence), path)
        if score == -math.inf:
            raise ValueError(f"path {index} and its sequence have probability zero under the model")
        states = checked_path(chain, path, len(sequence))
        visits = np.eye(chain.n_states)[states]
        counts.append(Counts(visits[0], visits[:-1].T @ visits[1:], visits[-1], visits, score))
    return _maximise(chain, table, sequences, counts, pseudocount)


def _maximise(
    chain: Chain,
    emissions: Floats,
    sequences: Sequence[Observations],
    counts: Sequence[Counts],
    pseudocount: float,
) -> Estimate:
    if not 0 <= pseudocount < math.inf:
        raise ValueError(f"pseudocount is {pseudocount}, but must be finite and not negative")

    def update(current: Floats, counts_by_sequence: list[Floats], visited: Any) -> Floats:
        """`visited` says, along the first axis, where pseudocounts go."""
        weights = sum(counts_by_sequence, pseudocount * ((current > 0).T & visited).T)
        totals = weights.sum(axis=-1, keepdims=True)
        return np.divide(weights, totals, out=current.copy(), where=totals > 0)

    visited = sum((each.posteriors.sum(axis=0) for each in counts), np.zeros(chain.n_states)) > 0
    start = update(chain.start, [each.start for each in counts], True)
    if chain.ends is None:
        transitions, ends = update(chain.transitions, [each.transitions for each in counts], visited), None
    else:
        # Ending is one more way to leave a state.
        exits = update(
            np.column_stack([chain.transitions, chain.ends]),
            [np.column_stack([each.transitions, each.ends]) for each in counts],
            visited,
        )
        transitions, ends = exits[:, :-1], exits[:, -1]
    emitted = [
        symbol_counts(emissions, sequence, each.posteriors) for sequence, each in zip(sequences, counts, strict=True)
    ]
    has_emitted = sum(emitted, np.zeros(emissions.shape)).reshape(chain.n_states, -1).any(axis=1)
    return Estimate(Chain(start, transitions, ends), update(emissions, emitted, has_emitted))
