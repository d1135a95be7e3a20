"""What every verb does first."""

from typing import Any

from ..adapters import to_spec
from ..core.sequences import Batch, encode
from ..core.spec import ModelSpec


def read(model: Any, sequences: Any) -> tuple[ModelSpec, Batch]:
    spec = to_spec(model)
    return spec, encode(sequences, spec.emissions)
