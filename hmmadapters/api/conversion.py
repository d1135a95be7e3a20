"""Move a model between libraries."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..adapters import to_spec
from ..core.alphabets import Alphabet
from ..core.errors import InputError


def accelerate(
    model: Any, *, alphabet: Alphabet | Iterable[str] | None = None, state_names: Sequence[str] | None = None
) -> Any:
    """A copy of any model as `hmmadapters.DenseHMM` or `SparseHMM`, optionally with letters and names.

    A pomegranate model keeps its class, dtype, settings and conventions.
    """
    from ..adapters.pomegranate import conversion

    if isinstance(model, conversion.stock.DenseHMM | conversion.stock.SparseHMM):
        result = conversion.accelerated(model)
    else:
        result = conversion.from_spec(to_spec(model))
    if alphabet is not None:
        result.alphabet = Alphabet.of(alphabet)
    if state_names is not None:
        result.state_names = tuple(state_names)
    is_named = alphabet is not None or state_names is not None
    if is_named and all(each._initialized for each in result.distributions or ()):
        to_spec(result)  # a misfit is reported here, not at first use
    return result


def to_pomegranate(model: Any) -> Any:
    """Any model as a stock pomegranate one, in float64. No end state becomes ends of all ones.

    Raises:
        UnsupportedModel: for emissions that pomegranate cannot express.
    """
    from ..adapters.pomegranate import conversion

    return conversion.to_stock(to_spec(model), like=model)


def to_hmmlearn(model: Any) -> Any:
    """Any model as one of hmmlearn's.

    Raises:
        UnsupportedModel: for an end state, or emissions that hmmlearn cannot express.
    """
    try:
        from ..adapters import hmmlearn
    except ModuleNotFoundError as error:
        raise InputError("this needs hmmlearn: pip install hmmlearn") from error
    return hmmlearn.from_spec(to_spec(model))
