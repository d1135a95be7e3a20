import json
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

import hmmadapters as ha
from hmmadapters.cli import app
from hmmadapters.models.cpg.model import BUILT_IN

CASE = {
    "states": ["fair", "loaded"],
    "alphabet": ["1", "2", "3", "4", "5", "6"],
    "start": [0.5, 0.5],
    "transitions": [[0.95, 0.05], [0.1, 0.9]],
    "emissions": [["1/6"] * 6, [0.1] * 5 + [0.5]],
    "sequence": "16",
}
ON_ACG = ("--model", "two-state", "--sequence", "ACG")
ISLAND_DNA = "A" * 1000 + "C" * 80 + "T" * 1000


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, files):
        for name, content in files.items():
            (tmp_path / name).write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    return invoke


def test_a_case_passes_or_fails_with_its_exit_status(run):
    claims = {"forward": [["1/12", "1/20"], ["101/7200", "59/2400"]], "path": "LL", "log_likelihood": -3.254}
    assert run("validate", "case.json", files={"case.json": CASE | claims}).exit_code == 0
    result = run("validate", "case.json", "--json", files={"case.json": CASE | claims | {"path": "FL"}})
    assert result.exit_code == 1
    assert [each["verdict"] for each in json.loads(result.stdout)["findings"]] == ["pass", "fault", "pass"]


def test_a_stored_version_1_case_with_exact_numbers(run):
    case = """{"format": "hmmadapters-case", "version": 1, "start": [1.0], "transitions": [[1.0]],
        "log_emissions": [[-1.04], [%s]], "precision": "float64", "exact": true, "log_likelihood": %s, "fuzz": {}}"""
    for emission, claim, status in (
        ('"-inf"', '"-inf"', 0),
        ("0.0", "-1.04", 0),
        ("0.0", "-1.0", 1),
        ("0.0", '"nan"', 1),
    ):
        assert run("validate", "case.json", files={"case.json": case % (emission, claim)}).exit_code == status


VITERBI_TABLES = {
    "bare": "0.297,0.002\n0.0594,0.000599\n0.01188,0.0001796\n",
    "R": '"","V1","V2"\n"1",0.297,0.002\n"2",0.0594,0.000599\n"3",0.01188,0.0001796\n',
    "R, states down": '"","1","2","3"\n"genome",0.297,0.0594,0.01188\n"island",0.002,5.99e-04,1.796e-04\n',
    "R's write.table": '"genome" "island"\n"1" 0.297 0.002\n"2" 0.0594 0.000599\n"3" 0.01188 0.0001796\n',
    "states swapped": "Island\tGenome\n0.002\t0.297\n0.000599\t0.0594\n0.0001796\t0.01188\n",
    "spreadsheet": "\ufeffMy table;;;\r\n;;;\r\n;A;C;G\r\n"
    "genome;0,297;0,0594;0,01188\r\nisland;0,002;0,000599;0,0001796\r\n",
    "titled": "Viterbi\nt,base,genome,island\n0,A,0.297,0.002\n1,C,0.0594,0.000599\n2,G,0.01188,0.0001796\n\n",
    "wordy headings": "at,P(island),P(genome),note\n101,0.002,0.297,a\n102,0.000599,0.0594,\n103,0.0001796,0.01188,c\n",
    "initials": "I,G\n0.002,0.297\n0.000599,0.0594\n0.0001796,0.01188\n",
    "percentages": "29.7%,0.2%\n5.94%,0.0599%\n1.188%,0.01796%\n",
    "logs": "-1.214 -6.215\n-2.823 -7.420\n-4.433 -8.625\n",
}


@pytest.mark.parametrize("table", VITERBI_TABLES.values(), ids=VITERBI_TABLES)
def test_tables_as_people_save_them(run, table):
    arguments = ("validate", "table.csv", "--claim", "viterbi-table", *ON_ACG)
    result = run(*arguments, files={"table.csv": table})
    assert result.exit_code == 0, result.output
    wrong = run(
        *arguments, files={"table.csv": table.replace("594", "694").replace("823", "923").replace("5.94", "6.94")}
    )
    assert wrong.exit_code == 1 and "position 1, state 'genome'" in wrong.stdout


def test_a_square_table_from_pandas_is_not_turned(run):
    case = {key: CASE[key] for key in CASE.keys() - {"states"}} | {"forward": {"file": "table.csv"}}
    for table in (",0,1\n0,1/12,1/20\n1,101/7200,59/2400\n", ",1,0\n0,1/20,1/12\n1,59/2400,101/7200\n"):
        assert run("validate", "case.json", files={"case.json": case, "table.csv": table}).exit_code == 0


@pytest.mark.parametrize("text", ["-4.4179", "loglik,-4.4179\n", '"","x"\n"1",-4.4179\n', ",0\n0,-4.4179\n"])
def test_scores_in_files(run, text):
    assert run("validate", "s.csv", "--claim", "log-likelihood", *ON_ACG, files={"s.csv": text}).exit_code == 0


@pytest.mark.parametrize(
    ("claim", "text", "message"),
    [
        ("log-likelihood", "-4,4179\n", "one number"),
        ("log-likelihood", "-9.9\n-4.4179\n", "one number"),
        ("forward", "0.297,0.002\n0.0594,\n0.01188,0.0001796\n", "an empty cell"),
        ("forward", "0.297,0.002\n0.0594\n0.01188,0.0001796\n", "has 1 cells"),
        ("forward", "0.297,0.002\n0.0594,oops\n0.01188,0.0001796\n", "'oops'"),
        ("forward", "-1,214\t-6,215\n-2,823\t-7,420\n-4,433\t-8,625\n", "decimals or thousands"),
        ("path", "genome\ngenmoe\ngenome\n", "'genmoe' is not a state"),
        ("forward", "base,genome,island\nA,0.297,0.002\nC,n.d.,0.000599\nG,0.01188,0.0001796\n", "has 'n.d.'"),
        ("path", "truth,mine\nI,G\nG,G\nG,G\n", "more than one column"),
        ("forward", "position,genome\n1,0.297\n2,0.0594\n3,0.01188\n", "some of the states, but not 'island'"),
        ("path", "state\nabout 0\n0\n0\n", "'about' is not a state"),
        ("trained", "0.5,0.5\n", "not a model file"),
    ],
)
def test_an_unreadable_file_is_bad_input_and_not_a_fault(run, claim, text, message):
    result = run("validate", "claim.csv", "--claim", claim, *ON_ACG, files={"claim.csv": text})
    assert result.exit_code == 2 and message in result.stderr


@pytest.mark.parametrize("text", ["best,at,note\nG,1,a\nG,2,b\nG,3,\n", "state,symbol\n0,0\n0,1\n0,1\n"])
def test_the_path_need_not_be_the_last_column(run, text):
    assert run("validate", "path.csv", "--claim", "path", *ON_ACG, files={"path.csv": text}).exit_code == 0


def test_a_path_on_one_long_line(run):
    files = {"path.txt": "G" * 150_000, "dna.fa": ">chr\n" + "A" * 150_000}
    result = run("validate", "path.txt", "--claim", "path", "--model", "two-state", "--fasta", "dna.fa", files=files)
    assert result.exit_code == 0


@pytest.mark.parametrize(
    "text",
    [
        "GGG\n",
        "GG\nG\n",
        "0,0,0\n",
        "state\nG\nG\nG\n",
        "My results\n\nstate\n0\n0\n0\n",
        ",0\n0,0\n1,0\n2,0\n",
        "[1] 0 0\n[3] 0\n",
        '"","x"\n"1","genome"\n"2","genome"\n"3","genome"\n',
    ],
)
def test_paths_in_files(run, text):
    assert run("validate", "path.txt", "--claim", "path", *ON_ACG, files={"path.txt": text}).exit_code == 0


@pytest.mark.parametrize(
    ("bed", "output"),
    [
        ("chr\t1000\t1080\n", "PASS"),
        ("chr\t0\t1000\tgenome\nchr\t1000\t1080\tisland\nchr\t1080\t2080\tgenome\n", "PASS"),
        ("chr\t1000\t1080\tCpG_1\n", "PASS"),
        ("chr\t1001\t1080\tisland\n", "At position 1000"),
        ("chr\t1001\t1080\n", "1-based intervals"),
        ("chr\t0\t1000\tgenome\nchr\t1000\t1080\tislnd\n", "not 'islnd'"),
        ("chr\t0\t" + "9" * 5000, "whole numbers"),
        ("", "At position 1000"),
        ("chr\t1000\t9999\n", "outside the sequence"),
    ],
)
def test_bed_files(run, bed, output):
    files = {"calls.bed": bed, "dna.fa": f">chr\n{ISLAND_DNA}\n"}
    result = run("validate", "calls.bed", "--claim", "path", "--model", "two-state", "--fasta", "dna.fa", files=files)
    assert output in result.output


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("", "not a case file"),
        ("[1]", "not a case file"),
        (CASE, "at least one claim"),
        (CASE | {"pth": "FF"}, "pth"),
        (CASE | {"explain": False}, "explain"),
        (CASE | {"path": "FF", "version": 2}, "up to version 1"),
        (CASE | {"path": "FF", "start": [0.5, 0.6]}, "start probabilities sum to 1.1"),
        (CASE | {"path": "FF", "start": [0.5, "half"]}, '"start" must be numbers'),
        (CASE | {"path": "FF", "sequence": "17"}, "'7' at position 1"),
        (CASE | {"path": {"file": "missing.csv"}}, "missing.csv"),
        (CASE | {"path": {"file": "a\0"}}, "not a file name"),
    ],
)
def test_bad_cases(run, case, message):
    result = run("validate", "case.json", files={"case.json": case})
    assert result.exit_code == 2
    assert "case.json" in result.stderr and message in result.stderr


def test_trellis(run):
    assert (
        "101/7200"
        in run("trellis", "case.json", "--algorithm", "forward", "--fractions", files={"case.json": CASE}).stdout
    )
    assert "0.0005994 <- island" in run("trellis", *ON_ACG, files={}).stdout


def test_validation_loads_neither_torch_nor_numba(tmp_path):
    (tmp_path / "case.json").write_text(json.dumps(CASE | {"path": "FL"}))
    command = [sys.executable, "-X", "importtime", "-m", "hmmadapters", "validate", "case.json"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1 and "hmmreference" in result.stderr
    assert " torch\n" not in result.stderr and "numba" not in result.stderr


def test_islands_alone_are_a_path_even_if_a_state_shares_their_label(run):
    spec, dna = BUILT_IN["default"](), "ATTTAGCATA" * 100 + "CGGCGCGCCG" * 50 + "TATGCTAAAT" * 100
    ((_, start, end),) = [each for each in ha.viterbi(spec, dna).segments if each.label == "island"]
    for shift, status in (0, 0), (100, 1):
        files = {"a.bed": f"chr1\t{start + shift}\t{end}\tisland\n", "a.fa": f">chr1\n{dna}\n"}
        result = run("validate", "a.bed", "--claim", "path", "--model", "default", "--fasta", "a.fa", files=files)
        assert (result.exit_code, "right form" in result.stdout) == (status, False)


@pytest.mark.parametrize(
    ("name", "text", "status"),
    [
        ("#1", "%231\t1000\t1080\tisland\n", 0),
        ("1", "1\t0\t1000\tgenome\n1\t1000\t1080\tisland\n1\t1080\t2080\tgenome\n", 0),
        ("track", "track name=a\ntrack\t1000\t1080\n", 0),
        ("chr1", "".join(f"chr1\t{at}\t{int(1000 <= at < 1080)}\n" for at in range(2080)), 0),
        ("chr1", "chr2\t1000\t1080\tisland\n", 2),
    ],
    ids=range(5),
)
def test_a_piped_bed_is_read_and_must_be_about_the_record(tmp_path, name, text, status):
    (fasta := tmp_path / "a.fa").write_text(f">{name}\n{ISLAND_DNA}\n")
    (claim := tmp_path / "63").write_text(text)  # as a shell names a pipe
    arguments = ["validate", str(claim), "--claim", "path", "--model", "two-state", "--fasta", str(fasta)]
    result = CliRunner().invoke(app, arguments)
    assert (result.exit_code, "none is 'chr1'" in result.stderr) == (status, status == 2)


@pytest.mark.parametrize("show", [str, lambda table: json.dumps(table.tolist(), indent=1)])
def test_rows_may_be_in_brackets(run, show):
    table = np.asarray(ha.posteriors(BUILT_IN["two-state"](), "ACG"))
    for claim, status in (table, 0), (table[:, ::-1], 1):
        result = run("validate", "a.txt", "--claim", "posteriors", *ON_ACG, files={"a.txt": show(claim)})
        assert result.exit_code == status


def test_a_report_of_a_fault_is_kept_in_its_file(tmp_path):
    (case := tmp_path / "case.json").write_text(json.dumps({**CASE, "log_likelihood": -1.0}))
    for command, status in ("validate", 1), ("trellis", 0):
        printed = CliRunner().invoke(app, [command, str(case)])
        saved = CliRunner().invoke(app, [command, str(case), "-o", str(report := tmp_path / command)])
        assert (printed.exit_code, saved.exit_code, saved.stdout) == (status, status, "")
        assert report.read_text() == printed.stdout != ""
