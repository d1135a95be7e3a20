"""What the kernels' lanes load.

A lane carries one vector over the states along one piece of a sequence, and a program runs LANES of them in step.
Arrays are contiguous, with `n_states` columns; in registers, those are padded to WIDTH with impossible states.
"""

import triton
import triton.language as tl

from .semirings import IMPOSSIBLE, from_logs, top_of


@triton.jit
def own_lanes(LANES: tl.constexpr) -> tl.tensor:
    return tl.program_id(0).to(tl.int64) * LANES + tl.arange(0, LANES)


@triton.jit
def extent(bounds: tl.tensor, pieces: tl.tensor, is_live: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """The first position and the length of each lane's piece. A lane that is not live has no length."""
    firsts = tl.load(bounds + pieces, is_live, 0)
    return firsts, tl.load(bounds + pieces + 1, is_live, 0) - firsts


@triton.jit
def load_rows(
    table: tl.tensor, rows: tl.tensor, wanted: tl.tensor, n_states: int, SEMIRING: tl.constexpr, WIDTH: tl.constexpr
) -> tl.tensor:
    """Rows of numbers. Padding, and a row that is not wanted, is impossible."""
    states = tl.arange(0, WIDTH)[None, :]
    addresses = table + rows.to(tl.int64)[:, None] * n_states + states
    return tl.load(addresses, wanted[:, None] & (states < n_states), 0.0 if SEMIRING == "scaled" else IMPOSSIBLE)


@triton.jit
def store_rows(table: tl.tensor, rows: tl.tensor, wanted: tl.tensor, n_states: int, values: tl.tensor) -> None:
    states = tl.arange(0, values.shape[1])[None, :]
    tl.store(table + rows[:, None] * n_states + states, values, wanted[:, None] & (states < n_states))


@triton.jit
def load_matrix(logs: tl.tensor, n_states: int, SEMIRING: tl.constexpr, WIDTH: tl.constexpr) -> tl.tensor:
    sources = tl.arange(0, WIDTH)
    return from_logs(load_rows(logs, sources, sources < n_states, n_states, "log", WIDTH), SEMIRING)


@triton.jit
def load_vectors(
    logs: tl.tensor, rows: tl.tensor, wanted: tl.tensor, n_states: int, SEMIRING: tl.constexpr, WIDTH: tl.constexpr
) -> tuple[tl.tensor, tl.tensor]:
    """Rows of logs as numbers whose largest is one, and the log that was taken out."""
    vectors = load_rows(logs, rows, wanted, n_states, "log", WIDTH)
    tops = top_of(vectors, 1)
    return from_logs(vectors - tops[:, None], SEMIRING), tops
