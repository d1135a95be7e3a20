"""Scores, training, files and refusals."""

import math
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from Bio.Align import PairwiseAligner, substitution_matrices
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from hypothesis import given
from numpy.testing import assert_allclose

from hmmadapters.core.errors import InputError
from hmmadapters.models import pair
from tests.models.pair.drawing import cases, relatives

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"


def best_affine_score(scores, x, y):
    """Gotoh's recursion, without steps between the two kinds of gap."""
    cells = {(0, 0): (0.0, -math.inf, -math.inf)}
    for i, j in list(np.ndindex(len(x) + 1, len(y) + 1))[1:]:
        corner, above, left = (cells.get(at, [-math.inf] * 3) for at in ((i - 1, j - 1), (i - 1, j), (i, j - 1)))
        cells[i, j] = (
            max(corner) + scores.matrix[x[i - 1], y[j - 1]],
            max(above[0] - scores.gap_open, above[1] - scores.gap_extend),
            max(left[0] - scores.gap_open, left[2] - scores.gap_extend),
        )
    match, *gaps = cells[len(x), len(y)]
    return max(match, max(gaps) + scores.final_gap_bonus)


@given(cases(longest=12))
def test_viterbi_log_odds_are_the_best_affine_score_plus_a_constant(case):
    model, x, y = case
    scores = model.to_scores()
    bonus = math.log((1 - 2 * model.delta - model.tau) / (1 - model.epsilon - model.tau))
    assert scores.final_gap_bonus == pytest.approx(bonus, abs=1e-12)
    if (best := best_affine_score(scores, model.alphabet.encode(x).tolist(), model.alphabet.encode(y).tolist())) > -1e9:
        assert model.viterbi(x, y).log_odds == pytest.approx(best + math.log(model.tau / model.eta**2), abs=1e-8)


@pytest.mark.parametrize("seed", range(5))
def test_biopython_finds_the_same_score_under_blosum62(seed):
    """At these costs a mismatch always beats two gaps that adjoin."""
    model, matrix = pair.from_scores("blosum62", 11, 2), substitution_matrices.load("BLOSUM62")
    scores = model.to_scores()
    scale = scores.gap_extend / 2
    assert scores.gap_open == pytest.approx(11 * scale, rel=1e-9)
    aligner = PairwiseAligner(substitution_matrix=matrix, open_gap_score=-11, extend_gap_score=-2)
    aligner.open_right_gap_score = -11 + scores.final_gap_bonus / scale
    x, y = relatives(200, seed, AMINO_ACIDS)
    y = y[: len(y) - 3 * seed]
    assert model.viterbi(x, y).log_odds == pytest.approx(aligner.score(x, y) * scale + scores.constant, abs=1e-8)


@pytest.mark.parametrize("model", [pair.protein(), pair.dna()], ids=repr)
def test_scores_give_back_the_model(model):
    scores = model.to_scores()
    again = pair.from_scores(*scores[:3], alphabet=model.alphabet, background=model.background, scale=1, tau=model.tau)
    assert_allclose(again.match, model.match, rtol=1e-9)
    assert_allclose([again.delta, again.epsilon, again.eta], [model.delta, model.epsilon, model.eta], rtol=1e-9)


def test_training_climbs_to_a_maximum_of_the_likelihood():
    pairs = [relatives(60, seed) for seed in range(12)] + [("ACNNGRT", "ACGTGAT")]
    fit = pair.baum_welch(pair.dna(0.5), pairs, tol=1e-7, pseudocount=1e-9, max_iter=300, threads=1)

    def total(model):
        return sum(model.log_likelihood(*each) for each in pairs)

    assert fit.converged and np.diff(fit.objectives).min() > -1e-9
    assert fit.log_likelihood == pytest.approx(total(fit.model), rel=1e-12)
    assert np.trace(fit.model.match) == pytest.approx(0.85, abs=0.05)
    for name in ("delta", "epsilon", "tau"):
        for factor in (0.98, 1.02):
            assert total(replace(fit.model, **{name: getattr(fit.model, name) * factor})) < fit.log_likelihood


def test_frozen_parts_stay():
    start = pair.dna()
    fit = pair.baum_welch(start, [relatives(50, 0)], max_iter=1, frozen=["match", "background"])
    assert (fit.model.match == start.match).all() and (fit.model.background == start.background).all()
    assert (fit.model.delta != start.delta, fit.n_parameters, fit.stop_reason) == (True, 3, "max_iter")


def test_long_sequences_need_little_memory():
    x, y = relatives(10_000, 0)
    pair.dna().viterbi(x[:2000], y[:2000])  # compiled before memory is watched
    tracemalloc.start()
    found = pair.dna().viterbi(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6  # every cell would take 800 MB
    assert pair.dna().score(found.rows).log_odds == pytest.approx(found.log_odds, rel=1e-11)


def test_an_alignment_describes_itself():
    found = pair.dna().score(["AC-.GTa", "A-T-GCA"])
    assert (found.rows, found.cigar, found.identity) == (("AC-GTa", "A-TGCA"), "1M1I1D3M", 0.5)
    assert (found.matches.tolist(), found.log_odds) == ([[0, 0], [2, 2], [3, 3], [4, 4]], -math.inf)
    assert pair.dna().viterbi(SeqRecord(Seq("ACGT")), b"ACGT").rows == ("ACGT", "ACGT")


def test_files(tmp_path):
    old = pair.load(Path(__file__).with_name("pair_version_1.json"))
    assert old.viterbi("a", "a").log_probability == pytest.approx(math.log(0.5 * 0.4 * 0.1), rel=1e-12)
    for model in (old, pair.protein()):
        pair.save(model, tmp_path / "model.json")
        again = pair.load(tmp_path / "model.json")
        assert (again.alphabet, repr(again), again.match.tolist()) == (
            model.alphabet,
            repr(model),
            model.match.tolist(),
        )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.viterbi("", "A"), "x is empty"),
        (lambda model: model.viterbi_batch([("A", "A"), ("A", "AE")]), "pair 1: y: 'E' at position 1"),
        (lambda model: model.viterbi_batch(["AC", "GT"]), "a pair is two sequences"),
        (lambda model: model.viterbi(np.arange(3), "A"), "not ndarray"),
        (lambda model: model.viterbi("A" * 200_000, "A" * 200_000), "the limit is 10,000,000,000"),
        (lambda model: model.posteriors("A" * 20_000, "A" * 20_000), "the limit is 100,000,000; Viterbi"),
        (lambda model: model.score(["AC", "A"]), "ragged"),
        (lambda model: replace(model, delta=0.5), "2 delta . tau is 1.001"),
        (lambda model: replace(model, epsilon=0), "epsilon must lie strictly between"),
        (lambda model: replace(model, match=4 * model.match), "sum to 4, not 1; they are joint"),
        (lambda model: replace(model, background=[0, 0, 0.5, 0.5]), "background for 'A' is 0"),
        (lambda model: pair.baum_welch(model, []), "no pairs"),
        (lambda _: pair.from_scores("BLOSUM62", -11, -1), "give them as positive"),
        (lambda _: pair.from_scores("BLOSUM", 11, 1), "no matrix named"),
        (lambda _: pair.from_scores(np.eye(4), 1, 1, alphabet="ACGT"), "not log-odds"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call(pair.dna())


def test_identity_follows_the_alphabet():
    alignment = pair.dna().score(["ACuuNG-A", "acTTNCGA"])
    assert (alignment.identity, alignment.cigar) == (5 / 8, "6M1D1M")
    assert str(alignment).split("\n")[1] == "||||   |"
    literal = pair.PairHMM("aA", [[0.4, 0.1], [0.1, 0.4]], [0.5, 0.5], delta=0.1, epsilon=0.3, tau=0.05, eta=0.05)
    assert literal.score(["aA", "AA"]).identity == 0.5
