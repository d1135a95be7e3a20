"""Results as papers and other programs give them: rounded models, several sequences, fits, and long float32 runs."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import hmmadapters as ha
import hmmreference as reference
from tests.emissions.examples import FAMILIES, model_of, simulated
from tests.validation.textbook import MODEL, X

CHAIN = [0.5, 0.5], [[0.9, 0.1], [0.15, 0.85]]
TRUTH = ha.ModelSpec(*CHAIN, ha.GaussianEmissions([5.5, 6.4], [0.04, 0.06]))
SERIES = [ha.sample(TRUTH, length, seed=length).sequence for length in (168, 134, 137)]


@pytest.fixture(scope="module")
def fit():
    return ha.baum_welch(TRUTH, SERIES, tol=1e-10, max_iter=500)


def printed(spec, decimals):
    """With the standard deviations rounded, as papers give them."""
    means, variances = spec.emissions.parameters.values()
    family = ha.GaussianEmissions(means.round(decimals), np.sqrt(variances).round(decimals) ** 2)
    return ha.ModelSpec(spec.start.round(decimals), spec.transitions.round(decimals), family, check_sums=False)


def judged(model, data, **claims):
    finding = ha.validate(model, data, **claims).findings[0]
    return finding.verdict, finding.cause


def test_a_rounded_model_explains_a_small_gap_and_no_more(fit):
    model, right = printed(fit.model, 3), fit.log_likelihood
    finding = ha.validate(model, SERIES, log_likelihood=right).findings[0]
    assert finding.verdict == "fault" and "model_decimals=3" in finding.explanation
    assert ha.validate(model, SERIES, log_likelihood=right, model_decimals=3).verdict == "pass"
    assert ha.validate(model, SERIES, log_likelihood=right + 0.1, model_decimals=3).verdict == "fault"
    assert "model_decimals" not in str(ha.validate(model, SERIES, log_likelihood=right + 0.1))
    claims = {"posteriors": ha.posteriors(fit.model, SERIES), "path": ha.viterbi(fit.model, SERIES)}
    assert ha.validate(model, SERIES, model_decimals=3, **claims).ok
    assert not ha.validate(model, SERIES, **claims).ok


@pytest.mark.parametrize("seed", range(6))
def test_the_bound_for_a_rounded_model_holds_away_from_a_maximum_too(seed):
    rng, decimals = np.random.default_rng(seed), 2 + seed % 3
    rows = [rng.dirichlet(np.full(shape[-1], 0.7), shape[:-1]) for shape in ((3,), (3, 3), (3, 4))]
    exact, rounded = ha.ModelSpec(*rows), ha.ModelSpec(*(each.round(decimals) for each in rows), check_sums=False)
    x = ha.sample(rounded.replace(emissions=rows[2]), 60, seed=seed).sequence
    report = ha.validate(rounded, x, log_likelihood=ha.log_likelihood(exact, x), model_decimals=decimals)
    assert report.verdict == "pass", report


def test_an_error_that_only_the_worst_case_excuses_is_inconclusive():
    x = np.random.default_rng(0).integers(0, 4, 100_000)
    model = ha.ModelSpec(*CHAIN, [[0.3, 0.2, 0.2, 0.3], [0.15, 0.35, 0.35, 0.15]])
    right = ha.log_likelihood(model, x)
    report = ha.validate(model, x, log_likelihood=np.float32(right - 300))
    assert (report.verdict, report.ok) == ("inconclusive", False)
    assert "Claim the path or the posteriors" in str(report)


def test_several_sequences_are_judged_each_by_itself():
    paths, tables = (
        [each.path for each in ha.viterbi(TRUTH, SERIES)],
        list(map(np.asarray, ha.posteriors(TRUTH, SERIES))),
    )
    scores = ha.log_likelihood(TRUTH, SERIES)
    assert ha.validate(TRUTH, SERIES, path=paths, posteriors=tables, log_likelihood=scores).verdict == "pass"
    assert ha.validate(TRUTH, SERIES, path=np.concatenate(paths), posteriors=np.concatenate(tables)).verdict == "pass"
    paths[1] = np.where(np.arange(134) == 20, 1 - paths[1], paths[1])
    finding = ha.validate(TRUTH, SERIES, path=paths).findings[0]
    assert (finding.verdict, finding.sequence, finding.position) == ("fault", 1, 20)
    assert "rows" in str(ha.validate(TRUTH, SERIES, path=np.concatenate(paths)[1:]))
    joined = ha.log_likelihood(TRUTH, np.concatenate(SERIES))
    assert judged(TRUTH, SERIES, log_likelihood=joined) == ("fault", "sequences joined")


def test_the_usual_mistakes_with_normals_are_named():
    x, chain = SERIES[0], reference.Chain(*CHAIN)
    right = ha.log_likelihood(TRUTH, x)
    confused = reference.log_likelihood(chain, stats.norm.logpdf(x, [5.5, 6.4], [0.04, 0.06]))
    assert judged(TRUTH, x, log_likelihood=confused) == ("fault", "standard deviation for variance")
    assert judged(TRUTH, x, log_likelihood=right + 84 * np.log(2 * np.pi)) == ("convention", "2 pi left out")
    assert judged(TRUTH, x, log_likelihood=-2 * right) == ("convention", "-2 log L")
    variances = ha.baum_welch(TRUTH, x, max_iter=1).model.emissions.covariances
    assert judged(TRUTH, x, trained={"variances": variances**0.5}) == ("convention", "standard deviation for variance")


def test_states_in_another_order_are_recognised():
    model = ha.ModelSpec(np.full(6, 1 / 6), 0.7 * np.eye(6) + 0.05, ha.GaussianEmissions(3 * np.arange(6), np.ones(6)))
    x, order = ha.sample(model, 80, seed=0).sequence, np.array([2, 0, 1, 5, 3, 4])
    new, found = ha.baum_welch(model, x, max_iter=1).model, ("convention", "states in another order")
    assert judged(model, x, path=order[ha.viterbi(model, x).path]) == found
    assert judged(model, x, posteriors=np.asarray(ha.posteriors(model, x))[:, order]) == found
    trained = {"transitions": new.transitions[np.ix_(order, order)], "means": new.emissions.means[order]}
    assert judged(model, x, trained=trained) == found


def test_a_dropped_last_observation_in_training_is_named():
    assert judged(MODEL, X, trained=ha.baum_welch(MODEL, X[:-1], max_iter=1)) == ("fault", "off by one")


def test_a_fit_is_compared_up_to_the_order_of_its_states(fit):
    spec = fit.model
    swapped = ha.ModelSpec(spec.start[::-1], spec.transitions[::-1, ::-1], spec.emissions.taken([1, 0]))
    report = ha.validate(TRUTH, SERIES, fitted=swapped)
    assert report.ok and "local maximum" in str(report) and "its '1' is '0', '0' is '1'" in str(report)
    assert ha.validate(TRUTH, SERIES, fitted=printed(spec, 2), decimals=2).ok
    assert judged(TRUTH, SERIES, fitted=TRUTH) == ("fault", "stopped early")
    values = np.concatenate(SERIES)
    alike = {"means": [values.mean()] * 2, "variances": [values.var()] * 2}
    alike |= {"start": [0.5, 0.5], "transitions": [[0.9, 0.1], [0.1, 0.9]]}
    assert judged(TRUTH, SERIES, fitted=alike) == ("fault", "saddle point")


def test_transitions_by_position_are_judged():
    x, steps = SERIES[0][:30], np.random.default_rng(0).dirichlet([1, 1], (29, 2))
    claims = {
        "path": ha.viterbi(TRUTH, x, transitions=steps),
        "posteriors": ha.posteriors(TRUTH, x, transitions=steps),
        "log_likelihood": ha.log_likelihood(TRUTH, x, transitions=steps),
    }
    assert ha.validate(TRUTH, x, transitions=steps, **claims).verdict == "pass"
    late = ha.log_likelihood(TRUTH, x, transitions=np.concatenate([steps[1:], steps[-1:]]))
    assert judged(TRUTH, x, transitions=steps, log_likelihood=late) == ("fault", "transitions of another step")


@pytest.mark.parametrize("form", ["logit", "continuous time", "start"])
def test_covariates_are_followed(form):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"id": np.repeat([1, 2], 30), "z": rng.normal(size=60), "day": np.cumsum(rng.random(60) + 0.1)}
    )
    frame["x"] = rng.gamma(2, 1, 60)
    effects = {"z": [[0, 1.0], [-1.0, 0]]}
    start, transitions = {
        "logit": lambda: (CHAIN[0], ha.Logit(CHAIN[1], "~ z", frame, effects)),
        "continuous time": lambda: (CHAIN[0], ha.ContinuousTime([[0, 0.3], [0.5, 0]], "day", "~ z", frame, effects)),
        "start": lambda: (ha.Logit(CHAIN[0], "~ z", frame, {"z": [0, 2.0]}), CHAIN[1]),
    }[form]()
    model = ha.ModelSpec(start, transitions, ha.GammaEmissions([1, 3], [1, 2], feature_names=["x"]))
    total = sum(ha.log_likelihood(model, frame, by="id"))
    claims = {"path": ha.viterbi(model, frame, by="id"), "posteriors": ha.posteriors(model, frame, by="id")}
    assert ha.validate(model, frame, by="id", log_likelihood=total, **claims).verdict == "pass"
    without = sum(ha.log_likelihood(model, frame.assign(z=0.0), by="id"))
    assert ha.validate(model, frame, by="id", log_likelihood=without).verdict == "fault"
    if form == "logit":
        assert judged(model, frame, by="id", fitted=model) == ("fault", "stopped early")


@pytest.mark.parametrize("name", list(FAMILIES)[::3])
def test_further_families_are_judged(name):
    family = FAMILIES[name]
    model, data = model_of(family), [simulated(family, 30, seed, missing=0.1)[0] for seed in (0, 1)]
    total = sum(ha.log_likelihood(model, data))
    assert ha.validate(model, data, log_likelihood=total, trained=ha.baum_welch(model, data, max_iter=1)).ok
    assert not ha.validate(model, data, log_likelihood=total + 0.01, explain=False).ok


def test_a_frame_of_log_emissions_is_read_by_its_headings():
    model = ha.ModelSpec(*CHAIN, state_names=["a", "b"])
    logs = pd.DataFrame({"a": [-1.0, -4.0, -2.0], "b": [-3.0, -0.5, -6.0]})
    right = reference.log_likelihood(reference.Chain(*CHAIN), logs.to_numpy())
    assert judged(model, logs[["b", "a"]], log_likelihood=right) == ("pass", None)
