"""The model: the textbook's numbers, and the reference's."""

from math import comb

import numpy as np
import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hmmadapters as ha
from hmmadapters.models.motifs import Background, Motif, cross_validate
from hmmreference import motifs as reference
from tests.models.motifs.strategies import motifs, random_codes, random_motif, seeds, spelled, tables_of


def close(value):
    return pytest.approx(value, rel=1e-9, abs=1e-11)


def test_pseudocounts():
    assert Motif.from_counts([[8, 1, 1, 0]], 1).probabilities.round(2).tolist() == [[0.64, 0.14, 0.14, 0.07]]


def test_always_c_against_a_background_with_little_c():
    motif = Motif([[0, 1, 0, 0]], background=[3 / 8, 1 / 8, 1 / 8, 3 / 8])
    assert (motif.relative_entropy(), motif.expected_spacing(), motif.entropy()) == (3, 8, 0)


def test_entropy_adds_over_independent_positions():
    motif = Motif([[0.5, 0.5, 0, 0], [0.25] * 4, [0.5, 0.25, 0.125, 0.125]])
    assert motif.entropy(by_position=True).tolist() == close([1, 2, 1.75])
    assert (motif.entropy(), motif.information_content()) == close((4.75, 1.25))


@pytest.mark.parametrize("order", range(4))
def test_parameter_counts(order):
    motif = Motif.from_sites(["ACGTAC"], order)
    assert motif.n_parameters(by_position=True)[order:].tolist() == [4 ** (order + 1)] * (6 - order)
    assert motif.n_parameters(free=True) == motif.n_parameters() * 3 / 4


@settings(max_examples=40)
@given(motifs())
def test_scores_and_information_match_the_reference(motif):
    words = list(reference.words(motif.width))
    assert motif.score(np.array(words)).tolist() == close([reference.score(*tables_of(motif), word) for word in words])
    assert motif.entropy() == close(reference.entropy(motif.tables))
    assert motif.relative_entropy() == close(reference.relative_entropy(*tables_of(motif)))
    assert motif.relative_entropy("uniform") == close(2 * motif.width - motif.entropy())
    turned = motif.reverse_complement().log_probability(np.array([*map(reference.reverse_complement, words)]))
    assert np.exp(turned).tolist() == close([reference.probability(motif.tables, word) for word in words])


@settings(max_examples=30)
@given(motifs(), seeds)
def test_p_values_and_thresholds_match_enumeration(motif, seed):
    scores = motif.score(np.array(list(reference.words(motif.width))))
    for score in np.random.default_rng(seed).choice(scores, 2):
        p_value = reference.p_value(*tables_of(motif), score)
        assert motif.p_value(score) == close(p_value)
        if score > -np.inf:
            assert motif.threshold(min(p_value, 1)) == pytest.approx(score, abs=1e-8)


@pytest.mark.parametrize("width", [12, 19, 40])
def test_p_values_of_wide_motifs_whose_matches_are_binomial(width):
    motif = Motif([[0.7, 0.1, 0.1, 0.1]] * width)
    for matches in width // 2, width - 1, width:
        score = motif.score("A" * matches + "C" * (width - matches))
        p_value = sum(comb(width, k) * 3 ** (width - k) for k in range(matches, width + 1)) / 4**width
        assert motif.p_value(score) == pytest.approx(p_value, rel=1e-9, abs=0)
        assert motif.threshold(p_value * 1.001) == pytest.approx(score, abs=1e-8)


@settings(max_examples=30)
@given(seeds, st.integers(0, 3))
def test_estimates_match_the_reference(seed, order):
    random = np.random.default_rng(seed)
    sites = [random_codes(random, 5, unknown=0.1) for _ in range(12)]
    motif = Motif.from_sites(list(map(spelled, sites)), order, 0.5)
    for table, expected in zip(motif.tables, reference.estimate(sites, order, 0.5), strict=True):
        assert table == close(expected)


def test_ambiguous_bases_are_summed_over():
    motif = random_motif(np.random.default_rng(0), 4, order=2)
    members = [f"A{first}{second}T" for first in "AG" for second in "ACGT"]
    assert np.exp(motif.log_probability("arnu")) == close(np.exp(motif.log_probability(members)).sum())


def test_scores_at_given_places():
    motif = random_motif(np.random.default_rng(0), 3, order=1)
    assert motif.score_at("ACGGTN", [-1, 1, 3, 9]) == close(motif.score(["NAC", "CGG", "GTN", "NNN"]))
    assert motif.score_at(ha.DNA.encode("ACGGTN"), [1, 3], "-") == close(motif.score(["CCG", "NAC"]))
    assert motif.score_at("ACGT", []).shape == (0,)


@pytest.mark.parametrize("order", range(3))
def test_cross_validation_finds_the_order_of_sampled_sites(order):
    sites = random_motif(np.random.default_rng(1), 6, order).sample(2000)
    assert Motif.from_sites(sites, "auto").order == order
    assert list(cross_validate(sites, max_order=2)) == [0, 1, 2]


def test_fitted_background():
    assert Background.fit("AAAACN", both_strands=False).probabilities.tolist() == close([5 / 9, 2 / 9, 1 / 9, 1 / 9])
    assert Background.fit("AACNG", order=1).probabilities[3].tolist() == close([0.2, 0.2, 0.2, 0.4])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Motif([[8, 1, 1, 0]]), "are they counts"),
        (lambda: Motif.from_counts(np.ones((4, 6))), "transposed"),
        (lambda: Motif.from_counts([[1, -1, 1, 1]]), "is -1"),
        (lambda: Motif.from_sites(["ACG", "AC"]), "site 1 has 2 bases"),
        (lambda: Motif.from_sites(["ACG", "AEG"]), "site 1: 'E'"),
        (lambda: Motif.from_sites(["A" * 30], 20), "too large"),
        (lambda: Motif.from_sites(["ACG"], pseudocount=-1), "pseudocount"),
        (lambda: Motif.from_sites(["ACG"]).score("ACGT"), "use scan"),
        (lambda: Motif.from_sites(["ACG"]).score("ACG", [0.5, 0.5, 0, 0]), "infinite"),
    ],
)
def test_mistakes_are_explained(call, message):
    with pytest.raises(ha.InputError, match=message):
        call()


def test_labels_of_a_data_frame_say_which_base_is_which():
    by_column = pandas.DataFrame({"T": [9, 0, 0, 0], "G": [0, 9, 9, 0], "c": [0, 0, 0, 0], "A": [0, 0, 0, 9]})
    for frame in by_column, by_column.T:
        assert Motif.from_counts(frame).consensus == Motif(frame / 9).consensus == "TGGA"
    assert Motif.from_counts(pandas.DataFrame([[0, 0, 0, 9]])).consensus == "T"
    shares = pandas.Series({"A": 0.3, "T": 0.3, "C": 0.2, "G": 0.2})
    assert Background(shares).probabilities.tolist() == [0.3, 0.2, 0.2, 0.3]
