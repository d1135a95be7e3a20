"""The arguments of pomegranate's methods, as a ModelSpec and a Batch."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from ...core.arrays import Floats, log
from ...core.errors import InputError, InvalidSequence
from ...core.probabilities import sums_to_one, warn_if_probabilities
from ...emissions.foreign import GivenLogEmissions
from ...inference.inputs import log_emissions
from ...spec.containers import is_frame, plain
from ...spec.model import ModelSpec
from ...spec.sequences import Batch, encode
from .parameters import to_spec


class Query(NamedTuple):
    spec: ModelSpec
    batch: Batch

    def by_sequence(self, by_position: NDArray[Any]) -> NDArray[Any]:
        """(positions, ...) as (sequences, length, ...)."""
        return by_position.reshape(len(self.batch), -1, *by_position.shape[1:])


def is_for_verbs(X: Any) -> bool:
    """Whether it is text or data frames, which pomegranate does not take, and which are read as the verbs read them."""
    if is_frame(X) or hasattr(X, "ngroup"):
        return True
    data = plain(X)
    return is_for_verbs(data[0]) if isinstance(data, list) else isinstance(data, str | bytes)


def observed(model: Any, X: Any) -> Query:
    """X is (sequences, length, features), data frames, or text if the model has an alphabet."""
    spec = to_spec(model)
    if isinstance(X, torch.Tensor) or not is_for_verbs(X):
        values = nested_array(X, "X")
        return Query(spec, encode(values[0] if len(values) == 1 else values, spec.emissions))
    batch = encode(X, spec.emissions)
    if np.ptp(np.diff(batch.bounds)):
        raise InvalidSequence("the sequences of X differ in length, which only fit and the verbs allow")
    return Query(spec, batch)


def query(model: Any, X: Any, emissions: Any, priors: Any) -> Query:
    if emissions is not None:
        spec = to_spec(model, GivenLogEmissions(model.n_distributions))
        batch = encode(nested_array(emissions, "emissions"), spec.emissions)
        warn_if_probabilities(batch.values)
        return Query(spec, batch)
    if X is None:
        raise InputError("pass one of `X` or `emissions`")
    return with_priors(model, observed(model, X), priors)


def with_priors(model: Any, data: Query, priors: Any) -> Query:
    """The query with each emission multiplied by its prior."""
    if priors is None:
        return data
    spec, batch = data
    blocks = as_blocks(priors, "priors")
    lengths = [block.shape[1] for block in blocks for _ in block]
    if {block.shape[2] for block in blocks} != {spec.n_states} or lengths != np.diff(batch.bounds).tolist():
        raise InputError(f"priors must have the lengths of X, and {spec.n_states} values a position")
    values = np.concatenate([block.reshape(-1, spec.n_states) for block in blocks], dtype=np.float64)
    if not values.min() >= 0 or (model.check_data and not sums_to_one(values.sum(1))):
        raise InputError("priors must not be negative, and must sum to 1 at each position")
    matrix = log_emissions(spec, batch) + log(values)
    return Query(spec.replace(emissions=None, drawing=None), Batch(matrix, batch.bounds))


def as_blocks(data: Any, name: str) -> list[NDArray[Any]]:
    """What `fit` takes, as 3-D arrays: one such array, a list of them, or a list of 2-D ones."""
    if not isinstance(items := plain(data), list):
        return [nested_array(items, name)]
    arrays = [nested_array(item, name, ndim=(2, 3)) for item in items]
    return [array if array.ndim == 3 else array[None] for array in arrays]


def sequence_weights(sample_weight: Any, n_sequences: int, n_blocks: int = 0) -> Floats:
    """A weight for each sequence. Where X came as a list of blocks, so may they."""
    if sample_weight is None:
        return np.ones(n_sequences)
    weights = plain(sample_weight)
    if isinstance(weights, list) and len(weights) == n_blocks:
        weights = np.concatenate([nested_array(part, "sample_weight", ndim=(1,)) for part in weights])
    weights = nested_array(weights, "sample_weight", ndim=(1,)).astype(np.float64)
    if len(weights) != n_sequences or not np.all((weights >= 0) & (weights < np.inf)):
        raise InputError(f"sample_weight must be {n_sequences} numbers, one for each sequence, and none negative")
    return weights


def nested_array(data: Any, name: str, ndim: tuple[int, ...] = (3,)) -> NDArray[Any]:
    """A tensor, an array or nested lists, as an array with one of the given numbers of axes."""
    values = plain(data)
    if isinstance(values, list):
        if any(np.ma.isMaskedArray(each) or isinstance(each, torch.Tensor) for each in values):
            values = [plain(each) for each in values]
        try:
            values = np.ma.stack(values) if any(map(np.ma.isMaskedArray, values)) else np.array(values)
        except ValueError:
            raise InvalidSequence(
                f"the sequences of {name} differ in length, which only fit and the verbs allow"
            ) from None
    if not isinstance(values, np.ndarray) or values.ndim not in ndim or values.dtype.kind not in "biuf":
        raise InvalidSequence(f"{name} must be numbers with {' or '.join(map(str, ndim))} dims, not {np.ndim(values)}")
    return values
