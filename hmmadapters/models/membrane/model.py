"""A hidden neural network (Krogh and Riis 1999): the grammar's chain, with scores from each residue's surroundings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.alphabets import PROTEIN
from ...core.arrays import Floats, Integers, log
from ...engine.simd.memory import aligned
from ...spec.model import ModelSpec
from .features import Singles, features, offsets_in
from .grammar import MAX_SIGNAL, SIGNAL

_CACHED_ROWS = 512  # whose units stay in the cache between the layers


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
        return (
            np.maximum(units, np.zeros_like(self.biases), out=units) if isinstance(units, np.ndarray) else units.relu()
        )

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
        return self.by_state(
            np.vstack([self.network.scores(each, self.network.units(each)) for each in chunks]), proteins
        )

    def by_state(self, scores: Singles, proteins: Sequence[Integers]) -> Floats:
        limits = np.zeros((2, scores.shape[1]), np.float32)
        limits[1, self.groups[np.array(self.spec.labels) == SIGNAL]] = -np.inf
        scores = scores + limits.take(offsets_in(proteins) >= MAX_SIGNAL, 0)
        logs = aligned(len(scores), len(self.groups))  # recycled, since new pages would cost as much as the network
        return scores.astype(np.float64).take(self.groups, 1, logs, mode="clip")
