"""Learn chromatin states."""

from typing import Any

import numpy as np

from ...api import training
from ...core.errors import InputError
from ...core.progress import Progress
from ...spec.model import ModelSpec
from .model import ChromatinModel, Data, as_tracks, check_names, naming, observations

_TOLERANCE = 1e-8  # in nats a bin


def learn(
    data: Data,
    states: int | ChromatinModel,
    *,
    seed: Any = 0,
    restarts: int = 10,
    max_iter: int = 200,
    tol: float | None = None,
    progress: Progress = False,
    threads: int | None = None,
    executor: Any = None,
) -> ChromatinModel:
    """One model for all the cell types and chromosomes. The options are those of `hmmadapters.learn`.

    Args:
        data: binarized files, folders of them, or `Tracks`.
        states: how many, or a model to train further. New states are E1, E2, ..., from the least marked to the most.
        tol: by default, 1e-8 for each bin.
    """
    tracks = as_tracks(data)
    marks = tuple(states.marks if isinstance(states, ChromatinModel) else tracks[0].marks)
    check_names(marks)
    sequences = [observations(each, marks) for each in tracks]
    options: dict[str, Any] = {"max_iter": max_iter, "progress": progress, "threads": threads, "executor": executor}
    options["tol"] = _TOLERANCE * sum(map(len, sequences)) if tol is None else tol
    if isinstance(states, ChromatinModel):
        with naming(tracks):
            fit = training.baum_welch(states.spec, sequences, **options)
        return ChromatinModel(fit.model, marks, fit.log_likelihood, fit.n_iterations)
    for column, mark in enumerate(marks):
        if all(each.dtype.kind == "f" and np.isnan(each[:, column]).all() for each in sequences):
            raise InputError(f"the mark {mark!r} is missing in every bin")
    fit = training.learn(sequences, states, family="bernoulli", seed=seed, restarts=restarts, **options)
    return ChromatinModel(_ordered(fit.model), marks, fit.log_likelihood, fit.n_iterations)


def _ordered(spec: Any) -> ModelSpec:
    order = np.argsort(spec.emissions.probabilities.sum(1), kind="stable")
    names = [f"E{number}" for number in range(1, len(order) + 1)]
    return ModelSpec(
        spec.start[order], spec.transitions[order][:, order], spec.emissions.taken(order), state_names=names
    )
