"""How often the 95% intervals of `fit.summary()` cover the truth, in data that are simulated from known models.

Run from the repository root: python -m benchmarks.coverage [SIMULATIONS]
"""

import sys

import numpy as np
import pandas as pd

import hmmadapters as ha
from hmmadapters.training.free_parameters import FreeModel

LENGTH, MATRIX = 1000, [[0.9, 0.1], [0.2, 0.8]]
NORMALS = ha.GaussianEmissions([0, 2.5], [1, 1], feature_names=["y"])
MODELS = {
    "Poisson": (MATRIX, ha.PoissonEmissions([2, 7], feature_names=["y"])),
    "negative binomial": (MATRIX, ha.NegativeBinomialEmissions([5, 30], [4, 8], feature_names=["y"])),
    "gamma, logit": (
        ha.Logit(MATRIX, "~ x", effects={"x": [[0, 0.7], [-0.5, 0]]}),
        ha.GammaEmissions([1, 5], [0.7, 2], feature_names=["y"]),
    ),
    "Gaussian, continuous time": (ha.ContinuousTime([[0, 0.1], [0.2, 0]], "t"), NORMALS),
    "Gaussian, stay or jump": (ha.StayOrJump([0.6, 0.4], 0.3, "t"), NORMALS),
}


def main(n_simulations):
    rng = np.random.default_rng(0)
    for name, (transitions, emissions) in MODELS.items():
        model = ha.ModelSpec([1, 0], transitions, emissions)
        truth, is_covered = FreeModel(model).estimates(model), []
        for _ in range(n_simulations):
            table = pd.DataFrame({"x": rng.normal(size=LENGTH), "t": rng.exponential(size=LENGTH).cumsum()})
            table["y"] = ha.sample(model, covariates=table, seed=rng).sequence
            summary = ha.baum_welch(model, table, max_iter=1000, threads=1).summary()
            is_covered.append((summary.lower <= truth) & (truth <= summary.upper))  # no interval counts as a miss
        shares = np.mean(is_covered, 0)
        print(
            f"{name:26} {shares.mean():.1%} in all; by parameter {shares.min():.1%} to {shares.max():.1%}", flush=True
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 500)
