"""One model of each family and combination, and covariates for it."""

import numpy as np

import hmmadapters as ha
from hmmadapters import emissions as e

STEPS = e.PointMassEmissions(e.GammaEmissions([0.4, 3], [0.4, 4]), [0.05, 0.01])
TURNS = e.VonMisesEmissions([-3, 0.1], [0.8, 2])
FAMILIES = {
    "negative binomial": e.NegativeBinomialEmissions([4, 30], [2, 9]),
    "two features": e.NegativeBinomialEmissions([[4, 1], [30, 8]], 3, shared=["size"]),
    "binomial": e.BinomialEmissions([0.2, 0.6], trials=12),
    "binomial by position": e.BinomialEmissions([0.2, 0.6], trials="n"),
    "beta-binomial": e.BetaBinomialEmissions([0.2, 0.7], [15, 30], trials="n"),
    "exponential": e.ExponentialEmissions([[4, 1], [0.2, 3]]),
    "gamma": e.GammaEmissions([[1, 5], [8, 2]], [[1.5, 1], [2, 1]]),
    "gamma, shared": e.GammaEmissions([2, 8], 1.5, shared="sd"),
    "log-normal": e.LogNormalEmissions([0, 2], [0.5, 0.3]),
    "beta": e.BetaEmissions([0.2, 0.7], [3, 30]),
    "t": e.StudentTEmissions([0, 6], [1, 2], [3, 5]),
    "von Mises": TURNS,
    "zero-inflated": e.PointMassEmissions(e.PoissonEmissions([3, 12]), [0.4, 0.1]),
    "zeros": STEPS,
    "offset": e.RegressionEmissions(
        e.NegativeBinomialEmissions([4, 30], [5, 9]), {"mean": {"x": [0.3, -0.2]}, "size": {"x": 0.2}}, {"mean": "z"}
    ),
    "depth": e.RegressionEmissions(e.NegativeBinomialEmissions([4, 30], [5, 20]), {"mean": {"x": 0.3}}, {"mean": "z"}),
    "shared effect, death": e.RegressionEmissions(
        e.PointMassEmissions(e.GaussianEmissions([90, 50], [100, 150]), [0, 0.1], at=999),
        {"mean": {"x": -8}},
        shared=["mean:x"],
    ),
    "autoregression": e.RegressionEmissions(
        e.GaussianEmissions([[0, 1], [4, 0]], [[1, 1], [2, 1]]), {"mean": {"lag(1)": [0.5, -0.3], "lag(3)": 0.2}}
    ),
    "product": e.ProductEmissions(
        {"step": STEPS, "turn": TURNS, "cover": [[0.8, 0.1, 0.1], [0.2, 0.3, 0.5]]}, {"cover": ["open", "edge", "wood"]}
    ),
    "dependent columns": e.ProductEmissions(
        {
            "a": e.PoissonEmissions([10, 25]),
            "a.b": e.BinomialEmissions([0.5, 0.2], trials="a"),
            "c": e.RegressionEmissions(
                e.StudentTEmissions([0, 3], 1, 6, fixed="df"), {"location": {"lag(1)": 0.4, "x": 1}}
            ),
        }
    ),
}


def model_of(family):
    return ha.ModelSpec([0.5, 0.5], [[0.9, 0.1], [0.15, 0.85]], family)


def simulated(family, length, seed=0, missing=0.0):
    """Values with their covariates, and the path."""
    rng = np.random.default_rng(seed + 1)  # not the stream that chose the path
    path = ha.sample(model_of(np.eye(2)), length, seed=seed).path
    given = [rng.integers(0, 30, length) if name == "n" else rng.normal(0, 0.7, length) for name in family.covariates]
    values = np.array(family.sample(path, rng, np.reshape(given, (-1, length)).T), np.float64)
    last = family.n_responses - 1  # on which no other column depends
    values[rng.random(length) < missing, last] = np.nan
    return values, path
