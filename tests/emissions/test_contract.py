"""A family that the package has never seen works everywhere, from one short class."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

import hmmadapters as ha
import hmmreference as reference


class Overdispersed(ha.Emissions):
    """The negative binomial, by its mean and size."""

    constraints = {"mean": "positive", "size": "positive"}
    support = "count"

    def log_density(self, x, mean, size):
        return stats.nbinom.logpmf(x, size, size / (size + mean))

    def random(self, rng, mean, size):
        return rng.negative_binomial(size, size / (size + mean))


CHAIN = [0.5, 0.5], [[0.95, 0.05], [0.1, 0.9]]
MODEL = ha.ModelSpec(*CHAIN, Overdispersed(mean=[5, 40], size=[3, 10]), state_names=["low", "high"])
GUESS = MODEL.replace(emissions=Overdispersed([10, 20], 1))


@pytest.fixture(scope="module")
def counts():
    return ha.sample(MODEL, 4000, seed=0).sequence


def logs_of(counts):
    return np.nan_to_num(stats.nbinom.logpmf(counts, [3, 10], [3 / 8, 10 / 50]))


def test_it_decodes_as_the_reference_does_with_missing_values(counts):
    gappy = np.where(np.arange(300)[:, None] % 7, counts[:300], np.nan)
    chain = reference.Chain(*CHAIN)
    assert ha.log_likelihood(MODEL, gappy) == pytest.approx(reference.log_likelihood(chain, logs_of(gappy)), rel=1e-12)
    assert ha.viterbi(MODEL, gappy).log_probability == pytest.approx(reference.viterbi(chain, logs_of(gappy))[1])


def test_it_trains_and_counts_its_parameters(counts):
    fit = ha.baum_welch(GUESS, counts)
    assert fit.converged and np.diff(fit.log_likelihoods).min() > -1e-8
    assert fit.log_likelihood > ha.log_likelihood(MODEL, counts)
    assert np.allclose(fit.model.emissions.mean, [[5], [40]], rtol=0.05)
    assert np.allclose(fit.model.emissions.size, [[3], [10]], rtol=0.15)
    assert fit.n_parameters == 1 + 2 + 4


def test_it_is_learned_from_scratch(counts):
    fit = ha.learn(counts, 2, family=Overdispersed, restarts=2)
    assert fit.log_likelihood == pytest.approx(ha.baum_welch(MODEL, counts).log_likelihood, abs=1)


def test_it_trains_alike_on_workers(counts):
    pieces = np.split(counts, 4)
    with ThreadPoolExecutor(2) as executor:
        spread = ha.baum_welch(GUESS, pieces, max_iter=3, executor=executor)
    assert spread.log_likelihood == pytest.approx(ha.baum_welch(GUESS, pieces, max_iter=3).log_likelihood, abs=1e-3)


def test_its_m_step_is_the_maximum_and_respects_ties_sharing_and_fixing(counts):
    family = Overdispersed([3, 9, 3, 7], 2, ties=[0, 1, 0, 3], shared=["size"])
    weights = np.random.default_rng(0).random((len(counts), 4)) * [1, 1, 1, 0]
    new = family.reestimated(family.density().statistics(counts, weights), 0.0)
    pooled = weights[:, 0] + weights[:, 2]
    means = [np.average(counts[:, 0], weights=each) for each in (pooled, weights[:, 1], pooled)]
    assert new.mean[:, 0] == pytest.approx([*means, 7], rel=1e-5)  # a weighted mean, whatever the size
    assert np.ptp(new.size) == 0 and new.size[0] != 2 and family.n_parameters() == 4
    held = family.with_fixed(["size"])
    assert (held.reestimated(held.density().statistics(counts, weights), 0.0).size == 2).all()


def test_it_validates(counts):
    right = reference.log_likelihood(reference.Chain(*CHAIN), logs_of(counts[:50]))
    assert ha.validate(MODEL, counts[:50], log_likelihood=right).ok
    assert not ha.validate(MODEL, counts[:50], log_likelihood=right - 0.5).ok


def built():
    builder = ha.ModelBuilder()
    builder.state("low", Overdispersed(5, 3), start=1, duration=ha.Minimum(3, 20), to={"gate": 1})
    builder.silent("gate", to={"high": 0.5, "low again": 0.5})
    builder.state("high", Overdispersed(40, 10), to={"high": 0.9, "low": 0.1})
    return builder.state("low again", like="low", to={"low": 1}).spec()


def test_it_is_built_with_the_builder(counts):
    fit = ha.baum_welch(built(), counts[:500], max_iter=5)
    assert set(ha.viterbi(fit.model, counts[:500]).states) >= {"low", "high"}
    assert len(np.unique(fit.model.emissions.mean)) == 2 and fit.log_likelihoods[-1] > fit.log_likelihoods[0]


@pytest.mark.parametrize("make", [lambda: MODEL, built])
def test_it_is_saved_and_loaded(make, counts, tmp_path):
    model = make()
    model = model.replace(emissions=model.emissions.with_feature_names(["depth"]))
    ha.save(model, path := tmp_path / "model.json")
    assert json.loads(path.read_text())["version"] == 3
    for loaded in (ha.load(path, as_spec=True), ha.to_spec(ha.load(path))):
        assert loaded.emissions.feature_names == ("depth",)
        assert ha.log_likelihood(loaded, counts) == pytest.approx(ha.log_likelihood(model, counts), rel=1e-12)
    path.write_text(path.read_text().replace("Overdispersed", "os.system"))
    with pytest.raises(ha.InputError, match="define or import its class"):
        ha.load(path)


def test_it_is_plotted_and_displayed(counts):
    assert "Overdispersed" in MODEL._repr_html_() and "size" in MODEL._repr_html_()
    assert any("mean 40" in text.get_text() for text in ha.plots.graph(MODEL).axes[0].texts)
    assert len(ha.plots.emissions(MODEL).axes) >= 2
    assert ha.plots.posteriors(MODEL, counts[:100]).axes


def test_it_becomes_a_pomegranate_model(counts):
    import torch

    model, X = ha.accelerate(GUESS), torch.tensor(counts[None, :500])
    assert isinstance(model, ha.DenseHMM) and model.sample(1)[0].shape[1] == 1
    expected = ha.baum_welch(GUESS, X, max_iter=3, tol=0)
    assert float(model.log_probability(X)) == pytest.approx(expected.log_likelihoods[0], rel=1e-12)
    assert float(ha.to_pomegranate(GUESS).log_probability(X)) == pytest.approx(expected.log_likelihoods[0], rel=1e-5)
    assert ha.baum_welch(model, X, max_iter=3, tol=0).log_likelihood == pytest.approx(expected.log_likelihood)
    model.max_iter, model.tol = 3, -np.inf
    assert float(model.fit(X).log_probability(X)) == pytest.approx(expected.log_likelihood, abs=1e-3)


def test_mistakes_are_named():
    with pytest.raises(ha.InvalidModel, match="size of feature 0 in '1' is -1"):
        ha.ModelSpec(*CHAIN, Overdispersed([1, 2], [1, -1]))
    with pytest.raises(ha.InvalidModel, match=r"takes the parameters \['mean', 'size'\]"):
        Overdispersed(mean=[1, 2])
    with pytest.raises(ha.InvalidSequence, match=r"position 1 is 2\.5, not a whole number"):
        ha.viterbi(MODEL, [1, 2.5])
    with pytest.raises(ha.InvalidModel, match="subclass Emissions itself"):
        type("Other", (ha.PoissonEmissions,), {"log_density": Overdispersed.log_density})
    with pytest.raises(ha.InvalidModel, match="built-in family"):
        type("Other", (ha.Emissions,), {"name": "poisson"})


def _families():
    rng = np.random.default_rng(1)
    roots = rng.normal(size=(3, 2, 2, 2))
    matrices, weights = roots @ roots.mT + np.eye(2), [[0.3, 0.7], [1, 0], [0.5, 0.5]]
    yield ha.GaussianEmissions([[0, 1], [2, 3], [0, 1]], [[1, 2], [3, 1], [1, 2]], ties=[0, 1, 0])
    yield ha.GaussianEmissions(rng.normal(size=(3, 2)), matrices[:, 0])
    yield ha.GaussianMixtureEmissions(weights, rng.normal(size=(3, 2, 2)), matrices)
    yield ha.PoissonEmissions([[1, 0], [2, 5], [3, 3]])
    yield ha.BernoulliEmissions([[0.2, 1], [0.5, 0.4], [0.9, 0.1]])
    yield Overdispersed([[1, 2], [5, 9], [20, 3]], 4, shared="size")
    yield rng.dirichlet(np.ones(3), (3, 3))


@pytest.mark.parametrize("family", list(_families()), ids=lambda family: getattr(family, "name", "symbols"))
def test_the_gradient_of_the_e_step_is_that_of_the_likelihood(family):
    from hmmadapters.inference.counting import expected_counts
    from hmmadapters.spec.sequences import encode

    model = ha.ModelSpec(np.full(3, 1 / 3), 0.7 * np.eye(3) + 0.1, family)
    values = ha.sample(model, 60, seed=0).sequence
    if not model.emissions.emits_symbols:
        values = np.where(np.random.default_rng(0).random(values.shape) < 0.2, np.nan, values)
    free = model.emissions.free_parameters()
    vector = free.vector + np.random.default_rng(0).normal(0, 0.1, len(free.vector))

    def at(vector):
        return model.replace(emissions=free.emissions(vector), check_sums=True)

    statistics = expected_counts(at(vector), encode(values, model.emissions))[0].emissions
    steps = 1e-5 * np.eye(len(vector))
    slopes = [(ha.log_likelihood(at(vector + h), values) - ha.log_likelihood(at(vector - h), values)) for h in steps]
    assert free.gradient(free.emissions(vector), statistics) == pytest.approx(np.divide(slopes, 2e-5), abs=1e-6)
    assert len(vector) == model.emissions.n_parameters()
    assert ha.log_likelihood(at(free.vector), values) == pytest.approx(ha.log_likelihood(model, values), rel=1e-12)
    assert len(set(free.names(model.state_names))) == len(free.estimates(model.emissions)) >= len(vector)
