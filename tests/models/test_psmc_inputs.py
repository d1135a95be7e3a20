"""Bins from a consensus or a VCF, against a reading of one base at a time; and decoding."""

import warnings
from io import StringIO
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest
from Bio import SeqIO
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import hmmadapters as ha
import hmmreference
from hmmadapters.cli import app
from hmmadapters.models import psmc

HEADING = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tann\tbob\n"


@pytest.fixture(autouse=True, scope="module")
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("psmc"))
        yield


def letters(bins):
    return {name: "".join("TKN"[code] for code in codes.filled(2)) for name, codes in bins.items()}


def by_base(kinds, size):
    """From T, K or N for each base."""
    windows = (kinds[at : at + size] for at in range(0, len(kinds), size))
    return "".join("N" if each.count("N") > 0.9 * size else "K" if "K" in each else "T" for each in windows)


def variant(position, genotype, alternative="C", record="c", reference="A", filters="PASS"):
    return f"{record}\t{position + 1}\t.\t{reference}\t{alternative}\t9\t{filters}\t.\tGT:DP\t0/0:3\t{genotype}:4\n"


def wrapped(text):
    return "".join(text[at : at + 60] + "\n" for at in range(0, len(text), 60))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_consensus_is_binned_as_by_fq2psmcfa(line_end):
    rng, text = np.random.default_rng(0), ""
    for name, length in (("1", 30_050), ("short", 600), ("2", 24_000)):
        bases = rng.choice(list("ACGTRKNar"), length, p=[0.245] * 4 + [0.004] * 5)
        qualities = rng.choice(list("@I+5"), length, p=[0.5, 0.45, 0.01, 0.04])
        bases[1005:1500], qualities[2009:2191] = "n", "4"
        text += f"@{name} about\n{wrapped(''.join(bases))}+\n{wrapped(''.join(qualities))}"
    Path("in.fq").write_text(text, newline=line_end)
    expected = {}
    for record in SeqIO.parse(StringIO(text), "fastq"):
        pairs = zip(record.seq, record.letter_annotations["phred_quality"], strict=True)
        kinds = ("N" if quality < 20 or base in "Nnar" else "K" if base in "RK" else "T" for base, quality in pairs)
        expected[record.id] = by_base("".join(kinds), 100)
    del expected["short"]
    with pytest.warns(UserWarning, match="1 records, such as 'short', are left out"):
        assert letters(psmc.read_bins("in.fq")) == expected


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.integers(0, 99), st.integers(1, 40)), min_size=1, max_size=4),
    st.dictionaries(st.integers(0, 150), st.sampled_from(["0/1", "1|0", "1/1", "0/0", "./.", "./1"]), min_size=1),
)
def test_a_vcf_is_binned_within_its_mask(spans, genotypes):
    Path("mask.bed").write_text("".join(f"c\t{start}\t{start + length}\n" for start, length in spans))
    Path("in.vcf").write_text(HEADING + "".join(variant(*each) for each in genotypes.items()))
    kinds = ["N"] * (-(-max(map(sum, spans)) // 20) * 20)
    for position in (at for start, length in spans for at in range(start, start + length)):
        genotype = genotypes.get(position, "0/0")
        kinds[position] = "N" if "." in genotype else "K" if genotype[0] != genotype[2] else "T"
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "only .* of the bases")
        found = psmc.read_bins("in.vcf", mask="mask.bed", sample="bob", bin_size=20)
    assert letters(found) == {"c": by_base("".join(kinds), 20)}


def test_only_substitutions_that_pass_count_and_nothing_is_dropped_in_silence():
    lines = [
        variant(5, "0/1", "AT"),
        variant(15, "0/1", filters="LowQual"),
        variant(25, "1/2", "C,G"),
        variant(35, "0/1", "*"),
        variant(49, "0/1", "AG", reference="AT"),
    ]
    Path("in.vcf").write_text(HEADING + "".join(lines))
    Path("mask.bed").write_text("c\t0\t62\nd\t0\t60\n")
    with pytest.warns(UserWarning) as caught:
        assert letters(psmc.read_bins("in.vcf", mask="mask.bed", sample="bob", bin_size=10)) == {"c": "TTKTTKT"}
    assert "1 of 2 intervals are left out" in str(caught[0].message) and "only 87%" in str(caught[1].message)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (HEADING, "", "needs --mask"),
        (HEADING, "--mask m", "choose one of its samples with --sample: ann, bob"),
        (
            HEADING + variant(3, "0/1", record="chrc"),
            "--mask m --sample bob",
            "on 'c', but the sequence is named 'chrc'",
        ),
        (HEADING + variant(3, "1"), "--mask m --sample bob", "at c:4 does not have two alleles"),
        (HEADING + variant(3, "0/2"), "--mask m --sample bob", "line 3 has 2 alleles"),
        (HEADING + "c\t4\n", "--mask m --sample bob", "line 3 is"),
        (">a\nTK\n", "--mask m", "for a VCF"),
        ("@read\nACGT\n+\nIIII\n", "", "not reads"),
        ("@a\nACGT\n+\nIII\n", "", "not as many qualities"),
        ("@a\nACGT\n+\nIIIII\n", "", "not as many qualities"),
    ],
    ids=lambda each: each[-20:],
)
def test_bad_input_is_explained(text, options, message):
    Path("f").write_text(text)
    Path("m").write_text("c\t0\t100\n")
    result = CliRunner().invoke(app, ["psmc", "f", *options.split()], catch_exceptions=False)
    assert result.exit_code == 2 and "error: f: " in result.stderr and message in result.stderr


def test_decoding_matches_the_reference_and_is_written_as_by_psmc():
    truth = psmc.Parameters(0.08, 0.02, np.array([0, 0.2, 0.5, 1, 2, 4]), np.ones(6))
    bins = ha.sample(truth.spec(), 1500, seed=0).sequence
    Path("in.psmcfa").write_text(f">a\n{bins[:500]}NN\n>b\n{bins[500:]}\n")
    parameters = psmc.fit("in.psmcfa", pattern="3*2", max_iter=1).parameters
    spec, expected, start = parameters.spec(), [], 0
    chain = hmmreference.Chain(spec.start, spec.transitions)
    table = hmmreference.posteriors(chain, np.log(spec.emissions.probabilities.T[psmc.ALPHABET.encode(bins[500:])]))
    for interval, rows in groupby(table, np.argmax):
        highest = [row.max() for row in rows]
        expected.append((start + 1, start := start + len(highest), interval, max(highest)))
    output = CliRunner().invoke(app, ["psmc", "in.psmcfa", "-p", "3*2", "-N", "1", "-d", "--save-bins", "again"]).stdout
    lines = [line.split("\t") for line in output.splitlines()]
    found = np.array([line[2:] for line in lines if line[:2] == ["DC", "b"]], float)
    np.testing.assert_allclose(found[:, [0, 1, 2, 4]], expected, rtol=0, atol=6e-4)
    times = np.array([line[2:] for line in lines if line[0] == "TC"], float)
    assert (np.diff(times) > 0).all() and (found[:, 3] == times[found[:, 2].astype(int), 1]).all()
    assert ["MM", "is_decoding:1"] in lines and letters(psmc.read_bins("again")) == letters(psmc.read_bins("in.psmcfa"))
