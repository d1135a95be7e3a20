"""Training on an annotated genome."""

import numpy as np
import pytest

import hmmadapters as ha
from hmmadapters.formats.intervals import read_intervals
from hmmadapters.models import cpg
from hmmadapters.models.cpg.model import default_spec
from hmmadapters.models.cpg.training import gather_examples
from tests.data import data_file
from tests.models.dna import PLANTED, background, island, places, planted

GENOME = {f"chr{seed}": planted(seed) for seed in range(0, 20, 2)}
ISLANDS = [(name, *place) for name in GENOME for place in PLANTED]


@pytest.mark.parametrize(("order", "background_states"), [(1, 1), (3, 3)])
def test_a_trained_model_finds_unseen_islands(order, background_states):
    model = cpg.train(GENOME, ISLANDS, order=order, background_states=background_states, iterations=3)
    spec = ha.to_spec(model)
    assert isinstance(model, ha.DenseHMM)
    assert (spec.emissions.order, spec.labels) == (order, ("genome",) * background_states + ("island",))
    assert spec.transitions[-1, -1] == pytest.approx(1 - 1 / 700)
    assert places(cpg.find_islands(planted(99), model)) == PLANTED


def test_a_cpg_rich_repeat_that_is_not_annotated_is_learned_as_background():
    repeat = island(400, seed=77)
    genome = {name: dna + repeat + background(500) for name, dna in GENOME.items()}
    unseen = planted(99) + repeat + background(500)
    assert len(cpg.find_islands(unseen)) == 3
    assert places(cpg.find_islands(unseen, cpg.train(genome, ISLANDS, iterations=3, as_spec=True))) == PLANTED


def test_overlapping_islands_are_merged_and_other_records_passed_over():
    records = [("a", ha.DNA.encode("AACCGGTTNNAA"))]
    with pytest.warns(UserWarning, match="1 of 3 intervals are left out"):
        examples = gather_examples(records, read_intervals([("a", 3, 6), ("other", 0, 99), ("a", 2, 4)]), 100)
    assert list(map(ha.DNA.decode, examples.islands)) == ["CCGG"]
    assert list(map(ha.DNA.decode, examples.background)) == ["AA", "TT", "AA"]


def test_the_background_is_sampled_evenly_within_its_limit():
    records = [(str(number), np.full(10, number // 16, np.uint8)) for number in range(64)]
    examples = gather_examples([*records, ("x", ha.DNA.encode("CG"))], read_intervals([("x", 0, 2)]), max_background=80)
    assert [piece[0] for piece in examples.background] == [0, 0, 1, 1, 2, 2, 3, 3]
    assert examples.background_length == 640


@pytest.mark.parametrize(
    ("genome", "islands", "settings", "message"),
    [
        (GENOME, [], {}, "no islands"),
        (GENOME, [("0", 1, 9)], {}, "on '0', but the sequence is named 'chr0'"),
        (GENOME, [*ISLANDS, ("2", 1, 9)], {}, "on '2', but the sequence is named 'chr2'"),
        (GENOME, [ISLANDS[0], ("NC_000002", 1, 9)], {}, "on 'NC_000002', not among the sequences"),
        (GENOME, [("chr0", 1, 6001)], {}, "same assembly"),
        (GENOME, [("chr0", 9, 1)], {}, "from 9 to 1"),
        (GENOME, ISLANDS, {"order": 20}, "order must be at most"),
        ({"a": "CGCG"}, [("a", 0, 4)], {}, "no known bases outside"),
        ({"a": "NNNNAT"}, [("a", 0, 4)], {}, "no known bases inside"),
        ({"a": "CGCGAT"}, [("a", 0, 4)], {}, "at least 600 bases"),
    ],
)
def test_unusable_examples_are_explained(genome, islands, settings, message):
    with pytest.raises(ha.InputError, match=message):
        cpg.train(genome, islands, **settings)


def test_the_shipped_model_is_what_training_gives():
    spec = cpg.train(data_file("cpg/human_train.fa.gz"), data_file("cpg/human_train.islands.bed"), as_spec=True)
    shipped = default_spec()
    # The file has four decimals, and a row's largest entry takes up the rounding of the other three.
    np.testing.assert_allclose(shipped.emissions.probabilities, spec.emissions.probabilities, rtol=0, atol=3e-4)
    np.testing.assert_allclose(shipped.transitions, spec.transitions, rtol=1e-3)
