"""What every verb does first."""

from typing import Any

from ..adapters import to_spec
from ..core.errors import InputError
from ..core.probabilities import warn_if_probabilities
from ..engine import gpu
from ..inference.backend import Backend
from ..inference.choosing import backend_for
from ..spec.containers import named_by
from ..spec.groups import features_of, grouped, rows_of
from ..spec.labels import constrain
from ..spec.model import ModelSpec
from ..spec.sequences import Batch, encode
from .covariates import with_covariates, with_transitions


def read(
    model: Any, sequences: Any, labels: Any = None, transitions: Any = None, by: Any = None, lengths: Any = None
) -> tuple[ModelSpec, Batch]:
    spec = to_spec(model)
    sequences = grouped(sequences, by, lengths, spec.emissions.feature_names)
    ignored = () if spec.emissions.feature_names else spec.chain_columns
    emissions = spec.emissions
    if not emissions.feature_names:
        emissions = named_by(features_of(sequences, ignored), emissions)
    if emissions is not spec.emissions:
        spec = spec.replace(emissions=emissions)
    if emissions.is_by_state and spec.state_names[0] != "0":  # a frame of log emissions is headed by states
        emissions = emissions.with_feature_names(spec.state_names)
    batch = constrain(encode(sequences, emissions, ignored), spec, labels)
    if spec.emissions.is_by_state:
        warn_if_probabilities(batch.values)
    if transitions is not None:
        return with_transitions(spec, batch, transitions)
    return spec, batch if spec.is_plain else with_covariates(spec, batch, rows_of(sequences))


def chosen_backend(threads: int | None, executor: Any, device: Any, *inputs: Any) -> Backend:
    return backend_for(threads, chosen_device(device, executor, *inputs), executor)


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
