"""A hidden neural network (Krogh and Riis 1999): the grammar's chain, with scores from each residue's surroundings.

Model files depend on `features`, so a change to it needs a new file version.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.alphabets import PROTEIN
from ...core.arrays import Floats, Integers, bounds_of, log
from ...engine.simd.memory import aligned
from ...engine.windows.band_kernel import N_VALUES, sum_bands
from ...spec.model import ModelSpec
from .grammar import MAX_SIGNAL, SIGNAL

Singles = NDArray[np.float32]

# In the alphabet's order: Kyte and Doolittle (1982), and the free energy of insertion of Hessa et al. (2005).
_HYDROPATHY = "1.8 2.5 -3.5 -3.5 2.8 -.4 -3.2 4.5 -3.9 3.8 1.9 -3.5 -1.6 -3.5 -4.5 -.8 -.7 4.2 -.9 -1.3"
_INSERTION = ".11 -.13 3.49 2.68 -.32 .74 2.06 -.6 2.71 -.55 -.1 2.05 2.23 2.36 2.58 .84 .52 -.31 .3 .68"
_GROUPS = ("KR", "DE", "FWY", "P", "GAS")
_BANDS = ((1, 1), (2, 1), (3, 1), (4, 1), (5, 3), (8, 3), (11, 5), (16, 10), (26, 30))  # distance and width, each side
_DECAYS = np.array([1, 8, 20, 50], np.float32)  # residues from the N-terminus
_CACHED_ROWS = 512  # whose units stay in the cache between the layers


def _by_code() -> tuple[Singles, Floats]:
    """Each code's shares of the amino acids, and its properties. The last property marks that there is a residue."""
    shares = PROTEIN.members / PROTEIN.members.sum(1, keepdims=True)
    scales = [list(map(float, scale.split())) for scale in (_HYDROPATHY, _INSERTION)]
    table = np.array([*scales, *([letter in group for letter in PROTEIN.symbols] for group in _GROUPS)]).T
    standard = shares @ ((table - table.mean(0)) / table.std(0))
    return shares.astype(np.float32), np.column_stack([standard, np.ones(len(shares))])


_SHARES, _PROPERTIES = _by_code()
_NEARNESS = np.exp(-np.minimum(np.arange(20 * _DECAYS.max() + 1, dtype=np.float32)[:, None] / _DECAYS, 20))
OFFSETS = np.array([side for near, width in _BANDS for side in [(1 - near - width, 1 - near), (near, near + width)]])
_IS_PRESENCE = np.arange(N_VALUES) == N_VALUES - 1
_SCALES = np.diff(OFFSETS) ** np.where(_IS_PRESENCE, -1, -0.5)
_SHIFTS = np.tile(1.0 * _IS_PRESENCE, (len(OFFSETS), 1))  # so presence is zero within a protein, and is centred
_FIRST_BAND = len(PROTEIN) + len(_DECAYS)
N_FEATURES = _FIRST_BAND + _SCALES.size


def offsets_in(proteins: Sequence[Integers]) -> Integers:
    bounds = bounds_of(lengths := list(map(len, proteins)))
    return np.arange(bounds[-1]) - bounds[:-1].repeat(lengths)


def features(proteins: Sequence[Integers]) -> Singles:
    """A row for each residue: its amino acid, its nearness to the N-terminus, and the properties of bands around it."""
    codes, lengths = np.concatenate(proteins, dtype=np.uint8, casting="unsafe"), list(map(len, proteins))
    rows, totals = np.empty((len(codes), N_FEATURES), np.float32), np.empty((max(lengths) + 1, N_VALUES))
    rows[:, : len(PROTEIN)] = _SHARES.take(codes, 0)  # this also checks the codes for the kernel
    rows[:, len(PROTEIN) : _FIRST_BAND] = _NEARNESS.take(offsets_in(proteins), 0, mode="clip")
    sum_bands(codes, bounds_of(lengths), _PROPERTIES, OFFSETS, _SCALES, _SHIFTS, totals, rows, _FIRST_BAND)
    return rows


class Network(NamedTuple):
    """From features to a score for each group of tied states, through one layer of rectified units.

    In training the arrays are torch tensors.
    """

    residues: Singles  # (amino acids, groups): the log odds of a plain HMM, and the bias
    inputs: Singles  # (features, units)
    biases: Singles  # (units,)
    outputs: Singles  # (units, groups)

    def units(self, rows: Any) -> Any:
        units = rows @ self.inputs
        units += self.biases
        if isinstance(units, np.ndarray):
            return np.maximum(units, np.zeros_like(self.biases), out=units)
        return units.relu()

    def scores(self, rows: Any, units: Any) -> Any:
        return rows[:, : len(PROTEIN)] @ self.residues + units @ self.outputs


@dataclass(frozen=True, eq=False, repr=False)
class MembraneModel:
    """Any verb runs on `spec`, given a matrix from `log_emissions` as the sequence."""

    spec: ModelSpec  # its weights do not sum to 1, since only P(path | protein) is modelled
    groups: Integers  # for each state, its column of the network's scores
    network: Network

    def chain_logs(self) -> list[Floats]:
        """The log weights of the start, the edges and the ends."""
        assert self.spec.ends is not None
        return [log(self.spec.start), log(self.spec.edges.probabilities), log(self.spec.ends)]

    def with_weights(self, chain_logs: Sequence[Floats], network: Sequence[Any]) -> "MembraneModel":
        start, edges, ends = map(np.exp, chain_logs)
        spec = self.spec.replace(
            start=start, transitions=self.spec.edges._replace(probabilities=edges), ends=ends, drawing=None
        )
        return MembraneModel(spec, self.groups, Network(*(np.asarray(array, np.float32) for array in network)))

    def log_emissions(self, proteins: Sequence[str | Integers]) -> list[Floats]:
        """A (residues, states) matrix for each protein."""
        codes = [PROTEIN.encode(each) if isinstance(each, str) else each for each in proteins]
        return np.split(self.log_emission_table(codes), np.cumsum(list(map(len, codes)))[:-1])

    def log_emission_table(self, proteins: Sequence[Integers]) -> Floats:
        rows = features(proteins)
        chunks = np.split(rows, range(_CACHED_ROWS, len(rows), _CACHED_ROWS))
        scores = [self.network.scores(each, self.network.units(each)) for each in chunks]
        return self.by_state(np.vstack(scores), proteins)

    def by_state(self, scores: Singles, proteins: Sequence[Integers]) -> Floats:
        limits = np.zeros((2, scores.shape[1]), np.float32)
        limits[1, self.groups[np.array(self.spec.labels) == SIGNAL]] = -np.inf
        scores = scores + limits.take(offsets_in(proteins) >= MAX_SIGNAL, 0)
        logs = aligned(len(scores), len(self.groups))  # recycled, since new pages would cost as much as the network
        return scores.astype(np.float64).take(self.groups, 1, logs, mode="clip")
