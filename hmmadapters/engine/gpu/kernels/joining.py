"""Kernels that step over whole pieces: through their transfer matrices, or back through their pointers."""

import triton.language as tl

from .lanes import extent, load_rows, own_lanes, store_rows
from .launching import kernel
from .numbers import IMPOSSIBLE, by_source, combine


@kernel
def carry(
    n_lanes: int,
    bounds: tl.tensor,  # of the groups of matrices
    transfers: tl.tensor,  # logs, as (matrices, source, target)
    entering: tl.tensor,  # logs, by lane
    leaving: tl.tensor,  # out: those times the group's matrices
    trace: tl.tensor,  # out, with one lane a group: the vector that enters each matrix
    n_states: int,
    lanes_per_group: int,
    KIND: tl.constexpr,
    WIDTH: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    lanes = own_lanes(LANES)
    is_live = lanes < n_lanes
    firsts, lengths = extent(bounds, lanes // lanes_per_group, is_live)
    vectors = load_rows(entering, lanes, is_live, n_states, KIND, WIDTH)
    sources, targets = tl.arange(0, WIDTH)[:, None, None], tl.arange(0, WIDTH)[None, None, :]
    cells, is_real = sources * n_states + targets, (sources < n_states) & (targets < n_states)

    for step in range(tl.max(lengths, 0)):
        is_active, numbers = step < lengths, firsts + step
        if lanes_per_group == 1:
            store_rows(trace, numbers, is_active, n_states, vectors)
        addresses = transfers + (numbers * n_states * n_states)[None, :, None] + cells
        matrices = tl.load(addresses, is_active[None, :, None] & is_real, IMPOSSIBLE)
        vectors = tl.where(is_active[:, None], combine(by_source(vectors) + matrices, KIND), vectors)

    store_rows(leaving, lanes, is_live, n_states, vectors)


@kernel
def follow(
    n_lanes: int,
    bounds: tl.tensor,
    pointers: tl.tensor,  # the state at a position, given the next one
    states: tl.tensor,  # by lane; in: the state after its piece; out: the state at its first position
    path: tl.tensor,  # out, with one lane a piece
    n_states: int,
    lanes_per_piece: int,
    LANES: tl.constexpr,
) -> None:
    lanes = own_lanes(LANES)
    is_live = lanes < n_lanes
    firsts, lengths = extent(bounds, lanes // lanes_per_piece, is_live)
    state = tl.load(states + lanes, is_live, 0)
    for step in range(tl.max(lengths, 0)):
        is_active, positions = step < lengths, firsts + lengths - 1 - step
        state = tl.load(pointers + positions * n_states + state, is_active, state)
        if lanes_per_piece == 1:
            tl.store(path + positions, state, is_active)
    tl.store(states + lanes, state, is_live)
