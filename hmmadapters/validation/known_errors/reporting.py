"""Known errors in how a result is written down: the claim is right once it is read another way."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice, permutations
from typing import Any

import numpy as np

from ..compare_paths import groups_of
from ..judge import MOST_DENSE_STATES, MOST_TABLE_CELLS
from ..parameters import closest_order, reordered
from ..reading.numbers import Numbers
from ..trial import PATHS, SCORES, TABLES, Catalogue, Trial

REPORTING = Catalogue()
SCALING = Catalogue()  # apart, since these may come on top of another: a scaled table may be in base 2
VAGUE = Catalogue()  # patterns that several errors share, named only when none of them fits
LOGS = (*SCORES, *TABLES)
GRIDS = (*TABLES, "posteriors")
_MOST_PERMUTED_STATES = 4


def _has_logs(trial: Trial) -> bool:
    """Multiplying a table of probabilities by a constant would only mimic other errors."""
    values = trial.claim.values
    return bool(trial.claim.are_logs and (trial.task in SCORES or np.any((values < 0) | (values > 1))))


def _in_base(base: int) -> None:
    @REPORTING.add(f"log base {base}", f"The logs are to base {base}; natural logs are expected.", LOGS, True)
    def _converted(trial: Trial) -> Iterator[Trial]:
        if _has_logs(trial):
            yield trial.with_claim(trial.claim.times(math.log(base)))


_in_base(2)
_in_base(10)


@REPORTING.add("negative logs", "The values are costs: minus the log probability.", LOGS, True)
def _negated(trial: Trial) -> Iterator[Trial]:
    yield trial.with_claim(trial.claim.times(-1))


@REPORTING.add("-2 log L", "This is the deviance: minus twice the log probability.", SCORES, True)
def _deviance(trial: Trial) -> Iterator[Trial]:
    if trial.claim.are_logs:
        yield trial.with_claim(trial.claim.times(-0.5))


@REPORTING.add("standard deviation for variance", "These are standard deviations, not variances.", ("trained",), True)
def _deviations(trial: Trial) -> Iterator[Trial]:
    if spreads := trial.claim.get("variances"):
        yield trial.with_claim(
            trial.claim | {"variances": Numbers(spreads.values**2, 2 * spreads.values * spreads.units)}
        )


@REPORTING.add("probability in place of log", "This is the probability itself; its log is expected.", SCORES, True)
def _probability(trial: Trial) -> Iterator[Trial]:
    if trial.claim.values > 0 and trial.claim.are_logs:
        yield trial.with_claim(replace(trial.claim, are_logs=False))


@REPORTING.add("average per position", "The log probability was divided by the length.", SCORES, True)
def _per_position(trial: Trial) -> Iterator[Trial]:
    if trial.claim.are_logs:
        yield trial.with_claim(trial.claim.times(trial.judge.length))


@REPORTING.add("log in place of probability", "This is the log; the probability itself is expected.", SCORES, True)
def _log(trial: Trial) -> Iterator[Trial]:
    if not trial.claim.are_logs:
        yield trial.with_claim(replace(trial.claim, are_logs=True))


@REPORTING.add("log posteriors", "These are the logs of the posteriors.", ("posteriors",), True)
def _log_posteriors(trial: Trial) -> Iterator[Trial]:
    values = np.exp(trial.claim.values)
    yield trial.with_claim(Numbers(values, values * trial.claim.units))


@REPORTING.add(
    "1-based states", "States are counted from 1, as in R and MATLAB. Say so with first_state=1.", PATHS, True
)
def _one_based(trial: Trial) -> Iterator[Trial]:
    if trial.claim.is_numbered and not _is_one_valid_state(trial):
        yield trial.with_claim(trial.claim._replace(indices=trial.claim.indices - 1))


@REPORTING.add("1-based states", "Either states are counted from 1, or this is simply the wrong state.", PATHS)
def _perhaps_one_based(trial: Trial) -> Iterator[Trial]:
    if trial.claim.is_numbered and _is_one_valid_state(trial):
        yield trial.with_claim(trial.claim._replace(indices=trial.claim.indices - 1))


def _is_one_valid_state(trial: Trial) -> bool:
    indices = trial.claim.indices
    return bool(indices.size and indices.min() == indices.max() < len(trial.judge.spec.named.names))


@REPORTING.add("reversed path", "The traceback runs from the last position, and was not turned round.", ("path",))
def _reversed(trial: Trial) -> Iterator[Trial]:
    if trial.claim.indices.ndim == 1:
        yield trial.with_claim(trial.claim._replace(indices=trial.claim.indices[::-1]))


@REPORTING.add("off by one", "The path is shifted by one position.", ("path",))
def _shifted(trial: Trial) -> Iterator[Trial]:
    indices, groups, best = trial.claim.indices, groups_of(trial.claim, trial.judge.spec), trial.judge.best
    if isinstance(best, int) or indices.shape != best[0].shape or len(indices) < 4:  # too little would be left to match
        return
    right = best[0] if groups is None else groups[best[0]]
    for shifted in (np.concatenate([indices[1:], right[-1:]]), np.concatenate([right[:1], indices[:-1]])):
        yield trial.with_claim(trial.claim._replace(indices=shifted))


@REPORTING.add("1-based intervals", "Intervals start at 1, as in GFF; in BED they start at 0.", PATHS, True)
def _late_starts(trial: Trial) -> Iterator[Trial]:
    indices = trial.claim.indices
    if trial.claim.is_from_intervals and indices.max() == 1:
        for marked in (0, 1):
            widened = indices.copy()
            widened[:-1][indices[1:] == marked] = marked
            yield trial.with_claim(trial.claim._replace(indices=widened))


@REPORTING.add("extra first position", "There is an entry for a begin state before position 0.", (*PATHS, *GRIDS), True)
def _begin_entry(trial: Trial) -> Iterator[Trial]:
    claim = trial.claim
    if trial.task in PATHS and claim.indices.shape == (trial.judge.length + 1,):
        yield trial.with_claim(claim._replace(indices=claim.indices[1:]))
    elif trial.task in GRIDS and claim.values.shape[:1] == (trial.judge.length + 1,):
        yield trial.with_claim(claim.mapped(lambda array: array[1:]))


@REPORTING.add("transposed table", "The table has a row for each state, not for each position.", GRIDS, True)
def _turned(trial: Trial) -> Iterator[Trial]:
    yield trial.with_claim(trial.claim.mapped(np.transpose))


@REPORTING.add("transposed transition matrix", "The new transitions have a column for each source.", ("trained",), True)
def _turned_transitions(trial: Trial) -> Iterator[Trial]:
    if "transitions" in trial.claim:
        yield trial.with_claim({**trial.claim, "transitions": trial.claim["transitions"].mapped(np.transpose)})


_OTHER_ORDER = "states in another order", "The results are right, but belong to other states, as after a new fit."


@REPORTING.add(*_OTHER_ORDER, GRIDS, True)
def _permuted(trial: Trial) -> Iterator[Trial]:
    spec, values = trial.judge.spec, trial.claim.values
    n_states = len(spec.named.names) if trial.task == "posteriors" else spec.n_states
    if values.shape != (trial.judge.length, n_states) or (expected := getattr(trial.judge, trial.task)) is None:
        return
    orders: Iterable[Any] = islice(permutations(range(n_states)), 1, None)
    if n_states > _MOST_PERMUTED_STATES:
        expected = spec.named.columns(expected) if trial.task == "posteriors" else expected
        orders = [closest_order(values, expected)] if values.size * n_states <= MOST_TABLE_CELLS else []
    for order in orders:
        yield trial.with_claim(trial.claim.mapped(lambda array, order=order: array[:, order]))


@SCALING.add(*_OTHER_ORDER, PATHS, True)
def _relabelled(trial: Trial) -> Iterator[Trial]:
    """Each state of the claim is read as the one that it coincides with most."""
    claim, judge, n_states = trial.claim, trial.judge, len(trial.judge.spec.named.names)
    if claim.label_of_state is not None or claim.indices.shape != (judge.length,) or isinstance(judge.best, int):
        return
    if 0 <= claim.indices.min() < claim.indices.max() < n_states <= MOST_DENSE_STATES:
        together = np.zeros((n_states, n_states))
        np.add.at(together, (claim.indices, judge.spec.named.path(judge.best[0])), 1)
        order = together.argmax(1)
        if len(set(order[used := together.any(1)])) == used.sum() and (order != np.arange(n_states))[used].any():
            yield trial.with_claim(claim._replace(indices=order[claim.indices]))


@REPORTING.add(*_OTHER_ORDER, ("trained",), True)
def _permuted_parameters(trial: Trial) -> Iterator[Trial]:
    trained, claim = trial.judge.trained, trial.claim
    if not trained or any(part not in trained or claim[part].values.shape != trained[part].shape for part in claim):
        return

    def by_state(parts: dict[str, Any]) -> np.ndarray:
        """A column for each state, of the numbers that do not depend on the order of the others."""
        rows = (parts[part].diagonal() if part == "transitions" else parts[part] for part in claim)
        return np.vstack([each.reshape(len(each), -1).T for each in rows])

    order = closest_order(by_state({part: each.values for part, each in claim.items()}), by_state(trained))
    if (order != np.arange(len(order))).any():
        yield trial.with_claim(
            {part: each.mapped(partial(reordered, part, order=order)) for part, each in claim.items()}
        )


@SCALING.add("scaled table", "Each position was divided by a factor of its own, as in Rabiner's scaling.", TABLES, True)
def _scaled(trial: Trial) -> Iterator[Trial]:
    judge, expected = trial.judge, getattr(trial.judge, trial.task)
    if trial.claim.values.shape != expected.shape:
        return
    factors = [np.logaddexp.reduce(expected, axis=1), expected.max(1)]
    if trial.task == "backward":
        factors += [np.append(each[:-1], 0.0) for each in factors]  # the last position is often left as it is
        totals = np.logaddexp.reduce(judge.forward, axis=1)  # forward's factors: those after t, or from t on
        factors += [totals[-1] - totals, totals[-1] - np.append(0.0, totals[:-1]), judge.log_likelihood - totals]
    else:
        factors += [np.append(0.0, each[1:]) for each in factors]
    for each in factors:
        yield trial.with_answers(**{trial.task: expected - each[:, None]})


@VAGUE.add(
    "wrong scale", "Each position's values are in the right ratio, but none of the usual scalings gives them.", TABLES
)
def _any_scale(trial: Trial) -> Iterator[Trial]:
    values, expected = trial.claim.values, getattr(trial.judge, trial.task)
    if values.shape != expected.shape or np.isfinite(expected).sum(1).max() < 2:
        return
    leaders = expected.argmax(1)[:, None]
    units = trial.claim.units + np.take_along_axis(trial.claim.units, leaders, 1)  # the leader was rounded too
    for logs in (values, np.log(values)):
        factors = np.take_along_axis(logs - expected, leaders, 1)
        if np.isfinite(factors).all():
            yield trial.with_claim(Numbers(values, units)).with_answers(**{trial.task: expected + factors})


@VAGUE.add("rounded", "It agrees if it was rounded. If so, say to how many `decimals`.", (*SCORES, *GRIDS, "trained"))
def _rounded(trial: Trial) -> Iterator[Trial]:
    def with_units(claim: Numbers) -> Numbers:
        fewest = 1 if trial.task in SCORES else 2  # a probability is within a tenth of another too easily
        exact = (n for n in range(fewest, 13) if np.array_equal(claim.values.round(n), claim.values))
        return replace(claim, units=np.maximum(claim.units, 10.0 ** -next(exact, np.inf)))

    claim = trial.claim
    yield trial.with_claim(
        {part: with_units(each) for part, each in claim.items()} if isinstance(claim, dict) else with_units(claim)
    )


@SCALING.add("not normalised", "Each position's values are in the right ratio, but do not sum to 1.", ("posteriors",))
def _unnormalised(trial: Trial) -> Iterator[Trial]:
    if trial.claim.values.ndim == 2:
        totals = trial.claim.values.sum(1, keepdims=True)
        if np.all(totals > 0):
            yield trial.with_claim(Numbers(trial.claim.values / totals, trial.claim.units / totals))
