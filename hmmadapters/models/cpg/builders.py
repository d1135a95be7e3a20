"""The CpG models as pomegranate models. Torch loads only when one of these is called."""

import os
from typing import Any

from ...api.conversion import accelerate
from ...formats.bed import read_bed
from ...formats.dna_records import records_of
from . import specs
from .settings import Training
from .training import train_spec


def two_state(
    *,
    genome_length: float = specs.GENOME_LENGTH,
    island_length: float = specs.ISLAND_LENGTH,
    genome_gc: float = specs.GENOME_GC,
    island_gc: float = specs.ISLAND_GC,
) -> Any:
    """The textbook model: "genome" and "island" differ in GC content alone. Lengths are means, in bases."""
    return accelerate(specs.two_state(genome_length, island_length, genome_gc, island_gc))


def eight_state(*, genome_length: float = specs.GENOME_LENGTH, island_length: float = specs.ISLAND_LENGTH) -> Any:
    """Durbin et al.'s dinucleotide model: "A-" to "T-" are labelled "genome", and "A+" to "T+" "island"."""
    return accelerate(specs.eight_state(genome_length, island_length))


def default() -> Any:
    """The model that `find_islands` uses unless given another. It was trained on 22 Mb of human chromosome X."""
    return accelerate(specs.default())


def train(sequences: Any, islands: Any, *, threads: int | None = None, as_spec: bool = False, **settings: Any) -> Any:
    """A model like the default, trained on your own genome.

    Args:
        sequences: as for `find_islands`.
        islands: the path of a BED file, or (record, start, end) tuples. All other sequence counts as background.
        as_spec: return a ModelSpec, without loading torch.
        settings: fields of `Training`, such as `order=3`.
    """
    training = Training(**settings)
    if isinstance(islands, str | os.PathLike):
        islands = read_bed(islands)
    spec = train_spec(records_of(sequences), islands, training, threads)
    return spec if as_spec else accelerate(spec)
