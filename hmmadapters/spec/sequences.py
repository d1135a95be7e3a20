"""Turn sequences as users hold them into one checked array."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import pairwise
from operator import attrgetter, countOf
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Integers, bounds_of
from ..core.errors import InvalidSequence, located
from ..emissions.base import Emissions
from .containers import unpacked
from .groups import Groups, features_of, grouped

Result = TypeVar("Result")

_MOST_JOINED_BYTES = 1 << 24  # more would be new memory, which only NumPy takes in large pages


class Allowed(NamedTuple):
    """Position t may only be in the drawn states where `members[numbers[t]]` is true. Set 0 holds them all."""

    members: NDArray[np.bool_]
    numbers: Integers


@dataclass(frozen=True)
class Batch:
    """Encoded sequences laid end to end: sequence i is `values[bounds[i]:bounds[i + 1]]`."""

    values: NDArray[Any]
    bounds: Integers
    is_single: bool = False  # whether the caller gave one sequence rather than a collection
    allowed: Allowed | None = None  # from partial labels; see `labels.constrain`
    covariates: Any = None  # what the transitions read: a row for each position, or a list with an array a sequence
    names: list[Any] | None = None  # of the sequences, if the caller gave any
    row_labels: Any = None  # the index of the frame or series that the positions came from

    @staticmethod
    def of_one(values: NDArray[Any]) -> "Batch":
        return Batch(values, np.array([0, len(values)]), is_single=True)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def lengths(self) -> list[int]:
        return np.diff(self.bounds).tolist()

    def taken(self, sequences: "Integers | range") -> "Batch":
        """Some of the sequences, in ascending order, with their labels and covariates. A range is not copied."""
        covariates, names = self.covariates, self.names and [self.names[at] for at in sequences]
        if isinstance(sequences, range):
            lengths = np.diff(self.bounds[sequences.start : sequences.stop + 1])
            positions: Any = slice(self.bounds[sequences.start], self.bounds[sequences.stop])
        else:
            lengths = np.diff(self.bounds)[sequences]
            positions = np.repeat(np.isin(np.arange(len(self)), sequences), np.diff(self.bounds))
        if covariates is not None:
            covariates = [covariates[at] for at in sequences] if isinstance(covariates, list) else covariates[positions]
        allowed = self.allowed and self.allowed._replace(numbers=self.allowed.numbers[positions])
        return Batch(self.values[positions], bounds_of(lengths), self.is_single, allowed, covariates, names)

    def for_each(self, given: Any, what: str) -> list[Any]:
        """An argument that goes with the sequences, as a list with an item for each. Names and an index count."""
        if self._has_rows_of(given):
            column = given.reindex(self.row_labels)
            return [column.iloc[start:stop] for start, stop in pairwise(self.bounds.tolist())]
        if self.is_single:
            return [given]
        if self.names is not None and hasattr(given, "bounds") and given.names is not None:  # a verb's results
            given = dict(given.items())
        if self.names is not None and (isinstance(given, Mapping) or hasattr(given, "iloc")):
            if getattr(given, "ndim", None) == 1 and len(given) == len(self.values) > len(self):
                raise InvalidSequence(f"{what} for each row need the frame's index, in which no label may repeat")
            if absent := [name for name in self.names if name not in given]:
                raise InvalidSequence(f"{what} are given by name, but not for the sequence {absent[0]!r}")
            return [given[name] for name in self.names]
        if isinstance(given, str | bytes | Mapping | Set) or not isinstance(given, Iterable):
            raise InvalidSequence(f"with a list of sequences, {what} must be a list too, with an item for each")
        if len(items := list(given)) != len(self):
            raise InvalidSequence(f"there are {len(self)} sequences, but {what} for {len(items)}")
        return items

    def _has_rows_of(self, given: Any) -> bool:
        """Whether it is a series with a value for each row of the frame that the positions came from."""
        if self.row_labels is None or not hasattr(given, "iloc") or given.shape != (len(self.values),):
            return False
        is_by_row = self.is_single or len(self.values) > len(self)
        return bool(is_by_row and self.row_labels.is_unique and self.row_labels.isin(given.index).all())

    def split(self, by_position: NDArray[Any]) -> list[NDArray[Any]]:
        return [by_position[start:stop] for start, stop in pairwise(self.bounds.tolist())]

    def as_given(self, results: Sequence[Result]) -> Any:
        return results[0] if self.is_single else results


def encode(sequences: Any, emissions: Emissions, ignore: Collection[str] = ()) -> Batch:
    """Read one sequence or many. Text, a frame, a 1-D or 2-D array and its `tolist()` are one; others are many.

    `ignore` names columns that are not features, for emissions that do not name their own.
    """
    data = grouped(sequences, columns=emissions.feature_names)
    rows = data.rows if isinstance(data, Groups) else data
    features = rows if emissions.feature_names else features_of(data, ignore)
    if not isinstance(data, Groups):
        batch = _encode(features, emissions)
        return replace(batch, row_labels=rows.index) if batch.is_single and hasattr(rows, "iloc") else batch
    try:
        return as_groups(_encode(features, emissions, is_many=data.bounds is None), data)
    except InvalidSequence as error:
        position: int = getattr(error, "position", -1)
        if data.bounds is None or not 0 <= position < data.bounds[-1]:
            raise
        at = int(data.bounds.searchsorted(position, "right")) - 1
        with located(f"sequence {data.names[at] if data.names else at!r}"):
            _encode(getattr(features, "iloc", features)[data.bounds[at] : data.bounds[at + 1]], emissions)
        raise


def as_groups(batch: Batch, groups: Groups) -> Batch:
    """The batch of `groups.rows`, with their bounds and names."""
    if groups.bounds is None:
        return replace(batch, names=groups.names)
    if len(batch) > 1 or len(batch.values) != groups.bounds[-1]:
        found = f"there are {len(batch.values):,}" if len(batch) == 1 else "the values are not laid end to end"
        raise InvalidSequence(f"the lengths add up to {groups.bounds[-1]:,} positions, but {found}")
    row_labels = groups.rows.index if hasattr(groups.rows, "iloc") else None
    return Batch(batch.values, groups.bounds, names=groups.names, row_labels=row_labels)


def _encode(sequences: Any, emissions: Emissions, is_many: bool = False) -> Batch:
    has_words = emissions.alphabet is not None and emissions.alphabet.has_words
    data = sequences if is_many else unpacked(sequences, emissions)
    if isinstance(data, np.ndarray) and data.ndim == 3:
        n_sequences, length, n_features = data.shape
        joined = data.reshape(-1, n_features) if data.size else None
        return _encode_many(data, joined, np.full(n_sequences, length), emissions)
    if not isinstance(data, list) or (has_words and not is_many and _are_single_words(data, emissions)):
        return Batch.of_one(_encode_one(data, emissions))
    kinds = set(map(type, data))
    if kinds == {np.ndarray} and (found := _joined_numbers(data)):
        return _encode_many(data, *found, emissions)
    items = data if kinds <= {str, bytes} else [_item(at, each, emissions) for at, each in enumerate(data)]
    return _encode_many(items, None if has_words else _joined(items), _lengths(items), emissions)


def _lengths(items: list[Any]) -> Integers:
    return np.fromiter(map(len, items), np.int64, len(items))


def _item(index: int, given: Any, emissions: Emissions) -> Any:
    try:
        return unpacked(given, emissions)
    except InvalidSequence:  # naming each beforehand would take longer than unpacking it
        with located(f"sequence {index}"):
            raise


def _are_single_words(items: list[Any], emissions: Emissions) -> bool:
    symbols = emissions.alphabet.symbols if emissions.alphabet else ()
    return all(isinstance(item, str) and (len(item.split()) == 1 or item in symbols) for item in items)


def _encode_one(data: Any, emissions: Emissions) -> NDArray[Any]:
    if isinstance(data, list) and not all(isinstance(item, str) for item in data):
        try:
            data = np.array(data, np.float64)  # rows of features
        except (TypeError, ValueError):
            raise InvalidSequence("positions must be rows of numbers, all of one length") from None
    if isinstance(data, np.ndarray) and data.ndim > 2:
        raise InvalidSequence(f"an array of shape {data.shape} is not (positions,) or (positions, features)")
    if not len(data) or not len(values := emissions.encode(data)):
        raise InvalidSequence("the sequence is empty")
    return values


def _joined(items: list[Any]) -> Any:
    """Like sequences as one, which is far quicker to encode than thousands of short ones."""
    if (kinds := set(map(type, items))) == {bytes}:
        return joined if (joined := b"".join(items)).isascii() else None
    if all(issubclass(kind, str) for kind in kinds):
        return "".join(items)
    if all(type(item) is np.ndarray and item.shape[1:] == items[0].shape[1:] for item in items):
        return np.concatenate(items)
    return None


def _joined_numbers(arrays: list[NDArray[Any]]) -> tuple[NDArray[Any], Integers] | None:
    """`_joined` and the lengths, with no step in Python for each array, if all are of one type of number."""

    def is_shared(attribute: str) -> bool:
        return countOf(map(attrgetter(attribute), arrays), getattr(first, attribute)) == len(arrays)

    first = arrays[0]
    if first.dtype.kind not in "iuf" or first.ndim not in (1, 2) or not first.size:
        return None
    if len(arrays) == 1:
        return first, _lengths(arrays)
    if not (is_shared("dtype") and is_shared("ndim" if first.ndim == 1 else "strides")):
        return None
    shape = int((lengths := _lengths(arrays)).sum()), *first.shape[1:]
    try:
        if math.prod(shape) * first.itemsize > _MOST_JOINED_BYTES:
            return np.concatenate(arrays), lengths
        return np.frombuffer(bytearray().join(arrays), first.dtype).reshape(shape), lengths  # type: ignore[arg-type]
    except (TypeError, ValueError):  # one is not contiguous, or has other columns
        return None


def _encode_many(items: Any, joined: Any, lengths: Integers, emissions: Emissions) -> Batch:
    if not len(lengths):
        raise InvalidSequence("there are no sequences")
    if joined is not None and lengths.min():
        try:
            return Batch(_encode_one(joined, emissions), bounds_of(lengths))
        except InvalidSequence:
            pass  # one by one, the error can name its sequence
    encoded = []
    for index, item in enumerate(items):
        with located(f"sequence {index}"):
            encoded.append(_encode_one(item, emissions))
    return _laid_end_to_end(encoded)


def _laid_end_to_end(encoded: list[NDArray[Any]]) -> Batch:
    concatenate = np.ma.concatenate if any(map(np.ma.isMaskedArray, encoded)) else np.concatenate
    return Batch(concatenate(encoded), bounds_of([len(values) for values in encoded]))
