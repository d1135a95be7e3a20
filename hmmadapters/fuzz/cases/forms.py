"""Give a plain problem the form that a contract declares: its shape, a batch, ends, varying transitions, scores."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.arrays import Floats, log
from ..contract import BATCH_SIZE, N_FEATURES, Contract
from ..problem import Problem, normalised
from .sampling import Model, made_possible

_LONGEST_COMPANION = 40
_SAMPLED_STATES = 10_000  # in all of a sampler's paths


def adapted(problem: Problem, contract: Contract, rng: np.random.Generator) -> Problem | None:
    """None if the contract rules it out. `problem` is one sequence, with fixed transitions and no ends."""
    was_possible = not contract.impossible
    if contract.shapes:
        problem = _resized(problem, _nearest(contract.shapes, problem))
    parts = {name: rows for name, rows in problem.arrays().items() if name in ("start", "transitions", "emissions")}
    problem = problem.changed({name: _lifted(rows, contract) for name, rows in parts.items()})
    if contract.gaussian:
        problem = _with_normals(problem, contract, rng)
    if contract.batch:
        problem = _in_batch(problem, contract, rng)
    if contract.varying:
        if not contract.admits(problem):  # before the matrices take any memory
            return None
        problem = _with_steps(problem, contract, rng)
    if contract.ends:
        problem = _with_ends(problem, rng, contract.zeros)
    if (contract.log_emissions or contract.scores) and problem.emissions is not None:
        problem = replace(problem, emissions=None, observations=None, log_emissions=problem.log_emission_table())
    if contract.scores:
        problem = _as_scores(problem, contract, rng)
    if contract.task == "k_best":
        problem = replace(problem, n_paths=5 if contract.shapes else int(rng.choice([1, 2, 3, 5, 10, 40])))
    elif contract.task == "sample_paths":
        n_paths = min(max(_SAMPLED_STATES // problem.length, 20), 2000)
        problem = replace(problem, n_paths=n_paths, seed=int(rng.integers(2**31)))
    problem = problem.rounded(contract.precision)
    is_spoilt = was_possible and (contract.shapes or contract.batch) and not problem.is_possible()
    return problem if contract.admits(problem) and not is_spoilt else None


def _lifted(rows: Floats, contract: Contract) -> Floats:
    too_low = (rows < contract.tiniest) & ((rows > 0) | (not contract.zeros))
    return normalised(np.where(too_low, contract.tiniest, rows)) if too_low.any() else rows


def _nearest(shapes: Sequence[tuple[int, int, int]], problem: Problem) -> tuple[int, int, int]:
    """One with room for the states and symbols, if there is one, and then by length."""

    def distance(shape: tuple[int, int, int]) -> tuple[bool, float]:
        is_cramped = shape[0] < problem.n_states or shape[1] < problem.n_symbols
        return is_cramped, abs(math.log(shape[2] / problem.length)) + abs(math.log(shape[0] / problem.n_states))

    return min(shapes, key=distance)


def _resized(problem: Problem, shape: tuple[int, int, int]) -> Problem:
    """States and symbols are split into equal copies, and the sequence is stretched, so a trap stays a trap."""
    n_states, n_symbols, length = shape
    states = np.arange(n_states) % problem.n_states
    copies = np.bincount(states)[states]
    problem = problem.relabelled(states)
    problem = problem.with_sequence(problem.sequence[np.linspace(0, problem.length - 1, length).round().astype(int)])
    parts = {"start": normalised(problem.start / copies), "transitions": normalised(problem.transitions / copies)}
    if problem.emissions is not None:
        symbols = np.arange(n_symbols) % problem.n_symbols
        parts["emissions"] = normalised(problem.emissions[:, symbols] / np.bincount(symbols)[symbols])
        last_copies = (n_symbols - 1 - problem.observations).clip(0) // problem.n_symbols * problem.n_symbols
        parts["observations"] = (problem.observations + last_copies) % n_symbols
    return problem.changed(parts)


def _with_normals(problem: Problem, contract: Contract, rng: np.random.Generator) -> Problem:
    """Each position is sampled from the state that emitted its symbol best."""
    shape = problem.n_states, N_FEATURES if contract.shapes else int(rng.choice([1, 1, 2, 3]))
    means = rng.normal(rng.choice([0, 0, 50]), 2, shape)
    deviations = rng.choice([0.05, 0.5, 1, 3] if contract.tiny and rng.random() < 0.5 else [1.5, 2, 3], shape)
    states = problem.log_emission_table().argmax(1)
    values = rng.normal(means[states], deviations[states])
    values += 60 * (rng.random(values.shape) < contract.tiny * rng.choice([0, 0, 0.1]))
    return Problem(problem.start, problem.transitions, observations=values, means=means, variances=deviations**2)


def _in_batch(problem: Problem, contract: Contract, rng: np.random.Generator) -> Problem:
    """Shorter sequences join it, in any order. The padding is valid data, so only a mask can tell it from the rest."""
    size = BATCH_SIZE if contract.shapes else int(rng.choice([1, 2, 2, 3, 3, 5]))
    longest = max(min(problem.length, _LONGEST_COMPANION), contract.min_length)
    others = rng.integers(contract.min_length, longest + 1, size - 1)
    lengths = np.append(problem.length, others).clip(1, problem.length)
    rows = problem.sequence[rng.integers(problem.length, size=(size, problem.length))]
    rows[0] = problem.sequence
    for row, length in zip(rows[1:], lengths[1:], strict=True):
        if problem.emissions is not None:
            wishes = rng.integers(problem.n_symbols, size=length)
            row[:length] = made_possible(Model(problem.start, problem.transitions, problem.emissions), wishes)
    order = rng.permutation(size)
    return replace(problem, lengths=lengths[order]).with_sequence(rows[order])


def _with_steps(problem: Problem, contract: Contract, rng: np.random.Generator) -> Problem:
    """Each step's matrix is the model's, disturbed. Some gain zeros of their own."""
    shape = (problem.length - 1, *problem.transitions.shape)
    steps = problem.transitions * np.exp(rng.choice([0, 1, 1, 1, 2]) * rng.uniform(-1, 1, shape))
    varied = replace(problem, transitions=_lifted(normalised(steps), contract))
    if contract.zeros and rng.random() < 0.2:
        thinned = steps * (rng.random(shape) < 0.8)
        thinned = np.where(thinned.any(-1, keepdims=True), thinned, steps)
        if (sparser := replace(problem, transitions=_lifted(normalised(thinned), contract))).is_possible():
            return sparser
    return varied


def _with_ends(problem: Problem, rng: np.random.Generator, zeros: bool) -> Problem:
    """Add an end state. Some states may be unable to end, but a possible sequence stays possible."""
    ends = rng.choice([0.5, 0.1, 0.01] if problem.length < 50 else [0.02, 0.01], problem.n_states)
    if zeros and rng.random() < 0.5:
        is_barred = rng.random(problem.n_states) < 0.5
        for single in problem.singles():
            if (live := np.flatnonzero(single.final_states())).size:
                is_barred[rng.choice(live)] = False
        ends[is_barred & ~is_barred.all()] = 0
    return replace(problem, ends=ends, transitions=problem.transitions * (1 - ends)[:, None])


def _as_scores(problem: Problem, contract: Contract, rng: np.random.Generator) -> Problem:
    """Logs that no longer sum to anything. A large offset overflows an `exp`."""
    offsets = [0, 0, 2, -3, *[100, 800] * (contract.tiny and problem.length < 10)]
    noise, parts = rng.choice([0, 1, 1]), {}
    for name, values in problem.arrays().items():
        if name != "lengths":
            logs = values if name == "log_emissions" else log(values)
            parts[f"log_{name.removeprefix('log_')}"] = logs + rng.choice(offsets) + rng.normal(0, noise, logs.shape)
    return Problem(lengths=problem.lengths, **parts)
