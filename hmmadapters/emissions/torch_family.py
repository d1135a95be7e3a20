"""A class of `torch.distributions` as a family. torch is loaded only when one is made."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.arrays import Floats
from ..core.errors import InvalidModel, UnsupportedModel
from .base import Emissions, Parameters
from .constraints import CONSTRAINTS
from .numerical import searched_parameters


class TorchEmissions(Emissions):
    """`TorchEmissions(torch.distributions.Weibull, scale=[1, 5], concentration=2)`.

    The class must describe one number. Its parameters have torch's names, and the other arguments are as for
    `Emissions`. A parameter that is a whole number, such as `total_count`, is fixed.
    """

    name = "torch"

    def __init__(self, distribution: Any, /, **arguments: Any) -> None:
        known, whole = _constraints_of(distribution)
        self.distribution = distribution
        self.constraints = {key: each for key, each in known.items() if key in arguments}
        if not self.constraints:
            raise InvalidModel(f"{distribution.__name__} takes the parameters {list(known)}")
        fixed = arguments.pop("fixed", ())
        fixed = {*([fixed] if isinstance(fixed, str) else fixed), *whole & self.constraints.keys()}
        super().__init__(fixed=fixed, **arguments)
        try:
            made = self._made({key: CONSTRAINTS[each].default for key, each in self.constraints.items()})
        except (TypeError, ValueError) as error:
            raise InvalidModel(
                f"{distribution.__name__} cannot be made from {list(self.constraints)}: {error}"
            ) from None
        self.support = _support_of(distribution, made)

    def _made(self, parameters: dict[str, Any]) -> Any:
        import torch

        tensors = {key: torch.tensor(np.array(each, np.float64)) for key, each in parameters.items()}
        return self.distribution(**tensors, validate_args=False)

    def _at(self, method: str, x: Floats, parameters: dict[str, Any]) -> Floats:
        import torch

        shape = np.broadcast_shapes(x.shape, *(np.shape(each) for each in parameters.values()))
        # Some classes check a value whatever they are told, so one that is missing is replaced by one that is not.
        seen = x[~np.isnan(x)]
        values = torch.tensor(np.nan_to_num(x, nan=seen[0] if seen.size else 0.5)).expand(shape)
        return getattr(self._made(parameters), method)(values).numpy()

    def log_density(self, x: Floats, /, **parameters: Any) -> Floats:
        return self._at("log_prob", x, parameters)

    def cdf(self, x: Floats, /, **parameters: Any) -> Floats:
        try:
            return self._at("cdf", x, parameters)
        except NotImplementedError:
            raise UnsupportedModel(f"torch has no CDF of the {self.distribution.__name__} distribution") from None

    def random(self, rng: np.random.Generator, /, **parameters: Any) -> NDArray[Any]:
        import torch

        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(rng.integers(2**63)))
            return self._made(parameters).sample().numpy()

    @classmethod
    def flat(cls, values: Floats, n_states: int, distribution: Any = None) -> Emissions:
        known, whole = _constraints_of(distribution)
        if whole:
            raise InvalidModel(
                f"{min(whole)!r} of {distribution.__name__} cannot be learned: give a TorchEmissions that has it"
            )
        defaults = {key: CONSTRAINTS[each].default for key, each in known.items() if key != "logits"}
        one = cls(distribution, **defaults)
        found = [searched_parameters(one, one.encode(column)[~np.isnan(column), 0]) for column in values.T]
        rows: dict[str, ArrayLike] = {key: np.tile([each[key] for each in found], (n_states, 1)) for key in defaults}
        return cls(distribution, **rows)

    def settings(self) -> dict[str, Any]:
        return {"distribution": self.distribution.__name__, **super().settings()}

    def check_storable(self) -> None:
        import torch

        if getattr(torch.distributions, self.distribution.__name__, None) is not self.distribution:
            raise UnsupportedModel(f"a file can only name torch's own distributions, not {self.distribution.__name__}")

    @classmethod
    def from_settings(cls, parameters: Parameters, ties: Sequence[int], /, **settings: Any) -> Emissions:
        import torch

        return cls(vars(torch.distributions)[settings.pop("distribution")], **parameters, ties=ties, **settings)

    def describe(self) -> str:
        return super().describe().replace("Torch", self.distribution.__name__)


def _range_of(constraint: Any) -> tuple[Any, Any] | None:
    """The bounds of one of torch's constraints on a single number; None for any other."""
    from torch.distributions import constraints

    if isinstance(constraint, property) or constraints.is_dependent(constraint) or constraint.event_dim:
        return None
    if constraint is constraints.boolean:
        return 0, 1
    return getattr(constraint, "lower_bound", -np.inf), getattr(constraint, "upper_bound", np.inf)


def _constraints_of(distribution: Any) -> tuple[dict[str, str], set[str]]:
    """Ours for each of its parameters, and which of them are whole numbers."""
    from torch.distributions import Distribution

    if not isinstance(distribution, type) or not issubclass(distribution, Distribution):
        raise InvalidModel(f"{distribution!r:.80} is not a class of torch.distributions")
    theirs: Any = distribution.arg_constraints
    names = {(-np.inf, np.inf): "real", (0, np.inf): "positive", (0, 1): "probability"}
    ours = {key: names.get(_range_of(each)) for key, each in theirs.items()} if isinstance(theirs, dict) else {}  # type: ignore[arg-type]
    if not ours or None in ours.values():
        raise UnsupportedModel(
            f"{distribution.__name__} has parameters that are vectors or that bound each other; "
            "a family needs one number for each, real, positive or a probability"
        )
    return {key: str(each) for key, each in ours.items()}, {key for key, each in theirs.items() if each.is_discrete}


def _support_of(distribution: Any, made: Any) -> str:
    support = made.support
    bounds = None if made.event_shape else _range_of(support)
    if bounds is not None and support.is_discrete and bounds[0] == 0:
        return "binary" if bounds[1] == 1 and not hasattr(made, "total_count") else "count"
    names = {(-np.inf, np.inf): "real", (0, np.inf): "positive", (0, 1): "proportion"}
    if bounds is None or bounds not in names:
        raise UnsupportedModel(f"{distribution.__name__} emits vectors, or has a support that its parameters move")
    includes_zero = bounds == (0, np.inf) and bool(made.log_prob(made.sample() * 0).isfinite())
    return "nonnegative" if includes_zero and len(distribution.arg_constraints) == 1 else names[bounds]
