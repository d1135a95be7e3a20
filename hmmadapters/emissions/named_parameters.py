"""Numeric emissions as the builder and model files give them: a family's name, and each state's parameters by name."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from ..core.errors import InvalidModel
from ..core.probabilities import as_floats
from .gaussians import GaussianEmissions, GaussianMixtureEmissions
from .numeric import NumericEmissions
from .tracks import BernoulliEmissions, PoissonEmissions

Numbers: TypeAlias = float | list[float | list[float | list[float]]]

# For each family, the keys of a state's emissions, in the order of the constructor's arguments.
_KEYS: dict[type[Any], tuple[str, ...]] = {
    GaussianEmissions: ("mean", "variance"),
    GaussianMixtureEmissions: ("weights", "means", "variances"),
    PoissonEmissions: ("rate",),
    BernoulliEmissions: ("probability",),
}
_FAMILIES = {family.name: family for family in _KEYS}


def _keys(family: type[Any], is_full: bool) -> list[str]:
    return [key.replace("variance", "covariance") if is_full else key for key in _KEYS[family]]


def family_with_keys(keys: Iterable[Any]) -> str | None:
    """The name of the family whose first parameter is among these."""
    return next((family.name for family, own in _KEYS.items() if own[0] in keys), None)


def numeric_entries(family: NumericEmissions) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """What goes in the header, and each state's emissions."""
    header: dict[str, Any] = {"family": family.name}
    normals = family.components if isinstance(family, GaussianMixtureEmissions) else family
    if isinstance(normals, GaussianEmissions) and (normals.min_variance != normals.default_min_variance).any():
        header["min_variance"] = normals.min_variance.tolist()
    keys = _keys(_FAMILIES[family.name], getattr(family, "is_full", False))
    arrays = [each.tolist() for each in family.parameters.values()]
    return header, [dict(zip(keys, state, strict=True)) for state in zip(*arrays, strict=True)]


def numeric_family(
    name: str, entries: Sequence[Any], state_names: Sequence[str], ties: list[int], min_variance: Any
) -> NumericEmissions:
    """`entries` holds each state's emissions, with ties already followed."""
    if name not in _FAMILIES:
        raise InvalidModel(f"the family is one of {list(_FAMILIES)}, not {name!r}")
    family = _FAMILIES[name]
    is_full = isinstance(entries[0], dict) and any(key.startswith("covariance") for key in entries[0])
    keys = _keys(family, is_full)
    for state, entry in zip(state_names, entries, strict=True):
        if not isinstance(entry, dict) or entry.keys() != set(keys):
            raise InvalidModel(f"the {name} emissions of {state!r} need the keys {keys}, and no others")
    result = family(
        *(_stacked(key, entries, state_names) for key in keys),
        ties=ties,
        **({} if min_variance is None else {"min_variance": min_variance}),
    )
    if result.n_features > 1 and getattr(result, "is_full", False) != is_full:
        raise InvalidModel(f"{keys[-1]!r} must hold {'matrices' if is_full else 'one number for each feature'}")
    return result


def _stacked(key: str, entries: Sequence[Any], state_names: Sequence[str]) -> Any:
    arrays = [as_floats(entry[key], f"{key!r} of {state!r}") for state, entry in zip(state_names, entries, strict=True)]
    for state, array in zip(state_names, arrays, strict=True):
        if array.shape != arrays[0].shape:
            raise InvalidModel(f"{key!r} has shape {array.shape} in {state!r}, {arrays[0].shape} in {state_names[0]!r}")
    return np.array(arrays)
