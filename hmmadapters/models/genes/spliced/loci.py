"""From an annotation to training loci: one sound transcript of each gene, with its flanks."""

from collections import Counter, defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ....core.arrays import Integers, bounds_of
from ....core.errors import InputError
from ....formats.gff3 import CodingSequence
from ..annotation import Annotated, coding_bases, intron_ends
from ..genetic_codes import as_letters, translate
from .lengths import LONGEST_EXON, SHORTEST_EXON, SHORTEST_INTRON

FEWEST_GENES = 20
_MOST_BASES = 1 << 25  # of all loci together; more teach little
_SHORTEST_FLANK = 1000


class Locus(NamedTuple):
    """Read along the gene's strand."""

    codes: Integers
    parts: Integers  # (exons, 2)
    others: Integers  # (n, 2): what else is annotated as coding here, on either strand


def training_loci(annotated: Annotated, table: int) -> list[Locus]:
    """In an order that is shuffled, but always the same."""
    sound, faults, records = [], Counter[str](), annotated.records
    for gene in annotated.genes:
        codes = records[gene.record]
        gene = _with_stop(gene, codes, table)
        if fault := _fault(gene, codes, table):
            faults[fault] += 1
        else:
            sound.append(gene)
    genes = _longest_isoforms(sound)
    if len(genes) < FEWEST_GENES or len(sound) < len(annotated.genes) / 5:
        reasons = "".join(f"; {count:,} {fault}" for fault, count in faults.most_common())
        raise InputError(
            f"{len(sound):,} of the {len(annotated.genes):,} annotated transcripts are whole with table {table}, from "
            f"{len(genes):,} genes; training needs a fifth, and {FEWEST_GENES} genes{reasons}"
        )
    coding = defaultdict[str, list[tuple[int, int]]](list)
    for gene in annotated.genes:
        coding[gene.record] += gene.parts
    parts = {record: np.unique(each, axis=0) for record, each in coding.items()}
    flank = max(_SHORTEST_FLANK, int(np.mean([gene.parts[-1][1] - gene.parts[0][0] for gene in genes])) // 2)
    loci, size = [], 0
    for index in np.random.default_rng(0).permutation(len(genes)):
        gene = genes[index]
        loci.append(_locus(gene, records[gene.record], parts[gene.record], flank))
        if (size := size + len(loci[-1].codes)) > _MOST_BASES and len(loci) >= FEWEST_GENES:
            break
    return loci


def _with_stop(gene: CodingSequence, codes: Integers, table: int) -> CodingSequence:
    """GTF, and some GFF3, leave the stop codon out of the CDS."""
    if translate(coding_bases(codes, gene.parts, gene.strand)[-3:], table) == "*":
        return gene
    parts = np.array(gene.parts)
    parts[(-1, 1) if gene.strand == "+" else (0, 0)] += 3 if gene.strand == "+" else -3
    return gene if parts[0, 0] < 0 else gene._replace(parts=tuple(map(tuple, parts.tolist())))


def _fault(gene: CodingSequence, codes: Integers, table: int) -> str | None:
    if gene.parts[-1][1] > len(codes):
        return "pass their record's end"
    if any(not SHORTEST_EXON <= end - start <= LONGEST_EXON for start, end in gene.parts):
        return f"have an exon under {SHORTEST_EXON} or over {LONGEST_EXON:,} bases"
    if any(end - start < SHORTEST_INTRON for (_, start), (end, _) in pairwise(gene.parts)):
        return f"have an intron under {SHORTEST_INTRON} bases"
    bases = coding_bases(codes, gene.parts, gene.strand)
    if gene.phase or as_letters(bases[:3]) != "ATG":
        return "do not begin with ATG"
    if len(bases) % 3 or translate(bases, table).find("*") != len(bases) // 3 - 1:
        return "do not end at their first stop codon"
    return "have an intron that is not GT-AG or GC-AG" if intron_ends(codes, gene) - {"GTAG", "GCAG"} else None


def _longest_isoforms(genes: list[CodingSequence]) -> list[CodingSequence]:
    """Transcripts that share an exon's edge are taken for one gene's."""
    chosen, seen = [], set[tuple[str, str, int]]()
    for gene in sorted(genes, key=lambda gene: (sum(start - end for start, end in gene.parts), gene[:3])):
        edges = {(gene.record, gene.strand, edge) for part in gene.parts for edge in part}
        if seen.isdisjoint(edges):
            chosen.append(gene)
        seen |= edges
    return chosen


def _locus(gene: CodingSequence, codes: Integers, coding: Integers, flank: int) -> Locus:
    """A flank stops half way to the next coding sequence."""
    parts, (left, right) = np.array(gene.parts), (gene.parts[0][0], gene.parts[-1][1])
    before = coding[coding[:, 1] <= left, 1].max(initial=-left)
    after = coding[coding[:, 0] >= right, 0].min(initial=2 * len(codes) - right)
    first, last = max(left - flank, (before + left) // 2), min(right + flank, (right + after) // 2)
    others = coding[(coding[:, 0] < last) & (coding[:, 1] > first)]
    others = others[~((others[:, :1] < parts[:, 1]) & (others[:, 1:] > parts[:, 0])).any(axis=1)].clip(first, last)
    if gene.strand == "+":
        return Locus(codes[first:last], parts - first, others - first)
    return Locus(coding_bases(codes, [(first, last)], "-"), last - parts[::-1, ::-1], last - others[::-1, ::-1])


def phases_of(parts: Integers) -> Integers:
    return bounds_of(parts[:, 1] - parts[:, 0])[:-1] % 3
