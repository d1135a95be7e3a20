"""Use and train pomegranate's distributions without their rounding, and without their NaNs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from pomegranate.distributions import (
    Bernoulli,
    Categorical,
    Exponential,
    IndependentComponents,
    JointCategorical,
    Normal,
    Poisson,
)
from pomegranate.gmm import GeneralMixtureModel

from ...core.arrays import Floats
from ...core.errors import InvalidSequence
from ...emissions.gaussians import floored
from .copies import as_array, as_tensor, convert, distinct, is_stock, parameters_of, parts, refresh

MARGIN = torch.finfo(torch.float32).eps  # how near 0 or 1 pomegranate lets a Bernoulli be built
LEAST_RATE = torch.finfo(torch.float32).tiny


def precision(distribution: Any) -> torch.dtype:
    is_double = any(parameter.dtype == torch.float64 for parameter in parameters_of(distribution))
    return torch.float64 if is_double else distribution.dtype


@contextmanager
def widened(distributions: Sequence[Any]) -> Iterator[None]:
    """In float64 for a while: a variance from float32 sums is lost once the mean is large."""
    dtypes = [(each, precision(each)) for each, _ in distinct(distributions)]
    try:
        for distribution, _ in dtypes:
            convert(distribution, torch.float64)
        yield
    finally:
        for distribution, dtype in dtypes:
            convert(distribution, dtype)


def input_tensor(distribution: Any, values: NDArray[Any]) -> torch.Tensor:
    """Values in the dtype that a distribution handles properly: narrow integers would act as masks or overflow."""
    data, dtype = np.ma.filled(values, 0), precision(distribution)
    if any(isinstance(part, Categorical | JointCategorical) for part in parts(distribution)):
        if data.dtype.kind == "f" and not np.array_equal(data, np.floor(data)):
            raise InvalidSequence("a categorical distribution needs whole numbers")
        dtype = torch.int64
    elif data.dtype.kind != "f" and not is_stock(distribution):
        dtype = torch.int64
    values = np.ma.masked_array(data, np.ma.getmaskarray(values)) if np.ma.is_masked(values) else data
    return as_tensor(values, dtype).to(distribution.device)


def _by_feature(distribution: Any, values: Any) -> list[tuple[Any, Any]]:
    return [(each, values[:, feature : feature + 1]) for feature, each in enumerate(distribution.distributions)]


def log_probabilities(distribution: Any, values: NDArray[Any] | torch.Tensor) -> torch.Tensor:
    """log P(each row), in float64. A masked value has probability 1. A tensor keeps its gradient."""
    if type(distribution) is IndependentComponents:  # its own sum is float32, over features of one dtype
        return torch.stack([log_probabilities(*each) for each in _by_feature(distribution, values)]).sum(0)
    if isinstance(values, torch.Tensor):
        return distribution.log_probability(values.to(precision(distribution))).double()
    if np.ma.is_masked(values) and not (seen := _seen_rows(values)).all():
        logs = torch.zeros(len(values), dtype=torch.float64, device=distribution.device)
        if seen.any():
            logs[torch.from_numpy(seen)] = log_probabilities(distribution, values[seen])
        return logs
    logs = distribution.log_probability(input_tensor(distribution, values))
    return (logs.to_tensor(0.0) if isinstance(logs, torch.masked.MaskedTensor) else logs).double()


def _seen_rows(values: NDArray[Any]) -> Any:
    """Leaving out wholly masked rows lets distributions that know nothing of masks have missing positions."""
    return ~np.ma.getmaskarray(values).all(1)


def widen_counts(distribution: Any) -> None:
    """Several distributions count in float32 whatever their own dtype."""
    if precision(distribution) == torch.float64:
        for part in parts(distribution):
            for name, buffer in list(part.named_buffers(recurse=False)):
                if name.endswith("_sum") and buffer.dtype == torch.float32:
                    setattr(part, name, buffer.double())


@torch.no_grad()
def add_values(distribution: Any, values: NDArray[Any], weights: Floats) -> None:
    if type(distribution) is IndependentComponents:
        for component, column in () if distribution.frozen else _by_feature(distribution, values):
            add_values(component, column, weights)
        return
    if np.ma.is_masked(values):
        seen = _seen_rows(values)
        values, weights = values[seen], weights[seen]
    if len(values):
        widen_counts(distribution)
        column = torch.tensor(weights[:, None], dtype=precision(distribution), device=distribution.device)
        distribution.summarize(input_tensor(distribution, values), sample_weight=column)


@torch.no_grad()
def add_symbol_counts(distribution: Any, counts: Floats) -> None:
    if distribution.frozen:
        return
    widen_counts(distribution)
    distribution._xw_sum += torch.tensor(counts).to(distribution._xw_sum)
    if isinstance(distribution, Categorical):
        distribution._w_sum += counts.sum()


@torch.no_grad()
def update(distribution: Any) -> None:
    """`from_summaries`, except that what has too little data to estimate keeps its parameters."""
    totals = [part._w_sum for part in parts(distribution) if hasattr(part, "_w_sum")]
    if totals and not any(torch.as_tensor(total).any() for total in totals):
        return
    if not all(parameter.is_floating_point() for parameter in parameters_of(distribution)):
        convert(distribution, precision(distribution))
    parameters = parameters_of(distribution)
    before = [parameter.clone() for parameter in parameters]
    _floor_counts(distribution)
    succeeded = estimates(distribution, distribution.from_summaries)
    for parameter, old in zip(parameters, before, strict=True):
        parameter.copy_(torch.where(parameter.isfinite(), parameter, old) if succeeded else old)
    refresh(distribution)


def variance_floor(normal: Any) -> Floats | None:
    """The `min_variance` of the family that a Normal was made from. One of the user's own has none."""
    return vars(normal).get("variance_floor")


def _floor_counts(distribution: Any) -> None:
    """Raise the sums of squares from which a Normal would estimate a variance below its floor."""
    for part in parts(distribution):
        if (floor := variance_floor(part)) is None or not (part._w_sum > 0).all():
            continue
        counts, sums, squares, old = map(as_array, (part._w_sum, part._xw_sum, part._xxw_sum, part.covs))
        about_zero = np.outer(sums, sums) / counts**2 if old.ndim == 2 else (sums / counts) ** 2
        estimate = squares / counts - about_zero
        part._xxw_sum += torch.tensor((floored(estimate[None], old[None], floor)[0] - estimate) * counts).to(
            part._xxw_sum
        )


def estimates(distribution: Any, step: Callable[[], Any]) -> bool:
    """Take a training step, and say whether it left the distribution with any spread."""
    try:
        step()
    except (torch.linalg.LinAlgError, ValueError):  # how Normal reports a variance that is not positive
        if any(isinstance(part, Normal) for part in parts(distribution)):
            return False
        raise
    for part in parts(distribution):  # on its boundary, each of these two would score 0 * log 0 as NaN
        if isinstance(part, Poisson):
            part.lambdas.clamp_(min=LEAST_RATE)
        elif isinstance(part, Bernoulli):
            part.probs.clamp_(MARGIN, 1 - MARGIN)
    return not any(_has_collapsed(part) for part in parts(distribution))


def _has_collapsed(part: Any) -> bool:
    if isinstance(part, Normal):
        return bool(((part.covs.diagonal() if part.covs.ndim == 2 else part.covs) <= 0).any())
    return isinstance(part, Exponential) and bool((part.scales <= 0).any())


def draw(distribution: Any, count: int) -> torch.Tensor:
    if type(distribution) is IndependentComponents:
        return torch.hstack([draw(each, count) for each in distribution.distributions])
    if type(distribution) is GeneralMixtureModel:  # its own `sample` would inherit the fault below
        draws = [draw(each, count) for each in distribution.distributions]
        return torch.stack(draws)[torch.multinomial(distribution.priors, count, replacement=True), torch.arange(count)]
    if type(distribution) is Normal and distribution.covariance_type != "full":
        # Its own `sample` uses the variance as the standard deviation, and returns None for "sphere".
        return torch.distributions.Normal(distribution.means, distribution.covs.sqrt()).sample([count])
    return distribution.sample(count)
