"""Tables of numbers, and the whole output of other programs. Each program is run if it is installed."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import hmmadapters as ha
from hmmadapters.cli import app
from hmmadapters.models import chromatin, profile, psmc
from hmmadapters.validation import validate_output, validate_profile
from hmmadapters.validation.tools.psmc import psmc_model

MODEL = ha.ModelSpec([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], ha.GaussianEmissions([0.0, 2.0], [1.0, 0.5]))
SERIES = {name: ha.sample(MODEL, 40, seed=seed).sequence[:, 0] for seed, name in enumerate("ab")}
DATA = ["--model", "model.json", "--data", "data.csv", "--column", "x", "--by", "id"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ha.save(MODEL, "model.json")
    Path("data.csv").write_text("id,x\n" + "".join(f"{name},{x}\n" for name, xs in SERIES.items() for x in xs))


def run(*arguments):
    result = CliRunner().invoke(app, arguments)
    return result.exit_code, result.output


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def test_what_decode_reads_and_writes_is_judged():
    assert run("decode", "model.json", "data.csv", *DATA[4:], "-o", "path.bed", "--posteriors", "table.tsv")[0] == 0
    assert run("validate", "path.bed", "--claim", "path", *DATA)[0] == 0
    assert run("validate", "path.bed", "--claim", "path", *DATA, "--record", "b")[0] == 0
    assert run("validate", "table.tsv", "--claim", "posteriors", *DATA)[0] == 0
    status, text = run("validate", "model.json", "--claim", "fitted", *DATA)
    assert (status, "stopped early" in text) == (1, True)
    Path("score.txt").write_text(f"{ha.log_likelihood(MODEL, [0.5, 1.5]):.6f}")
    assert run("validate", "score.txt", "--claim", "log-likelihood", *DATA[:2], "--sequence", "0.5 1.5")[0] == 0


def test_csv_as_r_writes_it():
    path = np.concatenate([each.path for each in ha.viterbi(MODEL, list(SERIES.values()))]) + 1
    Path("path.csv").write_text('"","x"\n' + "".join(f'"{row}",{state}\n' for row, state in enumerate(path, 1)))
    assert "1-based states" in run("validate", "path.csv", "--claim", "path", *DATA)[1]
    assert run("validate", "path.csv", "--claim", "path", *DATA, "--first-state", "1")[0] == 0


@needs("Rscript")
def test_depmixs4s_own_results():
    script = """d <- read.csv("data.csv"); m <- depmix(x ~ 1, data = d, nstates = 2, ntimes = c(40, 40),
        instart = c(.5, .5), trstart = c(.9, .1, .2, .8), respstart = c(0, 1, 2, sqrt(.5)))
        cat(format(logLik(m), digits = 10), file = "score.txt")
        write.csv(forwardbackward(m)$gamma, "table.csv"); write.csv(viterbi(m), "path.csv")"""
    if subprocess.run(["Rscript", "-e", "library(depmixS4)"], capture_output=True).returncode:
        pytest.skip("depmixS4 is not installed")
    subprocess.run(["Rscript", "-"], input=f"library(depmixS4)\n{script}\n", text=True, check=True)
    for file, claim in (("score.txt", "log-likelihood"), ("table.csv", "posteriors"), ("path.csv", "path")):
        assert run("validate", file, "--claim", claim, *DATA, "--first-state", "1")[0] == 0
    assert "Viterbi table given as posteriors" in run("validate", "path.csv", "--claim", "posteriors", *DATA)[1]


@needs("hmmsearch")
@pytest.mark.parametrize("option", ["--tblout", "--domtblout"])
def test_hmmsearchs_tables(option):
    rng, family = np.random.default_rng(0), "MKQQQEQQLRQWEQQAQQLHKQQYEQQC"  # biased, so that scores are corrected
    members = ["".join(rng.choice(ha.PROTEIN.symbols) if rng.random() < 0.2 else x for x in family) for _ in range(12)]
    built = profile.build(members[:6], name="family")
    profile.write([built], "family.hmm")
    targets = {f"t{n}": "GSD" + member * (1 + n % 2) + "PAT" for n, member in enumerate(members[6:])}
    Path("targets.faa").write_text("".join(f">{name}\n{letters}\n" for name, letters in targets.items()))
    subprocess.run(["hmmsearch", option, "hits", "-o", "/dev/null", "family.hmm", "targets.faa"], check=True)
    command = ["validate", "hits", "--tool", "hmmsearch", "--model", "family.hmm", "--data", "targets.faa"]
    assert run(*command)[1].count("All 6 agree") == 2
    rows = [line.split() for line in Path("hits").read_text().splitlines() if line[0] != "#"]
    at = 5 if option == "--tblout" else 7
    for row in rows:
        score, bias = map(float, row[at : at + 2])
        assert bias > 0.2
        for claim in (
            {"forward_score": score},
            {"forward_score": score + bias},
            {"forward_score": score, "bias": bias},
        ):
            assert validate_profile(built, targets[row[0]], **claim).ok
    rows[0][at] = f"{float(rows[0][at]) + 0.4:.1f}"
    Path("hits").write_text("".join(" ".join(row) + "\n" for row in rows))
    status, text = run(*command)
    assert (status, f"Line 1: {rows[0][0]!r} scores" in text, "its score gives" in text) == (1, True, True)


@needs("ChromHMM")
def test_chromhmms_segments_and_posteriors():
    spec = ha.ModelSpec([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], ha.BernoulliEmissions([[0.1, 0.2], [0.8, 0.7]]))
    chromatin.ChromatinModel(spec, ("a", "b"), -1.0).save("model_2.txt")
    rows = "".join(f"{a}\t{b}\n" for a, b in ha.sample(spec, 300, seed=0).sequence)
    Path("in").mkdir()
    Path("in/liver_chr1_binary.txt").write_text(f"liver\tchr1\na\tb\n{rows}")
    subprocess.run(["ChromHMM", "MakeSegmentation", "-printposterior", "model_2.txt", "in", "out"], check=True)
    report = validate_output("chromhmm", "out", model="model_2.txt", data="in")
    assert {(each.claim, each.verdict) for each in report.findings} == {
        ("posterior_path", "pass"),
        ("posteriors", "pass"),
    }
    segments = Path("out/liver_2_segments.bed")
    segments.write_text(segments.read_text().replace("1\n", "2\n", 1))
    assert not validate_output("chromhmm", segments, model="model_2.txt", data="in").ok
    with pytest.raises(ha.InvalidFile, match="bin size"):
        validate_output("chromhmm", segments, model="model_2.txt", data="in", bin_size=100)


@pytest.mark.parametrize("separator", ["\t", ",", " ; ", '"\t"'])
def test_chromhmms_files_as_a_spreadsheet_saves_them(separator):
    spec = ha.ModelSpec([0.5, 0.5], np.full((2, 2), 0.5), ha.BernoulliEmissions([[0.1], [0.9]]))
    chromatin.ChromatinModel(spec, ("a",), -1.0).save("model.txt")
    Path("in_binary.txt").write_text("liver\tchr1\na\n0\n1\n")
    Path("posteriors.txt").write_text("liver chr1\nE2 E1\n0.1 0.9\n0.9 0.1\n".replace(" ", separator))
    Path("segments.BED").write_text("chr1\t0\t200\tE1\nchr1\t200\t400\tE2\n")
    for file in ("posteriors.txt", "segments.BED"):
        assert validate_output("chromhmm", file, model="model.txt", data="in_binary.txt").verdict == "pass"


TRUTH = psmc.Parameters(0.08, 0.02, np.array([0, 0.2, 0.5, 1, 2, 4]), np.array([1, 1, 0.5, 0.5, 2, 2]))


def test_psmcs_own_model_has_its_start_as_the_stationary_distribution():
    spec = psmc_model(TRUTH)
    assert spec.transitions.sum(1) == pytest.approx(1, abs=1e-12)
    assert spec.start @ spec.transitions == pytest.approx(spec.start, rel=1e-10)


def test_a_psmc_likelihood_goes_with_the_right_round():
    bins = ha.sample(TRUTH.spec(), 5000, seed=0).sequence
    Path("genome.psmcfa").write_text(f">1\n{bins}\n")
    psmc.fit("genome.psmcfa", pattern="2*2", max_time=5, iterations=2).save("ours.psmc")
    assert validate_output("psmc", "ours.psmc", data="genome.psmcfa").verdict == "pass"

    def as_psmc_writes(score):
        rows = "".join(
            f"RS\t{k}\t{t:f}\t{size:f}\t0\t0\t0\n" for k, (t, size) in enumerate(zip(*TRUTH[2:], strict=True))
        )
        rounds = f"RD\t0\nLK\t0\n{rows}PA\t3*2 0.08 0.02\n//\nRD\t1\nLK\t{score:f}\n{rows}PA\t3*2 0.07 0.01\n//\n"
        Path("theirs.psmc").write_text(rounds)
        return validate_output("psmc", "theirs.psmc", data="genome.psmcfa").verdict

    right = ha.log_likelihood(psmc_model(TRUTH), psmc.read_psmcfa("genome.psmcfa")["1"])
    assert (as_psmc_writes(right), as_psmc_writes(right + 0.1)) == ("pass", "fault")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--tool", "blast", "--data", "data.csv"], "tool must be"),
        (["--tool", "hmmsearch", "--data", "data.csv"], "give the model"),
        (["--tool", "psmc", "--data", "data.csv"], "no finished round"),
        (["--tool", "hmmsearch", "--data", "data.csv", "--model", "model.json"], "line 1 is not a row"),
        (["--claim", "path", *DATA, "--record", "c"], "no sequence named 'c'"),
    ],
)
def test_bad_usage_is_explained(arguments, words):
    status, text = run("validate", "data.csv", *arguments)
    assert (status, words in text) == (2, True)
