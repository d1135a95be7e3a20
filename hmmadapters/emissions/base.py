"""The contract between a family of emissions and the rest of the package."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.alphabets import Alphabet
from ..core.arrays import Floats, Integers
from ..core.errors import InvalidModel, UnsupportedModel
from ..core.limits import check_array_size
from ..core.probabilities import as_floats
from . import numerical
from .arguments import by_feature, checked_bounds, honouring_labels, rounding_variance
from .columns import SUPPORTS
from .constraints import CONSTRAINTS
from .density import Density
from .parameters import FreeParameters, Limits, Parameters, Parametrised, first_of_each

if TYPE_CHECKING:
    from ..engine import Observations

Fitter = Callable[[Any, Floats], Any]  # a family's M step, given a weight for each position and state
Clusterer = Callable[[int, Floats], Integers]  # k-means of the positions, given k and a weight for each position

_AT_CEILING, _PAST_CEILING = 0.4, 3.0  # nats above `log_ceiling`; a state that the M step holds back stays at 0.5

# Families by name, so that a model file can name one: ours, by `spelling`, and those that users have defined.
BUILT_IN: dict[str, type["Emissions"]] = {}
DEFINED: dict[str, type["Emissions"]] = {}


class Emissions(numerical.Univariate):
    """What all the states of a model emit. Subclass it to add a family:

        class Weibull(ha.Emissions):
            constraints = {"shape": "positive", "scale": "positive"}
            support = "positive"

            def log_density(self, x, shape, scale):
                return scipy.stats.weibull_min.logpdf(x, shape, scale=scale)

            def random(self, rng, shape, scale):
                return scale * rng.weibull(shape)

    That is all that a family needs. Every other method has a default, which it may replace with a faster one: here,
    and in `parameters.py` and `columns.py`.

    Args:
        parameters: in the order of `constraints`, or by name. Each is (states,) or, for independent features,
            (states, features). One number serves for all the states.
        ties: for each state, the first state that shares its emissions. Tied states are trained as one.
        shared: the parameters that have one value for all the states, in training too.
        fixed: the parameters that training leaves alone.
        bounds: by parameter, the least and the greatest value that training may reach; None for no limit.
        feature_names: the columns of a table that hold the features.
    """

    alphabet: Alphabet | None = None
    emits_symbols = False  # if so, a sequence is a 1-D array of codes
    log_table: Any = None  # for symbols, the (`n_rows`, states) logs that a code and its context look up
    n_rows = 0  # their statistics are a total for each row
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
        if taken := [key for key in cls.constraints if hasattr(Emissions, key) or key in Parametrised.__annotations__]:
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

    def scores(self, x: Floats, /, *args: Any, **parameters: Any) -> Parameters:
        """Optional: the derivative of `log_density` in the link of each parameter. By default it is differenced."""
        return numerical.differenced_scores(self, x, parameters)

    def initial(self, x: Floats) -> Mapping[str, ArrayLike]:
        """Optional: rough parameters for the (positions,) values of one feature, from which `learn` starts."""
        return numerical.searched_parameters(self, x)

    def rounding_bounds(self, x: Floats) -> Limits:
        """Optional: the `bounds` that keep `learn` from making a state sharper than these values' rounding."""
        return {}

    # What kind of emissions these are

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
    def is_elementwise(self) -> bool:
        """Whether `log_density` is the whole family: independent features, each with one value of each parameter."""
        shape = (self.n_states, self.n_responses)
        return self.numeric is self and all(each.shape == shape for each in self.parameters.values())

    def with_alphabet(self, alphabet: Alphabet | None) -> "Emissions":
        raise InvalidModel("an alphabet goes with a matrix of emissions")

    def taken(self, states: Sequence[int]) -> "Emissions":
        """The emissions of these states, in this order. A state that is taken twice is tied to itself."""
        check_array_size(len(states) * max(each[0].size for each in self.parameters.values()), "the emissions")
        rows = {key: each[list(states)] for key, each in self.parameters.items()}
        return self.with_parameters(rows, first_of_each(self.ties[state] for state in states))

    # Evaluating and sampling

    def density(self) -> Density:
        """What evaluates these emissions, and gathers their sufficient statistics."""
        return numerical.Elementwise(self)

    def log_probabilities(self, values: NDArray[Any], bounds: Integers | None = None) -> Floats:
        """log P(what was seen | state), as (positions, states), for encoded values."""
        return self.density().logs(self.extended(values, bounds))

    def observations(self, values: NDArray[Any], bounds: Integers) -> "Observations":
        """Sequences laid end to end, as the engine reads them where there is no `numeric` family to give a density."""
        from ..engine import MatrixObservations  # which loads Numba

        return MatrixObservations(lambda start, stop: self.log_probabilities(values[start:stop]), bounds, self.n_states)

    def position_logs(self, values: NDArray[Any]) -> Floats:
        """The `log_density` of extended values, which broadcasts to (states, features, positions)."""
        x, arguments = self.unpacked(values)
        return self.log_density(x, **arguments)

    def log_density_of_links(self, x: Floats, links: Parameters, arguments: dict[str, Any]) -> Floats:
        """`log_density` in a regression, where some arguments are replaced by those that have these links."""
        return self.log_density(
            x, **arguments | {key: self.constraint(key).inverse(each) for key, each in links.items()}
        )

    def cdf_bounds(self, x: Floats, /, *args: Any, **parameters: Any) -> tuple[Floats, Floats]:
        """P(a value is below x), and P(it is at most x). They differ where x itself has mass."""
        upto = self.cdf(x, **parameters)
        return self.cdf(x - 1, **parameters) * (x > 0) if self.is_discrete else upto, upto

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

    def free_parameters(self) -> FreeParameters:
        """What training may change, as a vector of unconstrained numbers."""
        return FreeParameters(self)

    @property
    def pseudocount_shape(self) -> tuple[int, ...] | None:
        """Of the probabilities that take pseudocounts; None if there are none."""
        return None

    def log_prior(self, pseudocount: Any) -> float:
        """The log density, up to a constant, of the prior that these pseudocounts stand for."""
        return 0.0

    # Learning from scratch

    @classmethod
    def flat(cls, values: Floats, n_states: int) -> Any:
        """States that are all alike, and roughly fit some (positions, features) values."""
        make: Any = cls
        one = make(**{key: CONSTRAINTS[each].default for key, each in cls.constraints.items()})
        starts = [one.initial(one.encode(column)[~np.isnan(column), 0].astype(np.float64)) for column in values.T]
        return make(**{key: np.tile([each[key] for each in starts], (n_states, 1)) for key in one.parameters})

    def bounded(self, values: NDArray[Any]) -> Self:
        """A copy that training keeps from collapsing onto one of these values, where its likelihood has no maximum.

        It has the family's `rounding_bounds` or, if there are none, a `log_ceiling`.
        """
        if self.is_discrete:
            return self
        twin, limits = self._copy(), list(map(self.rounding_bounds, self._measurements(values)))
        bounds = {key: tuple(np.transpose([each[key] for each in limits])) for key in limits[0]}
        twin.bounds = checked_bounds(bounds, list(self.parameters), self.n_responses) | self.bounds
        twin.log_ceiling = None if bounds else self._rounding_ceiling(values)
        free = [key for key in bounds if key not in self.fixed]
        return twin.with_parameters({key: np.clip(self.parameters[key], *twin.bounds[key]) for key in free})

    def _measurements(self, values: NDArray[Any]) -> list[Floats]:
        """For each feature, the values that come from the density. One that has none gets a stand-in."""
        columns = np.asarray(self.without_mass(values)[:, : self.n_responses], np.float64).T
        return [each[~np.isnan(each)] if not np.isnan(each).all() else np.array([0.5]) for each in columns]

    def _rounding_ceiling(self, values: NDArray[Any]) -> Floats:
        """For each feature, the peak log density of a Gaussian that is as narrow as the values' rounding."""
        return -0.5 * np.log([2 * np.pi * rounding_variance(each) for each in self._measurements(values)])

    def coordinates(self, values: NDArray[Any]) -> Floats:
        """Each position as a few numbers in which distance means something; NaN where they are missing."""
        return SUPPORTS[self.support].coordinates(np.asarray(values[:, : self.n_responses], np.float64))

    def categories(self, values: NDArray[Any]) -> Integers | None:
        """For values that have no distance: a number for each position, the same for like ones, and -1 for unknown."""
        return None

    def started(self, weights: Floats, fit: Fitter, cluster: Clusterer) -> Any:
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
        return self.log_ceiling is not None and bool(numerical.excess(self, values).max() > _AT_CEILING)

    def refuse_collapse(self, values: NDArray[Any]) -> None:
        """Raise InvalidModel if training passed the `log_ceiling`, which only the numerical M step keeps to."""
        if self.log_ceiling is not None and (excess := numerical.excess(self, values)).max() > _PAST_CEILING:
            state, feature, position = np.unravel_index(excess.argmax(), excess.shape)
            raise InvalidModel(
                f"state {state} has collapsed onto the value {values[position, feature]:g}, where the likelihood has "
                "no maximum; give the family `bounds`, or a point mass at that value, or use fewer states"
            )

    def softened(self, like: Parametrised) -> Self:
        """With no parameter on its boundary, except where `like` has it there."""
        return self.with_parameters(
            {
                key: np.where(like.is_estimated(key), self.constraint(key).interior(each), each)
                for key, each in self.parameters.items()
            }
        )


def rests_on_few(visits: Floats, needed: float) -> bool:
    """Whether a state that is used at all has fewer positions than are needed to estimate a spread."""
    return bool(np.any((visits > 0.5) & (visits < needed)))


def spelling(name: str) -> str:
    return name.replace(" ", "_").replace("-", "_")
