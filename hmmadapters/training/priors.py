"""Dirichlet priors, as the pseudocounts that they add: a concentration less one."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..core.errors import InputError, check_amount
from ..emissions.parameters import is_zero, weighted_logs
from ..spec.model import ModelSpec


class Pseudocounts(NamedTuple):
    """For each part a number, or an array shaped as its probabilities. Transitions go in the order of the edges.

    For a model from the builder, an array has a number for each edge of its graph.
    """

    start: Any = 0.0
    transitions: Any = 0.0
    ends: Any = 0.0
    emissions: Any = 0.0

    @staticmethod
    def of(given: Any, spec: ModelSpec) -> "Pseudocounts":
        """From one number for every part, or a mapping from some of the parts to numbers, arrays or numbers by name."""
        if isinstance(given, Pseudocounts):
            return given
        if not isinstance(given, Mapping):
            check_amount("pseudocount", given, "; give arrays by part, as in pseudocount={'start': [1, 5]}")
            return Pseudocounts(*[float(given)] * 4)
        if unknown := [part for part in given if part not in Pseudocounts._fields]:
            raise InputError(f"pseudocount has no part {unknown[0]!r}; the parts are {list(Pseudocounts._fields)}")
        return Pseudocounts(**{part: _checked(part, value, spec) for part, value in given.items()})

    def log_prior(self, spec: ModelSpec) -> float:
        """The log density up to a constant: pseudocount x log probability, summed over what training may change."""
        if all(map(is_zero, self)):
            return 0.0
        if spec.drawing is not None:
            total = spec.drawing.log_prior(spec, self._asdict())
        else:
            total = 0.0 if "start" in spec.frozen or spec.start_model else weighted_logs(self.start, spec.start)
            if "transitions" not in spec.frozen and spec.transition_model.is_fixed:
                total += weighted_logs(self.transitions, spec.edges.probabilities)
                if spec.ends is not None and "ends" not in spec.frozen:
                    total += weighted_logs(self.ends, spec.ends)
        is_in_drawing = spec.drawing is not None and spec.emissions.emits_symbols
        if "emissions" not in spec.frozen and not is_in_drawing and (family := spec.emissions.trained_as):
            total += family.log_prior(self.emissions)
        return float(total)


def _checked(part: str, value: Any, spec: ModelSpec) -> Any:
    name, family = f"pseudocount[{part!r}]", spec.emissions.trained_as
    emission_shape = None if family is None else family.pseudocount_shape
    if isinstance(value, Mapping) and part != "emissions":
        edges = _named_edges(name, part, value)
        if spec.drawing is not None:
            return spec.drawing.by_edge(edges)
        value = _by_state(name, part, edges, spec)
    try:
        array = np.array(value, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a number, or numbers in rows of equal length") from None
    if not np.all((array >= 0) & (array < np.inf)):
        raise InputError(f"{name} must be finite and at least 0")
    if part == "emissions" and emission_shape is None and array.any():
        raise InputError(f"{name} needs symbols, Bernoulli tracks or mixture weights, which this model does not have")
    is_modelled = {"start": spec.start_model is not None, "transitions": not spec.transition_model.is_fixed}
    if is_modelled.get(part) and array.any():
        raise InputError(f"{name} needs plain probabilities, which this model does not have there")
    if not array.ndim or not array.any():
        return float(array.max(initial=0.0))
    if spec.drawing is not None:
        raise InputError(f"{name} must be one number for a drawn model, or go by name, and not an array")
    shape = emission_shape if part == "emissions" and emission_shape is not None else (spec.n_states,)
    shape *= 2 if part == "transitions" else 1
    if part == "emissions" and shape[1:] == (1,) and array.shape == shape[:1]:
        array = array[:, None]  # one feature, whose axis may be left out
    try:
        array = np.broadcast_to(array, shape)
    except ValueError:
        raise InputError(f"{name} has shape {array.shape}, but the model needs {shape}") from None
    if part == "emissions" and not np.array_equal(array, array[list(family.ties)]):  # type: ignore[union-attr]
        raise InputError(f"{name} differs between states whose emissions are tied")
    return array[spec.edges.sources, spec.edges.targets] if part == "transitions" else array


def _named_edges(name: str, part: str, given: Mapping[Any, Any]) -> dict[tuple[str, str], float]:
    """From pseudocounts by (source, target) for transitions, and by state for the start and the ends."""
    edges = {}
    for key, amount in given.items():
        check_amount(f"{name}[{key!r}]", amount)
        pair = {"start": ("begin", key), "ends": (key, "end")}.get(part, key)
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise InputError(f"{name} goes by (source, target), as in {{('a', 'b'): 2}}, not by {key!r}")
        if part == "transitions" and (pair[0] == "begin" or pair[1] == "end"):
            raise InputError(f"the pseudocount of {pair!r} goes under 'start' or 'ends', by the state's name")
        edges[pair] = float(amount)
    return edges


def _by_state(name: str, part: str, edges: Mapping[tuple[str, str], float], spec: ModelSpec) -> Floats:
    indices = {state: index for index, state in enumerate(spec.state_names)}
    array = np.zeros((spec.n_states,) * (2 if part == "transitions" else 1))
    for (source, target), amount in edges.items():
        states = {"start": [target], "ends": [source]}.get(part, [source, target])
        if unknown := [state for state in states if state not in indices]:
            raise InputError(f"{name} names {unknown[0]!r}, which is not a state")
        array[tuple(indices[state] for state in states)] = amount
    return array
