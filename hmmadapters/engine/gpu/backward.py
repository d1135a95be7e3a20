"""The backward recursion, with its posteriors and transition counts."""

import triton
import triton.language as tl

from .lanes import extent, load_matrix, load_rows, load_vectors, own_lanes, store_rows
from .launching import kernel
from .semirings import DOT_WIDTH, IMPOSSIBLE, advance, by_source, emit, is_unsafe, top_of


@triton.jit
def _normalised(forward: tl.tensor, backward: tl.tensor, SEMIRING: tl.constexpr) -> tuple[tl.tensor, tl.tensor]:
    """The forward vectors over the total weight of all paths, and the posteriors. Both are nil without a path."""
    if SEMIRING == "scaled":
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
def backward_kernel(
    n_lanes: int,
    bounds: tl.tensor,
    closes: tl.tensor,
    log_reverse: tl.tensor,  # the transitions, as (target, source)
    table: tl.tensor,
    rows: tl.tensor,
    log_ahead: tl.tensor,  # by piece: the weight of all that follows, given the next state; or the ends
    weights: tl.tensor,  # by piece, for the posteriors
    shares: tl.tensor,  # by piece, for the counts; at most 1 in size
    lattice: tl.tensor,  # in: the forward vectors in this semiring; out: the weighted posteriors
    counts: tl.tensor,  # added to, as (target, source)
    unsafe: tl.tensor,
    n_states: int,
    SEMIRING: tl.constexpr,
    COUNTING: tl.constexpr,
    WIDTH: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    lanes = own_lanes(LANES)
    is_live = lanes < n_lanes
    was_unsafe = tl.load(unsafe + lanes, is_live, 0) != 0
    if SEMIRING == "log":
        is_live &= was_unsafe
    firsts, lengths = extent(bounds, lanes, is_live)
    is_closing = tl.load(closes + lanes, is_live, 0) != 0
    weight, share = tl.load(weights + lanes, is_live, 0.0)[:, None], tl.load(shares + lanes, is_live, 0.0)[:, None]
    reverse = load_matrix(log_reverse, n_states, SEMIRING, WIDTH)
    ahead, _top = load_vectors(log_ahead, lanes, is_live, n_states, SEMIRING, WIDTH)
    failed = tl.broadcast_to(was_unsafe[:, None], (LANES, WIDTH))
    BY_PRODUCT: tl.constexpr = SEMIRING == "scaled" and WIDTH >= DOT_WIDTH
    total = tl.zeros((WIDTH, WIDTH) if BY_PRODUCT else (WIDTH, LANES, WIDTH), tl.float64)

    for step in range(tl.max(lengths, 0)):
        is_active, positions = step < lengths, firsts + lengths - 1 - step
        moves = ~(is_closing & (step == 0))[:, None]
        row = tl.load(rows + positions, is_active, 0)
        forward = load_rows(lattice, positions, is_active, n_states, SEMIRING, WIDTH)
        backward = tl.where(moves, advance(ahead, reverse, SEMIRING), ahead)
        forward, posteriors = _normalised(forward, backward, SEMIRING)
        tl.debug_barrier()  # several threads may have to read a cell that one of them now overwrites
        store_rows(lattice, positions, is_active, n_states, posteriors * weight)
        if COUNTING:
            used = tl.where(moves, share, 0.0)
            if BY_PRODUCT:
                total = tl.dot(tl.trans(ahead), forward * used, total, out_dtype=tl.float64)
            elif SEMIRING == "scaled":
                total += by_source(ahead) * (forward * used)[None, :, :]
            else:
                leaving = tl.where(moves, forward, IMPOSSIBLE)[None, :, :]
                total += tl.exp(by_source(ahead) + reverse[:, None, :] + leaving) * used[None, :, :]
        ahead, _scale = emit(backward, load_rows(table, row, is_active, n_states, SEMIRING, WIDTH), SEMIRING)
        if SEMIRING == "scaled":
            failed |= is_unsafe(ahead)

    if COUNTING and not BY_PRODUCT:
        total = tl.sum(total, 1)
    if SEMIRING == "scaled":  # the lanes share a total, so if one fails, all are done again
        has_failed = tl.max(tl.max(failed.to(tl.int32), 1), 0)
        tl.store(unsafe + lanes, has_failed, is_live)
        if COUNTING:
            total = tl.where(has_failed != 0, 0.0, total * reverse)
    if COUNTING:
        targets, sources = tl.arange(0, WIDTH)[:, None], tl.arange(0, WIDTH)[None, :]
        is_real = (targets < n_states) & (sources < n_states)
        tl.atomic_add(counts + targets * n_states + sources, total, is_real & (total != 0), sem="relaxed")
