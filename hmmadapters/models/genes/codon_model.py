"""The textbook model of a bacterial genome: a base between genes, a start codon, codons and a stop, on each strand."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from ...api.conversion import accelerate
from ...api.training import estimate
from ...core.alphabets import DNA
from ...core.arrays import Integers
from ...core.errors import InputError, InvalidModel
from ...formats.gff3 import CodingSequence
from ...graph.builder import ModelBuilder
from ...spec.model import ModelSpec
from .assembly import coding_bases, read_annotated
from .genetic_codes import as_letters, stop_codons, translate

_START_CODONS = {"ATG": 0.8, "GTG": 0.15, "TTG": 0.05}
_STRANDS = {"+": "forward", "-": "reverse"}


def textbook(*, gene_length: float = 1000, gap_length: float = 150, table: int = 11, as_spec: bool = False) -> Any:
    """A pomegranate model, with segments labelled "intergenic", "gene +" and "gene -". The strands are tied.

    Until it is trained, all bases between genes are equally likely, and so are all codons but the stops.

    Args:
        gene_length, gap_length: the means, in bases.
        as_spec: return a ModelSpec, without loading torch.
    """
    if not (gene_length > 9 and gap_length > 1):
        raise InvalidModel("the mean gene must be longer than 9 bases, and the mean gap longer than 1")
    stops = stop_codons(table)
    sense = [codon for codon in map("".join, product("ACGT", repeat=3)) if codon not in stops]
    to_stop, to_gene = 1 / (gene_length / 3 - 2), 1 / gap_length

    gene = ModelBuilder(DNA).state("start", _START_CODONS, start=1, to={"codon": 1})
    gene.state("codon", dict.fromkeys(sense, 1 / len(sense)), to={"codon": 1 - to_stop, "stop": to_stop})
    gene.state("stop", dict.fromkeys(stops, 1 / len(stops)), to={"end": 1})

    genome = ModelBuilder(DNA).state("intergenic", [0.25] * 4, start=1, to={"intergenic": 1 - to_gene})
    for (strand, name), part in zip(_STRANDS.items(), (gene, gene.mirrored()), strict=True):
        genome.add(name, part, to={"intergenic": 1}, label=f"gene {strand}", tied=True)
        genome.edge("intergenic", name, to_gene / 2, tie="into a gene")
    return genome.spec() if as_spec else genome.build()


def train_textbook(
    dna: Any, annotation: Any = None, *, table: int | None = None, pseudocount: float = 1.0, as_spec: bool = False
) -> Any:
    """The textbook model, counted from an annotated genome. The arguments are those of `train`.

    The model has no overlaps, so each gene is counted as a sequence of its own, with the gap before it.
    """
    annotated = read_annotated(dna, annotation)
    table = (annotated.table or 11) if table is None else table
    spec = textbook(table=table, as_spec=True)
    examples: list[tuple[str, Any]] = []
    for name, codes in annotated.records.items():
        examples += _labelled(codes, [gene for gene in annotated.genes if gene.record == name], table, spec)
    if len(examples) < len(annotated.genes) / 2:
        raise InputError(f"only {len(examples)} of the {len(annotated.genes)} genes are whole with table {table}")
    sequences, paths = map(list, zip(*examples, strict=True))
    trained = estimate(spec, sequences, paths, pseudocount=pseudocount)
    return trained if as_spec else accelerate(trained)


def _labelled(codes: Integers, genes: list[CodingSequence], table: int, spec: ModelSpec) -> Iterator[tuple[str, Any]]:
    """For each gene that the model can emit, its bases and their states. A gap has a base on each side of the gene."""
    covered = 0
    for gene in sorted(genes, key=lambda gene: gene.parts):
        start, end = gene.parts[0]
        first, covered = min(covered, start - 1), max(covered, gene.parts[-1][1])
        if len(gene.parts) > 1 or first < 0 or end >= len(codes) or (end - start) % 3 or end - start < 9:
            continue
        bases = coding_bases(codes, gene.parts, gene.strand)
        protein = translate(bases, table)
        if "X" in protein or protein.find("*") != len(protein) - 1 or DNA.decode(bases[:3]) not in _START_CODONS:
            continue
        inner = [f"{_STRANDS[gene.strand]}.{name}" for name in ("start", "codon", "stop")][:: int(f"{gene.strand}1")]
        states = [spec.named.names.index(name) for name in ("intergenic", *inner, "intergenic")]
        path = np.repeat(states, [start - first, 3, end - start - 6, 3, 1])
        yield as_letters(codes[first : end + 1]), path
