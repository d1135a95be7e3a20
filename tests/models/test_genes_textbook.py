"""The textbook gene model."""

import math
from collections import Counter

import numpy as np
import pytest
from Bio.Seq import Seq, reverse_complement

import hmmadapters as ha
from hmmadapters.formats.gff3 import CodingSequence
from hmmadapters.models import genes
from tests.models.genomes import bacterium


def genes_of(path):
    return [CodingSequence("sequence", s.label[-1], ((s.start, s.end),)) for s in path.segments if "gene " in s.label]


@pytest.mark.parametrize("strand", "+-")
def test_a_parse_by_hand(strand):
    gene = "ATG" + "GCC" * 80 + "TAA"
    dna = "CC" + (gene if strand == "+" else reverse_complement(gene)) + "CCCTTA"  # a stop, lest the gene run on
    spec = genes.textbook(gene_length=306, gap_length=20, as_spec=True)
    parse = ha.viterbi(spec, dna)
    assert parse.segments == [("intergenic", 0, 2), (f"gene {strand}", 2, 248), ("intergenic", 248, 254)]
    expected = 0.25**8 * 0.95**6 * 0.025 * 0.8 * (1 / 61) ** 80 * 0.99**79 * 0.01 / 3
    assert parse.log_probability == pytest.approx(math.log(expected), abs=1e-9)


def test_the_reference_agrees_with_the_pomegranate_model():
    model, dna = genes.textbook(), bacterium()[0][:400]
    assert isinstance(model, ha.DenseHMM | ha.SparseHMM)
    claims = {"log_likelihood": ha.log_likelihood(model, dna), "posteriors": np.asarray(ha.posteriors(model, dna))}
    assert ha.validate(model, dna, path=ha.viterbi(model, dna).path, **claims).ok


@pytest.mark.parametrize("table", [11, 4])
def test_sampled_genes_are_open_frames(table):
    drawn = ha.sample(genes.textbook(gene_length=300, table=table, as_spec=True), 50_000, seed=0)
    whole = genes_of(drawn)[:-1]
    assert 80 < len(whole) < 145  # 111, within three standard deviations
    for gene in whole:
        bases = Seq(drawn.sequence[slice(*gene.parts[0])])
        assert (bases if gene.strand == "+" else bases.reverse_complement()).translate(table, cds=True)[0] == "M"


def test_training_counts_both_strands_together():
    dna, truth = bacterium(40)
    spec = genes.train_textbook(dna, truth, pseudocount=0, as_spec=True)
    bodies = [
        dna[slice(*g.parts[0])] if g.strand == "+" else reverse_complement(dna[slice(*g.parts[0])]) for g in truth
    ]
    codons = Counter(body[at : at + 3] for body in bodies for at in range(3, len(body) - 3, 3))
    # Two parses that differ in one codon differ by the ratio of its counts.
    first, second = (ha.viterbi(spec, f"AATG{'GAA' * 60}{codon}TAAA").log_probability for codon in ("GAA", "TGC"))
    assert first - second == pytest.approx(math.log(codons["GAA"] / codons["TGC"]), abs=1e-9)
    other, other_truth = bacterium(30, seed=1)
    found = genes_of(ha.viterbi(spec, other))
    stops = [{(gene.strand, gene.parts[0][gene.strand == "+"]) for gene in each} for each in (found, other_truth)]
    assert len(stops[0] ^ stops[1]) <= 3  # starts are often wrong, with no model of what comes before them
    with pytest.raises(ha.InputError, match="only 0 of the 40"):
        genes.train_textbook("A" + dna, truth)
