"""From an annotation to training pieces: regions around genes, with one sound transcript of each."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....core.arrays import Integers, bounds_of
from ....core.errors import InputError
from ....formats.gff3 import CodingSequence
from ..assembly import Annotated, Contig, coding_bases, intron_ends
from ..genetic_codes import as_letters, translate
from ..genome import ORIENTATIONS, layout
from .exons import Exons
from .lengths import LONGEST_EXON, SHORTEST_EXON, SHORTEST_INTRON
from .signals import ACCEPTOR, DONOR, START, STOP

FEWEST_GENES = 20
FOLDS = 10
PADDING = 256  # between records; wider than any region around a site
_MOST_BASES = 80_000_000  # of all regions together; more teach little
_PIECES, _LARGEST_PIECE = 40, 1 << 20  # how many are aimed at, and the bases after which one ends in any case
_SHORTEST_FLANK = 1000

Parts = tuple[tuple[int, int], ...]


class Piece(NamedTuple):
    """Regions that lie end to end, as in a `Genome`. Introns may cross between them, so joining genes is a mistake."""

    contigs: list[Contig]
    exons: Exons  # of one transcript of each gene
    in_parse: NDArray[np.bool_]  # False for the exons of a gene that overlaps a longer one
    others: Integers  # (n, 2): coding parts that overlap no exon of the parse, on the forward strand
    transcripts: set[Parts]  # all of them, on the forward strand
    spacings: Integers  # (2, neighbours): orientations and distances
    complete: bool  # whether the annotation lists every gene
    fold: int

    @property
    def size(self) -> int:
        return sum(len(contig.codes) for contig in self.contigs)


class _Region(NamedTuple):
    contig: Contig
    first: int  # its place in the record
    transcripts: list[CodingSequence]


def training_pieces(
    annotated: Annotated, table: int, complete: bool, only: set[CodingSequence] | None = None
) -> list[Piece]:
    """With a `complete` annotation, all the DNA between genes is used, and otherwise only short flanks.

    With `only`, the other transcripts count as neither right nor wrong.
    """
    transcripts, genes = _sound_genes(annotated, table)
    flank = max(_SHORTEST_FLANK, int(np.mean([gene.parts[-1][1] - gene.parts[0][0] for gene in genes])) // 2)
    by_record = defaultdict[str, list[CodingSequence]](list)
    for transcript in sorted(transcripts, key=lambda each: each.parts):
        by_record[transcript.record].append(transcript)
    flank, size = _LARGEST_PIECE if complete else flank, -(-len(transcripts) // _PIECES)
    regions = [each for contig in annotated.contigs for each in _regions(contig, by_record[contig.name], flank, size)]
    groups, chosen = list[list[_Region]](), set(genes) if only is None else set(genes) & only
    n_transcripts, n_bases = size, 0
    for region in regions:
        if n_transcripts >= size or n_bases > _LARGEST_PIECE:
            groups.append([])
            n_transcripts = n_bases = 0
        groups[-1].append(region)
        n_transcripts, n_bases = n_transcripts + len(region.transcripts), n_bases + len(region.contig.codes)
    groups = [group for group in groups if any(each in chosen for region in group for each in region.transcripts)]
    groups = groups[:: -(-sum(len(region.contig.codes) for region in regions) // _MOST_BASES)]
    # Neighbours share a fold, since genes of one family often lie together.
    return [_piece(group, chosen, complete, number * FOLDS // len(groups)) for number, group in enumerate(groups)]


def _sound_genes(annotated: Annotated, table: int) -> tuple[list[CodingSequence], list[CodingSequence]]:
    """All transcripts with their stop codons, and the longest sound one of each gene."""
    records = annotated.records
    transcripts = [_with_stop(gene, records[gene.record], table) for gene in annotated.genes]
    faults = [_fault(gene, records[gene.record], table) for gene in transcripts]
    sound = [gene for gene, fault in zip(transcripts, faults, strict=True) if not fault]
    genes = _longest_isoforms(sound)
    if len(genes) < FEWEST_GENES or len(sound) < len(transcripts) / 5:
        reasons = "".join(f"; {count:,} {fault}" for fault, count in Counter(filter(None, faults)).most_common())
        raise InputError(
            f"{len(sound):,} of the {len(transcripts):,} annotated transcripts are whole with table {table}, from "
            f"{len(genes):,} genes; training needs a fifth, and {FEWEST_GENES} genes{reasons}"
        )
    return list(dict.fromkeys(transcripts)), genes


def _regions(contig: Contig, transcripts: list[CodingSequence], flank: int, size: int) -> Iterator[_Region]:
    """Cut a record between genes: where their flanks do not meet, and after about `size` transcripts."""
    own, first, reached = list[CodingSequence](), 0, 0
    for transcript in transcripts:
        left = transcript.parts[0][0]
        is_full = len(own) >= size or left - first > _LARGEST_PIECE
        if own and (left - reached > 2 * flank or (is_full and left - reached > 100)):
            yield _Region(contig.cut(first, middle := min((reached + left) // 2, reached + flank)), first, own)
            own, first = [], middle
        first = first if own else max(first, left - flank)
        own.append(transcript)
        reached = max(reached, transcript.parts[-1][1])
    if own:
        yield _Region(contig.cut(first, reached + flank), first, own)


def _piece(regions: list[_Region], chosen: set[CodingSequence], complete: bool, fold: int) -> Piece:
    contigs = [region.contig for region in regions]
    offsets, half = layout(np.array([len(contig.codes) for contig in contigs]), PADDING)
    genes, transcripts = [], set[Parts]()
    for region, offset in zip(regions, offsets.tolist(), strict=True):
        for each in region.transcripts:
            parts = np.array(each.parts) + offset - region.first
            transcripts.add(tuple(map(tuple, parts.tolist())))
            genes += [(parts, each)] * (each in chosen)
    in_parse, taken = np.zeros(len(genes), bool), np.zeros(half, bool)
    for index in np.argsort([-np.diff(parts).sum() for parts, _ in genes], kind="stable"):
        span = slice(*genes[index][0].ravel()[[0, -1]])
        in_parse[index] = is_free = not taken[span].any()
        taken[span] |= is_free
    parse = list(compress(genes, in_parse))
    spacings = [
        (ORIENTATIONS[left.strand == "-"][right.strand == "-"], right.parts[0][0] - left.parts[-1][1])
        for (_, left), (_, right) in pairwise(parse)
        if left.record == right.record
    ]
    others = np.array(sorted({part for parts in transcripts for part in parts}))
    return Piece(
        contigs,
        Exons.joined(_exons_of(2 * half - parts[::-1, ::-1] if gene.strand == "-" else parts) for parts, gene in genes),
        np.repeat(in_parse, [len(parts) for parts, _ in genes]),
        others[~overlap(others, np.vstack([parts for parts, _ in parse]))],
        transcripts,
        np.array(spacings, np.int64).reshape(-1, 2).T,
        complete,
        fold,
    )


def _exons_of(parts: Integers) -> Exons:
    starts, ends = parts.T
    opens, closes = np.where(starts == starts[0], START, ACCEPTOR), np.where(ends == ends[-1], STOP, DONOR)
    return Exons(starts, ends, bounds_of(ends - starts)[:-1] % 3, opens, closes)


def overlap(spans: Integers, others: Integers) -> NDArray[np.bool_]:
    """Whether each span overlaps any of the others."""
    begun = np.searchsorted(np.sort(others[:, 0]), spans[:, 1])
    return np.asarray(begun > np.searchsorted(np.sort(others[:, 1]), spans[:, 0], side="right"))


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
