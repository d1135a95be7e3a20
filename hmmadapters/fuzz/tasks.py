"""Judge the answers that `validate` has no claim for: gradients, k best paths, sampled paths and alignments."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from hmmreference import Chain, alignment
from hmmreference.counts import step_posteriors
from hmmreference.paths import best_logs

from ..core.arrays import Floats, Integers
from ..validation.judge import Judge
from ..validation.report import Finding
from ..validation.tolerances import DECIDABLE, Tolerance
from .problem import AlignmentProblem, Problem

FALSE_ALARM_RATE = 1e-10  # of a right sampler, on one problem


def _fault(claim: str, kind: str, message: str, error: float | None = None) -> Finding:
    return Finding(claim, "fault", message, kind, error=error)


def _wrong_number(claim: str, message: str, difference: float) -> Finding:
    if np.isfinite(difference):
        return _fault(claim, "value", message, float(abs(difference)))
    return _fault(claim, "nan" if np.isnan(difference) else "infinite", message)


def _passed(claim: str) -> Finding:
    return Finding(claim, "pass", "It agrees.")


def expected_gradients(problem: Problem, judges: Sequence[Judge]) -> dict[str, Floats]:
    """Of the summed log partition function, in each score. They are the expected counts."""
    parts = {name: np.zeros(values.shape) for name, values in problem.arrays().items() if name.startswith("log_")}
    by_sequence = parts["log_emissions"].reshape(len(judges), -1, problem.n_states)
    for judge, emissions in zip(judges, by_sequence, strict=True):
        assert judge.posteriors is not None
        emissions[: judge.length], steps = judge.posteriors, step_posteriors(judge.chain, judge.log_emissions)
        parts["log_start"] += judge.posteriors[0]
        if problem.is_varying:
            parts["log_transitions"][: len(steps)] += steps
        else:
            parts["log_transitions"] += steps.sum(0)
        if "log_ends" in parts:
            parts["log_ends"] += judge.posteriors[-1]
    return parts


def relative_slack(tolerance: Tolerance) -> float:
    """Of a posterior: a ratio of two products of a forward and a backward value, so four errors."""
    return math.expm1(min(4 * tolerance.allowance, 10)) + tolerance.precision.in_probability


def judge_gradients(claim: dict[str, Floats], problem: Problem, tolerances: Sequence[Tolerance]) -> Finding:
    floor, slack = tolerances[0].precision.in_probability, max(map(relative_slack, tolerances))
    for name, expected in expected_gradients(problem, [each.truth for each in tolerances]).items():
        if not (claim[name].size or expected.size):  # one position has no steps
            continue
        if (found := claim[name]).shape != expected.shape:
            return _fault("gradients", "shape", f"Those in {name} have shape {found.shape}, not {expected.shape}.")
        errors = np.nan_to_num(np.abs(found - expected), nan=np.inf, posinf=np.inf)
        if (is_wrong := errors > floor + slack * expected).any():
            cell = np.unravel_index(np.where(is_wrong, errors, 0).argmax(), errors.shape)
            message = f"In {name}{list(map(int, cell))}, found {found[cell]:.10g}, expected {expected[cell]:.10g}."
            return _wrong_number("gradients", message, found[cell] - expected[cell])
    return _passed("gradients")


def _path_scores(paths: Integers, chain: Chain, log_emissions: Floats) -> Floats:
    positions = np.arange(len(log_emissions))
    moves = chain.log_steps(len(positions))[positions[:-1], paths[:, :-1], paths[:, 1:]].sum(1)
    return chain.log_start[paths[:, 0]] + moves + log_emissions[positions, paths].sum(1) + chain.log_ends[paths[:, -1]]


def _misfit(paths: Any, count: int, judge: Judge) -> Finding | None:
    """What is wrong with them before any question of probability."""
    if paths.shape != (count, judge.length):
        message = f"Their shape is {paths.shape}, not (paths, positions) = {count, judge.length}."
        return _fault("paths", "shape", message)
    if paths.dtype.kind != "i" or paths.min() < 0 or paths.max() >= judge.spec.n_states:
        return _fault("paths", "range", f"States are whole numbers from 0 to {judge.spec.n_states - 1}.")
    if (is_forbidden := _path_scores(paths, judge.chain, judge.log_emissions) == -np.inf).any():
        return _fault("paths", "forbidden", f"Path {is_forbidden.argmax()} has probability 0.")
    return None


def k_best_slack(tolerance: Tolerance, scores: Floats) -> float:
    """Two paths are compared, and either score may be off."""
    return 2 * float(np.max(tolerance.worst_case(scores, tolerance.truth.length)))


def judge_k_best(paths: Any, k: int, tolerance: Tolerance) -> Finding:
    """They must be distinct, best first, and as many as there are possible paths if that is fewer than k."""
    judge = tolerance.truth
    expected = best_logs(judge.chain, judge.log_emissions, k)
    if misfit := _misfit(paths, len(expected), judge):
        return misfit
    if len({path.tobytes() for path in paths}) < len(paths):
        return _fault("paths", "repeated", "A path is given twice.")
    scores = _path_scores(paths, judge.chain, judge.log_emissions)
    if (is_wrong := np.abs(scores - expected) > k_best_slack(tolerance, expected)).any():
        rank = int(is_wrong.argmax())
        message = f"Path {rank} has log probability {scores[rank]:.10g}, expected {expected[rank]:.10g}."
        return _fault("paths", "value", message, np.abs(scores - expected).max())
    return _passed("paths")


def sampling_limit(judge: Judge) -> float:
    """For count x KL(frequency, probability): Chernoff's bound, over both tails of every state and step."""
    return math.log(4 * judge.length * judge.spec.n_states**2 / FALSE_ALARM_RATE)


def judge_samples(paths: Any, count: int, tolerance: Tolerance) -> Finding:
    """How often a path has each state, and takes each step, is binomial. So the test is exact at any size."""
    judge, n_states = tolerance.truth, tolerance.truth.spec.n_states
    if misfit := _misfit(paths, count, judge):
        return misfit
    assert judge.posteriors is not None
    steps = step_posteriors(judge.chain, judge.log_emissions).reshape(-1, n_states**2)
    for codes, expected in ((paths, judge.posteriors), (paths[:, :-1] * n_states + paths[:, 1:], steps)):
        cells = codes + expected.shape[1] * np.arange(len(expected))
        found = np.bincount(cells.ravel(), minlength=expected.size).reshape(expected.shape) / count
        slack = relative_slack(tolerance) * expected + tolerance.precision.in_probability
        surprises = count * _divergence(found, found.clip(expected - slack, expected + slack))
        if surprises.max(initial=0) > sampling_limit(judge):
            position, code = np.unravel_index(surprises.argmax(), surprises.shape)
            source, target = divmod(int(code), n_states)
            event = f"are in state {code} at" if codes is paths else f"go from state {source} to {target} after"
            share, chance = found[position, code], expected[position, code]
            message = (
                f"Of {count:,} paths, {share:.1%} {event} position {position}, but its probability is {chance:.4g}."
            )
            return _fault("paths", "value", message, abs(share - chance))
    return _passed("paths")


def _divergence(p: Floats, q: Floats) -> Floats:
    """Kullback-Leibler, between Bernoulli distributions."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(p > 0, p * np.log(p / q), 0) + np.where(p < 1, (1 - p) * np.log((1 - p) / (1 - q)), 0)


def judge_alignment(claim: Any, problem: AlignmentProblem, local: bool) -> Finding:
    """A score, or two rows of indices with -1 for a gap. Any best alignment passes."""
    best, what = alignment.best_score(problem.x, problem.y, problem.scoring, local), "The score is"
    if claim.ndim:
        claim = claim.reshape(2, 0) if claim.size == 0 else claim
        if claim.ndim != 2 or len(claim) != 2 or claim.dtype.kind != "i" or (claim < 0).all(0).any():
            return _fault("alignment", "shape", "It should be a score, or two rows of indices with -1 for a gap.")
        for name, row, sequence in zip("xy", claim, (problem.x, problem.y), strict=True):
            used = row[row != -1]
            is_run = (np.diff(used) == 1).all() and ((used >= 0) & (used < len(sequence))).all()
            if not is_run or not (local or len(used) == len(sequence)):
                whole = "a run" if local else "all"
                return _fault("alignment", "range", f"Without its gaps, the row for {name} is not {whole} of {name}.")
        claim, what = alignment.alignment_score(problem.x, problem.y, problem.scoring, claim), "The alignment scores"
    if abs(claim - best) <= DECIDABLE:  # scores are whole numbers
        return _passed("alignment")
    return _wrong_number("alignment", f"{what} {claim:g}, but the best is {best:g}.", claim - best)
