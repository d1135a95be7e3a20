"""Confirm a finding of the fuzzer in exact fractions.

A CRF's scores have no exact exponentials, so those are taken to 60 digits.
"""

import math
from decimal import Context, Decimal
from fractions import Fraction

import numpy as np

from hmmadapters.fuzz import Finding, Problem
from hmmreference import alignment

DIGITS = Context(60, Emin=-(10**9), Emax=10**9)
EXACT = np.frompyfunc(Fraction, 1, 1)
EXP = np.frompyfunc(lambda score: Fraction(DIGITS.exp(Decimal(score))), 1, 1)


def log(fraction: Fraction) -> float:
    return float(DIGITS.ln(DIGITS.divide(fraction.numerator, fraction.denominator)))


class Exact:
    """The forward, backward and Viterbi recursions on one sequence."""

    def __init__(self, p: Problem) -> None:
        if p.start is None:
            self.start, steps, self.emitted = EXP(p.log_start), EXP(p.log_transitions), EXP(p.log_emissions)
            self.ends = EXP(p.chain.log_ends)
        else:
            self.start, steps, self.emitted = EXACT(p.start), EXACT(p.transitions), EXACT(p.emissions.T[p.observations])
            self.ends = EXACT(np.ones(p.n_states) if p.ends is None else p.ends)
        self.steps = np.broadcast_to(steps, (p.length - 1, p.n_states, p.n_states))
        forward, backward, best = [self.start * self.emitted[0]], [self.ends], self.start * self.emitted[0]
        for step, row in zip(self.steps, self.emitted[1:], strict=True):
            forward.append(forward[-1] @ step * row)
            best = (best[:, None] * step).max(0) * row
        for step, row in zip(self.steps[::-1], self.emitted[:0:-1], strict=True):
            backward.append(step @ (row * backward[-1]))
        self.forward, self.backward = np.array(forward), np.array(backward[::-1])
        self.total, self.best = forward[-1] @ self.ends, (best * self.ends).max()

    def weight(self, path: np.ndarray) -> Fraction:
        t = np.arange(len(path))
        moves = self.steps[t[:-1], path[:-1], path[1:]]
        return math.prod([self.start[path[0]], *moves, *self.emitted[t, path], self.ends[path[-1]]])

    def posteriors(self) -> np.ndarray:
        return self.forward * self.backward / self.total

    def step_counts(self) -> np.ndarray:
        joint = self.forward[:-1, :, None] * self.steps * (self.emitted * self.backward)[1:, None]
        return joint.sum(0) / self.total


def differs(found: np.ndarray, exact: np.ndarray) -> bool:
    return np.shape(found) != np.shape(exact) or not np.allclose(found, np.array(exact, float), rtol=1e-10, atol=1e-10)


def is_confirmed(finding: Finding) -> bool:
    """Whether the input is valid and the answer, if there was one, is not the exact one."""
    problem, claim, task = finding.problem, finding.claim, finding.contract.task
    if not isinstance(problem, Problem):  # its scores are whole numbers already
        if finding.kind != "value":
            return True
        found = alignment.alignment_score(problem.x, problem.y, problem.scoring, claim) if claim.ndim else claim
        return found != alignment.best_score(problem.x, problem.y, problem.scoring, task == "local_alignment")
    singles = list(map(Exact, problem.singles()))
    if not all(each.total > 0 for each in singles) or claim is None or finding.kind in ("shape", "range"):
        return all(each.total > 0 for each in singles)
    if isinstance(claim, dict):
        return any(differs(claim[name], exact) for name, exact in parts(problem, singles, claim, task).items())
    wrong = {
        "viterbi": lambda path, exact: exact.weight(path) < exact.best,
        "log_likelihood": lambda score, exact: differs(score, log(exact.total)),
        "posteriors": lambda table, exact: differs(table, exact.posteriors()),
    }[task]
    return any(map(wrong, claim if isinstance(claim, list) else [claim], singles))


def parts(problem: Problem, singles: list[Exact], claim: dict, task: str) -> dict[str, np.ndarray]:
    """The gradients, or the trained parameters. A row without counts may be any distribution."""
    start, steps = sum(each.posteriors()[0] for each in singles), sum(each.step_counts() for each in singles)
    if task == "gradients":
        emitted = [np.pad(each.posteriors(), [(0, problem.length - len(each.emitted)), (0, 0)]) for each in singles]
        return {"log_start": start, "log_transitions": steps, "log_emissions": np.array(emitted)}
    visits = singles[0].posteriors()
    exits = steps.sum(1) + (0 if problem.ends is None else visits[-1])
    emitted = visits.T @ np.eye(problem.n_symbols, dtype=int)[problem.observations]
    new = {"start": start}
    for name, counts, totals in (("transitions", steps, exits), ("emissions", emitted, visits.sum(0))):
        rows = zip(counts, totals, claim[name], strict=True)
        new[name] = [row / total if total else own if own.sum() > 0 else np.ones(len(own)) for row, total, own in rows]
    return new
