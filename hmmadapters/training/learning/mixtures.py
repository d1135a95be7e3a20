"""A mixture of HMMs is one HMM whose states fall into blocks, with no edge from one block to another."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...core.arrays import Floats, Integers, bounds_of, log, random_generator
from ...core.edges import Edges
from ...core.progress import Report
from ...inference.inference import log_likelihoods
from ...spec.model import ModelSpec
from ...spec.sequences import Batch
from ..baum_welch import BaumWelch
from ..examples import Examples
from . import search

_SEEDING_STEPS, _RACING_STEPS, _ROUNDS = 2, 10, 2
_SEED_WEIGHT = 50.0  # of a component's first sequence, beside all the others together


def best_start(
    flat: ModelSpec,
    batch: Batch,
    n_clusters: int,
    pseudocount: float,
    restarts: int,
    seed: Any,
    threads: int | None,
    report: Report,
) -> ModelSpec:
    """Race mixtures that begin from sequences far apart. Then learn each cluster anew from its members."""
    rng = random_generator(seed)

    def learnt(weights: Floats, restarts: int = restarts) -> ModelSpec:
        examples = Examples(flat, batch, weights=weights, threads=threads)
        return search.best_start(flat, examples, pseudocount, restarts, rng)

    def leaning(is_seed: Floats) -> ModelSpec:
        examples = Examples(flat, batch, weights=_SEED_WEIGHT * is_seed + 1 / len(batch), threads=threads)
        return BaumWelch(common, examples, pseudocount).run(_SEEDING_STEPS, 0.0).model

    def trained(components: list[ModelSpec]) -> BaumWelch:
        spec = joined(components)
        return BaumWelch(spec, Examples(spec, batch, threads=threads), pseudocount).run(_RACING_STEPS, 1e-3)

    common, runs = learnt(np.ones(len(batch))), []
    for done in range(restarts):
        report("Racing mixtures", done, restarts)
        # A seed that is short cannot make a model alone, and one that is unlike the rest needs states of its own.
        from_seed = partial(learnt, restarts=1) if done % 2 else leaning
        runs.append(trained(_seeded(common, from_seed, batch, n_clusters, rng, threads)))
    best = max(runs, key=lambda run: run.objectives[-1])
    for done in range(_ROUNDS):
        report("Learning each cluster", done, _ROUNDS)
        components, weights = split(best.model, n_clusters)
        clusters = memberships(components, weights, batch, threads).argmax(1)
        rival = trained(
            [learnt(1.0 * (clusters == at)) if at in clusters else each for at, each in enumerate(components)]
        )
        best = max(best, rival, key=lambda run: run.objectives[-1])
    return best.model


def _seeded(
    common: ModelSpec,
    from_seed: Callable[[Floats], ModelSpec],
    batch: Batch,
    n_clusters: int,
    rng: np.random.Generator,
    threads: int | None,
) -> list[ModelSpec]:
    """As k-means++: each component comes from one sequence, chosen among those that the earlier ones fit worst."""
    lengths, components = np.diff(batch.bounds), list[ModelSpec]()
    baseline, gains = log_likelihoods(common, batch, threads), np.zeros(len(batch))
    for _ in range(n_clusters):
        chances = (gains.max() - gains) ** 2 + 1e-100
        seed = rng.choice(len(batch), p=chances / chances.sum())
        components.append(from_seed(1.0 * (np.arange(len(batch)) == seed)))
        gain = (log_likelihoods(components[-1], batch, threads) - baseline) / lengths
        gains = gain if len(components) == 1 else np.maximum(gains, gain)
    return components


def joined(components: list[ModelSpec]) -> ModelSpec:
    """With equal weights. State s of component c is named "c.s", and has the label "c"."""
    firsts = bounds_of([each.n_states for each in components])
    families = [each.emissions for each in components]
    parameters = {key: np.concatenate([each.parameters[key] for each in families]) for key in families[0].parameters}
    shifted = [
        (each.edges.sources + first, each.edges.targets + first, each.edges.probabilities)
        for each, first in zip(components, firsts, strict=False)
    ]
    return ModelSpec(
        np.concatenate([each.start for each in components]) / len(components),
        Edges(*map(np.concatenate, zip(*shifted, strict=True))),
        families[0].with_parameters(parameters, range(firsts[-1])),
        state_names=[f"{at}.{name}" for at, each in enumerate(components) for name in each.state_names],
        labels=[str(at) for at, each in enumerate(components) for _ in each.state_names],
    )


def split(spec: ModelSpec, n_clusters: int) -> tuple[list[ModelSpec], Floats]:
    """The components of a joined model, and their weights."""
    blocks: list[Integers] = np.split(np.arange(spec.n_states), n_clusters)
    starts = [spec.start[states] + 1e-300 for states in blocks]  # a cluster may have lost all its sequences
    components = [
        ModelSpec(start / start.sum(), spec.transitions[np.ix_(states, states)], spec.emissions.taken(states.tolist()))
        for states, start in zip(blocks, starts, strict=True)
    ]
    return components, np.sum(starts, 1)


def memberships(components: list[ModelSpec], weights: Floats, batch: Batch, threads: int | None) -> Floats:
    logs = np.column_stack([log_likelihoods(each, batch, threads) for each in components]) + log(weights)
    shares = np.exp(logs - logs.max(1, keepdims=True))
    return shares / shares.sum(1, keepdims=True)
