"""What the verbs return for many sequences. Items are made on demand, since making them can outlast decoding."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np

from ..core.arrays import Floats, Integers
from ..core.frames import frame_of_columns
from .model import ModelSpec
from .results import AccuratePath, Parse, Posteriors, StatePath
from .sequences import Batch

if TYPE_CHECKING:
    from pandas import DataFrame

Item = TypeVar("Item")


class _Named:
    """Lets the results of named sequences be looked up as a dict's are."""

    names: list[Any] | None  # from a dict's keys or a frame's groups
    _places: dict[Any, int] | None = None

    def items(self) -> Iterator[tuple[Any, Any]]:
        """Each sequence's name, or else its number, with its result."""
        return zip(self.names or range(len(self)), self, strict=True)  # type: ignore[arg-type, call-overload]

    def _place(self, name: str) -> int:
        if self._places is None:
            self._places = {each: place for place, each in enumerate(self.names or ())}
        return self._places[name]


class LogLikelihoods(_Named, list[float]):
    """A list of one float for each of some named sequences."""

    def __init__(self, values: Floats, names: list[Any]) -> None:
        super().__init__(values.tolist())
        self.names = names

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(self._place(key) if isinstance(key, str) else key)

    def to_frame(self) -> "DataFrame":
        return frame_of_columns({"sequence": self.names, "log_likelihood": list(self)})


class Results(_Named, Sequence[Item]):
    """Behaves as a list of one result for each sequence. Sequence i has positions `bounds[i]` to `bounds[i + 1]`."""

    def __init__(self, spec: ModelSpec, batch: Batch) -> None:
        self.spec, self.bounds, self.names, self.row_labels = spec, batch.bounds, batch.names, batch.row_labels
        self._made: dict[int, Item] = {}  # results compare by identity, so each is made only once

    @abstractmethod
    def _make(self, positions: slice, sequence: int, row_labels: Any) -> Item: ...

    def _item(self, sequence: int, start: int, stop: int) -> Item:
        if (item := self._made.get(sequence)) is None:
            row_labels = None if self.row_labels is None else self.row_labels[start:stop]
            item = self._made[sequence] = self._make(slice(start, stop), sequence, row_labels)
        return item

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @overload
    def __getitem__(self, key: int | str) -> Item: ...

    @overload
    def __getitem__(self, key: slice) -> list[Item]: ...

    def __getitem__(self, key: int | str | slice) -> Item | list[Item]:
        found = self._place(key) if isinstance(key, str) else range(len(self))[key]
        if isinstance(found, range):
            return [self[each] for each in found]
        return self._item(found, *self.bounds[found : found + 2].tolist())

    def __iter__(self) -> Iterator[Item]:
        bounds = self.bounds.tolist()
        return map(self._item, range(len(self)), bounds, bounds[1:])

    def __eq__(self, other: object) -> bool:
        return list(self) == list(other) if isinstance(other, list | Results) else NotImplemented

    def __add__(self, other: Sequence[Item]) -> list[Item]:
        return [*self, *other]

    def __radd__(self, other: Sequence[Item]) -> list[Item]:
        return [*other, *self]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} sequences and {self.bounds[-1]:,} positions>"

    def to_frame(self) -> "DataFrame":
        """The items' frames end to end, after a column of the sequences' names. A frame's rows keep their index."""
        whole: Any = self._make(slice(None), 0, self.row_labels)
        return with_places(whole.to_frame().iloc[:, 1:], self.bounds, self.names)


def with_places(frame: "DataFrame", bounds: Integers, names: list[Any] | None) -> "DataFrame":
    """The frame of sequences laid end to end, with each row's sequence and position put in front."""
    lengths = np.diff(bounds)
    sequences = np.arange(len(lengths)) if names is None else frame_of_columns({"name": names})["name"].array
    frame.insert(0, "position", np.arange(len(frame)) - bounds[:-1].repeat(lengths), allow_duplicates=True)
    frame.insert(0, "sequence", sequences.repeat(lengths), allow_duplicates=True)
    return frame


class StatePaths(Results[StatePath]):
    """`paths` holds them all, end to end."""

    def __init__(self, spec: ModelSpec, batch: Batch, paths: Integers) -> None:
        super().__init__(spec, batch)
        self.paths = paths

    def _make(self, positions: slice, sequence: int, row_labels: Any) -> StatePath:
        return StatePath(self.paths[positions], self.spec, row_labels=row_labels)


class Parses(Results[Parse]):
    """`paths` holds them all, end to end, and `log_probabilities` has each one's score."""

    def __init__(self, spec: ModelSpec, batch: Batch, paths: Integers, log_probabilities: Floats) -> None:
        super().__init__(spec, batch)
        self.paths, self.log_probabilities = paths, log_probabilities

    def _make(self, positions: slice, sequence: int, row_labels: Any) -> Parse:
        return Parse(self.paths[positions], self.spec, self.log_probabilities.item(sequence), row_labels=row_labels)


class AccuratePaths(Results[AccuratePath]):
    """`paths` holds them all, end to end, and `expected_accuracies` has each one's."""

    def __init__(self, spec: ModelSpec, batch: Batch, paths: Integers, expected_accuracies: Floats) -> None:
        super().__init__(spec, batch)
        self.paths, self.expected_accuracies = paths, expected_accuracies

    def _make(self, positions: slice, sequence: int, row_labels: Any) -> AccuratePath:
        accuracy = self.expected_accuracies.item(sequence)
        return AccuratePath(self.paths[positions], self.spec, accuracy, row_labels=row_labels)


class PosteriorTables(Results[Posteriors]):
    """`probabilities` has a row for every position, end to end, and `log_likelihoods` has each sequence's."""

    def __init__(self, spec: ModelSpec, batch: Batch, probabilities: Floats, log_likelihoods: Floats) -> None:
        super().__init__(spec, batch)
        self.probabilities, self.log_likelihoods = probabilities, log_likelihoods

    def _make(self, positions: slice, sequence: int, row_labels: Any) -> Posteriors:
        return Posteriors(self.probabilities[positions], self.log_likelihoods.item(sequence), self.spec, row_labels)
