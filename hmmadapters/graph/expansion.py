"""Spell out words and durations, so that each node of a drawing emits one position or none."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..core.arrays import Integers, bounds_of
from .durations import Duration, Stages, check_size
from .states import Arrows, State


class Expansion(NamedTuple):
    """Nodes that emit come first, in the order of their states. Then come the begin and end, and silent nodes."""

    owners: Integers  # the state of each node that emits
    offsets: Integers  # its place in that state's word
    is_bound: Integers  # whether it belongs to a stage that only gives an upper bound
    arrows: Arrows  # the drawn ones first, in their order
    stage_arrows: dict[int, slice]  # for each state with a duration, its stages' two arrows each


def all_stages(states: Sequence[State], stages_of: Callable[[Duration], Stages]) -> dict[int, Stages]:
    """Those of each state with a duration. Too many are refused before the rest are made."""
    stages, n_nodes = {}, 0
    for index, state in enumerate(states):
        if state.duration:
            stages[index] = stages_of(state.duration)
            check_size(
                n_nodes := n_nodes + state.length * len(stages[index].targets), f"up to {state.name!r}, this model"
            )
    return stages


def expand(states: Sequence[State], drawn: Arrows, stages: dict[int, Stages]) -> Expansion:
    lengths = np.array([state.length for state in states])
    sizes = lengths * [len(stages[index].targets) if index in stages else 1 for index in range(len(states))]
    check_size(n_emitting := int(sizes.sum()), "this model")
    firsts, owners = bounds_of(sizes), np.repeat(np.arange(len(states)), sizes)
    offsets = (np.arange(n_emitting) - firsts[owners]) % lengths[owners]
    silent_nodes = n_emitting + 1 + np.arange(len(states))  # a silent state's own, or the exit of a duration
    has_silent_exit = (lengths == 0) | np.isin(np.arange(len(states)), list(stages))
    entries = np.append(np.where(lengths == 0, silent_nodes, firsts[:-1]), n_emitting)
    exits = np.append(np.where(has_silent_exit, silent_nodes, firsts[1:] - 1), n_emitting)

    inside = np.flatnonzero(offsets < lengths[owners] - 1)
    parts = [
        drawn._replace(sources=exits[drawn.sources], targets=entries[drawn.targets]),
        Arrows(inside, inside + 1, np.ones(len(inside)), np.full(len(inside), -1)),
    ]
    stage_arrows, is_bound = {}, np.zeros(n_emitting, bool)
    n_arrows, first_ties = len(drawn.sources) + len(inside), drawn.ties.max(initial=-1) + 1 + 2 * firsts
    sharers = Counter(states[index].duration_of for index in stages)
    for index, (targets, probabilities, are_tied, ends_in_bound) in stages.items():
        starts = np.arange(firsts[index], firsts[index + 1], lengths[index])
        shared, numbers = states[index].duration_of, np.arange(targets.size)
        ties = first_ties[shared] + (numbers % 2 if are_tied else numbers)
        parts.append(
            Arrows(
                np.repeat(starts + lengths[index] - 1, 2),
                np.append(starts, silent_nodes[index])[targets.ravel()],
                probabilities.ravel(),
                ties if are_tied or sharers[shared] > 1 else np.full_like(ties, -1),
            )
        )
        stage_arrows[index], n_arrows = slice(n_arrows, n_arrows + targets.size), n_arrows + targets.size
        is_bound[starts[-1] : firsts[index + 1]] = ends_in_bound
    return Expansion(owners, offsets, is_bound, Arrows(*map(np.concatenate, zip(*parts, strict=True))), stage_arrows)
