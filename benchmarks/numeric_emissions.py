"""Numeric emissions beside hmmlearn's faster implementation, on one thread. Prints a Markdown table.

OMP_NUM_THREADS=1 python benchmarks/numeric_emissions.py [--positions N] [--states K] [--spread X] [--model KIND]
"""

import argparse
import copy
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.testing import assert_allclose

import hmmadapters as ha

N_COMPONENTS = 3
FAMILIES = {  # name: features
    "Gaussian, 1 feature": 1,
    "Gaussian, 3 features": 3,
    "Gaussian, 3 features, full": 3,
    "Mixture of 3, 3 features": 3,
    "Poisson, 1 feature": 1,
}
TASKS = ("Likelihood", "Viterbi", "Posteriors", "Baum-Welch")
STEPS = 3
TRIAL_LENGTH = 20_000  # on which hmmlearn's faster implementation is chosen
WRAPPERS: dict[str, Callable[[ha.ModelSpec], Any]] = {
    "spec": lambda spec: spec,
    "hmmlearn": lambda spec: peer_of(spec, "scaling"),
    "pomegranate": lambda spec: ha.accelerate(spec),
}


def model_of(name: str, n_states: int, spread: float) -> ha.ModelSpec:
    rng, shape = np.random.default_rng(0), (n_states, FAMILIES[name])
    means = rng.normal(0, 3 * spread, shape)
    emissions: Any
    if name.startswith("Poisson"):
        emissions = ha.PoissonEmissions(rng.uniform(1, 40 * spread, shape))
    elif name.startswith("Mixture"):
        centres = means[:, None] + rng.normal(0, 1, (n_states, N_COMPONENTS, shape[1]))
        weights = rng.dirichlet(np.full(N_COMPONENTS, 10), n_states)
        emissions = ha.GaussianMixtureEmissions(weights, centres, rng.uniform(0.5, 2, centres.shape))
    elif name.endswith("full"):
        factors = rng.normal(0, 0.5, (*shape, shape[1]))
        emissions = ha.GaussianEmissions(means, factors @ factors.mT + np.eye(shape[1]))
    else:
        emissions = ha.GaussianEmissions(means, rng.uniform(0.5, 2, shape))
    transitions = 0.8 * np.eye(n_states) + 0.2 * rng.dirichlet(np.ones(n_states), n_states)
    return ha.ModelSpec(np.full(n_states, 1 / n_states), transitions, emissions)


def peer_of(spec: ha.ModelSpec, implementation: str) -> Any:
    peer = ha.to_hmmlearn(spec)
    peer.implementation, peer.n_iter, peer.monitor_.n_iter, peer.monitor_.tol = implementation, STEPS, STEPS, -np.inf
    return peer


def ours(task: str, model: Any, sequences: list[Any]) -> Any:
    if task == "Likelihood":
        return ha.log_likelihood(model, sequences, threads=1)
    if task == "Viterbi":
        return [each.log_probability for each in ha.viterbi(model, sequences, threads=1)]
    if task == "Posteriors":
        return ha.posteriors(model, sequences, threads=1)
    return ha.baum_welch(model, sequences, max_iter=STEPS, tol=0, threads=1).log_likelihoods[:STEPS]


def theirs(task: str, peer: Any, values: Any, lengths: list[int]) -> Any:
    if task == "Likelihood":
        return peer.score(values, lengths)
    if task == "Viterbi":
        return peer.decode(values, lengths)[0]
    if task == "Posteriors":
        return peer.predict_proba(values, lengths)
    trained = copy.deepcopy(peer)
    # `fit` runs k-means for a mixture even with nothing to initialise. That is no part of Baum-Welch.
    trained._init = lambda *_: None
    return list(trained.fit(values, lengths).monitor_.history)


def check(task: str, found: Any, expected: Any) -> None:
    if task == "Posteriors":
        assert_allclose(np.concatenate(found), expected, rtol=0, atol=1e-6)  # its logs drift on a long sequence
    elif task == "Baum-Welch":
        # hmmlearn has a prior on variances, and takes a mixture's about the old means. A step gains far more.
        assert_allclose(found, expected, rtol=3e-4)
    else:
        assert_allclose(np.sum(found), expected, rtol=1e-9)


def timed(call: Callable[[], Any], budget: float = 0.1) -> tuple[float, Any]:
    """The least CPU time of as many calls as fit the budget, and the answer."""
    times: list[float] = []
    while sum(times) < budget:
        started = time.process_time()
        answer = call()
        times.append(time.process_time() - started)
    return min(times), answer


def compare(task: str, spec: ha.ModelSpec, model: Any, sequences: list[Any]) -> str:
    def peer_run(implementation: str, data: list[Any]) -> tuple[float, Any]:
        return timed(partial(theirs, task, peer_of(spec, implementation), np.concatenate(data), list(map(len, data))))

    beginnings = [each[:TRIAL_LENGTH] for each in sequences]
    ours(task, model, sequences)  # loads the kernels
    faster = min(("scaling", "log"), key=lambda implementation: peer_run(implementation, beginnings)[0])
    (own_time, found), (peer_time, expected) = timed(partial(ours, task, model, sequences)), peer_run(faster, sequences)
    check(task, found, expected)
    per_position = 1e9 / sum(map(len, sequences)) / (STEPS if task == "Baum-Welch" else 1)
    return f"{own_time * per_position:.0f} / {peer_time * per_position:.0f} ({peer_time / own_time:.1f}x)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--positions", type=int, default=1_000_000, help="of the long sequence; 0 for none")
    parser.add_argument("--states", type=int, default=10)
    parser.add_argument("--spread", type=float, default=1.0, help="how many times further apart the means are")
    parser.add_argument("--model", choices=WRAPPERS, default="spec", help="what the verbs are given")
    options = parser.parse_args()
    print(f"CPU nanoseconds a position (and a step) with {options.states} states: ours / hmmlearn's (speed-up).\n")
    print(f"| Emissions | Sequences x length | {' | '.join(TASKS)} |\n|{'---|' * (len(TASKS) + 2)}")
    for count, length in [(50, 100), (1, options.positions)][: 1 + bool(options.positions)]:
        for name in FAMILIES:
            spec = model_of(name, options.states, options.spread)
            sequences = [ha.sample(spec, length, seed=seed).sequence for seed in range(count)]
            cells = [compare(task, spec, WRAPPERS[options.model](spec), sequences) for task in TASKS]
            print(f"| {name} | {count} x {length:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
