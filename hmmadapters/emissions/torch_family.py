"""A class of `torch.distributions` as a family. torch is loaded only when one is made."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats
from ..core.errors import InvalidModel, UnsupportedModel, check_choice
from ..core.probabilities import check_totals
from .arguments import require
from .base import Emissions, Parameters
from .constraints import CONSTRAINTS
from .numerical import searched_parameters

# For a class whose support moves, the parameters that are its ends. The likelihood has no gradient in those.
_ENDS = {"Uniform": ("low", "high"), "Pareto": ("scale",)}
_VECTOR_SUPPORTS = {"Dirichlet": "proportion", "Multinomial": "count", "OneHotCategorical": "binary"}


class TorchEmissions(Emissions):
    """`TorchEmissions(torch.distributions.Weibull, scale=[1, 5], concentration=2)`.

    Its parameters have torch's names, and the other arguments are as for `Emissions`. One that is a whole number, such
    as `total_count`, or an end of the support, is fixed. A class of vectors, such as `Dirichlet`, emits all the
    features together.

    Args:
        distribution: a class or, for one that wraps others, a function that makes it from tensors by name.
        constraints: of such a function's parameters, as in a subclass of `Emissions`.
    """

    name = "torch"

    def __init__(self, distribution: Any, /, constraints: Mapping[str, str] | None = None, **arguments: Any) -> None:
        known, held = _constraints_of(distribution) if constraints is None else (dict(constraints), set())
        for key, each in known.items():
            check_choice(f"the constraint on {key!r}", each, list(CONSTRAINTS))
        self.distribution, self._is_wrapped = distribution, constraints is not None
        self._title = getattr(distribution, "__name__", "the function")
        self.constraints = {key: each for key, each in known.items() if key in arguments}
        if not self.constraints or ("logits" in arguments and "simplex" in known.values()):
            raise InvalidModel(f"{self._title} takes the parameters {list(known)}, and a vector as probs")
        fixed = arguments.pop("fixed", ())
        fixed = {*([fixed] if isinstance(fixed, str) else fixed), *held & self.constraints.keys()}
        super().__init__(fixed=fixed, **arguments)
        try:
            made = self._made({key: np.full(2, self.constraint(key).default) for key in self.constraints})
        except (TypeError, ValueError) as error:
            raise InvalidModel(f"{self._title} cannot be made from {list(self.constraints)}: {error}") from None
        self.is_joint, (self.support, self._support_moves) = bool(made.event_shape), _support_of(made)

    @property
    def is_elementwise(self) -> bool:
        return not self.is_joint

    def check(self, state_names: Sequence[str], check_sums: bool) -> None:
        super().check(state_names, check_sums)
        for key in [key for key, each in self.constraints.items() if each == "simplex"]:
            check_totals(self.parameters[key].sum(1), lambda state: f"the probabilities of {state_names[state]!r}")
        if _for_class(_ENDS, self.distribution) == ("low", "high"):
            low, high = self.parameters["low"], self.parameters["high"]
            require(low < high, high, "high", list(map(repr, state_names)), "above its low")

    def check_values(self, values: NDArray[Any]) -> None:
        super().check_values(values)
        if self.is_joint:
            is_missing = np.isnan(values)
            is_partial = is_missing & ~is_missing.all(1, keepdims=True)
            self.refuse(is_partial, values, "a number, as the rest of its vector is")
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

        arrays = np.broadcast_arrays(*parameters.values())
        tensors = {key: torch.tensor(np.array(each, np.float64)) for key, each in zip(parameters, arrays, strict=True)}
        return self.distribution(**tensors, **({} if self._is_wrapped else {"validate_args": False}))

    def _at(self, method: str, x: Floats, parameters: dict[str, Any], below: float, above: float) -> Floats:
        """A method's result for each value, or what is given for a value outside the support."""
        import torch

        shape, made = np.broadcast_shapes(x.shape, *map(np.shape, parameters.values())), self._made(parameters)
        # Some classes check a value whatever they are told, so one that is missing is replaced by one that is not.
        seen = x[~np.isnan(x)]
        values = torch.tensor(np.nan_to_num(x, nan=seen[0] if seen.size else 0.5)).expand(shape)
        if not self._support_moves:
            return getattr(made, method)(values).numpy()
        least, most = (torch.as_tensor(end).to(values) for end in _range_of(made.support))
        is_inside = (values >= least) & (values <= most)
        # torch's Uniform leaves out its upper end, where rounded data may well lie.
        inside = torch.where(is_inside & (values < most), values, torch.where(least.isfinite(), least, most - 1))
        inside = torch.where(is_inside & (values == most), most.nextafter(least), inside)
        return torch.where(is_inside, getattr(made, method)(inside), torch.where(values < least, below, above)).numpy()

    def log_density(self, x: Floats, /, **parameters: Any) -> Floats:
        if self.is_joint:  # shared evenly among the features, which are then summed
            return self._joint_logs(x, parameters)[0].numpy(force=True)[:, None] / len(x)
        logs = self._at("log_prob", x, parameters, -np.inf, -np.inf)
        if self._title == "Weibull":  # far in its tail, torch subtracts one overflow from another
            return np.where(np.isnan(logs) & (x > parameters.get("scale", np.inf)), -np.inf, logs)
        return logs

    def cdf(self, x: Floats, /, **parameters: Any) -> Floats:
        try:
            if self.is_joint:
                raise NotImplementedError
            return self._at("cdf", x, parameters, 0.0, 1.0)
        except NotImplementedError:
            raise UnsupportedModel(f"torch has no CDF of the {self._title} distribution") from None

    def random(self, rng: np.random.Generator, /, **parameters: Any) -> NDArray[Any]:
        import torch

        if self.is_joint and self.support == "count":
            raise UnsupportedModel("multinomial emissions are given each position's total, so they cannot be sampled")
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(rng.integers(2**63)))
            return self._made(parameters).sample().numpy()

    @classmethod
    def flat(cls, values: Floats, n_states: int, distribution: Any = None) -> Emissions:
        """A support that has a lower end begins at the least value, which is its estimate for the data as a whole."""
        (known, held), ends = _constraints_of(distribution), _for_class(_ENDS, distribution) or ()
        if len(ends) > 1 or (held := held - set(ends)):
            raise InvalidModel(
                f"{min(held)!r} of {distribution.__name__} cannot be learned: give a TorchEmissions that has it"
            )
        defaults = {key: CONSTRAINTS[each].default for key, each in known.items() if key != "logits"}
        if (one := cls(distribution, **defaults)).is_joint:  # type: ignore[arg-type]
            rows: dict[str, Any] = dict.fromkeys(defaults, np.full((n_states, values.shape[1]), 1 / values.shape[1]))
            return cls(distribution, **rows)
        columns = [one.encode(column)[~np.isnan(column), 0] for column in values.T]
        found = [searched_parameters(one, each, dict.fromkeys(ends, each.min())) for each in columns]
        rows = {key: np.tile([each[key] for each in found], (n_states, 1)) for key in defaults}
        return cls(distribution, **rows)

    def settings(self) -> dict[str, Any]:
        return {"distribution": self._title, **super().settings()}

    def check_storable(self) -> None:
        import torch

        if self._is_wrapped or getattr(torch.distributions, self._title, None) is not self.distribution:
            raise UnsupportedModel(f"a file can only name torch's own distributions, not {self._title}")

    @classmethod
    def from_settings(cls, parameters: Parameters, ties: Sequence[int], /, **settings: Any) -> Emissions:
        import torch

        distribution = vars(torch.distributions)[settings.pop("distribution")]
        return cls(distribution, None, **parameters, ties=ties, **settings)  # so only a class is ever called

    def describe(self) -> str:
        return super().describe().replace("Torch", self._title)


def _for_class(table: Mapping[str, Any], kind: Any) -> Any:
    """The entry of a class, or of one that it derives from."""
    return next((table[each.__name__] for each in getattr(kind, "__mro__", ()) if each.__name__ in table), None)


def _range_of(constraint: Any) -> Any:
    """The bounds of one of torch's constraints on a number, or on each of a vector's; None for any other."""
    from torch.distributions import constraints

    if isinstance(constraint, property) or constraints.is_dependent(constraint) or constraint.event_dim > 1:
        return None
    if constraint is constraints.simplex:
        return "simplex", None
    if constraint is constraints.boolean:
        return 0, 1
    if hasattr(constraint, "base_constraint"):  # of a vector, or of a mixture
        return _range_of(constraint.base_constraint)
    return getattr(constraint, "lower_bound", -np.inf), getattr(constraint, "upper_bound", np.inf)


def _constraints_of(distribution: Any) -> tuple[dict[str, str], set[str]]:
    """Ours for each of a class's parameters, and which of them training holds fixed."""
    from torch.distributions import Distribution

    if not isinstance(distribution, type) or not issubclass(distribution, Distribution):
        raise InvalidModel(f"{distribution!r:.80} is not a class of torch.distributions, so it needs constraints=")
    theirs: Any = distribution.arg_constraints
    ends = _for_class(_ENDS, distribution) or ()
    if len(ends) > 1:  # each is the other's bound
        return dict.fromkeys(ends, "real"), set(ends)
    names = {(-np.inf, np.inf): "real", (0, np.inf): "positive", (0, 1): "probability", ("simplex", None): "simplex"}
    ours = {key: names.get(_range_of(each), "") for key, each in theirs.items()} if isinstance(theirs, dict) else {}
    if not ours or "" in ours.values():
        raise UnsupportedModel(
            f"{distribution.__name__} is built from matrices or other distributions; give TorchEmissions a function "
            "that makes it from numbers, with their constraints="
        )
    if "temperature" in inspect.signature(distribution).parameters:  # which the relaxed classes do not list
        ours["temperature"] = "positive"
    return ours, {*ends, *(key for key, each in theirs.items() if each.is_discrete)}


def _support_of(made: Any) -> tuple[str, bool]:
    """Ours that holds the distribution's, and whether that depends on the parameters."""
    import torch

    if made.event_shape and (name := _for_class(_VECTOR_SUPPORTS, type(made))):
        return name, False
    if made.event_shape or (bounds := _range_of(made.support)) is None:
        raise UnsupportedModel(f"{type(made).__name__} emits vectors or matrices that have no place in a row of values")
    if made.support.is_discrete:
        return "binary" if not np.ndim(bounds[1]) and bounds[1] == 1 else "count", False
    names = {(-np.inf, np.inf): "real", (0, np.inf): "positive", (0, 1): "proportion"}
    if any(map(np.ndim, bounds)) or bounds not in names:
        try:
            made.log_prob(torch.as_tensor(bounds[0], dtype=torch.float64))
        except RuntimeError as error:  # as GeneralizedPareto does
            raise UnsupportedModel(f"torch cannot evaluate {type(made).__name__} in float64: {error}") from None
        return "positive" if _for_class(_ENDS, type(made)) == ("scale",) else "real", True
    zero = torch.zeros(2, dtype=torch.float64)
    may_be_zero = bounds == (0, np.inf) and len(made.arg_constraints) == 1 and made.support.check(zero).all()
    includes_zero = may_be_zero and made.log_prob(zero).isfinite().all()
    return "nonnegative" if includes_zero else names[bounds], False
