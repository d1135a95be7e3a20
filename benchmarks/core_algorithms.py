"""Time the four algorithms on one thread, beside the fastest of hmmlearn, dynamax and stock pomegranate.

Answers are compared before anything is timed. dynamax and pomegranate take no ragged batches, so they get as many
sequences and positions in a rectangle, and pay nothing for padding. To save time, `--share` gives the peers less
data, and `--survey` remembers which of them are worth timing in each cell.
"""

import argparse
import itertools
import json
import logging
import os
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", JAX_PLATFORMS="cpu")
if "--avx2" in sys.argv:  # each library reads its setting as it is imported
    os.environ.update(NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="+avx2,+fma")
if "--avx2-peers" in sys.argv:
    os.environ.update(XLA_FLAGS="--xla_cpu_max_isa=AVX2", ATEN_CPU_CAPABILITY="avx2", OPENBLAS_CORETYPE="Haswell")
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
    "d": partial(dynamax, SMOOTHERS[0], False),
    "c": partial(dynamax, SMOOTHERS[0], True),
    "d2": partial(dynamax, SMOOTHERS[1], False),
    "c2": partial(dynamax, SMOOTHERS[1], True),
}
LEGEND = """hmmlearn: h (scaling), l (log). pomegranate: p, s (sparse). Wrong: !
dynamax: d, c (with the model compiled in), d2 and c2 (two-filter smoother)."""
# A model that is being trained cannot be compiled in.
DYNAMAX = {POSTERIORS: ["d", "c", "d2", "c2"], TRAINING: ["d", "d2"]}
OUTCLASSED = 2.5  # a peer this many times slower than another on a sample is not timed in full
CLOSE = 1.4  # and one within this of the fastest is kept in a survey
BUDGET = 2.0  # seconds for each contestant in a cell. A peer's first runs can be slow, on memory that is new
MIN_SEQUENCES = 256  # in a share of a batch, since dynamax and pomegranate gain from a large one
PRODUCTS = {POSTERIORS: 2, TRAINING: 3}  # by the transition matrix, a position, that an algorithm needs
ROUNDS = 200  # of the calls on three symbols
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


def contenders(spec: ha.ModelSpec, even: list[Any], algorithm: str, clock: Clock) -> list[str]:
    """The peers that could be the fastest. dynamax always could, and the others are tried on a sample."""
    is_sparse = spec.n_states == LEFT_TO_RIGHT
    most = min(20_000, 2_000_000 // spec.n_states**2 + MEAN_LENGTH)  # positions in a sample
    for_hmmlearn = [even[0][:most]] if len(even) == 1 else even[: most // MEAN_LENGTH]
    for_pomegranate = [each[:MEAN_LENGTH] for each in even[: 4 if is_sparse else 32]]  # it gains from a batch
    trials = {}
    for name in "hlps" if is_sparse else "hlp":
        data = for_hmmlearn if name in "hl" else for_pomegranate
        trials[name] = first_run(PEERS[name](spec, data, algorithm), spec, data, algorithm, clock)
    assert trials["l"][1], f"{algorithm} differs from hmmlearn's log implementation"
    limit = OUTCLASSED * min(cost for cost, _ in trials.values())
    return [*DYNAMAX.get(algorithm, "dc"), *(name for name, (cost, _) in trials.items() if cost < limit)]


def shortened(sequences: list[Any], share: float) -> list[Any]:
    if len(sequences) == 1:
        return [sequences[0][: int(share * len(sequences[0]))]]
    return sequences[: max(int(share * len(sequences)), MIN_SEQUENCES)]


def compare(
    spec: ha.ModelSpec, ragged: list[Any], even: list[Any], algorithm: str, peers: list[str], share: float, clock: Clock
) -> dict[str, float]:
    """Nanoseconds a position of the verb, of the drop-in class, and of some peers."""
    data = {name: shortened(ragged if name in ("h", "l") else even, share) for name in peers}
    entries = {name: PEERS[name](spec, data[name], algorithm) for name in peers}
    data |= {"verb": ragged, "class": even}
    entries["class"] = pomegranate(True, spec.n_states == LEFT_TO_RIGHT, spec, even, algorithm)
    trials = {name: first_run(entry, spec, data[name], algorithm, clock) for name, entry in entries.items()}
    assert trials["class"][1], f"the drop-in class differs in {algorithm}"
    entries["verb"], costs = verbs(spec, ragged, algorithm), {name: trials[name][0] for name in peers}
    fastest = min(costs.values())
    again = [name for name in entries if costs.get(name, 0) < OUTCLASSED * fastest]
    for name, seconds in zip(
        again, best_seconds([entries[name].run for name in again], clock, budget=BUDGET * share), strict=True
    ):
        costs[name] = min(costs.get(name, np.inf), 1e9 * seconds / sum(map(len, data[name])))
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
        if algorithm == TRAINING:  # fitted again and again, the class's model would settle, and need no reading
            steps = iter([contestants[1](spec, sequences, algorithm).run for _ in range(ROUNDS)])
            calls[1] = lambda steps=steps: next(steps)()
        verb, method, *peers = (1e6 * each for each in best_seconds(calls, clock, rounds=ROUNDS, budget=5))
        print(f"| {algorithm} | {verb:.0f} | {method:.0f} | {min(peers):.0f} |")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--states", type=int, nargs="+", default=[2, 3, 8, 20, 32, 128, LEFT_TO_RIGHT])
    for option, choices in (("shapes", ("long", "ragged")), ("emissions", ("categorical", "Gaussian"))):
        parser.add_argument(f"--{option}", nargs="+", choices=choices, default=choices)
    parser.add_argument("--algorithms", nargs="+", choices=ALGORITHMS, default=ALGORITHMS)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine; the default is the wall clock")
    parser.add_argument("--share", type=float, default=1.0, help="of the data that the peers get; we always get all")
    parser.add_argument(
        "--survey", type=Path, help="a JSON file of each cell's fastest peers, which is read and added to"
    )
    parser.add_argument("--avx2", action="store_true", help="hold our kernels to AVX2")
    parser.add_argument("--avx2-peers", action="store_true", help="and JAX, torch and OpenBLAS too")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    clock = time.process_time if options.cpu_time else time.perf_counter
    survey = json.loads(options.survey.read_text()) if options.survey and options.survey.exists() else {}
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    warnings.simplefilter("ignore", RuntimeWarning)  # the peers', on left-to-right models
    print(f"Nanoseconds a position: verb / fastest peer = ratio (ratio of the drop-in class).\n{LEGEND}\n")
    headings = ["States", "Emissions", "Sequences", *options.algorithms]
    print(f"| {' | '.join(headings)} |\n|{'---|' * len(headings)}")
    ratios: dict[str, list[float]] = {"verbs on dense models": [], "verbs": [], "drop-in classes": []}
    peak, short = peak_multiply_adds(clock), []
    for n_states, emissions, shape in itertools.product(options.states, options.emissions, options.shapes):
        spec, lengths, cells = random_model(n_states, emissions), lengths_of(n_states, shape), []
        ragged = sampled(spec, lengths)
        even = ragged if shape == "long" else sampled(spec, [MEAN_LENGTH] * len(lengths))
        for algorithm in options.algorithms:
            cell = f"{n_states} states, {emissions}, {shape}, {algorithm}"
            peers = survey.get(cell) or contenders(spec, even, algorithm, clock)
            costs = compare(spec, ragged, even, algorithm, peers, options.share, clock)
            verb, method = costs.pop("verb"), costs.pop("class")
            peer, name = min(zip(costs.values(), costs, strict=True))
            if options.survey and cell not in survey:
                survey[cell] = [each.rstrip("!") for each, cost in costs.items() if cost < CLOSE * peer]
                options.survey.write_text(json.dumps(survey, indent=1))
            ratios["verbs on dense models"] += [peer / verb] * (n_states != LEFT_TO_RIGHT)
            ratios["verbs"].append(peer / verb)
            ratios["drop-in classes"].append(peer / method)
            if peer < 2 * verb:
                share = len(spec.edges.sources) * PRODUCTS.get(algorithm, 1) / verb / peak
                short.append(f"{cell}: {peer / verb:.1f}, {share:.0%} of peak")
            cells.append(
                f"{verb:.{int(verb < 100)}f} / {peer:.0f} {name} = **{peer / verb:.1f}** ({peer / method:.1f})"
            )
        size = f"{len(lengths):,} x {sum(lengths) // len(lengths):,}"
        print(f"| {n_states} | {emissions} | {size} | {' | '.join(cells)} |", flush=True)
    print()
    for name, each in filter(lambda item: item[1], ratios.items()):
        print(f"Ratios of {name}: geometric mean {statistics.geometric_mean(each):.1f}, least {min(each):.1f}")
    print(f"The peak is {peak:.0f} multiply-adds a nanosecond. Cells under 2: {len(short)}", *short, sep="\n- ")
    three_symbols(clock)


if __name__ == "__main__":
    main()
