"""Trained emissions of numbers are judged by the reference, in every parameter."""

import numpy as np
import pytest

import hmmadapters as ha
from hmmadapters.emissions.counts import BernoulliEmissions, PoissonEmissions
from hmmadapters.emissions.gaussians import GaussianEmissions, GaussianMixtureEmissions
from hmmadapters.validation import choosing
from tests.emissions.test_contract import MODEL as OWN
from tests.validation.textbook import START, TRANSITIONS, rows_normalised

FAMILIES = ["gaussian", "full gaussian", "mixture", "full mixture", "poisson", "bernoulli"]


def model_of(name, ties=(0, 1, 2)):
    rng, rows = np.random.default_rng(0), list(ties)

    def drawn(*shape):
        return rng.uniform(0.2, 0.8, (3, *shape))[rows]

    shape = (2, 2) if "mixture" in name else (2,)
    spreads = drawn(*shape)[..., None] * np.eye(2) + 0.1 if "full" in name else drawn(*shape)
    if "mixture" in name:
        family = GaussianMixtureEmissions(rows_normalised(drawn(2)), 5 * drawn(*shape), spreads, ties=ties)
    elif "gaussian" in name:
        family = GaussianEmissions(5 * drawn(2), spreads, ties=ties)
    else:
        family = (
            PoissonEmissions(9 * drawn(2), ties=ties) if name == "poisson" else BernoulliEmissions(drawn(2), ties=ties)
        )
    return ha.ModelSpec(START, TRANSITIONS, family)


def sequences_of(model):
    sequences = [ha.sample(model, length, seed=length).sequence.astype(float) for length in (50, 30)]
    sequences[0][3], sequences[0][7, 1] = np.nan, np.nan
    return sequences


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize(("ties", "n_steps", "pseudocount"), [((0, 1, 2), 1, 0.0), ((0, 1, 0), 3, 0.5)])
def test_the_verb_s_result_passes_before_the_reference(name, ties, n_steps, pseudocount):
    model = model_of(name, ties)
    sequences = sequences_of(model)
    fit = ha.baum_welch(model, sequences, max_iter=n_steps, tol=0, pseudocount=pseudocount)
    report = ha.validate(model, sequences, trained=fit, n_steps=n_steps, pseudocount=pseudocount)
    assert (report.verdict, report.judge) == ("pass", "reference"), report


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("limit", [0, choosing.REFERENCE_UP_TO])
def test_each_wrong_parameter_is_a_fault(name, limit, monkeypatch):
    monkeypatch.setattr(choosing, "REFERENCE_UP_TO", limit)
    model = model_of(name)
    sequences = sequences_of(model)
    trained = ha.baum_welch(model, sequences, max_iter=1).model
    for part, values in trained.emissions.parameters.items():
        wrong = values.copy()
        wrong[-1] *= 1 - 1e-5
        family = type(trained.emissions)(**trained.emissions.parameters | {part: wrong})
        finding = ha.validate(model, sequences, trained=trained.replace(emissions=family), explain=False).findings[0]
        assert (finding.verdict, finding.state) == ("fault", "2"), part
        assert not ha.validate(model, sequences, trained={part: wrong}, explain=False)
        assert ha.validate(model, sequences, trained={part: values})


def test_a_variance_stops_at_the_floor():
    model = ha.ModelSpec([1.0], [[1.0]], GaussianEmissions([0.0], [1.0], min_variance=0.25))
    assert ha.validate(model, np.ones(5), trained={"means": [[1.0]], "variances": [[0.25]]})


def test_a_model_that_lacks_a_part_does_not_pass():
    model = model_of("bernoulli")
    sequences = sequences_of(model)
    trained = ha.baum_welch(model, sequences, max_iter=1).model
    assert "has no probabilities" in str(ha.validate(model, sequences, trained=trained.replace(emissions=None)))


def test_emissions_that_cannot_be_compared_are_refused():
    model = pytest.importorskip("hmmlearn.hmm").MultinomialHMM(1, n_trials=2)
    model.startprob_, model.transmat_, model.emissionprob_ = np.ones(1), np.ones((1, 1)), np.array([[0.5, 0.5]])
    with pytest.raises(ha.UnsupportedModel, match="cannot be compared"):
        ha.validate(model, np.array([[2, 0], [1, 1]]), trained=model)


def test_a_family_of_one_s_own_is_judged_by_the_objective_of_its_m_step():
    counts = ha.sample(OWN, 200, seed=0).sequence
    trained = ha.baum_welch(OWN, counts, max_iter=1).model
    mean, size = trained.emissions.parameters.values()
    assert ha.validate(OWN, counts, trained=trained).verdict == "pass"
    assert ha.validate(OWN, counts, trained={"mean": mean, "size": size * 1.001}).verdict == "pass"
    for wrong in (size * [[1], [1.5]], size * [[1], [-1]]):
        finding = ha.validate(OWN, counts, trained={"mean": mean, "size": wrong}, explain=False).findings[0]
        assert (finding.verdict, finding.state) == ("fault", "high")
