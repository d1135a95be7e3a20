"""The prokaryotic gene finder."""

import json
from operator import length_hint
from pathlib import Path

import numpy as np
import pytest
from Bio.Seq import Seq, reverse_complement

from hmmadapters.core.errors import InputError
from hmmadapters.formats.gff3 import parse_gff3, read_gff3
from hmmadapters.formats.records import read_records
from hmmadapters.models import genes
from hmmadapters.models.genes.assembly import read_contigs
from hmmadapters.models.genes.prokaryotic import prediction
from tests.data import data_file
from tests.models.genomes import agreement, bacterium, places

DNA, TRUTH = bacterium()


@pytest.fixture(scope="module")
def model():
    return genes.train(DNA, TRUTH)


@pytest.mark.filterwarnings("ignore:the translation table is in doubt")  # these proteins are rich in tryptophan
@pytest.mark.parametrize("table", [11, 4, 15, 25])
def test_self_training_finds_the_table_and_the_genes(table):
    dna, truth = bacterium(table=table)
    found = genes.find_genes(dna)
    assert found.model.table == table
    assert agreement(found, truth) > 0.97
    assert all(0 < gene.exact_posterior <= gene.posterior <= 1 for gene in found)
    for gene in found:
        bases = Seq(dna[gene.start : gene.end])
        assert found.nucleotides(gene) == (bases if gene.strand == "+" else bases.reverse_complement())
        if gene.has_start and gene.has_stop:
            assert found.protein(gene) == Seq(found.nucleotides(gene)).translate(table, cds=True)


def test_the_end_of_a_contig_is_no_sign_of_table_4():
    contigs = [DNA[slice(*gene.parts[0])] for gene in TRUTH]
    assert genes.find_genes(contigs).model.table == 11


@pytest.mark.filterwarnings("ignore:the translation table is in doubt")
def test_each_contig_of_a_mixture_has_its_own_table():
    contigs = {str(table): bacterium(40, table)[0] for table in (4, 11, 15, 25)}
    found = genes.find_genes(contigs, genes.general())
    assert {(gene.record, gene.table) for gene in found} == {(name, int(name)) for name in contigs}
    assert {(gene.record, gene.table) for gene in parse_gff3(found.gff3_lines())} == {(n, int(n)) for n in contigs}
    assert not any("*" in found.protein(gene) for gene in found)
    alone = genes.find_genes({"15": contigs["15"]}, genes.general())
    assert [gene[:4] for gene in found if gene.record == "15"] == [gene[:4] for gene in alone]


def test_self_training_leaves_a_contig_with_another_table_to_the_general_model():
    phage, truth = bacterium(20, 15)
    with pytest.warns(UserWarning, match="'phage' has table 15, not 11"):
        found = genes.find_genes({"phage": phage, "host": DNA})
    assert agreement([gene for gene in found if gene.table == 15], truth) > 0.8
    assert agreement([gene for gene in found if gene.record == "host"], TRUTH) > 0.97


def test_a_stream_reads_little_ahead_and_gives_the_same_genes(monkeypatch):
    contigs = [DNA[start : start + 3000] for start in range(0, 60_000, 3000)]
    expected = genes.find_genes(contigs, "general", table=11)
    monkeypatch.setattr(prediction, "_BATCH", 7000)
    monkeypatch.setattr(prediction, "_BATCHES_HELD", 2)
    stream = genes.stream_genes(unread := iter(contigs), "general", table=11, threads=2)
    first = next(stream)
    assert length_hint(unread) == len(contigs) - 5
    assert [gene[:4] for part in (first, *stream) for gene in part] == [gene[:4] for gene in expected]


def test_a_table_in_doubt_is_said_to_be():
    with pytest.warns(UserWarning, match="table is in doubt"):
        found = genes.find_genes(bacterium(2, 4)[0], genes.general())
    assert "table_posterior=0." in "".join(found.gff3_lines())


@pytest.mark.parametrize("strand", "+-")
@pytest.mark.parametrize("stop", ["TAR", "TRA"])
def test_ambiguous_codons_mean_what_all_their_readings_do(model, strand, stop):
    start, end = next(gene.parts[0] for gene in TRUTH if gene.strand == "+")
    dna = DNA[: start + 90] + "GGNYTRRAT" + DNA[start + 99 : end - 3] + stop + DNA[end : end + 2000]
    found = genes.find_genes(dna if strand == "+" else reverse_complement(dna), model)
    (gene,) = (gene for gene in found if found.nucleotides(gene) == dna[start:end])
    assert (found.protein(gene)[30:33], len(found.protein(gene))) == ("GLX", (end - start) // 3 - 1)


def test_eukaryotic_dna_is_refused_unless_one_insists():
    rng = np.random.default_rng(0)
    sparse = "".join(DNA[slice(*gene.parts[0])] + "".join(rng.choice(list("AACGTT"), 4000)) for gene in TRUTH[:20])
    with pytest.raises(InputError, match=r"does not look prokaryotic.*--prokaryote"):
        genes.find_genes(sparse)
    assert len(genes.find_genes(sparse, prokaryote=True)) >= 20
    with pytest.warns(UserWarning, match="does not look prokaryotic"):
        genes.find_genes(sparse, genes.general(), table=11)


@pytest.mark.parametrize("name", ["human/chr20_train.fa.gz", "genomes/arabidopsis_train.fa.gz"])
def test_real_eukaryotes_are_refused(name):
    with pytest.raises(InputError, match="does not look prokaryotic"):
        genes.find_genes(next(read_records(data_file(name))).letters[500_000:700_000])


def test_a_genome_that_is_half_pseudogenes_passes():
    codes = next(read_contigs(data_file("bacteria/escherichia_coli_k12.fna.gz"))).codes[:600_000].copy()
    rng = np.random.default_rng(0)
    decayed = (np.arange(len(codes)) // 3000 % 2 == 0) & (rng.random(len(codes)) < 0.2)
    codes[decayed] = rng.integers(0, 4, decayed.sum())
    codes = codes[~decayed | (rng.random(len(codes)) > 0.1)]
    assert 0.4 < sum(gene.end - gene.start for gene in genes.find_genes(codes)) / len(codes) < 0.7


def test_a_given_table_is_kept():
    assert genes.find_genes(bacterium(table=4)[0], table=11, prokaryote=True).model.table == 11
    with pytest.raises(InputError, match="translation table"):
        genes.find_genes(DNA, table=7)


@pytest.mark.parametrize("table", [11, 4])
def test_a_model_from_an_annotation_serves_another_genome(table):
    dna, truth = bacterium(30, table, seed=1)
    assert agreement(genes.find_genes(dna, genes.train(*bacterium(table=table))), truth) > 0.96


def test_short_input_gets_the_general_model():
    dna, truth = bacterium(10)
    found = genes.find_genes(dna)
    assert found.model.coding is None
    assert agreement(found, truth) >= 0.8


@pytest.mark.parametrize("dna", ["", "A", "N" * 500, "ACGT" * 10, "TAAC" * 500, {"a": "", "b": "AT"}])
def test_nothing_to_find(dna, model):
    assert len(genes.find_genes(dna)) == len(genes.find_genes(dna, model, circular=True)) == 0


@pytest.mark.parametrize("repeat", ["A" * 3000, "G" * 150, "AC" * 1000, "CAG" * 100], ids=len)
def test_frames_that_exclude_each_other_share_one_chance(repeat):
    found = genes.find_genes({"repeat": repeat, "host": DNA[:20_000]}, "general", table=11)
    assert sum(gene.posterior for gene in found if gene.record == "repeat") <= 1
    assert sum(gene.posterior > 0.9 for gene in found if gene.record == "host") > 10


def test_the_strands_are_treated_alike(model):
    forward, reverse = (genes.find_genes(dna, model) for dna in (DNA, reverse_complement(DNA)))
    assert [(len(DNA) - gene.end, len(DNA) - gene.start) for gene in reverse][::-1] == [g.parts[0] for g in forward]
    assert [gene.posterior for gene in reverse][::-1] == pytest.approx([gene.posterior for gene in forward], abs=1e-6)


def test_records_do_not_affect_each_other(model):
    pieces = {str(start): DNA[start : start + 3000] for start in range(0, 15000, 3000)}
    together = genes.find_genes(pieces, model)
    apart = [gene for name, piece in pieces.items() for gene in genes.find_genes({name: piece}, model)]
    assert [gene[:4] for gene in together] == [gene[:4] for gene in apart]
    assert [gene.posterior for gene in together] == pytest.approx([gene.posterior for gene in apart], abs=1e-6)


@pytest.mark.parametrize("strand", "+-")
def test_genes_cut_by_an_edge_or_a_gap_are_partial(model, strand):
    start, end = next(g.parts[0] for g in TRUTH[5:] if g.strand == strand and g.parts[0][1] - g.parts[0][0] > 900)
    cut, forward = start + 450, strand == "+"
    left, right = genes.find_genes(DNA[: cut + 1], model)[-1], genes.find_genes(DNA[cut - 2 :], model)[0]
    assert (left.parts, left.has_start, left.has_stop) == (((start, cut),), forward, not forward)
    assert (right.parts, right.has_start, right.has_stop) == (((2, end - cut + 2),), not forward, forward)
    gapped = genes.find_genes(DNA[:cut] + "N" * 30 + DNA[cut + 30 :], model)
    assert {(strand, start, cut), (strand, cut + 30, end)} <= places(gapped)
    blurred = genes.find_genes(DNA[:cut] + "NRN" + DNA[cut + 3 :], model)
    assert blurred.protein(next(gene for gene in blurred if gene.parts == ((start, end),))).count("X") == 1


@pytest.mark.parametrize("length", [TRUTH[6].parts[0][0] - 20, len(DNA)])
def test_a_circle_has_the_same_proteins_wherever_it_is_opened(model, length):
    cut = TRUTH[3].parts[0][0] + 200
    first, second = (genes.find_genes(d, model, circular=True) for d in (DNA[:length], DNA[cut:length] + DNA[:cut]))
    assert sorted(map(first.protein, first)) == sorted(map(second.protein, second))
    assert second[-1].end > length


def test_closing_a_circle_does_not_disturb_training():
    linear, circular = (genes.find_genes(DNA, circular=each).model for each in (False, True))
    assert circular.mean_gap == pytest.approx(linear.mean_gap, rel=0.05)


def test_any_key_names_a_record_and_stays_one_word_in_fasta():
    piece = DNA[:6000]
    found = genes.find_genes({7: piece, "a b\n>c": piece})
    assert {gene.record for gene in parse_gff3(found.gff3_lines())} == {"7", "a b\n>c"}
    names = [line.split()[0] for line in "".join(found.fasta_lines(proteins=True)).splitlines() if line[0] == ">"]
    assert len(set(names)) == len(names) == len(found)
    with pytest.raises(InputError, match="empty name"):
        genes.find_genes({"": piece})


def test_a_model_of_version_1_still_works():
    dna, truth = bacterium(10)
    assert agreement(genes.find_genes(dna, Path(__file__).with_name("gene_model_version_1.json.gz")), truth) >= 0.8


def test_a_saved_model_gives_the_same_genes(model, tmp_path):
    genes.save(model, tmp_path / "m.json.gz")
    assert list(genes.find_genes(DNA, tmp_path / "m.json.gz")) == list(genes.find_genes(DNA, model))


@pytest.mark.parametrize(
    ("field", "value"), [("table", "11"), ("table", 99), ("gaps", [1]), ("gaps", None), ("starts", 1), ("coding", "x")]
)
def test_a_damaged_model_is_refused(tmp_path, field, value):
    genes.save(genes.general(), path := tmp_path / "m.json")
    document = json.loads(path.read_text())
    document["parameters"][field] = value
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match=rf"m\.json.*{field}"):
        genes.load(path)


def test_an_annotation_that_does_not_fit_is_refused():
    with pytest.raises(InputError, match="'sequence', not among"):
        genes.train({"other": DNA}, TRUTH)
    with pytest.raises(InputError, match="lies outside"):
        genes.train(DNA[:5000], TRUTH)
    with pytest.raises(InputError, match="0 of the 150"):
        genes.train("A" + DNA, TRUTH)


def test_a_real_genome():
    found = genes.find_genes(data_file("bacteria/mycoplasma_genitalium_g37.fna.gz"))
    truth = read_gff3(data_file("bacteria/mycoplasma_genitalium_g37.gff3.gz"))
    assert found.model.table == 4
    assert agreement(found, truth) > 0.86
    assert np.mean([gene.posterior for gene in found]) > 0.95
