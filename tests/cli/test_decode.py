"""The ways in which `decode` can choose, constrain and score its paths."""

from pathlib import Path

import numpy as np
import pytest

import hmmadapters as ha
from tests.algorithms.test_decoding import self_following
from tests.cli.test_any_model import MODELS, run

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
    known = [(spec.drawn_labels[1], 0, 2)]
    Path("known.bed").write_text(f"one\t0\t2\t{spec.drawn_labels[1]}\n")
    expected = {}
    for place, (name, text) in enumerate(TEXTS.items()):
        rng = np.random.Generator(np.random.PCG64(5).jumped(place))  # a stream for each record
        ranked, drawn = ha.best_paths(spec, text, 4), ha.sample_paths(spec, text, 3, seed=rng)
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
        ("--labels known.bed", "three\t0\t1\tlow\n", "no sequence 'three'"),
        ("--labels known.bed", "two\t0\t9\tlow\n", "known.bed: record 'two'"),
        ("--labels known.bed", "two\t0\t1\tlo\n", "no state or label 'lo'"),
    ],
)
def test_bad_options_are_explained_and_leave_no_output(options, bed, message):
    Path("known.bed").write_text(bed)
    assert message in " ".join(run(f"decode model.json data.fa -o found.bed {options}", status=2).stderr.split())
    assert not Path("found.bed").exists()
