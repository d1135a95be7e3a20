"""The finder of spliced genes, on made-up chromosomes and on the fly."""

import json
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pytest
from Bio.Seq import reverse_complement, translate
from hypothesis import given, settings
from hypothesis import strategies as st

from hmmadapters.core.alphabets import DNA as ALPHABET
from hmmadapters.core.errors import InputError, InvalidModel
from hmmadapters.engine.segments.decoder import Lattice
from hmmadapters.formats.gff3 import parse_gff3
from hmmadapters.models import genes
from hmmadapters.models.genes import calibration
from hmmadapters.models.genes.assembly import Contig, read_annotated, read_contigs
from hmmadapters.models.genes.genome import Genome
from hmmadapters.models.genes.spliced import (
    decoding,
    evidence,
    exons,
    grammar,
    hints,
    prediction,
    regions,
    self_training,
    signals,
    training,
)
from hmmadapters.models.genes.spliced.model import Scorer
from hmmadapters.models.genes.spliced.regions import PADDING
from tests.data import data_file
from tests.models.eukaryotes import eukaryote, gene_f1, trained

DNA, TRUTH = eukaryote(30, seed=1)
LONG = next(gene for gene in TRUTH if len(gene.parts) > 3 and gene.strand == "+")


def genome_of(dna, table=1):
    return Genome([Contig("sequence", ALPHABET.encode(dna))], table, padding=PADDING)


def test_unseen_genes_are_found():
    found = genes.find_genes(DNA, trained())
    assert gene_f1(found, TRUTH) > 0.9
    assert any(DNA[end : end + 2] == "GC" for gene in found if gene.strand == "+" for _, end in gene.parts[:-1])
    for gene in found:
        assert translate(found.nucleotides(gene), cds=True) == found.protein(gene)
        assert 0 < gene.exact_posterior <= min(gene.part_posteriors) + 1e-9


@pytest.mark.parametrize(
    ("species", "table"),
    [
        ({"intron": 1500}, None),
        ({"intron": 8}, None),
        ({"stops": ("TGA",)}, 6),
        ({"spliced": 0.08, "n_genes": 180}, None),
    ],
)
def test_other_species(species, table):
    dna, truth = eukaryote(**species | {"n_genes": 25}, seed=1)
    model = genes.train(*eukaryote(**species), table=table)
    assert "Spliced" in repr(model)
    assert gene_f1(genes.find_genes(dna, model), truth) > 0.75


def test_both_strands_are_alike():
    found, turned = (genes.find_genes(dna, trained()) for dna in (DNA, reverse_complement(DNA)))
    assert [turned.protein(gene) for gene in turned[::-1]] == [found.protein(gene) for gene in found]
    assert [gene.exact_posterior for gene in turned[::-1]] == pytest.approx([gene.exact_posterior for gene in found])


def test_records_and_blocks_do_not_affect_each_other(monkeypatch):
    pieces = {str(first): DNA[first : first + 1500] for first in range(0, 15_000, 1500)}
    alone = [gene for name, piece in pieces.items() for gene in genes.find_genes({name: piece}, trained())]
    monkeypatch.setattr(exons, "_BLOCK", 1000)
    together = genes.find_genes({"empty": "", **pieces, "unknown": "N" * 50}, trained())
    assert [gene[:4] for gene in together] == [gene[:4] for gene in alone]
    assert [gene.exact_posterior for gene in together] == pytest.approx([gene.exact_posterior for gene in alone])


@pytest.mark.parametrize("into", [-20, 41, 42, 43])
@pytest.mark.parametrize("edge", ["", "N" * 200])
def test_a_gene_cut_in_an_intron_or_an_exon(into, edge):
    whole = translate("".join(DNA[start:end] for start, end in LONG.parts))
    cut, (start, end) = LONG.parts[2][0] + into, (LONG.parts[0][0] - 150, LONG.parts[-1][1] + 150)
    found = genes.find_genes({"head": DNA[start:cut] + edge, "tail": edge + DNA[cut:end]}, trained())
    head, tail = found
    assert (head.has_start, tail.has_start, tail.has_stop) == (True, False, True)
    assert whole.endswith(found.protein(tail) + "*")
    assert [gene.phase for gene in parse_gff3(found.gff3_lines())] == [0, tail.phase]
    if into < 0:  # the head may as well end at a stop codon in its intron
        assert (head.parts[0][1] + start, tail.parts[0][0] + cut - len(edge)) == (LONG.parts[0][1], LONG.parts[2][0])
    else:
        assert not head.has_stop
        assert whole.startswith(found.protein(head))
        assert len(found.protein(head) + found.protein(tail)) >= len(whole) - 2


def test_an_intron_crosses_a_run_of_n_and_an_exon_reads_through_one_n():
    gap, base = LONG.parts[1][1] + 20, LONG.parts[0][0] + 40
    found = genes.find_genes(DNA[:base] + "N" + DNA[base + 1 : gap] + "N" * 12 + DNA[gap + 12 :], trained())
    (gene,) = (gene for gene in found if gene.parts == LONG.parts)
    assert found.protein(gene).count("X") == 1


@pytest.mark.parametrize(("table", "stops"), [(1, {"TAA", "TAG", "TGA"}), (6, {"TGA"})])
def test_the_grammar_joins_exons_unless_that_makes_a_stop(table, stops):
    joins = {(gap.source, gap.target) for gap in grammar.gaps_of(trained().intron_lengths, None, table, 0.0)}
    for codon, phase, next_phase in product(map("".join, product("ACGT", repeat=3)), range(3), range(3)):
        dna = "CCC" + codon[:phase] + "GTAG" + codon[phase:] + "CCC"
        for reverse in False, True:
            genome = genome_of(reverse_complement(dna) if reverse else dna, table)
            edges = np.array([[0, 7 + phase], [3 + phase, len(dna)]]) + PADDING + reverse * genome.half
            kinds = np.array([[signals.START, signals.ACCEPTOR], [signals.DONOR, signals.STOP]])
            ports = grammar.as_segments(genome, exons.Exons(*edges, np.array([0, next_phase]), *kinds))[2:]
            joined = (ports[1, int(reverse)], ports[0, 1 - reverse]) in joins
            assert joined == (phase == next_phase and not (phase and codon in stops))


@settings(max_examples=30)
@given(st.lists(st.sampled_from(["ATG", "GT", "AG", "TAA", "TGA", "N" * 10, "N", "CCCCC" * 3, *"ACGT"]), max_size=60))
def test_the_candidates_are_all_exons_without_a_stop(pieces):
    dna = "CCCCCC" + "".join(pieces).replace("NNNNNNNNNN", "-" * 10).replace("N", "CNCCCCCC") + "CCCCCC"
    expected = set()
    for start, end, phase in product(range(len(dna)), range(len(dna) + 1), range(3)):
        codons = [dna[at : at + 3] for at in range(start + -phase % 3, end - 2, 3)]
        if end - start < 3 or "-" in dna[start:end] or {"TAA", "TAG", "TGA"} & set(codons[:-1]):
            continue
        stops = bool(codons) and codons[-1] in ("TAA", "TAG", "TGA")
        opens = [dna[start : start + 3] == "ATG" and not phase, dna[:start].endswith("AG")]
        closes = [not stops and dna[end : end + 2] in ("GT", "GC"), stops and (phase + end - start) % 3 == 0]
        expected |= {(start, end, phase, a, 2 + b) for a, b in product((0, 1), repeat=2) if opens[a] and closes[b]}
    genome = genome_of(dna.replace("-", "N"))
    (found,) = exons.candidate_exons(genome, trained(), exons.Pruning([-np.inf] * 3, -np.inf, np.inf))
    found = found.take(found.starts < genome.half)
    found = found._replace(starts=found.starts - PADDING, ends=found.ends - PADDING)
    assert {
        row for row in zip(*(each.tolist() for each in found), strict=True) if signals.CUT not in row[3:]
    } == expected


def test_scores_are_the_weighted_evidence_and_sites_are_scored_by_motifs():
    genome, model = genome_of(DNA), trained()
    (found,) = exons.candidate_exons(genome, model)
    features = evidence.features_of(genome, found, model)
    assert features.any(axis=1).all()
    assert evidence.scores_of(genome, found, model) == pytest.approx(model.weights @ features, abs=1e-9)
    sites = np.arange(100, 200)
    for signal, layout in zip(model.signals, signals.LAYOUTS, strict=True):
        bits = signal.motif().score_at(DNA, sites + layout.window[0])
        assert signals.motif_scores(genome.words, sites + PADDING, signal, layout) == pytest.approx(bits * np.log(2))


def test_a_repeat_full_of_sites_has_few_candidates_for_each_base():
    repeat = "GTAAGTCTTTTTCTTTCAG" + "CC"
    assert len(next(exons.candidate_exons(genome_of(repeat * 1000), trained())).starts) < 20 * len(repeat) * 1000


def test_isoforms_broken_genes_and_missing_stop_codons_change_nothing():
    dna, truth = eukaryote()

    def without_stop(gene):
        parts = np.array(gene.parts)
        parts[(-1, 1) if gene.strand == "+" else (0, 0)] -= int(gene.strand + "3")
        return gene._replace(parts=tuple(map(tuple, parts.tolist())))

    skipping = [gene._replace(parts=gene.parts[:1] + gene.parts[2:]) for gene in truth if len(gene.parts) > 2]
    assert np.allclose(genes.train(dna, skipping + truth[::-1] + truth).chains, trained().chains, rtol=0, atol=0.2)
    assert genes.train(dna, [without_stop(gene) for gene in truth]).n_genes == len(truth)


def test_bad_input():
    dna, truth = eukaryote()
    with pytest.raises(InputError, match="20 genes"):
        genes.train(dna, truth[:15])
    with pytest.raises(InputError, match="do not begin with ATG"):
        genes.train("A" + dna, truth)
    with pytest.raises(InputError, match="table 1, not 4"):
        genes.find_genes(DNA, trained(), table=4)
    with pytest.raises(InputError, match="linear records"):
        genes.find_genes(DNA, trained(), circular=True)


def test_model_files(tmp_path):
    genes.save(trained(), path := tmp_path / "model.json")
    assert list(genes.find_genes(DNA, path)) == list(genes.find_genes(DNA, trained()))
    document = json.loads(path.read_text())
    document["parameters"]["donor"]["decoys"][0][0] = 0
    path.write_text(json.dumps(document))
    with pytest.raises(InvalidModel, match="'donor' motif"):
        genes.load(path)


def test_the_fly_by_held_out_training_loci():
    fly = read_annotated(*(data_file(f"eukaryote/fly_train.{kind}.gz") for kind in ("fa", "gff3")))
    unseen = fly.genes[300:]
    found = genes.find_genes(
        {gene.record: fly.records[gene.record] for gene in unseen}, genes.train(fly.records, fly.genes[:100])
    )
    assert gene_f1(found, unseen) > 0.5


def test_runs_of_n_that_cut_nothing_leave_a_gene_whole():
    dna, truth = eukaryote(5, seed=2, intron=1500)
    codes = np.array(list(dna))
    for gene in truth:
        for (_, start), (end, _) in pairwise(gene.parts):
            codes[start + 60 : end - 60][np.arange(end - start - 120) % 40 < 20] = "N"
    assert gene_f1(genes.find_genes("".join(codes), genes.train(*eukaryote(intron=1500))), truth) == 1


def test_the_table_of_a_few_organelle_genes_is_not_the_genomes():
    dna, truth = eukaryote()
    assert genes.train(dna, [truth[0]._replace(table=2), *truth[1:]]).table == 1


def test_a_model_file_of_version_1_still_finds_its_genes():
    assert gene_f1(genes.find_genes(DNA, Path(__file__).parent / "spliced_model_version_1.json.gz"), TRUTH) > 0.9


def test_windows_and_threads_change_nothing(monkeypatch):
    dna = DNA + "N" * 9000 + DNA[:9000].lower() + DNA
    whole = genes.find_genes(dna, "fly")
    monkeypatch.setattr(prediction, "_WINDOW", 7000)
    monkeypatch.setattr(prediction, "_MARGIN", 9000)
    cut = genes.find_genes(dna, "fly", threads=2)
    assert [gene[:4] for gene in cut] == [gene[:4] for gene in whole] != []
    assert [gene.exact_posterior for gene in cut] == pytest.approx([gene.exact_posterior for gene in whole], abs=0.01)


def test_a_network_treats_strands_and_records_alike():
    dna = DNA[:3000] + DNA[3000:3400].lower() + DNA[3400:12_000]
    both = genes.find_genes({"a": dna, "b": reverse_complement(dna)}, genes.human())
    forward, reverse = ([gene.exact_posterior for gene in both if gene.record == name] for name in "ab")
    assert forward == pytest.approx(reverse[::-1], abs=1e-6)
    assert forward == pytest.approx([gene.exact_posterior for gene in genes.find_genes(dna, "human")], abs=1e-6)


def test_lower_case_is_evidence_against_coding_unless_all_is_lower_case():
    start, end = LONG.parts[0][0], LONG.parts[-1][1]
    masked, plain = DNA[:start] + DNA[start:end].lower() + DNA[end:], list(genes.find_genes(DNA, trained()))
    genome = Genome(list(read_contigs(masked)), 1, PADDING)
    assert genome.masked_bases(
        np.array([0, start + 10]) + PADDING, np.array([start + 5, end + 9]) + PADDING
    ).tolist() == [5, end - start - 10]
    natural = eukaryote(12, natural=True)[0]
    half = len(natural) // 2
    before, after = (
        sum(gene.length for gene in genes.find_genes(dna, "fly") if gene.start > half)
        for dna in (natural, natural[:half] + natural[half:].lower())
    )
    assert after < before / 2
    assert list(genes.find_genes(masked, trained(), soft_masking=False)) == plain
    assert list(genes.find_genes(DNA.lower(), trained())) == plain


def test_a_hint_multiplies_the_odds_of_its_intron_by_its_bonus():
    intron = ("sequence", LONG.parts[0][1], LONG.parts[1][0])
    model = trained()._replace(plain=Scorer())
    strength = 1 + 2 * hints._DOUBLING
    genome, dna = genome_of(DNA), {"sequence": DNA}
    bonuses = hints.IntronBonuses.laid_out(
        hints.read_hints([(*intron, "+", 4)], genome.contigs), ["sequence"], genome.offsets
    )
    found = decoding.survivors(genome, model, 1e-6)
    segments, scores = grammar.as_segments(genome, found), 0.2 * evidence.scores_of(genome, found, model)
    gaps = grammar.gaps_of(model.intron_lengths, None, 1, -np.inf)
    extra, extra_scores, with_hints = hints.hinted_introns(bonuses, segments, gaps)
    plain = Lattice(genome.half, *segments).posteriors(scores, gaps)
    hinted = Lattice(genome.half, *np.hstack([segments, extra])).posteriors(np.append(scores, extra_scores), with_hints)
    # Z grows by the factor 1 + p (bonus - 1), and the hinted segments hold all that is new.
    assert hinted.probabilities[len(scores) :].sum() == pytest.approx(-np.expm1(plain.log_weight - hinted.log_weight))
    assert 0 < hinted.log_weight - plain.log_weight <= hints._PAIR * strength + 1e-9
    before, after = (
        next(gene for gene in genes.find_genes(dna, model, hints=each) if gene.parts == LONG.parts)
        for each in (None, [intron])
    )
    assert before.exact_posterior - 1e-6 <= after.exact_posterior <= min(after.part_posteriors) + 1e-9


def test_true_hints_help_and_false_ones_do_little_harm():
    true = [("sequence", a, b, gene.strand) for gene in TRUTH for (_, a), (b, _) in pairwise(gene.parts)]
    false = [
        ("sequence", a := DNA.index("GT", at), DNA.index("AG", a + 60) + 2) for at in range(0, len(DNA) - 900, 700)
    ]
    plain, helped, misled = (gene_f1(genes.find_genes(DNA, "fly", hints=each), TRUTH) for each in (None, true, false))
    assert helped > plain + 0.1
    assert misled > plain - 0.1


def test_bad_hints():
    true = [("sequence", a, b) for gene in TRUTH for (_, a), (b, _) in pairwise(gene.parts)]
    with pytest.raises(InputError, match="not GT-AG or GC-AG; are they from this assembly"):
        genes.find_genes(DNA, trained(), hints=[(name, a + 1, b) for name, a, b in true])
    with pytest.warns(UserWarning, match=f"1 of {len(true) + 1} hints are left out"):
        genes.find_genes(DNA, trained(), hints=[*true, (*true[0][:2], true[0][2] - 1)])
    with pytest.raises(InputError, match="named 'chr2'"):
        genes.find_genes({"chr2": DNA}, trained(), hints=[("2", 5, 80)])
    with pytest.raises(InputError, match="hints are introns"):
        genes.find_genes(DNA, hints=true)


@pytest.mark.parametrize("spliced", [1.0, 0.0])
def test_self_training(spliced, monkeypatch):
    monkeypatch.setattr(self_training, "_ROUNDS", ((1e6, False), (1e6, True)))
    monkeypatch.setattr(self_training, "_FEWEST_GENES", 30)
    dna, truth = eukaryote(70, spliced=spliced, natural=True)
    found = genes.find_genes(dna, eukaryote=True)
    assert gene_f1(found, truth) > 0.6
    assert spliced or np.mean([len(gene.parts) for gene in found]) < 1.1


def test_self_training_says_when_it_cannot_learn():
    with pytest.raises(InputError, match="too few genes"):
        genes.find_genes(eukaryote(12, natural=True)[0], eukaryote=True)
    with pytest.raises(InputError, match="too sparse, as in a mammal"):
        genes.find_genes("".join(np.random.default_rng(0).choice(list("AACGTT"), 100_000)), eukaryote=True)
    with pytest.raises(InputError, match="cannot train itself"):
        genes.find_genes("", eukaryote=True)


def test_a_network_is_trained_saved_and_read(monkeypatch, tmp_path):
    monkeypatch.setattr(training, "_FEWEST_FOR_NETWORK", 0)
    monkeypatch.setattr(training, "_EPOCHS", 1)
    monkeypatch.setattr(regions, "_PIECES", 4)
    dna, truth = eukaryote()
    genes.save(model := genes.train(dna[:100].lower() + dna[100:], truth, complete=True), tmp_path / "model.json")
    assert model.masked.network.output[:-2].any()
    assert list(found := genes.find_genes(DNA, tmp_path / "model.json")) == list(genes.find_genes(DNA, model))
    assert gene_f1(found, TRUTH) > 0.9


def test_calibration_recovers_a_known_curve():
    random = np.random.default_rng(0)
    features = random.normal(0, 2, (1, 20_000))
    right = random.random(20_000) < 1 / (1 + np.exp(1 - 0.5 * features[0]))
    assert calibration.fit_logistic(features, right, np.array([0.0, 1.0])) == pytest.approx([-1, 0.5], abs=0.05)


def test_a_model_file_of_version_2_still_finds_its_genes():
    assert gene_f1(genes.find_genes(DNA, Path(__file__).parent / "spliced_model_version_2.json.gz"), TRUTH) > 0.9


def test_a_gene_rich_stretch_of_a_mammal_is_refused():
    dna = next(read_contigs(data_file("human/chr20_train.fa.gz"))).codes[33_000_000:34_200_000]
    with pytest.raises(InputError, match="as in a mammal"):
        genes.find_genes(dna, eukaryote=True)
