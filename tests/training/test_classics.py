"""Models from books and manuals, beside their published fits and those of depmixS4 1.5-1 and msm 1.8.2."""

import pytest

from benchmarks import classics
from tests.data import data_file


def fitted(name):
    model = classics.MODELS[name]
    return model.fit(classics.read(data_file("classics"), model.data))


@pytest.mark.parametrize("name", [name for name, model in classics.MODELS.items() if model.log_likelihood])
def test_the_log_likelihood(name):
    fit = fitted(name)
    assert fit.converged and fit.log_likelihood == pytest.approx(classics.MODELS[name].log_likelihood, abs=0.01)


@pytest.mark.parametrize(
    ("name", "errors"),
    [
        ("cav", [0.0090226, 0.0047638, 0.0339245, 0.0395918, 0.0260629, 0.0330791, 0.0393972]),
        ("speed_pay_off", [0.37135, 0.68950, 0.32355, 0.49565, 0.016195, 0.016958, 0.011370, 0.014540]),
    ],
)
def test_the_standard_errors(name, errors):
    assert list(fitted(name).summary().standard_error.dropna()) == pytest.approx(errors, rel=0.02)


def test_the_elk_have_the_estimates_of_the_manual_under_its_conventions():
    fit = fitted("elk_as_manual")
    order = fit.model.emissions["step"].family.mean.ravel().argsort()
    keys = "step.mean", "step.sd", "turn.mean", "turn.concentration"
    found = [fit.model.emissions.parameters[key][state, 0] for key in keys for state in order]
    assert found == pytest.approx([0.355, 3.364, 0.378, 4.329, -2.996, 0.125, 0.600, 0.228], abs=0.001)
    logits = fit.model.transitions.coefficients.T[order].ravel()
    assert logits == pytest.approx([-2.051, -0.360, -0.690, 1.078], abs=0.001)
