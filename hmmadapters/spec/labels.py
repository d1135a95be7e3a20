"""What users know of the states, as they hold it: partial labels, which allow some states, and whole paths."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.alphabets import Alphabet
from ..core.arrays import Integers, index_type
from ..core.errors import InvalidSequence, located
from .containers import plain
from .model import ModelSpec
from .results import StatePath
from .sequences import Allowed, Batch

UNKNOWN_LETTERS = "?."
_ANY = 0  # the number of the set that holds every state


def constrain(batch: Batch, spec: ModelSpec, labels: Any) -> Batch:
    """The batch, with only the paths that agree with the labels.

    A sequence's labels are None, a result that has a path, a list of (label, start, end) segments, or one entry
    a position. An entry is a label, a state's name or index, a set of those, or unknown: None, -1, "?" or ".".
    """
    if labels is None:
        return batch
    sets, numbers = StateSets(spec), []
    for index, (each, length) in enumerate(zip(batch.for_each(labels, "labels"), batch.lengths, strict=True)):
        with located("the labels" if batch.is_single else f"the labels of sequence {index}"):
            found = _numbers(each, length, sets)
            if len(found) != length:
                raise InvalidSequence(f"there are {len(found)}, but the sequence has {length} positions")
            numbers.append(found)
    by_position = np.concatenate(numbers)
    return replace(batch, allowed=Allowed(sets.members(), by_position) if by_position.any() else None)


class StateSets:
    """Numbers the sets of drawn states that labels stand for. A label goes before a state of the same name."""

    def __init__(self, spec: ModelSpec) -> None:
        self.names, self.labels = spec.named.names, spec.named.labels
        groups: dict[str, list[int]] = {}
        for state, label in enumerate(self.labels):
            groups.setdefault(label, []).append(state)
        self._states = {name: [state] for state, name in enumerate(self.names)} | groups
        self._numbers = {frozenset(range(len(self.names))): _ANY}
        self._known: dict[Any, int] = {}

    def number(self, entry: Any) -> int:
        key = frozenset(entry) if isinstance(entry, set) else entry
        if not (key is None or isinstance(key, str | Integral | frozenset)):
            raise InvalidSequence(f"{entry!r} is not a label, a state, a set of those, or None")
        if key not in self._known:
            self._known[key] = self._numbers.setdefault(frozenset(self._states_of(key)), len(self._numbers))
        return self._known[key]

    def numbers(self, entries: Iterable[Any]) -> Integers:
        return np.array([self.number(entry) for entry in entries], np.int32).astype(self.dtype)

    @property
    def dtype(self) -> type[np.signedinteger[Any]]:
        return index_type(len(self._numbers))

    def members(self) -> NDArray[np.bool_]:
        """(sets, drawn states)."""
        members = np.zeros((len(self._numbers), len(self.names)), bool)
        for states, number in self._numbers.items():
            members[number, list(states)] = True
        return members

    def _states_of(self, entry: Any) -> Iterable[int]:
        if isinstance(entry, frozenset):
            return [state for each in entry for state in self._states_of(each)]
        if entry in self._states:
            return self._states[entry]
        if entry in (None, -1, *UNKNOWN_LETTERS):
            return range(len(self.names))
        if isinstance(entry, str):
            known = list(dict.fromkeys(self.labels))
            raise InvalidSequence(
                f"the model has no state or label {entry!r}; its labels are {', '.join(map(repr, known[:8]))}"
                + (", ..." if len(known) > 8 else "")
            )
        if not isinstance(entry, Integral) or not 0 <= int(entry) < len(self.names):
            raise InvalidSequence(f"{entry!r} is not a state: they go from 0 to {len(self.names) - 1}")
        return [int(entry)]


def is_segment(item: Any) -> bool:
    return isinstance(item, tuple | list) and len(item) == 3 and all(isinstance(each, Integral) for each in item[1:])


def check_segment(segment: Any, length: int) -> None:
    if not is_segment(segment):
        raise InvalidSequence(f"{segment!r} is not a (label, start, end) segment")
    if not 0 <= segment[1] < segment[2] <= length:
        raise InvalidSequence(f"the segment {tuple(segment)} is empty, or outside the sequence's {length} positions")


def _numbers(labels: Any, length: int, sets: StateSets) -> Integers:
    if labels is None:
        return np.full(length, _ANY, np.int8)
    if isinstance(labels, StatePath):
        if labels.spec.named.names != sets.names:  # another model's path is read by its labels
            return _of_segments(labels.segments, len(labels.path), sets)
        return _of_indices(labels.path, sets)
    if isinstance(labels, Mapping | Set) or not (isinstance(labels, Iterable) or hasattr(labels, "seq")):
        raise InvalidSequence(f"give one entry a position, or (label, start, end) segments, not {labels!r:.60}")
    if hasattr(labels, "iloc") and labels.ndim == 1 and labels.hasnans:
        labels = labels.convert_dtypes().to_numpy(object, na_value=None)
    if not isinstance(labels, list | tuple):
        labels = labels.tolist() if getattr(labels, "dtype", None) == np.dtype(object) else plain(labels)
    if isinstance(labels, np.ndarray):
        return _of_indices(labels, sets)
    if isinstance(labels, str | bytes):
        return _of_text(labels if isinstance(labels, str) else labels.decode(errors="replace"), sets)
    return _of_segments(labels, length, sets) if not labels or is_segment(labels[0]) else sets.numbers(labels)


def _of_text(text: str, sets: StateSets) -> Integers:
    words = text.split()
    if len(words) != 1 or words[0] in sets.names or words[0] in sets.labels:
        return sets.numbers(words)
    letters = np.frombuffer(words[0].encode("utf-32-le", "replace"), np.uint32)
    return _looked_up(letters, {code: chr(code) for code in np.flatnonzero(np.bincount(letters)).tolist()}, sets)


def _of_indices(states: NDArray[Any], sets: StateSets) -> Integers:
    if states.dtype.kind not in "iu" or states.shape[1:] not in ((), (1,)):
        raise InvalidSequence(f"an array of {states.dtype} with shape {states.shape} is not a state for each position")
    indices = np.ma.filled(states.astype(np.int64), -1).ravel()
    for extreme in (indices.min(initial=0), indices.max(initial=0)):
        if not -1 <= extreme < len(sets.names):
            sets.number(int(extreme))  # refuses it
    indices += 1
    return _looked_up(indices, {code: code - 1 for code in np.flatnonzero(np.bincount(indices)).tolist()}, sets)


def _looked_up(codes: Integers, entries: dict[int, Any], sets: StateSets) -> Integers:
    numbers = sets.numbers(entries.values())
    table = np.zeros(max(entries, default=0) + 1, numbers.dtype)
    table[list(entries)] = numbers
    return table[codes]


def _of_segments(segments: Any, length: int, sets: StateSets) -> Integers:
    for segment in segments:
        check_segment(segment, length)
    numbers = sets.numbers(label for label, _, _ in segments)
    by_position = np.full(length, _ANY, numbers.dtype)
    for segment, number in zip(segments, numbers.tolist(), strict=True):
        covered = by_position[segment[1] : segment[2]]
        if number != _ANY:
            if ((covered != _ANY) & (covered != number)).any():
                raise InvalidSequence(f"the segment {tuple(segment)} overlaps one with another label")
            covered.fill(number)
    return by_position


def encode_paths(paths: Any, spec: ModelSpec, batch: Batch) -> Integers:
    """Drawn states, laid end to end as the batch is. A path is indices, names, or a result that has a path."""
    each = batch.for_each(paths, "paths")
    names, encoded = Alphabet(spec.named.names), []
    for index, (path, length) in enumerate(zip(each, np.diff(batch.bounds), strict=True)):
        with located("the path" if batch.is_single else f"path {index}"):
            encoded.append(_encode_path(path, names))
            if len(encoded[-1]) != length:
                raise InvalidSequence(f"it has {len(encoded[-1])} states, but its sequence has {length} positions")
    return np.concatenate(encoded)


def _encode_path(path: Any, names: Alphabet) -> Integers:
    states = plain(path.path if isinstance(path, StatePath) else path)
    if isinstance(states, str | bytes) or (isinstance(states, list) and all(isinstance(each, str) for each in states)):
        return names.encode(states)
    states = np.ravel(states)
    if states.dtype.kind not in "iu" or (states.size and not 0 <= states.min() <= states.max() < len(names)):
        raise InvalidSequence(f"states must be names, or whole numbers from 0 to {len(names) - 1}")
    return states.astype(np.int32)
