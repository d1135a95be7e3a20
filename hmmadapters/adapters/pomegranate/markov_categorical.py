"""The one distribution that pomegranate lacks for DNA: a symbol that depends on the symbols before it."""

from typing import Any

import numpy as np
import torch
from pomegranate._utils import _cast_as_parameter, _update_parameter
from pomegranate.distributions._distribution import Distribution

from ...inference.counting import given_counts
from ...inference.inputs import log_emissions
from ...inference.sampling import sample_values
from ...spec.model import ModelSpec
from ...spec.sequences import encode
from .copies import as_array


class MarkovCategorical(Distribution):
    """P(symbol | the k symbols before it), as `probs[oldest, ..., latest, symbol]`.

    On its own, it reads an (n, 1) tensor as one sequence. As a state of `hmmadapters.DenseHMM` or
    `SparseHMM`, its context restarts with each sequence; every state must then have the same order.
    The other arguments are those of pomegranate's `Categorical`.
    """

    def __init__(
        self, probs: Any, pseudocount: float = 0.0, inertia: float = 0.0, frozen: bool = False, check_data: bool = True
    ) -> None:
        super().__init__(inertia=inertia, frozen=frozen, check_data=check_data)
        self.name, self.d, self.pseudocount = "MarkovCategorical", 1, pseudocount
        self.probs = _cast_as_parameter(probs)
        self.n_keys, self.order = self.probs.shape[-1], self.probs.ndim - 1
        self._as_model()  # checks the shape and the values
        self._initialized = True
        self._reset_cache()

    def _as_model(self) -> ModelSpec:
        return ModelSpec([1.0], [[1.0]], as_array(self.probs)[None], check_sums=False)

    def _reset_cache(self) -> None:
        self.register_buffer("_xw_sum", torch.zeros_like(self.probs))

    def log_probability(self, X: Any) -> torch.Tensor:
        model = self._as_model()
        logs = log_emissions(model, encode(torch.as_tensor(X), model.emissions))
        return torch.from_numpy(logs[:, 0]).to(self.probs)

    def sample(self, n: int) -> torch.Tensor:
        rng = np.random.default_rng(int(torch.randint(2**62, ())))
        return torch.from_numpy(sample_values(self._as_model(), np.zeros(n, np.int8), rng)).long()[:, None]

    def summarize(self, X: Any, sample_weight: Any = None) -> None:
        if self.frozen:
            return
        model = self._as_model()
        batch = encode(torch.as_tensor(X), model.emissions)
        weights = np.ones(len(batch.values)) if sample_weight is None else as_array(torch.as_tensor(sample_weight))
        by_row = given_counts(model, batch, weights.reshape(-1, 1).__getitem__, np.ones(1)).emissions
        self._xw_sum += torch.from_numpy(model.emissions.counts(by_row)[0]).to(self._xw_sum)  # type: ignore[attr-defined]

    @torch.no_grad()
    def from_summaries(self) -> None:
        if self.frozen or not self._xw_sum.any():
            return
        counts = self._xw_sum + self.pseudocount
        totals = counts.sum(-1, keepdim=True)
        _update_parameter(self.probs, torch.where(totals > 0, counts / totals, self.probs), self.inertia)
        self._reset_cache()
