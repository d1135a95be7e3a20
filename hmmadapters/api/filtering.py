"""Follow a stream as it arrives."""

from collections.abc import Sized
from numbers import Real
from typing import Any

import numpy as np

from ..adapters import to_spec
from ..core.arrays import Floats
from ..core.errors import InvalidSequence, located
from ..inference.filtering import Stream, filtered
from ..spec.labels import constrain
from ..spec.results import Posteriors
from ..spec.sequences import encode


class Filter:
    """P(state | all that has been seen so far), in memory that does not grow with the stream.

    The stream has not ended, so a model's ends do not count. Later changes to the model do not reach the filter.
    """

    def __init__(self, model: Any) -> None:
        spec = to_spec(model)
        self._spec = spec if spec.ends is None else spec.replace(ends=None, drawing=None)
        self._stream = Stream()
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
        with located(f"the part that starts at position {self.n_positions}"):
            if not (batch := encode(part, spec.emissions)).is_single:
                raise InvalidSequence("a filter takes one sequence: text, or an array of (positions, features)")
            batch = constrain(batch, spec, labels)
        rows, self._stream = filtered(spec, self._stream, batch)
        self.probabilities = rows[-1].copy()
        return Posteriors(rows, self.log_likelihood, spec)

    def __repr__(self) -> str:
        return f"<Filter after {self.n_positions:,} positions, log-likelihood {self.log_likelihood:.6g}>"
