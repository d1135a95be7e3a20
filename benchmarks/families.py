"""The further families of emissions beside SciPy's densities with hmmlearn's recursions, on one thread.

OMP_NUM_THREADS=1 python benchmarks/families.py [--positions N] [--states K]
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from hmmlearn import _hmmc
from numpy.testing import assert_allclose
from scipy import stats

import hmmadapters as ha

TASKS = ("Likelihood", "Viterbi", "Posteriors")


def families(n_states: int) -> dict[str, tuple[Any, Callable[[Any], Any]]]:
    """Each family, and SciPy's log densities of some values as (states, positions), which is its faster layout."""
    level = np.linspace(1, 6, n_states)[:, None]
    mean, share, angle = 8 * level, level / 7, level - 3.5
    counts = ha.NegativeBinomialEmissions(mean, 10)
    return {
        "Negative binomial": (counts, lambda v: stats.nbinom.logpmf(v[:, 0], 10, 10 / (10 + mean))),
        "Negative binomial, with an offset": (
            ha.RegressionEmissions(counts, offsets={"mean": "offset"}),
            lambda v: stats.nbinom.logpmf(v[:, 0], 10, 10 / (10 + mean * np.exp(v[:, 1]))),
        ),
        "Binomial, trials by position": (
            ha.BinomialEmissions(share, trials="n"),
            lambda v: stats.binom.logpmf(v[:, 0], v[:, 1], share),
        ),
        "Beta-binomial, trials by position": (
            ha.BetaBinomialEmissions(share, 20, trials="n"),
            lambda v: stats.betabinom.logpmf(v[:, 0], v[:, 1], 20 * share, 20 - 20 * share),
        ),
        "Gamma": (ha.GammaEmissions(mean, mean / 2), lambda v: stats.gamma.logpdf(v[:, 0], 4, scale=mean / 4)),
        "Exponential": (ha.ExponentialEmissions(1 / mean), lambda v: stats.expon.logpdf(v[:, 0], scale=mean)),
        "Log-normal": (
            ha.LogNormalEmissions(level, 0.5),
            lambda v: stats.lognorm.logpdf(v[:, 0], 0.5, scale=np.exp(level)),
        ),
        "Beta": (ha.BetaEmissions(share, 20), lambda v: stats.beta.logpdf(v[:, 0], 20 * share, 20 - 20 * share)),
        "Student's t": (ha.StudentTEmissions(mean, 4, 5), lambda v: stats.t.logpdf(v[:, 0], 5, mean, 4)),
        "von Mises": (ha.VonMisesEmissions(angle, 4), lambda v: stats.vonmises.logpdf(v[:, 0], 4, angle)),
    }


def ours(task: str, model: ha.ModelSpec, values: Any) -> Any:
    if task == "Likelihood":
        return ha.log_likelihood(model, values, threads=1)
    if task == "Viterbi":
        return ha.viterbi(model, values, threads=1).log_probability
    return ha.posteriors(model, values, threads=1).probabilities


def theirs(task: str, model: ha.ModelSpec, logs: Any) -> Any:
    """hmmlearn's scaled recursions, which are the faster of its two kinds."""
    start, matrix = np.array(model.start), np.array(model.transitions)
    if task == "Viterbi":
        return _hmmc.viterbi(start, matrix, np.ascontiguousarray(logs.T))[0]
    densities = np.ascontiguousarray(np.exp(logs).T)
    total, forward, scales = _hmmc.forward_scaling(start, matrix, densities)
    if task == "Likelihood":
        return total
    products = forward * _hmmc.backward_scaling(start, matrix, densities, scales)
    return products / products.sum(1, keepdims=True)


def fastest(job: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    times = []
    for _ in range(repeats):
        started, result = time.process_time(), job()
        times.append(time.process_time() - started)
    return min(times), result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--positions", type=int, default=1_000_000)
    parser.add_argument("--states", type=int, default=4)
    options = parser.parse_args()
    size, length, rng = options.states, options.positions, np.random.default_rng(1)
    chain = np.full(size, 1 / size), 0.95 * np.eye(size) + 0.05 / size
    path = ha.sample(ha.ModelSpec(*chain, np.eye(size)), length, seed=0).path
    columns = {"n": rng.poisson(40, length), "offset": rng.normal(0, 0.3, length)}
    print(f"| Family | {' | '.join(TASKS)} |\n|---|---|---|---|")
    for name, (family, log_densities) in families(size).items():
        model, cells = ha.ModelSpec(*chain, family), []
        values = family.sample(path, rng, np.reshape([columns[each] for each in family.covariates], (-1, length)).T)
        in_scipy, logs = fastest(lambda: log_densities(values), 2)  # noqa: B023
        for task in TASKS:
            own, found = fastest(lambda: ours(task, model, values), 4)  # noqa: B023
            in_hmmlearn, expected = fastest(lambda: theirs(task, model, logs), 2)  # noqa: B023
            assert_allclose(found, expected, rtol=1e-9, atol=1e-9)
            cells.append(f"{1e3 * own:.1f} ms, {(in_scipy + in_hmmlearn) / own:.1f}x")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
