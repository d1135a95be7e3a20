"""The contract between a family of emissions and the rest of the package."""

import copy
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.alphabets import Alphabet
from ..core.arrays import Floats, Integers
from ..core.errors import InvalidModel, InvalidSequence, UnsupportedModel
from ..core.limits import check_array_size
from ..core.probabilities import as_floats
from . import numerical
from .arguments import as_feature_rows, by_feature, checked_bounds, checked_names, checked_ties, require
from .constraints import CONSTRAINTS, Constraint, Mask
from .density import Density
from .frames import honouring_labels
from .free_parameters import FreeParameters
from .supports import SUPPORTS

Parameters = dict[str, Floats]  # by name, each with a row for each state
Limits = dict[str, tuple[Any, Any]]  # by parameter, the least and the greatest value
Fitter = Callable[["Emissions", Floats], "Emissions"]  # the M step, given a weight for each position and state
Clusterer = Callable[[int, Floats], Integers]  # k-means of the positions, given k and a weight for each position

# Families by name, so that a model file can name one: ours, by `spelling`, and those that users have defined.
BUILT_IN: dict[str, type["Emissions"]] = {}
DEFINED: dict[str, type["Emissions"]] = {}


class Emissions:
    """What all the states of a model emit. Subclass it to add a family:

        class Weibull(ha.Emissions):
            constraints = {"shape": "positive", "scale": "positive"}
            support = "positive"

            def log_density(self, x, shape, scale):
                return scipy.stats.weibull_min.logpdf(x, shape, scale=scale)

            def random(self, rng, shape, scale):
                return scale * rng.weibull(shape)

    That is all that a family needs. Every other method has a default, which it may replace with a faster one.

    Args:
        parameters: in the order of `constraints`, or by name. Each is (states,) or, for independent features,
            (states, features). One number serves for all the states.
        ties: for each state, the first state that shares its emissions. Tied states are trained as one.
        shared: the parameters that have one value for all the states, in training too.
        fixed: the parameters that training leaves alone.
        bounds: by parameter, the least and the greatest value that training may reach; None for no limit.
        feature_names: the columns of a table that hold the features.
    """

    name: ClassVar[str]  # in model files; by default the name of the class
    constraints: Mapping[str, str] = {}  # for each parameter, a key of `CONSTRAINTS`
    support = "real"  # a key of `SUPPORTS`

    n_states: int
    n_features: int  # the columns of a sequence: what is emitted, and then any covariates
    parameters: Parameters
    ties: tuple[int, ...]
    shared: frozenset[str] = frozenset()
    fixed: frozenset[str] = frozenset()
    bounds: Limits = {}
    covariates: tuple[str, ...] = ()  # the names of the columns that are given, and not emitted
    n_derived = 0  # the columns that `extended` adds
    response_names: tuple[str, ...] | None = None  # and of those that are emitted
    state_labels: tuple[str, ...] | None = None  # from a data frame's index, until a ModelSpec has ordered the states
    alphabet: Alphabet | None = None
    emits_symbols = False  # if so, a sequence is a 1-D array of codes
    is_by_state = False  # whether a sequence is itself a matrix of log emissions, with a column for each state
    order = 0  # how many earlier positions an emission depends on
    n_components = 1  # of a mixture

    def __init_subclass__(cls) -> None:
        is_named, cls.name = "name" in vars(cls), vars(cls).get("name", cls.__name__)
        cls.__init__ = honouring_labels(cls.__init__)  # type: ignore[method-assign]
        for what, value, known in [("support", cls.support, SUPPORTS)] + [
            (f"constraint on {key!r}", each, CONSTRAINTS) for key, each in cls.constraints.items()
        ]:
            if value not in known:
                raise InvalidModel(f"the {what} of {cls.__name__} is one of {list(known)}, not {value!r}")
        if taken := [key for key in cls.constraints if hasattr(Emissions, key) or key in Emissions.__annotations__]:
            raise InvalidModel(f"a parameter of {cls.__name__} cannot be called {taken[0]!r}, which Emissions uses")
        if not cls.__module__.startswith("hmmadapters."):
            if spelling(cls.name) in BUILT_IN:
                raise InvalidModel(f"{cls.name!r} is a built-in family, so {cls.__name__} needs another `name`")
            if "log_density" in vars(cls) and (parents := set(cls.__mro__) & set(BUILT_IN.values())):
                raise InvalidModel(
                    f"{parents.pop().__name__} has formulas that would ignore the `log_density` of {cls.__name__}; "
                    "subclass Emissions itself"
                )
            DEFINED[cls.name] = cls
        elif is_named:
            BUILT_IN[spelling(cls.name)] = cls

    def __init__(
        self,
        *values: ArrayLike,
        ties: Sequence[int] | None = None,
        shared: Iterable[str] = (),
        fixed: Iterable[str] = (),
        bounds: Mapping[str, Sequence[Any]] | None = None,
        feature_names: Sequence[str] | None = None,
        **parameters: ArrayLike,
    ) -> None:
        names = list(self.constraints)
        if not names:
            raise InvalidModel(f"{type(self).__name__} has no parameters: name them in its `constraints`")
        if len(values) > len(names) or parameters.keys() != set(names[len(values) :]):
            raise InvalidModel(f"{type(self).__name__} takes the parameters {names}, each once")
        given = dict(zip(names, values, strict=False)) | parameters
        arrays = [by_feature(np.atleast_1d(as_floats(given[key], key)), f"the values of {key!r}") for key in names]
        try:
            arrays = list(np.broadcast_arrays(*arrays))
        except ValueError:
            shapes = {key: each.shape for key, each in zip(names, arrays, strict=True)}
            raise InvalidModel(f"the parameters differ in their (states, features): {shapes}") from None
        self._set_up(dict(zip(names, arrays, strict=True)), arrays[0].shape[1], ties, feature_names, shared, fixed)
        self.bounds = checked_bounds(bounds or {}, names, self.n_responses)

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
        self.parameters = {
            key: each if each.flags.owndata and not each.flags.writeable else as_floats(each, key)
            for key, each in parameters.items()
        }
        vars(self).update(self.parameters)
        self.n_states = len(next(iter(parameters.values())))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.n_states} states and {self.n_features} features>"

    # What a new family defines. The arguments are arrays that broadcast, as those of scipy.stats do.

    def log_density(self, x: Floats, /, *args: Any, **parameters: Any) -> Floats:
        """The log density or log probability of each value."""
        raise UnsupportedModel(f"{type(self).__name__} has no `log_density` method")

    def random(self, rng: np.random.Generator, /, *args: Any, **parameters: Any) -> NDArray[Any]:
        """A random value for each element of the parameters, which all have one shape."""
        raise UnsupportedModel(f"{type(self).__name__} cannot be sampled: it has no `random` method")

    def cdf(self, x: Floats, /, *args: Any, **parameters: Any) -> Floats:
        """Optional: P(a value is at most x), for pseudo-residuals."""
        raise UnsupportedModel(f"{type(self).__name__} has no `cdf` method")

    def cdf_bounds(self, x: Floats, /, *args: Any, **parameters: Any) -> tuple[Floats, Floats]:
        """P(a value is below x), and P(it is at most x). They differ where x itself has mass."""
        upto = self.cdf(x, **parameters)
        return self.cdf(x - 1, **parameters) * (x > 0) if self.is_discrete else upto, upto

    def scores(self, x: Floats, /, *args: Any, **parameters: Any) -> Parameters:
        """Optional: the derivative of `log_density` in the link of each parameter. By default it is differenced."""
        return numerical.differenced_scores(self, x, parameters)

    def initial(self, x: Floats) -> Mapping[str, ArrayLike]:
        """Optional: rough parameters for the (positions,) values of one feature, from which `learn` starts."""
        return numerical.searched_parameters(self, x)

    def rounding_bounds(self, x: Floats) -> Limits:
        """Optional: the `bounds` that keep `learn` from making a state sharper than these values' rounding."""
        return {}

    # Structure

    @property
    def n_responses(self) -> int:
        return self.n_features - len(self.covariates)

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The name of each column of a sequence, covariates included, if they have names."""
        return None if self.response_names is None else self.response_names + self.covariates

    @property
    def numeric(self) -> "Emissions | None":
        """Our own family of numbers that these emissions equal. None for symbols, and for unknown foreign ones."""
        return self

    @property
    def trained_as(self) -> "Emissions | None":
        """The family whose priors `reestimated` applies."""
        return self

    @property
    def has_binary_tracks(self) -> bool:
        """Whether these are independent tracks of 0 and 1, for which training has faster ways."""
        return False

    @property
    def is_plain(self) -> bool:
        """Whether no parameter is shared or fixed, which closed forms assume."""
        return not self.shared and not self.fixed

    @property
    def is_elementwise(self) -> bool:
        """Whether `log_density` is the whole family: independent features, each with one value of each parameter."""
        shape = (self.n_states, self.n_responses)
        return self.numeric is self and all(each.shape == shape for each in self.parameters.values())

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

    def with_alphabet(self, alphabet: Alphabet | None) -> "Emissions":
        raise InvalidModel("an alphabet goes with a matrix of emissions")

    def _copy(self) -> Self:
        twin = copy.copy(self)
        for key in [key for key in vars(twin) if isinstance(getattr(type(twin), key, None), cached_property)]:
            delattr(twin, key)
        return twin

    def taken(self, states: Sequence[int]) -> "Emissions":
        """The emissions of these states, in this order. A state that is taken twice is tied to itself."""
        check_array_size(len(states) * max(each[0].size for each in self.parameters.values()), "the emissions")
        rows = {key: each[list(states)] for key, each in self.parameters.items()}
        return self.with_parameters(rows, first_of_each(self.ties[state] for state in states))

    def check(self, state_names: Sequence[str], check_sums: bool) -> None:
        """Raise InvalidModel for parameters that make no sense."""
        self._check_parameters(self.parameters, state_names)

    def _check_parameters(self, keys: Iterable[str], state_names: Sequence[str]) -> None:
        for key in keys:
            constraint, values = self.constraint(key), self.parameters[key]
            require(constraint.holds(values), values, self.keys[key], list(map(repr, state_names)), constraint.rule)

    # Sequences

    def encode(self, sequence: str | bytes | list[str] | NDArray[Any]) -> NDArray[Any]:
        """A checked array with a row for each position, and NaN for what is missing. Each position stands alone."""
        values = as_feature_rows(sequence, self.n_features)
        if np.ma.is_masked(values):
            values = np.ma.filled(values.astype(np.result_type(values.dtype, np.float32)), np.nan)
        values = np.asarray(values)
        self.check_values(values)
        return values

    def column_words(self, name: str) -> Sequence[str] | None:
        """The words that the codes in a column stand for, if `encode_column` reads it."""
        return None

    def encode_column(self, name: str, column: NDArray[Any]) -> NDArray[Any] | None:
        """A table's column of text as numbers, if it holds symbols or the levels of a factor; otherwise None."""
        return None

    def check_values(self, values: NDArray[Any]) -> None:
        """Raise InvalidSequence for (positions, features) values that no parameters could explain."""
        support, responses = SUPPORTS[self.support], values[:, : self.n_responses]
        self.refuse(support.excludes(responses), values, f"{support.rule}; mark a missing value with NaN or a mask")
        self._check_covariates(values)

    def _check_covariates(self, values: NDArray[Any]) -> None:
        if self.covariates and not np.isfinite(values[:, self.n_responses :].sum(dtype=np.float64)):
            is_seen = ~np.isnan(values[:, : self.n_responses]).all(1, keepdims=True)
            is_needed = is_seen & (np.arange(self.n_features) >= self.n_responses)
            self.refuse(is_needed & ~np.isfinite(values), values, "a finite number, as a covariate must be")

    def refuse(self, is_wrong: Mask, values: NDArray[Any], rule: str) -> None:
        if is_wrong.any():
            position, column = np.argwhere(is_wrong)[0].tolist()
            names = [*(self.response_names or range(self.n_responses)), *self.covariates]
            raise InvalidSequence(
                f"feature {names[column]!r} at position {position} is {values[position, column]}, not {rule}",
                position=position,
            )

    def extended(self, values: NDArray[Any], bounds: Integers | None = None) -> NDArray[Any]:
        """Encoded sequences, by default one, as a `density` reads them: with any derived columns, such as lags."""
        return values

    def arguments(self, covariates: Mapping[str, Floats]) -> dict[str, Any]:
        """What `log_density` takes beside x, as (states, features, positions or 1), given each covariate's column."""
        return {key: each[..., None] for key, each in self.parameters.items()}

    def unpacked(self, values: NDArray[Any]) -> tuple[Floats, dict[str, Any]]:
        """The (features, positions) responses in some encoded values, and the `arguments` that go with them."""
        x, given = self._columns(values)
        return x, self.arguments(given)

    def _columns(self, values: NDArray[Any]) -> tuple[Floats, dict[str, Floats]]:
        columns = np.ascontiguousarray(values.T, np.float64)
        others = columns[self.n_responses :]  # which may be missing only where the responses are
        return columns[: self.n_responses], self._given(np.where(np.isfinite(others), others, 0.0))

    def _given(self, columns: Floats) -> dict[str, Floats]:
        return dict(zip(self.covariates, columns, strict=True))

    def position_logs(self, values: NDArray[Any]) -> Floats:
        """The `log_density` of extended values, which broadcasts to (states, features, positions)."""
        x, arguments = self.unpacked(values)
        return self.log_density(x, **arguments)

    def log_density_of_links(self, x: Floats, links: Parameters, arguments: dict[str, Any]) -> Floats:
        """`log_density` in a regression, where some arguments are replaced by those that have these links."""
        return self.log_density(
            x, **arguments | {key: self.constraint(key).inverse(each) for key, each in links.items()}
        )

    def density(self) -> Density:
        """What evaluates these emissions, and gathers their sufficient statistics."""
        return numerical.Elementwise(self)

    def log_probabilities(self, values: NDArray[Any], bounds: Integers | None = None) -> Floats:
        """log P(what was seen | state), as (positions, states), for encoded values."""
        return self.density().logs(self.extended(values, bounds))

    def cumulative(self, values: NDArray[Any]) -> tuple[Floats, Floats]:
        """`cdf_bounds` of extended values, as (states, features, positions); NaN for what is missing."""
        x, arguments = self.unpacked(values)
        with np.errstate(all="ignore"):
            below, upto = self.cdf_bounds(x, **arguments)
        gaps = np.zeros((self.n_states, 1, 1)) * x
        return below + gaps, upto + gaps

    def sample(self, path: Integers, rng: np.random.Generator, covariates: Floats | None = None) -> NDArray[Any]:
        """A sequence for a path. A family with covariates needs their (positions, covariates) values."""
        if not self.covariates:  # so each state has one set of arguments
            shape = (self.n_states, self.n_responses, 1)
            by_state = {key: np.broadcast_to(each, shape)[..., 0] for key, each in self.arguments({}).items()}
            values = self.random(rng, **{key: each.take(path, 0) for key, each in by_state.items()})
            return np.reshape(values, (len(path), self.n_responses))
        room = self._room_for_sample(len(path), covariates)
        shape, positions = (self.n_states, self.n_responses, len(path)), np.arange(len(path))
        arguments = self.unpacked(self.extended(room))[1]
        along_path = {key: np.broadcast_to(each, shape)[path, :, positions] for key, each in arguments.items()}
        values = np.reshape(self.random(rng, **along_path), (len(path), self.n_responses))
        return np.hstack([values, room[:, self.n_responses :]])

    def _room_for_sample(self, length: int, covariates: Floats | None) -> Floats:
        """A sequence of these covariates, whose responses are all missing."""
        given = np.empty((length, 0)) if covariates is None else np.asarray(covariates, np.float64)
        if given.shape != (length, len(self.covariates)) or not np.isfinite(given).all():
            raise InvalidSequence(f"sampling needs the covariates {list(self.covariates)} at all {length} positions")
        return self.encode(np.hstack([np.full((length, self.n_responses), np.nan), given]))

    # Training. `statistics` are those of `density()`, which the E step returns as `counts.emissions`.

    def reestimated(self, statistics: Any, pseudocount: Any) -> "Emissions":
        """The M step, by default a numerical one. A state that was never visited keeps its parameters."""
        return numerical.maximised(self, statistics)

    def link_gradients(self, statistics: Any) -> Parameters:
        """The derivative of sum(weights * log density) in the link of each element of each parameter."""
        return numerical.link_gradients(self, statistics)

    def position_scores(self, values: NDArray[Any]) -> Parameters:
        """The terms of `link_gradients` before they are weighted, as (states, features, positions)."""
        x, arguments = self.unpacked(values)
        return self.scores(x, **arguments)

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

    def free_parameters(self) -> FreeParameters:
        """What training may change, as a vector of unconstrained numbers."""
        return FreeParameters(self)

    def n_parameters(self, states: Iterable[int] | None = None) -> int:
        """How many free parameters some states have, by default all."""
        rows, total = sorted({self.ties[state] for state in (range(self.n_states) if states is None else states)}), 0
        for key, values in self.parameters.items():
            is_free = (self.is_estimated(key) & self.constraint(key).is_free(values))[rows]
            total += int(np.count_nonzero(is_free.any(0) if key in self.shared else is_free))
        return total

    @property
    def pseudocount_shape(self) -> tuple[int, ...] | None:
        """Of the probabilities that take pseudocounts; None if there are none."""
        return None

    def log_prior(self, pseudocount: Any) -> float:
        """The log density, up to a constant, of the prior that these pseudocounts stand for."""
        return 0.0

    # Learning from scratch

    @classmethod
    def flat(cls, values: Floats, n_states: int) -> "Emissions":
        """States that are all alike, and roughly fit some (positions, features) values."""
        one = cls(**{key: CONSTRAINTS[each].default for key, each in cls.constraints.items()})  # type: ignore[arg-type]
        columns = [one.encode(column)[~np.isnan(column), 0].astype(np.float64) for column in values.T]
        starts, limits = [one.initial(each) for each in columns], [one.rounding_bounds(each) for each in columns]
        bounds = {key: np.transpose([each[key] for each in limits]) for key in limits[0]}
        rows = {
            key: np.clip([each[key] for each in starts], *bounds.get(key, (-np.inf, np.inf))) for key in one.parameters
        }
        return cls(**{key: np.tile(row, (n_states, 1)) for key, row in rows.items()}, bounds=bounds)  # type: ignore[arg-type]

    def coordinates(self, values: NDArray[Any]) -> Floats:
        """Each position as a few numbers in which distance means something; NaN where they are missing."""
        return SUPPORTS[self.support].coordinates(np.asarray(values[:, : self.n_responses], np.float64))

    @property
    def is_discrete(self) -> bool:
        return SUPPORTS[self.support].is_discrete

    def started(self, weights: Floats, fit: Fitter, cluster: Clusterer) -> "Emissions":
        """A start for EM, from a guess at each position's state."""
        return fit(self, weights)

    def is_degenerate(self, values: NDArray[Any], statistics: Any, weight: float) -> bool:
        """Whether a state's density has collapsed onto a few points, so that a high likelihood means nothing.

        `statistics` are those of these extended values, and `weight` is what one position counts for in them.
        """
        if self.is_discrete:
            return False
        if rests_on_few(statistics.visits / weight, 1.5 + len(self.parameters)):
            return True
        # Values are rounded to some step, and no state can give one step more than all of its probability.
        steps = [np.diff(np.unique(each[~np.isnan(each)])).min(initial=np.inf) for each in values.T[: self.n_responses]]
        log_steps = np.where(np.isnan(values[:, : self.n_responses]), 0.0, np.log(steps)).sum(1, keepdims=True)
        return bool(np.any(self.density().logs(values) + log_steps > self.n_responses))

    def softened(self, like: "Emissions") -> "Emissions":
        """With no parameter on its boundary, except where `like` has it there."""
        return self.with_parameters(
            {
                key: np.where(like.is_estimated(key), self.constraint(key).interior(each), each)
                for key, each in self.parameters.items()
            }
        )

    # Files and display

    @property
    def keys(self) -> dict[str, str]:
        """What each parameter is called for one state: in model files, the builder and summaries."""
        return {key: key for key in self.parameters}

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
    def from_settings(cls, parameters: Parameters, ties: Sequence[int], /, **settings: Any) -> "Emissions":
        """The inverse of `keys` and `settings`."""
        return cls(**parameters, ties=ties, **settings)  # type: ignore[arg-type]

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


def spelling(name: str) -> str:
    return name.replace(" ", "_").replace("-", "_")


def first_of_each(keys: Iterable[Hashable]) -> list[int]:
    """For each key, the index at which it first occurs: the form that ties take."""
    firsts: dict[Hashable, int] = {}
    return [firsts.setdefault(key, index) for index, key in enumerate(keys)]


def rests_on_few(visits: Floats, needed: float) -> bool:
    """Whether a state that is used at all has fewer positions than are needed to estimate a spread."""
    return bool(np.any((visits > 0.5) & (visits < needed)))
