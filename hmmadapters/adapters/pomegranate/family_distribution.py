"""One state of any of our families, as a pomegranate distribution."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from pomegranate._utils import _cast_as_parameter, _update_parameter
from pomegranate.distributions._distribution import Distribution

from ...core.errors import UnsupportedModel
from ...emissions.base import Emissions
from ...emissions.entries import stacked
from ...spec.sequences import encode
from .copies import as_array


class FamilyDistribution(Distribution):
    """For the families that pomegranate lacks. `values` holds the parameters, in the order of the family's.

    Args:
        family: the emissions of a model.
        state: the one of its states that this is.
    """

    def __init__(self, family: Emissions, state: int = 0, inertia: float = 0.0, frozen: bool = False) -> None:
        super().__init__(inertia=inertia, frozen=frozen, check_data=True)
        self.name, self.d, self._template = family.name, family.n_features, family.taken([state])
        self.origin = family, state
        rows = [_cast_as_parameter(torch.tensor(each[state])) for each in family.parameters.values()]
        self.values = torch.nn.ParameterList(rows)
        self._initialized = True
        self._reset_cache()

    def _reset_cache(self) -> None:
        self.statistics: Any = None  # of this state alone, from `summarize`
        self.joint_statistics: Any = None  # of all a model's states, which are trained together

    @property
    def family(self) -> Emissions:
        """With the present parameters."""
        rows = (as_array(each)[None] for each in self.values)
        return self._template.with_parameters(dict(zip(self._template.parameters, rows, strict=True)))

    def _encoded(self, X: Any) -> Any:
        return encode(X if isinstance(X, torch.Tensor) else np.asarray(X), self._template).values

    def refuse_gradients(self, *inputs: Any) -> None:
        if torch.is_grad_enabled() and any(getattr(each, "requires_grad", False) for each in inputs):
            raise UnsupportedModel(
                f"{self.name} emissions are evaluated outside torch, so autograd cannot reach them: "
                "give `torch_log_likelihood` log emissions that you compute in torch"
            )

    def log_probability(self, X: Any) -> torch.Tensor:
        self.refuse_gradients(X, *self.values)
        return torch.from_numpy(self.family.log_probabilities(self._encoded(X))[:, 0]).to(self.values[0])

    def sample(self, n: int) -> torch.Tensor:
        rng = np.random.default_rng(int(torch.randint(2**62, ())))
        return torch.from_numpy(self.family.sample(np.zeros(n, np.int8), rng))

    def summarize(self, X: Any, sample_weight: Any = None) -> None:
        values = self._template.extended(self._encoded(X))
        weights = np.ones(len(values)) if sample_weight is None else as_array(torch.as_tensor(sample_weight))
        more = self.family.density().statistics(values, np.array(weights).reshape(-1, 1))
        self.statistics = more if self.statistics is None else self.statistics.merged(more)

    def from_summaries(self) -> None:
        if self.statistics is not None:
            self.learn(self.family.reestimated(self.statistics, 0.0), 0)

    @torch.no_grad()
    def learn(self, family: Emissions, state: int) -> None:
        """Move towards a state's parameters, as far as inertia and freezing allow."""
        for own, new in () if self.frozen else zip(self.values, family.parameters.values(), strict=True):
            _update_parameter(own, torch.tensor(new[state]).to(own), self.inertia)
        self._reset_cache()


def as_one_family(distributions: Sequence[FamilyDistribution], ties: Sequence[int]) -> Emissions | None:
    """The emissions of all these states, if they are alike."""
    whole, families = distributions[0].origin[0], [each.family for each in distributions]
    is_as_made = whole.ties == tuple(ties) and all(
        each.origin == (whole, first) for each, first in zip(distributions, ties, strict=True)
    )
    return stacked(families, ties, like=whole if is_as_made else None)
