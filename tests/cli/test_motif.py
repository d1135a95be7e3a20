"""The motif commands, run in this process."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import hmmadapters as ha
from hmmadapters.cli import app
from hmmadapters.models.motifs import Motif, read

SITE = "TGACCTAG"
BITS = 8 * np.log2(4 * 9.25 / 10)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("box.txt").write_text(f"{SITE}\n" * 9)
    Path("decoys.txt").write_text("TGACCTTT\nAAAAAAAA\n")
    Path("in.fa").write_text(f">a first\nCC{SITE}NN\n>b\nctaggtcaA\n")
    assert run("build box.txt -o box.jaspar").exit_code == 0


def run(line, **options):
    return CliRunner().invoke(app, ["motif", *line.split()], catch_exceptions=False, **options)


def test_scan_writes_bed():
    expected = f"a\t2\t10\tbox\t1000\t+\t{BITS:.3f}\nb\t0\t8\tbox\t1000\t-\t{BITS:.3f}\n"
    assert run("scan box.jaspar in.fa").stdout == expected
    assert (
        run("scan box.jaspar in.fa --min-score 15.5 --pseudocount 0 --background uniform").stdout.count("16.000") == 2
    )
    assert run("scan box.jaspar in.fa --forward-only --background .3,.2,.2,.3").stdout.count("\n") == 1


def test_scan_writes_a_table_with_p_values():
    assert run("scan box.jaspar in.fa -o out.tsv").exit_code == 0
    heading, _, last = (line.split("\t") for line in Path("out.tsv").read_text().splitlines())
    assert dict(zip(heading, last, strict=True)) == {
        **{"record": "b", "start": "0", "end": "8", "motif": "box", "strand": "-"},
        **{"score": f"{BITS:.3f}", "p_value": f"{4**-8:.3g}", "site": SITE},
        **{"q_value": f"{4**-8 * 10 / 2:.3g}", "factor": "box"},  # 5 windows on two strands, and 2 hits
    }


def test_a_threshold_out_of_reach_is_reported():
    result = run("scan box.jaspar in.fa --p-value 1e-9")
    assert (result.exit_code, result.stdout) == (0, "") and "box cannot reach" in result.stderr


def test_call_adds_the_posterior():
    odds = 0.0005 * 2**BITS / 0.999**8
    assert float(run("call box.jaspar in.fa").stdout.split()[7]) == pytest.approx(odds / (1 + odds), abs=1e-4)
    assert run("call box.jaspar in.fa --format tsv").stdout.split()[-2:] == [SITE, "box"]


def test_build_against_decoys_then_score_and_draw():
    assert run("build box.txt --order 1 --decoys decoys.txt -o box.json --plot logo.svg").exit_code == 0
    result = run("score box.json box.txt --decoys decoys.txt --plot scores.svg")
    expected = Motif.from_sites([SITE] * 9, 1).score(SITE, Motif.from_sites(Path("decoys.txt"), 1))
    assert result.stdout == f"{expected:.4f}\n" * 9 and "PR AUC 1.0000" in result.stderr
    assert "9 true" in Path("scores.svg").read_text() and "bits" in Path("logo.svg").read_text()


def test_a_logos_stacks_are_as_tall_as_the_information():
    motif = Motif([[1, 0, 0, 0], [0.5, 0.5, 0, 0]])
    (ax,) = ha.plots.logo(motif, first=-1).axes
    tops = sorted(letter.get_extents().y1 for letter in ax.collections[0].get_paths())
    assert tops == pytest.approx([0.5, 1, 2], abs=1e-6)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["-1", "+1"]


def test_show_and_convert():
    assert run("show box.jaspar --pseudocount 0").stdout.split()[-4:] == ["total", "0.000", "16.000", "16.000"]
    assert "order 8" in run("show human-donor").stdout
    assert "nsites= 9" in run("convert box.jaspar --format meme").stdout


def test_discover():
    random = np.random.default_rng(0)
    flanks = ["".join(random.choice(list("ACGT"), 12)) for _ in range(40)]
    Path("peaks.fa").write_text("".join(f">{n}\n{flanks[n]}{SITE}{flanks[n + 20]}\n" for n in range(20)))
    assert run("discover peaks.fa --width 8 -o found.meme --bed sites.bed").exit_code == 0
    assert read("found.meme")[0].consensus == SITE
    assert Path("sites.bed").read_text().count("\t12\t20\tpeaks\t") == 20


def write_sets():
    random = np.random.default_rng(0)
    for name in "active", "inactive", "other":
        texts = ["".join(random.choice(list("ACGT"), 40)) for _ in range(120)]
        Path(f"{name}.fa").write_text(
            "".join(
                f">{n}\n{text[:9]}{SITE * (name == 'active' and n % 2)}{text[9:]}"[:42] + "\n"
                for n, text in enumerate(texts)
            )
        )


def test_discover_against_controls_then_match_and_enrich():
    write_sets()
    Path("library.jaspar").write_text(Path("box.jaspar").read_text().replace("\tbox", "\t<b>Esr"))
    outputs = "-o found.meme --library library.jaspar --report r.html --table t.tsv --bed s.bed"
    assert "like box <b>Esr" in run(f"discover active.fa --control inactive.fa -n 2 {outputs}").stderr
    (row,) = (line.split("\t") for line in Path("t.tsv").read_text().splitlines()[1:])
    assert row[0] == read("found.meme")[0].name and float(row[2]) < 1e-5
    assert Path("s.bed").read_text().count("\t9\t17\t") == 60
    page = Path("r.html").read_text()
    assert page.count("<img") == 3 and "&lt;b&gt;Esr" in page and "<b>" not in page
    assert run("match found.meme library.jaspar").stdout.split()[7:9] == ["box", "<b>Esr"]
    assert float(run("enrich box.jaspar active.fa --control inactive.fa").stdout.split()[9]) < 1e-15


def test_noise_gives_outputs_without_motifs():
    write_sets()
    result = run("discover other.fa --control inactive.fa -o none.meme --report r.html --plot p.svg --bed s.bed")
    assert result.exit_code == 0 and "No motif" in result.stderr and "MOTIF" not in Path("none.meme").read_text()
    assert "No motif is enriched" in Path("r.html").read_text()


def test_variants():
    Path("v.vcf").write_text("#CHROM\na\t4\t=rs1\tG\tA\t.\t.\t.\n")
    heading, row = (line.split("\t") for line in run("variants box.jaspar in.fa v.vcf").stdout.splitlines())
    assert row[:7] == ["a", "4", "%3Drs1", "G", "A", "box", f"{BITS:.3f}"]
    assert float(row[heading.index("delta")]) == pytest.approx(np.log2(0.25 / 9.25), abs=1e-3)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("scan in.fa box.jaspar", "in.fa: line 2"),
        ("scan box.jaspar in.fa -o in.fa", "is an input"),
        ("scan box.jaspar in.fa --motif other", "no motif 'other'"),
        ("scan box.jaspar in.fa --background .5,.5", "four|shape"),
        ("scan box.jaspar in.fa --background-order 2", "goes with"),
        ("build in.fa", "must be aligned"),
        ("build box.txt --order 1 -o box.jaspar", "holds only order 0"),
        ("score human-donor box.txt", "box.txt: .* 9 bases"),
        ("discover in.fa --sites any", "--sites needs --width"),
        ("discover in.fa --width 8 --report r.html", "--report needs --control or -n"),
        ("discover in.fa --width 50", "no sequence has 50"),
    ],
)
def test_mistakes_are_explained(line, message):
    result = run(line)
    assert result.exit_code == 2 and re.search(message, result.stderr)


def test_dna_from_standard_input():
    command = [sys.executable, "-m", "hmmadapters", "motif", "scan", "box.jaspar", "-"]
    result = subprocess.run(command, input=f">piped\n{SITE}\n", capture_output=True, text=True, check=True)
    assert result.stdout.startswith("piped\t0\t8\tbox")
