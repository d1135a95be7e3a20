"""The forward recursion, for sums and for Viterbi."""

import triton.language as tl

from .lanes import extent, load_matrix, load_rows, load_vectors, own_lanes, store_rows
from .launching import kernel
from .semirings import advance, by_source, emit, is_unsafe, to_logs


@kernel
def forward_kernel(
    n_lanes: int,
    bounds: tl.tensor,  # of the pieces
    closes: tl.tensor,  # whether each piece ends its sequence
    log_matrix: tl.tensor,
    table: tl.tensor,  # emissions, in this semiring
    tops: tl.tensor,  # the log that was taken out of each row of a scaled table
    rows: tl.tensor,  # of the table, for each position
    entering: tl.tensor,  # log weights of the states at a lane's first position, before it emits
    leaving: tl.tensor,  # out: the same for the position after its last, or, where it closes, after the last emits
    trace: tl.tensor,  # out: (positions, states)
    unsafe: tl.tensor,  # by lane: written in scaled numbers; in logs, the lanes to do
    n_states: int,
    lanes_per_piece: int,
    SEMIRING: tl.constexpr,
    TRACE: tl.constexpr,  # "nothing"; the "lattice" of forward vectors; "pointers" from each next state
    WIDTH: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    lanes = own_lanes(LANES)
    is_live = lanes < n_lanes
    if SEMIRING == "log":
        is_live &= tl.load(unsafe + lanes, is_live, 0) != 0
    pieces = lanes // lanes_per_piece
    firsts, lengths = extent(bounds, pieces, is_live)
    n_moves = lengths - tl.load(closes + pieces, is_live, 0)
    matrix = load_matrix(log_matrix, n_states, SEMIRING, WIDTH)
    vectors, offsets = load_vectors(entering, lanes, is_live, n_states, SEMIRING, WIDTH)
    scales = tl.zeros((LANES,), tl.float64)
    failed = tl.zeros((LANES, WIDTH), tl.int1)
    row = tl.load(rows + firsts, is_live, 0)

    for step in range(tl.max(lengths, 0)):
        is_active, moves, positions = step < lengths, (step < n_moves)[:, None], firsts + step
        next_row = tl.load(rows + positions + 1, step + 1 < lengths, 0)  # a step early, to hide its latency
        column, scale = emit(vectors, load_rows(table, row, is_active, n_states, SEMIRING, WIDTH), SEMIRING)
        scales += tl.where(is_active, scale, 0.0)
        if SEMIRING == "scaled":
            offsets += tl.load(tops + row, is_active, 0.0)
            failed |= is_unsafe(column)
        if TRACE == "pointers":
            moved, sources = tl.max(by_source(column) + matrix[:, None, :], 0, return_indices=True)
            pointers = tl.where(moves, sources, tl.arange(0, WIDTH)[None, :])
            store_rows(trace, positions, is_active, n_states, pointers.to(tl.int8))
        else:
            moved = advance(column, matrix, SEMIRING)
        if TRACE == "lattice":
            store_rows(trace, positions, is_active, n_states, column)
        vectors, row = tl.where(moves, moved, tl.where(is_active[:, None], column, vectors)), next_row

    store_rows(leaving, lanes, is_live, n_states, to_logs(vectors, scales, SEMIRING) + offsets[:, None])
    if SEMIRING == "scaled":
        tl.store(unsafe + lanes, tl.max(failed.to(tl.int32), 1), is_live)
