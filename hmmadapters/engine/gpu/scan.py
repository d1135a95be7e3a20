"""Cut sequences into pieces that run side by side, and join the pieces' results in a tree."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
import triton.language as tl

from ...core.arrays import Integers, bounds_of
from . import launching
from .lanes import extent, load_rows, own_lanes, store_rows
from .launching import kernel
from .semirings import IMPOSSIBLE, by_source, combine

GROUP_SIZE = 32  # matrices that a lane multiplies in turn
CHUNK_LENGTH = 512  # positions; at least 2, so that the guard sees the result of a move
FOLLOWING_LANES = 32


@dataclass(frozen=True)
class Pieces:
    """Sequences in pieces of at most `length`. Tensors are on the device."""

    sequence_bounds: Integers
    length: int
    device: torch.device

    def __len__(self) -> int:
        return int(self.by_sequence[-1])

    @property
    def are_whole(self) -> bool:
        return len(self) == len(self.sequence_bounds) - 1

    @cached_property
    def by_sequence(self) -> Integers:
        """Sequence i has pieces `by_sequence[i]` to `by_sequence[i + 1]`."""
        return bounds_of(-(-np.diff(self.sequence_bounds) // self.length))

    @cached_property
    def _layout(self) -> torch.Tensor:
        """In one upload."""
        owners = np.repeat(np.arange(len(self.by_sequence) - 1), np.diff(self.by_sequence))
        ranks = np.arange(len(self)) - self.by_sequence[owners]
        firsts = self.sequence_bounds[owners] + ranks * self.length
        closes = firsts + self.length >= self.sequence_bounds[owners + 1]
        layout = np.concatenate([owners, closes, firsts, self.sequence_bounds[-1:]], dtype=np.int64)
        return torch.as_tensor(layout, device=self.device)

    @property
    def owners(self) -> torch.Tensor:
        return self._layout[: len(self)]

    @property
    def closes(self) -> torch.Tensor:
        return self._layout[len(self) : 2 * len(self)]

    @property
    def bounds(self) -> torch.Tensor:
        return self._layout[2 * len(self) :]


def from_each_state(n_pieces: int, like: torch.Tensor) -> torch.Tensor:
    """Log identity matrices: what enters the lanes that find each piece's transfer matrix."""
    return torch.eye(like.shape[-1], dtype=like.dtype, device=like.device).log().repeat(n_pieces, 1, 1)


def carried(
    semiring: str, transfers: torch.Tensor, bounds: Integers, initial: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Carry each sequence's initial vector through its matrices, all in logs.

    Returns the vector that enters each matrix, up to a constant, and the one that leaves each sequence.
    """
    tops = transfers.amax((1, 2)).nan_to_num(neginf=0.0)  # large logs would round the differences between states
    transfers, n_states = (transfers - tops[:, None, None]).contiguous(), transfers.shape[1]
    groups, entering = Pieces(bounds, GROUP_SIZE, transfers.device), transfers.new_empty(transfers.shape[:2])

    def run(vectors: torch.Tensor) -> torch.Tensor:
        n_lanes, result = vectors.numel() // n_states, torch.empty_like(vectors)
        arguments = (groups.bounds, transfers, vectors, result, entering, n_states, n_lanes // len(groups))
        launching.launch(carry, n_lanes, *arguments, SEMIRING=semiring, **launching.tiling("log", n_states))
        return result

    if groups.are_whole:
        leaving = run(initial.contiguous())
    else:
        into_groups, leaving = carried(
            semiring, run(from_each_state(len(groups), transfers)), groups.by_sequence, initial
        )
        run(into_groups)
    offsets = torch.segment_reduce(tops, "sum", offsets=torch.as_tensor(bounds, device=tops.device), unsafe=True)
    return entering, leaving + offsets[:, None]


def traced(pointers: torch.Tensor, bounds: Integers, last_states: torch.Tensor) -> torch.Tensor:
    """Follow (positions, states) pointers back from the state after each sequence."""
    pieces, path = Pieces(bounds, CHUNK_LENGTH, pointers.device), pointers.new_empty(len(pointers))
    n_states = pointers.shape[1]

    def run(states: torch.Tensor) -> torch.Tensor:
        arguments = (pieces.bounds, pointers, states, path, n_states, states.numel() // len(pieces))
        launching.launch(follow, states.numel(), *arguments, LANES=FOLLOWING_LANES, num_warps=1)
        return states

    after = last_states[pieces.owners]
    if not pieces.are_whole:  # a piece is a pointer too: from the state after it to its first
        firsts = run(torch.arange(n_states, dtype=pointers.dtype, device=pointers.device).repeat(len(pieces), 1))
        after = torch.where(pieces.closes != 0, after, traced(firsts, pieces.by_sequence, last_states).roll(-1))
    run(after)
    return path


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
    SEMIRING: tl.constexpr,
    WIDTH: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    lanes = own_lanes(LANES)
    is_live = lanes < n_lanes
    firsts, lengths = extent(bounds, lanes // lanes_per_group, is_live)
    vectors = load_rows(entering, lanes, is_live, n_states, SEMIRING, WIDTH)
    sources, targets = tl.arange(0, WIDTH)[:, None, None], tl.arange(0, WIDTH)[None, None, :]
    cells, is_real = sources * n_states + targets, (sources < n_states) & (targets < n_states)

    for step in range(tl.max(lengths, 0)):
        is_active, numbers = step < lengths, firsts + step
        if lanes_per_group == 1:
            store_rows(trace, numbers, is_active, n_states, vectors)
        addresses = transfers + (numbers * n_states * n_states)[None, :, None] + cells
        matrices = tl.load(addresses, is_active[None, :, None] & is_real, IMPOSSIBLE)
        vectors = tl.where(is_active[:, None], combine(by_source(vectors) + matrices, SEMIRING), vectors)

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
