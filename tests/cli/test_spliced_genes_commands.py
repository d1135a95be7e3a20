"""The genes-train and genes commands on an annotation with introns."""

import shutil
import subprocess
from functools import reduce
from io import StringIO
from operator import add
from pathlib import Path

import pytest
from Bio import SeqIO
from Bio.Seq import Seq
from Bio.SeqFeature import SeqFeature, SimpleLocation
from Bio.SeqRecord import SeqRecord
from typer.testing import CliRunner

from hmmadapters.cli import app
from hmmadapters.formats.gff3 import read_gff3
from hmmadapters.models import genes
from tests.models.eukaryotes import eukaryote, gene_f1, trained


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line):
    assert CliRunner().invoke(app, line.split(), catch_exceptions=False).exit_code == 0


def test_from_an_annotation_with_utrs_to_every_output():
    (dna, annotated), (unseen, truth) = eukaryote(), eukaryote(30, seed=1)
    rows = []
    for gene in annotated:
        start, end, parent = gene.parts[0][0], gene.parts[-1][1], f"Parent={gene.name}"
        features = [("mRNA", start - 50, end + 50, f"ID={gene.name}"), ("UTR", start - 50, start, parent)]
        for kind, left, right, attributes in features + [("CDS", *part, parent) for part in gene.parts]:
            rows.append(f"sequence\t.\t{kind}\t{left + 1}\t{right}\t.\t{gene.strand}\t.\t{attributes}\n")
    Path("in.gff").write_text("".join(rows))
    Path("in.fa").write_text(f">sequence\n{dna}\n")
    Path("new.fa").write_text(f">sequence\n{unseen.lower()}\n")
    run("genes-train in.fa in.gff -o model.json.gz")
    run("genes new.fa --model model.json.gz -o out.gff --proteins out.faa --plot out.svg")
    assert gene_f1(read_gff3("out.gff"), truth) > 0.9
    found = genes.find_genes(unseen, trained())
    scores = [float(line.split("\t")[5]) for line in Path("out.gff").read_text().splitlines() if "\tCDS\t" in line]
    assert scores == pytest.approx([each for gene in found for each in gene.part_posteriors], abs=5e-4)
    proteins = SeqIO.parse(StringIO(Path("out.faa").read_text()), "fasta")
    assert [each.seq for each in proteins] == [found.protein(gene) for gene in found]
    assert "<svg" in Path("out.svg").read_text()


def test_gtf_and_genbank_train_the_same_model():
    dna, annotated = eukaryote()
    rows, features = [], []
    for gene in annotated:
        attributes, sign = f'gene_id "{gene.name}"; transcript_id "{gene.name}.1";', int(gene.strand + "1")
        rows += [f"sequence\t.\tCDS\t{a + 1}\t{b}\t.\t{gene.strand}\t.\t{attributes}\n" for a, b in gene.parts]
        features.append(SeqFeature(reduce(add, (SimpleLocation(*part, sign) for part in gene.parts[::sign])), "CDS"))
    Path("in.gtf").write_text("".join(rows))
    record = SeqRecord(Seq(dna), "sequence", features=features, annotations={"molecule_type": "DNA"})
    SeqIO.write(record, "in.gbk", "genbank")
    for model in genes.train(dna, "in.gtf"), genes.train(Path("in.gbk")):
        assert model.weights.tolist() == trained().weights.tolist()


@pytest.mark.skipif(not shutil.which("gt"), reason="GenomeTools' gt is not installed")
def test_genometools_accepts_the_phases_of_whole_and_partial_genes():
    dna = eukaryote(30, seed=1)[0]
    found = genes.find_genes({f"#{first};": dna[first : first + 700] for first in range(0, len(dna), 700)}, trained())
    assert {(gene.strand, gene.phase) for gene in found} == {(strand, phase) for strand in "+-" for phase in range(3)}
    found.write_gff3("out.gff")
    checked = subprocess.run(["gt", "gff3validator", "-typecheck", "so", "out.gff"], capture_output=True, text=True)
    assert (checked.returncode, checked.stderr) == (0, "")
