"""Judge a claimed alignment of two sequences, and the numbers that go with it."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from hmmreference import pair as reference

from ..core.arrays import Floats
from ..core.errors import InputError, InvalidSequence
from ..models.pair import PairHMM
from ..models.pair.alignment import MAX_CELLS, M, Pairs, X, Y, read_rows
from .report import Finding, Report
from .tolerances import Precision

REFERENCE_CELLS = 20_000  # about a second for each recursion; beyond it the engine stands in
_MISPRINT = "Y extends from X", "A gap in Y extends from Y; some course notes misprint that recurrence."

KnownErrors = Iterator[tuple[str, str, float]]  # a cause, its explanation, and the number that it gives


class _Misprinted(reference.Pair):
    @property
    def transitions(self) -> Floats:
        matrix = super().transitions
        matrix[X, Y], matrix[Y, Y] = self.epsilon, 0.0
        return matrix


def validate_pair(
    model: PairHMM,
    x: Any,
    y: Any,
    *,
    alignment: Any = None,
    log_probability: float | None = None,
    log_odds: float | None = None,
    log_likelihood: float | None = None,
    posteriors: Any = None,
    precision: Any = "float64",
) -> Report:
    """Judge each claim that is given. Logs are natural.

    Args:
        alignment: two gapped rows, said to be a most probable alignment. Any of several that tie will pass.
        log_probability: of the most probable alignment; `log_odds` is that against the random model.
        log_likelihood: summed over all alignments.
        posteriors: (len(x), len(y)), of the matches.
        precision: "float32" or "float64", the arithmetic behind the claims.
    """
    judge, findings = _Judge(model, x, y, Precision.named(precision)), []
    if alignment is not None:
        findings.append(judge.alignment(alignment))
    if log_probability is not None:
        findings.append(judge.number("log_probability", log_probability, judge.best, judge.best_errors))
    if log_odds is not None:
        findings.append(judge.number("log_odds", log_odds, judge.best - judge.random, judge.odds_errors))
    if log_likelihood is not None:
        findings.append(judge.number("log_likelihood", log_likelihood, judge.total, judge.total_errors))
    if posteriors is not None:
        findings.append(judge.posteriors(posteriors))
    if not findings:
        raise InputError("there is nothing to judge: give an alignment, a score or posteriors")
    return Report(tuple(findings), "engine" if judge.pair is None else "reference")


class _Judge:
    def __init__(self, model: PairHMM, x: Any, y: Any, precision: Precision) -> None:
        given = Pairs([(x, y)], model.alphabet, MAX_CELLS)
        self.model, (self.x, self.y), self.precision, self.pair = model, given.texts, precision, None
        if len(self.x) * len(self.y) <= REFERENCE_CELLS:
            rows, columns = (model.alphabet.members[codes] for codes in given[0])
            emissions = rows @ model.match @ columns.T, rows @ model.background, columns @ model.background
            self.pair = reference.Pair(*emissions, model.delta, model.epsilon, model.tau, model.eta)
        self.random = reference.random_log_likelihood(self.pair) if self.pair else model.random_log_likelihood(x, y)

    @cached_property
    def best(self) -> float:
        return reference.viterbi(self.pair)[1] if self.pair else self.model.viterbi(self.x, self.y).log_probability

    @cached_property
    def total(self) -> float:
        return reference.log_likelihood(self.pair) if self.pair else self.model.log_likelihood(self.x, self.y)

    def allowance(self, value: float) -> float:
        """Three roundings a column, all in one direction, at the size of the largest log."""
        size = max(abs(self.random), abs(value) if math.isfinite(value) else 0.0)
        return size * max(self.precision.passing, 3 * self.precision.roundoff * (len(self.x) + len(self.y)))

    def agrees(self, found: float, expected: float) -> bool:
        return found == expected or abs(found - expected) <= self.allowance(expected)

    def alignment(self, claim: Any) -> Finding:
        try:
            x, y, path = read_rows(claim)
            spelled = Pairs([(x, y)], self.model.alphabet, MAX_CELLS)[0]
        except InvalidSequence as error:
            return Finding("alignment", "fault", f"The claim does not have the right form: {error}.", "shape")
        for name, codes, text in zip("xy", spelled, (self.x, self.y), strict=True):
            if not np.array_equal(codes, self.model.alphabet.encode(text)):
                return Finding("alignment", "fault", f"Without its gaps, the row for {name} is not {name}.", "shape")
        if len(adjoining := np.flatnonzero((path[1:] != path[:-1]) & (path[1:] != M) & (path[:-1] != M))):
            column = int(adjoining[0]) + 1
            message = f"At column {column} a gap in one row follows a gap in the other, which the model forbids."
            return Finding("alignment", "fault", message, "forbidden", column, "MXY"[path[column]])
        if self.pair:
            own = reference.path_log_probability(self.pair, path.tolist())
        else:
            own = self.model.score(claim).log_probability
        if own == -math.inf:
            return Finding("alignment", "fault", "It matches letters that the model never pairs.", "forbidden")
        if self.agrees(own, self.best):
            return Finding("alignment", "pass", f"No alignment is more probable; its log probability is {own:.10g}.")
        message = f"Its log probability is {own:.10g}, which is {self.best - own:.4g} below the best."
        return Finding("alignment", "fault", message, "value", found=own, expected=self.best)

    def number(self, name: str, claim: Any, expected: float, errors: Callable[[], KnownErrors]) -> Finding:
        try:
            found = float(claim)
        except (TypeError, ValueError):
            return Finding(name, "fault", "The claim does not have the right form: it is not a number.", "shape")
        if self.agrees(found, expected):
            return Finding(name, "pass", f"It agrees with {expected:.10g}.")
        wrong: dict[str, Any] = {"found": found, "expected": expected, "kind": "nan" if math.isnan(found) else "value"}
        message = f"It is {found:.10g}, and should be {expected:.10g}."
        for base in (2, 10):
            if self.agrees(found * math.log(base), expected):
                cause = f"logs to base {base}"
                return Finding(name, "convention", message, cause=cause, explanation="Use natural logs.", **wrong)
        causes = [(cause, explanation) for cause, explanation, value in errors() if self.agrees(found, value)]
        if len(causes) == 1:
            return Finding(name, "fault", message, cause=causes[0][0], explanation=causes[0][1], **wrong)
        return Finding(name, "fault", message, other_causes=tuple(cause for cause, _ in causes), **wrong)

    def _unended(self, value: float) -> tuple[str, str, float]:
        return "no step to the end", "Every alignment ends with probability tau.", value - math.log(self.model.tau)

    def best_errors(self) -> KnownErrors:
        yield self._unended(self.best)
        yield "a sum for a maximum", "This is the total over all alignments.", self.total
        if self.pair:
            yield *_MISPRINT, reference.viterbi(_Misprinted(*self.pair))[1]

    def odds_errors(self) -> KnownErrors:
        yield from ((cause, explanation, value - self.random) for cause, explanation, value in self.best_errors())
        yield "no constant", "Add log(tau / eta^2).", self.best - self.random - self.model.to_scores().constant

    def total_errors(self) -> KnownErrors:
        yield self._unended(self.total)
        yield "a maximum for a sum", "This is the probability of the best alignment alone.", self.best
        if self.pair:
            yield *_MISPRINT, reference.log_likelihood(_Misprinted(*self.pair))

    def posteriors(self, claim: Any) -> Finding:
        if self.total == -math.inf:
            return Finding("posteriors", "fault", "No alignment is possible, so there are none.", "impossible")
        try:
            found = np.asarray(claim, np.float64)
        except (TypeError, ValueError):
            found = np.empty(0)
        if found.shape != (shape := (len(self.x), len(self.y))):
            return Finding("posteriors", "fault", f"They must be numbers, of shape {shape}.", "shape")
        expected = reference.posteriors(self.pair) if self.pair else self.model.posteriors(self.x, self.y)
        allowed = min(4 * self.allowance(self.total), 0.2) * expected + self.precision.passing
        if not len(wrong := np.argwhere(~(np.abs(found - expected) <= allowed))):
            return Finding("posteriors", "pass", f"All {found.size:,} agree.")
        i, j = wrong[0].tolist()
        is_, should = float(found[i, j]), float(expected[i, j])
        message = f"{len(wrong):,} are wrong. For x[{i}] with y[{j}] it is {is_:.6g}, and should be {should:.6g}."
        return Finding("posteriors", "fault", message, "value", i, found=is_, expected=should)
