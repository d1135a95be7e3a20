"""A family's parameters: how they are held, copied, checked, written and shown, and laid out as a vector."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cache, cached_property
from typing import Any, ClassVar, Self, cast

import numpy as np

from ..core.arrays import Floats, Integers
from ..core.errors import InvalidModel
from .arguments import checked_names, checked_ties, require
from .constraints import CONSTRAINTS, Constraint, Mask

Parameters = dict[str, Floats]  # by name, each with a row for each state
Limits = dict[str, tuple[Any, Any]]  # by parameter, the least and the greatest value


class Parametrised:
    """The part of `Emissions` that knows nothing of densities."""

    name: ClassVar[str]  # in model files; by default the name of the class
    constraints: Mapping[str, str] = {}  # for each parameter, a key of `CONSTRAINTS`
    titles: ClassVar[Mapping[str, str]] = {}  # for a parameter that has another name in one state: see `keys`

    n_states: int
    n_features: int  # the columns of a sequence: what is emitted, and then any covariates
    parameters: Parameters
    ties: tuple[int, ...]
    shared: frozenset[str] = frozenset()
    fixed: frozenset[str] = frozenset()
    bounds: Limits = {}
    log_ceiling: Floats | None = None  # for each feature, the log density above which training goes no further
    covariates: tuple[str, ...] = ()  # the names of the columns that are given, and not emitted
    response_names: tuple[str, ...] | None = None  # and of those that are
    state_labels: tuple[str, ...] | None = None  # from a data frame's index, until a ModelSpec has ordered the states

    def _set_up(
        self,
        parameters: Parameters,
        n_responses: int,
        ties: Sequence[int] | None,
        feature_names: Sequence[str] | None,
        shared: Iterable[str] = (),
        fixed: Iterable[str] = (),
    ) -> None:
        """What every constructor ends with."""
        self._store(parameters)
        self.n_features = n_responses + len(self.covariates)
        self.ties = checked_ties(ties, self.parameters)
        self.response_names = checked_names(feature_names, n_responses, self.covariates)
        self.shared, self.fixed = (frozenset([each] if isinstance(each, str) else each) for each in (shared, fixed))
        if unknown := (self.shared | self.fixed) - parameters.keys():
            raise InvalidModel(f"there is no parameter {min(unknown)!r}; the parameters are {list(parameters)}")
        if differing := [key for key in self.shared if (parameters[key] != parameters[key][0]).any()]:
            raise InvalidModel(f"{min(differing)!r} is shared, so it must be the same in all states")

    def _store(self, parameters: Parameters) -> None:
        """Arrays are kept read-only, so that a family cannot change once it has been checked."""
        self.parameters = stored = dict(parameters)
        for key, values in parameters.items():
            if values.flags.writeable or values.base is not None:
                stored[key] = values = np.array(values, np.float64)
                values.setflags(write=False)
        vars(self).update(stored)
        self.n_states = len(values)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.n_states} states and {self.n_features} features>"

    @property
    def n_responses(self) -> int:
        return self.n_features - len(self.covariates)

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The name of each column of a sequence, covariates included, if they have names."""
        return None if self.response_names is None else self.response_names + self.covariates

    @property
    def keys(self) -> dict[str, str]:
        """What each parameter is called for one state: in model files, the builder and summaries."""
        return {key: self.titles.get(key, key) for key in self.parameters}

    @property
    def is_plain(self) -> bool:
        """Whether no parameter is shared or fixed, which closed forms assume."""
        return not self.shared and not self.fixed

    def constraint(self, key: str) -> Constraint:
        return CONSTRAINTS[self.constraints[key]]

    def with_parameters(self, parameters: Parameters, ties: Sequence[int] | None = None) -> Self:
        """A copy with some parameters replaced, unchecked. With `ties`, the number of states may change."""
        twin = self._copy()
        twin._store(self.parameters | parameters)
        twin.ties = self.ties if ties is None else tuple(ties)
        return twin

    def with_feature_names(self, names: Sequence[str] | None) -> Self:
        twin = self._copy()
        twin.response_names = checked_names(names, self.n_responses, self.covariates)
        return twin

    def with_fixed(self, keys: Iterable[str]) -> Self:
        """A copy in which training leaves these parameters alone too."""
        twin = self._copy()
        twin.fixed = self.fixed.union(keys)
        return twin

    def _copy(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        for key in _cached_properties(type(self)):  # type: ignore[arg-type]
            vars(twin).pop(key, None)
        return twin

    def check(self, state_names: Sequence[str], check_sums: bool) -> None:
        """Raise InvalidModel for parameters that make no sense."""
        self._check_parameters(self.parameters, state_names)

    def _check_parameters(self, keys: Iterable[str], state_names: Sequence[str]) -> None:
        for key in keys:
            constraint, values = self.constraint(key), self.parameters[key]
            require(constraint.holds(values), values, self.keys[key], list(map(repr, state_names)), constraint.rule)

    def is_estimated(self, key: str) -> Mask:
        """Which elements of a parameter training may change."""
        return self.has_influence(key) & (key not in self.fixed)

    def has_influence(self, key: str) -> Mask:
        """Which elements of a parameter are off its boundary and matter to the density, fixed or not."""
        return self.constraint(key).is_estimated(self.parameters[key])

    def limits(self) -> Limits:
        """The `bounds`, widened to take in the present values, or a step of EM could lose likelihood."""
        return {
            key: (np.minimum(least, self.parameters[key]), np.maximum(most, self.parameters[key]))
            for key, (least, most) in self.bounds.items()
        }

    def n_parameters(self, states: Iterable[int] | None = None) -> int:
        """How many free parameters some states have, by default all."""
        rows, total = sorted({self.ties[state] for state in (range(self.n_states) if states is None else states)}), 0
        for key, values in self.parameters.items():
            is_free = (self.is_estimated(key) & self.constraint(key).is_free(values))[rows]
            total += int(np.count_nonzero(is_free.any(0) if key in self.shared else is_free))
        return total

    # Files, displays and summaries

    def settings(self) -> dict[str, Any]:
        """The constructor's arguments that are not parameters, ties or feature names, as JSON values."""
        flags = {"shared": self.shared, "fixed": self.fixed}
        bounds = {
            key: [each.tolist() if np.isfinite(each).all() else None for each in pair]
            for key, pair in self.bounds.items()
        }
        named = {flag: sorted(self.keys[key] for key in keys) for flag, keys in flags.items()}
        return {key: value for key, value in (named | {"bounds": bounds}).items() if value}

    def check_storable(self) -> None:
        """Raise UnsupportedModel if a model file could not bring these emissions back."""

    @classmethod
    def from_settings(cls, parameters: Parameters, ties: Sequence[int], /, **settings: Any) -> Any:
        """The inverse of `keys` and `settings`."""
        names, make = {title: key for key, title in cls.titles.items()}, cast(Any, cls)
        if cls.titles and parameters.keys() != names.keys():
            raise InvalidModel(f"the {cls.name} emissions need the keys {list(names)}, and no others")
        return make(**{names.get(key, key): each for key, each in parameters.items()}, ties=ties, **settings)

    def describe(self) -> str:
        count = self.n_responses
        return f"{self.name[0].upper()}{self.name[1:].replace('_', ' ')}, {count:,} feature{'s' * (count != 1)}"

    def reported(self, key: str) -> tuple[str, Floats]:
        """A parameter's name and values as a summary of a fit gives them."""
        return self.keys[key], self.parameters[key]

    def displayed(self) -> dict[str, tuple[str, Floats]]:
        """For each parameter, the title and the numbers that a display of the model shows."""
        return {key: self.reported(key) for key in self.parameters}

    def cell_name(self, key: str, index: tuple[int, ...]) -> str:
        """Which of a state's values of a parameter this is. Empty if it has only one."""
        if self.n_responses == 1:
            return ""
        return ", ".join(self.response_names[at] if self.response_names else f"feature {at}" for at in index)

    def brief(self, state: int) -> list[str]:
        """A few short lines for the state's node in a diagram."""
        tables = dict(self.displayed().values())
        if len(tables) > 6 or any(each[state].size > 2 for each in tables.values()):
            return []
        return [f"{key} {', '.join(f'{value:.3g}' for value in each[state].flat)}" for key, each in tables.items()]


@cache
def _cached_properties(kind: Any) -> list[str]:
    return [key for key in dir(kind) if isinstance(getattr(kind, key, None), cached_property)]


def first_of_each(keys: Iterable[Hashable]) -> list[int]:
    """For each key, the index at which it first occurs: the form that ties take."""
    firsts: dict[Hashable, int] = {}
    return [firsts.setdefault(key, index) for index, key in enumerate(keys)]


def tied_totals(counts: Floats, ties: Sequence[int]) -> Floats:
    """Each state's counts, summed with those of the states that it is tied to."""
    if len(set(ties)) == len(ties):
        return counts
    totals = np.zeros_like(counts)
    np.add.at(totals, list(ties), counts)
    return totals[list(ties)]


def is_zero(pseudocounts: Any) -> bool:
    """Whether they are the one number 0, as they mostly are. A prior then needs no arithmetic."""
    return isinstance(pseudocounts, float) and not pseudocounts


def weighted_logs(pseudocounts: Any, probabilities: Floats, ties: Sequence[int] | None = None) -> float:
    """The log density, up to a constant, of the Dirichlet prior that adds these pseudocounts.

    A probability of zero is part of the structure and has no prior. Tied rows share one.
    """
    if is_zero(pseudocounts):
        return 0.0
    terms = pseudocounts * np.log(np.where(probabilities > 0, probabilities, 1.0))
    return float((terms if ties is None else terms[sorted(set(ties))]).sum())


class FreeParameters:
    """Free parameters as one vector of unconstrained numbers, for optimisers and standard errors.

    The layout is that of the emissions given: their zeros, ties, and shared and fixed parameters.

    Attributes:
        vector: the link of each free parameter in those emissions.
    """

    def __init__(self, emissions: Parametrised) -> None:
        self._template, self._limits = emissions, emissions.limits()
        self._links = {key: emissions.constraint(key).link(each) for key, each in emissions.parameters.items()}
        self._slots: dict[str, Integers] = {}  # for each element, its place in the vector, or -1
        size = 0
        for key, values in emissions.parameters.items():
            is_free = emissions.is_estimated(key) & emissions.constraint(key).is_free(values)
            distinct, places = np.unique(self._owners(key)[is_free], return_inverse=True)
            self._slots[key] = np.full(values.shape, -1)
            self._slots[key][is_free], size = size + places, size + len(distinct)
        self.vector = np.empty(size)
        for key, slots in self._slots.items():
            self.vector[slots[slots >= 0]] = self._links[key][slots >= 0]

    def _owners(self, key: str) -> Integers:
        """For each element, the flat index of the first one that ties or sharing make equal to it."""
        values, ties = self._template.parameters[key], self._template.ties
        return np.arange(values.size).reshape(values.shape)[
            [0] * len(ties) if key in self._template.shared else [*ties]
        ]

    def emissions(self, vector: Floats) -> Any:
        """The emissions with these free parameters, but for any that would be beyond their limits."""
        template, changed = self._template, {}
        for key, slots in self._slots.items():
            if (is_free := slots >= 0).any():
                is_changed = is_free.any(0) if key in template.shared else is_free
                links = np.where(
                    is_changed, vector[slots.max(0) if key in template.shared else slots], self._links[key]
                )
                changed[key] = template.constraint(key).inverse(links)
        clipped = {key: np.clip(changed[key], *self._limits[key]) for key in changed.keys() & self._limits.keys()}
        return template.with_parameters(changed | clipped)

    def gradient(self, emissions: Any, statistics: Any) -> Floats:
        """Of sum(weights * log density) in the vector, at emissions that were made from one.

        With the statistics of the E step under those emissions, it is the log-likelihood's (Fisher's identity).
        """
        gradient = self.pooled(emissions.link_gradients(statistics))
        for key, (least, most) in self._limits.items():  # nothing is gained by going further past a limit
            slots, values = self._slots[key], emissions.parameters[key]
            low, high = (slots[is_there & (slots >= 0)] for is_there in (values <= least, values >= most))
            gradient[low], gradient[high] = gradient[low].clip(min=0), gradient[high].clip(max=0)
        return gradient

    def pooled(self, by_element: Mapping[str, Any]) -> Floats:
        """For each free parameter, the sum of the numbers given for the elements that it stands for."""
        total = np.zeros(len(self.vector))
        for key, slots in self._slots.items():
            if (is_free := slots >= 0).any():
                total += np.bincount(slots[is_free], by_element[key][is_free], len(total))
        return total

    def estimates(self, emissions: Parametrised) -> Floats:
        """The estimated values on their natural scale. Probabilities that sum to 1 are all there."""
        return np.concatenate([[], *(emissions.reported(key)[1].ravel()[cells] for key, cells in self._reported())])

    def names(self, state_names: Sequence[str]) -> list[str]:
        """Of the `estimates`, such as "mean[resting]". A shared parameter has no state."""
        template, names = self._template, []
        for key, cells in self._reported():
            title, values = template.reported(key)
            for state, *index in np.transpose(np.unravel_index(cells, values.shape)).tolist():
                parts = ["" if key in template.shared else state_names[state], template.cell_name(key, tuple(index))]
                names.append(f"{title}[{', '.join(filter(None, parts))}]" if any(parts) else title)
        return names

    def _reported(self) -> Iterable[tuple[str, Integers]]:
        return [(key, np.unique(self._owners(key)[self._template.is_estimated(key)])) for key in self._slots]
