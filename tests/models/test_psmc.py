"""Population history: the model against numerical integration, fitting, psmc's format and the command."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from typer.testing import CliRunner

import hmmadapters as ha
from hmmadapters.cli import app
from hmmadapters.inference.counting import Counts
from hmmadapters.models import psmc
from hmmadapters.models.psmc.model import groups_of, start_times
from hmmadapters.models.psmc.training import Surrogate, parameters_of
from hmmreference.coalescent import psmc_model

SMALL = {"pattern": "4*3", "max_time": 5, "iterations": 4}
TRUTH = psmc.Parameters(0.08, 0.02, start_times(12, 5), np.repeat([1, 0.2, 1, 1], 3))
BINS = ha.sample(TRUTH.spec(), 30_000, seed=0).sequence


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.psmcfa").write_text(f">1\n{BINS[:20_000]}NNN\n>empty\n>2\n{BINS[20_000:].lower()}\n")


def run(line):
    return CliRunner().invoke(app, ["psmc", *line.split()], catch_exceptions=False)


@settings(max_examples=20)
@given(st.lists(st.floats(0.1, 20), min_size=2, max_size=7), st.floats(1e-3, 0.5), st.floats(1e-4, 0.5))
def test_the_closed_forms_match_numerical_integration(sizes, theta, rho):
    parameters = psmc.Parameters(theta, rho, start_times(len(sizes), 1.5), np.array(sizes))
    spec, (start, transitions, heterozygous) = parameters.spec(), psmc_model(*parameters)
    assert_allclose(spec.start, start, rtol=1e-7)
    assert_allclose(spec.transitions, transitions, rtol=1e-7)
    assert_allclose(spec.emissions.probabilities[:, 1], heterozygous, rtol=1e-7)


@pytest.mark.parametrize("sizes", [[1e-4], [1e4], [1e-4, 1e4], [1e4, 1e-4]])
@pytest.mark.parametrize("rate", [1e-9, 1])
def test_extreme_parameters_still_make_a_model(sizes, rate):
    spec = psmc.Parameters(rate, rate, start_times(64, 15), np.resize(sizes, 64)).spec()
    assert np.isfinite(ha.log_likelihood(spec, "TTKKT"))


def test_the_m_step_finds_the_parameters_behind_exact_counts():
    spec, groups = TRUTH.spec(), groups_of("4*3")
    visits = 1e7 * spec.start[:, None]
    counts = Counts(spec.start, (visits * spec.transitions).ravel(), None, (visits * spec.emissions.probabilities).T)
    found = Surrogate(counts, TRUTH.times, groups, 0).maximum(np.log([0.05, 0.01, 1, 1, 1, 1]))
    theta, rho, _, sizes = parameters_of(found, TRUTH.times, groups)
    assert_allclose([theta, rho, *sizes], [TRUTH.theta, TRUTH.rho, *TRUTH.sizes], rtol=0.01)


def test_em_climbs_to_a_simulated_bottleneck():
    bins = ha.sample(TRUTH.spec(), 300_000, seed=1).sequence
    history = psmc.fit(bins, **SMALL | {"iterations": 25}, smoothing=0)
    assert np.diff([each.log_likelihood for each in history.rounds]).min() > -1e-6
    assert history.log_likelihood == pytest.approx(ha.log_likelihood(history.parameters.spec(), bins), abs=1e-6)
    sizes = history.scaled(2e-8, 25)  # so N0 is 10,000
    assert_allclose(sizes.at(2e4 * 25 * np.array([0.4, 1.5, 4])), [2000, 10_000, 10_000], rtol=0.25)


def test_smoothing_holds_a_constant_size_steady():
    bins = ha.sample(TRUTH._replace(sizes=np.ones(12)).spec(), 100_000, seed=2).sequence
    rough, smooth = (psmc.fit(bins, pattern="12*1", max_time=5, smoothing=each).scaled(2e-8).sizes for each in (0, 5))
    assert np.abs(np.diff(np.log(smooth))).sum() < np.abs(np.diff(np.log(rough))).sum() / 2
    assert np.std(np.log(smooth)) < np.std(np.log(rough)) and abs(np.median(smooth) - 10_000) < 1000


def test_bands_follow_the_seed_and_not_the_executor():
    history = psmc.fit("in.psmcfa", **SMALL, bootstraps=3)
    with ThreadPoolExecutor(2) as executor:
        spread = psmc.fit(psmc.read_psmcfa("in.psmcfa"), **SMALL, bootstraps=3, executor=executor)
    sizes = history.scaled(1e-8)
    assert_allclose(spread.scaled(1e-8), sizes, rtol=1e-4)
    assert (sizes.lower < sizes.upper).all() and len({each.n_heterozygous for each in history.replicates}) == 3


def test_the_command_writes_what_psmcs_scripts_read():
    result = run("in.psmcfa -p 4*3 -t 5 -N 2 --bootstraps 2 -u 2e-8 -g 25 --sizes t.tsv --plot p.svg")
    lines = [line.split("\t") for line in result.stdout.splitlines()]
    assert result.exit_code == 0 and lines.count(["MM", "is_decoding:0"]) == 3 and lines.count(["//"]) == 9
    assert ["MM", f"n_seqs:2, sum_L:30000, sum_n:{BINS.count('K')}"] in lines
    last = lines[lines.index(["RD", "2"]) :][:21]
    assert [line[0] for line in last] == ["RD", "LK", "QD", "RI", "TR", "MT", "MM", *["RS"] * 12, "PA", "//"]
    reference, rows = float(last[4][1]) / (4 * 2e-8 * 100), np.array([line[1:] for line in last[7:19]], float)
    table = np.loadtxt("t.tsv", skiprows=1)
    assert_allclose(table[:, [0, 2]], rows[:, 1:3] * [2 * reference * 25, reference], rtol=1e-4)
    assert table.shape == (12, 5) and "years ago" in Path("p.svg").read_text()


def test_the_columns_of_rs_lines_are_those_of_psmc():
    """At a constant size, psmc's formulas reduce to these, with C_pi = 1."""
    history = psmc.fit(BINS, pattern="4*3", max_time=5, max_iter=0)
    history.save("out.psmc")
    rows = np.array(
        [line.split()[2:] for line in Path("out.psmc").read_text().split("\n") if line.startswith("RS")], float
    )
    rho, edges = history.parameters.rho, np.append(TRUTH.times, 1e3)
    c_sigma, prior, pi = 1 / rho + 0.5, -np.diff(np.exp(-edges)), -np.diff((1 + edges) * np.exp(-edges))
    sigma = (prior / rho + pi / 2) / c_sigma
    posterior = np.asarray(ha.posteriors(history.parameters.spec(), BINS)).mean(0)
    expected = np.column_stack([TRUTH.times, np.ones(12), len(BINS) / c_sigma * sigma, sigma, posterior])
    assert_allclose(rows, expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (">a\nTTACGT\n", "", "f: record 'a': 'A' at position 2"),
        (">a\nTTNT\n", "", "no bin is heterozygous"),
        (">a\nTK\n>a\nTK\n", "", "two records are named 'a'"),
        ("TTKT\n", "", "not FASTA"),
        (">a\nTK\n", "-p 4+*2", "not a sum of whole numbers"),
        (">a\nTK\n", "-p 99999999*2", "199,999,998 intervals"),
        (">a\nTK\n", "-t nan", "max_time must be"),
        (">a\nTK\n", "--sizes t", "need --mutation-rate"),
        (">a\nTK\n", "--sizes t -u 2.5", "mutation_rate must be"),
        (">a\nTK\n", "-o f", "is an input"),
    ],
)
def test_bad_input_is_explained(text, options, message):
    Path("f").write_text(text)
    result = run(f"f {options}")
    assert result.exit_code == 2 and message in result.stderr


def test_a_list_may_hold_files_and_wrapped_text(tmp_path):
    (path := tmp_path / "chr1.psmcfa").write_text(">a\nTTKN\n>b\nKT\n")
    mixed, plain = ([path, str(path), "TK\nTT\n"], ["TTKN", "KT", "TTKN", "KT", "TKTT"])
    assert psmc.fit(mixed, iterations=0).log_likelihood == psmc.fit(plain, iterations=0).log_likelihood
    with pytest.raises(ha.InvalidSequence, match="'X' at position 5000"):
        psmc.fit("T" * 5000 + "XK")
