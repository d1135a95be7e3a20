"""Made-up chromosomes with spliced genes, for the tests."""

from functools import cache
from itertools import product

import numpy as np
from Bio.Seq import reverse_complement, translate

from hmmadapters.formats.gff3 import CodingSequence
from hmmadapters.models import genes
from tests.models.genomes import RESIDUES


@cache
def eukaryote(n_genes=60, seed=0, intron=60, stops=("TAA", "TAG", "TGA"), spliced=1.0, natural=False):
    """The DNA and its genes. All seeds are of one species. A tenth of the donors are GC."""
    codons = [codon for codon in map("".join, product("ACGT", repeat=3)) if codon not in stops]
    usage, random = np.random.default_rng(0).dirichlet([0.8] * len(codons)), np.random.default_rng(seed)
    if natural:  # with the residues of real proteins
        residues = [str(translate(codon)) for codon in codons]
        usage = np.array([RESIDUES.count(each) / residues.count(each) for each in residues])
        usage /= usage.sum()

    def noise(size, shares=(0.3, 0.2, 0.2, 0.3)):
        return "".join(random.choice(list("ACGT"), size, p=shares))

    dna, truth = noise(300), []
    for number in range(n_genes):
        n_exons = random.integers(1, 6) if random.random() < spliced else 1
        cuts = np.cumsum([0, *random.integers(90, 240, n_exons) * (1 + 2 * natural)])
        coding = "ATG" + "".join(random.choice(codons, cuts[-1] // 3, p=usage)) + random.choice(stops)
        text, parts = "CAAA", []
        for first, last in zip(cuts[:-1], [*cuts[1:-1], len(coding)], strict=True):
            if parts:
                donor = "GCAAGT" if random.random() < 0.1 else "GTAAGT"
                text += donor + noise(int(intron * random.lognormal(0, 0.3))) + noise(12, (0, 0.3, 0, 0.7)) + "CAG"
            parts.append((len(text), len(text) + last - first))
            text += coding[first:last]
        if (strand := random.choice(["+", "-"])) == "-":
            text, parts = reverse_complement(text), [(len(text) - b, len(text) - a) for a, b in parts[::-1]]
        parts = tuple((int(len(dna) + a), int(len(dna) + b)) for a, b in parts)
        truth.append(CodingSequence("sequence", str(strand), parts, name=f"g{number}"))
        dna += text + noise(random.integers(200, 600))
    return dna, truth


@cache
def trained():
    return genes.train(*eukaryote())


def gene_f1(found, truth):
    found, truth = ({(gene.strand, gene.parts) for gene in each} for each in (found, truth))
    return 2 * len(found & truth) / (len(found) + len(truth))
