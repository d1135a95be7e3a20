"""Check how well a model fits each value."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core.arrays import Floats, Integers, random_generator
from ..core.errors import check_choice
from ..core.frames import frame_of_columns
from ..inference import residuals
from ..spec.batch_results import with_places
from ..spec.results import feature_headings
from .reading import read

KINDS = ("forecast", "ordinary")


@dataclass(eq=False)
class PseudoResiduals:
    """Standard normal if the model is right. NaN where a value is missing, or a symbol. It converts to an array."""

    values: Floats  # (positions, features), with the sequences end to end
    feature_names: tuple[str, ...]
    bounds: Integers = field(repr=False)  # sequence i has the positions bounds[i] to bounds[i + 1]
    names: list[Any] | None = field(default=None, repr=False)  # of the sequences
    row_labels: Any = field(default=None, repr=False)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Floats:
        return np.array(self.values, dtype, copy=copy)

    def __getitem__(self, feature: str) -> Floats:
        if feature not in self.feature_names:
            raise KeyError(f"there is no feature {feature!r}; the features are {list(self.feature_names)}")
        return self.values[:, self.feature_names.index(feature)]

    def to_frame(self) -> Any:
        """A column for each feature, after the sequence and the position. A frame's rows keep their index."""
        frame = frame_of_columns(dict(zip(self.feature_names, self.values.T, strict=True)))
        frame = with_places(frame, self.bounds, self.names)
        return frame if self.row_labels is None else frame.set_axis(self.row_labels)


def pseudo_residuals(
    model: Any,
    sequences: Any,
    *,
    kind: str = "forecast",
    by: Any = None,
    lengths: Any = None,
    transitions: Any = None,
    seed: Any = 0,
    threads: int | None = None,
) -> PseudoResiduals:
    """Each value's quantile in the distribution that the model predicts for it, on the scale of a standard normal.

    Args:
        kind: "forecast" predicts from the positions before, and its residuals are independent along a sequence.
            "ordinary" predicts from all the other positions, which shows outliers better.
        seed: for counts and other values with mass, whose quantiles are random within a step of the CDF.
    """
    check_choice("kind", kind, KINDS)
    spec, batch = read(model, sequences, None, transitions, by, lengths)
    values = residuals.pseudo_residuals(spec, batch, kind == "forecast", random_generator(seed), threads)
    names = spec.emissions.response_names or tuple(feature_headings(values.shape[1]))
    return PseudoResiduals(values, names, batch.bounds, batch.names, batch.row_labels)
