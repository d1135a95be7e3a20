"""Standard errors and intervals, from the observed information at a fitted model."""

import math
from functools import partial
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats
from ..core.errors import InputError, UnsupportedModel
from ..core.frames import frame_of_columns
from ..core.threads import serial_blas
from ..inference.cluster.shards import portable
from ..spec.model import ModelSpec
from .direct import Likelihood
from .examples import Examples
from .free_parameters import FreeModel, in_model

BOUNDARY, NOT_IDENTIFIED, NOT_A_MAXIMUM = "on a boundary", "not identified", "not at a maximum"
_FAR = 30.0  # in logs or logits, as good as the boundary itself
_FLAT, _STEEP = 0.02, 1.0  # nats lost on the way there
_SINGULAR = 1e-6  # an eigenvalue of the information, on the scale of correlations
_LEAST_SHARE = 1e-3  # of an estimate's sensitivity, below which a direction does not bear on it


@serial_blas()
def summary(initial: ModelSpec, fitted: ModelSpec, examples: Examples, log_likelihood: float, level: float) -> Any:
    """A data frame with a row for each parameter. `initial` says which zeros were given, and which were learnt."""
    if not 0 < level < 1:
        raise InputError(f"level is between 0 and 1, such as 0.95, not {level!r}")
    spec, batch = portable(fitted, examples.labelled)
    if "emissions" not in spec.frozen and spec.emissions.n_parameters() != fitted.emissions.n_parameters():
        raise UnsupportedModel(
            "these emissions share or freeze parameters in another library's way, so they have no summary"
        )
    likelihood = Likelihood(
        spec, Examples(spec, batch, weights=examples.weights, threads=examples.threads), batch.covariates
    )
    free, vector = likelihood.free, likelihood.free.vector
    value, gradient = likelihood.with_gradient(vector)
    if not math.isclose(value, log_likelihood, rel_tol=1e-6, abs_tol=1e-6):
        raise InputError("the sequences have been changed since training, or the model's rows do not sum to 1")

    estimates = partial(_estimates, free)
    information = likelihood.information(vector)
    errors = np.maximum(np.abs(information.diagonal()), 1e-200) ** -0.5  # were all the others known
    outward, is_flat = _open_directions(likelihood, vector, value, errors)
    steps = np.diag(np.minimum(1e-3 * errors, 1e-6 * np.maximum(np.abs(vector), 1.0)))
    best = estimates(vector)
    jacobian = np.reshape(
        [(estimates(vector + each) - estimates(vector - each)) / (2 * each.max()) for each in steps], (-1, len(best))
    ).T

    inner = (outward == 0) & ~is_flat
    scaled = jacobian[:, inner] * errors[inner]
    eigenvalues, axes = np.linalg.eigh(information[inner][:, inner] * errors[inner] * errors[inner, None])
    loadings, is_curved = scaled @ axes, eigenvalues > _SINGULAR
    shifts = loadings[:, is_curved] / eigenvalues[is_curved] @ axes[:, is_curved].T * errors[inner]
    standard_errors = np.sqrt((loadings[:, is_curved] ** 2 / eigenvalues[is_curved]).sum(1))

    notes = np.full(len(best), "", object)
    bears = np.abs(loadings) > _LEAST_SHARE * np.linalg.norm(scaled, axis=1, keepdims=True)
    notes[bears[:, ~is_curved].any(1)] = NOT_IDENTIFIED
    notes[bears[:, eigenvalues < -_LEAST_SHARE].any(1)] = NOT_A_MAXIMUM
    if ((gradient[inner] * errors[inner] @ axes)[is_curved] ** 2 / eigenvalues[is_curved]).sum() > 2 * _STEEP:
        notes[:] = NOT_A_MAXIMUM  # a Newton step would gain more than a nat
    notes[_depends_on(jacobian, is_flat)] = NOT_IDENTIFIED
    for at in np.flatnonzero(outward):
        moved = estimates(vector + outward * (np.arange(len(vector)) == at))
        notes[~(np.abs(moved - best) <= np.abs(best) / 2)] = BOUNDARY
    notes[(notes == "") & ~(standard_errors > 1e-6 * np.abs(best)) & _depends_on(jacobian, outward != 0)] = BOUNDARY
    notes[(notes == "") & (standard_errors == 0)] = BOUNDARY

    # Each interval is symmetric in the unconstrained parameters, so that it stays within the natural range.
    standard_errors[notes != ""] = np.nan
    limits, reach = np.full((2, len(best)), np.nan), NormalDist().inv_cdf((1 + level) / 2)
    for row in np.flatnonzero(notes == ""):
        move = np.zeros(len(vector))
        move[inner] = reach * shifts[row] / standard_errors[row]
        limits[:, row] = estimates(vector - move)[row], estimates(vector + move)[row]
    columns = {"estimate": best, "standard_error": standard_errors, "lower": limits[0], "upper": limits[1]}
    table = frame_of_columns({"parameter": free.names(), **columns, "note": notes}).set_index("parameter")
    return table if in_model(initial) == len(vector) else _with_learnt_zeros(table, initial, spec)


def _estimates(free: FreeModel, vector: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return free.estimates(free.spec(vector))


def _open_directions(
    likelihood: Likelihood, vector: Floats, value: float, errors: Floats
) -> tuple[Floats, NDArray[np.bool_]]:
    """For each parameter, the move to a boundary that is as likely as its estimate, or 0; and whether any value is."""
    outward, is_flat = np.zeros(len(vector)), np.zeros(len(vector), bool)
    estimates = partial(_estimates, likelihood.free)
    for at, direction in enumerate(np.eye(len(vector))):
        step = 1e-4 * max(abs(vector[at]), 1.0) * direction
        if errors[at] < 1 and np.array_equal(estimates(vector - step), estimates(vector - 2 * step)):
            outward[at] = -_FAR  # it is held at a floor, as a variance may be
        if errors[at] < 1:  # so well determined that both ways fall
            continue

        def losses(distance: float, direction: Floats = direction) -> Floats:
            return value - np.array([likelihood.probe(vector + sign * distance * direction)[0] for sign in (-1, 1)])

        near = losses(_FAR + min(abs(vector[at]), 700))
        if near.min() < _FLAT and near.max() > _STEEP:
            outward[at] = _FAR * (1 if near.argmin() else -1)
        elif near.min() < _FLAT:  # either the units are large, or nothing depends on it
            is_flat[at] = errors[at] > 1e50 or not _STEEP < losses(3 * errors[at]).min() < math.inf
    return outward, is_flat


def _depends_on(jacobian: Floats, parameters: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return np.abs(jacobian[:, parameters]).sum(1) > _LEAST_SHARE * np.abs(jacobian).sum(1)


def _with_learnt_zeros(table: Any, initial: ModelSpec, fitted: ModelSpec) -> Any:
    """Add the rows of the probabilities that training took all the way to 0 or 1."""
    free = FreeModel(initial.replace(emissions=initial.emissions.numeric or initial.emissions))
    whole = table.reindex(free.names())
    return whole.assign(estimate=free.estimates(fitted), note=whole["note"].fillna(BOUNDARY))
