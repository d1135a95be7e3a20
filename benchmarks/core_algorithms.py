"""Time the four algorithms on one thread, beside the fastest of hmmlearn, dynamax and stock pomegranate.

Answers are compared before anything is timed. dynamax and pomegranate take no ragged batches, so they get as many
sequences and positions in a rectangle, and pay nothing for padding.
"""

import argparse
import itertools
import logging
import os
import statistics
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", JAX_PLATFORMS="cpu")
if hasattr(os, "sched_setaffinity"):  # neither JAX nor pomegranate's methods have a `threads` argument
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])

import numba
import numpy as np
from contestants import (
    ALGORITHMS,
    POSTERIORS,
    SMOOTHERS,
    TRAINING,
    VITERBI,
    Entry,
    dynamax,
    hmmlearn,
    pomegranate,
    verbs,
)
from workloads import LEFT_TO_RIGHT, MEAN_LENGTH, best_seconds, lengths_of, random_model, sampled

import hmmadapters as ha
from hmmadapters.engine.simd import vector

PEERS: dict[str, Callable[..., Entry]] = {
    "h": partial(hmmlearn, "scaling"),
    "l": partial(hmmlearn, "log"),
    "p": partial(pomegranate, False, False),
    "s": partial(pomegranate, False, True),
}
LEGEND = "hmmlearn: h (scaling), l (log). dynamax: d, d2 (two-filter smoother). pomegranate: p, s (sparse). Wrong: !"
OUTCLASSED = 2.5  # a peer this many times slower than another on a sample is not timed in full
PRODUCTS = {POSTERIORS: 2, TRAINING: 3}  # by the transition matrix, a position, that an algorithm needs
Clock = Callable[[], float]


def agrees(found: Any, spec: ha.ModelSpec, sequences: list[Any], algorithm: str) -> bool:
    ours = verbs(spec, sequences, algorithm)
    expected = ours.answer(ours.run())
    if algorithm == VITERBI:  # by score, since paths tie
        return np.isclose(*(path_score(spec, sequences, path) for path in (found, expected)), rtol=1e-10, atol=0)
    if algorithm == TRAINING and spec.n_states == LEFT_TO_RIGHT:  # libraries differ on states that are hardly visited
        found, expected = found[:5], expected[:5]
    # The log implementations drift on a long sequence.
    return np.allclose(found, expected, rtol=1e-9, atol=1e-5 if algorithm in (POSTERIORS, TRAINING) else 0)


def path_score(spec: ha.ModelSpec, sequences: list[Any], path: Any) -> float:
    family: Any = spec.emissions
    values, firsts = np.concatenate(sequences).ravel(), np.cumsum([0, *map(len, sequences[:-1])])
    moves = spec.transitions[np.roll(path, 1), path]
    moves[firsts] = spec.start[path[firsts]]
    if isinstance(family, ha.GaussianEmissions):
        means, variances = family.means[path, 0], family.covariances[path, 0]
        return np.sum(np.log(moves) - ((values - means) ** 2 / variances + np.log(2 * np.pi * variances)) / 2)
    return np.sum(np.log(moves) + family.log_table[values, path])


def first_run(
    entry: Entry, spec: ha.ModelSpec, sequences: list[Any], algorithm: str, clock: Clock
) -> tuple[float, bool]:
    """Nanoseconds a position, and whether the answer is ours. Only a left-to-right model may differ."""
    started = clock()
    result = entry.run()
    cost = 1e9 * (clock() - started) / sum(map(len, sequences))
    is_right = agrees(entry.answer(result), spec, sequences, algorithm)
    assert is_right or spec.n_states == LEFT_TO_RIGHT, f"{algorithm} differs with {spec.n_states} states"
    return cost, is_right


def compare(spec: ha.ModelSpec, ragged: list[Any], even: list[Any], algorithm: str, clock: Clock) -> dict[str, float]:
    """Nanoseconds a position of the verb, of the drop-in class, and of each peer that could be the fastest."""
    is_sparse = spec.n_states == LEFT_TO_RIGHT
    most = min(20_000, 2_000_000 // spec.n_states**2 + MEAN_LENGTH)  # positions in a sample
    for_hmmlearn = [even[0][:most]] if len(even) == 1 else even[: most // MEAN_LENGTH]
    for_pomegranate = [each[:MEAN_LENGTH] for each in even[: 4 if is_sparse else 32]]  # it gains from a batch
    smoothers = SMOOTHERS if algorithm in (POSTERIORS, TRAINING) else SMOOTHERS[:1]
    entries = {"d" + "2" * index: dynamax(each, spec, even, algorithm) for index, each in enumerate(smoothers)}
    trials = {name: first_run(entry, spec, even, algorithm, clock) for name, entry in entries.items()}
    for name in "hlps" if is_sparse else "hlp":
        data = for_hmmlearn if name in "hl" else for_pomegranate
        trials[name] = first_run(PEERS[name](spec, data, algorithm), spec, data, algorithm, clock)
    limit, costs, n_positions = OUTCLASSED * min(cost for cost, _ in trials.values()), {}, sum(map(len, even))
    assert trials["l"][1], f"{algorithm} differs from hmmlearn's log implementation"
    costs["log"] = trials["l"][0]
    for name in [name for name in PEERS if name in trials and trials[name][0] < limit]:
        data = ragged if name in "hl" else even
        entries[name] = PEERS[name](spec, data, algorithm)
        trials[name] = first_run(entries[name], spec, data, algorithm, clock)
    entries |= {"verb": verbs(spec, ragged, algorithm), "class": pomegranate(True, is_sparse, spec, even, algorithm)}
    assert first_run(entries["class"], spec, even, algorithm, clock)[1], f"the drop-in class differs in {algorithm}"
    costs |= {name: trials[name][0] for name in entries if name in trials}
    fastest = min(cost for name, cost in costs.items() if name != "log")
    again = [name for name in entries if name not in costs or costs[name] < min(2 * fastest, 1e9 / n_positions)]
    for name, seconds in zip(
        again, best_seconds([entries[name].run for name in again], clock, budget=0.3), strict=True
    ):
        costs[name] = min(costs.get(name, np.inf), 1e9 * seconds / n_positions)
    return {name + "!" * (name in trials and not trials[name][1]): cost for name, cost in costs.items()}


def peak_multiply_adds(clock: Clock) -> float:
    """A nanosecond, in float64, with everything in registers."""
    lanes, rounds = 4 * vector.REGISTER_LANES, 1_000_000

    @numba.njit
    def loop(numbers: Any) -> None:
        like, factor = vector.zeros(lanes), numbers[0, 0]
        a, b, c = vector.load(numbers, 0, 0, like), vector.load(numbers, 1, 0, like), vector.load(numbers, 2, 0, like)
        for _ in range(rounds):
            a, b, c = a * factor + factor, b * factor + factor, c * factor + factor
        vector.store(numbers, 1, 0, a + b + c)

    return 3 * lanes * rounds / best_seconds([partial(loop, np.full((3, lanes), 0.5))], clock, 20, 5)[0] / 1e9


def three_symbols(clock: Clock) -> None:
    spec, sequences = random_model(2, "categorical"), [np.array([0, 1, 2])]
    print("\nMicroseconds for one call on three symbols.\n\n| Algorithm | Verb | Class | hmmlearn |\n|---|---|---|---|")
    for algorithm in ALGORITHMS:
        contestants = (verbs, partial(pomegranate, True, False), PEERS["h"], PEERS["l"])
        calls = [contestant(spec, sequences, algorithm).run for contestant in contestants]
        verb, method, *peers = (1e6 * each for each in best_seconds(calls, clock, rounds=200, budget=5))
        print(f"| {algorithm} | {verb:.0f} | {method:.0f} | {min(peers):.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--states", type=int, nargs="+", default=[2, 3, 8, 20, 32, 128, LEFT_TO_RIGHT])
    for option, choices in (("shapes", ("long", "ragged")), ("emissions", ("categorical", "Gaussian"))):
        parser.add_argument(f"--{option}", nargs="+", choices=choices, default=choices)
    parser.add_argument("--algorithms", nargs="+", choices=ALGORITHMS, default=ALGORITHMS)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine; the default is the wall clock")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    warnings.simplefilter("ignore", RuntimeWarning)  # the peers', on left-to-right models
    print(f"Nanoseconds a position: verb / fastest peer = ratio (ratio of the drop-in class).\n{LEGEND}\n")
    headings = ["States", "Emissions", "Sequences", *options.algorithms]
    print(f"| {' | '.join(headings)} |\n|{'---|' * len(headings)}")
    ratios: dict[str, list[float]] = {"verbs": [], "drop-in classes": [], "left-to-right, to hmmlearn's log": []}
    dense = []
    peak, short = peak_multiply_adds(clock), []
    for n_states, emissions, shape in itertools.product(options.states, options.emissions, options.shapes):
        spec, lengths, cells = random_model(n_states, emissions), lengths_of(n_states, shape), []
        ragged = sampled(spec, lengths)
        even = ragged if shape == "long" else sampled(spec, [MEAN_LENGTH] * len(lengths))
        for algorithm in options.algorithms:
            costs = compare(spec, ragged, even, algorithm, clock)
            verb, method, log = (costs.pop(name) for name in ("verb", "class", "log"))
            peer, name = min(zip(costs.values(), costs, strict=True))
            new = [peer / verb, peer / method, log / verb][: 3 if n_states == LEFT_TO_RIGHT else 2]
            for known, ratio in zip(ratios.values(), new, strict=False):
                known.append(ratio)
            dense += new[: n_states != LEFT_TO_RIGHT]
            if peer < 2 * verb:
                share = len(spec.edges.sources) * PRODUCTS.get(algorithm, 1) / verb / peak
                short.append(
                    f"{n_states} states, {emissions}, {shape}, {algorithm}: {peer / verb:.1f}, {share:.0%} of peak"
                )
            cells.append(f"{verb:.{int(verb < 100)}f} / {peer:.0f} {name} = **{new[0]:.1f}** ({new[1]:.1f})")
        size = f"{len(lengths):,} x {sum(lengths) // len(lengths):,}"
        print(f"| {n_states} | {emissions} | {size} | {' | '.join(cells)} |", flush=True)
    print()
    for name, each in filter(lambda item: item[1], (ratios | {"verbs on dense models": dense}).items()):
        print(f"Ratios of {name}: geometric mean {statistics.geometric_mean(each):.1f}, least {min(each):.1f}")
    print(f"The peak is {peak:.0f} multiply-adds a nanosecond. Cells under 2: {len(short)}", *short, sep="\n- ")
    three_symbols(clock)


if __name__ == "__main__":
    main()
