"""The backward recursion, with its posteriors and transition counts."""

import triton
import triton.language as tl

from .lanes import extent, load_matrix, load_rows, load_vectors, own_lanes, store_rows
from .launching import kernel
from .numbers import DOT_WIDTH, IMPOSSIBLE, advance, by_source, emit, is_unsafe, top_of


@triton.jit
def _normalised(forward: tl.tensor, backward: tl.tensor, KIND: tl.constexpr) -> tuple[tl.tensor, tl.tensor]:
    """The forward vectors over the total weight of all paths, and the posteriors. Both are nil without a path."""
    if KIND == "scaled":
        totals = tl.sum(forward * backward, 1)
        forward *= tl.where(totals > 0, 1 / totals, 0.0)[:, None]
        posteriors = forward * backward
    else:
        forward -= top_of(forward + backward, 1)[:, None]
        totals = tl.sum(tl.exp(forward + backward), 1)[:, None]
        forward = tl.where(totals > 0, forward - tl.log(totals), IMPOSSIBLE)
        posteriors = tl.exp(forward + backward)
    return forward, posteriors


@kernel
def smooth(
    n_lanes: int,
    bounds: tl.tensor,
    closes: tl.tensor,
    log_reverse: tl.tensor,  # the transitions, as (target, source)
    table: tl.tensor,
    rows: tl.tensor,
    log_ahead: tl.tensor,  # by piece: the weight of all that follows, given the next state; or the ends
    weights: tl.tensor,  # by piece, for the posteriors
    shares: tl.tensor,  # by piece, for the counts; at most 1 in size
    lattice: tl.tensor,  # in: the forward vectors of this kind; out: the weighted posteriors
    counts: tl.tensor,  # added to, as (target, source)
    unsafe: tl.tensor,
    n_states: int,
    KIND: tl.constexpr,
    COUNTING: tl.constexpr,
    WIDTH: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    lanes = own_lanes(LANES)
    is_live = lanes < n_lanes
    was_unsafe = tl.load(unsafe + lanes, is_live, 0) != 0
    if KIND == "log":
        is_live &= was_unsafe
    firsts, lengths = extent(bounds, lanes, is_live)
    is_closing = tl.load(closes + lanes, is_live, 0) != 0
    weight, share = tl.load(weights + lanes, is_live, 0.0)[:, None], tl.load(shares + lanes, is_live, 0.0)[:, None]
    reverse = load_matrix(log_reverse, n_states, KIND, WIDTH)
    ahead, _top = load_vectors(log_ahead, lanes, is_live, n_states, KIND, WIDTH)
    failed = tl.broadcast_to(was_unsafe[:, None], (LANES, WIDTH))
    BY_PRODUCT: tl.constexpr = KIND == "scaled" and WIDTH >= DOT_WIDTH
    tally = tl.zeros((WIDTH, WIDTH) if BY_PRODUCT else (WIDTH, LANES, WIDTH), tl.float64)

    for step in range(tl.max(lengths, 0)):
        is_active, positions = step < lengths, firsts + lengths - 1 - step
        moves = ~(is_closing & (step == 0))[:, None]
        row = tl.load(rows + positions, is_active, 0)
        forward = load_rows(lattice, positions, is_active, n_states, KIND, WIDTH)
        backward = tl.where(moves, advance(ahead, reverse, KIND), ahead)
        forward, posteriors = _normalised(forward, backward, KIND)
        tl.debug_barrier()  # several threads may have to read a cell that one of them now overwrites
        store_rows(lattice, positions, is_active, n_states, posteriors * weight)
        if COUNTING:
            used = tl.where(moves, share, 0.0)
            if BY_PRODUCT:
                tally = tl.dot(tl.trans(ahead), forward * used, tally, out_dtype=tl.float64)
            elif KIND == "scaled":
                tally += by_source(ahead) * (forward * used)[None, :, :]
            else:
                leaving = tl.where(moves, forward, IMPOSSIBLE)[None, :, :]
                tally += tl.exp(by_source(ahead) + reverse[:, None, :] + leaving) * used[None, :, :]
        ahead, _scale = emit(backward, load_rows(table, row, is_active, n_states, KIND, WIDTH), KIND)
        if KIND == "scaled":
            failed |= is_unsafe(ahead)

    if COUNTING and not BY_PRODUCT:
        tally = tl.sum(tally, 1)
    if KIND == "scaled":  # the lanes share a tally, so if one fails, all are done again
        has_failed = tl.max(tl.max(failed.to(tl.int32), 1), 0)
        tl.store(unsafe + lanes, has_failed, is_live)
        if COUNTING:
            tally = tl.where(has_failed != 0, 0.0, tally * reverse)
    if COUNTING:
        targets, sources = tl.arange(0, WIDTH)[:, None], tl.arange(0, WIDTH)[None, :]
        is_real = (targets < n_states) & (sources < n_states)
        tl.atomic_add(counts + targets * n_states + sources, tally, is_real & (tally != 0), sem="relaxed")
