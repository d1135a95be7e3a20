"""The path that expects the most helices right, where right means that both ends are near the true ones.

It is Viterbi's path through a chain that only permits or forbids. A helix gains, for each of its ends, the posterior
that a true helix begins or ends within the tolerance, less a cost. Label posteriors settle what that leaves open.
"""

from collections.abc import Sequence

import numpy as np

from ...core.arrays import Floats, Integers, bounds_of, run_bounds
from ...engine import Smoothed
from ...inference.inference import best_paths, visit_posteriors
from ...spec.sequences import Batch
from .grammar import HELIX, LABELS
from .model import MembraneModel
from .results import Region

TOLERANCE = 5  # residues, at each end of a helix
_COST, _LABEL_WEIGHT = 0.4, 0.03
_SUREST_RESIDUE = 0.7  # most proteins are globular, so one gets no helix unless some residue is this sure of one


class Decoder:
    def __init__(self, model: MembraneModel) -> None:
        self.model, spec = model, model.spec
        sources, targets, weights = spec.edges
        assert spec.ends is not None
        self.permits = spec.replace(
            start=spec.start > 0,
            transitions=spec.edges._replace(probabilities=np.sign(weights)),
            ends=spec.ends > 0,
            drawing=None,
        )
        self.labels = np.array([LABELS.index(label) for label in spec.labels])
        in_helix = self.labels == LABELS.index(HELIX)
        # A state's role is its label, or that it is a helix's first or last.
        self.roles = self.labels.copy()
        self.roles[targets[~in_helix[sources] & in_helix[targets]]] = len(LABELS)
        self.roles[sources[in_helix[sources] & ~in_helix[targets]]] = len(LABELS) + 1
        self.by_role = np.eye(len(LABELS) + 2)[self.roles]
        self.by_role[in_helix, LABELS.index(HELIX)] = 1

    def posteriors(self, proteins: Sequence[Integers]) -> list[Floats]:
        """For each protein, (residues, 6): each label, then that a helix begins there, and that one ends there."""
        batch = Batch(self.model.log_emission_table(proteins), bounds_of(list(map(len, proteins))))
        table = np.empty((len(batch.values), self.by_role.shape[1]))

        def store(smoothed: Smoothed) -> None:
            table[smoothed.block.positions] = smoothed.posteriors @ self.by_role

        visit_posteriors(self.model.spec, batch, store, threads=1)
        return batch.split(table)

    def regions(self, proteins: Sequence[Integers]) -> list[list[Region]]:
        tables = self.posteriors(proteins)
        gains = Batch(np.vstack(list(map(_gains, tables))).take(self.roles, 1), bounds_of(list(map(len, tables))))
        paths, _ = best_paths(self.permits, gains, threads=1)
        return list(map(_regions, gains.split(self.labels[paths]), tables))


def _gains(posteriors: Floats) -> Floats:
    gains = _LABEL_WEIGHT * posteriors
    if posteriors[:, LABELS.index(HELIX)].max() < _SUREST_RESIDUE:
        gains[:, -2:] = -np.inf
        return gains
    for end in (-2, -1):
        near = np.convolve(posteriors[:, end], np.ones(2 * TOLERANCE + 1))[TOLERANCE:-TOLERANCE]
        gains[:, end] = gains[:, LABELS.index(HELIX)] + near - _COST
    return gains


def _regions(labels: Integers, posteriors: Floats) -> list[Region]:
    bounds = run_bounds(labels)
    means = np.add.reduceat(posteriors[np.arange(len(labels)), labels], bounds[:-1]) / np.diff(bounds)
    names = [LABELS[label] for label in labels[bounds[:-1]]]
    return list(map(Region, names, bounds[:-1].tolist(), bounds[1:].tolist(), means.clip(max=1).tolist()))
