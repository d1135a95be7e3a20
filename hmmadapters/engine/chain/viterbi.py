"""The most probable paths, in memory that hardly grows with the length. Twin: `hmmreference.viterbi`.

A block is traced back at once, from a guess at its last state, and keeps only its last back-pointers. Paths merge as a
rule, so those are enough to correct it when the state is known. If not, the block's forward pass is run again.
"""

from operator import iadd
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Integers, index_type
from ..compiling import Kernel, specialised
from .blocks import Block
from .columns import Column
from .forward import ForwardPass, Scores
from .observations import Observations
from .semirings import Best
from .thread_chunks import ChunkResult, ThreadChunk, plan, run_chunks
from .tiling import Layout
from .weights import Chain

POINTER_BYTES = 1 << 27  # the most that one sequence keeps
_LONGEST_TAIL = 2048  # where lane chunks have agreed, paths have merged sooner


class _Decoded(NamedTuple):
    """A block whose path has been filled in."""

    block: Block
    before: Column | None
    scores: Scores
    column: Column | None  # to carry on from
    state_before: int
    tail: NDArray[Any]  # (positions, states): the last back-pointers or, if floats, the scores before them


def best_paths(chain: Chain, observations: Observations, threads: int | None = None) -> tuple[NDArray[Any], Scores]:
    """The paths, laid end to end as the sequences are, and their scores. An impossible sequence gets -1s."""
    if (shortcut := chain.shortcut(observations)) and (found := shortcut.best_paths(threads)):
        return found
    decoder, jobs = _Decoder(chain, observations), plan(chain, observations, keeps_lattice=chain.traces_back_by_scores)
    if len(jobs) == len(jobs[0]) == 1:
        return decoder.paths, decoder.decode(ForwardPass(chain, observations.bounds), jobs[0][0]).scores
    scores = []
    for decoded, job_scores, *_ in run_chunks(decoder.decode_chunk, iadd, jobs, Best, chain, observations, threads):
        if not decoded[0].block.closes:
            decoder.correct(decoded, is_possible=job_scores.log_probabilities[0] > -np.inf)
        scores.append(job_scores)
    return decoder.paths, Scores.joined(scores)


class _Decoder:
    def __init__(self, chain: Chain, observations: Observations) -> None:
        self.chain, self.observations = chain, observations
        self.paths = np.empty(int(observations.bounds[-1]), index_type(chain.n_states))

    def decode(
        self, forward_pass: ForwardPass, block: Block, before: Column | None = None, last_state: int | None = None
    ) -> _Decoded:
        """Fill in a block's paths. Where the sequence goes on, its path ends in `last_state`, or else the best."""
        emissions, path, layout = self.observations.emissions(block), self.paths[block.positions], self.chain.layout

        def guessed(column: Column) -> int:
            return int(column.numbers.argmax()) if last_state is None else last_state

        if found := forward_pass.inter_sequence(Best, block, emissions, before):
            scores, column = Scores.of_possible(found.log_probabilities), found.column
            state = found.trace_back(guessed(column) if column else found.last_state, path)
            size = 8 if found.chunks.by_scores else path.itemsize
            tail = found.tail(self._n_kept(block, min(len(found.pointers) // 4, _LONGEST_TAIL), size))
        else:
            pointers, path[:] = np.empty((len(block), layout.width), path.dtype), -1
            forward = forward_pass.attempt(Best, block, emissions, before, trace_as="pointers", trace=pointers)
            assert forward
            scores, column = forward.scores, forward.column
            states = (
                [guessed(column)] if column else np.where(scores.log_probabilities > -np.inf, forward.last_states, -1)
            )
            state = trace_back(layout, pointers, block.bounds, np.asarray(states, np.int64), path)
            tail = pointers[len(block) - self._n_kept(block, len(block), path.itemsize) :]
        return _Decoded(block, before, scores, column, state, tail.copy())

    def decode_chunk(self, chunk: ThreadChunk) -> ChunkResult[list[_Decoded]]:
        decoded, column, forward_pass = [], chunk.before, ForwardPass(self.chain, self.observations.bounds)
        for block in chunk.blocks:
            decoded.append(self.decode(forward_pass, block, column))
            if (column := decoded[-1].column) is None:
                break
        return ChunkResult(decoded, decoded[-1].scores, column)

    def correct(self, decoded: list[_Decoded], is_possible: bool) -> None:
        """Make each block of one sequence end in the state that the next one came from."""
        if not is_possible:
            self.paths[decoded[0].block.start : self.observations.bounds[decoded[0].block.first_sequence + 1]] = -1
            return
        state, forward_pass = decoded[-1].state_before, ForwardPass(self.chain, self.observations.bounds)
        for block, before, _, _, state_before, tail in decoded[-2::-1]:
            path = self.paths[block.positions]
            if path[-1] != state:
                reached = self._trace_tail(tail, state, path)
                if len(tail) == len(path):
                    state_before = reached
                elif reached != path[-len(tail) - 1]:
                    state_before = self.decode(forward_pass, block, before, state).state_before
            state = state_before

    def _trace_tail(self, tail: NDArray[Any], state: int, path: NDArray[Any]) -> int:
        """Make the end of a path lead to `state`. Returns the state before that end."""
        if tail.dtype.kind == "i":
            return traceback_kernel(False)(
                tail, np.array([0, len(tail)]), np.array([state]), path[len(path) - len(tail) :]
            )
        incoming = self.chain.for_inter_sequence(Best).incoming
        for t in range(-1, -len(tail) - 1, -1):
            if path[t] == state:
                return int(path[-len(tail) - 1])
            path[t], state = state, int((tail[t] + incoming[state]).argmax())
        return state

    def _n_kept(self, block: Block, most: int, size: int) -> int:
        if block.closes:
            return 0
        start, stop = self.observations.bounds[block.first_sequence : block.first_sequence + 2].tolist()
        return min(most, len(block) * POINTER_BYTES // ((stop - start) * self.chain.layout.width * size))


def trace_back(layout: Layout, pointers: NDArray[Any], bounds: Integers, last_states: Integers, path: Any) -> int:
    """Fill in each piece's path from (positions, layout.width) pointers. Returns the state before the last piece."""
    rows = pointers.view(f"<i{layout.lanes}") if layout.single else pointers
    return traceback_kernel(layout.single)(rows, bounds, last_states, path)


@specialised
def traceback_kernel(packed: bool) -> Kernel:
    """Compile the walk along back-pointers. It returns the state just before the last piece, or -1.

    If `packed`, a row of pointers is one little-endian integer, which can be loaded before the state is known.
    """

    def loop(pointers: Any, bounds: Any, last_states: Any, path: Any) -> int:
        state = 0
        for piece in range(len(bounds) - 1):
            state, t = last_states[piece], bounds[piece + 1] - 1
            begin = max(bounds[piece], 0)
            while t >= begin and state >= 0:  # an impossible sequence has no path, and not all its pointers
                path[t] = state
                state = (pointers[t, 0] >> 8 * state) & 7 if packed else pointers[t, state]
                t -= 1
        return state

    return loop
