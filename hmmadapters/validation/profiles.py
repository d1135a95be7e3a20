"""Judge a claimed alignment to a profile, and its scores, by `hmmreference.profiles`."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from hmmreference import profiles as reference

from ..core.errors import InputError
from ..models.profile import Profile, search
from ..models.profile.background import BIT, frequencies, meanings
from ..models.profile.modes import Mode, check_mode
from ..models.profile.targets import one_sequence
from .report import Finding, Report

MAX_CELLS = 4_000_000  # the reference takes some microseconds for each
_CROWDED = 1.0  # bits by which searches differ where domains lie close together
_STATE = re.compile(r"[NJCBE]|[MID][1-9]\d{0,8}")


def validate_profile(
    profile: Profile,
    sequence: Any,
    mode: Mode = "local",
    *,
    multihit: bool = True,
    states: str | Sequence[str] | None = None,
    viterbi_score: float | None = None,
    forward_score: float | None = None,
    bias: float | None = None,
    tolerance: float = 0.05,
) -> Report:
    """Scores are in bits, and may be off by `tolerance`, as when printed to a decimal.

    `forward_score` may be as a search prints it, with a `bias` taken off. Give that too if you have it.

    `states` claims to be a best path, as `Profile.viterbi` gives it: N, J or C for each residue outside the hits, and
    for each hit B, its states such as M3, I3 and D4, and E.
    """
    if states is None and viterbi_score is None and forward_score is None:
        raise InputError("there is nothing to judge: give states, a Viterbi score or a Forward score")
    if not all(score is None or isinstance(score, Real) for score in (viterbi_score, forward_score, bias)):
        raise InputError("a score must be a number")
    problem, findings = problem_of(profile, sequence, mode, multihit), []
    if problem.odds.size > MAX_CELLS:
        raise InputError(f"the reference judges up to {MAX_CELLS:,} residues times nodes, not {problem.odds.size:,}")
    best = math.nan if states is None and viterbi_score is None else reference.score(problem, best=True)
    if states is not None:
        findings.append(_judge_path(problem, states.split() if isinstance(states, str) else states, best, tolerance))
    if viterbi_score is not None:
        findings.append(_judge_score(problem, "viterbi_score", viterbi_score, best, tolerance))
    if forward_score is not None:
        # A score of one decimal may be the sum of two columns, each of them rounded.
        is_sum = bias is not None or abs(forward_score - np.round(forward_score, 1)) < 1e-9
        claim, slack = forward_score + (bias or 0.0), tolerance * (2.05 if is_sum else 1)
        finding = _judge_score(problem, "forward_score", claim, reference.score(problem), slack)
        if not finding.ok and is_sum and multihit and claim < finding.expected:  # type: ignore[operator]
            finding = judge_corrected(profile, sequence, forward_score, mode, slack) or finding
        findings.append(finding)
    return Report(tuple(findings), "reference")


def judge_corrected(profile: Profile, sequence: Any, score: float, mode: Mode, tolerance: float) -> Finding | None:
    """A pass if our own search reports the score. The reference has no correction for composition."""
    hits = search(profile, [sequence], mode=mode, filters=False, max_e_value=math.inf)
    if hits and abs(score - hits[0].score) <= tolerance:
        message = f"A search reports {hits[0].score:.2f} bits, once it has taken off a bias of {hits[0].bias:.2f}."
        return Finding("forward_score", "pass", message)
    if hits and hits[0].n_split and abs(score - hits[0].score) <= _CROWDED:
        message = f"A search reports {hits[0].score:.2f} bits. HMMER samples the domains of a crowded region at random."
        return Finding("forward_score", "precision loss", message, found=score, expected=hits[0].score)
    return None


def problem_of(profile: Profile, sequence: Any, mode: str = "local", multihit: bool = True) -> reference.Problem:
    """An ambiguity code gets the geometric mean of its symbols' odds."""
    check_mode(mode)
    shares = meanings(profile.alphabet)[one_sequence(sequence, profile.alphabet)]
    distinct, which = np.unique(shares, axis=0, return_inverse=True)
    odds = ((profile.matches / frequencies(profile.alphabet)) ** distinct[:, None]).prod(2)
    return reference.Problem(odds[which.ravel()], profile.transitions, mode == "local", multihit)


def _judge_path(problem: reference.Problem, path: Sequence[str], best: float, tolerance: float) -> Finding:
    if unknown := [state for state in path if not isinstance(state, str) or not _STATE.fullmatch(state)]:
        return Finding("states", "fault", f"{unknown[0]!r} is not N, J, C, B, E or a state such as M3.", "shape")
    if (emitted := sum(map(reference.emits, path))) != (length := len(problem.odds)):
        message = f"The path emits {emitted} residues, but the sequence has {length}."
        return Finding("states", "fault", message, "shape", found=emitted, expected=length)
    if 0 in (weights := reference.step_weights(problem, path)):
        index = weights.index(0)
        before, state = ["the start", *path][index], [*path, "the end"][index]
        position = sum(map(reference.emits, path[:index]))
        message = f"The step from {before} to {state}, at position {position}, has probability 0."
        return Finding("states", "fault", message, "forbidden", position, state)
    if (found := reference.path_score(problem, path)) < best - tolerance:
        message = f"The path is possible and scores {found:.4f} bits, but the best scores {best:.4f}."
        hint = "An alignment of maximum expected accuracy, as HMMER prints, need not be the most probable path."
        return Finding("states", "fault", message, "value", found=found, expected=best, explanation=hint)
    return Finding("states", "pass", f"It is a best path, with {found:.4f} bits.")


def _judge_score(problem: reference.Problem, claim: str, found: float, expected: float, tolerance: float) -> Finding:
    def is_close(value: float) -> bool:
        return found == value or abs(found - value) <= tolerance

    if is_close(expected):
        return Finding(claim, "pass", f"The score is {expected:.4f} bits.")
    message = f"The claim is {found:.4f}, but the score is {expected:.4f} bits."
    fault = Finding(claim, "fault", message, "value", found=found, expected=expected)
    causes = [cause for cause, value in _other_scores(problem, claim == "viterbi_score", expected) if is_close(value)]
    if len(causes) == 1:
        return replace(fault, verdict="convention", cause=causes[0], explanation="That reproduces the claim.")
    hint = "A search reports the Forward score less a bias: give that as `bias`." if found < expected else None
    return replace(fault, other_causes=tuple(causes), explanation=hint if claim == "forward_score" else None)


def _other_scores(problem: reference.Problem, is_best: bool, bits: float) -> Iterator[tuple[str, float]]:
    yield "natural logs, not bits", bits * BIT
    yield f"the {'Forward' if is_best else 'Viterbi'} score", reference.score(problem, not is_best)
    other_mode = replace(problem, is_local=not problem.is_local)
    yield f"{'glocal' if problem.is_local else 'local'} mode", reference.score(other_mode, is_best)
    other_hits = replace(problem, is_multihit=not problem.is_multihit)
    yield "one hit only" if problem.is_multihit else "any number of hits", reference.score(other_hits, is_best)
