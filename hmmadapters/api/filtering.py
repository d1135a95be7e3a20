"""Follow a stream as it arrives."""

from collections.abc import Mapping, Sized
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from ..adapters import to_spec
from ..core.arrays import Floats
from ..core.errors import InvalidSequence, UnsupportedModel, located
from ..inference.filtering import Stream, filtered
from ..spec.groups import grouped, rows_of
from ..spec.labels import constrain
from ..spec.results import Posteriors
from ..spec.sequences import Batch, encode
from .covariates import with_covariates


class Filter:
    """P(state | all that has been seen so far), in memory that does not grow with the stream.

    The stream has not ended, so a model's ends do not count. Later changes to the model do not reach the filter.
    """

    def __init__(self, model: Any) -> None:
        spec = to_spec(model)
        self._spec = spec if spec.ends is None else spec.replace(ends=None, drawing=None)
        self._stream, self._columns = Stream(), spec.chain_columns
        self._last_row: Any = None  # of covariates, from whose time the next step is measured
        self.probabilities: Floats | None = None  # of each state at the last position seen

    @property
    def n_positions(self) -> int:
        return self._stream.n_positions

    @property
    def log_likelihood(self) -> float:
        """log P(the stream starts with what has been seen)."""
        return self._stream.log_likelihood

    def update(self, part: Any, *, labels: Any = None) -> Posteriors:
        """Take the next positions, or one number. Returns a row for each, given what has been seen up to and with it.

        After an error, the filter is as it was before the call.

        Raises:
            ImpossibleSequence: naming the first position of the stream that no path can emit.
        """
        spec = self._spec
        if isinstance(part, Real) or getattr(part, "ndim", None) == 0:
            part = [part]
        if isinstance(part, Sized) and not len(part):
            return Posteriors(np.empty((0, len(spec.named.names))), self.log_likelihood, spec)
        if isinstance(part, Mapping):
            part = grouped(part, columns=spec.emissions.feature_names)
        elif hasattr(part, "iloc") and part.ndim == 1 and part.index.isin(spec.emissions.feature_names or ()).any():
            part = part.to_frame().T.infer_objects()  # a frame's row, as from `iterrows`
        ignored = () if spec.emissions.feature_names else self._columns
        with located(f"the part that starts at position {self.n_positions}"):
            if not (batch := encode(part, spec.emissions, ignored)).is_single:
                raise InvalidSequence("a filter takes one sequence: text, or an array of (positions, features)")
            batch, table = constrain(batch, spec, labels), rows_of(part)
            if not spec.is_plain:
                batch = self._with_covariates(batch, table)
        rows, self._stream = filtered(spec, self._stream, batch)
        if not spec.is_plain:
            self._spec = spec.replace(start=spec.start)
            self._last_row = None if table is None else table.tail(1).copy()
        self.probabilities = rows[-1].copy()
        return Posteriors(rows, self.log_likelihood, spec)

    def _with_covariates(self, part: Batch, table: Any) -> Batch:
        if not self.n_positions:
            return with_covariates(self._spec, part, table)
        if self._spec.transition_model.has_length:
            raise UnsupportedModel("a filter cannot follow transitions whose distances are given by position")
        import pandas as pd

        # The step into this part begins at the last row of the one before.
        table = None if table is None else pd.concat([self._last_row, table])
        rows = np.append(0, np.arange(len(part.values)))
        allowed = part.allowed and part.allowed._replace(numbers=part.allowed.numbers[rows])
        longer = replace(Batch.of_one(part.values[rows]), allowed=allowed)
        return replace(part, covariates=with_covariates(self._spec, longer, table).covariates[1:])

    def __repr__(self) -> str:
        return f"<Filter after {self.n_positions:,} positions, log-likelihood {self.log_likelihood:.6g}>"
