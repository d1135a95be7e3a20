"""Reads and peaks become the same bits as in ChromHMM."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import poisson
from typer.testing import CliRunner

import hmmadapters as ha
from hmmadapters.cli import app
from hmmadapters.formats import reads
from hmmadapters.models import chromatin
from hmmadapters.models.chromatin.binarizing import poisson_thresholds

SIZES = {"chr1": 60_150, "chr2": 30_000, "chrM": 150, "unread": 9_000}
PLAIN = "liver\tK4\ta.bed\nliver\tK27\tb.bed\nliver\tK27\tc.bed\nskin\tK4\tc.bed\n"
ONE_CONTROL = "liver\tK4\ta.bed\tx.bed\nliver\tK27\tb.bed\tx.bed\nliver\tK27\tc.bed\tx.bed\nliver\tK9\tc.bed\n"
CONTROLS = "liver\tK4\ta.bed\tx.bed\nliver\tK4\tb.bed\tx.bed\n"
CONTROLS += "liver\tK27\tb.bed\ty.bed\nliver\tK27\tc.bed\tx.bed\nliver\tK9\tc.bed\n"


def simulated_reads(seed, n_reads):
    """Half lie in peaks, and some at each chromosome's very ends."""
    rng = np.random.default_rng(seed)
    for name in ("chr1", "chr2"):
        peaks = rng.choice(rng.integers(0, SIZES[name], 12), n_reads) + rng.normal(0, 200, n_reads).astype(int)
        for start in np.r_[peaks, rng.integers(-200, SIZES[name], n_reads)].clip(0, SIZES[name] - 36).tolist():
            yield name, start, start + 36, rng.choice(["+", "-"]).item()


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reads")
    (folder / "sizes").write_text("".join(f"{name}\t{size}\n" for name, size in SIZES.items()))
    for seed, name in enumerate("abcxy"):
        lines = (
            f"{record}\t{start}\t{end}\tr\t0\t{strand}\n"
            for record, start, end, strand in simulated_reads(seed, 150 * (seed + 1))
        )
        (folder / f"{name}.bed").write_text("".join(lines))
    return folder


@pytest.fixture(autouse=True)
def folder(inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "work"))


def run(line):
    return CliRunner().invoke(app, ["chromatin", *line.split()], catch_exceptions=False)


def assert_as_chromhmm(command, theirs, ours):
    if not shutil.which("ChromHMM"):
        pytest.skip("ChromHMM is not installed")
    subprocess.run(
        ["ChromHMM", command, *theirs.split(), "sizes", ".", "table", "theirs"], check=True, capture_output=True
    )
    assert run(f"table --chrom-sizes sizes --save-binarized ours {ours}").exit_code == 0
    written = [{path.name: path.read_text() for path in Path(name).iterdir()} for name in ("ours", "theirs")]
    assert written[0] == written[1] and any("1" in text.split("\n", 2)[2] for text in written[0].values())


@pytest.mark.parametrize(
    ("table", "theirs", "ours"),
    [
        (PLAIN, "", ""),
        (ONE_CONTROL, "", ""),
        (CONTROLS, "", ""),
        (CONTROLS, "-center -b 150 -p 0.01", "--center --bin-size 150 --p-value 0.01"),
        (PLAIN, "-n 250 -f 6 -g 9", "--shift 250 --fold 6 --min-count 9"),
        (PLAIN, "-peaks", "--peaks"),
    ],
    ids=["plain", "one control", "controls", "centres", "minimums", "peaks"],
)
def test_the_bits_are_those_of_binarize_bed(table, theirs, ours):
    Path("table").write_text(table)
    assert_as_chromhmm("BinarizeBed", theirs, ours)


@pytest.mark.parametrize(("theirs", "ours"), [("", ""), ("-mixed", "--paired")])
def test_the_bits_are_those_of_binarize_bam(theirs, ours):
    pysam, rng = pytest.importorskip("pysam"), np.random.default_rng(0)
    with pysam.AlignmentFile(
        "a.bam", "wb", reference_names=list(SIZES), reference_lengths=list(SIZES.values())
    ) as file:
        for record, start, _, strand in simulated_reads(0, 900):
            flag = rng.choice([0, 4, 0x43, 0x83, 0x41]) + 16 * (strand == "-")
            mate = f"=\t1\t{strand}{rng.integers(90, 400)}" if flag & 1 else "*\t0\t0"
            line = f"r\t{flag}\t{record}\t{start + 1}\t0\t{'*' if flag & 4 else '3S30M2D3M'}\t{mate}\t*\t*"
            file.write(pysam.AlignedSegment.fromstring(line, file.header))
    Path("table").write_text("liver\tK4\ta.bam\n")
    assert_as_chromhmm("BinarizeBam", theirs, ours)


def test_a_worked_example():
    """Eight reads in 50 bins: P(more than 2) is 6e-4 and P(more than 3) 2e-5, so a bin needs 3."""
    Path("r.bed").write_text("c 100 136 +\n" * 3 + "c 1064 1100 -\n" * 3 + "c 5000 5036 +\n" * 2)
    (tracks,) = chromatin.binarize([("liver", "K4", "r.bed")], {"c": 10_100})
    assert tracks.values.shape == (50, 1) and np.flatnonzero(tracks.values).tolist() == [1, 4]


@given(st.lists(st.floats(0, 1e4), min_size=1, max_size=4), st.sampled_from([1e-8, 1e-4, 0.3]))
def test_thresholds_are_poisson_quantiles(means, p_value):
    found = poisson_thresholds(np.array(means), chromatin.Binarizing(p_value=p_value))
    assert (poisson.sf(found, means) < p_value * 1.001).all()
    assert ((found == 1) | (poisson.sf(found - 1, means) > p_value * 0.999)).all()


FIELD = st.sampled_from(["0", "7", "123456789012", "1e+05", "", "x", "+", "-", "a b"])
LINE = st.tuples(
    st.sampled_from(["c", "chr10", "a_long_scaffold", "#c", '"c"', "é"]),
    st.integers(0, 9),
    st.integers(8, 10**12) | FIELD,
    FIELD,
)


@given(st.lists(LINE, min_size=1, max_size=4), st.sampled_from([3, 4]))
def test_the_quick_reader_agrees_with_the_plain_one(lines, n_columns):
    def rows(found):
        return [(found.names[record], *rest) for record, *rest in zip(*found[1:5], strict=True)]

    block = "".join("\t".join(map(str, line[:n_columns])) + "\n" for line in lines)
    if (quick := reads._regular(block.encode())) is not None:
        assert rows(quick) == rows(reads._irregular(block, 1))


def test_reads_go_straight_to_states():
    Path("table").write_text(ONE_CONTROL)
    result = run("table --chrom-sizes sizes --states 2 --restarts 1")
    assert result.exit_code == 0 and result.stdout.splitlines()[-1].split()[::2] == ["chr2", "30000"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chr1\t5\t9\t+\n2\t5\t9\t+\n", "r.bed: intervals are on '2', but the sequence is named 'chr2'"),
        ("chr1\t5\t9\n", "r.bed: a read has no strand"),
        ("chr1\t5\t9\t+\nchr1\t9\t5\t+\n", "r.bed: line 2 ends at 5"),
        ("", "r.bed: it has no reads"),
    ],
)
def test_bad_reads_are_explained(text, message):
    Path("r.bed").write_text(text)
    with pytest.raises(ha.InputError, match=message):
        chromatin.binarize([("liver", "K4", "r.bed")], "sizes")


@pytest.mark.parametrize(
    ("line", "message"), [("chr9 5 9 +", "1 of 2 intervals"), ("chr2 40000 40009 +", "past the end")]
)
def test_no_read_is_dropped_in_silence(line, message):
    Path("r.bed").write_text(f"chr1 5 9 +\n{line}\n")
    with pytest.warns(UserWarning, match=message):
        chromatin.binarize([("liver", "K4", "r.bed")], "sizes")
