"""The decoding verbs on one thread, beside dynamax where it does the same job. Prints a Markdown table.

OMP_NUM_THREADS=1 python benchmarks/decoding.py [--states K ...]

dynamax runs compiled, in float64, and is handed its log emissions ready made. Without it, only our times are shown.
"""

import argparse
import os
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.testing import assert_allclose

import hmmadapters as ha

CELLS = 1_000_000  # positions x states
Calls = dict[str, Callable[[], Any]]


def problem(n_states: int) -> tuple[ha.ModelSpec, Any, Any]:
    rng, length = np.random.default_rng(0), CELLS // n_states // max(n_states // 8, 1)
    steps = 0.95 * np.eye(n_states) + 0.05 * rng.dirichlet(np.ones(n_states), (length - 1, n_states))
    spec = ha.ModelSpec(np.full(n_states, 1 / n_states), steps[0], rng.dirichlet(np.ones(4), n_states))
    return spec, ha.sample(spec, length, seed=0).sequence, steps


def ours(spec: ha.ModelSpec, sequence: Any, steps: Any) -> Calls:
    one: dict[str, Any] = {"threads": 1}
    by_edge = steps.reshape(len(steps), -1)
    labels = np.where(np.arange(len(sequence)) % 1000, -1, 0)
    return {
        "Viterbi, for scale": lambda: ha.viterbi(spec, sequence, **one).path,
        "Viterbi with labels": lambda: ha.viterbi(spec, sequence, labels=labels, **one),
        "100 best paths": lambda: ha.best_paths(spec, sequence, 100, **one),
        "1 sampled path": lambda: ha.sample_paths(spec, sequence, seed=0, **one)[0].path[None],
        "20 sampled paths": lambda: np.array(
            [each.path for each in ha.sample_paths(spec, sequence, 20, seed=0, **one)]
        ),
        "Most accurate path": lambda: ha.most_accurate_path(spec, sequence, **one),
        "Segment posteriors, Viterbi included": lambda: ha.segment_posteriors(spec, sequence, **one),
        "Filter": lambda: ha.Filter(spec).update(sequence).probabilities,
        "Varying: likelihood": lambda: ha.log_likelihood(spec, sequence, transitions=steps, **one),
        "Varying: Viterbi": lambda: ha.viterbi(spec, sequence, transitions=steps, **one).path,
        "Varying: posteriors": lambda: ha.posteriors(spec, sequence, transitions=steps, **one).probabilities,
        "Varying: 1 sampled path": lambda: ha.sample_paths(spec, sequence, transitions=steps, seed=0, **one),
        "Varying: most accurate path": lambda: ha.most_accurate_path(spec, sequence, transitions=steps, **one),
        "Varying: likelihood, by edge": lambda: ha.log_likelihood(spec, sequence, transitions=by_edge, **one),
        "Sampling a sequence": lambda: ha.sample(spec, len(sequence), seed=0),
    }


def theirs(spec: ha.ModelSpec, sequence: Any, steps: Any) -> Calls:
    import jax

    jax.config.update("jax_enable_x64", True)
    from dynamax.hidden_markov_model import inference as peer

    start, logs = jax.device_put((spec.start, np.log(spec.emissions.probabilities.T[sequence])))

    def compiled(function: Callable[..., Any], transitions: Any) -> Callable[[], Any]:
        """The faster of two forms: a fixed matrix may be an argument, or be compiled in."""
        matrix = jax.device_put(transitions)
        forms = [partial(jax.jit(function), start, matrix, logs)]
        forms += [partial(jax.jit(partial(function, start, matrix)), logs)] * (matrix.ndim == 2)
        calls = [lambda form=form: np.asarray(form()) for form in forms]
        return min(calls, key=lambda call: min(timed(call), timed(call)))

    def sampler(n: int) -> Callable[[], Any]:
        keys = jax.random.split(jax.random.key(0), n)
        draw = jax.vmap(peer.hmm_posterior_sample, (0, None, None, None))
        return compiled(lambda *model: draw(keys, *model)[1], spec.transitions)

    return {
        "Viterbi, for scale": compiled(peer.hmm_posterior_mode, spec.transitions),
        "1 sampled path": sampler(1),
        "20 sampled paths": sampler(20),
        "Filter": compiled(lambda *model: peer.hmm_filter(*model).filtered_probs, spec.transitions),
        "Varying: likelihood": compiled(lambda *model: peer.hmm_filter(*model).marginal_loglik, steps),
        "Varying: Viterbi": compiled(peer.hmm_posterior_mode, steps),
        "Varying: posteriors": compiled(lambda *model: peer.hmm_smoother(*model).smoothed_probs, steps),
    }


def check(task: str, found: Any, expected: Any, posteriors: Any) -> None:
    if "sampled" in task:  # both should hit probable states as often as the posteriors say
        for paths in (found, expected):
            assert_allclose(np.take_along_axis(posteriors, paths.T, 1).mean(), (posteriors**2).sum(1).mean(), rtol=0.15)
    elif "Viterbi" in task:
        assert (found == expected).mean() > 0.99  # ties may go either way
    else:
        assert_allclose(found, expected, rtol=1e-8, atol=1e-10)


def timed(call: Callable[[], Any]) -> float:
    started = time.process_time()
    call()
    return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--states", type=int, nargs="+", default=[2, 8, 32])
    sizes = parser.parse_args().states
    os.environ.setdefault("XLA_FLAGS", "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1")
    cells: dict[str, list[str]] = {}
    for n_states in sizes:
        spec, sequence, steps = problem(n_states)
        peers = theirs(spec, sequence, steps) if find_spec("dynamax") else {}
        for task, call in ours(spec, sequence, steps).items():
            calls = [call, peers[task]] if task in peers else [call]
            found, *expected = (each() for each in calls)  # also compiles
            if expected:
                check(task, found, expected[0], ha.posteriors(spec, sequence).probabilities)
            own, *peer = np.min([list(map(timed, calls)) for _ in range(3)], 0) * 1e9 / len(sequence)
            cells.setdefault(task, []).append(
                f"{own:.0f}" + (f" / {peer[0]:.0f} ({peer[0] / own:.1f}x)" if peer else "")
            )
    print("CPU nanoseconds a position: ours / dynamax's (speed-up).\n")
    print(f"| Job | {' | '.join(f'{each} states' for each in sizes)} |\n|{'---|' * (len(sizes) + 1)}")
    for task, row in cells.items():
        print(f"| {task} | {' | '.join(row)} |")


if __name__ == "__main__":
    main()
