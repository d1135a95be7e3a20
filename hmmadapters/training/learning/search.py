"""Race many starts by short runs of EM, then improve the winner by dropping a state and splitting another."""

from contextlib import suppress
from typing import Any

import numpy as np

from ...core.arrays import bounds_of, random_generator
from ...core.errors import ImpossibleSequence
from ...core.progress import Report
from ...emissions.constraints import SIMPLEX
from ...spec.model import ModelSpec
from ...spec.sequences import Batch
from ..baum_welch import BaumWelch
from ..examples import Examples
from ..priors import Pseudocounts
from .pruning import grown_and_pruned
from .starts import Starts

SAMPLE_POSITIONS, _SAMPLE_CELLS, _PIECE = 150_000, 1 << 22, 1000  # the race is run on pieces of longer data
_LONG_TRACKS, _MARKED_POSITIONS, _TRACK_PIECE = 20_000, 100_000, 10_000
_FIRST_HEAT, _LAST_HEAT = 8, 60  # steps
_TOLERANCE = 1e-7  # in nats a position
_MAX_ROUNDS, _PATIENCE = 20, 2  # of moving states: in all, and in a row without a gain
_LEAST_GAIN = 0.5  # nats


def best_start(
    flat: ModelSpec, examples: Examples, pseudocount: Any, restarts: int, seed: Any, report: Report | None = None
) -> ModelSpec:
    """A model of the flat one's family, near the best optimum that was found. It rules nothing out."""
    rng = random_generator(seed)
    added, values = Pseudocounts.of(pseudocount, flat), examples.batch.values
    has_long_tracks = flat.emissions.has_binary_tracks and len(values) >= _LONG_TRACKS
    if has_long_tracks and flat.n_states > 1 and not any(map(np.ndim, added)):  # arrays fit only one size of model
        marked = (values[:: len(values) // _LONG_TRACKS] != 0).any(1).mean()  # the rest cost little
        budget = max(_MARKED_POSITIONS / max(marked, 0.05), SAMPLE_POSITIONS, len(values) / 20)
        sample = _sample(flat, examples, rng, int(budget), _TRACK_PIECE)
        return _softened(grown_and_pruned(flat, sample, added, (restarts + 1) // 2, rng, report), flat)
    n_rows = flat.n_states * flat.emissions.n_components
    sample = _sample(flat, examples, rng, min(SAMPLE_POSITIONS, _SAMPLE_CELLS // n_rows), _PIECE)
    starts = Starts(flat, sample.batch, rng)
    if n_rows == 1:
        return _softened(starts.fresh(0), flat)
    tol = _TOLERANCE * sample.n_positions
    best = _race(
        [BaumWelch(starts.fresh(turn), sample, added) for turn in range(restarts)], tol, "Racing starts", report
    )
    n_failures = 0
    for _ in range(_MAX_ROUNDS if restarts > 1 and flat.n_states > 1 and starts.is_possible is None else 0):
        runs = [BaumWelch(spec, sample, added) for spec in _rearranged(best, starts, restarts, n_failures)]
        rival = _race(runs, tol, "Moving states", report)
        best.run(_FIRST_HEAT, tol)
        is_better = _standing(rival) > _standing(best, handicap=_LEAST_GAIN * sample.weights.mean())
        best, n_failures = max(best, rival, key=_standing), 0 if is_better else n_failures + 1
        if n_failures == _PATIENCE:
            break
    return _softened(best.model, flat)


def _rearranged(best: BaumWelch, starts: Starts, count: int, n_failures: int) -> list[ModelSpec]:
    """Models that drop a state which is little missed, and split another. EM cannot do that by small steps."""
    spec, rng = _softened(best.model, starts.flat), starts.rng
    states = rng.permutation(spec.n_states)[: 2 * count].tolist()
    trials = {}
    for state in states:
        with suppress(ImpossibleSequence):  # no other state can emit some value
            trials[state] = BaumWelch(_without(spec, state), best.examples, best.added).run(1, 0.0)
    if not trials:
        return [spec]
    freed = sorted(trials, key=lambda state: -trials[state].log_likelihoods[-1])[n_failures % len(trials)]
    others = rng.permutation(np.delete(np.arange(spec.n_states), freed))
    return starts.rearranged(trials[freed].model, freed, np.resize(others, count).tolist())


def _without(spec: ModelSpec, state: int) -> ModelSpec:
    """Of the same size, so that it runs on the same kernels. Nothing leads to that state."""
    start, edges = spec.start * (np.arange(spec.n_states) != state), spec.edges
    kept = edges.probabilities * (edges.targets != state)
    kept /= edges.sum_by_source(spec.n_states, kept)[edges.sources]
    return spec.replace(start=start / start.sum(), transitions=edges._replace(probabilities=kept))


def _race(runs: list[BaumWelch], tol: float, stage: str, report: Report | None) -> BaumWelch:
    """Successive halving: after each heat the better half go on, for more steps."""
    n_steps, n_runs = _FIRST_HEAT, len(runs)
    while len(runs) > 1:
        for run in runs:
            run.run(n_steps, tol)
            if report:
                report(stage, n_runs - len(runs), n_runs)
        runs = sorted(runs, key=_standing, reverse=True)[: len(runs) // 2]
        n_steps = min(2 * n_steps, _LAST_HEAT)
    runs[0].run(_LAST_HEAT, tol)
    return runs[0]


def _standing(run: BaumWelch, handicap: float = 0.0) -> tuple[bool, float]:
    return not _is_degenerate(run), run.objectives[-1] + handicap


def _is_degenerate(run: BaumWelch) -> bool:
    family, batch = run.model.emissions, run.examples.batch
    values = family.extended(batch.values, batch.bounds)
    return family.is_degenerate(values, run.statistics.emissions, run.examples.weights.mean())


def _sample(flat: ModelSpec, examples: Examples, rng: np.random.Generator, budget: int, piece: int) -> Examples:
    """All the data if they are short, and otherwise pieces from all through them."""
    batch = examples.batch
    if len(batch.values) <= budget:
        return examples
    cuts = np.union1d(batch.bounds, np.arange(0, len(batch.values), piece))
    n_pieces = len(cuts) - 1
    stride = len(batch.values) / budget
    chosen = np.unique(np.arange(rng.uniform(0, min(stride, n_pieces)), n_pieces, stride).astype(np.int64))
    firsts, lengths = cuts[chosen], np.diff(cuts)[chosen]
    bounds = bounds_of(lengths)
    positions = np.repeat(firsts - bounds[:-1], lengths) + np.arange(bounds[-1])
    weights = examples.weights[batch.bounds.searchsorted(firsts, "right") - 1]
    return Examples(flat, Batch(batch.values[positions], bounds), weights=weights, threads=examples.threads)


def _softened(spec: ModelSpec, flat: ModelSpec) -> ModelSpec:
    """With no zeros but the flat model's, since what the sample lacked may occur in the rest of the data."""
    emissions = flat.emissions.with_parameters(spec.emissions.parameters).softened(like=flat.emissions)
    return spec.replace(
        start=SIMPLEX.interior(spec.start), transitions=SIMPLEX.interior(spec.transitions), emissions=emissions
    )
