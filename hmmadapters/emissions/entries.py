"""Families as the builder and model files give them: a description, and each state's parameters by name."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..core.errors import InputError, InvalidModel, UnsupportedModel
from ..core.probabilities import as_floats
from .base import BUILT_IN, DEFINED, Emissions, Parameters, spelling

Description = dict[str, Any]  # "name", and the family's `settings`


def family_named(name: Any) -> type[Emissions]:
    """A built-in family, or a subclass that has been defined in this process. Nothing is ever imported."""
    if isinstance(name, str):
        if name in DEFINED:
            return DEFINED[name]
        if spelling(name) in BUILT_IN:
            return BUILT_IN[spelling(name)]
    raise InvalidModel(
        f"the family is one of {list(BUILT_IN)}, not {name!r}; for one of your own, define or import its class first"
    )


def description_of(emissions: Emissions) -> Description:
    found = family_named(emissions.name)
    if found.__qualname__ != type(emissions).__qualname__:  # a notebook may have defined the same class again
        raise UnsupportedModel(
            f"{type(emissions).__name__} and {found.__name__} are both named {emissions.name!r}: rename one"
        )
    return {"name": emissions.name, **emissions.settings()}


def entries_of(emissions: Emissions) -> list[dict[str, Any]]:
    """Each state's parameters, as JSON values."""
    emissions.check_storable()
    keys, arrays = [emissions.keys[key] for key in emissions.parameters], emissions.parameters.values()
    return [dict(zip(keys, state, strict=True)) for state in zip(*(each.tolist() for each in arrays), strict=True)]


def from_description(description: Mapping[str, Any], parameters: Parameters, ties: Sequence[int]) -> Emissions:
    """`parameters` go by their `keys`."""
    family = family_named(description.get("name"))
    settings = {key: value for key, value in description.items() if key != "name"}
    try:
        return family.from_settings(parameters, ties, **settings)
    except InputError:
        raise
    except KeyError as error:
        raise InvalidModel(f"the {family.name} emissions need the key {error.args[0]!r}") from None
    except (TypeError, ValueError, AttributeError, IndexError) as error:
        raise InvalidModel(f"the {family.name} family cannot have the settings {settings!r:.200}: {error}") from None


def from_entries(
    description: Mapping[str, Any], entries: Sequence[Any], state_names: Sequence[str], ties: Sequence[int]
) -> Emissions:
    """`entries` holds each state's emissions, with ties already followed."""
    for state, entry in zip(state_names, entries, strict=True):
        if not isinstance(entry, Mapping) or not entry:
            raise InvalidModel(f"the emissions of {state!r} must be the parameters of the family, by name")
    first = {key: as_floats([value], f"{key!r} of {state_names[0]!r}") for key, value in entries[0].items()}
    try:
        keys = list(from_description(description, first, [0]).keys.values())
    except InvalidModel as error:
        raise InvalidModel(f"in {state_names[0]!r}: {error}") from None
    for state, entry in zip(state_names, entries, strict=True):
        if entry.keys() != set(keys):
            raise InvalidModel(f"the {description['name']} emissions of {state!r} need the keys {keys}, and no others")
    return from_description(description, {key: _by_state(key, entries, state_names) for key in keys}, ties)


def stacked(families: Sequence[Emissions], ties: Sequence[int], like: Emissions | None = None) -> Emissions | None:
    """Emissions of one state each as one family; None unless they differ only in their parameters and floors.

    `like` is the family that they were all taken from, if that is known.
    """

    def without_floors(settings: Any) -> Any:
        if not isinstance(settings, dict):
            return settings
        return {key: without_floors(value) for key, value in settings.items() if key != "min_variance"}

    def kind(family: Emissions) -> Any:
        shapes = {key: each.shape for key, each in family.parameters.items()}
        return type(family), without_floors(family.settings()), family.feature_names, shapes

    if like is None and any(kind(each) != kind(families[0]) for each in families[1:]):
        return None
    whole = like or min(families, key=lambda family: sum(least.sum() for least, _ in family.limits().values()))
    rows = {key: np.concatenate([each.parameters[key] for each in families]) for key in whole.parameters}
    is_parted = any((rows[key] != rows[key][0]).any() for key in whole.shared)
    return None if is_parted else whole.with_parameters(rows, ties)


def family_with_keys(keys: Iterable[Any]) -> str | None:
    """The family that the builder takes these parameters for, if it is given none."""
    firsts = {"mean": "gaussian", "weights": "gaussian mixture", "rate": "poisson", "probability": "bernoulli"}
    return next((name for key, name in firsts.items() if key in keys), None)


def _by_state(key: str, entries: Sequence[Any], state_names: Sequence[str]) -> Any:
    arrays = [as_floats(entry[key], f"{key!r} of {state!r}") for state, entry in zip(state_names, entries, strict=True)]
    for state, array in zip(state_names, arrays, strict=True):
        if array.shape != arrays[0].shape:
            raise InvalidModel(f"{key!r} has shape {array.shape} in {state!r}, {arrays[0].shape} in {state_names[0]!r}")
    return np.array(arrays)
