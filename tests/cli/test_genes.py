"""The genes and genes-train commands, run in this process."""

import shutil
import subprocess
import sys
from io import StringIO
from pathlib import Path

import pytest
from Bio import SeqIO
from Bio.Seq import Seq
from Bio.SeqFeature import SeqFeature, SimpleLocation
from Bio.SeqRecord import SeqRecord
from typer.testing import CliRunner

from hmmadapters.cli import app
from hmmadapters.formats.gff3 import parse_gff3, read_gff3
from tests.models.genomes import agreement, bacterium, gff3

DNA, TRUTH = bacterium()
CAPTURED = {"capture_output": True, "text": True}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.fa").write_text(f">sequence\n{DNA}\n")
    Path("in.gff").write_text(gff3(TRUTH))


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


def test_every_output():
    run("genes in.fa -o out.gff --proteins out.faa --nucleotides out.fna --save-model m.json --plot out.svg")
    found = read_gff3("out.gff")
    assert agreement(found, TRUTH) > 0.97
    proteins, bases = (list(SeqIO.parse(StringIO(Path(name).read_text()), "fasta")) for name in ("out.faa", "out.fna"))
    assert [each.id for each in proteins] == [each.id for each in bases] == [gene.name for gene in found]
    assert [each.seq[1:] for each in proteins] == [each.seq.translate(to_stop=True)[1:] for each in bases]
    assert run("genes in.fa --model m.json").stdout == Path("out.gff").read_text()
    assert "<svg" in Path("out.svg").read_text()


def test_standard_input():
    piped = subprocess.run([sys.executable, "-m", "hmmadapters", "genes", "-"], input=f">sequence\n{DNA}", **CAPTURED)
    assert piped.stdout == run("genes in.fa").stdout != ""


def test_gff3_and_genbank_train_the_same_model():
    features = [SeqFeature(SimpleLocation(*gene.parts[0], int(gene.strand + "1")), "CDS") for gene in TRUTH]
    record = SeqRecord(Seq(DNA), "sequence", features=features, annotations={"molecule_type": "DNA"})
    SeqIO.write(record, "in.gbk", "genbank")
    run("genes-train in.fa in.gff -o m.json")
    assert run("genes-train in.gbk").stdout == run("genes-train in.fa in.gbk").stdout == Path("m.json").read_text()
    assert agreement(parse_gff3(run("genes in.gbk --model m.json").stdout.splitlines()), TRUTH) > 0.97


def test_gtf_without_stop_codons_and_gff3_with_its_sequence_train_the_same_model():
    with Path("in.gtf").open("w") as file:
        for number, gene in enumerate(TRUTH):
            (left, right), cut = gene.parts[0], 3 * (gene.strand == "-")
            names = f'gene_id "g{number}"; transcript_id "unknown_transcript_1";'
            print(
                "sequence", ".", "CDS", left + 1 + cut, right - 3 + cut, ".", gene.strand, 0, names, sep="\t", file=file
            )
    Path("both.gff").write_text(f"##gff-version 3\n{gff3(TRUTH)}##FASTA\n\n>sequence\n{DNA}\n")
    expected = run("genes-train in.fa in.gff").stdout
    assert run("genes-train in.fa in.gtf").stdout == run("genes-train both.gff").stdout == expected != ""


def test_a_file_says_which_records_are_circles():
    cut = TRUTH[3].parts[0][0] + 200
    ring = DNA[cut:20_000] + DNA[:cut]
    Path("plain.fa").write_text(f">ring\n{ring}\n")
    Path("marked.fa").write_text(f">ring length=20000 circular=true\n{ring}\n")
    Path("marked.gff").write_text(f"##gff-version 3\nring . region 1 9 . . . Is_circular=true\n##FASTA\n>ring\n{ring}")
    record = SeqRecord(Seq(ring), "ring", annotations={"molecule_type": "DNA", "topology": "circular"})
    preamble = "GBBCT1.SEQ          Genetic Sequence Data Bank\n   August 15 2024\n\n  1 loci, 20000 bases\n\n"
    Path("release.seq").write_text(preamble + record.format("genbank"))
    expected = run("genes plain.fa --circular").stdout
    assert [run(f"genes {name}").stdout for name in ("marked.fa", "marked.gff", "release.seq")] == [expected] * 3
    assert run("genes marked.fa --linear").stdout == run("genes plain.fa").stdout != expected


@pytest.mark.skipif(not shutil.which("gt"), reason="GenomeTools' gt is not installed")
def test_genometools_accepts_circles_partial_genes_and_odd_names():
    cut = TRUTH[3].parts[0][0] + 200
    Path("odd.fa").write_text(f">ring\n{DNA[cut:] + DNA[:cut]}\n>#a;b=c,%\n{DNA[cut : cut + 4000]}\n>empty\n")
    run("genes odd.fa --circular-record ring -o out.gff")
    assert max(gene.parts[0][1] for gene in read_gff3("out.gff")) > len(DNA)
    assert "partial=true" in Path("out.gff").read_text()
    checked = subprocess.run(["gt", "gff3validator", "out.gff"], **CAPTURED)
    assert (checked.returncode, checked.stderr) == (0, "")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("genes in.gff", "not FASTA"),
        ("genes bare.gff", "holds no sequence"),
        ("genes in.fa --model in.gff", "not a gene model"),
        ("genes in.fa --table 0", "translation table"),
        ("genes in.fa --circular-record x", "no record is named 'x'"),
        ("genes in.fa --proteins in.fa", "is an input"),
        ("genes-train in.fa", "give an annotation"),
        ("genes-train in.fa in.fa", "in.fa: this is FASTA, but an annotation"),
        ("genes-train other.fa in.gff", "on 'sequence', not among the sequences ('other')"),
    ],
)
def test_bad_input_leaves_no_output(line, cause):
    Path("bare.gff").write_text(f"##gff-version 3\n{gff3(TRUTH)}")
    Path("other.fa").write_text(">other\nACGT\n")
    result = run(f"{line} -o out")
    assert result.exit_code == 2
    assert cause in result.stderr
    assert not Path("out").exists()
