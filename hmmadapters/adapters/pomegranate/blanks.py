"""First guesses for distributions that were made without parameters."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from pomegranate.distributions import Categorical, IndependentComponents
from pomegranate.kmeans import KMeans

from ...core.errors import InvalidModel, InvalidSequence
from .copies import detached_copy, distinct, parameters_of, parts, refresh
from .distributions import estimates, input_tensor


@torch.no_grad()
def initialize_blanks(model: Any, values: NDArray[Any]) -> None:
    """Guess from the (positions, features) values that have nothing masked."""
    values = np.ma.getdata(values)[~np.ma.getmaskarray(values).any(1)]
    if not len(values):
        raise InvalidSequence("blank distributions need some positions at which no feature is masked")
    blank = [each for each, _ in distinct(model.distributions) if not each._initialized]
    if all(type(each) is Categorical for each in blank):
        _guess_frequencies(blank, values, model.random_state)
    else:
        _guess_by_clusters(model, values)
    model.d = values.shape[1]


def _guess_frequencies(blank: list[Any], values: NDArray[Any], random_state: np.random.RandomState) -> None:
    """Symbol frequencies, jittered. pomegranate's k-means would give each state symbols that no other can emit."""
    if not np.all((values >= 0) & (values < np.inf) & (values == np.floor(values))):
        raise InvalidSequence("a categorical distribution needs whole numbers from 0")
    n_keys = max(int(values.max()) + 1, *(each.n_keys or 0 for each in blank))
    frequencies = np.array([np.bincount(feature, minlength=n_keys) + 1 for feature in values.astype(np.int64).T])
    for distribution in blank:
        weights = frequencies * random_state.uniform(0.5, 1.5, frequencies.shape)
        distribution._initialize(*weights.shape)
        distribution.probs.copy_(torch.from_numpy(weights / weights.sum(1, keepdims=True)))
        distribution._reset_cache()


def _guess_by_clusters(model: Any, values: NDArray[Any]) -> None:
    """pomegranate's k-means, except that a state whose cluster is empty or has no spread gets all the data."""
    kmeans = KMeans(model.n_distributions, init=model.init, max_iter=1, random_state=model.random_state)
    clusters = kmeans.fit_predict(torch.tensor(values, dtype=torch.float32)).numpy()
    for distribution, states in distinct(model.distributions):
        choices = values[np.isin(clusters, states)], values
        usable = next((each for each in choices if _fits(detached_copy(distribution), each)), None)
        if usable is None:
            raise InvalidModel(f"the {type(distribution).__name__} of state {states[0]} cannot be fitted to the data")
        _fits(distribution, usable)


def _fits(distribution: Any, values: NDArray[Any]) -> bool:
    if not len(values) or not estimates(distribution, lambda: distribution.fit(input_tensor(distribution, values))):
        return False
    for part in parts(distribution):
        if isinstance(part, IndependentComponents):  # which does not notice that its components were fitted
            part._initialized = True
    refresh(distribution)
    return all(parameter.isfinite().all() for parameter in parameters_of(distribution))
