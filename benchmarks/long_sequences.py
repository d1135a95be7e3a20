"""How the engine grows: with a second thread, with ten times the length, with edges, and in memory.

`threads` needs two idle cores. `memory` runs each algorithm in a process of its own.
"""

import argparse
import os
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np
from numpy.testing import assert_array_equal
from workloads import MEAN_LENGTH, best_seconds, random_model, sampled

import hmmadapters as ha
from hmmadapters.core.edges import Edges

VERBS = {
    "likelihood": (ha.log_likelihood, np.asarray),
    "Viterbi": (ha.viterbi, lambda parse: parse.path),
    "posteriors": (ha.posteriors, np.asarray),
    "Baum-Welch": (partial(ha.baum_welch, max_iter=1), lambda fit: fit.model.transitions),
}


def print_row(*cells: Any) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_headings(title: str, *headings: str) -> None:
    print(f"\n{title}\n")
    print_row(*headings)
    print(f"|{'---|' * len(headings)}")


def repeated(spec: ha.ModelSpec, length: int) -> Any:
    """A sample of a million positions, over and over. Symbols take a byte each, as letters do."""
    (piece,) = sampled(spec, [min(length, 1_000_000)])
    return np.resize(piece.astype(np.uint8) if piece.dtype.kind == "i" else piece, (length, *piece.shape[1:]))


def threads(_: argparse.Namespace) -> None:
    print_headings("The speed-up from a second thread.", "States", "Emissions", "Sequences", *VERBS)
    for n_states, emissions in [(2, "categorical"), (8, "categorical"), (8, "Gaussian"), (32, "categorical")]:
        spec = random_model(n_states, emissions)
        values = repeated(spec, 64_000_000 // max(n_states, 4))
        for count in (1, len(values) // 10_000, len(values) // MEAN_LENGTH):
            sequences, cells = np.array_split(values, count), []
            for name, (verb, answer) in VERBS.items():
                calls = [partial(verb, spec, sequences, threads=each) for each in (1, 2)]
                one, two = (call() if name == "Baum-Welch" else call()[-1] for call in calls)
                assert_array_equal(answer(one), answer(two))
                del one, two
                cells.append(f"{np.divide(*best_seconds(calls, rounds=3, budget=1)):.2f}")
            print_row(n_states, emissions, f"{count:,} x {len(values) // count:,}", *cells)


def scaling(options: argparse.Namespace) -> None:
    print_headings("How many times longer ten times the length takes.", "States", "Lengths", *VERBS)
    for n_states, length in [(2, 5_000_000), (8, 1_000_000), (32, 300_000)]:
        spec = random_model(n_states, "categorical")
        sequences, cells = (repeated(spec, 10 * length), repeated(spec, length)), []
        for verb, _ in VERBS.values():
            calls = [partial(verb, spec, each, threads=1) for each in sequences]
            calls[1]()
            cells.append(f"{np.divide(*best_seconds(calls, options.clock, rounds=3, budget=2)):.1f}")
        print_row(n_states, f"{length:,} and {10 * length:,}", *cells)


def edges(options: argparse.Namespace) -> None:
    print_headings("Nanoseconds an edge and a position, with four edges a state.", "States", "Sequences", *VERBS)
    for n_states in (50, 500, 5000):
        rng, sources = np.random.default_rng(0), np.repeat(np.arange(n_states), 4)
        jumps = np.column_stack([np.tile([0, 1, 2], (n_states, 1)), rng.integers(3, n_states, n_states)])
        moves = Edges(sources, (sources + jumps.ravel()) % n_states, np.full(len(sources), 0.25))
        spec = ha.ModelSpec(np.full(n_states, 1 / n_states), moves, rng.dirichlet(np.full(4, 3.0), n_states))
        values = rng.integers(4, size=10_000_000 // n_states)
        for count in (1, len(values) // 100):
            calls = [partial(verb, spec, np.array_split(values, count), threads=1) for verb, _ in VERBS.values()]
            costs = np.array(best_seconds(calls, options.clock, rounds=3, budget=60)) * 1e9 / len(values) / len(sources)
            print_row(f"{n_states:,}", f"{count:,} x {len(values) // count:,}", *(f"{each:.2f}" for each in costs))


def seconds_and_peak(name: str, length: int) -> tuple[float, float]:
    spec = random_model(32, "categorical")
    sequence, started = repeated(spec, length), time.perf_counter()
    VERBS[name][0](spec, sequence)
    return time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def memory(options: argparse.Namespace) -> None:
    print_headings(f"32 states and {options.positions:,} symbols, on all cores.", "Algorithm", "Seconds", "Peak GB")
    for name in ("Viterbi", "Baum-Welch"):
        with ProcessPoolExecutor(1, get_context("forkserver")) as process:
            seconds, peak = process.submit(seconds_and_peak, name, options.positions).result()
        print_row(name, f"{seconds:.1f}", f"{peak:.2f}")


def main() -> None:
    parts = {part.__name__: part for part in (memory, threads, scaling, edges)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--positions", type=int, default=250_000_000, help="for `memory`")
    parser.add_argument(
        "--cpu-time", dest="clock", action="store_const", const=time.process_time, default=time.perf_counter
    )
    options = parser.parse_args()
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    main()
