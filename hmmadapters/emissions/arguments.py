"""Check what the constructors of families are given, and honour the labels of any data frames among it."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import wraps
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.alphabets import Alphabet
from ..core.arrays import Floats
from ..core.errors import InvalidModel, InvalidSequence
from ..core.labelled import in_order, names_in, order_of
from ..core.probabilities import as_floats

FEW_VALUES = 6  # so many, close together, are a sign of a narrow state, as a pair is not


def refuse_duration(given: Any) -> None:
    """A duration, its class, or a list of them, given where emissions belong."""
    if hasattr(given[0] if isinstance(given, list | tuple) and given else given, "stages"):
        raise InvalidModel(
            "ha.NegativeBinomial, ha.Minimum and ha.Empirical are durations, for the builder's `duration=`, and not "
            "emissions; for counts, use ha.NegativeBinomialEmissions(mean, size) or family='negative_binomial'"
        )


def by_feature(values: ArrayLike, what: str, axes: tuple[str, ...] = ("states",)) -> Floats:
    """Parameters with a last axis of features, which may be left out if there is one."""
    array = as_floats(values, what)
    if array.ndim - len(axes) not in (0, 1) or not array.size:
        raise InvalidModel(f"{what} have shape {array.shape}, not ({', '.join(axes)}) or ({', '.join(axes)}, features)")
    return array[..., None] if array.ndim == len(axes) else array


def require(valid: NDArray[np.bool_], values: Floats, what: str, owners: Sequence[str], rule: str) -> None:
    """Refuse the first of some (owners, features) parameters that is not valid."""
    if not valid.all():
        row, feature = np.argwhere(~valid)[0]
        raise InvalidModel(f"the {what} of feature {feature} in {owners[row]} is {values[row, feature]:g}, not {rule}")


def checked_ties(ties: Sequence[int] | None, parameters: Mapping[str, Floats]) -> tuple[int, ...]:
    untied = tuple(range(len(next(iter(parameters.values())))))
    if ties is None or (given := tuple(ties)) == untied:
        return untied
    in_range = len(given) == len(untied) and all(first in range(state + 1) for state, first in enumerate(given))
    if not in_range or any(given[int(first)] != first for first in given):
        raise InvalidModel("ties must give, for each state, the first state that shares its emissions")
    rows = list(map(int, given))
    if not all(np.array_equal(each, each[rows], equal_nan=True) for each in parameters.values()):
        raise InvalidModel("tied states must have the same emissions")
    return tuple(rows)


def checked_names(names: Sequence[str] | None, count: int, covariates: tuple[str, ...]) -> tuple[str, ...] | None:
    """The names of the responses. Those of the covariates may follow them."""
    if names is None:
        return None
    given = (names,) if isinstance(names, str) else tuple(names)
    given = given[:count] if given[count:] == covariates else given
    is_text = all(isinstance(name, str) and name for name in given)
    if len(given) != count or not is_text or len({*given, *covariates}) < count + len(covariates):
        others = f", and none of the covariates {list(covariates)}" if covariates else ""
        raise InvalidModel(f"feature_names must be {count} different non-empty strings{others}, not {list(given)}")
    return given


def as_feature_rows(sequence: str | bytes | list[str] | NDArray[Any], n_features: int) -> NDArray[Any]:
    if not isinstance(sequence, np.ndarray):
        raise InvalidSequence("this model emits numbers, not text")
    values = sequence[:, None] if sequence.ndim == 1 else sequence
    if values.shape[1] != n_features:
        raise InvalidSequence(f"the model has {n_features} features a position, the sequence {values.shape[1]}")
    return values


def by_state_and_feature(values: ArrayLike, what: str, n_states: int, n_features: int) -> Floats:
    """One number, (states,) or (states, features), as the last of these."""
    array = by_feature(np.atleast_1d(as_floats(values, what)), what)
    try:
        return np.broadcast_to(array, (n_states, n_features))
    except ValueError:
        raise InvalidModel(
            f"{what} have shape {array.shape}, not (states, features) = {n_states, n_features}"
        ) from None


def checked_bounds(bounds: Mapping[str, Sequence[Any]], keys: Sequence[str], n_features: int) -> dict[str, Any]:
    """Each as the least and the greatest value, for each feature."""
    checked = {}
    for key, pair in bounds.items():
        try:
            least, most = (
                np.broadcast_to(np.asarray(default if given is None else given, np.float64), n_features)
                for given, default in zip(pair, (-np.inf, np.inf), strict=True)
            )
        except (TypeError, ValueError):
            least = most = np.array(np.nan)
        if key not in keys or not np.all(least <= most):
            raise InvalidModel(
                f"bounds are (least, greatest) for some of the parameters {list(keys)}, not {key!r}: {pair!r:.80}"
            )
        checked[key] = least, most
    return checked


def rounding_variance(seen: Floats) -> float:
    """The variance of rounding to the smallest step between some values."""
    steps = np.diff(np.unique(seen))
    return float(max(min(steps.min() ** 2 / 12, seen.var()), 1e-300)) if len(steps) else 1e-6


def honouring_labels(constructor: Callable[..., None]) -> Callable[..., None]:
    """Let a constructor take frames with a row for each state, and a column for each feature or symbol.

    They are aligned with one another. The family keeps their labels, as `state_labels` and its feature names.
    """

    @wraps(constructor)
    def construct(family: Any, *args: Any, **options: Any) -> None:
        if not (frames := [each for each in (*args, *options.values()) if hasattr(each, "to_numpy")]):
            return constructor(family, *args, **options)
        states, columns = names_in(frames, "index"), names_in(frames, "columns")
        if family.emits_symbols:
            alphabet = args[1] if len(args) > 1 else options.get("alphabet")
            columns = _symbols(frames[0], alphabet)
            if alphabet is None and columns and not all(map(str.isdecimal, columns)):
                letters = Alphabet(columns)
                args, options = (
                    (args, options | {"alphabet": letters})
                    if len(args) < 2
                    else ((args[0], letters, *args[2:]), options)
                )
        elif columns and options.get("feature_names") is not None:
            columns = tuple(options["feature_names"])

        def aligned(value: Any) -> Any:
            rows = in_order(value, "index", states, "the emissions")
            return in_order(rows, "columns", columns, "the emissions")

        constructor(family, *map(aligned, args), **{key: aligned(each) for key, each in options.items()})
        family.state_labels = states
        if columns and not family.emits_symbols and family.n_components == 1 and family.response_names is None:
            family.response_names = columns

    return construct


def _symbols(frame: Any, alphabet: Alphabet | None) -> tuple[str, ...] | None:
    """The order that the columns must take. Without an alphabet, numbers stand for symbols in rising order."""
    if alphabet is not None:
        return Alphabet.of(alphabet).symbols
    labels = names_in([frame], "columns")
    return tuple(sorted(labels, key=int)) if labels and all(map(str.isdecimal, labels)) else labels


def in_state_order(family: Any, state_names: Sequence[str]) -> Any:
    """A family without `state_labels`, whose states are in the order of these names."""
    if family.state_labels is None:
        return family
    ordered = copy(family.taken(order_of(family.state_labels, state_names, "the rows of the emissions")))
    ordered.state_labels = None
    return ordered
