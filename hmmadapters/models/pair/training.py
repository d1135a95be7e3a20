"""Baum-Welch on unaligned pairs."""

import math
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError, InvalidSequence, check_type
from ...core.progress import Progress, reporting
from ...engine.parallel import map_in_order
from ...spec.fit import Fit
from ...training.em import EM
from .alignment import MAX_KEPT_CELLS, Pairs
from .model import PairHMM

PARTS = ("match", "background", "transitions")


class PairCounts(NamedTuple):
    """Expected, for one pair or summed. The start counts as M."""

    log_odds: float
    match: Floats  # (symbols, symbols)
    background: Floats  # emitted by X or Y
    transitions: Floats  # from M and from a gap (rows) to M, to a gap and to the end


def baum_welch(
    model: PairHMM,
    pairs: Iterable[Any],
    *,
    max_iter: int = 100,
    tol: float = 1e-3,
    pseudocount: float = 0.01,
    frozen: Collection[str] = (),
    symmetric: bool = True,
    threads: int | None = None,
    progress: Progress = False,
) -> Fit:
    """Train a copy of a model on (x, y) pairs, until an iteration changes the objective by under `tol` nats.

    Args:
        pseudocount: added to each count of an emission, or of a step to M or to a gap, that the model allows.
        frozen: any of "match", "background" and "transitions". The last includes `eta`, set from the mean length.
        symmetric: whether `match` is to equal its transpose.
    """
    check_type("model", model, PairHMM)
    frozen = [frozen] if isinstance(frozen, str) else frozen
    if unknown := set(frozen) - set(PARTS):
        raise InputError(f"frozen may hold {', '.join(PARTS)}, but not {unknown.pop()!r}")
    if not 0 < pseudocount < math.inf:
        raise InputError(f"pseudocount must be positive, so that no probability reaches 0, not {pseudocount}")
    if symmetric and "match" not in frozen and not np.allclose(model.match, model.match.T, rtol=1e-6, atol=0):
        raise InputError("the model's match probabilities are not symmetric; pass symmetric=False")
    if not len(data := Pairs(pairs, model.alphabet, MAX_KEPT_CELLS)):
        raise InvalidSequence("there are no pairs")
    allowed = model.match > 0

    def e_step(model: PairHMM) -> tuple[PairCounts, float]:
        counts: Any = (0.0,) * len(PairCounts._fields)
        for each in map_in_order(partial(expected_counts, model, data), range(len(data)), threads):
            counts = PairCounts(*(total + part for total, part in zip(counts, each, strict=True)))
        return counts, float(counts.log_odds + model._log_random(data).sum())

    def m_step(model: PairHMM, counts: PairCounts) -> PairHMM:
        match = ((counts.match + counts.match.T) / 2 if symmetric else counts.match) + pseudocount * allowed
        background = counts.background + pseudocount
        learned: dict[str, dict[str, Any]] = {
            "match": {"match": match / match.sum()},
            "background": {"background": background / background.sum()},
            "transitions": {**_rates(counts.transitions, pseudocount), "eta": 1 / (1 + data.lengths.mean())},
        }
        return replace(model, **{k: v for part in PARTS if part not in frozen for k, v in learned[part].items()})

    with reporting(progress) as report:
        run = EM(model, e_step, m_step, log_prior=lambda each: pseudocount * _log_prior(each, allowed))
        history = run.run(max_iter, tol, report).log_likelihoods
    size, n_cells = len(model.alphabet), int((np.triu(allowed) if symmetric else allowed).sum())
    n_free = sum(n for part, n in zip(PARTS, (n_cells - 1, size - 1, 3), strict=True) if part not in frozen)
    return Fit(run.model, history, run.stop_reason, run.objectives, history[-1], len(data.codes), lambda: n_free)


def expected_counts(model: PairHMM, pairs: Pairs, index: int) -> PairCounts:
    """Every count follows from the posteriors of the matches and the number of steps that stay among them."""
    forward, (x, y), members = model._forward(pairs, index), pairs[index], model.alphabet.members
    smoothed, identity = forward.smooth(), np.eye(len(members))
    by_code = (identity[x].T @ smoothed.striped)[:, smoothed.places] @ identity[y]
    letters = np.bincount(x, minlength=len(members)) + np.bincount(y, minlength=len(members))
    alone = np.maximum(letters - by_code.sum(axis=0) - by_code.sum(axis=1), 0.0)
    ends_matched = smoothed.striped[-1, smoothed.places[-1]]
    stays = smoothed.straight - ends_matched
    closes = by_code.sum() - stays
    opens = closes + 1 - ends_matched
    joint = members @ model.match @ members.T
    return PairCounts(
        forward.log_total + model._offset(len(x) + len(y)),
        model.match * (members.T @ np.divide(by_code, joint, out=np.zeros_like(joint), where=joint > 0) @ members),
        model.background * (members.T @ (alone / (members @ model.background))),
        np.maximum([[stays, opens, ends_matched], [closes, alone.sum() - opens, 1 - ends_matched]], 0.0),
    )


def _rates(transitions: Floats, pseudocount: float) -> dict[str, float]:
    """All states share tau, and what is left is divided between M and the gaps."""
    going_on, ends = transitions[:, :2] + pseudocount, transitions[:, 2].sum()
    tau = ends / (ends + going_on.sum())
    opening, epsilon = (1 - tau) * going_on[:, 1] / going_on.sum(axis=1)
    return {"delta": opening / 2, "epsilon": epsilon, "tau": tau}


def _log_prior(model: PairHMM, allowed: Any) -> float:
    steps = [model.delta, 1 - 2 * model.delta - model.tau, model.epsilon, 1 - model.epsilon - model.tau]
    return float(np.log([*steps, *model.match[allowed], *model.background]).sum())
