"""What every verb does first."""

from typing import Any

from ..adapters import to_spec
from ..core.errors import InputError
from ..core.probabilities import warn_if_probabilities
from ..emissions.base import GivenLogEmissions
from ..engine import gpu
from ..inference.on_gpu import placed
from ..inference.varying import with_transitions
from ..spec.labels import constrain
from ..spec.model import ModelSpec
from ..spec.sequences import Batch, encode


def read(
    model: Any, sequences: Any, labels: Any = None, transitions: Any = None, device: Any = None, executor: Any = None
) -> tuple[ModelSpec, Batch]:
    spec = to_spec(model)
    batch = constrain(encode(sequences, spec.emissions), spec, labels)
    if isinstance(spec.emissions, GivenLogEmissions):
        warn_if_probabilities(batch.values)
    batch = placed(batch, chosen_device(device, executor, model, sequences))
    if transitions is None:
        return spec, batch
    batch = with_transitions(batch, spec, transitions)
    return spec if spec.drawing is None else spec.replace(drawing=None), batch  # its silent routes are replaced too


def chosen_device(device: Any, executor: Any, *inputs: Any) -> Any:
    """The GPU that was named or, if none was, the one that holds a model or its data. None means the CPU."""
    if executor is not None:
        if device is not None and str(device) != "cpu":
            raise InputError("give an executor or a GPU, not both: workers compute on their CPUs")
        return None
    if device is not None:
        return gpu.requested(device)
    firsts = (each[0] if isinstance(each, list | tuple) and each else each for each in inputs)
    return next(filter(gpu.is_gpu, (getattr(each, "device", None) for each in firsts)), None)
