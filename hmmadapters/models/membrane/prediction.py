"""Topologies of proteins, decoded a group at a time."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ...engine.parallel import map_in_order
from .decoding import Decoder
from .model import MembraneModel
from .model_files import default
from .proteins import Protein, is_one, read_proteins
from .results import Topology

_GROUP_RESIDUES = 8000  # decoded together, which spreads the cost of a call and still fits in cache
_GROUPS_IN_HAND = 256


def predict(proteins: Any, model: MembraneModel | None = None, *, threads: int | None = None) -> Any:
    """A `Topology` for one protein, as text or from Biopython; a list for a collection, a dict or a FASTA `Path`."""
    found = list(topologies(read_proteins(proteins), model or default(), threads))
    return found[0] if is_one(proteins) else found


def predict_file(path: str | os.PathLike[str], model: MembraneModel, threads: int | None) -> Iterator[Topology]:
    return topologies(read_proteins(Path(path)), model, threads)


def topologies(proteins: Iterable[Protein], model: MembraneModel, threads: int | None) -> Iterator[Topology]:
    decoder = Decoder(model)

    def decode(group: list[Protein]) -> list[Topology]:
        segments = decoder.regions([protein.codes for protein in group])
        return [Topology(each.name, each.sequence, found) for each, found in zip(group, segments, strict=True)]

    groups = _groups(proteins)
    while in_hand := list(islice(groups, _GROUPS_IN_HAND)):
        yield from chain.from_iterable(map_in_order(decode, in_hand, threads))


def _groups(proteins: Iterable[Protein]) -> Iterator[list[Protein]]:
    group, residues = [], 0
    for protein in proteins:
        group.append(protein)
        if (residues := residues + len(protein.codes)) >= _GROUP_RESIDUES:
            yield group
            group, residues = [], 0
    if group:
        yield group
