"""Standard errors and intervals, from the observed information at a fitted model."""

import math
from numbers import Real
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
NOT_SMOOTH = "not smooth"
_LEAST_LOSS = 0.3  # nats, at one standard error from the fit; a parabola loses 0.5
_FAR = 30.0  # in logs or logits, as good as the boundary itself
_FLAT, _STEEP = 0.02, 1.0  # nats lost on the way there
_SINGULAR = 1e-6  # an eigenvalue of the information, on the scale of correlations
_LEAST_SHARE = 1e-3  # of an estimate's sensitivity, below which a direction does not bear on it


@serial_blas()
def summary(initial: ModelSpec, fitted: ModelSpec, examples: Examples, log_likelihood: float, level: float) -> Any:
    """A data frame with a row for each parameter. `initial` says which zeros were given, and which were learnt."""
    if not isinstance(level, Real) or not 0 < level < 1:
        raise InputError(f"level is between 0 and 1, such as 0.95, not {level!r}")
    spec, batch = portable(fitted, examples.labelled)
    if "emissions" not in spec.frozen and spec.emissions.n_parameters() != fitted.emissions.n_parameters():
        raise UnsupportedModel(
            "these emissions share or freeze parameters in another library's way, so they have no summary"
        )
    own = Examples(spec, batch, weights=examples.weights, threads=examples.threads)
    peak = _Peak(Likelihood(spec, own, batch.covariates))
    if not math.isclose(peak.value, log_likelihood, rel_tol=1e-6, abs_tol=1e-6):
        raise InputError("the sequences have been changed since training, or the model's rows do not sum to 1")

    notes, quantile = peak.notes(), NormalDist().inv_cdf((1 + level) / 2)
    limits = np.full((len(notes), 2), np.nan)
    for row in np.flatnonzero(notes == ""):
        limits[row] = peak.interval(row, quantile)
    columns = {
        "parameter": peak.free.names(),
        "estimate": peak.best,
        "standard_error": np.where(notes == "", peak.standard_errors, np.nan),
        "lower": limits[:, 0],
        "upper": limits[:, 1],
        "note": notes,
    }
    table = frame_of_columns(columns).set_index("parameter")
    return table if in_model(initial) == len(peak.vector) else _with_learnt_zeros(table, initial, spec)


class _Peak:
    """The likelihood around a fit. Its *parameters* are unconstrained, and its *estimates* on their natural scale."""

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood, self.free, self.vector = likelihood, likelihood.free, likelihood.free.vector
        self.value, self.gradient = likelihood.with_gradient(self.vector)
        self.best = self._estimates(0.0)
        information = likelihood.information(self.vector, self.value, self.gradient)
        self.scales = np.maximum(np.abs(information.diagonal()), 1e-200) ** -0.5  # errors, were all the others known
        self.jacobian = self._jacobian()

        # Parameters on a boundary, and those that nothing depends on, are taken as known.
        self.outward, self.is_flat = self._open_directions()
        self.inner = (self.outward == 0) & ~self.is_flat
        scales = self.scales[self.inner]
        correlations = information[np.ix_(self.inner, self.inner)] * scales * scales[:, None]
        self.eigenvalues, axes = np.linalg.eigh(correlations)
        self.axes = scales[:, None] * axes

        # The delta method, along the axes on which the likelihood is curved.
        self.loadings = self.jacobian[:, self.inner] @ self.axes
        self.variances = np.divide(1, self.eigenvalues, out=np.zeros(len(axes)), where=self.eigenvalues > _SINGULAR)
        self.standard_errors = np.sqrt(self.loadings**2 @ self.variances)

    def interval(self, row: int, quantile: float) -> tuple[float, float]:
        """It is symmetric in the parameters, so that it stays within the estimate's natural range."""
        move = np.zeros(len(self.vector))
        move[self.inner] = self.axes @ (self.loadings[row] * self.variances) * quantile / self.standard_errors[row]
        return self._estimates(-move)[row], self._estimates(move)[row]

    def notes(self) -> NDArray[Any]:
        """For each estimate, why it has no standard error, or an empty string."""
        notes = np.full(len(self.best), "", object)
        bears = np.abs(self.loadings) > _LEAST_SHARE * np.linalg.norm(self.loadings, axis=1, keepdims=True)
        notes[bears[:, self.variances == 0].any(1)] = NOT_IDENTIFIED
        notes[bears[:, self.eigenvalues < -_LEAST_SHARE].any(1)] = NOT_A_MAXIMUM
        newton_gain = (self.gradient[self.inner] @ self.axes) ** 2 @ self.variances / 2
        if newton_gain > _STEEP:
            notes[:] = NOT_A_MAXIMUM
        notes[self._depends_on(self.is_flat)] = NOT_IDENTIFIED

        # An estimate on a boundary vanishes on the way out, or is 1 less those that do.
        for move in np.diag(self.outward)[self.outward != 0]:
            notes[~(np.abs(self._estimates(move) - self.best) <= np.abs(self.best) / 2)] = BOUNDARY
        is_certain = self.standard_errors <= 1e-6 * np.abs(self.best) * self._depends_on(self.outward != 0)
        notes[(notes == "") & is_certain] = BOUNDARY
        faults = self._faults_of_curvature()
        for note in (NOT_IDENTIFIED, NOT_SMOOTH):
            notes[(notes == "") & self._depends_on(faults == note)] = note
        return notes

    def _estimates(self, move: Floats | float) -> Floats:
        with np.errstate(all="ignore"):
            return self.free.estimates(self.free.spec(self.vector + move))

    def _jacobian(self) -> Floats:
        """(estimates, parameters), by central differences."""
        jacobian = np.zeros((len(self.best), len(self.vector)))
        steps = np.minimum(1e-3 * self.scales, 1e-6 * np.maximum(np.abs(self.vector), 1.0))
        for at, move in enumerate(np.diag(steps)):
            jacobian[:, at] = (self._estimates(move) - self._estimates(-move)) / (2 * steps[at])
        return jacobian

    def _depends_on(self, parameters: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return np.abs(self.jacobian[:, parameters]).sum(1) > _LEAST_SHARE * np.abs(self.jacobian).sum(1)

    def _open_directions(self) -> tuple[Floats, NDArray[np.bool_]]:
        """For each parameter, the move to a boundary that is as likely as the fit, or 0; and whether any value is."""
        outward, is_flat = np.zeros(len(self.vector)), np.zeros(len(self.vector), bool)
        for at, direction in enumerate(np.eye(len(self.vector))):
            size, scale = abs(self.vector[at]), self.scales[at]
            if scale < 1:  # so well determined that both ways fall, unless a floor holds it, as it may a variance
                step = 1e-4 * max(size, 1.0) * direction
                outward[at] = -_FAR * np.array_equal(self._estimates(-step), self._estimates(-2 * step))
            elif (losses := self._losses((_FAR + min(size, 700)) * direction)).min() >= _FLAT:
                continue
            elif losses.max() > _STEEP:
                outward[at] = _FAR if losses.argmin() else -_FAR
            else:  # either its units are large, or nothing depends on it
                is_flat[at] = scale > 1e50 or not _STEEP < self._losses(3 * scale * direction).min() < math.inf
        return outward, is_flat

    def _faults_of_curvature(self) -> NDArray[Any]:
        """For each parameter, a note if the likelihood falls less than its curvature says.

        Either that is of a corner, as in a Laplace's location, or it levels off, as for a state that is hardly used.
        """
        faults = np.full(len(self.vector), "", object)
        for at, move in zip(np.flatnonzero(self.inner), np.diag(self.scales)[self.inner], strict=True):
            if self._losses(move).max() < _LEAST_LOSS:
                faults[at] = NOT_SMOOTH if self._losses(1000 * move).min() > _STEEP else NOT_IDENTIFIED
        return faults

    def _losses(self, move: Floats) -> Floats:
        """The log-likelihood that is lost by the opposite of a move, and by the move."""
        return self.value - np.array([self.likelihood.probe(self.vector + sign * move)[0] for sign in (-1, 1)])


def _with_learnt_zeros(table: Any, initial: ModelSpec, fitted: ModelSpec) -> Any:
    """Add the rows of the probabilities that training took all the way to 0 or 1."""
    free = FreeModel(initial.replace(emissions=initial.emissions.numeric or initial.emissions, drawing=initial.drawing))
    whole = table.reindex(free.names())
    return whole.assign(estimate=free.estimates(fitted), note=whole["note"].fillna(BOUNDARY))
