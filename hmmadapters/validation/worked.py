"""The worked trellis of a small case, in exact arithmetic, for checking work done by hand."""

import math
from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from ..adapters import to_spec
from ..core.errors import InputError, check_choice, check_count
from ..spec.sequences import encode
from .judge import Judge

ALGORITHMS = ("viterbi", "forward", "backward")
MAX_POSITIONS, MAX_STATES = 200, 30
_LARGEST_DENOMINATOR = 10**7


@dataclass(frozen=True)
class Trellis:
    """Prints as a table with a row for each position. Values are probabilities, not logs."""

    algorithm: str
    state_names: tuple[str, ...]
    observations: list[str]
    values: list[list[Fraction]]  # [position][state]
    pointers: list[list[int | None]]  # for Viterbi, the best previous state; otherwise None
    path: list[int]  # for Viterbi on a possible sequence; otherwise empty
    total: Fraction  # the best path's probability, or the likelihood; the end is included
    as_fractions: bool
    digits: int

    def __str__(self) -> str:
        rows = [["position", "emits", *self.state_names]]
        for t, observation in enumerate(self.observations):
            rows.append([str(t), observation, *(self._cell(t, state) for state in range(len(self.state_names)))])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        if self.path:
            lines.append(f"Best path (*): {' '.join(self.state_names[state] for state in self.path)}")
        what = "Its probability" if self.path else "Likelihood"
        nats = math.log(self.total.numerator) - math.log(self.total.denominator) if self.total else -math.inf
        return "\n".join([*lines, f"{what}: {self._number(self.total)} (log {nats:.{self.digits}g})"])

    __repr__ = __str__

    def _cell(self, t: int, state: int) -> str:
        source, mark = self.pointers[t][state], "*" if self.path[t : t + 1] == [state] else ""
        return (
            self._number(self.values[t][state]) + mark + ("" if source is None else f" <- {self.state_names[source]}")
        )

    def _number(self, value: Fraction) -> str:
        numerator, denominator = Decimal(value.numerator), Decimal(value.denominator)  # str() limits an int's digits
        if self.as_fractions:
            return f"{numerator}/{denominator}" if denominator > 1 else str(numerator)
        return f"{Context(self.digits).divide(numerator, denominator):g}"


def trellis(
    model: Any, sequence: Any, algorithm: str = "viterbi", *, fractions: bool = False, digits: int = 6
) -> Trellis:
    """Work through "viterbi", "forward" or "backward". It prints in `fractions`, or to so many significant `digits`."""
    check_choice("algorithm", algorithm, ALGORITHMS)
    check_count("digits", digits)
    spec = to_spec(model)
    spec.require_plain("a worked trellis")
    judge = Judge(spec, encode(sequence, spec.emissions))
    if len(judge.batch) > 1 or judge.length > MAX_POSITIONS or spec.n_states > MAX_STATES:
        raise InputError(
            f"a worked trellis is for one sequence of up to {MAX_POSITIONS} positions and {MAX_STATES} states"
        )
    exact: Any = np.frompyfunc(_simplest_fraction, 1, 1)
    ends = np.ones(spec.n_states) if spec.ends is None else spec.ends
    work = {"viterbi": _viterbi, "forward": _forward, "backward": _backward}[algorithm]
    columns, total, pointers, path = work(
        *map(exact, (spec.start, spec.transitions, ends, np.exp(judge.log_emissions)))
    )
    values, pointers = [list(column) for column in columns], pointers or [[None] * spec.n_states for _ in columns]
    return Trellis(algorithm, spec.state_names, _spelt(judge), values, pointers, path, total, fractions, digits)


# From arrays of fractions: the columns, the total, the back-pointers and the path.
_Worked = tuple[list[Any], Fraction, list[list[int | None]], list[int]]


def _forward(start: Any, transitions: Any, ends: Any, emitted: Any) -> _Worked:
    columns = [start * emitted[0]]
    for emission in emitted[1:]:
        columns.append(columns[-1] @ transitions * emission)
    return columns, columns[-1] @ ends, [], []


def _backward(start: Any, transitions: Any, ends: Any, emitted: Any) -> _Worked:
    columns = [ends]
    for emission in emitted[:0:-1]:
        columns.insert(0, transitions @ (emission * columns[0]))
    return columns, start * emitted[0] @ columns[0], [], []


def _viterbi(start: Any, transitions: Any, ends: Any, emitted: Any) -> _Worked:
    columns, pointers = [start * emitted[0]], [np.full(len(start), None).tolist()]
    for emission in emitted[1:]:
        flows = columns[-1][:, None] * transitions
        columns.append(flows.max(0) * emission)
        pointers.append(np.where(columns[-1] > 0, flows.argmax(0), np.array(None)).tolist())
    endings = columns[-1] * ends
    if not endings.any():
        return columns, Fraction(0), pointers, []
    path = [int(endings.argmax())]
    for row in pointers[:0:-1]:
        path.insert(0, row[path[0]])
    return columns, endings.max(), pointers, path


def _simplest_fraction(value: float) -> Fraction:
    """1/6 for 0.1666..., and 3/10 for a 0.3 that has been through a log and back."""
    simple = Fraction(value).limit_denominator(_LARGEST_DENOMINATOR)
    return simple if math.isclose(simple, value, rel_tol=5e-15) else Fraction(f"{value:.13g}")


def _spelt(judge: Judge) -> list[str]:
    if not judge.spec.emissions.emits_symbols:
        return [" ".join(f"{value:.4g}" for value in row) for row in judge.numbers]
    alphabet = judge.spec.alphabet
    return [
        "/".join(alphabet.symbols[code] if alphabet else str(code) for code in np.ravel(each))
        for each in judge.sequences[0]
    ]
