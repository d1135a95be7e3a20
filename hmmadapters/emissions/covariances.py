"""Check covariances, and keep them from collapsing. They are (rows, features) variances, or a matrix a row."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Floats
from ..core.errors import InvalidModel
from ..core.probabilities import SUM_TOLERANCE, as_floats
from .arguments import require

# Eigenvalues of a correlation matrix. Below the first, rounding could fail a Cholesky factorisation.
_SINGULAR, _TOO_FLAT_TO_LEARN = 1e-14, 1e-12
_WIDEST_RATIO = 1e250  # of a variance to the floor, so that dividing them cannot overflow


def as_covariances(values: ArrayLike, shape: tuple[int, ...]) -> Floats:
    """Variances or matrices, for means of this shape."""
    array = as_floats(values, "covariances")
    if shape[-1] == 1 and array.shape == shape[:-1]:
        return array[..., None]
    if array.shape not in (shape, full := (*shape, shape[-1])):
        raise InvalidModel(f"covariances have shape {array.shape}, but the means need variances {shape} or {full}")
    return array


def variances_of(covariances: Floats) -> Floats:
    return covariances if covariances.ndim == 2 else covariances.diagonal(axis1=1, axis2=2)


def flatness(matrices: Floats) -> Floats:
    """The least eigenvalue of each correlation matrix: 1 for independent features, 0 for collinear ones."""
    return np.linalg.eigvalsh(matrices / _units(variances_of(matrices)))[:, 0].astype(np.float64)


def _units(variances: Floats) -> Floats:
    deviations = np.sqrt(variances)
    return deviations[..., :, None] * deviations[..., None, :]


def check_covariances(covariances: Floats, owners: Sequence[str]) -> None:
    variances = variances_of(covariances)
    require((variances > 0) & (variances < np.inf), variances, "variance", owners, "a finite number above 0")
    if covariances.ndim == 2:
        return
    with np.errstate(invalid="ignore"):
        is_symmetric = np.abs(covariances - covariances.mT) <= SUM_TOLERANCE * _units(variances)
    if not (valid := is_symmetric.all((1, 2))).all():
        raise InvalidModel(f"the covariance matrix of {owners[int(valid.argmin())]} is not finite and symmetric")
    if not (valid := flatness(covariances) > _SINGULAR).all():
        raise InvalidModel(f"the covariance matrix of {owners[int(valid.argmin())]} is not positive definite")


def floored(estimates: Floats, old: Floats, floor: Floats) -> Floats:
    """The likeliest covariances that are at least `floor` in every direction.

    Where the old ones were already below it, the floor comes down to them, or EM could lose likelihood.
    """
    if estimates.ndim == 2:
        return np.maximum(estimates, np.minimum(floor, old))
    largest = np.maximum(variances_of(old), variances_of(estimates)).max(0)
    units = _units(np.maximum(floor, largest / _WIDEST_RATIO))
    lowest = np.linalg.eigvalsh(old / units)[:, :1].clip(max=1.0)
    spreads, axes = np.linalg.eigh(estimates / units)
    raised = estimates + (axes * (lowest - spreads).clip(0)[:, None]) @ axes.mT * units
    raised = (raised + raised.mT) / 2
    is_new = (estimates != old).any((1, 2)) & (variances_of(raised) > 0).all(1)
    is_new[is_new] = flatness(raised[is_new]) > _TOO_FLAT_TO_LEARN
    return np.where(is_new[:, None, None], raised, old)
