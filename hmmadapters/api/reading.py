"""What every verb does first."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Concatenate, ParamSpec, Protocol, TypeAlias, TypeVar, cast, overload

from numpy.typing import NDArray

from ..adapters import to_spec
from ..core.errors import InputError, UnsupportedModel
from ..core.probabilities import sums_to_one, warn_if_probabilities
from ..engine import gpu
from ..inference.backend import Backend
from ..inference.choosing import backend_for
from ..spec.containers import named_by
from ..spec.groups import features_of, grouped
from ..spec.labels import constrain
from ..spec.model import ModelSpec
from ..spec.sequences import Batch, encode
from ..transitions.by_position import ByPosition

Result = TypeVar("Result", covariant=True)
Options = ParamSpec("Options")
OneSequence: TypeAlias = str | bytes | NDArray[Any] | list[int] | list[float]


class Verb(Protocol[Options, Result]):
    """How a type checker sees a verb. It cannot count an array's axes, so it takes a 3-D array for one sequence."""

    @overload
    def __call__(self, model: Any, sequence: OneSequence, *args: Options.args, **kwargs: Options.kwargs) -> Result: ...  # type: ignore[overload-overlap]

    @overload
    def __call__(
        self, model: Any, sequence: Sequence[Any], *args: Options.args, **kwargs: Options.kwargs
    ) -> Sequence[Result]: ...

    @overload
    def __call__(self, model: Any, sequence: Any, *args: Options.args, **kwargs: Options.kwargs) -> Any: ...


def verb(result: type[Result]) -> Callable[[Callable[Concatenate[Any, Any, Options], Any]], Verb[Options, Result]]:
    """Tell type checkers that a function gives one `result` for one sequence, and one each for many."""
    return lambda function: cast(Verb[Options, Result], function)


def read(
    model: Any, sequences: Any, labels: Any = None, transitions: Any = None, by: Any = None, lengths: Any = None
) -> tuple[ModelSpec, Batch]:
    spec = to_spec(model)
    sequences = grouped(sequences, by, lengths, spec.emissions.feature_names)
    if (emissions := named_by(features_of(sequences), spec.emissions)) is not spec.emissions:
        spec = spec.replace(emissions=emissions)
    if emissions.is_by_state and spec.state_names[0] != "0":  # a frame of log emissions is headed by states
        emissions = emissions.with_feature_names(spec.state_names)
    batch = constrain(encode(sequences, emissions), spec, labels)
    if spec.emissions.is_by_state:
        warn_if_probabilities(batch.values)
    return (spec, batch) if transitions is None else with_transitions(spec, batch, transitions)


def with_transitions(spec: ModelSpec, batch: Batch, transitions: Any) -> tuple[ModelSpec, Batch]:
    """The model and batch for a verb's `transitions=`. They replace any routes through silent states too."""
    if not spec.named.is_identity:
        raise UnsupportedModel("transitions by position need states that each emit one symbol and have no duration")
    has_sums = sums_to_one(spec.row_totals) or (spec.ends is not None and sums_to_one(spec.row_totals + spec.ends))
    form = ByPosition(spec.transition_model, spec.state_names, has_sums)
    arrays = form.shaped(batch.for_each(transitions, "transitions"), batch.lengths)
    return spec.replace(transitions=form, drawing=None), replace(batch, covariates=arrays)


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
