"""The built-in models give the textbook's answers."""

import numpy as np
import pytest

import hmmadapters as ha
from hmmadapters.models import cpg
from hmmadapters.models.cpg.model import default_spec
from tests.models.dna import PLANTED, places, planted


@pytest.mark.parametrize(
    ("prefix", "values"), [("A", (0.297, 0.002)), ("AC", (0.0594, 0.000599)), ("ACG", (0.01188, 0.0001796))]
)
def test_two_state_viterbi_values_on_acg(prefix, values):
    spec = ha.to_spec(cpg.two_state())
    found = [np.exp(ha.viterbi(spec.replace(ends=only), prefix).log_probability) for only in np.eye(2)]
    assert found == pytest.approx(values, rel=1e-3)  # the textbook prints three or four digits


def test_two_state_finds_no_island_in_balanced_dna():
    assert ha.viterbi(ha.models.cpg.two_state(), "ACGT" * 10_000).segments == [("genome", 0, 40_000)]


def test_two_state_parses_the_textbook_sequence():
    dna = "A" * 1000 + "C" * 80 + "T" * 1000 + "C" * 20 + "A" * 1000 + "G" * 60 + "T" * 1000
    parse = ha.viterbi(cpg.two_state(), dna)
    assert [each.label for each in parse.segments] == ["genome", "island", "genome", "island", "genome"]
    assert [each.length for each in parse.segments] == [1000, 80, 2020, 60, 1000]
    assert parse.log_probability == pytest.approx(-5053.6658, abs=1e-4)


def test_two_state_takes_lengths_and_gc_contents():
    spec = ha.to_spec(cpg.two_state(genome_length=50, island_length=4, genome_gc=0.2, island_gc=0.9))
    assert spec.transitions == pytest.approx(np.array([[0.98, 0.02], [0.25, 0.75]]))
    assert spec.emissions.probabilities == pytest.approx(np.array([[0.4, 0.1, 0.1, 0.4], [0.05, 0.45, 0.45, 0.05]]))


@pytest.mark.parametrize(("name", "value"), [("island_gc", 60), ("genome_length", 0.5), ("island_length", np.nan)])
def test_two_state_names_a_bad_argument(name, value):
    with pytest.raises(ha.InvalidModel, match=name):
        cpg.two_state(**{name: value})


def test_eight_state_has_the_published_steps():
    spec = ha.to_spec(cpg.eight_state())

    def step(source, target):
        return spec.transitions[spec.state_names.index(source), spec.state_names.index(target)]

    assert step("C+", "G+") == pytest.approx(0.274 / 1.001 * (1 - 1e-3))
    assert step("C-", "G-") == pytest.approx(0.078 * (1 - 1e-5))
    assert (step("A-", "T+"), step("G+", "C-")) == pytest.approx((1e-5 / 4, 1e-3 / 4))


@pytest.mark.parametrize("build", [cpg.two_state, cpg.eight_state, cpg.default])
def test_each_builder_makes_a_pomegranate_model_that_finds_islands(build):
    model = build()
    assert isinstance(model, ha.DenseHMM | ha.SparseHMM)
    assert set(ha.to_spec(model).labels) == {"genome", "island"}
    assert places(cpg.find_islands(planted(), model)) == PLANTED


def test_changing_a_built_model_leaves_the_default_alone():
    before = default_spec().emissions.probabilities.copy()
    for parameter in cpg.default().parameters():
        parameter.data.zero_()
    np.testing.assert_array_equal(default_spec().emissions.probabilities, before)
