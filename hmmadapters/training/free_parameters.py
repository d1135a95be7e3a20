"""How many numbers training is free to choose. Zeros, frozen parts and the copies in tied states do not count."""

from collections.abc import Callable, Iterable

import numpy as np

from ..core.arrays import Floats
from ..core.errors import UnsupportedModel
from ..emissions.base import Emissions, GivenLogEmissions
from ..emissions.gaussians import GaussianEmissions, GaussianMixtureEmissions
from ..emissions.symbols import SymbolEmissions
from ..emissions.tracks import BernoulliEmissions, PoissonEmissions
from ..spec.model import ModelSpec


def in_emissions(family: Emissions, states: Iterable[int] | None = None) -> int:
    """In the emissions of these states, by default all."""
    if isinstance(family, GivenLogEmissions):
        return 0
    ties = getattr(family, "ties", ())
    rows = sorted(set(ties) if states is None else {ties[state] for state in states})
    if isinstance(family, SymbolEmissions):
        return _in_rows(family.probabilities[rows])
    if isinstance(family, PoissonEmissions):
        return int(np.count_nonzero(family.rates[rows]))
    if isinstance(family, BernoulliEmissions):
        return int(np.count_nonzero((family.probabilities[rows] > 0) & (family.probabilities[rows] < 1)))
    if not isinstance(family, GaussianEmissions | GaussianMixtureEmissions):
        raise UnsupportedModel("the free parameters of these emissions cannot be counted, so there is no AIC or BIC")
    n_features = family.n_features
    in_each = n_features + (n_features * (n_features + 1) // 2 if family.is_full else n_features)
    if isinstance(family, GaussianEmissions):
        return len(rows) * in_each
    return _in_rows(family.weights[rows]) + int(np.count_nonzero(family.weights[rows])) * in_each


def in_model(spec: ModelSpec, count_emissions: Callable[[Emissions], int] = in_emissions) -> int:
    is_drawn = spec.drawing is not None
    total = int(spec.drawing.n_parameters(spec)) if is_drawn else _in_chain(spec)
    if "emissions" in spec.frozen or (is_drawn and isinstance(spec.emissions, SymbolEmissions)):
        return total
    return total + count_emissions(spec.emissions)


def _in_chain(spec: ModelSpec) -> int:
    total = 0 if "start" in spec.frozen else _in_rows(spec.start)
    if "transitions" in spec.frozen:  # which leaves the ends no freedom either
        return total
    exits = np.bincount(spec.edges.sources[spec.edges.probabilities > 0], minlength=spec.n_states)
    if spec.ends is not None and "ends" not in spec.frozen:
        exits += spec.ends > 0
    return total + int(np.maximum(exits - 1, 0).sum())


def _in_rows(probabilities: Floats) -> int:
    """Each row sums to 1, which takes one choice away."""
    return int(np.maximum(np.count_nonzero(probabilities, axis=-1) - 1, 0).sum())
