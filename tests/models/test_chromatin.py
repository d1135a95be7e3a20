"""Chromatin states: ChromHMM's files, training, segments, enrichments and the command."""

import gzip
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from typer.testing import CliRunner

import hmmadapters as ha
from hmmadapters.cli import app
from hmmadapters.models import chromatin
from tests.data import data_file

EMISSIONS = [[0.01, 0.01, 0.01], [0.05, 0.05, 0.6], [0.9, 0.8, 0.1]]
TRANSITIONS = [[0.99, 0.005, 0.005], [0.05, 0.94, 0.01], [0.1, 0.05, 0.85]]
SPEC = ha.ModelSpec([0.5, 0.25, 0.25], TRANSITIONS, ha.BernoulliEmissions(EMISSIONS), state_names=["E1", "E2", "E3"])
TRUTH = chromatin.ChromatinModel(SPEC, ("a", "b b", "c"))
CLEAN = "liver\tchr1\na\tb\n0\t1\n2\t0\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    TRUTH.save("truth.txt")
    for seed, (cell, chromosome) in enumerate([("liver", "chr1"), ("liver", "chr2"), ("skin", "chr1")]):
        values = ha.sample(SPEC, 8000, seed=seed).sequence
        values[::50, seed] = 2
        heading = f"{cell}\t{chromosome}\na\tb b\tc"
        np.savetxt(f"in/{cell}_{chromosome}_binary.txt", values, "%d", "\t", header=heading, comments="")
    Path("sites.bed").write_text("chr1\t1000\t90000\n")


def run(line):
    return CliRunner().invoke(app, ["chromatin", *line.split()], catch_exceptions=False)


def test_chromhmms_model_gives_its_likelihood_segments_and_enrichment():
    tracks = chromatin.read_binarized(data_file("chromatin/GM12878_chr11_binary.txt.gz"))
    model = chromatin.load(data_file("chromatin/GM12878_model_10.txt"))
    assert model.log_likelihood(tracks) == pytest.approx(-346_070.77, abs=0.01)
    found = chromatin.segment(model, tracks)["GM12878"]
    theirs = gzip.decompress(data_file("chromatin/GM12878_10_segments.bed.gz").read_bytes())
    assert len(found.to_frame()) == theirs.count(b"\n")
    assert "".join(found.bed_lines()).encode() == theirs
    starts = chromatin.enrichment(found, data_file("chromatin/hg18_chr11_tss.bed"), by_bin=True)
    assert (round(starts.overlap_share[7], 3), round(starts.fold[7], 1)) == (0.307, 35.9)
    assert chromatin.learn(tracks, 10, seed=7).log_likelihood(tracks) > -346_070.77


def test_the_command_recovers_a_model_from_several_cell_types():
    result = run("in --states 3 -o {cell}.bed --save-model m.txt --enrich sites.bed --enrichments e.tsv --plot p.svg")
    assert result.exit_code == 0 and not result.stdout
    model = chromatin.load("m.txt")
    assert_allclose(model.emissions, EMISSIONS, rtol=0, atol=0.04)
    assert model.training_log_likelihood == pytest.approx(model.log_likelihood("in"), abs=1e-6)
    assert model.training_log_likelihood > TRUTH.log_likelihood("in")
    assert Path("liver.bed").read_text().splitlines()[-1].split()[::2] == ["chr2", "1600000"]
    assert run("in/skin_chr1_binary.txt --model m.txt").stdout == Path("skin.bed").read_text()
    assert len(Path("e.tsv").read_text().splitlines()) == 7 and "b b" in Path("p.svg").read_text()


@pytest.mark.skipif(not shutil.which("ChromHMM"), reason="ChromHMM is not installed")
def test_chromhmm_segments_with_our_model_as_we_do():
    subprocess.run(["ChromHMM", "MakeSegmentation", "truth.txt", "in", "."], check=True, capture_output=True)
    assert Path("skin_3_segments.bed").read_text() == run("in/skin_chr1_binary.txt --model truth.txt").stdout


def test_a_model_with_few_digits_is_renormalised_and_keeps_its_zeros():
    thirds = ha.ModelSpec([0, 1, 0], np.full((3, 3), 1 / 3), SPEC.emissions)
    chromatin.ChromatinModel(thirds, ("a", "no\u00a0break", "c")).save("m.txt")
    Path("m.txt").write_text(Path("m.txt").read_text().replace(repr(1 / 3), "0.333"))
    model = chromatin.load("m.txt")
    assert model.spec.start.tolist() == [0, 1, 0] and model.marks[1] == "no\u00a0break"
    assert_allclose(model.spec.transitions, 1 / 3, rtol=1e-12)


def test_a_pruned_model_has_a_shorter_heading():
    Path("pruned.txt").write_text("3\t3\tE\n" + Path("truth.txt").read_text().split("\n", 1)[1])
    assert_array_equal(chromatin.load("pruned.txt").emissions, EMISSIONS)


@pytest.mark.parametrize("ends", [(9, 2), (-1, 2), (0, 10**30)])
def test_an_impossible_interval_is_refused(ends):
    with pytest.raises(ha.InputError, match="cannot run from"):
        chromatin.enrichment(chromatin.Segmentation("x", ("p",), {"c": np.zeros(3, int)}, 5), [("c", *ends)])


def test_intervals_past_a_chromosomes_end_are_reported():
    with pytest.warns(UserWarning, match="1 intervals lie past the end of 'c'"):
        chromatin.enrichment(
            chromatin.Segmentation("x", ("p",), {"c": np.zeros(3, int)}, 5), [("c", 0, 1), ("c", 20, 21)]
        )


def test_marks_are_matched_by_name_and_missing_ones_summed_out():
    turned = chromatin.Tracks("x", "y", ("c", "a", "b b"), np.array([[2, 1, 0]]))
    assert TRUTH.log_likelihood(turned) == pytest.approx(np.log(0.5 * 0.01 * 0.99 + 0.25 * (0.05 * 0.95 + 0.9 * 0.2)))


@pytest.mark.parametrize(
    "text", [CLEAN, CLEAN[:-1], "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"), *(CLEAN.replace("\t", by) for by in " ,;")]
)
def test_files_as_people_save_them(text):
    Path("f").write_bytes(text.encode())
    (tracks,) = chromatin.read_binarized("f")
    assert tracks[:3] == ("liver", "chr1", ("a", "b")) and tracks.values.tolist() == [[0, 1], [2, 0]]


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("", "f --states 2", "start with a line of the cell type"),
        (CLEAN + "0\t3\n", "f --states 2", "f: line 5 has '3'"),
        (CLEAN + "0\n1\n", "f --states 2", "line 5 has 1 values"),
        (CLEAN.replace("a\tb\n", ""), "f --states 2", "line 2 has values"),
        (CLEAN.replace("b", "a"), "f --states 2", "two marks are named 'a'"),
        (CLEAN.replace("0\t1", "2\t1"), "f --states 2", "'a' is missing in every bin"),
        (CLEAN, "f f --states 2", "is in f too"),
        (CLEAN.replace("chr1", "chr3"), "in f --states 2", "marks differ"),
        (CLEAN, "f --model truth.txt", "but the model has"),
        (CLEAN, "f --model f", "not a ChromHMM model"),
        (CLEAN, "f --states 2 -o f", "is an input"),
        (CLEAN, "f --states 2 --save-model no/m", "no such folder"),
        (CLEAN, "in --states 2", "a BED file each"),
        (
            "1\t0\t9\n",
            "in -o {cell} --model truth.txt --enrich f",
            "f: intervals are on '1', but the sequence is named 'chr1'",
        ),
        ("2\t1\tE\t0\t0\nprobinit\t1\t1\n", "in -o {cell} --model f", "no line for probinit 2"),
    ],
)
def test_bad_input_is_explained(text, line, message):
    Path("f").write_text(text)
    result = run(line)
    assert result.exit_code == 2 and message in result.stderr


@given(st.lists(st.tuples(st.integers(0, 44), st.integers(0, 20)), max_size=5))
def test_enrichment_counts_each_base_once(spans):
    path, covered = np.array([0, 1, 1, 0, 1, 0, 0, 0]), np.zeros(40, bool)
    intervals = [("c", start, start + length) for start, length in [(7, 1), *spans]]
    for _, start, end in intervals:
        covered[start:end] = True
    found = chromatin.enrichment(chromatin.Segmentation("x", ("p", "q", "r"), {"c": path}, 5), intervals)
    assert_array_equal(found.overlap_share, np.bincount(path.repeat(5), covered, 3) / covered.sum())
    assert_allclose(found.fold, found.overlap_share / [5 / 8, 3 / 8, np.nan], rtol=1e-12)
