"""The numeric families against their twins, and the laws that sampling and training obey."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import hmmadapters as ha
import hmmreference as reference
from hmmadapters.emissions import densities
from hmmadapters.engine.chain import blocks
from hmmadapters.inference.inputs import log_emissions
from hmmadapters.spec.sequences import encode
from tests.inference.families import KINDS, TWINS, example, problems, sticky, with_gaps

each_kind = pytest.mark.parametrize("kind", KINDS)
GAUSSIAN_KINDS = KINDS[:4]


def twin_step(spec, values):
    """The twin's log emissions, posteriors and new parameters."""
    (evaluate, update), parameters = TWINS[spec.emissions.name], spec.emissions.parameters.values()
    logs = evaluate(*parameters, values)
    posteriors = reference.posteriors(reference.Chain(spec.start, spec.transitions), logs)
    return logs, posteriors, update(*parameters, values, posteriors)


def trained(spec, values, max_iter=1, **options):
    return ha.baum_welch(spec, values, max_iter=max_iter, tol=0, **options).model.emissions


def assert_same(family, expected, **tolerances):
    for found, wanted in zip(family.parameters.values(), expected, strict=True):
        assert_allclose(found, wanted, **tolerances, equal_nan=False)


def normals(kind, means, variances, **options):
    """One of the Gaussian kinds, with uncorrelated features and, in a mixture, two equal components."""
    means, spreads = np.array(means, float), np.array(variances, float)
    spreads = spreads[..., None] * np.eye(means.shape[1]) if "full" in kind else spreads
    if "mixture" not in kind:
        return ha.GaussianEmissions(means, spreads, **options)
    doubled = (np.stack([each, each], 1) for each in (means, spreads))
    return ha.GaussianMixtureEmissions(np.full((len(means), 2), 0.5), *doubled, **options)


def variances(family):
    return family.covariances.diagonal(axis1=-2, axis2=-1) if family.is_full else family.covariances


@each_kind
@settings(max_examples=settings().max_examples // 4)
@given(data=st.data())
def test_against_the_twin(kind, data):
    spec, values = data.draw(problems(kind))
    logs, posteriors, expected = twin_step(spec, values)
    assert_allclose(log_emissions(spec, encode(values, spec.emissions)), logs, rtol=1e-11, atol=1e-11)
    assert_allclose(ha.posteriors(spec, values), posteriors, rtol=0, atol=1e-9)
    family = trained(spec, values)
    for (name, found), wanted in zip(family.parameters.items(), expected, strict=True):
        # A posterior that underflows may be 0 on one side only, so only a state with some weight is compared.
        weights = posteriors.T @ ~np.isnan(values)
        compared = ((weights > 1e-100) | np.isnan(values).all(0)).all(1)
        if "mixture" in kind and name != "weights":
            compared = compared[:, None] & ((expected[0] > 1e-100) | (spec.emissions.weights == 0))
        floor = 2 * family.min_variance.max() if name == "covariances" else 0  # the twin has none
        assert_allclose(found[compared], wanted[compared], rtol=1e-8, atol=1e-9 + floor, equal_nan=False)


@each_kind
@settings(max_examples=settings().max_examples // 5)
@given(data=st.data())
def test_training_never_lowers_the_likelihood(kind, data):
    history = ha.baum_welch(*data.draw(problems(kind)), max_iter=6, tol=0).log_likelihoods
    # A matrix at the floor has a condition number up to 1e10, which shows in its determinant.
    assert np.isfinite(history).all() and np.diff(history).min() > (-1e-4 if "full" in kind else -1e-9)


@each_kind
def test_blocks_blocks_and_threads_change_nothing(kind, monkeypatch):
    spec, values = example(kind, length=900, gaps=0.1)
    assert_same(trained(spec, values), twin_step(spec, values)[2], rtol=1e-9, atol=1e-12)
    sequences = np.split(values, [600, 700, 890])
    whole = trained(spec, sequences)
    monkeypatch.setattr(blocks, "BLOCK_CELLS", 1)
    monkeypatch.setattr(densities, "_MIXTURE_CELLS", 500)
    alone, together = (trained(spec, sequences, threads=threads) for threads in (1, 3))
    assert_same(alone, whole.parameters.values(), rtol=1e-10, atol=1e-12)
    assert_same(together, alone.parameters.values(), rtol=0)


@each_kind
def test_a_mask_is_a_nan_and_a_pickle_is_the_model(kind):
    spec, values = example(kind, gaps=0.3)
    masked = np.ma.masked_array(np.nan_to_num(values, nan=-7), np.isnan(values))
    masked = masked if kind in GAUSSIAN_KINDS else masked.astype(np.int16)
    assert ha.log_likelihood(pickle.loads(pickle.dumps(spec)), masked) == ha.log_likelihood(spec, values)
    assert ha.log_likelihood(spec, np.full((4, 2), np.nan)) == pytest.approx(0, abs=1e-14)


@each_kind
def test_tied_states_are_trained_as_one(kind):
    spec, values = example(kind, n_states=4, gaps=0.2, ties=[0, 1, 0, 0])
    family, posteriors = spec.emissions, twin_step(spec, values)[1]
    pooled = np.stack([posteriors[:, [0, 2, 3]].sum(1), posteriors[:, 1]], 1)
    expected = TWINS[family.name][1](*(each[:2] for each in family.parameters.values()), values, pooled)
    new = trained(spec, values)
    assert new.ties == family.ties
    assert_same(new, [each[[0, 1, 0, 0]] for each in expected], rtol=1e-8, atol=1e-6)


@each_kind
def test_a_state_never_visited_keeps_its_parameters(kind):
    spec, values = example(kind, n_states=2, gaps=0.2)
    spec = spec.replace(start=[1, 0], transitions=[[1, 0], [0.5, 0.5]])
    for new in (trained(spec, values, 3, pseudocount=1), ha.estimate(spec, values, [0] * len(values)).emissions):
        for found, old in zip(new.parameters.values(), spec.emissions.parameters.values(), strict=True):
            assert_array_equal(found[1], old[1])
            assert not np.array_equal(found[0], old[0])


@pytest.mark.parametrize("kind", GAUSSIAN_KINDS)
@pytest.mark.parametrize(("options", "floor"), [({}, [2e-6, 3e-6]), ({"min_variance": 0.5}, 0.5)])
def test_a_variance_cannot_collapse(kind, options, floor):
    family = trained(sticky(normals(kind, [[0, 0], [1, 1]], [[2, 5], [4, 3]], **options)), np.ones((9, 2)), 5)
    assert_allclose(variances(family), np.broadcast_to(floor, family.means.shape), rtol=1e-12)


@pytest.mark.parametrize("kind", GAUSSIAN_KINDS)
def test_a_floor_above_a_variance_does_not_raise_it(kind):
    family = trained(sticky(normals(kind, [[0]], [[0.1]], min_variance=5)), np.zeros(4))
    assert_allclose(variances(family), 0.1, rtol=1e-12)


@pytest.mark.parametrize("scale", [1, 1e9])
def test_collinear_features_leave_a_usable_matrix(scale):
    values = scale * np.random.default_rng(0).normal(size=(50, 1)) * [1, 2]
    history = ha.baum_welch(sticky(normals("full", [[0, 0]], [[1, 1]])), values, max_iter=3).log_likelihoods
    assert np.isfinite(history).all() and history[-1] > history[0]


@pytest.mark.parametrize("kind", GAUSSIAN_KINDS)
@pytest.mark.parametrize("guess", [0, 1e12])
def test_nothing_cancels_beside_a_large_mean(kind, guess):
    values = 1e12 + np.random.default_rng(0).normal(size=(500, 2))
    family = trained(sticky(normals(kind, [[guess, guess]], [[3, 3]])), values)
    assert_allclose(variances(family).reshape(-1, 2)[0], (values - 1e12).var(0), rtol=1e-10)


@pytest.mark.parametrize("kind", ["diagonal", "full"])
@pytest.mark.parametrize("min_variance", [None, 1e-305])
def test_the_units_of_a_feature_do_not_matter(kind, min_variance):
    (spec, values), units = example(kind, n_features=3, length=200, gaps=0.2), np.array([1e-12, 1, 1e9])
    old, squares = spec.emissions, np.outer(units, units) if kind == "full" else units**2
    rescaled = ha.GaussianEmissions(old.means * units, old.covariances * squares, min_variance=min_variance)
    new = trained(spec, values, 3)
    assert_same(trained(sticky(rescaled), values * units, 3), [new.means * units, new.covariances * squares], rtol=1e-9)


def test_pseudocounts_spare_zeros():
    marks = trained(sticky(ha.BernoulliEmissions([[0.5, 0, 1]])), np.array([[1, 0, 1]] * 2), pseudocount=1)
    assert marks.probabilities.tolist() == [[0.75, 0, 1]]
    mixture = ha.GaussianMixtureEmissions([[0.5, 0.5, 0]], [[0, 1000, 0]], [[1, 1, 1]])
    assert trained(sticky(mixture), [0.0, 1.0], pseudocount=1).weights.tolist() == [[0.75, 0.25, 0]]


@pytest.mark.parametrize("family", [ha.PoissonEmissions([0]), ha.BernoulliEmissions([0])])
def test_an_impossible_value_is_reported(family):
    assert ha.log_likelihood(sticky(family), [[0, 0], [0, 1]]) == [0, -np.inf]
    with pytest.raises(ha.ImpossibleSequence, match="position 1"):
        ha.viterbi(sticky(family), [0, 1])


@each_kind
def test_samples_follow_their_distributions(kind):
    spec = example(kind)[0]
    family, drawn, rng = spec.emissions, ha.sample(spec, 30_000, seed=1), np.random.default_rng(2)
    for state in range(spec.n_states):
        values, own = drawn.sequence[drawn.path == state], [each[state] for each in family.parameters.values()]
        if kind in GAUSSIAN_KINDS:  # along each axis and across both, which shows their correlation
            weights, means, spreads = own if "mixture" in kind else (np.ones(1), own[0][None], own[1][None])
            spreads = spreads if family.is_full else spreads[..., None] * np.eye(2)
            uniforms = [
                stats.norm(means @ axis, np.sqrt(spreads @ axis @ axis)).cdf((values @ axis)[:, None]) @ weights
                for axis in np.array([[1, 0], [0, 1], [1, 1]])
            ]
        else:  # a point drawn evenly within its step of the distribution function is uniform
            law = getattr(stats, kind)(own[0])
            uniforms = (law.cdf(values) - rng.random(values.shape) * law.pmf(values)).T
            assert stats.pearsonr(*uniforms).pvalue > 1e-4
        assert min(stats.kstest(each, "uniform").pvalue for each in uniforms) > 1e-4


MEANS, MATRICES = np.array([[0.0, 1], [3, -2]]), np.array([[[1, 0.6], [0.6, 2]], [[0.5, -0.3], [-0.3, 1]]])
CENTRES, SPREADS = np.stack([MEANS, MEANS + 6], 1), np.stack([MATRICES, MATRICES[::-1]], 1)
WEIGHTS, EVEN = [[0.3, 0.7], [0.8, 0.2]], np.full((2, 2), 0.5)


@pytest.mark.parametrize(
    ("family", "truth", "guess", "error"),
    [
        (ha.GaussianEmissions, (MEANS, [[1, 2], [0.5, 1]]), (MEANS + 1, 6 * EVEN), 0.08),
        (ha.GaussianEmissions, (MEANS, MATRICES), (MEANS + 1, [3 * np.eye(2)] * 2), 0.08),
        (
            ha.GaussianMixtureEmissions,
            (WEIGHTS, CENTRES, SPREADS),
            (EVEN, CENTRES + 0.5, 0 * SPREADS + np.eye(2)),
            0.12,
        ),
        (ha.PoissonEmissions, ([[1, 5], [4, 0.5]],), ([[2, 3], [3, 2]],), 0.08),
        (ha.BernoulliEmissions, ([[0.1, 0.8, 0.2], [0.7, 0.1, 0.9]],), ([[0.4, 0.6, 0.4], [0.6, 0.4, 0.6]],), 0.02),
    ],
)
def test_training_recovers_the_parameters(family, truth, guess, error):
    """`error` is three to four standard errors of the least certain parameter."""
    values = with_gaps(ha.sample(sticky(family(*truth)), 40_000, seed=0).sequence, 0.2, np.random.default_rng(1))
    assert_same(trained(sticky(family(*guess)), values, 30), truth, rtol=0, atol=error)


def test_validation_needs_neither_numba_nor_torch():
    script = """
import sys, hmmadapters as ha
spec = ha.ModelSpec([1], [[1]], ha.GaussianEmissions([0], [1]))
assert ha.validate(spec, [1.0, float("nan")], log_likelihood=-1.4189385332046727).ok
assert not ha.validate(spec, [1.0, float("nan")], log_likelihood=-2.3378770664093453).ok
assert not {"numba", "torch"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@each_kind
def test_validation_judges_each_family(kind):
    spec, values = example(kind, gaps=0.2)
    score = ha.log_likelihood(spec, values)
    assert ha.validate(spec, values, log_likelihood=score, path=ha.viterbi(spec, values).path).ok
    assert not ha.validate(spec, values, log_likelihood=score + 0.1).ok
