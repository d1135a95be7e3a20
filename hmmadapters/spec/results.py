"""What the verbs return. Logs are natural; coordinates are 0-based and half-open.

The classes are not frozen, since making frozen ones would take longer than decoding a batch of short sequences.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers, run_bounds
from ..core.frames import Rows, frame_of_columns
from ..display.notebook import path_html, posteriors_html
from .labelling import Labelling
from .model import ModelSpec

if TYPE_CHECKING:
    from pandas import DataFrame


class Segment(NamedTuple):
    """A run of positions whose states have one label. A state's label is its name unless the model groups states."""

    label: str
    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start


class Segments(Rows[Segment]):
    columns = Segment._fields


class SegmentPosterior(NamedTuple):
    """A segment, and three probabilities given the sequence, each no more than the one before."""

    label: str
    start: int
    end: int
    mean: float  # that a position has the label, averaged over the segment
    throughout: float  # that all its positions have it
    exact: float  # that all have it, and those on either side do not


class SegmentPosteriors(Rows[SegmentPosterior]):
    columns = SegmentPosterior._fields


def feature_headings(n_features: int) -> list[str]:
    """For features that have no names."""
    return [f"feature_{each}" for each in range(n_features)]


def _by_position(columns: list[tuple[str, Any]], row_labels: Any) -> "DataFrame":
    """A frame of the position and these columns, whose names are users' and so may repeat."""
    columns = [("position", np.arange(len(columns[0][1]))), *columns]
    frame = frame_of_columns({str(at): values for at, (_, values) in enumerate(columns)})
    frame.columns = [name for name, _ in columns]
    return frame if row_labels is None else frame.set_axis(row_labels)


@dataclass(eq=False)
class StatePath:
    """A state for each position."""

    path: Integers  # indices into `spec.named.names`, in the narrowest signed type
    spec: ModelSpec = field(repr=False)
    row_labels: Any = field(default=None, repr=False, kw_only=True)  # the index of the frame that was decoded

    @property
    def states(self) -> list[str]:
        """The path as state names."""
        return [self.spec.named.names[state] for state in self.path.tolist()]

    @cached_property
    def segments(self) -> Segments:
        labelling = Labelling(self.spec)
        bounds = run_bounds(
            self.path if len(labelling.names) == len(labelling.of_drawn) else labelling.of_drawn[self.path]
        )
        names = np.array(self.spec.named.labels, object)[self.path[bounds[:-1]]]
        return Segments(map(Segment, names.tolist(), bounds[:-1].tolist(), bounds[1:].tolist()))

    def to_frame(self) -> "DataFrame":
        """A row for each position: its state and, if the model groups states, its label."""
        return _by_position(self._columns(), self.row_labels)

    def _columns(self) -> list[tuple[str, Any]]:
        from pandas import Categorical

        named, labelling = self.spec.named, Labelling(self.spec)
        columns = [("state", Categorical.from_codes(self.path, named.names))]
        if named.labels != named.names:
            columns.append(("label", Categorical.from_codes(labelling.of_drawn[self.path], labelling.names)))
        return columns

    def _repr_html_(self) -> str:
        return path_html(type(self).__name__, Labelling(self.spec), self.path, self._facts())

    def _facts(self) -> list[str]:
        return []


@dataclass(eq=False)
class Parse(StatePath):
    """A path and its score: the most probable one, or one of the next best."""

    log_probability: float  # log P(sequence, path), the end included if the model has one

    def _facts(self) -> list[str]:
        return [f"log probability {self.log_probability:,.4f}"]


@dataclass(eq=False)
class AccuratePath(StatePath):
    """The possible path that has the most positions right, in expectation."""

    expected_accuracy: float  # the share of its positions


@dataclass(eq=False)
class Sample(StatePath):
    """A sequence, and the path that emitted it."""

    sequence: Any  # text if the model has an alphabet, otherwise an array

    def features(self) -> list[tuple[str, Any]]:
        """Each feature's name and values, with symbols as words."""
        emissions = self.spec.emissions
        values = [list(self.sequence)] if emissions.alphabet else np.reshape(self.sequence, (len(self.path), -1)).T
        names = emissions.feature_names or feature_headings(len(values))
        words = [emissions.column_words(name) for name in names]
        return [
            (name, each if levels is None else np.array(levels, object)[np.asarray(each, int)])
            for name, each, levels in zip(names, values, words, strict=True)
        ]

    def _columns(self) -> list[tuple[str, Any]]:
        return [*self.features(), *super()._columns()]

    def _facts(self) -> list[str]:
        return [self.sequence[:60] + "…" * (len(self.path) > 60)] if isinstance(self.sequence, str) else []


@dataclass(eq=False)
class Posteriors:
    """P(state at a position | sequence). It indexes as a (positions, states) array, or by a state's name or label."""

    probabilities: Floats
    log_likelihood: float
    spec: ModelSpec = field(repr=False)
    row_labels: Any = field(default=None, repr=False)  # the index of the frame that was decoded

    def to_frame(self) -> "DataFrame":
        """A row for each position, and a column for each state."""
        return _by_position(list(zip(self.spec.named.names, self.probabilities.T, strict=True)), self.row_labels)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.probabilities, dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.probabilities)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.probabilities.shape

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return self.probabilities[key]
        for names in (self.spec.named.labels, self.spec.named.names):
            if key in names:
                return self.probabilities[:, [name == key for name in names]].sum(1)
        raise KeyError(f"the model has no state or label {key!r}")

    def _repr_html_(self) -> str:
        return posteriors_html(Labelling(self.spec), self.probabilities, self.log_likelihood)
