"""Gene models are named tuples of arrays, numbers and more named tuples. These are their forms in a file."""

from typing import Any, get_args, get_type_hints

import numpy as np

from ...core.errors import InvalidModel
from ...core.probabilities import as_floats

_LARGEST = 500.0  # of log-odds and weights: exp of more would overflow


def as_document(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        return {name: as_document(field) for name, field in value._asdict().items()}
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def from_document(document: Any, kind: Any, name: str = "parameters") -> Any:
    if type(None) in get_args(kind):
        return None if document is None else from_document(document, get_args(kind)[0], name)
    if hasattr(kind, "_fields"):
        needed = set(kind._fields) - set(kind._field_defaults)
        if not isinstance(document, dict) or not needed <= set(document) <= set(kind._fields):
            raise InvalidModel(f"{name!r} must have the fields {', '.join(kind._fields)}")
        kinds = get_type_hints(kind)
        return kind(**{field: from_document(value, kinds[field], field) for field, value in document.items()})
    if kind in (int, float, str):
        if type(document) is not kind:
            raise InvalidModel(f"{name!r} must be of the type {kind.__name__}")
        return document
    return as_floats(document, repr(name))


def check_shapes(model: Any, **shapes: tuple[int, ...]) -> None:
    for name, shape in shapes.items():
        if (array := getattr(model, name)) is not None and (array.shape != shape or not (abs(array) < _LARGEST).all()):
            raise InvalidModel(f"{name!r} must have the shape {shape}, and numbers within {_LARGEST:g} of zero")
