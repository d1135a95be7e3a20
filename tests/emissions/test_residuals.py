import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import hmmadapters as ha
import hmmreference as reference
from tests.emissions.examples import FAMILIES, model_of, simulated

MIXTURE = ha.GaussianMixtureEmissions([[0.3, 0.7], [0.5, 0.5]], [[0, 5], [2, 9]], [[1, 1], [2, 0.5]])


@pytest.mark.parametrize("family", [*FAMILIES.values(), MIXTURE], ids=[*FAMILIES, "mixture"])
def test_residuals_under_the_true_model_are_normal_and_independent(family):
    values = simulated(family, 2000, missing=0.05)[0]
    found = ha.pseudo_residuals(model_of(family), values, seed=5)
    for name in set(found.feature_names) - {"cover"}:
        seen = found[name][~np.isnan(found[name])]
        assert len(seen) > 1500 and stats.kstest(seen, "norm").pvalue > 1e-4
        assert abs(np.corrcoef(seen[1:], seen[:-1])[0, 1]) < 0.09  # four standard errors


@settings(max_examples=10)
@given(seed=st.integers(0, 1000), kind=st.sampled_from(["forecast", "ordinary"]))
def test_they_are_quantiles_given_the_other_positions(seed, kind):
    """The reference's posteriors with the position itself hidden are the weights of the states."""
    family = ha.PointMassEmissions(ha.GaussianEmissions([0, 3, 0], [1, 2, 1]), [0, 0, 1], at=99)
    model = ha.ModelSpec([0.6, 0.3, 0.1], [[0.7, 0.2, 0.1], [0, 0.8, 0.2], [0.5, 0, 0.5]], family)
    sequences = [ha.sample(model, 6, seed=seed + each).sequence for each in range(2)]
    found = ha.pseudo_residuals(model, sequences, kind=kind).values.reshape(2, 6)
    for values, residuals in zip(sequences, found, strict=True):
        for t in np.flatnonzero(values[:, 0] != 99):
            logs = family.log_probabilities(values)
            logs[t : None if kind == "forecast" else t + 1] = 0
            weights = reference.posteriors(reference.Chain(model.start, model.transitions), logs)[t]
            quantile = weights[:2] @ stats.norm.cdf(values[t], [0, 3], np.sqrt([1, 2]))
            assert residuals[t] == pytest.approx(stats.norm.ppf(quantile), abs=1e-8)


def test_a_wrong_family_shows_and_is_plotted():
    frame = pd.DataFrame({"n": simulated(FAMILIES["negative binomial"], 3000)[0][:, 0], "id": np.arange(3000) // 1000})
    found = ha.pseudo_residuals(model_of(ha.PoissonEmissions([4, 30])), frame.set_axis(frame.index + 5), by="id")
    table = found.to_frame()
    assert table["n"].std() > 1.3 and list(table) == ["sequence", "position", "n"] and table.index[0] == 5
    assert len(ha.plots.residuals(found).axes) == 3


def test_refusals():
    with pytest.raises(ha.UnsupportedModel, match="with a CDF"):
        ha.pseudo_residuals(model_of(np.eye(2)), [0, 1])
    with pytest.raises(ha.ImpossibleSequence, match="position 1"):
        ha.pseudo_residuals(model_of(ha.PoissonEmissions([0, 0])), [0, 1])
