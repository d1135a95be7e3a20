"""A made-up bacterium, with known genes."""

from functools import cache

import numpy as np
from Bio.Data.CodonTable import unambiguous_dna_by_id
from Bio.Seq import reverse_complement

from hmmadapters.formats.gff3 import CodingSequence

RESIDUES = "AAAAAAAARRRRRNNNNDDDDDCQQQQEEEEEEEGGGGGGGHHIIIIIILLLLLLLLLLKKKKKKMMFFFFPPPPSSSSSSTTTTTWWYYYVVVVVVV"


@cache
def bacterium(n_genes=150, table=11, seed=0):
    """The sequence, and its genes on the record "sequence"."""
    rng, code = np.random.default_rng(seed), unambiguous_dna_by_id[table]
    codons, residues = zip(*sorted(code.forward_table.items()), strict=True)
    weights = np.array([RESIDUES.count(each) / residues.count(each) for each in residues])
    weights *= [0.6 if codon[2] == "G" else 1 for codon in codons]

    def spacer(length):
        return "".join(rng.choice(list("ACGT"), length, p=[0.3, 0.2, 0.2, 0.3]))

    dna, genes = spacer(200), []
    for _ in range(n_genes):
        body = rng.choice(codons, rng.integers(150, 450), p=weights / weights.sum())
        gene, leader = "ATG" + "".join(body) + rng.choice(code.stop_codons), "AAGGAGG" + spacer(7)
        strand = rng.choice(["+", "-"]).item()
        start = len(dna) + len(leader) * (strand == "+")
        genes.append(CodingSequence("sequence", strand, ((start, start + len(gene)),)))
        dna += (leader + gene if strand == "+" else reverse_complement(leader + gene)) + spacer(rng.integers(30, 200))
    return dna, genes


def places(genes):
    return {(gene.strand, *gene.parts[0]) for gene in genes}


def agreement(found, truth):
    """F1, with both ends right."""
    return 2 * len(places(found) & places(truth)) / (len(found) + len(truth))


def gff3(genes):
    return "".join(f"{g.record}\tx\tCDS\t{g.parts[0][0] + 1}\t{g.parts[0][1]}\t.\t{g.strand}\t0\t.\n" for g in genes)
