"""What every verb does first."""

from typing import Any

from ..adapters import to_spec
from ..core.constraints import constrain
from ..core.sequences import Batch, encode
from ..core.spec import ModelSpec
from ..core.varying import with_transitions


def read(model: Any, sequences: Any, labels: Any = None, transitions: Any = None) -> tuple[ModelSpec, Batch]:
    spec = to_spec(model)
    batch = constrain(encode(sequences, spec.emissions), spec, labels)
    if transitions is None:
        return spec, batch
    batch = with_transitions(batch, spec, transitions)
    return spec if spec.drawing is None else spec.replace(drawing=None), batch  # its silent routes are replaced too
