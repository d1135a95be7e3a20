"""Training with labels, weights, priors and frozen parts, by EM and along best paths."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import hmmadapters as ha
import hmmreference as reference
from hmmadapters.emissions.symbols import SymbolEmissions
from hmmadapters.inference import patterns
from hmmadapters.spec.sequences import encode
from hmmreference.guided import Example, guided_step, n_free_parameters
from tests.inference import families
from tests.inference.oracle import assert_parameters_agree, close_to

PARTS = ("start", "transitions", "ends", "emissions")
METHODS = st.sampled_from(["baum-welch", "viterbi"])
COIN = ha.ModelSpec([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], [[0.5, 0.5], [0.9, 0.1]], alphabet="HT", state_names="FL")


@st.composite
def lessons(draw):
    """A model with zeros, sequences that it drew, labels that their paths obey, and the options of training."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_states, order, has_ends = draw(st.sampled_from([2, 3, 1, 9])), draw(st.integers(0, 1)), draw(st.booleans())
    zeros = draw(st.sampled_from([0, 0.4]))

    def rows(*shape):
        weights = rng.uniform(0.1, 1, shape)
        weights *= (rng.random(shape) >= zeros) | (weights == weights.max(-1, keepdims=True))
        return weights / weights.sum(-1, keepdims=True)

    ends = rng.uniform(0.1, 0.5, n_states) if has_ends else None
    transitions = rows(n_states, n_states) * (1 - ends[:, None] if has_ends else 1)
    spec = ha.ModelSpec(rows(n_states), transitions, rows(n_states, *[3] * (order + 1)), ends)
    examples = []
    for index in range(draw(st.integers(1, 3))):
        drawn = ha.sample(spec, draw(st.integers(1, 8)), seed=rng)
        allowed = rng.random((len(drawn.path), n_states)) < draw(st.sampled_from([1, 0, 0.5]))
        allowed[np.arange(len(drawn.path)), drawn.path] = True
        examples.append(Example(drawn.sequence.tolist(), allowed, draw(st.sampled_from([1, 2.5, 0][: 2 + index]))))
    shapes = {"start": n_states, "transitions": (n_states,) * 2, "ends": n_states}
    shapes["emissions"] = spec.emissions.probabilities.shape
    pseudocounts = {part: draw(st.sampled_from([0, 0.5, rng.uniform(0, 3, shapes[part])])) for part in PARTS}
    return spec, examples, {"pseudocount": pseudocounts, "frozen": draw(st.sets(st.sampled_from(PARTS), max_size=2))}


def labels_of(example):
    return None if example.allowed.all() else [set(np.flatnonzero(row).tolist()) for row in example.allowed]


def trained(lesson, **options):
    spec, examples, shared = lesson
    sequences, weights = [np.array(each.observations) for each in examples], [each.weight for each in examples]
    return ha.baum_welch(spec, sequences, labels=list(map(labels_of, examples)), weights=weights, **shared, **options)


@given(lessons(), METHODS)
def test_a_step_matches_the_reference(lesson, method):
    spec, examples, options = lesson
    chain, emissions = reference.Chain(spec.start, spec.transitions, spec.ends), spec.emissions.probabilities
    if method == "viterbi":
        logs = [
            np.where(each.allowed, reference.symbol_log_emissions(emissions, each.observations), -np.inf)
            for each in examples
        ]
        paths = [ha.viterbi(spec.replace(emissions=None), each).path for each in logs]  # ties go the engine's way
        for path, each in zip(paths, logs, strict=True):
            best = reference.viterbi(chain, each).log_probability
            assert reference.path_log_probability(chain, each, path) == close_to(best)
        examples = [each._replace(path=path) for each, path in zip(examples, paths, strict=True)]
    expected = guided_step(chain, emissions, examples, options["pseudocount"], options["frozen"])
    fit = trained(lesson, method=method, max_iter=1)
    assert_parameters_agree(fit.model, expected)
    assert fit.objectives[0] == close_to(expected.objective)
    assert fit.n_parameters == n_free_parameters(chain, emissions, options["frozen"])
    assert not fit.model.frozen


@settings(max_examples=50)
@given(lessons(), METHODS)
def test_training_never_lowers_its_objective(lesson, method):
    objectives = trained(lesson, method=method, max_iter=6, tol=0).objectives
    assert len(objectives) == 7 and np.diff(objectives).min() > -1e-9


@pytest.mark.parametrize("kind", families.KINDS)
@pytest.mark.parametrize("method", ["baum-welch", "viterbi"])
def test_numeric_training_with_ties_gaps_labels_and_a_prior_never_falls(kind, method):
    spec, values = families.example(kind, gaps=0.2, ties=[0, 1, 0])
    fit = ha.baum_welch(
        spec,
        [values, values[:9]],
        labels=[None, [(1, 2, 5)]],
        weights=[1, 3],
        method=method,
        pseudocount=2,
        max_iter=15,
    )
    assert np.diff(fit.objectives).min() > -1e-8 and fit.model.emissions.ties == (0, 1, 0)


def test_the_stopping_rule_follows_the_objective_while_the_likelihood_falls():
    tosses = "HTHTTHHHHHHHHHTHTTHT"
    fit = ha.baum_welch(ha.baum_welch(COIN, tosses, max_iter=5).model, tosses, pseudocount=5, max_iter=1000)
    assert fit.log_likelihoods[1] < fit.log_likelihoods[0] and np.diff(fit.objectives).min() > 0
    assert fit.converged and np.diff(fit.objectives)[-1] < 1e-4 <= np.diff(fit.objectives)[-2]


def test_a_weight_is_a_number_of_copies():
    sequences, paths = ["HHT", "THTH", "TT"], ["LLF", "FFFL", "LF"]
    weighted, copied = ha.baum_welch(COIN, sequences, weights=[2, 1, 0]), ha.baum_welch(COIN, ["HHT", "HHT", "THTH"])
    assert weighted.log_likelihoods == close_to(copied.log_likelihoods) and weighted.bic == close_to(copied.bic)
    counted = ha.estimate(COIN, sequences, paths, weights=[2, 1, 0])
    assert_allclose(counted.transitions, [[2 / 3, 1 / 3], [0.5, 0.5]], rtol=1e-12)


def test_a_sequence_without_weight_may_be_impossible_and_the_others_keep_their_numbers():
    heads = COIN.replace(emissions=[[1, 0], [1, 0]])
    assert ha.baum_welch(heads, ["T", "HH"], weights=[0, 1]).log_likelihood == close_to(0)
    with pytest.raises(ha.ImpossibleSequence, match="sequence 2 ") as caught:
        ha.baum_welch(heads, ["T", "H", "HT"], weights=[0, 1, 1])
    assert caught.value.sequence == 2


def test_a_few_labels_settle_which_state_is_which():
    drawn = [ha.sample(COIN, length, seed=length) for length in (40_000, 300)]
    blank = COIN.replace(transitions=[[0.8, 0.2], [0.2, 0.8]], emissions=[[0.5, 0.5]] * 2)
    fit = ha.baum_welch(blank, [each.sequence for each in drawn], labels=[None, drawn[1]], max_iter=500)
    assert_allclose(fit.model.emissions.probabilities, COIN.emissions.probabilities, rtol=0, atol=0.04)
    assert_allclose(fit.model.transitions, COIN.transitions, rtol=0, atol=0.04)


def test_paths_are_in_drawn_states():
    steps = [[0.5, 0.5, 0], [0, 0.5, 0.5], [0.5, 0, 0.5]]
    spec = ha.ModelSpec([1, 0, 0], steps, [[0.5, 0.5]] * 3, alphabet="HT", part_of="FLL")
    counted = ha.estimate(spec, "HHTTH", "FFLLF")
    assert_allclose(counted.transitions, [[0.5, 0.5, 0], [0, 0, 1], [1, 0, 0]], atol=1e-12)
    assert_allclose(counted.emissions.probabilities, [[1, 0], [0, 1], [0, 1]], atol=1e-12)
    assert np.diff(ha.baum_welch(spec, "HHTTHTTTH", method="viterbi").objectives).min() > -1e-12
    with pytest.raises(ha.InvalidSequence, match="position 2 the path is in 'F'"):
        ha.estimate(spec, "HTH", "FLF")


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_counting_by_pattern_changes_nothing(gaps, monkeypatch):
    spec, values = families.example("bernoulli", n_features=3, length=2000, gaps=gaps)
    options = {"labels": [[(1, 5, 50)], None], "weights": [1, 2], "max_iter": 2}
    plain = ha.baum_welch(spec, [values[:900], values[900:]], **options)
    monkeypatch.setattr(patterns, "_MIN_POSITIONS", 0)
    assert patterns.Patterns.of(spec, encode(values, spec.emissions))
    quick = ha.baum_welch(spec, [values[:900], values[900:]], **options)
    assert quick.log_likelihoods == close_to(plain.log_likelihoods)
    assert_allclose(quick.model.emissions.probabilities, plain.model.emissions.probabilities, rtol=1e-10)


@pytest.mark.parametrize(
    ("kind", "covariance", "n_emitting"),
    [("diagonal", "tied", 6 + 3), ("diagonal", None, 12), ("full", None, 15), ("poisson", None, 6)],
)
def test_criteria_match_hmmlearns(kind, covariance, n_emitting):
    spec, values = families.example(kind)
    values = values.astype(int) if kind == "poisson" else values
    model = ha.to_hmmlearn(spec)
    if covariance:
        model.covariance_type = covariance
        model.covars_ = np.eye(2)
    fit = ha.baum_welch(model if covariance else spec, values, max_iter=0)
    assert fit.n_parameters == 2 + 6 + n_emitting
    assert (fit.aic, fit.bic) == close_to((model.aic(values), model.bic(values)))
    assert pickle.loads(pickle.dumps(fit)).bic == fit.bic


@pytest.mark.parametrize(
    ("emissions", "expected"),
    [
        (SymbolEmissions([[0.5, 0.5]] * 2, ties=[0, 0]), 1),
        (ha.BernoulliEmissions([[0.5], [1]]), 1),
        (ha.PoissonEmissions([0, 2]), 1),
        (ha.GaussianMixtureEmissions([[1, 0], [0.5, 0.5]], [[0, 1]] * 2, [[1, 1]] * 2), 1 + 3 * 2),
    ],
)
def test_ties_and_zeros_are_not_free(emissions, expected):
    spec = ha.ModelSpec(COIN.start, COIN.transitions, emissions, frozen="start")
    assert ha.baum_welch(spec, [0, 1, 1], frozen="transitions", max_iter=1).n_parameters == expected


def test_viterbi_training_reports_the_whole_likelihood_too():
    fit = ha.baum_welch(COIN, "HTHTTHHHHHHHHHHHHTHTTHT", method="viterbi")
    assert (
        fit.log_likelihoods[-1]
        < fit.log_likelihood
        == close_to(ha.log_likelihood(fit.model, "HTHTTHHHHHHHHHHHHTHTTHT"))
    )


def test_progress_goes_to_standard_error(capsys):
    shown, quiet = (ha.baum_welch(COIN, "HTHH", max_iter=3, tol=0, progress=each) for each in (True, False))
    assert_array_equal(shown.objectives, quiet.objectives)
    out, err = capsys.readouterr()
    assert not out and err.count("3/3") == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1]}, "each of 2 sequences"),
        ({"weights": [1, np.nan]}, "weight of sequence 1"),
        ({"weights": [0, 0]}, "all 0"),
        ({"weights": "ab"}, "must be numbers"),
        ({"method": "gibbs"}, "method"),
        ({"frozen": ["emission"]}, "cannot freeze"),
        ({"pseudocount": [1, 2]}, "by part"),
        ({"pseudocount": {"edges": 1}}, "no part 'edges'"),
        ({"pseudocount": {"start": [1, 2, 3]}}, r"shape \(3,\)"),
        ({"pseudocount": {"start": [1, -1]}}, "at least 0"),
        ({"labels": ["FF", "X"]}, "sequence 1"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ha.InputError, match=message):
        ha.baum_welch(COIN, ["HT", "H"], **options)


def test_priors_that_cannot_apply_are_refused():
    with pytest.raises(ha.InputError, match="needs symbols"):
        ha.baum_welch(families.sticky(ha.PoissonEmissions([1, 2])), [1], pseudocount={"emissions": 1})
    tied = families.sticky(SymbolEmissions([[0.5, 0.5]] * 2, ties=[0, 0]))
    with pytest.raises(ha.InputError, match="tied"):
        ha.baum_welch(tied, [1], pseudocount={"emissions": [[1, 1], [2, 2]]})
