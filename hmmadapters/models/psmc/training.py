"""Fit a history by EM, and again on resampled blocks of the genome."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.arrays import Floats, Integers, random_generator
from ...core.errors import check_amount, check_count, check_range
from ...core.progress import Progress, reporting
from ...inference.counting import Counts
from ...spec.sequences import Batch
from ...training.em import EM, Squarem
from ...training.examples import Examples, SpreadExamples
from .bins import heterozygous_odds, in_blocks, read_genome
from .files import Round
from .history import History
from .model import Parameters, factors, groups_of, start_times

_RATES, _SIZES = np.log([1e-9, 1.0]), np.log([1e-4, 1e4])  # bounds, within which the formulas keep their digits
_STEP = 1e-5  # of the central differences
_KNEE = 0.1  # a step in log size costs its square up to about this, and its height beyond


def fit(
    data: Any,
    *,
    pattern: str = "4+25*2+4+6",
    max_time: float = 15.0,
    theta_over_rho: float = 5.0,
    max_iter: int = 25,
    iterations: int | None = None,
    tol: float = 1e-4,
    smoothing: float = 5.0,
    bootstraps: int = 0,
    block_length: int = 50_000,
    seed: int | None = 0,
    threads: int | None = None,
    progress: Progress = False,
    executor: Any = None,
) -> History:
    """Infer population size through time from one diploid genome.

    Args:
        data: a .psmcfa or consensus FASTQ file, text of T, K and N, a list or dict of those, or what `read_bins` gave.
        pattern, max_time, theta_over_rho: as psmc's -p, -t and -r.
        max_iter: the number of rounds, as psmc's -N. As in the command, it may be given as `iterations`.
        tol: once an iteration gains less, the remaining rounds repeat the last, since psmc's scripts take round 20.
        smoothing: the weight of a penalty on changes in size. With 0 there is none, and EM is plain, as in psmc.
        bootstraps: how many times to fit again, on blocks of about `block_length` bins drawn with replacement.
    """
    groups, n_rounds = groups_of(pattern), max_iter if iterations is None else iterations
    check_range("max_time", max_time, 0.1, 1000)
    check_range("theta_over_rho", theta_over_rho, 1e-3, 1e3)
    check_amount("smoothing", smoothing)
    for name, count in (("max_iter", n_rounds), ("bootstraps", bootstraps)):
        check_count(name, count, minimum=0)
    check_count("block_length", block_length)
    (_, whole), times = read_genome(data), start_times(len(groups), max_time)
    theta = min(1.0, heterozygous_odds(whole))
    first = np.r_[math.log(theta), math.log(min(1.0, theta / theta_over_rho)), np.zeros(groups[-1] + 1)]

    def history(stage: str, batch: Batch, weights: Any = None) -> History:
        spec = parameters_of(first, times, groups).spec()
        examples = Examples(spec, batch, weights=weights, threads=threads)
        scorer = examples if executor is None else SpreadExamples(spec, examples, executor)
        em, rounds, gain = _em(first, scorer, times, groups, smoothing), [], (0.0, 0.0)
        for number in range(n_rounds + 1):
            if number and not em.converged:
                logs, surrogate = em.model, Surrogate(em.statistics, times, groups, smoothing)
                em.run(2 if smoothing else 1, tol)
                gain = float(surrogate(logs)), float(surrogate(em.model))
            called = em.statistics.emissions[:2]
            occupancy = called.sum(0) / called.sum()
            rounds.append(Round(parameters_of(em.model, times, groups), em.log_likelihoods[-1], occupancy, gain))
            report(stage, number, n_rounds)
        n_homozygous, n_heterozygous = called.sum(1).round().astype(int).tolist()
        n_sequences = round(examples.weights.sum())
        return History("".join(pattern.split()), rounds, n_sequences, n_homozygous + n_heterozygous, n_heterozygous)

    blocks, rng = in_blocks(whole, block_length), random_generator(seed)
    draws = (rng.multinomial(len(blocks), np.full(len(blocks), 1 / len(blocks))) for _ in range(bootstraps))
    with reporting(progress) as report:
        found = history("Fitting", whole)
        replicates = [history(f"Replicate {number}", blocks, each) for number, each in enumerate(draws, 1)]
    return replace(found, replicates=replicates)


def _em(first: Floats, scorer: Any, times: Floats, groups: Integers, smoothing: float) -> EM[Floats, Counts]:
    """EM on the logs of theta, rho and the free sizes."""
    return EM(
        first,
        lambda logs: scorer.expected_counts(parameters_of(logs, times, groups).spec()),
        lambda logs, counts: Surrogate(counts, times, groups, smoothing).maximum(logs),
        log_prior=lambda logs: -float(penalty(logs, smoothing)),
        # Without smoothing, only EM's slowness keeps the sizes from fitting noise.
        squarem=Squarem(np.asarray, lambda _, logs: bounded(logs)) if smoothing else None,
    )


class Surrogate:
    """The expected log-likelihood of path and data, as a function of the logs of theta, rho and the free sizes."""

    def __init__(self, counts: Counts, times: Floats, groups: Integers, smoothing: float) -> None:
        self.times, self.groups, self.smoothing = times, groups, smoothing
        moves = counts.edges.reshape(len(times), -1)
        older, younger = np.triu(moves, 1), np.tril(moves, -1)
        # Transitions are products of factors, so each factor needs only its total count.
        self.uses = (
            counts.start + older.sum(0) - older.sum(1),
            (older.sum(1) + younger.sum(0))[:-1],
            (older + younger).sum(1),
            moves.diagonal(),
            counts.emissions[0],
        )
        self.heterozygous = counts.emissions[1]
        events = np.bincount(groups, (older + younger).sum(0))
        self.scales = np.sqrt(np.r_[self.heterozygous.sum(), events.sum(), events] + 1 + smoothing / _KNEE)

    def __call__(self, logs: Floats) -> Any:
        values = np.exp(logs)
        parts = factors(values[..., :1], values[..., 1:2], self.times, values[..., 2 + self.groups])
        total = sum(part @ uses for part, uses in zip(parts, self.uses, strict=False))
        return total + np.log(-np.expm1(parts.log_homozygous)) @ self.heterozygous - penalty(logs, self.smoothing)

    def maximum(self, logs: Floats) -> Floats:
        """L-BFGS from these parameters, each scaled by about its standard error."""
        from scipy.optimize import minimize

        steps, level = _STEP * np.eye(len(logs)), self(logs)
        steps = np.vstack([np.zeros(len(logs)), steps, -steps])

        def loss(scaled: Floats) -> tuple[float, Floats]:
            here, *around = level - self(scaled / self.scales + steps)
            up, down = np.reshape(around, (2, -1))
            return here, (up - down) / (2 * _STEP * self.scales)

        bounds = _bounds(logs) * self.scales[:, None]
        found = minimize(loss, logs * self.scales, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6})
        return found.x / self.scales if found.fun < 0 else logs


def penalty(logs: Floats, smoothing: float) -> Any:
    """A pseudo-Huber loss on the steps in log size."""
    return smoothing * (np.hypot(np.diff(logs[..., 2:]), _KNEE) - _KNEE).sum(-1)


def parameters_of(logs: Floats, times: Floats, groups: Integers) -> Parameters:
    values = np.exp(logs)
    return Parameters(float(values[0]), float(values[1]), times, values[2 + groups])


def bounded(logs: Floats) -> Floats:
    return logs.clip(*_bounds(logs).T)


def _bounds(logs: Floats) -> Floats:
    return np.array([_RATES] * 2 + [_SIZES] * (len(logs) - 2))
