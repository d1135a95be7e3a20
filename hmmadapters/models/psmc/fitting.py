"""Fit a history by EM, and again on resampled blocks of the genome."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.errors import check_count
from ...inference.counting import Counts
from ...spec.sequences import Batch
from ...training.cluster import SpreadExamples
from ...training.examples import Examples
from ...training.priors import check_amount
from ...training.squarem import Squarem
from .history import History, Round, check_within
from .intervals import groups_of, start_times
from .maximising import Surrogate, bounded, parameters_of
from .sequences import HETEROZYGOUS, HOMOZYGOUS, as_batch, in_blocks

_TOLERANCE = 1e-3  # after a round that gains less, the rest repeat it, since psmc's scripts look for round 20


def fit(
    data: Any,
    *,
    pattern: str = "4+25*2+4+6",
    max_time: float = 15.0,
    theta_over_rho: float = 5.0,
    iterations: int = 25,
    smoothing: float = 5.0,
    bootstraps: int = 0,
    block_length: int = 50_000,
    seed: int | None = 0,
    threads: int | None = None,
    executor: Any = None,
    on_round: Callable[[int], None] | None = None,
) -> History:
    """Infer population size through time from a .psmcfa file, or from sequences of T, K and N.

    Args:
        pattern, max_time, theta_over_rho, iterations: as psmc's -p, -t, -r and -N.
        smoothing: the weight of a penalty on changes in size. With 0 there is none, and EM is plain, as in psmc.
        bootstraps: how many times to fit again, on blocks of about `block_length` bins drawn with replacement.
        on_round: called after each round of EM, with the replicate's number, or 0 for the data themselves.
    """
    groups = groups_of(pattern)
    check_within("max_time", max_time, 0.1, 1000)
    check_within("theta_over_rho", theta_over_rho, 1e-3, 1e3)
    check_amount("smoothing", smoothing)
    for name, count, least in (("iterations", iterations, 0), ("bootstraps", bootstraps, 0), ("seed", seed or 0, 0)):
        check_count(name, count, least)
    check_count("block_length", block_length)
    whole, times = as_batch(data), start_times(len(groups), max_time)
    # At a constant size, the odds that a bin is heterozygous are theta.
    theta = min(1.0, np.count_nonzero(whole.values == HETEROZYGOUS) / np.count_nonzero(whole.values == HOMOZYGOUS))
    first = np.r_[math.log(theta), math.log(min(1.0, theta / theta_over_rho)), np.zeros(groups[-1] + 1)]

    def history(number: int, batch: Batch, weights: Any = None) -> History:
        spec = parameters_of(first, times, groups).spec()
        examples = Examples(spec, batch, weights=weights, threads=threads)
        scorer = examples if executor is None else SpreadExamples(spec, examples, executor)
        rounds, gain = [], (0.0, 0.0)

        def scored(logs: Floats) -> _Point:
            counts, score = scorer.expected_counts(parameters_of(logs, times, groups).spec())
            return _Point(logs, counts, score, Surrogate(counts, times, groups, smoothing))

        point, strides, has_settled = scored(first), Squarem(np.asarray, lambda _, logs: bounded(logs)), False
        for step in range(iterations + 1):
            if step and not has_settled:
                # Without smoothing only EM's slowness keeps the sizes from fitting noise, so it is not hastened.
                last, point = point, _hastened(point, scored, strides) if smoothing else scored(point.uphill())
                gain = float(last.surrogate(last.logs)), float(last.surrogate(point.logs))
                has_settled = bool(smoothing) and point.objective - last.objective < _TOLERANCE
            counts = point.counts
            occupancy = counts.emissions.sum(0) / examples.n_positions
            rounds.append(Round(parameters_of(point.logs, times, groups), point.log_likelihood, occupancy, gain))
            if on_round:
                on_round(number)
        n_homozygous, n_heterozygous = counts.emissions[:2].sum(1).round().astype(int).tolist()
        n_sequences = round(examples.weights.sum())
        return History("".join(pattern.split()), rounds, n_sequences, n_homozygous + n_heterozygous, n_heterozygous)

    found, blocks, rng = history(0, whole), in_blocks(whole, block_length), np.random.default_rng(seed)
    draws = (rng.multinomial(len(blocks), np.full(len(blocks), 1 / len(blocks))) for _ in range(bootstraps))
    return replace(found, replicates=[history(number, blocks, each) for number, each in enumerate(draws, 1)])


class _Point(NamedTuple):
    logs: Floats
    counts: Counts
    log_likelihood: float
    surrogate: Surrogate

    @property
    def objective(self) -> float:
        return self.log_likelihood - self.surrogate.penalty(self.logs)

    def uphill(self) -> Floats:
        return self.surrogate.maximum(self.logs)


def _hastened(point: _Point, scored: Callable[[Floats], _Point], strides: Squarem[Floats]) -> _Point:
    plain = scored(point.uphill())
    bold = scored(strides.extrapolated(point.logs, plain.logs, plain.uphill()))
    strides.adapt(has_gained := bold.objective >= plain.objective)
    return bold if has_gained else plain
