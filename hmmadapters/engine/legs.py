"""Split a long sequence into legs that need not wait for each other, and join their results.

A leg begins from guessed columns, found by a run-up. Cuts are made only where two different run-ups agree. The guesses
are checked again when all the legs are done, and if one was wrong the sequence is done again in one leg.
"""

from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ..core.arrays import Floats
from . import stretches
from .chain import Chain
from .joins import Column, agree, normalised
from .kernels.abreast.tiles import LANES
from .kernels.numbers import NATS_PER_SCALE, Best, Kind
from .observations import EmissionTable, Observations, Window
from .parallel import map_in_order
from .spans import Job, Span, plan_jobs, plan_long_jobs
from .stretches import Abreast, run_up_for
from .sweeper import Scores

Result = TypeVar("Result")

_MOST_STATES = 2048  # with more, even a long span is too short to run abreast
_MOST_FORWARD_LEGS = 64  # without a backward pass, legs serve only to occupy threads


class Leg(NamedTuple):
    """Some spans in a row, with the columns on either side of them if their sequence goes on there."""

    spans: Job
    before: Column | None = None
    after: Column | None = None


class Run(NamedTuple, Generic[Result]):
    """What became of a leg."""

    result: Result
    scores: Scores
    last_forward: Column | None = None
    first_backward: Column | None = None


def plan(chain: Chain, observations: Observations, goes_back: bool) -> list[Job]:
    """Jobs in long spans if those may run abreast, or else in spans that stay in cache."""
    bounds, is_light = observations.bounds, observations.has_one_table and not goes_back
    is_short = bounds[-1] < stretches.MIN_POSITIONS  # its chain need not be laid out twice to find out
    if is_short or chain.n_states > _MOST_STATES or not chain.gains_abreast:
        return plan_jobs(bounds, chain.layout.width)
    return plan_long_jobs(bounds, chain.n_states, is_light)


def run_legs(
    run: Callable[[Leg], Run[Result] | None],
    merge: Callable[[Result, Result], Result] | None,
    kind: Kind,
    chain: Chain,
    observations: Observations,
    threads: int | None,
    goes_back: bool = False,
) -> Iterator[Run[Result]]:
    """Yield a run for each job, in order. `run` may give None for a leg whose guesses lead nowhere.

    Without `merge`, no job is split.
    """
    jobs = plan(chain, observations, goes_back)
    splits = [_split(job, kind, chain, observations, threads, goes_back) if merge else [Leg(job)] for job in jobs]
    runs = map_in_order(run, [leg for legs in splits for leg in legs], threads)
    for job, legs in zip(jobs, splits, strict=True):
        if merge and len(legs) > 1:
            whole = _join(legs, islice(runs, len(legs)), merge, kind, chain) or run(Leg(job))
        else:
            whole = next(runs)
        assert whole
        yield whole


def _join(
    legs: list[Leg],
    runs: Iterator[Run[Result] | None],
    merge: Callable[[Result, Result], Result],
    kind: Kind,
    chain: Chain,
) -> Run[Result] | None:
    def scale_over(guess: Column | None, found: Column | None) -> float:
        """NaN if the guess was wrong."""
        plain = [each and each.plain(chain.n_states, chain.is_mixing) for each in (found, guess)]
        return plain[0][1] if plain[0] and plain[1] and agree(kind, plain[0][0], plain[1][0]) else np.nan

    whole, scale = next(runs), 0.0
    for (earlier, leg), run in zip(pairwise(legs), runs, strict=True):  # to the end, so that no thread is left writing
        if whole and run and (earlier.after is None or not np.isnan(scale_over(earlier.after, run.first_backward))):
            scale += scale_over(leg.before, whole.last_forward)
            whole = run._replace(result=merge(whole.result, run.result))
        else:
            whole = None
    if whole is None or not (total := whole.scores.log_probabilities + scale * NATS_PER_SCALE[kind]) > -np.inf:
        return None
    return whole._replace(scores=whole.scores._replace(log_probabilities=total))


def _split(
    job: Job, kind: Kind, chain: Chain, observations: Observations, threads: int | None, goes_back: bool
) -> list[Leg]:
    step = 1 if goes_back else max(2, len(job) // _MOST_FORWARD_LEGS)
    cuts = range(step, len(job) - step + 1, step)
    if not cuts or chain.is_left_to_right or len(job[-1]) < LANES:
        return [Leg(job)]
    length = min(2 * run_up_for(kind, chain, len(job[0]) // LANES), len(job[-1]))

    def guess(group: range) -> list[tuple[Column | None, ...]]:
        sides = [(chain, -length, 1), (chain.reverse, 0, -1)][: 1 + goes_back]
        found = []
        for along, offset, direction in sides:
            spans = [_piece(job[cut].first_sequence, job[cut].start + offset, length) for cut in group]
            found.append(_guesses(kind, along, [observations.window(span) for span in spans], direction))
        return list(zip(*found, strict=True))

    groups = [cuts[at : at + LANES // 2] for at in range(0, len(cuts), LANES // 2)]
    guesses = [each for found in map_in_order(guess, groups, threads) for each in found]
    legs, first, before = [], 0, None
    for cut, columns in zip(cuts, guesses, strict=True):
        if all(columns):
            legs.append(Leg(job[first:cut], before, columns[1] if goes_back else None))
            first, before = cut, columns[0]
    return [*legs, Leg(job[first:], before)]


def _piece(sequence: int, start: int, length: int) -> Span:
    return Span(start, start + length, sequence, np.array([0, length]), opens=False, closes=False)


def _guesses(kind: Kind, chain: Chain, windows: list[Window], direction: int) -> list[Column | None]:
    """The column at the end of each window, where it is the same from two different beginnings."""
    length, table = len(windows[0].rows), windows[0].table
    if all(window.table is table for window in windows):
        rows = np.stack([window.rows for window in windows])
    else:
        table = EmissionTable(np.concatenate([window.table.logs.take(window.rows, 0) for window in windows]))
        rows = np.arange(len(table.logs), dtype=np.uint32).reshape(-1, length)
    window = Window(table, rows[np.arange(LANES) // 2 % len(windows), ::direction].ravel())
    abreast = Abreast.whatever_its_length(kind, chain, _piece(0, 0, LANES * length), window)
    if not abreast or (ends := abreast.steps(_beginnings(kind, chain.n_states), 0, length, abreast.limits)) is None:
        return [None] * len(windows)
    ends = normalised(kind, ends)[0]
    agreed = agree(kind, ends[:, ::2], ends[:, 1::2])
    return [
        Column.of_plain(kind, ends[:, 2 * index], chain.layout.width) if agreed[index] else None
        for index in range(len(windows))
    ]


def _beginnings(kind: Kind, n_states: int) -> Floats:
    """Level columns, and between them sloping ones."""
    logs = np.outer(np.linspace(0, -3, n_states), np.arange(LANES) % 2)
    return logs if kind is Best else np.exp(logs)
