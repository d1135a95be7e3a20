"""Enumeration vouches for the reference, and both for the kernels."""

import math
from collections import Counter
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import assume, given, reject, settings
from hypothesis import strategies as st

import hmmadapters as ha
import hmmreference
from hmmadapters.engine.profile.clusters import clusters_of
from hmmadapters.engine.profile.filters import reach_thresholds, two_state_odds
from hmmadapters.engine.profile.forward import forward
from hmmadapters.engine.profile.posteriors import align_hits, hit_boundaries
from hmmadapters.engine.profile.semirings import SINGLE
from hmmadapters.engine.profile.spelling import a2m_rows
from hmmadapters.engine.profile.ssv import best_diagonals
from hmmadapters.engine.profile.tracebacks import sample_paths
from hmmadapters.models.profile import Targets, refine
from hmmadapters.models.profile.training import expected_tables
from hmmadapters.validation.profiles import problem_of
from hmmreference import profiles as reference
from tests.models.profile.cases import MODES, SEEDS, awkward_profile, cases, family, member, noise

TINY = cases(3, 4)
quick = settings(max_examples=min(settings().max_examples, 40) if settings().derandomize else 1000)


def whole(sequence, alphabet=ha.DNA):
    targets = Targets.of(sequence, alphabet)
    return targets.codes, targets.spans


def possible_paths(problem):
    found = list(reference.all_paths(problem))
    if not found:
        reject()
    total = sum(weight for _, weight in found)
    return [(path, weight / total) for path, weight in found]


@quick
@given(TINY, MODES, st.booleans())
def test_the_reference_sums_and_maximises_over_all_paths(case, mode, multihit):
    problem = problem_of(*case, mode, multihit)
    weights = [weight for _, weight in reference.all_paths(problem)]
    assert math.exp(reference.log_weight(problem)) == pytest.approx(sum(weights), rel=1e-12)
    assert math.exp(reference.log_weight(problem, best=True)) == pytest.approx(max(weights, default=0), rel=1e-12)


@quick
@given(cases(70, 25, "ACGTNR"), MODES, st.booleans())
def test_scores_and_best_paths(case, mode, multihit):
    (profile, sequence), problem = case, problem_of(*case, mode, multihit)
    assert profile.score(sequence, mode, multihit=multihit) == pytest.approx(reference.score(problem), abs=1e-9)
    if (best := reference.score(problem, best=True)) == -math.inf:
        with pytest.raises(ha.ImpossibleSequence):
            profile.viterbi(sequence, mode, multihit=multihit)
        return
    path = profile.viterbi(sequence, mode, multihit=multihit)
    assert (path.score, reference.path_score(problem, path.states)) == pytest.approx((best, best), abs=1e-9)


@quick
@given(cases(300, 200))
def test_float32_and_the_backward_pass_agree_with_forward(case):
    nodes, (codes, spans) = case[0].nodes("local"), whole(case[1])
    expected = forward(nodes, nodes.sum_semiring, codes, spans)
    assert forward(nodes, SINGLE, codes, spans) == pytest.approx(expected, abs=1e-3)
    assert forward(nodes, nodes.sum_semiring, codes, spans, backward=True) == pytest.approx(expected, abs=1e-9)


@quick
@given(st.integers(1, 150), st.lists(st.integers(0, 300), min_size=1, max_size=5), SEEDS, st.integers(1, 400))
def test_best_diagonals(size, lengths, seed, needed):
    nodes, bounds = family(size, seed % 5).nodes("local"), np.cumsum([0, *lengths])
    codes, unit = np.random.default_rng(seed).integers(24, size=bounds[-1], dtype=np.uint8), (0.02, 0.2)[seed % 2]
    table, limits = np.rint(nodes.odds[codes] / unit).clip(-128, 127).astype(int), np.full(len(lengths), needed)
    expected = np.array([reference.best_diagonal(table[start:end]) for start, end in pairwise(bounds)])
    found, _ = best_diagonals(nodes, unit, codes, bounds, limits, limits + 30, runs_on=False)
    assert found.clip(needed - 1, needed + 30).tolist() == expected.clip(needed - 1, needed + 30).tolist()
    found, _ = best_diagonals(nodes, unit, codes, bounds, limits, limits + 9999, runs_on=True)
    assert max(found.max(), needed - 1) == max(reference.best_diagonal(table), needed - 1)


@quick
@given(st.integers(1, 70), SEEDS, st.sampled_from([0, 0.3]))
def test_the_forward_filter_turns_at_the_forward_score(size, seed, zeros):
    nodes = awkward_profile(size, seed, zeros).nodes("local")
    targets = Targets.of([noise(2 + 3 * index, index, ha.DNA) + "ACGT" for index in range(8)], ha.DNA)
    totals = forward(nodes, nodes.sum_semiring, targets.codes, targets.spans)
    offsets = np.resize([1e-3, -1e-3], len(totals))
    assert (reach_thresholds(nodes, targets.codes, targets.spans, totals + offsets) == (offsets < 0)).all()


def test_two_state_odds_are_those_of_an_ordinary_chain():
    (codes, spans), odds = whole(noise(300, 0, ha.DNA)), np.array([1.6, 0.4, 0.4, 1.6])
    steps = np.array([[300 / 301, 1 / 301], [1 / 11, 10 / 11]])
    chain = hmmreference.Chain(np.array([0.9, 0.1]), steps)
    expected = hmmreference.log_likelihood(chain, np.log(np.column_stack([np.ones(300), odds[codes]])))
    assert two_state_odds(odds, 0.1, 10, codes, spans) == pytest.approx([expected], abs=1e-10)


@quick
@given(TINY, MODES)
def test_where_hits_begin_and_end(case, mode):
    expected = {state: np.zeros(len(case[1]) + 1) for state in "BE"}
    for path, share in possible_paths(problem_of(*case, mode)):
        for index, state in enumerate(path):
            if state in expected:
                expected[state][sum(map(reference.emits, path[:index]))] += share
    found = hit_boundaries(case[0].nodes(mode), *whole(case[1]))
    assert np.array([found.begins, found.ends]) == pytest.approx(np.array([*expected.values()]), abs=1e-12)


@quick
@given(cases(11, 3) | cases(3, 6), MODES)
def test_the_alignment_has_the_greatest_expected_accuracy(case, mode):
    problem = problem_of(*case, mode, multihit=False)
    found, table = possible_paths(problem), reference.posteriors(problem)
    best = max(sum(map(Counter.__getitem__, table, filter(reference.emits, path))) for path, _ in found)
    aligned = align_hits(case[0].nodes(mode), *whole(case[1]))
    flanks = np.where((aligned.paths != 0).cumsum() > 0, "C", "N")
    states = [f"M{k}" if k > 0 else f"I{-k}" if k else flank for k, flank in zip(aligned.paths, flanks, strict=True)]
    assert aligned.confidence == pytest.approx(list(map(Counter.__getitem__, table, states)), abs=1e-6)
    assert aligned.confidence.sum() == pytest.approx(best, abs=1e-5)
    assert states in [list(filter(reference.emits, path)) for path, _ in found]


@quick
@given(st.integers(1, 12), SEEDS, MODES)
def test_paths_are_spelt_as_rows_of_a2m(size, seed, mode):
    texts = [noise(1 + 4 * index, seed + index, ha.DNA).lower() + "G" for index in range(5)]
    targets = Targets.of(texts, ha.DNA)
    paths = align_hits(awkward_profile(size, seed, 0).nodes(mode), targets.codes, targets.spans).paths
    digits = np.frombuffer(targets.letters.upper(), np.uint8).copy()  # any marks do, so long as they move in step
    arguments = targets.letters, targets.spans, paths, digits, size
    whole_rows, marks, extents = a2m_rows(*arguments, trim=False, pad=True)
    trimmed, bare = (a2m_rows(*arguments, trim=True, pad=pad)[0] for pad in (True, False))
    for index, (text, path) in enumerate(zip(texts, np.split(paths, targets.bounds[1:-1]), strict=True)):
        first, last = np.flatnonzero(path)[[0, -1]]
        assert whole_rows[index] == reference.a2m_row(text, path.tolist(), size)
        assert marks[index] == whole_rows[index].upper().replace("-", ".")
        assert trimmed[index] == reference.a2m_row(text[first : last + 1], path[first : last + 1].tolist(), size)
        assert bare[index] == trimmed[index].strip("-")
        assert extents[:, index].tolist() == [first, last + 1, path[first] - 1, path[last]]


@pytest.mark.parametrize("mode", ["local", "glocal"])
def test_random_paths_begin_and_end_as_often_as_they_should(mode):
    nodes, (codes, spans) = awkward_profile(20, 1).nodes(mode), whole(noise(30, 1, ha.DNA))
    expected, n = hit_boundaries(nodes, codes, spans), 20_000
    hits = sample_paths(nodes, codes, 30, n, np.zeros((21, 24))).hits
    for places, shares in ((hits[:, 1], expected.begins), (hits[:, 2], expected.ends)):
        assert np.bincount(places, minlength=31) / n == pytest.approx(shares, abs=4.5 * (shares.max() / n) ** 0.5)


def test_sampled_excess_is_the_mean_over_each_hits_states():
    profile, sequence = awkward_profile(3, 2), "ACGT"
    (codes, _), expected = whole(sequence), np.zeros(4)
    for path, share in possible_paths(problem_of(profile, sequence)):
        position, nodes = 0, []
        for state in path:
            position, nodes = position + reference.emits(state), nodes + [int(state[1:] or 0)] * (state[0] in "MI")
            if state == "E":
                later = slice(position - len(nodes) + 1, position)
                expected[later] += share * profile.excess_odds[nodes].mean(0)[codes[later]]
                nodes = []
    found = sample_paths(profile.nodes("local"), codes, 4, 40_000, profile.excess_odds).excess
    assert abs(expected).max() > 0.02
    assert found == pytest.approx(expected, abs=0.003)


@quick
@given(st.integers(2, 30), SEEDS)
def test_clusters_of_sampled_hits(size, seed):
    nodes, (codes, _) = awkward_profile(size, seed).nodes("local"), whole(noise(25, seed, ha.DNA))
    hits = sample_paths(nodes, codes, 25, 20, np.zeros((size + 1, 24))).hits
    found = clusters_of(hits, 0.6, 2, 0.3)
    assert sorted(map(tuple, found.tolist())) == sorted(reference.clusters(hits.tolist(), 0.6, 2, 0.3))


@quick
@given(cases(10, 3) | cases(3, 5))
def test_expected_counts(case):
    profile, sequence = case
    matches, links = np.zeros_like(profile.matches), Counter()
    for path, share in possible_paths(problem_of(*case, "glocal", multihit=False)):
        for letter, state in zip(sequence, filter(reference.emits, path), strict=True):
            if state[0] == "M":
                matches[int(state[1:]) - 1, "ACGT".index(letter)] += share
        hit = path[path.index("B") + 1 : path.index("E")]
        for source, target in pairwise(["M0", *(f"D{k}" for k in range(1, int(hit[0][1:]))), *hit]):
            links[int(source[1:]), source[0] + target[0]] += share
    silent = profile.transitions[0, 2] * profile.transitions[1:-1, 6].prod()
    for node in range(len(profile)):
        links[node, "DD" if node else "MD"] += silent / (1 - silent)
    tables, _ = expected_tables(profile, Targets.of(sequence, ha.DNA))
    expected = [links[key] for key in product(range(len(profile)), reference.LINKS)]
    assert tables.matches == pytest.approx(matches, abs=1e-12)
    assert tables.transitions[:-1].ravel() == pytest.approx(expected, abs=1e-12)


def test_baum_welch_without_a_prior_never_lowers_the_score():
    sequences = [noise(5 + seed % 4, seed, ha.DNA) for seed in range(8)]
    history = refine(awkward_profile(4, 0), sequences, pseudocount=0, tol=0, max_iter=12).scores
    assert np.diff(history).min() > -1e-9
    assert history[-1] > history[0] + 5


@settings(max_examples=15)
@given(cases(5, 8), MODES, st.booleans())
def test_the_ordinary_model_gives_the_same_scores(case, mode, multihit):
    (profile, sequence), n = case, len(case[1])
    assume((score := profile.score(sequence, mode, multihit=multihit)) > -math.inf)
    spec, null = profile.spec(n, mode, multihit=multihit), n * math.log(n / (n + 1) / 4) - math.log(n + 1)
    assert (ha.log_likelihood(spec, sequence) - null) / math.log(2) == pytest.approx(score, abs=1e-9)
    best = profile.viterbi(sequence, mode, multihit=multihit).score
    assert (ha.viterbi(spec, sequence).log_probability - null) / math.log(2) == pytest.approx(best, abs=1e-9)


def test_a_glocal_hit_that_falls_far_behind_is_still_aligned():
    profile = family(40)
    costly = replace(
        profile,
        transitions=np.where(
            profile.transitions == 0.4, 1e-200, np.where(profile.transitions == 0.6, 1.0, profile.transitions)
        ),
    )
    nodes, (codes, spans) = costly.nodes("glocal"), whole(profile.consensus[:15], ha.PROTEIN)
    expected = forward(nodes, nodes.sum_semiring, codes, spans, multihit=False)
    assert expected[0] < -1000
    assert align_hits(nodes, codes, spans).totals == pytest.approx(expected, abs=1e-9)


def test_a_later_better_hit_survives_one_that_outruns_float64():
    profile = family(600)
    good, better = member(profile), profile.consensus
    alone = profile.score(better, multihit=False)
    assert 1100 < profile.score(good, multihit=False) < alone - 100
    assert profile.score(good + better, multihit=False) == pytest.approx(alone, abs=5)
    assert (align_hits(profile.nodes("local"), *whole(good + better, ha.PROTEIN)).paths[600:] > 0).all()
