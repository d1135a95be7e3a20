"""Direct maximisation and standard errors, where the answers are known in closed form."""

import numpy as np
import pandas as pd
import pytest

import hmmadapters as ha

TRUE = ha.ModelSpec([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], ha.GaussianEmissions([0, 3], [1, 1]), state_names=["a", "b"])
VALUES = ha.sample(TRUE, 500, seed=0).sequence


@pytest.mark.parametrize("unit", [1, 1e-7, 1e7])
def test_one_gaussian_has_the_textbook_errors_in_any_unit(unit):
    values, start = VALUES * unit, ha.ModelSpec([1], [[1]], ha.GaussianEmissions([unit / 2], [unit**2]))
    table = ha.baum_welch(start, values, method="direct", tol=1e-9).summary()
    assert list(table.estimate) == pytest.approx([values.mean(), values.std()], rel=1e-5)
    assert list(table.standard_error) == pytest.approx(values.std() / np.sqrt([500, 1000]), rel=1e-4)
    assert table.upper["mean[0]"] == pytest.approx(values.mean() + 1.959964 * values.std() / np.sqrt(500), rel=1e-4)


def test_seen_states_have_binomial_errors_and_weights_count():
    chain = ha.ModelSpec([1, 0], [[0.5, 0.5], [0.5, 0.5]], np.eye(2))
    table = ha.baum_welch(chain, [[0, 0, 0, 0, 1, 1, 0]], weights=[10]).summary(level=0.9)
    assert table.standard_error["transition[0 -> 1]"] == pytest.approx(np.sqrt(0.25 * 0.75 / 40), rel=1e-5)
    assert table.lower["transition[0 -> 1]"] == pytest.approx(
        1 / (1 + 3 * np.exp(1.644854 / np.sqrt(40 * 0.25 * 0.75))), rel=1e-5
    )


def test_exact_deaths_give_the_exponential_estimate():
    times = np.array([0.5, 1, 4, 2.5])
    table = pd.DataFrame(
        {"id": np.repeat(range(4), 2), "t": np.column_stack([0 * times, times]).ravel(), "state": [0, 1] * 3 + [0, 0]}
    )
    model = ha.ModelSpec([1, 0], ha.ContinuousTime([[0, 50], [0, 0]], "t", exact=[1]), np.eye(2))
    row = ha.baum_welch(model, table, by="id", tol=1e-10).summary().loc["rate[0 -> 1]"]
    assert [row.estimate, row.standard_error] == pytest.approx([3 / 8, np.sqrt(3) / 8], rel=1e-4)
    assert ha.estimate(model, table, [[0, 1]] * 3 + [[0, 0]], by="id").transitions.rates[0, 1] == pytest.approx(
        3 / 8, rel=1e-4
    )


@pytest.mark.parametrize("pseudocount", [0, 2])
def test_direct_maximisation_ends_where_em_does(pseudocount):
    by_em, direct = (
        ha.baum_welch(TRUE, VALUES, method=each, pseudocount=pseudocount, tol=1e-7, max_iter=500)
        for each in ("baum-welch", "direct")
    )
    assert direct.converged and direct.objectives[-1] == pytest.approx(by_em.objectives[-1], abs=1e-4)
    assert np.diff(direct.objectives).min() >= 0
    assert ha.baum_welch(TRUE, VALUES, method="direct", max_iter=2).stop_reason == "max_iter"


@pytest.mark.parametrize("max_iter", [20, 400])
def test_a_start_learnt_from_one_sequence_is_on_a_boundary(max_iter):
    notes = ha.baum_welch(TRUE, VALUES, tol=0, max_iter=max_iter).summary().note
    assert notes[notes != ""].to_dict() == {"start[a]": "on a boundary", "start[b]": "on a boundary"}


def test_collinear_covariates_are_not_identified_and_leave_the_rest_alone():
    table = pd.DataFrame({"y": VALUES[:, 0], "x": np.cos(np.arange(500))})
    once, twice = (
        ha.baum_welch(TRUE.replace(transitions=ha.Logit(TRUE.transitions, formula)), table, frozen="start").summary()
        for formula in ("~ x", "~ x + I(2 * x)")
    )
    assert set(twice.index[twice.note == "not identified"]) == {
        f"logit[{edge}, {term}]" for edge in ("a -> b", "b -> a") for term in ("x", "I(2 * x)")
    }
    assert twice.standard_error.dropna().to_dict() == pytest.approx(
        once.standard_error[twice.note[once.index] == ""].to_dict(), rel=1e-2
    )


def test_a_pilot_on_a_sample_changes_only_the_route(monkeypatch):
    """The rare move from 1 back to 0 is in one sequence, which the sample lacks."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"id": np.arange(40_000) // 2, "t": rng.random(40_000).cumsum()})
    table["state"] = (rng.random(40_000) < table.t.diff().fillna(0) / 2) * (table.index % 2)
    table.loc[4:5, "state"] = 1, 0
    table.loc[100:299, "state"] = 1
    model = ha.ModelSpec([0.5, 0.5], ha.ContinuousTime([[0, 1], [1, 0]], "t"), np.eye(2))
    quick = ha.baum_welch(model, table, by="id")
    monkeypatch.setattr("hmmadapters.training.baum_welch._PILOT_POSITIONS", 10**9)
    plain = ha.baum_welch(model, table, by="id")
    assert quick.log_likelihood == pytest.approx(plain.log_likelihood, abs=1e-3)
    assert quick.log_likelihoods[1] > plain.log_likelihoods[1]


def test_a_variance_at_its_floor_is_on_a_boundary():
    model = TRUE.replace(emissions=ha.GaussianEmissions([0, 99], [1, 1], min_variance=0.01))
    notes = ha.baum_welch(model, np.where(VALUES > 2, 99, VALUES), frozen="start", method="direct").summary().note
    assert notes[notes != ""].to_dict() == {"sd[b]": "on a boundary"}


def test_a_state_that_is_never_entered_is_not_identified():
    model = TRUE.replace(start=[1, 0], transitions=[[1, 0], [0.5, 0.5]])
    notes = ha.baum_welch(model, VALUES).summary().note
    assert set(notes.index[notes == "not identified"]) == {
        "transition[b -> a]",
        "transition[b -> b]",
        "mean[b]",
        "sd[b]",
    }


def test_an_unfinished_fit_has_no_errors():
    table = ha.baum_welch(TRUE.replace(emissions=ha.GaussianEmissions([1, 2], [1, 1])), VALUES, max_iter=0).summary()
    assert table.standard_error.isna().all() and table.note["mean[a]"] == "not at a maximum"


def test_other_libraries_models_get_the_same_errors():
    expected = ha.baum_welch(TRUE, VALUES, frozen="start").summary()
    found = ha.baum_welch(ha.accelerate(TRUE), VALUES, frozen="start").summary()
    np.testing.assert_allclose(found.standard_error, expected.standard_error, rtol=1e-4)


def test_data_that_changed_since_training_are_refused():
    fit = ha.baum_welch(TRUE, values := VALUES.copy())
    values += 1
    with pytest.raises(ha.InputError, match="changed since training"):
        fit.summary()


@pytest.mark.parametrize("unit", [1e-12, 1e-20, 1e12])
def test_the_errors_of_several_states_do_not_depend_on_the_unit(unit):
    model = TRUE.replace(start="stationary")
    scaled = model.replace(emissions=ha.GaussianEmissions([0, 3 * unit], [unit**2] * 2))
    expected, found = (ha.baum_welch(*each).summary() for each in [(model, VALUES), (scaled, VALUES * unit)])
    assert list(found.standard_error / np.repeat([1, unit], 4)) == pytest.approx(
        list(expected.standard_error), rel=0.01
    )


def test_the_curvature_of_a_corner_gives_no_standard_error():
    class Peaked(ha.Emissions):
        constraints = {"centre": "real", "spread": "positive"}

        def log_density(self, x, centre, spread):
            return -np.abs(x - centre) / spread - np.log(2 * spread)

    values = VALUES[:101]
    spread = np.abs(values - np.median(values)).mean()
    table = ha.baum_welch(ha.ModelSpec([1], [[1]], Peaked(np.median(values), spread)), values, max_iter=0).summary()
    assert list(table.note) == ["not smooth", ""]
    assert table.standard_error.iloc[1] == pytest.approx(spread / np.sqrt(101), rel=1e-3)


@pytest.mark.parametrize("unit", [1e-8, 1e-20])
def test_an_effect_leaves_zero_however_small_the_values_of_its_covariate(unit):
    x = np.random.default_rng(0).normal(size=500)
    family = ha.RegressionEmissions(ha.GaussianEmissions([0], [1], feature_names=["y"]), {"mean": {"x": 0}})
    frame = pd.DataFrame({"y": VALUES[:, 0] + x, "x": x * unit})
    table = ha.baum_welch(ha.ModelSpec([1], [[1]], family), frame, method="direct", tol=1e-8).summary()
    assert table.estimate.iloc[-1] * unit == pytest.approx(np.polyfit(x, frame.y, 1)[0], rel=1e-4)


def test_a_state_that_is_hardly_used_is_not_identified():
    model = ha.ModelSpec([1, 0], [[1 - 1e-6, 1e-6], [1, 0]], ha.PoissonEmissions([5, 5]), frozen=["transitions"])
    assert list(ha.baum_welch(model, [5] * 80).summary().note) == ["", "not identified"]
