"""Time the four algorithms on one long sequence and one thread, beside hmmlearn and stock pomegranate.

Answers are compared before anything is timed. Contestants take turns, and each keeps its best time.
"""

import argparse
import logging
import os
import time
from collections.abc import Callable
from typing import Any

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
if hasattr(os, "sched_setaffinity"):  # pomegranate's methods have no `threads` argument
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])

import numpy as np
import torch

import hmmadapters as ha

ALGORITHMS = ("likelihood", "Viterbi", "posteriors", "Baum-Welch step")
STOCK_LENGTH = 10_000  # stock pomegranate's cost a position does not depend on the length
Calls = dict[str, Callable[[], Any]]


def random_model(n_states: int, rng: np.random.Generator) -> ha.ModelSpec:
    transitions = 0.9 * np.eye(n_states) + 0.1 * rng.dirichlet(np.ones(n_states), n_states)
    return ha.ModelSpec(rng.dirichlet(np.ones(n_states)), transitions, rng.dirichlet(np.full(4, 3.0), n_states))


def verb_calls(spec: ha.ModelSpec, symbols: np.ndarray) -> Calls:
    model = ha.accelerate(spec)
    calls = (
        lambda: ha.log_likelihood(model, symbols, threads=1),
        lambda: ha.viterbi(model, symbols, threads=1).log_probability,
        lambda: np.asarray(ha.posteriors(model, symbols, threads=1)),
        lambda: ha.to_spec(ha.baum_welch(model, symbols, max_iter=1, threads=1).model).transitions,
    )
    return dict(zip(ALGORITHMS, calls, strict=True))


def hmmlearn_calls(spec: ha.ModelSpec, symbols: np.ndarray, implementation: str) -> Calls:
    def new_model() -> Any:
        return ha.to_hmmlearn(spec).set_params(implementation=implementation, n_iter=1)

    model, column = new_model(), symbols[:, None]
    calls = (
        lambda: model.score(column),
        lambda: model.decode(column)[0],
        lambda: model.predict_proba(column),
        lambda: new_model().fit(column).transmat_,
    )
    return dict(zip(ALGORITHMS, calls, strict=True))


def method_calls(new_model: Callable[[], Any], symbols: np.ndarray) -> Calls:
    model, X = new_model(), torch.from_numpy(symbols)[None, :, None]

    def step() -> torch.Tensor:
        trained = new_model()
        trained.max_iter = 1
        return trained.fit(X).edges.exp()

    calls = (lambda: model.log_probability(X), lambda: model.viterbi(X), lambda: model.predict_proba(X), step)
    return dict(zip(ALGORITHMS, calls, strict=True))


def check_agreement(ours: Calls, theirs: Calls) -> None:
    for algorithm in ALGORITHMS:
        np.testing.assert_allclose(ours[algorithm](), theirs[algorithm](), rtol=1e-9, atol=1e-6, err_msg=algorithm)


def best_seconds(calls: list[Callable[[], Any]], rounds: int) -> np.ndarray:
    times = np.empty((rounds, len(calls)))
    for turn in np.ndindex(times.shape):
        started = time.perf_counter()
        calls[turn[1]]()
        times[turn] = time.perf_counter() - started
    return times.min(0)


def compare(n_states: int, length: int, rounds: int) -> None:
    rng = np.random.default_rng(n_states)
    spec = random_model(n_states, rng)
    symbols = ha.sample(spec, length, seed=rng).sequence.astype(np.int64)
    verbs, peers = verb_calls(spec, symbols), [hmmlearn_calls(spec, symbols, each) for each in ("scaling", "log")]

    def accelerated() -> Any:
        return ha.accelerate(ha.to_pomegranate(spec))

    methods, stock = (
        method_calls(accelerated, symbols),
        method_calls(lambda: ha.to_pomegranate(spec), symbols[:STOCK_LENGTH]),
    )
    check_agreement(verbs, peers[0])
    check_agreement(method_calls(accelerated, symbols[:STOCK_LENGTH]), stock)
    for algorithm in ALGORITHMS:
        seconds = best_seconds([calls[algorithm] for calls in (verbs, *peers, methods, stock)], rounds)
        verb, scaling, log, method, host = 1e9 * seconds / [length, length, length, length, STOCK_LENGTH]
        peer = min(scaling, log)
        cells = (
            f"{verb:.1f}",
            f"{peer:.0f}",
            f"{peer / verb:.1f}x",
            f"{method:.1f}",
            f"{host:,.0f}",
            f"{host / method:,.0f}x",
        )
        print(f"| {n_states} | {algorithm} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--states", type=int, nargs="+", default=[2, 8])
    parser.add_argument("--length", type=int, default=2_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    print(f"Nanoseconds a position, on {options.length:,} symbols\n")
    print("| States | Algorithm | Verb | hmmlearn | Ratio | Method | Stock pomegranate | Ratio |\n" + "|---" * 8 + "|")
    for n_states in options.states:
        compare(n_states, max(options.length, STOCK_LENGTH), options.rounds)


if __name__ == "__main__":
    main()
