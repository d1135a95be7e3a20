"""Try the kernels on a device against the CPU engine, before they are trusted with a user's data."""

from functools import cache
from typing import Any

import numpy as np
import torch

from ...core.arrays import Floats, Integers, bounds_of
from .. import Chain, MatrixObservations, best_paths, reduce_smoothed
from . import scan
from .trellis import Trellis

_UNDERFLOWING = -800.0  # a log emission that scaled numbers leave to the kernels in logs
_BEYOND_TWO_CHUNKS = 200  # positions, so that a sequence is cut into chunks whatever its states


@cache
def disagreement(device: torch.device, n_states: int) -> str | None:
    """What goes wrong in any variant of the kernels that serves so many states. It is tried once in a process."""
    rng = np.random.default_rng(0)
    start, ends, *matrix = np.log(rng.dirichlet(np.ones(n_states), n_states + 2))
    long = 2 * scan.CHUNK_LENGTH + _BEYOND_TWO_CHUNKS
    try:
        for lengths in ([1, 5, 3], [long, 2]):
            for lowest in (0.0, _UNDERFLOWING):
                table = rng.normal(size=(sum(lengths), n_states))
                table[2::3, 0] += lowest
                if name := _first_difference(device, start, np.array(matrix), ends, table, bounds_of(lengths)):
                    return f"their {name} differ from the CPU's on a test problem"
    except Exception as error:  # Triton's compiler, its assembler and the driver each have errors of their own
        return f"they fail on a test problem, with {type(error).__name__}: {error!s:.200}"
    return None


def _first_difference(
    device: Any, start: Floats, matrix: Floats, ends: Floats, table: Floats, bounds: Integers
) -> str | None:
    n_states, posteriors = len(start), np.empty(table.shape)
    chain = Chain(start, *np.divmod(np.arange(matrix.size), n_states), matrix.ravel(), ends)
    observed = MatrixObservations(lambda first, stop: table[first:stop], bounds, n_states)
    paths, best = best_paths(chain, observed, threads=1)
    parts = list(
        reduce_smoothed(_edge_counts, None, chain, observed, out=posteriors, count_edges="in total", threads=1)
    )
    counts, scores = sum(part for part, _ in parts), np.concatenate([each.log_probabilities for _, each in parts])

    tensors: Any = [torch.as_tensor(each, device=device) for each in (start, matrix, ends, table)]
    trellis = Trellis(tensors[0], tensors[1], tensors[2], tensors[3], None, bounds)
    found_paths, found_best = trellis.best_paths()
    found_counts = trellis.counts(tensors[0].new_ones(len(scores)))[0]
    pairs = {
        "likelihoods": (trellis.log_likelihoods(), scores),
        "best paths": (found_paths, paths),  # random weights leave no ties
        "Viterbi scores": (found_best, best.log_probabilities),
        "posteriors": (trellis.posteriors()[0], posteriors),
        "counts": (found_counts.matrix.ravel(), counts),
    }
    wrong = (
        name for name, (found, right) in pairs.items() if not np.allclose(found.numpy(force=True), right, 1e-9, 1e-12)
    )
    return next(wrong, None)


def _edge_counts(blocks: Any) -> Any:
    return sum(each.edge_counts[0] for each in blocks)
