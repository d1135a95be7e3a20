"""Run a forward kernel over one span, in the fastest kind of number that is safe there."""

from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Floats, Integers
from .chain import Chain
from .joins import Column
from .kernels.leaps import Words
from .kernels.numbers import PLANES, Kind, Scaled, Wide
from .kernels.sweep import sweep
from .observations import Window
from .parallel import stop_if_abandoned
from .simd.memory import aligned
from .spans import Span
from .stretches import Abreast, Passed
from .words import NO_WORDS

SUMS: tuple[Kind, ...] = (Scaled, Wide)  # in the order tried; Wide never fails
_LONGEST_REST = 63
_NO_TRACE = np.empty((0, 0))


class Scores(NamedTuple):
    """For each sequence, its log probability and, where that is -inf, its first impossible position."""

    log_probabilities: Floats
    impossible_at: Integers

    @staticmethod
    def of_possible(log_probabilities: Floats) -> "Scores":
        return Scores(log_probabilities, np.zeros(len(log_probabilities), np.int64))

    @staticmethod
    def joined(parts: list["Scores"]) -> "Scores":
        return parts[0] if len(parts) == 1 else Scores(*map(np.concatenate, zip(*parts, strict=True)))


class Swept(NamedTuple):
    """A span after the forward kernel."""

    scores: Scores  # as if its pieces ended their sequences
    last_states: Floats  # of the best paths, for Best numbers
    column: Column | None  # to carry on from; None if the sequence closes here or has become impossible
    lattice: Floats  # valid until the next sweep


class Sweeper:
    """One thread's scratch memory for a chain."""

    def __init__(self, chain: Chain, sequence_bounds: Integers) -> None:
        self.chain, self._sequence_bounds = chain, sequence_bounds
        self._lattices: dict[Kind, Floats] = {}
        self._rest = self._rest_left = 0

    def abreast(
        self,
        kind: Kind,
        span: Span,
        window: Window,
        before: Column | None,
        keep_lattice: bool = False,
        as_logs: bool = False,
    ) -> tuple[Abreast, Passed] | None:
        """Sweep a span in stretches, if that works. After each failure in a row, twice as many spans go untried."""
        self._rest_left -= 1
        if self._rest_left >= 0 or not (abreast := Abreast.of(kind, self.chain, span, window, as_logs)):
            return None
        passed = abreast.sweep(before, keep_lattice)
        self._rest = self._rest_left = 0 if passed else min(2 * self._rest + 1, _LONGEST_REST)
        return passed and (abreast, passed)

    def sweep(
        self, kinds: tuple[Kind, ...], span: Span, window: Window, before: Column | None, **options: Any
    ) -> Swept:
        """The result of the first of `kinds` that is safe."""
        return next(filter(None, (self.attempt(kind, span, window, before, **options) for kind in kinds)))

    def attempt(
        self,
        kind: Kind,
        span: Span,
        window: Window,
        before: Column | None,
        keep_lattice: bool = False,
        trace_as: str = "nothing",
        trace: Any = _NO_TRACE,
    ) -> Swept | None:
        """Sweep a span, or return None if a number of this kind could have underflowed."""
        stop_if_abandoned()
        layout = self.chain.layout
        carried = 0.0 if before is None else before.as_kind(kind)
        weights = self.chain.weights(kind)
        if carried is None or weights is None or (table := window.table.numbers(kind, layout)) is None:
            return None
        lattice = self._lattice(kind, len(span) + 1 if keep_lattice else 2)
        endings = np.empty((len(span.bounds) - 1, 4))
        scale = 0.0 if before is None else before.scale

        def run(words: Words, leaps: str) -> bool:
            lattice[0] = carried
            inputs = (weights.matrix, weights.start, *table, words, window.rows, span.bounds, span.opens, scale)
            return sweep(kind, layout.lanes, layout.single, trace_as, leaps)(*inputs, lattice, trace, endings)

        filling_in = keep_lattice or trace_as != "nothing"
        words = NO_WORDS if trace_as.endswith("logs") else window.table.words(kind, self.chain, filling_in)
        has_leapt = words is not NO_WORDS and run(words, "through" if filling_in else "over")
        if not has_leapt and not run(NO_WORDS, "never"):
            return None
        log_probabilities, scales, last_positions, last_states = endings.T
        last_positions += span.start - self._sequence_bounds[span.sequences]
        column = None
        if not span.closes and scales[0] > -np.inf:
            column = Column(kind, lattice[len(span) % len(lattice)].copy(), float(scales[0]))
        return Swept(Scores(log_probabilities, last_positions.astype(np.int64)), last_states, column, lattice)

    def _lattice(self, kind: Kind, rows: int) -> Floats:
        if len(self._lattices.get(kind, ())) < rows:
            self._lattices[kind] = aligned(rows, self.chain.layout.width * PLANES[kind])
        return self._lattices[kind][:rows]
