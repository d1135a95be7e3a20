"""Larger models that are made of an ordinary one: second-order transitions, and mixtures of HMMs."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..adapters import to_spec
from ..core.arrays import Floats, Integers
from ..core.edges import Edges
from ..core.errors import InputError, InvalidModel, UnsupportedModel, check_count
from ..core.limits import check_array_size
from ..core.probabilities import as_floats
from ..core.progress import Progress, reporting
from ..core.threads import serial_blas
from ..spec.fit import Fit
from ..spec.groups import grouped
from ..spec.model import ModelSpec
from ..training.baum_welch import BaumWelch
from ..training.examples import Examples
from ..training.learning import mixtures
from ..training.learning.families import flat_model, refuse_collapse


def second_order(model: Any, transitions: ArrayLike | None = None) -> ModelSpec:
    """The model with transitions that depend on the last two states. Every verb reports in the states that it had.

    Args:
        transitions: P(next | the state before, this state), as (before, this, next). By default the model's own
            matrix whatever came before, for training to change. The first step keeps the model's own.
    """
    spec = to_spec(model)
    spec.require_plain("a second-order chain")
    spec.require_free_start("a second-order chain")
    if spec.drawing is not None or not spec.named.is_identity:
        raise UnsupportedModel("second-order transitions need plain states, without silent ones, words or durations")
    n_states, names = spec.n_states, spec.state_names
    check_array_size(n_states**3, "second-order transitions")
    given = (
        np.broadcast_to(spec.transitions, (n_states,) * 3)
        if transitions is None
        else as_floats(transitions, "transitions")
    )
    if given.shape != (n_states,) * 3:
        raise InvalidModel(f"transitions have shape {given.shape}, but {n_states} states need {(n_states,) * 3}")
    # A compiled state is a pair (before, this). At the first position nothing came before, which is numbered last.
    rows = np.concatenate([given, spec.transitions[None]])
    befores, states = np.nonzero(np.vstack([rows.any(0), spec.start > 0]).T)[::-1]
    numbers = np.full((n_states + 1, n_states), -1)
    numbers[befores, states] = np.arange(len(states))
    sources, following = np.nonzero(rows[befores, states])
    edges = Edges(sources, numbers[states[sources], following], rows[befores[sources], states[sources], following])
    if (unreached := np.setdiff1d(np.arange(n_states), states)).size:
        raise InvalidModel(f"no path leads to {names[unreached[0]]!r}")
    return ModelSpec(
        np.where(befores == n_states, spec.start[states], 0.0),
        edges,
        (spec.emissions.numeric or spec.emissions).taken(states.tolist()),
        None if spec.ends is None else spec.ends[states],
        state_names=[
            f"{names[state]} after {(*names, 'the start')[before]}"
            for before, state in zip(befores, states, strict=True)
        ],
        labels=[spec.labels[state] for state in states],
        part_of=[names[state] for state in states],
        frozen=spec.frozen,
    )


@dataclass(frozen=True, eq=False)
class Mixture(Fit):
    """A fitted mixture of HMMs. Its `model` holds them all side by side, with each cluster as a label."""

    components: list[ModelSpec] = field(default_factory=list, repr=False)
    weights: Floats = field(default_factory=lambda: np.empty(0))  # each component's share of the sequences
    memberships: Floats = field(default_factory=lambda: np.empty((0, 0)), repr=False)  # P(component | sequence)

    @property
    def clusters(self) -> Integers:
        """Each sequence's likeliest component."""
        return self.memberships.argmax(1)


@serial_blas()
def learn_mixture(
    sequences: Any,
    n_clusters: int,
    n_states: int,
    *,
    by: Any = None,
    lengths: Any = None,
    restarts: int = 10,
    seed: Any = 0,
    max_iter: int = 500,
    tol: float = 1e-3,
    pseudocount: float = 0.001,
    progress: Progress = False,
    threads: int | None = None,
    **emissions: Any,
) -> Mixture:
    """Cluster sequences, each cluster with a fully connected HMM of its own.

    The arguments are those of `learn`; `emissions` are its `family`, `alphabet`, `order` and so on.
    """
    check_count("n_clusters", n_clusters)
    check_count("restarts", restarts)
    if unknown := emissions.keys() - {"family", "alphabet", "order", "covariance", "n_components"}:
        raise InputError(f"a mixture has plain transitions and unweighted sequences, and takes no {min(unknown)}=")
    flat, batch = flat_model(grouped(sequences, by, lengths), n_states, **emissions)
    if len(batch) < n_clusters:
        raise InputError(f"there are {len(batch)} sequences, which is too few for {n_clusters} clusters")
    with reporting(progress) as report:
        start = mixtures.best_start(flat, batch, n_clusters, pseudocount, restarts, seed, threads, report)
        fit = BaumWelch(start, Examples(start, batch, threads=threads), pseudocount).fit(max_iter, tol, report)
    refuse_collapse(fit.model, batch)
    components, weights = mixtures.split(fit.model, n_clusters)
    shared = {each.name: getattr(fit, each.name) for each in fields(fit)}
    return Mixture(
        **shared,
        components=components,
        weights=weights,
        memberships=mixtures.memberships(components, weights, batch, threads),
    )
