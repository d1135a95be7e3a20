"""A class of `torch.distributions` as a family. torch is loaded only when one is made."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.arrays import Floats
from ..core.errors import InvalidModel, UnsupportedModel
from ..core.probabilities import check_totals
from .base import Emissions, Parameters
from .constraints import CONSTRAINTS
from .numerical import searched_parameters


class TorchEmissions(Emissions):
    """`TorchEmissions(torch.distributions.Weibull, scale=[1, 5], concentration=2)`.

    Its parameters have torch's names, and the other arguments are as for `Emissions`. One that is a whole number, such
    as `total_count`, is fixed. A class of vectors, such as `Dirichlet`, emits all the features together.
    """

    name = "torch"

    def __init__(self, distribution: Any, /, **arguments: Any) -> None:
        known, whole = _constraints_of(distribution)
        self.distribution = distribution
        self.constraints = {key: each for key, each in known.items() if key in arguments}
        if not self.constraints or ("logits" in arguments and "simplex" in known.values()):
            raise InvalidModel(f"{distribution.__name__} takes the parameters {list(known)}, and a vector as probs")
        fixed = arguments.pop("fixed", ())
        fixed = {*([fixed] if isinstance(fixed, str) else fixed), *whole & self.constraints.keys()}
        super().__init__(fixed=fixed, **arguments)
        try:
            made = self._made({key: np.full(2, self.constraint(key).default) for key in self.constraints})
        except (TypeError, ValueError) as error:
            raise InvalidModel(
                f"{distribution.__name__} cannot be made from {list(self.constraints)}: {error}"
            ) from None
        self.is_joint, self.support = bool(made.event_shape), _support_of(distribution, made)

    @property
    def is_elementwise(self) -> bool:
        return not self.is_joint

    def check(self, state_names: Sequence[str], check_sums: bool) -> None:
        super().check(state_names, check_sums)
        for key in [key for key, each in self.constraints.items() if each == "simplex"]:
            check_totals(self.parameters[key].sum(1), lambda state: f"the probabilities of {state_names[state]!r}")

    def check_values(self, values: NDArray[Any]) -> None:
        super().check_values(values)
        if self.is_joint:
            is_missing = np.isnan(values)
            self.refuse(
                is_missing & ~is_missing.all(1, keepdims=True), values, "a number, as the rest of its vector is"
            )
            if self.support != "count":
                self.refuse(np.abs(values.sum(1, keepdims=True) - 1) > 1e-6, values, "part of a vector that sums to 1")

    def _joint_logs(self, x: Floats, parameters: Parameters) -> tuple[Any, dict[str, Any]]:
        """The log density of each vector as a (states, positions) tensor, and the parameters that it depends on."""
        import torch

        shape = np.broadcast_shapes(x.shape, *(each.shape for each in parameters.values()))
        leaves = {
            key: torch.tensor(np.broadcast_to(each, shape), requires_grad=True) for key, each in parameters.items()
        }
        made = self.distribution(**{key: each.mT for key, each in leaves.items()}, validate_args=False)
        return made.log_prob(torch.tensor(np.nan_to_num(x.T, nan=1.0))), leaves

    def scores(self, x: Floats, /, **parameters: Any) -> Parameters:
        if not self.is_joint:
            return super().scores(x, **parameters)
        import torch

        with torch.enable_grad():
            logs, leaves = self._joint_logs(x, parameters)
            logs.sum().backward()
        return {key: (each * each.grad).numpy(force=True) for key, each in leaves.items()}  # the links are logs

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
        if self.is_joint:  # shared evenly among the features, which are then summed
            return self._joint_logs(x, parameters)[0].numpy(force=True)[:, None] / len(x)
        return self._at("log_prob", x, parameters)

    def cdf(self, x: Floats, /, **parameters: Any) -> Floats:
        try:
            if self.is_joint:
                raise NotImplementedError
            return self._at("cdf", x, parameters)
        except NotImplementedError:
            raise UnsupportedModel(f"torch has no CDF of the {self.distribution.__name__} distribution") from None

    def random(self, rng: np.random.Generator, /, **parameters: Any) -> NDArray[Any]:
        import torch

        if self.is_joint and self.support == "count":
            raise UnsupportedModel("multinomial emissions are given each position's total, so they cannot be sampled")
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
        if (one := cls(distribution, **defaults)).is_joint:
            return cls(
                distribution, **dict.fromkeys(defaults, np.full((n_states, values.shape[1]), 1 / values.shape[1]))
            )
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
    """The bounds of one of torch's constraints on a number, or on each of a vector's; None for any other."""
    from torch.distributions import constraints

    if isinstance(constraint, property) or constraints.is_dependent(constraint) or constraint.event_dim > 1:
        return None
    if constraint.event_dim:
        return ("simplex", None) if constraint is constraints.simplex else _range_of(constraint.base_constraint)
    if constraint is constraints.boolean:
        return 0, 1
    return getattr(constraint, "lower_bound", -np.inf), getattr(constraint, "upper_bound", np.inf)


def _constraints_of(distribution: Any) -> tuple[dict[str, str], set[str]]:
    """Ours for each of its parameters, and which of them are whole numbers."""
    from torch.distributions import Distribution

    if not isinstance(distribution, type) or not issubclass(distribution, Distribution):
        raise InvalidModel(f"{distribution!r:.80} is not a class of torch.distributions")
    theirs: Any = distribution.arg_constraints
    names = {(-np.inf, np.inf): "real", (0, np.inf): "positive", (0, 1): "probability", ("simplex", None): "simplex"}
    ours = {key: names.get(_range_of(each)) for key, each in theirs.items()} if isinstance(theirs, dict) else {}  # type: ignore[arg-type]
    if not ours or None in ours.values():
        raise UnsupportedModel(
            f"{distribution.__name__} is built from matrices or other distributions, or has parameters that bound "
            "each other; write it as a subclass of ha.Emissions"
        )
    return {key: str(each) for key, each in ours.items()}, {key for key, each in theirs.items() if each.is_discrete}


def _support_of(distribution: Any, made: Any) -> str:
    if made.event_shape:
        by_name = {"Dirichlet": "proportion", "Multinomial": "count", "OneHotCategorical": "binary"}
        if found := [by_name[each.__name__] for each in distribution.__mro__ if each.__name__ in by_name]:
            return found[0]
    support = made.support
    bounds = None if made.event_shape else _range_of(support)
    if bounds is not None and support.is_discrete and bounds[0] == 0:
        return "count" if hasattr(made, "total_count") or bounds[1] != 1 else "binary"
    names = {(-np.inf, np.inf): "real", (0, np.inf): "positive", (0, 1): "proportion"}
    if bounds is None or any(map(np.ndim, bounds)) or bounds not in names:
        raise UnsupportedModel(f"{distribution.__name__} has a support that its parameters move, or that is not known")
    includes_zero = bounds == (0, np.inf) and bool(made.log_prob(made.sample() * 0).isfinite().all())
    return "nonnegative" if includes_zero and len(distribution.arg_constraints) == 1 else names[bounds]
