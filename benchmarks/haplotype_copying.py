"""Stay or jump with haplotype copying, on one thread, beside the usual NumPy loop for the likelihood.

python benchmarks/haplotype_copying.py [--large | --hubs]

With --large, the likelihood of 20,000 haplotypes at 100,000 sites, and the peak memory of the process.
With --hubs, stay or jump drawn by hand through a silent hub, beside `StayOrJump` and the same model multiplied out.
"""

import argparse
import resource
import time
from functools import partial
from typing import Any

import numpy as np
from workloads import best_seconds

import hmmadapters as ha

MISMATCH = 1e-3


def problem(n_haplotypes: int, n_sites: int) -> tuple[ha.CopyingEmissions, Any, Any]:
    """A random panel, a mosaic of its haplotypes, and a rate of jumps for each site, of which a tenth are zero."""
    rng = np.random.default_rng(0)
    packed = rng.integers(256, size=(n_sites, n_haplotypes // 8), dtype=np.uint8)
    family = ha.CopyingEmissions(packed, MISMATCH, n_haplotypes=n_haplotypes)
    rates = rng.exponential(0.01, n_sites) * (rng.random(n_sites) > 0.1)
    path = rng.integers(n_haplotypes, size=n_sites)[np.cumsum(rng.random(n_sites) < rates)]
    return family, family.sample(path, rng, np.arange(n_sites)[:, None]), rates


def numpy_loop(panel: Any, alleles: Any, rates: Any) -> float:
    emitted, stays = np.array([[1 - MISMATCH, MISMATCH], [MISMATCH, 1 - MISMATCH]]), np.exp(-rates)
    alpha, total = np.full(panel.shape[1], 1 / panel.shape[1]), 0.0
    for row, allele, stay in zip(panel, alleles, stays, strict=True):
        alpha *= stay
        alpha += (1 - stay) / len(alpha)
        alpha *= emitted[allele].take(row)
        alpha *= 1 / (scale := alpha.sum())
        total += np.log(scale)
    return total


def model(family: ha.CopyingEmissions, rates: Any) -> ha.ModelSpec:
    return ha.ModelSpec(
        np.full(family.n_states, 1 / family.n_states), ha.StayOrJump(family.n_states, rates[1:]), family
    )


def drawn_by_hand(tables: Any, rate: float) -> ha.ModelBuilder:
    builder, names = ha.ModelBuilder("ACGT"), [f"s{state}" for state in range(len(tables))]
    for name, table in zip(names, tables, strict=True):
        builder.state(name, table, to={name: np.exp(-rate), "hub": -np.expm1(-rate)})
    return builder.silent("hub", start=1, to=dict.fromkeys(names, 1 / len(names)))


def compare_hubs() -> None:
    print("CPU nanoseconds a state and position, but for building. Training is one step of Baum-Welch.\n")
    print(
        "| States x positions | Model | Building | Likelihood | Viterbi | Posteriors | Training |\n" + "|---" * 7 + "|"
    )
    peaks = []
    for n_states, length in ((20_000, 1_000), (2_000, 10_000), (200, 20_000)):
        tables, started = np.random.default_rng(0).dirichlet(np.ones(4), n_states), time.process_time()
        drawn = drawn_by_hand(tables, 0.01).spec()
        building, sequence = f"{time.process_time() - started:.2f} s", ha.sample(drawn, length, seed=0).sequence
        models = {"hub": drawn, "`StayOrJump`": drawn.replace(transitions=ha.StayOrJump(n_states, 0.01), drawing=None)}
        if n_states <= 2_000:
            models["multiplied out"] = drawn.without_hubs().replace(drawing=None)
        for name, spec in models.items():
            part = sequence[: 200 if name == "multiplied out" and n_states > 200 else length]
            np.testing.assert_allclose(ha.log_likelihood(spec, part), ha.log_likelihood(drawn, part), rtol=1e-10)
            verbs = ha.log_likelihood, ha.viterbi, ha.posteriors, partial(ha.baum_welch, max_iter=1)
            calls = [partial(verb, spec, part, threads=1) for verb in verbs[: 3 if name == "`StayOrJump`" else 4]]
            seconds = np.array(best_seconds(calls, time.process_time, 4, budget=10))
            cells = " | ".join(f"{each:.2f}" for each in seconds * 1e9 / (n_states * len(part)))
            print(f"| {n_states:,} x {length:,} | {name} | {building if spec is drawn else ''} | {cells} |")
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)
    print(f"\nWith 20,000 states, the process peaks at {peaks[0]:.2f} GB.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true")
    parser.add_argument("--hubs", action="store_true")
    if (arguments := parser.parse_args()).hubs:
        compare_hubs()
        return
    if arguments.large:
        family, sequence, rates = problem(20_000, 100_000)
        spec, started = model(family, rates), time.process_time()
        ha.log_likelihood(spec, sequence, threads=1)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"20,000 haplotypes x 100,000 sites: {time.process_time() - started:.2f} s, {peak:.2f} GB")
        return
    print("CPU nanoseconds a haplotype and site.\n")
    print("| Haplotypes x sites | NumPy likelihood | Likelihood | Viterbi | Posteriors |\n|---|---|---|---|---|")
    for n_haplotypes, n_sites in ((200, 20_000), (2_000, 10_000), (20_000, 1_000)):
        family, sequence, rates = problem(n_haplotypes, n_sites)
        panel, spec = family.alleles(np.arange(n_sites)[:, None], np.arange(n_haplotypes)), model(family, rates)
        calls = [partial(numpy_loop, panel, sequence[:, 0].astype(int), rates)]
        calls += [partial(verb, spec, sequence, threads=1) for verb in (ha.log_likelihood, ha.viterbi, ha.posteriors)]
        expected, score, *_ = (call() for call in calls)
        np.testing.assert_allclose(score, expected, rtol=1e-10)
        loop, *ours = np.array(best_seconds(calls, time.process_time, 3)) * 1e9 / panel.size
        cells = f"{loop:.2f} | {ours[0]:.2f} ({loop / ours[0]:.1f}x) | {ours[1]:.2f} | {ours[2]:.2f}"
        print(f"| {n_haplotypes:,} x {n_sites:,} | {cells} |")


if __name__ == "__main__":
    main()
