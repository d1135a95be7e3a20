"""Learn long Bernoulli tracks: train more states than are wanted, then merge those that are least missed.

With states to spare, EM finds the rare kinds of position as well as the common ones. Nothing here makes a table of
positions by states, so the search can afford far more data than `search` races on.
"""

from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.progress import Report
from ...emissions.base import Emissions
from ...spec.model import ModelSpec
from ..baum_welch import BaumWelch
from ..em import Squarem
from ..examples import Examples
from ..priors import Pseudocounts
from .starts import clusters

_N_POINTS, _REACH = 3000, 20  # a position's surroundings reach this far to each side
_SPARE = 6
_FIRST_STEPS, _TRIAL_STEPS, _LATER_STEPS, _LAST_STEPS = 14, 1, 2, 8
_N_TRIALS = 3
_HOPELESS = 1.2  # a merger that loses this many times the least loss does not catch up in a step
_LEAST = 1e-9  # an extrapolation rules nothing out
_NEW_SHARE = 0.002  # of each state's transitions, for a state that is added


def grown_and_pruned(
    flat: ModelSpec,
    examples: Examples,
    added: Pseudocounts,
    n_rounds: int,
    rng: np.random.Generator,
    report: Report | None,
) -> ModelSpec:
    """The first round starts from clusters of the data, and each other from the best model so far."""
    n_states = flat.n_states
    best = _pruned(accelerated(_fresh(flat, n_states + _SPARE, examples.batch.values, rng), examples, added), n_states)
    for done in range(1, n_rounds):
        if report:
            report("Adding and merging states", done, n_rounds)
        rival = _pruned(accelerated(_grown(best, rng), examples, added), n_states)
        best = max(best, rival, key=lambda run: run.objectives[-1])
    return best.model


def accelerated(spec: ModelSpec, examples: Examples, pseudocount: Any, executor: Any = None) -> BaumWelch:
    """Baum-Welch with SQUAREM, for a fully connected model of Bernoulli tracks."""
    return BaumWelch(spec, examples, pseudocount, executor=executor, squarem=Squarem(_roots, _from_roots))


def _chances(spec: ModelSpec) -> Floats:
    """P(1), as (states, tracks)."""
    return spec.emissions.parameters["probabilities"]


def _with_chances(like: ModelSpec, chances: Floats) -> Emissions:
    return like.emissions.with_parameters({"probabilities": chances}, range(len(chances)))


def _roots(spec: ModelSpec) -> Floats:
    """In square roots, chance moves small and large probabilities alike."""
    return np.sqrt(np.hstack([spec.transitions, _chances(spec), 1 - _chances(spec)]))


def _from_roots(like: ModelSpec, roots: Floats) -> ModelSpec:
    floor = np.maximum(_roots(like) / 4, _LEAST**0.5)
    transitions, outcomes = np.hsplit(np.maximum(roots, floor) ** 2, [like.n_states])
    ones, zeros = np.hsplit(outcomes, 2)
    transitions /= transitions.sum(1, keepdims=True)
    return like.replace(transitions=transitions, emissions=_with_chances(like, ones / (ones + zeros)))


def _pruned(run: BaumWelch, n_states: int) -> BaumWelch:
    run.run(_FIRST_STEPS, 0.0)
    while run.model.n_states > n_states:
        trials = [accelerated(spec, run.examples, run.added) for spec in _mergers(run)]
        losses = [max(run.objectives[-1] - trial.objectives[-1], 0.0) for trial in trials]
        trials = [trial for trial, loss in zip(trials, losses, strict=True) if loss <= _HOPELESS * min(losses) + 1]
        for trial in trials:
            trial.run(_TRIAL_STEPS, 0.0)
        run = max(trials, key=lambda trial: trial.objectives[-1])
        run.run(_LATER_STEPS if run.model.n_states > n_states else _LAST_STEPS, 0.0)
    return run


def _kinds(count: int, values: Floats, rng: np.random.Generator) -> Floats:
    """Emissions for clusters of the marked positions, by their own marks and their surroundings."""
    drawn = rng.integers(len(values), size=10 * _N_POINTS)
    is_marked = (values[drawn] == 1).any(1)
    centres = drawn[np.argsort(~is_marked, kind="stable")[: np.clip(is_marked.sum(), 1, _N_POINTS)]]
    windows = values.take(centres + np.arange(-_REACH, _REACH + 1)[:, None], axis=0, mode="clip") == 1
    own = windows[_REACH].astype(np.float64)
    members = np.eye(count)[clusters(np.hstack([own, windows.mean(0)]), count, rng)]
    means = (members.T @ own + rng.random((count, own.shape[1]))) / (members.sum(0)[:, None] + 2)
    return 0.8 * means + 0.005


def _fresh(flat: ModelSpec, n_states: int, values: Floats, rng: np.random.Generator) -> ModelSpec:
    """An empty state, and marked ones."""
    kinds, transitions = _kinds(n_states - 1, values, rng), 0.8 * np.eye(n_states) + 0.2 / n_states
    transitions[0] = 0.9 * np.eye(n_states)[0] + 0.1 * transitions[0]
    emissions = _with_chances(flat, np.vstack([kinds.mean(0) / 100, kinds]))
    return ModelSpec(np.full(n_states, 1 / n_states), transitions, emissions)


def _grown(run: BaumWelch, rng: np.random.Generator) -> ModelSpec:
    """With spare states: faint and lasting copies of some, and the kinds of position that are least like any."""
    spec, size = run.model, run.model.n_states + _SPARE
    known, marks = (
        _chances(spec),
        run.statistics.emissions.visits * _chances(spec).sum(1) + 1,
    )
    copied = rng.choice(len(known), min(_SPARE // 2, len(known)), replace=False, p=marks / marks.sum())
    kinds = _kinds(2 * size, run.examples.batch.values, rng)
    novelty = ((kinds[:, None] - known) ** 2).sum(2).min(1) * rng.uniform(0.3, 1, len(kinds))
    emissions = np.vstack([known, known[copied] / 4 + 0.001, kinds[np.argsort(-novelty)]])[:size]
    transitions = 0.8 * np.eye(size) + 0.2 / size
    transitions[: len(known)] = np.pad(spec.transitions, ((0, 0), (0, _SPARE)), constant_values=_NEW_SHARE)
    for copy, state in enumerate(copied, len(known)):
        transitions[copy] = 0.9 * np.eye(size)[copy] + 0.1 * transitions[copy]
        transitions[copy, state] += 0.02
        transitions[state, copy] += 0.02
    transitions /= transitions.sum(1, keepdims=True)
    return ModelSpec(np.full(size, 1 / size), transitions, _with_chances(spec, emissions))


def _mergers(run: BaumWelch) -> list[ModelSpec]:
    """The models with one state fewer that lose the least in their emissions, were the posteriors to stay."""
    spec, counts = run.model, run.statistics
    seen, visits = counts.emissions.counts + 1e-9, counts.emissions.visits + 1e-9
    ones = seen * _chances(spec)

    def fit(ones: Floats, seen: Floats) -> Floats:
        return sum(part * np.log(part / seen + 1e-300) for part in (ones, seen - ones)).sum(1)  # type: ignore[union-attr]

    left, right = np.triu_indices(spec.n_states, 1)
    losses = fit(ones, seen)[left] + fit(ones, seen)[right] - fit(ones[left] + ones[right], seen[left] + seen[right])
    models = []
    for pair in losses.argsort()[:_N_TRIALS]:
        joins = np.eye(spec.n_states)
        joins[left[pair], right[pair]] = 1
        joins = np.delete(joins, right[pair], 0)
        flows = joins @ (visits[:, None] * spec.transitions) @ joins.T
        emissions = _with_chances(spec, joins @ ones / (joins @ seen))
        models.append(ModelSpec(joins @ spec.start, flows / flows.sum(1, keepdims=True), emissions))
    return models
