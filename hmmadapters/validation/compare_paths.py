"""Compare Viterbi paths by their scores, and posterior decodings by their posteriors."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats, Integers
from ..spec.labelling import Labelling
from ..spec.model import ModelSpec
from .compare_numbers import Comparison, Level, impossible, misshapen
from .judge import Judge
from .reading.paths import Path
from .tolerances import Tolerance

BLOCK = 1 << 18  # positions at a time, so that a chromosome needs little memory, and the first mistake ends the search
_TIE = 1e-13  # relative to the logs summed along a deviation


def _misfit(claim: Path, judge: Judge) -> Comparison | None:
    indices, n_states = claim.indices, len(judge.spec.named.names)
    if indices.shape != (judge.length,):
        return misshapen(f"its shape is {indices.shape}, but the sequence has {judge.length} positions")
    if indices.min() < 0 or indices.max() >= n_states:
        position = int(((indices < 0) | (indices >= n_states)).argmax())
        message = f"At position {position} the state is {indices[position]}, but states run from 0 to {n_states - 1}."
        return Comparison(Level.WRONG, message, "range", position, found=float(indices[position]))
    return None


def groups_of(claim: Path, spec: ModelSpec) -> Integers | None:
    """For each state, the label or drawn state that the claim would give it; None if that is the state itself."""
    if claim.label_of_state is not None:
        return claim.label_of_state[spec.named.of_state]
    return None if spec.named.is_identity else spec.named.of_state


def has_best_groups(claim: Path, judge: Judge) -> bool:
    """For a path of labels or of drawn states, a test that is quick but misses ties."""
    if isinstance(judge.best, int) or (groups := groups_of(claim, judge.spec)) is None:
        return False
    return np.array_equal(claim.indices, groups[judge.best[0]])


def compare_path(claim: Path, judge: Judge, tolerance: Tolerance) -> Comparison:
    """Each deviation from a best path is judged by itself, so that a long sequence cannot hide a short mistake."""
    if isinstance(judge.best, int):
        return impossible(judge.best)
    if misfit := _misfit(claim, judge):
        return misfit
    path, best, names = claim.indices, judge.best[0], judge.spec.part_of
    if (groups := groups_of(claim, judge.spec)) is not None:
        if has_best_groups(claim, judge):
            return Comparison(Level.AGREES, "It is a best path.")
        within = judge.best_within(claim.indices, groups)
        if isinstance(within, int):
            what = "states" if claim.label_of_state is None else "labels"
            return Comparison(
                Level.WRONG, f"No path with these {what} gets past position {within}.", "forbidden", within
            )
        path = within[0]
    lost, is_tied, is_same = 0.0, True, True
    for starts, n_steps, losses, sizes in deviations(path, best, judge):
        tied = losses <= _TIE * sizes
        if np.isinf(losses).any():
            return _forbidden(path, *first_forbidden(path, int(starts[np.isinf(losses).argmax()]), judge), judge)
        lost, is_tied, is_same = lost + losses.sum(), is_tied and bool(tied.all()), False
        if (wrong := ~tied & (losses > tolerance.deviation(n_steps))).any():
            position = int(starts[wrong.argmax()])
            if groups is not None:  # the deviation may begin a little before the labels differ
                labels = groups[best[position : position + BLOCK]]
                position += int((claim.indices[position : position + BLOCK] != labels).argmax())
            found, expected = names[path[position]], names[best[position]]
            message = (
                f"At position {position} it leaves the best path: found state {found!r}, expected {expected!r}. Its "
                f"log probability is {'' if len(path) < BLOCK else 'at most '}{judge.log_probability - lost:.10g}, "
                f"and the best is {judge.log_probability:.10g}."
            )
            return Comparison(Level.WRONG, message, "value", position, found, found, expected, float(lost))
    if is_tied:
        return Comparison(Level.AGREES, "It is a best path." if is_same else "It is one of several best paths.")
    message = f"It scores {lost:.2g} nats below the best path, which rounding can explain."
    return Comparison(Level.DRIFTS, message, error=float(lost))


def _forbidden(path: Integers, step: int, is_move: bool, judge: Judge) -> Comparison:
    names, position = judge.spec.state_names, min(step, len(path) - 1)
    state = names[path[position]]
    if not is_move:
        what = f"has {state!r} emit that observation"
    elif 0 < step < len(path):
        what = f"goes from {names[path[step - 1]]!r} to {state!r}"
    else:
        what = f"{'ends' if step else 'starts'} in {state!r}"
    expected = names[judge.best[0][position]]  # type: ignore[index]
    message = f"At position {position} it {what}, which has probability 0. A best path has {expected!r} there."
    return Comparison(Level.WRONG, message, "forbidden", position, state, state, expected)


def compare_posterior_path(claim: Path, judge: Judge, tolerance: Tolerance) -> Comparison:
    """A label is right if it has the likeliest state, or if its states are the likeliest taken together."""
    if (posteriors := judge.posteriors) is None:
        return impossible(judge.best)
    if misfit := _misfit(claim, judge):
        return misfit
    posteriors = judge.spec.named.columns(posteriors)
    names, tables = judge.spec.named.names, [posteriors]
    if claim.label_of_state is not None:
        names = Labelling(judge.spec).names
        groups = [posteriors[:, claim.label_of_state == label] for label in range(len(names))]
        tables = [np.column_stack([combine(group, 1) for group in groups]) for combine in (np.sum, np.max)]
    results = []
    for table in tables:
        chosen, highest = table[np.arange(len(table)), claim.indices], table.max(1)
        if (agrees := chosen >= highest - tolerance.precision.in_probability).all():
            return Comparison(Level.AGREES, "Each position has its likeliest state.")
        if not (wrong := ~agrees & (chosen * np.exp(tolerance.odds_drift()) < highest)).any():
            message = f"Rounding can explain its {(~agrees).sum():,} choices of a runner-up."
            results.append(Comparison(Level.DRIFTS, message, error=0.0))
            continue
        position = int(wrong.argmax())
        found, expected = names[claim.indices[position]], names[table[position].argmax()]
        message = (
            f"At position {position}, found state {found!r} with posterior {chosen[position]:.6g}, expected "
            f"{expected!r} with {highest[position]:.6g}. {wrong.sum():,} of {len(wrong):,} positions are wrong."
        )
        results.append(Comparison(Level.WRONG, message, "value", position, found, found, expected))
    return min(results, key=lambda result: result.level)


class Deviations(NamedTuple):
    """A deviation's steps are those into each of its positions, and the one that leads back."""

    starts: Integers
    n_steps: Floats
    losses: Floats  # in nats
    sizes: Floats  # of the logs that were summed


def deviations(path: Integers, best: Integers, judge: Judge) -> Iterator[Deviations]:
    """In order, some at a time. One that has probability 0 may be given before its end."""
    carried = np.empty((4, 0))  # the deviation that was still open at the end of the last block
    for start in range(0, len(path) + 1, BLOCK):
        stop = min(start + BLOCK, len(path) + 1)
        differs = np.zeros(stop - start + 1, bool)  # from the position before the block
        known = slice(max(start - 1, 0), min(stop, len(path)))
        differs[known.start - start + 1 : known.stop - start + 1] = path[known] != best[known]
        offsets = np.flatnonzero(differs[:-1] | differs[1:])
        if not offsets.size:
            continue
        steps, firsts = start + offsets, np.flatnonzero(~differs[offsets] | (offsets == 0))
        claimed, rightful = (np.add(*step_logs(each, steps, judge)) for each in (path, best))
        sums = np.add.reduceat([np.ones(len(steps)), rightful - claimed, np.abs(rightful) + 1], firsts, axis=1)
        table = np.vstack([steps[firsts], sums])
        if carried.size:
            table[0, 0], table[1:, 0] = carried[0, 0], table[1:, 0] + carried[1:, 0]
        n_closed = len(firsts) - bool(differs[-1])
        carried = table[:, n_closed:]
        table = table if np.isinf(carried[2]).any() else table[:, :n_closed]
        yield Deviations(table[0].astype(np.int64), *table[1:])


def step_logs(path: Integers, steps: Integers, judge: Judge) -> tuple[Floats, Floats]:
    """The logs of the move into each given position, and of its emission. Position T stands for the end."""
    inside, states = steps < len(path), path[np.minimum(steps, len(path) - 1)]
    emissions = np.zeros(len(steps))
    emissions[inside] = judge.emitted(steps[inside], states[inside])
    return judge.log_moves(path, steps), emissions


def first_forbidden(path: Integers, start: int, judge: Judge) -> tuple[int, bool]:
    """The first step from `start` on that has probability 0, and whether its move is to blame. There must be one."""
    while True:
        steps = np.arange(start, min(start + BLOCK, len(path) + 1))
        moves, emissions = step_logs(path, steps, judge)
        if (is_forbidden := np.isinf(moves + emissions)).any():
            return int(steps[at := is_forbidden.argmax()]), bool(np.isinf(moves[at]))
        start += BLOCK
