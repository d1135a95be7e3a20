"""The values that a family can emit, and how it reads a sequence: responses, then covariates, then derived terms."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers
from ..core.errors import InvalidSequence
from .arguments import as_feature_rows
from .constraints import LARGEST, Mask
from .parameters import Parametrised

LARGEST_COUNT = 2.0**53  # beyond it, float64 skips whole numbers
_MANY_VALUES = 10_000


class Support(NamedTuple):
    rule: str  # what a value must be, for messages
    excludes: Callable[[NDArray[Any]], Mask]  # False for NaN, which marks a missing value
    coordinates: Callable[[Floats], Floats]  # (positions, features) values on a scale that suits clustering
    is_discrete: bool = False


def _beyond(values: NDArray[Any], least: float, most: float) -> Mask:
    return (values < np.float64(least)) | (values > np.float64(most))


def _extremes(values: NDArray[Any]) -> NDArray[Any]:
    return np.array([np.fmin.reduce(values, None), np.fmax.reduce(values, None)])


def _is_no_count(values: NDArray[Any]) -> Mask:
    outside = _beyond(values, 0, LARGEST_COUNT)
    return outside | (values > np.floor(values)) if values.dtype.kind == "f" else outside


def _standardised(values: Floats) -> Floats:
    deviations = np.ma.masked_invalid(values).std(0).filled(0.0)
    return values / np.where(deviations > 0, deviations, 1.0)


SUPPORTS = {
    "real": Support(f"a number within ±{LARGEST:g}", lambda x: _beyond(x, -LARGEST, LARGEST), _standardised),
    "positive": Support(
        f"a number above 0, up to {LARGEST:g}",
        lambda x: (x <= 0) | (x > np.float64(LARGEST)),
        lambda x: _standardised(np.log(x)),
    ),
    "nonnegative": Support(
        f"a number from 0 to {LARGEST:g}", lambda x: _beyond(x, 0, LARGEST), lambda x: _standardised(np.cbrt(x))
    ),
    "proportion": Support(
        "a number above 0 and below 1", lambda x: (x <= 0) | (x >= 1), lambda x: _standardised(np.log(x / (1 - x)))
    ),
    "angle": Support(
        "an angle in radians, within ±2 pi",
        lambda x: _beyond(x, -2 * np.pi - 1e-3, 2 * np.pi + 1e-3),  # room for angles that were rounded
        lambda x: np.hstack([np.cos(x), np.sin(x)]),
    ),
    # Twice the square root gives Poisson counts of any size a variance of about 1.
    "count": Support("a whole number from 0 to 2**53", _is_no_count, lambda x: 2 * np.sqrt(x), is_discrete=True),
    "binary": Support("0 or 1", lambda x: (x != 0) & (x != 1) & (x == x), np.asarray, is_discrete=True),
}


class ReadsColumns(Parametrised):
    """The defaults of `Emissions` for checking and unpacking sequences."""

    support = "real"  # a key of `SUPPORTS`
    n_derived = 0  # the columns that `extended` adds

    @property
    def is_discrete(self) -> bool:
        return SUPPORTS[self.support].is_discrete

    def encode(self, sequence: str | bytes | list[str] | NDArray[Any]) -> NDArray[Any]:
        """A checked array with a row for each position, and NaN for what is missing. Each position stands alone."""
        values = as_feature_rows(sequence, self.n_features)
        if np.ma.is_masked(values):
            values = np.ma.filled(values.astype(np.result_type(values.dtype, np.float32)), np.nan)
        values = np.asarray(values)
        self.check_values(values)
        return values

    def column_words(self, name: str) -> Sequence[str] | None:
        """The words that the codes in a column stand for, if `encode_column` reads it."""
        return None

    def encode_column(self, name: str, column: NDArray[Any]) -> NDArray[Any] | None:
        """A table's column of text as numbers, if it holds symbols or the levels of a factor; otherwise None."""
        return None

    def is_seen(self, values: NDArray[Any]) -> Mask:
        """For each position of some encoded values, whether any response is there."""
        responses = np.ma.filled(values[:, : self.n_responses].astype(np.float64, copy=False), np.nan)
        return np.logical_not(np.isnan(responses).all(1))

    def spelt(self, values: NDArray[Any]) -> list[str]:
        """A short text for each position. What is missing or ambiguous is a question mark."""
        rows = np.ma.filled(values.astype(np.float64), np.nan).tolist()
        return [" ".join("?" if np.isnan(value) else f"{value:.3g}" for value in row) for row in rows]

    def check_values(self, values: NDArray[Any]) -> None:
        """Raise InvalidSequence for (positions, features) values that no parameters could explain."""
        support, responses = SUPPORTS[self.support], values[:, : self.n_responses]
        is_judged_by_extremes = responses.size > _MANY_VALUES and not support.is_discrete  # the others are intervals
        if not is_judged_by_extremes or support.excludes(_extremes(responses)).any():
            self.refuse(support.excludes(responses), values, f"{support.rule}; mark a missing value with NaN or a mask")
        self._check_covariates(values)

    def _check_covariates(self, values: NDArray[Any]) -> None:
        if self.covariates and not np.isfinite(values[:, self.n_responses :].sum(dtype=np.float64)):
            is_needed = self.is_seen(values)[:, None] & (np.arange(self.n_features) >= self.n_responses)
            self.refuse(is_needed & ~np.isfinite(values), values, "a finite number, as a covariate must be")

    def refuse(self, is_wrong: Mask, values: NDArray[Any], rule: str) -> None:
        if is_wrong.any():
            position, column = np.argwhere(is_wrong)[0].tolist()
            names = [*(self.response_names or range(self.n_responses)), *self.covariates]
            raise InvalidSequence(
                f"feature {names[column]!r} at position {position} is {values[position, column]}, not {rule}",
                position=position,
            )

    def extended(self, values: NDArray[Any], bounds: Integers | None = None) -> NDArray[Any]:
        """Encoded sequences, by default one, as a `density` reads them: with any derived columns, such as lags."""
        return values

    def without_mass(self, values: NDArray[Any]) -> NDArray[Any]:
        """With NaN for each response that comes from a point mass, and not from the density."""
        return values

    def arguments(self, covariates: Mapping[str, Floats]) -> dict[str, Any]:
        """What `log_density` takes beside x, as (states, features, positions or 1), given each covariate's column."""
        return {key: each[..., None] for key, each in self.parameters.items()}

    def unpacked(self, values: NDArray[Any]) -> tuple[Floats, dict[str, Any]]:
        """The (features, positions) responses in some encoded values, and the `arguments` that go with them."""
        x, given = self._columns(values)
        return x, self.arguments(given)

    def _columns(self, values: NDArray[Any]) -> tuple[Floats, dict[str, Floats]]:
        columns = np.ascontiguousarray(values.T, np.float64)
        others = columns[self.n_responses :]  # which may be missing only where the responses are
        return columns[: self.n_responses], self._given(np.where(np.isfinite(others), others, 0.0))

    def _given(self, columns: Floats) -> dict[str, Floats]:
        return dict(zip(self.covariates, columns, strict=True))

    def _room_for_sample(self, length: int, covariates: Floats | None) -> Floats:
        """A sequence of these covariates, whose responses are all missing."""
        given = np.empty((length, 0)) if covariates is None else np.asarray(covariates, np.float64)
        if given.shape != (length, len(self.covariates)) or not np.isfinite(given).all():
            raise InvalidSequence(f"sampling needs the covariates {list(self.covariates)} at all {length} positions")
        return self.encode(np.hstack([np.full((length, self.n_responses), np.nan), given]))
