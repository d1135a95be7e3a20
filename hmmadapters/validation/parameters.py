"""A model's parameters by name, and their update from expected counts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import hmmreference as reference
from hmmreference import densities, numeric

from ..core.arrays import Floats, Integers
from ..core.errors import InputError
from ..core.probabilities import normalised
from ..emissions.base import DEFINED, Emissions
from ..emissions.entries import description_of, entries_of
from ..emissions.symbols import as_symbols
from ..spec.model import ModelSpec

Parameters = dict[str, Floats]  # by part: start, transitions, ends, and "emissions" or the family's own parameters
CHAIN_PARTS = ("start", "transitions", "ends")
_MOST_SLOW_VALUES = 60_000  # for twins that take a value and a state at a time


def parameters_of(spec: ModelSpec) -> Parameters:
    parts = {"start": spec.start, "transitions": spec.transitions} if spec.is_plain else {}
    if symbols := as_symbols(spec.emissions):
        parts["emissions"] = symbols.probabilities
    elif family := spec.emissions.numeric:
        parts |= {part: family.parameters[key] for part, key in keys_of(family).items()}
    return parts if spec.ends is None else {**parts, "ends": spec.ends}


def with_parts(spec: ModelSpec, parts: Parameters) -> ModelSpec:
    """The inverse of `parameters_of`, for any of the parts. A model from the builder keeps only its compiled states."""
    changes: dict[str, Any] = {part: parts[part] for part in CHAIN_PARTS if part in parts}
    if "emissions" in parts:
        changes["emissions"] = spec.emissions.with_parameters({"probabilities": parts["emissions"]})
    elif (family := spec.emissions.numeric) and parts.keys() & (keys := keys_of(family)).keys():
        changes["emissions"] = family.with_parameters({key: parts[part] for part, key in keys.items() if part in parts})
    return spec.replace(**changes, drawing=None)


def reordered(part: str, values: Floats, order: Integers) -> Floats:
    """New state i is old state `order[i]`."""
    return values[np.ix_(order, order)] if part == "transitions" else values[order]


def closest_order(found: Floats, expected: Floats) -> Integers:
    """For each column of `expected`, the column of `found` that matches it, by the Hungarian method."""
    from scipy.optimize import linear_sum_assignment

    found, expected = (np.nan_to_num(each).clip(-1e100, 1e100) for each in (found, expected))
    return linear_sum_assignment(np.array([np.abs(found - column[:, None]).sum(0) for column in expected.T]))[1]


def keys_of(family: Emissions) -> dict[str, str]:
    """The family's name for each part of a claim."""
    return {part_named(key): key for key in family.parameters}


def part_named(key: str) -> str:
    return "variances" if key == "covariances" else key


def _is_plain(family: Emissions) -> bool:
    return not (family.covariates or family.shared or family.fixed)


def reference_log_emissions(family: Emissions, sequences: Sequence[Floats]) -> Floats | None:
    """None for a family that the reference does not know, such as a user's own, or would take too long over."""
    if (twin := numeric.LOG_EMISSIONS.get(family.name)) and not family.covariates:
        return twin(*family.parameters.values(), np.concatenate(sequences))
    if family.name in DEFINED or sum(each.size for each in sequences) * family.n_states > _MOST_SLOW_VALUES:
        return None
    try:
        description, states = description_of(family), entries_of(family)
    except InputError:  # it cannot be described
        return None
    if not densities.is_known(description):
        return None
    names = [*(family.response_names or range(family.n_responses)), *family.covariates]
    columns = (dict(zip(names, each.T, strict=True)) for each in sequences)
    return np.concatenate([densities.log_emissions(description, states, each, family.n_responses) for each in columns])


def has_closed_form(family: Emissions) -> bool:
    """Whether the reference has the family's M step. Any other is found by an optimiser, and is less exact."""
    return family.name in numeric.M_STEPS and _is_plain(family)


def updated_family(
    old: Emissions, values: Floats, bounds: Integers, posteriors: Floats, pseudocount: float
) -> Emissions:
    if not has_closed_form(old):
        return old.reestimated(old.density().statistics(old.extended(values, bounds), posteriors), pseudocount)
    ties = np.array(old.ties)
    pooled = posteriors @ (ties[:, None] == ties)  # each state counts what all that are tied to it emit
    prior = numeric.Prior(pseudocount, getattr(old, "min_variance", 0.0))
    new = numeric.M_STEPS[old.name](old.parameters, values, pooled, prior)
    return old.with_parameters({key: rows[ties] for key, rows in new.items()})


def summed(counts: list[reference.Counts]) -> Parameters:
    """The chain's counts over all sequences, and each state's visits."""
    parts = {name: np.sum([getattr(each, name) for each in counts], 0) for name in CHAIN_PARTS}
    return parts | {"visits": np.sum([each.posteriors.sum(0) for each in counts], 0)}


def from_counts(old: Parameters, counts: Parameters, pseudocount: float, lifts_zeros: bool = False) -> Parameters:
    """The chain, and any table of symbols. Zeros and unvisited states get the pseudocount only if `lifts_zeros`."""
    parts = [part for part in (*CHAIN_PARTS, "emissions") if part in old]
    is_visited = counts["visits"] > 0
    takes = {part: ((old[part] > 0).T & (is_visited | (part == "start"))).T | lifts_zeros for part in parts}
    weights = {part: counts[part] + pseudocount * takes[part] for part in parts}
    return {part: normalised(weights[part], row_totals(part, weights, "ends" in old), old[part]) for part in parts}


def row_totals(part: str, parts: Parameters, has_ends: bool) -> Floats:
    """For each cell of a part, the sum of the row that it is normalised with."""
    if part not in ("transitions", "ends"):
        return parts[part].sum(-1, keepdims=True)
    totals = parts["transitions"].sum(1) + (parts["ends"] if has_ends else 0.0)
    return totals if part == "ends" else totals[:, None]
