"""The decoding verbs against a list of every path: on plain models, drawn ones, and transitions that vary."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import binom, norm

import hmmadapters as ha
import hmmreference as reference
from hmmadapters.engine.varying import matrices
from hmmreference import drawn, hubs, paths
from hmmreference.copying import stay_or_jump
from hmmreference.logspace import log
from tests.engine.harness import small_blocks
from tests.graph.drawings import always, drawn_problems, rows
from tests.inference.oracle import close_to, impossible_at, spec_of
from tests.strategies import long_problems, model_u, problems

SPAN_LENGTHS = st.sampled_from([3, 1000, 1])
VERBS = [ha.viterbi, ha.posteriors, ha.posterior_decode, ha.sample_paths, ha.most_accurate_path, ha.segment_posteriors]
VERBS.append(lambda *arguments, **options: ha.best_paths(*arguments, 3, **options))
N_DRAWS = 1000


def key(result):
    return tuple(result.path.tolist())


def assert_frequencies(counts, probabilities, n):
    """Each count lies within its binomial's quantiles of 1e-9: about 6 standard deviations."""
    probabilities = np.clip(probabilities, 0, 1)
    assert (
        np.minimum(binom.cdf(counts, n, probabilities), binom.sf(np.subtract(counts, 1), n, probabilities)).min() > 1e-9
    )


def assert_decodes(spec, sequence, logs, k, best_logs=None, **options):
    """`logs` has every possible path. `best_logs` scores each by its best route, where that differs."""
    if not logs:
        assert ha.log_likelihood(spec, sequence, **options) == -math.inf
        for verb in VERBS:
            with pytest.raises(ha.ImpossibleSequence):
                verb(spec, sequence, **options)
        return
    best_logs, posteriors, n_states = best_logs or logs, paths.path_posteriors(logs), len(spec.drawn_names)
    assert ha.log_likelihood(spec, sequence, **options) == close_to(np.logaddexp.reduce(list(logs.values())))
    marginals = sum(probability * np.eye(n_states)[list(path)] for path, probability in posteriors.items())
    assert_allclose(ha.posteriors(spec, sequence, **options), marginals, rtol=0, atol=1e-9)
    chosen = ha.posterior_decode(spec, sequence, **options).path
    assert_allclose(marginals[range(len(chosen)), chosen], marginals.max(1), rtol=0, atol=1e-9)

    ranked, scores = ha.best_paths(spec, sequence, k, **options), sorted(best_logs.values(), reverse=True)
    assert len(set(map(key, ranked))) == len(ranked)
    assert [each.log_probability for each in ranked] == close_to(scores[:k])
    assert [best_logs[key(each)] for each in ranked] == close_to(scores[:k])
    assert best_logs[key(ha.viterbi(spec, sequence, **options))] == close_to(scores[0])

    counts = Counter(map(key, ha.sample_paths(spec, sequence, N_DRAWS, seed=0, **options)))
    assert counts.keys() <= logs.keys()
    assert_frequencies([counts[path] for path in logs], list(posteriors.values()), N_DRAWS)

    for by_label, names in enumerate([spec.drawn_names, spec.named.labels]):
        named = defaultdict(float)
        for path, probability in posteriors.items():
            named[tuple(names[state] for state in path)] += probability
        accuracies = paths.expected_accuracies(named)
        found = ha.most_accurate_path(spec, sequence, by_label=by_label, **options)
        assert key(found) in logs
        shares = [found.expected_accuracy, accuracies[tuple(names[state] for state in found.path)]]
        assert_allclose(shares, max(accuracies.values()), rtol=0, atol=1e-9)

    every = [(label, *ends) for label in spec.named.labels[-2:] for ends in combinations(range(len(sequence) + 1), 2)]
    for segments in (None, every):
        found = ha.segment_posteriors(spec, sequence, segments, **options)
        assert [each[:3] for each in found] == (segments or ha.viterbi(spec, sequence, **options).segments)
        members = {label: {at for at in range(n_states) if spec.named.labels[at] == label} for label, *_ in found}
        expected = [paths.segment_posterior(posteriors, members[each.label], *each[1:3]) for each in found]
        assert_allclose([each[3:] for each in found], expected, rtol=0, atol=1e-9)


@settings(max_examples=80)
@given(st.data(), problems(max_length=4, order=st.integers(0, 1)), st.integers(1, 20), SPAN_LENGTHS)
def test_plain_models_with_labels_and_varying_transitions(data, problem, k, block_length):
    chain, length, emitted = problem.chain, len(problem.observations), problem.log_emissions
    spec, options = spec_of(problem, labels="abac"[: chain.n_states]), {}
    if data.draw(st.booleans()):
        options["labels"] = data.draw(st.lists(st.sampled_from("???a"), min_size=length, max_size=length))
        emitted = np.where(
            [[each in ("?", label) for label in spec.labels] for each in options["labels"]], emitted, -np.inf
        )
    steps = None
    if chain.n_states < 4 and data.draw(st.booleans()):
        weights = rows(np.random.default_rng(k), (length - 1, chain.n_states, chain.n_states)) ** data.draw(
            st.sampled_from([1, 150])
        )
        options["transitions"] = steps = weights / weights.sum(2, keepdims=True) * spec.row_totals[:, None]
    with small_blocks(block_length), mock.patch.object(matrices, "MIN_CELLS", data.draw(st.sampled_from([0, 999]))):
        assert_decodes(spec, problem.observations, paths.path_logs(chain, emitted, steps), k, **options)


def assert_decodes_as_drawn(spec, graph, sequence, k):
    routes = defaultdict(list)
    for tour in drawn.all_tours(graph, sequence):
        routes[tuple(map(spec.drawn_names.index, tour.path))].append(tour.probability)
    logs, best_logs = ({path: math.log(merge(each)) for path, each in routes.items()} for merge in (sum, max))
    assert_decodes(spec, sequence, logs, k, best_logs)


@settings(max_examples=60)
@given(drawn_problems(), st.integers(1, 20), st.sampled_from([3, 1000]))
def test_drawn_models(problem, k, block_length):
    with small_blocks(block_length):
        assert_decodes_as_drawn(*problem, k)


@settings(max_examples=60)
@given(st.data(), st.sampled_from([1, 300]), st.integers(1, 20), SPAN_LENGTHS)
def test_models_with_hubs(data, spread, k, block_length):
    """Emissions that lie far apart take the wide numbers."""
    rng, names = np.random.default_rng(data.draw(st.integers(0, 999))), ["a", "b", "c", "h", "i", "j"]
    weights = np.vstack(
        [rng.dirichlet(np.ones(6), 3), np.triu(rng.random((3, 6)), 4) + np.array([1, 0.5, 0.2, 0, 0, 0])]
    )
    builder = ha.ModelBuilder().edge("begin", "a", 0.5).edge("begin", "b", 0.5)
    for name, mean, row in zip(names, [0, 1, 2, None, None, None], weights, strict=True):
        to = {target: each / row.sum() for target, each in zip(names, row, strict=True) if each}
        builder.silent(name, to=to) if mean is None else builder.state(name, {"mean": mean, "variance": 1}, to=to)
    values, logs = rng.normal(1, spread, 4), log(weights / weights.sum(1, keepdims=True))
    emitted = norm.logpdf(values[:, None], [0, 1, 2])
    sums, best = (
        paths.path_logs(reference.Chain([0.5, 0.5, 0], np.exp(hubs.log_routes(logs, 3, each)[:3, :3])), emitted)
        for each in (np.logaddexp, np.maximum)
    )
    with always(), small_blocks(block_length):
        spec = builder.spec()
        assert spec.transition_model.n_hubs == 3
        assert_decodes(spec, values, sums, k, best)


def self_following():
    """Each state may follow itself through the hub, so a run divides into visits in many ways."""
    tables, lengths = {"A": np.array([0.7, 0.3]), "B": np.array([0.2, 0.8])}, [0.2, 0.5, 0.3]
    builder = ha.ModelBuilder("xy").state("A", tables["A"], duration=ha.Empirical(lengths))
    builder.state("B", tables["B"], duration=ha.NegativeBinomial(2, 3.0)).silent("hub")
    edges = {("begin", "hub"): 1, ("hub", "A"): 0.6, ("hub", "B"): 0.4, ("A", "hub"): 1, ("B", "hub"): 1}
    for edge, probability in edges.items():
        builder.edge(*edge, probability)
    durations = {"A": drawn.Empirical(lengths), "B": drawn.NegativeBinomial(2, 3.0)}
    return builder.spec(), drawn.Graph({name: drawn.State(tables[name], 1, durations[name]) for name in "AB"}, edges)


@settings(max_examples=15)
@given(st.lists(st.integers(0, 1), min_size=4, max_size=7), st.integers(2, 70), SPAN_LENGTHS)
def test_visits_that_make_one_drawn_path_count_once(sequence, k, block_length):
    with small_blocks(block_length):
        assert_decodes_as_drawn(*self_following(), sequence, k)


def test_countless_divisions_into_visits_do_not_crowd_out_other_paths():
    spec, sequences = self_following()[0], ["x" * 300, "y", "xyyx"]
    for sequence, ranked in zip(sequences, ha.best_paths(spec, sequences, 5), strict=True):
        assert len(set(map(key, ranked))) == min(5, 2 ** len(sequence))
        assert ranked[0].log_probability == close_to(ha.viterbi(spec, sequence).log_probability)
        for each in ranked:
            assert each.log_probability == close_to(ha.viterbi(spec, sequence, labels=each).log_probability)


def assert_agrees_at_length(problem):
    """Too long to list the paths: a segment's chance is a ratio of likelihoods, with and without its label."""
    spec, chain, sequence, emitted = spec_of(problem), problem.chain, problem.observations, problem.log_emissions
    ranked, scores = ha.best_paths(spec, sequence, 12), paths.best_logs(chain, emitted, 12).tolist()
    assert len(set(map(key, ranked))) == len(scores) and [each.log_probability for each in ranked] == close_to(scores)
    assert [reference.path_log_probability(chain, emitted, each.path) for each in ranked] == close_to(scores)

    marginals, total = reference.posteriors(chain, emitted), reference.log_likelihood(chain, emitted)
    samples = np.array([each.path for each in ha.sample_paths(spec, sequence, 200, seed=1)])
    assert_frequencies((samples[..., None] == np.arange(chain.n_states)).sum(0), marginals, 200)
    assert chain.transitions[samples[:, :-1], samples[:, 1:]].all()

    permits = reference.Chain(chain.start > 0, chain.transitions > 0, None if chain.ends is None else chain.ends > 0)
    gains, found = np.where(emitted > -np.inf, marginals, -np.inf), ha.most_accurate_path(spec, sequence)
    sums = [found.expected_accuracy * len(sequence), reference.path_log_probability(permits, gains, found.path)]
    assert_allclose(sums, reference.viterbi(permits, gains).log_probability, rtol=1e-8)

    for label, start, end, mean, throughout, _ in ha.segment_posteriors(spec, sequence)[:2]:
        kept = emitted.copy()
        kept[start:end, np.arange(chain.n_states) != int(label)] = -np.inf
        expected = marginals[start:end, int(label)].mean(), math.exp(reference.log_likelihood(chain, kept) - total)
        assert_allclose([mean, throughout], expected, rtol=0, atol=1e-8)


@settings(max_examples=6)
@given(long_problems(), st.sampled_from([200, 5000]))
def test_a_state_that_falls_beyond_underflow_and_then_wins(problem, block_length):
    with small_blocks(block_length):
        assert_agrees_at_length(problem)


@settings(max_examples=25)
@given(problems(st.sampled_from([2, 4, 11]), max_length=60), st.booleans())
def test_longer_sequences_and_more_states(problem, leaping):
    if impossible_at(problem.chain, problem.log_emissions) is None:
        with small_blocks(17, leaping and problem.chain.n_states == 2):
            assert_agrees_at_length(problem)


def test_varying_transitions_beyond_underflow_as_matrices_or_edges():
    problem = model_u(400)
    spec, sequence = spec_of(problem), problem.observations
    for step in (spec.transitions, spec.edges.probabilities):
        steps = np.broadcast_to(step, (len(sequence) - 1, *step.shape))
        found = ha.posteriors(spec, sequence, transitions=steps)
        assert found.log_likelihood == close_to(reference.log_likelihood(problem.chain, problem.log_emissions))
        assert_allclose(found, reference.posteriors(problem.chain, problem.log_emissions), rtol=0, atol=1e-9)


@settings(max_examples=30)
@given(problems(st.sampled_from([3, 4, 11]), max_length=900), st.sampled_from([7, 1000]), st.booleans())
def test_the_shortcut_agrees_with_the_general_route(problem, block_length, by_edge):
    """That route is checked above. Rescaling needs a long sequence."""
    spec, sequence = spec_of(problem), problem.observations
    weights = spec.transitions * np.random.default_rng(0).uniform(0.2, 1, (len(sequence) - 1, *spec.transitions.shape))
    totals = weights.sum(2, keepdims=True)
    steps = weights / np.where(totals > 0, totals, 1) * spec.row_totals[:, None]
    given = {"transitions": steps[:, spec.edges.sources, spec.edges.targets] if by_edge else steps}

    def results():
        if (score := ha.log_likelihood(spec, sequence, **given)) == -math.inf:
            return [score]
        parse, accurate = ha.viterbi(spec, sequence, **given), ha.most_accurate_path(spec, sequence, **given)
        assert ha.log_likelihood(spec, sequence, labels=parse, **given) == close_to(parse.log_probability)
        assert ha.log_likelihood(spec, sequence, labels=accurate, **given) > -math.inf
        sampled, posteriors = ha.sample_paths(spec, sequence, seed=0, **given), ha.posteriors(spec, sequence, **given)
        scores = score - 1, parse.log_probability - 1  # away from zero, for a relative tolerance
        return [*scores, accurate.expected_accuracy, *sampled[0].path, *np.ravel(posteriors)]

    with small_blocks(block_length):
        with mock.patch.object(matrices, "MIN_CELLS", math.inf):
            expected = results()
        assert_allclose(results(), expected, rtol=1e-8, atol=1e-250)


@settings(max_examples=40)
@given(st.integers(0, 999), st.sampled_from([1, 300]), st.sampled_from([1, 2, 9]))
def test_stay_or_jump(seed, spread, block_length):
    rng = np.random.default_rng(seed)
    (start, targets), rates = rows(rng, (2, 3)), rng.choice([0, 1e-120, 0.3, 2, 600], 3)
    emitted = np.where(rng.random((4, 3)) < 0.15, -np.inf, rng.normal(0, spread, (4, 3)))
    spec = ha.ModelSpec(start, ha.StayOrJump(targets, rates), labels="aba")
    logs = paths.path_logs(reference.Chain(start, np.eye(3)), emitted, stay_or_jump(rates, targets)[0])
    with small_blocks(block_length):
        assert_decodes(spec, emitted, logs, 3)


def test_stay_or_jump_samples_and_finds_the_most_accurate_path_among_many_states():
    spec = ha.ModelSpec("stationary", ha.StayOrJump(3001, 0.1))
    emitted = np.full((6, 3001), -np.inf)
    emitted[:3, [7, 40]], emitted[2:, 3000] = (0.0, -1.0), 0.0
    paths = np.array([each.path for each in ha.sample_paths(spec, emitted, 2000, seed=0)])
    counts = (paths[:, :, None] == [7, 40, 3000]).sum(0)
    assert_frequencies(counts, np.asarray(ha.posteriors(spec, emitted))[:, [7, 40, 3000]], 2000)
    assert ha.most_accurate_path(spec, emitted).path.tolist() == [7, 7, 3000, 3000, 3000, 3000]


COIN = ha.ModelSpec([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], [[0.5, 0.5], [1, 0]], alphabet="HT", state_names="FL")


@pytest.mark.parametrize("varies", [False, True])
@pytest.mark.parametrize("block_length", [5, 1000])
def test_many_sequences_give_each_its_own_result_on_any_threads(block_length, varies):
    sequences = ["HHTH", "H", "HHHHHHHTHHHHH", "TH", "HHH"]
    steps = [np.random.default_rng(0).dirichlet([1, 1], (len(each) - 1, 2)) if varies else None for each in sequences]
    options = {"transitions": steps} if varies else {}

    def numbers(result):
        if isinstance(result, Sequence) and not isinstance(result, tuple):
            return np.hstack([numbers(each) for each in result])
        return np.ravel(result[1:] if isinstance(result, tuple) else getattr(result, "path", result))

    with small_blocks(block_length):
        for verb in VERBS:
            seed = {"seed": 3, "n": 9} if verb is ha.sample_paths else {}
            many = numbers(verb(COIN, sequences, threads=1, **seed, **options))
            assert_allclose(numbers(verb(COIN, sequences, threads=3, **seed, **options)), many, rtol=0, atol=0)
            if not seed:
                singly = [verb(COIN, each, transitions=step) for each, step in zip(sequences, steps, strict=True)]
                assert_allclose(many, numbers(singly), rtol=0, atol=1e-12)


@pytest.mark.parametrize("verb", VERBS)
def test_the_first_impossible_position_is_named(verb):
    stuck = [np.empty((0, 2, 2)), np.tile([0.0, 1.0], (7, 2, 1))]
    for options in ({"labels": [None, "????L???"]}, {"transitions": stuck}):
        with small_blocks(3), pytest.raises(ha.ImpossibleSequence, match=r"sequence 1 .* position 4$"):
            verb(COIN, ["H", "HHHHTHHH"], **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ha.best_paths(COIN, "HT", 0), "k must be a whole number"),
        (lambda: ha.best_paths(COIN, "HT", 10_001), "the limit is 10,000"),
        (lambda: ha.sample_paths(COIN, "H" * 10**5, 10**5), "the limit is 21,474"),
        (lambda: ha.segment_posteriors(COIN, "HT", [("F", 0, 3)]), "outside the sequence"),
        (lambda: ha.segment_posteriors(COIN, "HT", [("G", 0, 1)]), "no state or label 'G'"),
        (lambda: ha.segment_posteriors(COIN, "HT", ha.viterbi(COIN, "H")), "their path has 1 positions"),
        (lambda: ha.segment_posteriors(COIN, "HT", 4), "give a path"),
        (lambda: ha.viterbi(COIN, "HT", transitions=np.ones((2, 2, 2))), r"need \(1, 2, 2\)"),
        (lambda: ha.viterbi(COIN, "HT", transitions=[[[1, 0], [0.5, 0.4]]]), "out of 'L' after position 0 sum to 0.9"),
        (lambda: ha.viterbi(COIN, "HT", transitions=[[[1, 0], [-1, 2]]]), "'L' to 'F' after position 0 is -1"),
        (lambda: ha.viterbi(COIN, "HT", transitions=[[[1, 0], [np.nan, 1]]]), "position 0 is nan"),
        (lambda: ha.log_likelihood(COIN, "HT", transitions=[[[1, 0], [np.inf, 1]]]), "position 0 is inf"),
        (lambda: ha.viterbi(COIN, "HT", transitions="no"), "array of numbers"),
        (lambda: ha.viterbi(self_following()[0], "xy", transitions=np.ones((1, 2, 2))), "no duration"),
    ],
)
def test_bad_requests_are_explained(call, message):
    with pytest.raises(ha.InputError, match=message):
        call()
