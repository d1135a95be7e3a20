"""ChromHMM's models: a heading, then a line for each probability. States count from 1."""

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from ..core.errors import InvalidFile
from ..core.probabilities import rounded_total
from ..emissions.counts import BernoulliEmissions
from ..spec.model import ModelSpec
from .cells import tab_fields
from .files import FilePath, reading, write_lines

_N_FIELDS = {"probinit": 3, "transitionprobs": 4, "emissionprobs": 6}
_ROUNDING = 1e-4  # in the sum of a mark's two outcomes


class Saved(NamedTuple):
    spec: ModelSpec  # its states are named as in ChromHMM's segments: the heading's letter, and a number
    marks: tuple[str, ...]
    log_likelihood: float
    n_iterations: int


def read_model(path: FilePath) -> Saved:
    with reading(path) as text:
        rows = ((number, tab_fields(line)) for number, line in enumerate(text, 1) if line.strip())
        n_states, n_marks, letter, log_likelihood, n_iterations = _heading(next(rows, (0, []))[1])
        entries: dict[tuple[object, ...], float] = {}
        marks: dict[int, str] = {}
        for number, (kind, *fields) in rows:
            if len(fields) + 1 != _N_FIELDS.get(kind):
                raise InvalidFile(f"line {number} is not a whole line of {', '.join(_N_FIELDS)}")
            name = fields.pop(2) if kind == "emissionprobs" else None
            try:
                key, value = (kind, *map(int, fields[:-1])), float(fields[-1])
            except ValueError:
                raise InvalidFile(f"line {number} has text where a number should be: {fields}") from None
            if not 0 <= value <= 1:
                raise InvalidFile(f"line {number} has {value}, which is not a probability")
            if key in entries or (name is not None and marks.setdefault(int(fields[1]), name) != name):
                raise InvalidFile(f"line {number} repeats or contradicts an earlier line")
            entries[key] = value

        def taken(kind: str, *axes: range) -> np.ndarray:
            try:
                values = [entries.pop((kind, *place)) for place in product(*axes)]
            except KeyError as error:
                raise InvalidFile(f"there is no line for {' '.join(map(str, error.args[0]))}") from None
            return np.reshape(values, list(map(len, axes)))

        states = range(1, n_states + 1)
        start, transitions = taken("probinit", states), taken("transitionprobs", states, states)
        outcomes = taken("emissionprobs", states, range(n_marks), range(2))
        if entries:
            extra = " ".join(map(str, next(iter(entries))))
            raise InvalidFile(f"{extra} does not fit the first line's {n_states} states and {n_marks} marks")
        if len(set(marks.values())) < n_marks:
            raise InvalidFile("two marks have the same name")
        start, transitions, outcomes = map(_unrounded, (start, transitions, outcomes))
        for state, mark in np.argwhere(~(abs(outcomes.sum(2) - 1) < _ROUNDING))[:1]:
            raise InvalidFile(f"in state {state + 1}, the probabilities of {marks[mark]!r} do not sum to 1")
        names = [f"{letter}{state}" for state in states]
        spec = ModelSpec(start, transitions, BernoulliEmissions(outcomes[..., 1]), state_names=names)
    return Saved(spec, tuple(marks[mark] for mark in range(n_marks)), log_likelihood, n_iterations)


def _unrounded(rows: np.ndarray) -> np.ndarray:
    """A model copied from a paper or a spreadsheet has few digits."""
    return np.apply_along_axis(lambda row: row / rounded_total(row.tolist()), -1, rows)


def _heading(fields: Sequence[str]) -> tuple[int, int, str, float, int]:
    try:
        # StatePruning writes neither a log-likelihood nor a number of iterations.
        n_states, n_marks, letter, log_likelihood, n_iterations = [*fields, "nan", "0"] if len(fields) == 3 else fields
        if 0 < int(n_states) < 10**5 and 0 < int(n_marks) < 10**5 and letter.isalpha():
            return int(n_states), int(n_marks), letter, float(log_likelihood), int(n_iterations)
    except ValueError:
        pass
    raise InvalidFile(
        "this is not a ChromHMM model, whose first line has the numbers of states and marks, and a letter"
    )


def write_model(saved: Saved, path: FilePath) -> None:
    spec, marks = saved.spec, saved.marks
    assert isinstance(spec.emissions, BernoulliEmissions)
    # The letter says how the states are ordered: by emissions, by transitions, by the user, or fixed.
    letter = spec.state_names[0][0] if spec.state_names[0] in ("E1", "T1", "U1", "F1") else "U"
    score = 0.0 if math.isnan(saved.log_likelihood) else saved.log_likelihood
    rows: list[tuple[object, ...]] = [(spec.n_states, len(marks), letter, score, saved.n_iterations)]
    rows += [("probinit", state, chance) for state, chance in enumerate(spec.start.tolist(), 1)]
    for (source, target), chance in np.ndenumerate(spec.transitions):
        rows.append(("transitionprobs", source + 1, target + 1, chance))
    for (state, mark), chance in np.ndenumerate(spec.emissions.probabilities):
        rows += [("emissionprobs", state + 1, mark, marks[mark], *each) for each in enumerate((1 - chance, chance))]
    write_lines(path, ("\t".join(map(str, row)) + "\n" for row in rows))
