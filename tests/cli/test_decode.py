"""The ways in which `decode` can choose, constrain and score its paths."""

from pathlib import Path

import numpy as np
import pytest

import hmmadapters as ha
from hmmadapters.inference import records
from tests.cli.test_any_model import MODELS, run
from tests.inference.test_decoding import self_following

PLAIN = MODELS["letters"].replace(alphabet="xy")
TEXTS = {"one": "xxyxyyyyyxxxyxyyxyyyx", "two": "yyx"}


@pytest.fixture(autouse=True)
def in_folder_with_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ha.save(PLAIN, "model.json")
    Path("data.fa").write_text("".join(f">{name}\n{text}\n" for name, text in TEXTS.items()))


def lines(options):
    return [line.split("\t") for line in run(f"decode model.json data.fa {options}").stdout.splitlines()]


def as_lines(name, path, *extra):
    return [[name, str(start), str(end), label, *map(str, extra)] for label, start, end in path.segments]


@pytest.mark.parametrize("spec", [PLAIN, self_following()[0]], ids=["plain", "drawn"])
def test_options_agree_with_the_verbs(spec):
    ha.save(spec, "model.json")
    known = [(spec.named.labels[1], 0, 2)]
    Path("known.bed").write_text(f"one\t0\t2\t{spec.named.labels[1]}\n")
    expected = {}
    samples = ha.sample_paths(spec, list(TEXTS.values()), 3, seed=5)
    for (name, text), drawn in zip(TEXTS.items(), samples, strict=True):
        ranked = ha.best_paths(spec, text, 4)
        for options, paths in {
            "": [(ha.viterbi(spec, text),)],
            "--method posterior": [(ha.posterior_decode(spec, text),)],
            "--method accurate": [(ha.most_accurate_path(spec, text, by_label=True),)],
            "--labels known.bed": [(ha.viterbi(spec, text, labels=known if name == "one" else None),)],
            "--best 4": [(each, 0, ".", at, f"{each.log_probability:.6f}") for at, each in enumerate(ranked, 1)],
            "--samples 3 --seed 5": [(each, 0, ".", at) for at, each in enumerate(drawn, 1)],
        }.items():
            expected.setdefault(options, []).extend(line for path in paths for line in as_lines(name, *path))
    assert {options: lines(options) for options in expected} == expected

    found, segments = lines("--confidence --record one"), ha.segment_posteriors(spec, TEXTS["one"])
    assert [(row[3], *map(int, row[1:3]), int(row[4])) for row in found] == [
        (*each[:3], round(1000 * each.mean)) for each in segments
    ]
    np.testing.assert_allclose(np.array(found)[:, 6:].astype(float), [each[3:] for each in segments], rtol=5e-4)


@pytest.mark.parametrize(
    ("options", "bed", "message"),
    [
        ("--best 2 --samples 2", "", "only one of"),
        ("--seed 1", "", "goes with --samples"),
        ("--best 10001", "", "the limit is 10,000"),
        ("--labels known.bed", "three\t0\t1\tlow\n", "on 'three', not among"),
        ("--labels known.bed", "two\t0\t9\tlow\n", "known.bed: record 'two'"),
        ("--labels known.bed", "two\t0\t1\tlo\n", "no state or label 'lo'"),
    ],
)
def test_bad_options_are_explained_and_leave_no_output(options, bed, message):
    Path("known.bed").write_text(bed)
    assert message in " ".join(run(f"decode model.json data.fa -o found.bed {options}", status=2).stderr.split())
    assert not Path("found.bed").exists()


@pytest.mark.parametrize("options", ["", "--best 3 --confidence", "--method accurate --posteriors - -o out.bed"])
def test_results_do_not_depend_on_how_records_are_grouped(monkeypatch, options):
    texts = [ha.sample(PLAIN, length, seed=at).sequence for at, length in enumerate([1, 5, 1, 40, 3, 3, 9, 2])]
    Path("data.fa").write_text("".join(f">r{at}\n{text}\n" for at, text in enumerate(texts)))
    Path("known.bed").write_text("r1\t0\t2\tvery high\nr4\t1\t2\tlow\nr4\t2\t3\tvery high\nr6\t3\t9\tb\n")
    found = []
    for cells in (1, 12, 1000):
        monkeypatch.setattr(records, "GROUP_CELLS", cells)
        rows = lines(f"{options} --labels known.bed")
        found.append(sorted(rows))
    assert found[0] == found[1] == found[2]
    assert {row[0] for row in rows} >= {f"r{at}" for at in range(8)}


def test_an_impossible_record_is_named_among_many():
    ha.save(ha.ModelSpec([1], [[1]], [[1, 0]], alphabet="xy"), "model.json")
    Path("data.fa").write_text("".join(f">r{at}\nxx{'y' if at in (37, 60) else 'x'}x\n" for at in range(100)))
    message = run("decode model.json data.fa", status=2).stderr
    assert "record 'r37': the sequence is impossible" in message and "position 2" in message
