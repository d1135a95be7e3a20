"""The genes-train and genes commands on an annotation with introns."""

import shutil
import subprocess
import warnings
from functools import reduce
from io import StringIO
from itertools import pairwise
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


def contigs():
    dna = eukaryote(30, seed=1)[0]
    return {f"c{first}": dna[first : first + 1100] for first in range(0, len(dna), 1100)}


def test_gtf_holds_the_same_genes_without_their_stop_codons():
    found = genes.find_genes(contigs(), trained())
    found.write_gtf("out.gtf")
    rows = [line.split("\t") for line in Path("out.gtf").read_text().splitlines()]
    for gene, read in zip(found, read_gff3("out.gtf"), strict=True):
        assert (read.name, read.phase) == (gene.name, gene.phase)
        assert sum(end - start for start, end in read.parts) == gene.length - 3 * gene.has_stop
        own = [row for row in rows if f'transcript_id "{gene.name}";' in row[8]]
        assert [(int(row[3]) - 1, int(row[4])) for row in own if row[2] == "exon"] == list(gene.parts)
        stop = "".join(contigs()[gene.record][int(row[3]) - 1 : int(row[4])] for row in own if row[2] == "stop_codon")
        assert (Seq(stop) if gene.strand == "+" else Seq(stop).reverse_complement()).translate() == "*" * gene.has_stop


@pytest.mark.skipif(not shutil.which("gffread"), reason="gffread is not installed")
@pytest.mark.parametrize("output", ["out.gff3", "out.gtf"])
@pytest.mark.parametrize("model", ["fly", "general --table 11"])
def test_gffread_gives_the_same_proteins_under_the_same_names(output, model):
    Path("in.fa").write_text("".join(f">{name}\n{dna}\n" for name, dna in contigs().items()))
    with warnings.catch_warnings(action="ignore"):
        run(f"genes in.fa --model {model} -o {output} --proteins ours.faa")
    subprocess.run(["gffread", "-y", "theirs.faa", "-g", "in.fa", output], check=True, capture_output=True)
    ours, theirs = (
        {each.id: each.seq[1:] for each in SeqIO.parse(StringIO(Path(name).read_text()), "fasta")}
        for name in ("ours.faa", "theirs.faa")
    )
    assert ours == theirs != {}


def test_hints_in_every_format_give_the_same_genes():
    dna, truth = eukaryote(30, seed=1)
    introns = [(a, b, gene.strand) for gene in truth for (_, a), (b, _) in pairwise(gene.parts)]
    rows = {
        "a.gff": lambda a, b, s: f"sequence b2h intron {a + 1} {b} 0 {s} . mult=5;pri=4;src=E",
        "b.gff": lambda a, b, s: f"sequence STAR intron {a + 1} {b} 5 . . .",
        "SJ.out.tab": lambda a, b, s: f"sequence {a + 1} {b} {1 + (s == '-')} 1 0 4 4 30",
        "a.bed": lambda a, b, s: f"sequence {a} {b} j 5 {s}",
        "b.bed": lambda a, b, s: f"sequence {a - 20} {b + 9} j 5 {s} 0 0 255,0,0 2 20,9 0,{b - a + 20}",
    }
    Path("in.fa").write_text(f">sequence\n{dna}\n")
    expected = "".join(genes.find_genes(dna, "fly", hints=[("sequence", *each, 5) for each in introns]).gff3_lines())
    for name, row in rows.items():
        Path(name).write_text("".join(row(*each).replace(" ", "\t") + "\r\n" for each in introns))
        run(f"genes in.fa --model fly --hints {name} -o out.gff")
        assert Path("out.gff").read_text() == expected
    assert expected != "".join(genes.find_genes(dna, "fly").gff3_lines())


@pytest.mark.skipif(not shutil.which("gt"), reason="GenomeTools' gt is not installed")
def test_genometools_accepts_the_phases_of_whole_and_partial_genes():
    dna = eukaryote(30, seed=1)[0]
    found = genes.find_genes({f"#{first};": dna[first : first + 700] for first in range(0, len(dna), 700)}, trained())
    assert {(gene.strand, gene.phase) for gene in found} == {(strand, phase) for strand in "+-" for phase in range(3)}
    found.write_gff3("out.gff")
    checked = subprocess.run(["gt", "gff3validator", "-typecheck", "so", "out.gff"], capture_output=True, text=True)
    assert (checked.returncode, checked.stderr) == (0, "")
