"""A family with extra mass at one value: zero inflation, zeros among positive measurements, or a code for death."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.arrays import Floats
from ..core.errors import InvalidModel
from .arguments import by_state_and_feature
from .base import Emissions, Parameters
from .columns import SUPPORTS
from .composite import Composite, Factored, require_elementwise
from .constraints import Mask
from .counts import BernoulliEmissions
from .density import Density
from .entries import description_of


class PointMassEmissions(Composite):
    """A state emits `at` with the probability `mass`, and otherwise a value of `family`.

    Args:
        mass: one number, (states,) or (states, features). A mass of 0 or 1 stays so in training.
        shared, fixed: as for `Emissions`.
    """

    name = "point_mass"
    mass: Floats
    at: float
    _overlaps: bool

    def __init__(
        self,
        family: Emissions,
        mass: ArrayLike,
        at: float = 0.0,
        *,
        shared: Iterable[str] = (),
        fixed: Iterable[str] = (),
    ) -> None:
        require_elementwise(family, "a point mass")
        if isinstance(family, Composite):
            raise InvalidModel("a point mass goes directly on a family; put any regression around both")
        if not isinstance(at, Real) or not np.isfinite(float(at)):
            raise InvalidModel(f"a point mass must be at a finite number, not {at!r:.60}")
        self.at, self.support, self.covariates = float(at), family.support, family.covariates
        # A count can also come from the family itself, whereas a density gives any one value no probability.
        self._overlaps = family.is_discrete and not SUPPORTS[self.support].excludes(np.array([self.at]))[0]
        own = {"mass": by_state_and_feature(mass, "the masses", family.n_states, family.n_responses)}
        self._compose(
            {"": family}, own, {"mass": "probability"}, family.n_responses, family.response_names, shared, fixed
        )

    @property
    def family(self) -> Emissions:
        return self.parts[""]

    def without_mass(self, values: NDArray[Any]) -> NDArray[Any]:
        is_at = (values == self.at) & (np.arange(values.shape[1]) < self.n_responses)
        return np.where(is_at, np.nan, values)

    def check_values(self, values: NDArray[Any]) -> None:
        family = self.family.with_feature_names(self.response_names)
        family.check_values(values if self._overlaps else self.without_mass(values))

    def arguments(self, covariates: Mapping[str, Floats]) -> dict[str, Any]:
        return self.family.arguments(covariates) | {"mass": self.mass[..., None]}

    def log_density(self, x: Floats, /, mass: Floats, **parameters: Any) -> Floats:
        logs = np.log1p(-mass) + self.family.log_density(x, **parameters)
        return np.where(x == self.at, np.logaddexp(np.log(mass), logs) if self._overlaps else np.log(mass), logs)

    def scores(self, x: Floats, /, mass: Floats, **parameters: Any) -> Parameters:
        shares = np.asarray(x == self.at, np.float64)  # of each value, that the mass explains
        if self._overlaps:
            shares = np.where(shares, mass / (mass + (1 - mass) * np.exp(self.family.log_density(x, **parameters))), 0)
        rest = 1 - shares
        scores = {key: each * rest for key, each in self.family.scores(x, **parameters).items()}
        return scores | {"mass": shares - mass}

    def cdf_bounds(self, x: Floats, /, mass: Floats, **parameters: Any) -> tuple[Floats, Floats]:
        # A code such as -1 or 999 may lie outside the family's support, where its formula does not hold.
        is_outside = SUPPORTS[self.support].excludes(x)
        below, upto = (np.where(is_outside, x > 0, each) for each in self.family.cdf_bounds(x, **parameters))
        return (1 - mass) * below + mass * (x > self.at), (1 - mass) * upto + mass * (x >= self.at)

    def random(self, rng: np.random.Generator, /, mass: Floats, **parameters: Any) -> NDArray[Any]:
        values = self.family.random(rng, **parameters)
        return np.where(rng.random(mass.shape) < mass, int(self.at) if self._overlaps else self.at, values)

    def has_influence(self, key: str) -> Mask:
        return super().has_influence(key) & ((self.mass < 1) | (key == "mass"))

    @property
    def _factors(self) -> bool:
        """Whether a value tells where it came from, so that the mass and the family are trained apart."""
        is_as_family = (self.shared, self.fixed) == (self.family.shared, self.family.fixed)
        return is_as_family and not self._overlaps

    def _indicator(self) -> BernoulliEmissions:
        return BernoulliEmissions(self.mass, ties=self.ties)

    def density(self) -> Density:
        if not self._factors:
            return super().density()

        def split(values: NDArray[Any]) -> list[NDArray[Any]]:
            responses = values[:, : self.n_responses]
            return [np.where(np.isnan(responses), np.nan, responses == self.at), self.without_mass(values)]

        return Factored([self._indicator().density(), self.family.density()], split)

    def link_gradients(self, statistics: Any) -> Parameters:
        if not self._factors:
            return super().link_gradients(statistics)
        in_mass = self._indicator().link_gradients(statistics.parts[0])["probabilities"]
        return self.family.link_gradients(statistics.parts[1]) | {"mass": in_mass}

    def reestimated(self, statistics: Any, pseudocount: Any) -> Emissions:
        if not self._factors:
            return super().reestimated(statistics, pseudocount)
        mass = self._indicator().reestimated(statistics.parts[0], 0.0).probabilities
        mass = np.where(self.is_estimated("mass"), mass, self.mass)
        return self.with_parameters(self.family.reestimated(statistics.parts[1], 0.0).parameters | {"mass": mass})

    def coordinates(self, values: NDArray[Any]) -> Floats:
        return self.family.coordinates(values if self._overlaps else self.without_mass(values))

    def bounded(self, values: NDArray[Any]) -> Self:
        twin = self._with_parts([self.family.bounded(self.without_mass(values))])
        twin.log_ceiling = twin.family.log_ceiling
        return twin

    def is_degenerate(self, values: NDArray[Any], statistics: Any, weight: float) -> bool:
        return self._factors and self.family.is_degenerate(self.without_mass(values), statistics.parts[1], weight)

    def settings(self) -> dict[str, Any]:
        return {"family": description_of(self.family), "at": self.at, **super().settings()}

    @classmethod
    def from_settings(cls, parameters: Parameters, ties: Sequence[int], /, **settings: Any) -> Emissions:
        inner = {key: each for key, each in parameters.items() if key != "mass"}
        return cls(cls.part_from(settings.pop("family"), inner, ties), parameters["mass"], **settings)

    def describe(self) -> str:
        return f"{self.family.describe()}, with a mass at {self.at:g}"
