"""A model's parameters by name, and their update from expected counts."""

from typing import Any

import numpy as np

import hmmreference as reference

from ..core.arrays import Floats, Integers
from ..core.probabilities import normalised
from ..emissions.base import Emissions
from ..emissions.symbols import as_symbols
from ..spec.model import ModelSpec

Parameters = dict[str, Floats]  # by part: start, transitions, ends, and "emissions" or the family's own parameters
CHAIN_PARTS = ("start", "transitions", "ends")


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
