"""Enumeration vouches for the reference, and the reference for the kernels."""

import math
from collections import Counter
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import chisquare

from hmmadapters.core.errors import ImpossibleSequence
from hmmadapters.engine.pair import forward, viterbi
from hmmadapters.models import pair
from hmmadapters.models.pair.alignment import Pairs
from hmmadapters.models.pair.training import expected_counts
from hmmreference import pair as reference
from tests.models.pair.drawing import cases, relatives, twin


def close(value):
    return pytest.approx(value, rel=1e-12, abs=1e-9)


@settings(max_examples=50)
@given(cases(longest=4))
def test_the_reference_agrees_with_enumeration(case):
    problem, (_, x, y) = twin(*case), case
    paths = list(reference.all_paths(len(x), len(y)))
    logs = np.array([reference.path_log_probability(problem, path) for path in paths])
    path, score = reference.viterbi(problem)
    assert (score, reference.log_likelihood(problem)) == (close(logs.max()), close(np.logaddexp.reduce(logs)))
    if score == -math.inf:
        return
    assert reference.path_log_probability(problem, path) == close(score)
    states, transitions = np.zeros((3, len(x) + 1, len(y) + 1)), np.zeros((3, 4))
    states[0, 0, 0] = 1
    for path, share in zip(paths, np.exp(logs - np.logaddexp.reduce(logs)), strict=True):
        transitions[path[-1], 3] += share
        for before, state, i, j in reference.steps(path):
            states[state, i, j] += share
            transitions[before, state] += share
    assert_allclose(reference.state_posteriors(problem), states, atol=1e-10)
    assert_allclose(reference.expected_transitions(problem), transitions, atol=1e-10)
    gains = [sum(states[0, i, j] for _, state, i, j in reference.steps(path) if state == 0) for path in paths]
    assert reference.max_expected_accuracy(states[0, 1:, 1:]) == close(max(gains))


@given(cases(longest=26))
def test_viterbi_whole_and_in_tiles(case):
    (model, x, y), problem = case, twin(*case)
    expected = reference.viterbi(problem)[1]
    for cells, rows, columns in ((viterbi.WHOLE_CELLS, 2, 8), (1, 2, 8), (1, 6, 16)):
        with patch.multiple(viterbi, WHOLE_CELLS=cells, TILE_ROWS=rows, TILE_COLUMNS=columns):
            if expected == -math.inf:
                with pytest.raises(ImpossibleSequence):
                    model.viterbi(x, y)
                continue
            found = model.viterbi(x, y)
        assert [row.replace("-", "") for row in found.rows] == [x, y]
        assert reference.path_log_probability(problem, found.path.tolist()) == close(expected)
        assert found.log_probability == close(expected)
        assert found.log_odds == close(expected - reference.random_log_likelihood(problem))
        assert model.score(found.rows).log_probability == close(expected)


@settings(max_examples=60)
@given(cases(longest=18))
def test_sums_and_what_follows_from_them(case):
    (model, x, y), problem = case, twin(*case)
    total = reference.log_likelihood(problem)
    with patch.object(forward, "_CALL_CELLS", 40):
        assert model.log_likelihood(x, y) == close(total)
    if total == -math.inf:
        with pytest.raises(ImpossibleSequence):
            model.posteriors(x, y)
        return
    states = reference.state_posteriors(problem)
    matches = states[0, 1:, 1:]
    assert_allclose(model.posteriors(x, y), matches, rtol=1e-9, atol=1e-290)

    accurate = model.max_accuracy(x, y)
    assert matches[tuple(accurate.matches.T)].sum() == close(reference.max_expected_accuracy(matches))
    columns = reference.steps(accurate.path.tolist())
    sure = [(states[0, i, j], states[1, i].sum(), states[2, :, j].sum())[state] for _, state, i, j in columns]
    assert_allclose(accurate.confidence, sure, atol=1e-9)
    for alignment in (accurate, *model.sample_alignments(x, y, 2, seed=0)):
        own = reference.path_log_probability(problem, alignment.path.tolist())
        assert own > -math.inf
        assert model.alignment_log_posterior(alignment) == close(own - total)

    counts = expected_counts(model, Pairs([(x, y)], model.alphabet, 1000), 0)
    rows, columns = (np.eye(len(model.alphabet))[model.alphabet.encode(text)] for text in (x, y))
    assert_allclose(counts.match, rows.T @ matches @ columns, atol=1e-9)
    assert_allclose(counts.background, states[1, 1:].sum(1) @ rows + states[2, :, 1:].sum(0) @ columns, atol=1e-9)
    by_state = np.add.reduceat(reference.expected_transitions(problem), [0, 1])
    assert_allclose(counts.transitions, np.add.reduceat(by_state, [0, 1, 3], axis=1), atol=1e-9)


def test_samples_follow_the_posterior():
    model = pair.PairHMM("ab", [[0.4, 0.15], [0.1, 0.35]], [0.4, 0.6], delta=0.25, epsilon=0.5, tau=0.1, eta=0.1)
    problem = twin(model, "abba", "bab")
    logs = {tuple(path): reference.path_log_probability(problem, path) for path in reference.all_paths(4, 3)}
    shares = {path: math.exp(log - reference.log_likelihood(problem)) for path, log in logs.items() if log > -math.inf}
    drawn = Counter(tuple(each.path.tolist()) for each in model.sample_alignments("abba", "bab", 4000, seed=0))
    assert set(drawn) <= set(shares)
    assert chisquare([drawn[path] for path in shares], [4000 * share for share in shares.values()]).pvalue > 0.01


def test_a_path_that_falls_far_behind_still_counts():
    """The two ways round a 1,500-base gap are equally good, and each at times trails the other by over 1e-400."""
    model, flank = pair.dna(0.99), relatives(1500, 0)[0]
    other = flank.translate(str.maketrans("ACGT", "CATG"))
    posteriors = model.posteriors(flank + other, other + flank)
    assert posteriors[750, 2250] == pytest.approx(0.5, abs=0.2)
    assert posteriors[750, 2250] + posteriors[2250, 750] == pytest.approx(1, abs=1e-3)


def test_a_batch_is_its_pairs_whatever_their_sizes_and_the_threads():
    model, pairs = pair.dna(), [relatives(length, length) for length in (300, 5, 2000, 40, 700, 9)]
    with patch.object(viterbi, "_TASK_CELLS", 50_000):
        batch = model.viterbi_batch(iter(pairs), threads=2)
    assert [(each.rows, each.log_odds) for each in batch] == [
        ((alone := model.viterbi(x, y)).rows, alone.log_odds) for x, y in pairs
    ]
    assert [model.score(each).log_odds for each in batch] == close([each.log_odds for each in batch])
    assert model.viterbi_batch([]) == []


def test_an_ambiguous_letter_is_the_sum_over_its_meanings():
    model = pair.dna()
    each = [model.log_likelihood(f"AC{a}T", f"{b}CT") for a in "AG" for b in "ACGT"]
    assert model.log_likelihood("acru", "NCT") == close(np.logaddexp.reduce(each))


MODES = st.sampled_from(["semi-global", "local"])


@settings(max_examples=30)
@given(cases(longest=4), st.booleans())
def test_the_flanked_reference_agrees_with_enumeration(case, is_local):
    problem = twin(*case)
    found = list(reference.all_flanked_paths(problem, is_local))
    logs = np.array([each[3] for each in found])
    assert reference.flanked_log_probability(problem, is_local, best=True) == close(logs.max())
    total = np.logaddexp.reduce(logs)
    assert reference.flanked_log_probability(problem, is_local) == close(total)
    if total > -math.inf:
        expected = np.zeros(problem.match.shape)
        for x_start, y_start, path, weight in found:
            for _, state, i, j in reference.steps(path):
                expected[x_start + i - 1, y_start + j - 1] += math.exp(weight - total) * (state == reference.M)
        assert_allclose(reference.flanked_posteriors(problem, is_local), expected, atol=1e-10)


@settings(max_examples=60)
@given(cases(longest=20), MODES)
def test_local_and_semi_global_alignments(case, mode):
    (model, x, y), problem, is_local = case, twin(*case), mode == "local"
    with patch.object(forward, "_CALL_CELLS", 40):
        total = reference.flanked_log_probability(problem, is_local)
        assert model.log_likelihood(x, y, mode) == close(total)
    if total == -math.inf:
        with pytest.raises(ImpossibleSequence):
            model.viterbi(x, y, mode)
        return
    best, accurate = model.viterbi(x, y, mode), model.max_accuracy(x, y, mode)
    assert best.log_probability == close(reference.flanked_log_probability(problem, is_local, best=True))
    assert model.score(best).log_probability == close(best.log_probability)
    assert_allclose(model.posteriors(x, y, mode), reference.flanked_posteriors(problem, is_local), atol=1e-9)
    before, after = reference.flank_log_probabilities(problem, is_local)
    with patch.multiple(viterbi, TILE_ROWS=2, TILE_COLUMNS=4, WHOLE_CELLS=60):
        tiled = model.viterbi_batch([(x, y), (x[:1] * 2, y), (x, y)], mode)[::2] if model.match.all() else []
        tiled.append(model.viterbi(x, y, mode))
    assert [each.log_probability for each in tiled] == close([best.log_probability] * len(tiled))
    for found in (best, accurate, *tiled):
        (i, x_end), (j, y_end), path = found.x_range, found.y_range, found.path.tolist()
        inner = reference.path_log_probability(twin(model, x[i:], y[j:]), path)
        assert path[0] == path[-1] == reference.M
        assert -math.inf < found.log_probability == close(before[i, j] + inner + after[x_end, y_end])


@pytest.mark.parametrize("mode", ["semi-global", "local"])
def test_a_read_stays_in_one_piece(mode):
    genome, _ = relatives(700, 0)
    read = genome[300:358] + genome[-2:]
    batch = pair.dna().viterbi_batch([(read, genome), ("A", "A"), (genome[:400], genome[350:])], mode)
    assert [(each.x_start, each.y_start) for each in batch] == [(0, 300), (0, 0), (350, 0)]
    for found in (batch[0], pair.dna().max_accuracy(read, genome, mode)):
        assert found.rows[1].startswith(genome[300:358]) and found.y_range[1] <= 362
