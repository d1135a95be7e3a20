"""Inputs of the guides to genes."""

from itertools import pairwise

from tests.docs.inputs import fasta, text
from tests.models.eukaryotes import eukaryote
from tests.models.genomes import bacterium, gff3


def exons():
    rows = ((gene, part) for gene in eukaryote(25, natural=True)[1] for part in gene.parts)
    return "".join(f"chr1\t.\tCDS\t{a + 1}\t{b}\t.\t{g.strand}\t.\tParent={g.name}\n" for g, (a, b) in rows)


def junctions():
    introns = ((a, b) for gene in eukaryote(25, natural=True)[1] for (_, a), (b, _) in pairwise(gene.parts))
    return "".join(f"chr1\t{a + 1}\t{b}\t0\t0\t0\t9\t0\t30\n" for a, b in introns)


INPUTS = {
    "contigs.fa": fasta(lambda: {f"contig{seed}": bacterium(8, seed=seed)[0] for seed in range(3)}),
    "bacterium.gff3": text(lambda: gff3(gene._replace(record="chromosome") for gene in bacterium()[1])),
    "eukaryote.fa": fasta(lambda: {"chr1": eukaryote(25, natural=True)[0]}),
    "eukaryote.gff3": text(exons),
    "SJ.out.tab": text(junctions),
}
