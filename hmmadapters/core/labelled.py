"""Honour the labels of data frames and series among a model's arguments, without importing pandas."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

from .errors import InvalidModel

Axis: TypeAlias = Literal["index", "columns"]


def labels_of(value: Any, axis: Axis) -> tuple[str, ...] | None:
    """None for an array, and for the 0, 1, 2 ... that pandas supplies where there are no labels."""
    if not hasattr(value, "to_numpy") or (labels := getattr(value, axis, None)) is None:
        return None
    return None if list(labels) == list(range(len(labels))) else tuple(map(str, labels))


def names_in(values: Sequence[Any], axis: Axis) -> tuple[str, ...] | None:
    """The labels of the first of these that has any."""
    return next(filter(None, (labels_of(each, axis) for each in values)), None)


def order_of(labels: Sequence[str], names: Sequence[str], what: str) -> list[int]:
    """Where each name is among the labels."""
    places = {label: place for place, label in enumerate(labels)}
    if len(places) < len(labels) or places.keys() != set(names):
        raise InvalidModel(
            f"{what} are labelled {list(labels)!s:.200}, not {list(names)!s:.200}; "
            "relabel them, or pass .to_numpy() to go by their order"
        )
    return [places[name] for name in names]


def in_order(value: Any, axis: Axis, names: Sequence[str] | None, what: str) -> Any:
    """A frame or series with an axis in the order of `names`. Anything without labels is returned as it is."""
    if names is None or (labels := labels_of(value, axis)) is None:
        return value
    order = order_of(labels, names, f"the {'rows' if axis == 'index' else axis} of {what}")
    return value.take(order, axis=axis) if hasattr(value, "take") else value[:, order]


def by_state(given: Any, effects: Any, what: str) -> tuple[tuple[str, ...] | None, Any, Any]:
    """The states that label a square frame or a series; and it and its `effects` with every axis in their order."""
    names = names_in([given], "index") or names_in([given], "columns")

    def aligned(value: Any) -> Any:
        return in_order(in_order(value, "index", names, what), "columns", names, what)

    if names is not None and isinstance(effects, Mapping):
        effects = {term: aligned(each) for term, each in effects.items()}
    return names, aligned(given), effects
