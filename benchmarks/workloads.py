"""The models and sequences that the engine's benchmarks share, and their stopwatch."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

import hmmadapters as ha

LEFT_TO_RIGHT = 500  # a model of this many states is left-to-right; all others are dense
MEAN_LENGTH = 150  # of ragged sequences, which run from 50 to 250


def random_model(n_states: int, emissions: str) -> ha.ModelSpec:
    rng = np.random.default_rng(n_states)
    if n_states == LEFT_TO_RIGHT:
        start = np.eye(n_states)[0]
        transitions = 0.9 * np.eye(n_states) + 0.08 * np.eye(n_states, k=1) + 0.02 * np.eye(n_states, k=2)
        transitions /= transitions.sum(1, keepdims=True)
    else:
        start = rng.dirichlet(np.ones(n_states))
        transitions = 0.9 * np.eye(n_states) + 0.1 * rng.dirichlet(np.ones(n_states), n_states)
    if emissions == "categorical":
        return ha.ModelSpec(start, transitions, rng.dirichlet(np.full(4, 3.0), n_states))
    family = ha.GaussianEmissions(rng.normal(0, 3, n_states), rng.uniform(0.5, 2, n_states))
    return ha.ModelSpec(start, transitions, family)


def sampled(spec: ha.ModelSpec, lengths: list[int]) -> list[Any]:
    rng = np.random.default_rng(0)
    sequences = [ha.sample(spec, length, seed=rng).sequence for length in lengths]
    return [each.astype(np.int64) if each.dtype.kind in "iu" else each for each in sequences]


def lengths_of(n_states: int, shape: str) -> list[int]:
    """Fewer positions for more states, so that the peers finish."""
    sizes = {8: (1_000_000, 4000), 32: (300_000, 2000), 128: (60_000, 1000), LEFT_TO_RIGHT: (3_000, 20)}
    length, count = next(size for most, size in sizes.items() if n_states <= most)
    if shape == "long":
        return [length]
    deviations = np.random.default_rng(0).integers(-100, 101, count // 2)
    return (MEAN_LENGTH + np.concatenate([deviations, -deviations])).tolist()


def best_seconds(
    calls: list[Callable[[], Any]], clock: Callable[[], float] = time.perf_counter, rounds: int = 5, budget: float = 0.5
) -> list[float]:
    """The calls take turns, and each keeps its best time. One that has used its budget of seconds sits out."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(rounds):
        for call, taken in zip(calls, times, strict=True):
            if sum(taken) < budget:
                started = clock()
                call()
                taken.append(clock() - started)
    return list(map(min, times))
