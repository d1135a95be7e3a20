"""Topologies of proteins: the path that expects the most helices right, with both ends near the true ones.

It is Viterbi's path through a chain that only permits or forbids. A helix gains, for each of its ends, the posterior
that a true helix begins or ends within the tolerance, less a cost. Label posteriors settle what that leaves open.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from ...core.arrays import Floats, Integers, bounds_of
from ...core.errors import check_type
from ...core.progress import Progress, Report, no_report, reporting
from ...core.threads import serial_blas
from ...engine import Smoothed
from ...formats.records import is_one
from ...inference.inference import best_paths, visit_posteriors
from ...spec.model import ModelSpec
from ...spec.sequences import Batch
from ..streaming import batches, map_stream, reported
from .files import default
from .grammar import HELIX, LABELS
from .model import MembraneModel
from .proteins import Protein, read_proteins
from .results import Region, Topologies, Topology

TOLERANCE = 5  # residues, at each end of a helix
_COST, _LABEL_WEIGHT = 0.4, 0.03
_SUREST_RESIDUE = 0.7  # most proteins are globular, so one gets no helix unless some residue is this sure of one
_GROUP_RESIDUES = 8000  # decoded together, which spreads the cost of a call and still fits in cache
_GROUPS_IN_HAND = 256


class Decoder:
    def __init__(self, model: MembraneModel) -> None:
        self.model, spec = model, model.spec
        sources, targets, _ = spec.edges
        self.labels = np.array([LABELS.index(label) for label in spec.labels])
        in_helix = self.labels == LABELS.index(HELIX)
        # A state's role is its label, or that it is a helix's first or last.
        self.roles = self.labels.copy()
        self.roles[targets[~in_helix[sources] & in_helix[targets]]] = len(LABELS)
        self.roles[sources[in_helix[sources] & ~in_helix[targets]]] = len(LABELS) + 1
        self.by_role = np.eye(len(LABELS) + 2)[self.roles]
        self.by_role[in_helix, LABELS.index(HELIX)] = 1
        # Most proteins get no helix, and their paths need only the few states that are reached without one.
        is_reached = (spec.start > 0) & ~in_helix
        for _ in range(spec.n_states):
            is_reached[targets[is_reached[sources] & ~in_helix[targets]]] = True
        self.chains = [
            (_permits(spec, states), states) for states in (np.flatnonzero(is_reached), np.arange(spec.n_states))
        ]

    def posteriors(self, proteins: Sequence[Integers]) -> Batch:
        """As (residues, 6): each label, then that a helix begins there, and that one ends there."""
        batch = Batch(self.model.log_emission_table(proteins), bounds_of(list(map(len, proteins))))
        table = np.empty((len(batch.values), self.by_role.shape[1]))

        def store(smoothed: Smoothed) -> None:
            table[smoothed.block.positions] = smoothed.posteriors @ self.by_role

        visit_posteriors(self.model.spec, batch, store, threads=1)
        return Batch(table, batch.bounds)

    def regions(self, proteins: Sequence[Integers]) -> list[list[Region]]:
        batch = self.posteriors(proteins)
        table, lengths, labels = batch.values, np.diff(batch.bounds), np.empty(len(batch.values), np.intp)
        may_have_helix = np.maximum.reduceat(table[:, LABELS.index(HELIX)], batch.bounds[:-1]) >= _SUREST_RESIDUE
        for (permits, states), chosen in zip(self.chains, (~may_have_helix, may_have_helix), strict=True):
            if chosen.any():
                rows, bounds = np.flatnonzero(chosen.repeat(lengths)), bounds_of(lengths[chosen])
                gains = _gains(table.take(rows, 0), bounds).take(self.roles[states], 1)
                labels[rows] = self.labels[states][best_paths(permits, Batch(gains, bounds), threads=1)[0]]
        return _regions(labels, table, batch.bounds)


def _permits(spec: ModelSpec, states: Integers) -> ModelSpec:
    """Among some states, a weight of 1 for whatever is possible."""
    assert spec.ends is not None
    moves = spec.transitions[np.ix_(states, states)] > 0
    return ModelSpec(spec.start[states] > 0, moves, None, spec.ends[states] > 0, check_sums=False)


def _gains(posteriors: Floats, bounds: Integers) -> Floats:
    gains, places, lengths = _LABEL_WEIGHT * posteriors, np.arange(len(posteriors)), np.diff(bounds)
    lows = np.maximum(places - TOLERANCE, bounds[:-1].repeat(lengths))
    highs = np.minimum(places + TOLERANCE + 1, bounds[1:].repeat(lengths))
    for end in (-2, -1):
        totals = np.append(0, posteriors[:, end].cumsum())
        gains[:, end] = gains[:, LABELS.index(HELIX)] + totals[highs] - totals[lows] - _COST
    return gains


def _regions(labels: Integers, posteriors: Floats, bounds: Integers) -> list[list[Region]]:
    edges = np.union1d(np.flatnonzero(np.diff(labels)) + 1, bounds)
    means = np.add.reduceat(posteriors[np.arange(len(labels)), labels], edges[:-1]) / np.diff(edges)
    firsts = edges.searchsorted(bounds)
    origins, names = bounds[:-1].repeat(np.diff(firsts)), [LABELS[label] for label in labels[edges[:-1]]]
    columns = edges[:-1] - origins, edges[1:] - origins, means.clip(max=1)
    regions = list(map(Region, names, *(column.tolist() for column in columns)))
    return [regions[first:last] for first, last in pairwise(firsts)]


_decoder_of = lru_cache(1)(Decoder)  # to make one takes longer than to decode a protein


def predict(
    proteins: Any, model: MembraneModel | None = None, *, threads: int | None = None, progress: Progress = False
) -> Any:
    """A `Topology` for one protein, as text or from Biopython; a list for a collection, a dict or a FASTA `Path`."""
    check_type("model", model := model or default(), MembraneModel)
    with reporting(progress) as report:
        found = Topologies(topologies(read_proteins(proteins), model, threads, report))
    return found[0] if is_one(proteins) else found


def topologies(
    proteins: Iterable[Protein], model: MembraneModel, threads: int | None, report: Report = no_report
) -> Iterator[Topology]:
    decoder = _decoder_of(model)

    @serial_blas()
    def decode(group: list[Protein]) -> list[Topology]:
        segments = decoder.regions([protein.codes for protein in group])
        return [Topology(each.name, each.sequence, found) for each, found in zip(group, segments, strict=True)]

    groups = batches(proteins, lambda protein: len(protein.codes), _GROUP_RESIDUES)
    for found in reported(map_stream(decode, groups, threads, _GROUPS_IN_HAND), report, "Proteins", size_of=len):
        yield from found
