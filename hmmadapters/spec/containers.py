"""Unpack the containers that users hold sequences in. Neither torch nor pandas is imported for it."""

import math
import sys
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.alphabets import Alphabet
from ..core.errors import InvalidSequence
from ..core.labelled import labels_of, names_in
from ..core.limits import check_array_size
from ..emissions.base import Emissions

_LONGEST_WORD = 30


def plain(sequence: Any) -> Any:
    """Text, a numeric array (masked, if the input is), or a list of anything else."""
    if isinstance(sequence, str | bytes):
        return sequence
    if not isinstance(sequence, np.ndarray):
        sequence = _from_container(sequence)
    if isinstance(sequence, np.ndarray):
        if sequence.dtype.kind in "OUS" and sequence.ndim:
            return plain(sequence.tolist())
        if sequence.dtype.kind not in "biuf" or not 1 <= sequence.ndim <= 3:
            raise InvalidSequence(f"an array of {sequence.dtype} with shape {sequence.shape} is not a sequence")
        return sequence.view(np.uint8) if sequence.dtype.kind == "b" else sequence
    return sequence


def unpacked(given: Any, emissions: Emissions) -> Any:
    """As `plain`, but whatever holds the positions of one sequence becomes text, an array or a list of words."""
    if isinstance(given, str | bytes):
        return given
    if type(given) is np.ndarray and given.dtype.kind in "iuf" and 1 <= given.ndim <= 3:
        return given
    alphabet = emissions.alphabet
    if is_frame(given):
        return _from_frame(given, emissions)
    if hasattr(given, "isna") and given.isna().any():  # a series with gaps
        return _masked_column(given, str(given.name), emissions)
    if isinstance(given, np.ndarray) and given.dtype == "S1" and given.ndim == 1:
        return given.tobytes()
    data = plain(given)
    if not isinstance(data, list) or not data:
        return data
    if isinstance(data[0], str):
        is_spelled = (len(data) > 1 or isinstance(given, np.ndarray)) and not (alphabet and alphabet.has_words)
        is_spelled = is_spelled and all(isinstance(each, str) and len(each) == 1 for each in data)
        return "".join(data) if is_spelled else data
    return _rows(data) if _row_width(data) == emissions.n_features else data


def is_frame(given: Any) -> bool:
    return hasattr(given, "columns") and hasattr(given, "to_numpy")


def named_by(given: Any, emissions: Emissions) -> Emissions:
    """Emissions that have no feature names take those of the first frame given. Others are returned as they are."""
    first = given[0] if isinstance(given, list | tuple) and given else given
    if emissions.feature_names is None and not emissions.is_by_state and is_frame(first):
        names = labels_of(first, "columns") or ()
        if len(set(names)) == len(names) == emissions.n_features and not emissions.covariates:
            return emissions.with_feature_names(names)
    return emissions


def without_model(given: Any, alphabet: Any, is_symbols: bool) -> tuple[Any, Sequence[str] | None, Any]:
    """For `learn`: the data with any frames aligned, their columns' names, and the alphabet.

    No model says what a position looks like, so data that could be one sequence or many are refused.
    """
    items = [given] if is_frame(given) or hasattr(given, "isna") else plain(given)
    if not isinstance(items, list) or not items:
        return items, None, alphabet
    names = names_in(items, "columns")
    if is_frame(items[0]):
        for index, frame in enumerate(items):
            if names and sorted(labels_of(frame, "columns") or ()) != sorted(names):
                raise InvalidSequence(f"sequence {index} does not have the columns of the first, {list(names)}")
        items = [_selected(frame, names) for frame in items]
        if len(items[0].columns) == 1 and _is_text(column := items[0][items[0].columns[0]]):
            return items, names, alphabet or sorted({word for frame in items for word in _words(frame[column.name])})
        return list(map(numbers_of, items)), names, alphabet
    if items[0] is given:  # a series
        if _is_text(given) and (str(given.dtype) == "category" or given.isna().any()):
            return [given.to_frame()], None, alphabet or sorted(set(_words(given)))
        items = plain(given.to_numpy(float, na_value=np.nan) if given.isna().any() else given)
    if isinstance(items, list):
        _refuse_two_readings(items, alphabet, is_symbols, is_series=hasattr(given, "isna"))
    return _rows(items) if isinstance(items, list) and _row_width(items) == 1 else items, None, alphabet


def _refuse_two_readings(items: list[Any], alphabet: Any, is_symbols: bool, is_series: bool) -> None:
    if alphabet is None and all(isinstance(each, str) and len(each) <= _LONGEST_WORD for each in items):
        words = sorted(set(items))
        has_repeats = 1 < len(words) <= (len(items) - 1 if is_series else len(items) / 2)
        if has_repeats and max(map(len, words)) > 1 and not set("".join(words).upper()) <= set("ACGTUN"):
            raise InvalidSequence(
                f"these could be the words of one sequence, or many sequences of letters; give alphabet="
                f"{words!r:.200} for the first, or alphabet={''.join(sorted(set(''.join(words))))!r} for the second"
            )
    is_rows = not is_symbols and 1 < (_row_width(items) or 0) < len(items)
    if is_rows or (len(items) > 1 and all(getattr(each, "shape", None) == (1,) for each in items)):
        raise InvalidSequence(
            f"these {len(items):,} rows could be the positions of one sequence, or a sequence each; "
            "give np.array(rows) for the first, or np.array(rows)[..., None] for the second"
        )


def _row_width(items: list[Any]) -> int | None:
    """Of lists or tuples of numbers that are all as long, as `array.tolist()` gives."""
    first = items[0]
    if not isinstance(first, list | tuple) or not first or not isinstance(first[0], int | float | np.number):
        return None
    is_flat = len(items) > 1 or len(first) > 1  # [[0]] stays a list of one sequence
    return (
        len(first)
        if is_flat and all(isinstance(each, list | tuple) and len(each) == len(first) for each in items)
        else None
    )


def _rows(items: list[Any]) -> Any:
    try:
        return rows if (rows := np.array(items)).dtype.kind in "biuf" else items
    except ValueError:
        return items


def _from_frame(frame: Any, emissions: Emissions) -> NDArray[Any]:
    """One sequence. Its columns are matched by the model's feature names or, if either lacks names, by order."""
    frame = _selected(frame, emissions.feature_names)
    if emissions.emits_symbols and len(frame.columns) == 1:
        return _masked_column(frame[frame.columns[0]], str(frame.columns[0]), emissions)
    return numbers_of(frame, emissions)


def _selected(frame: Any, names: Sequence[str] | None) -> Any:
    if names is None or (labels := labels_of(frame, "columns")) is None or labels == tuple(names):
        return frame
    if absent := [name for name in names if labels.count(name) != 1]:
        raise InvalidSequence(f"the model reads one column {absent[0]!r}, but the frame has {list(labels)!s:.300}")
    return frame.take([labels.index(name) for name in names], axis=1)


def numbers_of(frame: Any, emissions: Emissions | None = None) -> NDArray[Any]:
    if (values := frame.to_numpy()).dtype.kind in "biuf":
        return plain(values)
    return np.column_stack([_column(frame[name], str(name), emissions) for name in frame.columns])


def _column(column: Any, name: str, emissions: Emissions | None) -> NDArray[Any]:
    if _is_text(column) or column.dtype.kind in "mM":
        if emissions is None or (codes := emissions.encode_column(name, column.to_numpy())) is None:
            raise InvalidSequence(f"column {name!r} holds {column.dtype}, not numbers; select the features' columns")
        return codes
    return column.to_numpy(float, na_value=np.nan)


def _masked_column(column: Any, what: str, emissions: Emissions) -> Any:
    alphabet, is_missing = emissions.alphabet, column.isna().to_numpy()
    if alphabet is None or not _is_text(column):
        return np.ma.masked_invalid(_column(column, what, None)) if is_missing.any() else plain(column)
    return encode_words(alphabet, column.to_numpy(object), is_missing)


def encode_words(alphabet: Alphabet, words: NDArray[Any], is_missing: NDArray[np.bool_]) -> Any:
    """Letters for a built-in alphabet, which has one for what is missing. The others need codes and a mask."""
    known = np.where(is_missing, "X" if alphabet.name else alphabet.symbols[0], words).tolist()
    codes = alphabet.encode(known)
    return "".join(known) if alphabet.name else np.ma.masked_array(codes, is_missing)


def _is_text(column: Any) -> bool:
    return column.dtype.kind in "OUST" and any(isinstance(each, str) for each in column.dropna().head(1))


def _words(column: Any) -> list[str]:
    return column.dropna().tolist()


def numpy_of(tensor: Any) -> NDArray[Any]:
    """A tensor's values. They share its memory, except inside `torch.func`, whose tensors have none of their own."""
    try:
        return tensor.numpy(force=True)
    except RuntimeError:
        return np.array(tensor.tolist())


def _from_container(sequence: Any) -> Any:
    torch = sys.modules.get("torch")  # whoever holds a tensor has loaded it
    if torch is not None and isinstance(sequence, torch.Tensor):
        if isinstance(sequence, torch.masked.MaskedTensor):
            return np.ma.masked_array(_from_container(sequence.get_data()), ~sequence.get_mask().numpy(force=True))
        return numpy_of(sequence.float() if sequence.dtype == torch.bfloat16 else sequence)
    if not hasattr(sequence, "__array__"):
        sequence = getattr(sequence, "seq", sequence)  # a Biopython record
    if isinstance(sequence, bytearray) or hasattr(sequence, "__bytes__"):  # a Biopython Seq
        return bytes(sequence)
    if hasattr(sequence, "toarray"):  # SciPy's sparse matrices
        check_array_size(math.prod(sequence.shape), "the sequence")
        return sequence.toarray()
    if hasattr(sequence, "__array__"):
        return np.asarray(sequence)
    if not isinstance(sequence, Iterable) or isinstance(sequence, Mapping | Set):
        raise InvalidSequence(f"this {type(sequence).__name__} is not a sequence: give text, an array, or a list")
    items = list(sequence)
    if items and not isinstance(items[0], int | float | np.number | np.bool_) and not _is_scalar_array(items[0]):
        return items
    try:
        numbers = np.array(items)
    except ValueError:
        numbers = np.array(None)
    if numbers.dtype.kind not in "biuf":
        raise InvalidSequence("a list that starts with a number must hold only numbers, of at most 64 bits")
    return numbers


def _is_scalar_array(item: Any) -> bool:
    return getattr(item, "ndim", None) == 0 and not isinstance(item, str | bytes)
