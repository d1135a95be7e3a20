"""Topologies of proteins, decoded a group at a time."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from ...core.progress import Progress, Report, no_report, reporting
from ...core.threads import serial_blas
from ...engine.parallel import map_in_order
from ...formats.records import is_one
from .decoding import Decoder
from .files import default
from .model import MembraneModel
from .proteins import Protein, read_proteins
from .results import Topologies, Topology

_GROUP_RESIDUES = 8000  # decoded together, which spreads the cost of a call and still fits in cache
_GROUPS_IN_HAND = 256
_decoder_of = lru_cache(1)(Decoder)  # to make one takes longer than to decode a protein


def predict(
    proteins: Any, model: MembraneModel | None = None, *, threads: int | None = None, progress: Progress = False
) -> Any:
    """A `Topology` for one protein, as text or from Biopython; a list for a collection, a dict or a FASTA `Path`."""
    with reporting(progress) as report:
        found = Topologies(topologies(read_proteins(proteins), model or default(), threads, report))
    return found[0] if is_one(proteins) else found


def topologies(
    proteins: Iterable[Protein], model: MembraneModel, threads: int | None, report: Report = no_report
) -> Iterator[Topology]:
    decoder = _decoder_of(model)

    @serial_blas()
    def decode(group: list[Protein]) -> list[Topology]:
        segments = decoder.regions([protein.codes for protein in group])
        return [Topology(each.name, each.sequence, found) for each, found in zip(group, segments, strict=True)]

    groups, n_done = _groups(proteins), 0
    while in_hand := list(islice(groups, _GROUPS_IN_HAND)):
        for found in map_in_order(decode, in_hand, threads):
            yield from found
            report("Proteins", n_done := n_done + len(found), None)


def _groups(proteins: Iterable[Protein]) -> Iterator[list[Protein]]:
    group, residues = [], 0
    for protein in proteins:
        group.append(protein)
        if (residues := residues + len(protein.codes)) >= _GROUP_RESIDUES:
            yield group
            group, residues = [], 0
    if group:
        yield group
