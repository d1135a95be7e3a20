"""Plain Markov chains, against the reference's sums over words."""

import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import hmmadapters as ha
from hmmadapters.models.markov import MarkovChain
from hmmreference import markov as twin

LETTERS = {"A": 0, "C": 1, "G": 2, "T": 3, "R": (0, 2), "N": (0, 1, 2, 3)}
TEXTS = st.lists(st.text("ACGTACGTACGTRN", min_size=1, max_size=12), min_size=1, max_size=4)
WEATHER = MarkovChain([[0.9, 0.1], [0.5, 0.5]], [1, 0], alphabet=["sun", "rain"])


@st.composite
def parameters(draw, sizes=(1, 2, 3), orders=(1, 0, 2, 3), has_ends=(False, True)):
    """Transitions, start and ends, with exact zeros."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    size, order, has_end, zeros = (draw(st.sampled_from(each)) for each in (sizes, orders, has_ends, (0, 0.5)))

    def rows(*shape):
        weights = rng.uniform(0.1, 1, shape)
        weights *= (rng.random(shape) >= zeros) | (weights == weights.max(-1, keepdims=True))
        return weights / weights.sum(-1, keepdims=True)

    steps, n_first = rows(*[size] * order, size + has_end), draw(st.integers(1, max(order, 1)))
    return steps[..., :size], rows(size**n_first).reshape([size] * n_first), steps[..., -1] if has_end else None


def several(texts):
    """A list of single letters would be one sequence."""
    return [text.encode() for text in texts]


def observed(text):
    return [LETTERS[letter] for letter in text]


@given(parameters([4]), TEXTS)
def test_scores(given, texts):
    chain = MarkovChain(*given, alphabet=ha.DNA)
    expected = [twin.probability(*given, observed(text)) for text in texts]
    scores = np.exp(chain.log_likelihood(several(texts)))
    assert_allclose(scores, expected, rtol=1e-10)


@settings(max_examples=30)
@given(parameters(orders=(0, 1, 2)), st.lists(st.integers(0, 2), min_size=1, max_size=9))
def test_the_spec_gives_the_same_probabilities(given, symbols):
    chain = MarkovChain(*given)
    sequence = [symbol % chain.n_symbols for symbol in symbols]
    assert_allclose(
        np.exp(ha.log_likelihood(chain.to_spec(), sequence)), twin.probability(*given, sequence), rtol=1e-10
    )


@settings(max_examples=40)
@given(parameters(), st.integers(0, 3))
def test_distributions_by_position_and_of_length(given, position):
    chain, (transitions, start, ends) = MarkovChain(*given), given
    assert_allclose(chain.distribution_at(position), twin.distribution_at(transitions, start, position), atol=1e-12)
    if ends is not None:
        expected = [twin.length_probability(*given, length) for length in range(position + 2)]
        assert_allclose(chain.length_distribution(position + 1), expected, atol=1e-12)


@given(parameters(orders=(1, 2, 3)), st.sampled_from([0, 1, 2, 5, 300]))
def test_n_steps(given, n):
    chain = MarkovChain(*given)
    power = np.linalg.matrix_power(twin.context_matrix(given[0]), n)
    expected = power.reshape(len(power), -1, chain.n_symbols).sum(1)
    assert_allclose(chain.n_step(n), expected.reshape(given[0].shape), atol=1e-12)


def test_very_many_steps_do_not_drift():
    assert_allclose(WEATHER.n_step(10**30), [[5 / 6, 1 / 6]] * 2, rtol=1e-12)


@given(parameters(orders=(1, 2, 3), has_ends=[False]))
def test_stationary_distributions_span_the_null_space(given):
    chain, matrix = MarkovChain(*given), twin.context_matrix(given[0])
    found = np.array([each.ravel() for each in chain.stationary_distributions()])
    assert_allclose(found @ matrix, found, atol=1e-12)
    assert_allclose(found.sum(1), 1, rtol=1e-12)
    assert np.linalg.matrix_rank(found) == len(matrix) - np.linalg.matrix_rank(matrix - np.eye(len(matrix)), 1e-10)
    if len(found) == 1:
        assert_array_equal(chain.stationary().ravel(), found[0])
    else:
        with pytest.raises(ha.UnsupportedModel, match="not unique"):
            chain.stationary()


def test_stationary_distributions_of_periodic_stiff_and_large_chains():
    assert_allclose(MarkovChain([[0, 1], [1, 0]]).stationary(), [0.5, 0.5], rtol=1e-12)
    assert_allclose(MarkovChain([[1, 1e-30], [3e-30, 1]]).stationary(), [0.75, 0.25], rtol=1e-12)
    large = MarkovChain(np.random.default_rng(0).dirichlet(np.ones(4), (4,) * 6))
    shares = large.stationary()
    assert_allclose((shares[..., None] * large.transitions).sum(0), shares, rtol=1e-8)


@given(TEXTS, st.integers(0, 2), st.sampled_from([0, 0.5]))
def test_fitting_counts_words(texts, order, pseudocount):
    weights = np.arange(1.0, len(texts) + 1)
    chain = MarkovChain.fit(several(texts), order, alphabet=ha.DNA, pseudocount=pseudocount, weights=weights)
    counts = twin.word_counts(list(map(observed, texts)), order + 1, weights)
    for context in itertools.product(range(4), repeat=order):
        row = np.array([counts[(*context, symbol)] + pseudocount for symbol in range(4)])
        assert_allclose(chain.transitions[context], row / row.sum() if row.any() else chain.transitions[context])
    assert_allclose(chain.transitions.sum(-1), 1, rtol=1e-12)


@given(st.lists(st.text("ab", min_size=1, max_size=4), min_size=1, max_size=6))
def test_a_chain_with_ends_and_a_long_memory_learns_its_data_by_heart(texts):
    chain = MarkovChain.fit(several(texts), 5, alphabet="ab", ends=True)
    assert_allclose(
        np.exp(chain.log_likelihood(several(texts))), [texts.count(text) / len(texts) for text in texts], rtol=1e-12
    )


def test_order_zero_with_ends():
    chain = MarkovChain.fit(["aab", "a", "abab"], 0, ends=True)
    assert_allclose([chain.ends, *chain.start], [3 / 8, 5 / 8, 3 / 8], rtol=1e-12)
    assert_allclose(chain.length_distribution(2), [0, 3 / 8, 15 / 64], rtol=1e-12)


def test_fitting_recovers_a_sampled_chain_across_the_pieces_of_a_long_sequence():
    truth = MarkovChain(np.random.default_rng(0).dirichlet(np.full(4, 5), (4, 4)), alphabet=ha.DNA)
    text = truth.sample(600_000, seed=0)
    fitted = MarkovChain.fit(text, 2)
    assert fitted.alphabet == ha.DNA and text == truth.sample(600_000, seed=0)
    assert_allclose(fitted.transitions, truth.transitions, rtol=0, atol=0.015)  # about 4 standard errors of a rare row
    assert truth.log_likelihood(text) == pytest.approx(ha.log_likelihood(truth.to_spec(), text), rel=1e-11)
    assert 0 < fitted.log_odds(truth, text) < 60  # half a chi-squared of 48 degrees of freedom
    assert pickle.loads(pickle.dumps(fitted)).log_likelihood("ACGTN") == fitted.log_likelihood("ACGTN")


def test_sampled_lengths_follow_their_distribution():
    chain, rng = MarkovChain([[0.5, 0.3], [0.1, 0.4]], [0.9, 0.1], [0.2, 0.5]), np.random.default_rng(0)
    seen = np.bincount([min(len(chain.sample(seed=rng)), 6) for _ in range(1000)])[1:]
    expected = 1000 * chain.length_distribution(5)[1:]
    expected = np.append(expected, 1000 - expected.sum())
    assert ((seen - expected) ** 2 / expected).sum() < 20.5  # chi-squared, 5 degrees of freedom, p = 0.001


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MarkovChain([[0.5, 0.5]]), "shape"),
        (lambda: MarkovChain([[1, 0], [0.5, 0.4]], alphabet="HT"), "out of 'T' sum to 0.9"),
        (lambda: MarkovChain([[2, -1], [1, 0]], alphabet="HT"), "makes 'HT' is -1"),
        (lambda: MarkovChain(np.eye(2), [1, 0, 0]), "start has shape"),
        (lambda: MarkovChain(np.eye(2), [1, 1]), "start probabilities sum to 2"),
        (lambda: MarkovChain(np.eye(2), ends=[0]), "ends have shape"),
        (lambda: MarkovChain(np.eye(2), alphabet="HT").stationary(), "not unique.* between 'H' and 'T'"),
        (lambda: MarkovChain([0.5], ends=0.5).stationary(), "end state"),
        (lambda: MarkovChain.fit("ACGT", 40), "limit"),
        (lambda: MarkovChain.fit("ACGT", pseudocount=-1), "pseudocount"),
        (lambda: MarkovChain.fit([]), "empty|no sequences"),
        (lambda: WEATHER.length_distribution(3), "end state"),
        (lambda: WEATHER.n_step(-1), "n must"),
        (lambda: WEATHER.log_odds(WEATHER, "rain"), "impossible under both"),
        (lambda: WEATHER.log_odds(MarkovChain(np.eye(2)), "sun"), "different symbols"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(ha.InputError, match=message):
        call()
