"""Learn the background states, without labels, from the sequence outside the islands.

Maximum likelihood on a fair sample would spend the states on the bulk of the genome, which nobody mistakes for
an island. So the sample is enriched in decoys: parts that are dense in CpG and yet not annotated, such as young Alus.
"""

import numpy as np

from ...core.alphabets import DNA
from ...core.arrays import Integers
from ...core.errors import InputError
from ...spec.model import ModelSpec
from ...training.baum_welch import baum_welch
from .composition import cpg_positions, gc_fractions
from .dense import dense_parts
from .markov import markov_chain
from .settings import Rule, Training
from .stretches import batch_of, both_strands

_DECOY_LENGTH, _DECOY_FLANK = 100, 50
_DECOY_SPACING = Rule.cpg_spacing
_ORDINARY_PER_DECOY = 4  # in bases; chosen by cross-validation
_MIN_ORDINARY = 400_000  # enough for the contexts of order 5, where decoys are rare
_WINDOW = 200  # states start from windows of this length, and with about this mean stay


def learn_background(pieces: list[Integers], settings: Training, threads: int | None) -> ModelSpec:
    n_states = settings.background_states
    decoys = [decoy for piece in pieces for decoy in _decoys(piece)]
    wanted = max(_ORDINARY_PER_DECOY * sum(map(len, decoys)), _MIN_ORDINARY)
    ordinary = both_strands(pieces[:: max(sum(map(len, pieces)) // wanted, 1)])
    decoys = both_strands(decoys)
    seeds = [*_by_gc(ordinary, n_states - 1), decoys] if decoys and n_states > 1 else _by_gc(ordinary, n_states)
    seed = ModelSpec(
        np.full(n_states, 1 / n_states),
        np.eye(n_states) * (1 - 1 / _WINDOW) + 1 / (_WINDOW * n_states),
        [markov_chain(examples, settings.order) for examples in seeds],
        alphabet=DNA,
    )
    batch = batch_of(ordinary + decoys)
    return baum_welch(seed, batch, settings.iterations, tol=0.0, pseudocount=1.0, threads=threads).model


def _decoys(piece: Integers) -> list[Integers]:
    parts = dense_parts(cpg_positions(piece), _DECOY_SPACING, _DECOY_LENGTH)
    return [piece[max(start - _DECOY_FLANK, 0) : end + _DECOY_FLANK] for start, end in parts]


def _by_gc(pieces: list[Integers], n_groups: int) -> list[list[Integers]]:
    """Windows of the pieces, in equal groups of rising GC content."""
    codes = np.concatenate(pieces)
    windows = codes[: len(codes) // _WINDOW * _WINDOW].reshape(-1, _WINDOW)
    if len(windows) < 2 * n_groups:  # each base is here twice, once for each strand
        raise InputError(f"training needs at least {_WINDOW * n_groups:,} bases outside the islands")
    return [
        list(windows[group]) for group in np.array_split(np.argsort(gc_fractions(windows), kind="stable"), n_groups)
    ]
