"""Recover histories from 100 Mb simulated by msprime, and time an iteration beside hmmlearn (CPU, one thread)."""

import argparse
import time
from itertools import product

import msprime
import numpy as np

import hmmadapters as ha
from hmmadapters.models import psmc

SIZE, MUTATION_RATES, RECOMBINATION_RATE = 10_000, (2.5e-8, 1.25e-8), 1e-8
N_CHROMOSOMES, LENGTH, BIN = 20, 5_000_000, 100
# When the size is a tenth, in units of 2N generations.
HISTORIES = {"constant": None, "recent": (0.15, 0.25), "middle": (0.3, 0.5), "old": (1.0, 1.5)}
TIMES = np.geomspace(0.1, 2, 400)
PEER_CHROMOSOMES = 2


def simulate(name: str, seed: int, rate: float) -> list[np.ndarray]:
    demography = msprime.Demography.isolated_model([SIZE])
    for when, size in zip(HISTORIES[name] or (), (SIZE / 10, SIZE), strict=False):
        demography.add_population_parameters_change(2 * SIZE * when, initial_size=size)
    options = {"demography": demography, "sequence_length": LENGTH, "recombination_rate": RECOMBINATION_RATE}
    chromosomes = []
    for number, trees in enumerate(msprime.sim_ancestry(1, num_replicates=N_CHROMOSOMES, random_seed=seed, **options)):
        mutated = msprime.sim_mutations(trees, rate=rate, random_seed=1000 * seed + number)
        chromosomes.append(np.zeros(LENGTH // BIN, np.uint8))
        chromosomes[-1][mutated.sites_position.astype(int) // BIN] = 1
    return chromosomes


def ratios(name: str, history: psmc.History, rate: float) -> tuple[float, float]:
    """To the truth: the least and greatest size, or a bottleneck's least size and the date of that."""
    sizes = history.scaled(rate).at(2 * SIZE * TIMES) / SIZE
    if (span := HISTORIES[name]) is None:
        return sizes.min(), sizes.max()
    return 10 * sizes.min(), np.exp(np.log(TIMES[sizes == sizes.min()]).mean() - np.log(span).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102, 103])
    parser.add_argument("--histories", nargs="+", choices=HISTORIES, default=list(HISTORIES))
    parser.add_argument("--rates", type=float, nargs="+", default=MUTATION_RATES)
    parser.add_argument("--smoothing", type=float)
    arguments = parser.parse_args()
    options = {} if arguments.smoothing is None else {"smoothing": arguments.smoothing}
    for name, rate in product(arguments.histories, arguments.rates):
        fits = (psmc.fit(simulate(name, seed, rate), threads=1, **options) for seed in arguments.seeds)
        found = np.array([ratios(name, history, rate) for history in fits])
        low, high = (f"{each.min():.2f} to {each.max():.2f}" for each in found.T)
        labels = ("least size", "greatest") if HISTORIES[name] is None else ("depth", "date")
        print(f"{name:9} mutation rate {rate:<9g} over the truth: {labels[0]} {low}, {labels[1]} {high}", flush=True)
    data = simulate("constant", 1, MUTATION_RATES[0])
    began = time.process_time()
    history = psmc.fit(data, smoothing=0, threads=1)  # so that each round is one plain iteration
    ours = (time.process_time() - began) / (len(history.rounds) - 1)
    spec, part = history.parameters.spec(), data[:PEER_CHROMOSOMES]
    peer = ha.to_hmmlearn(spec).set_params(n_iter=1, init_params="", implementation="scaling")  # its faster one
    began = time.process_time()
    peer.fit(np.concatenate(part).astype(int)[:, None], [len(each) for each in part])
    theirs = (time.process_time() - began) * N_CHROMOSOMES / PEER_CHROMOSOMES
    assert abs(peer.monitor_.history[0] - ha.baum_welch(spec, part, max_iter=0).log_likelihood) < 1e-5
    print(f"an iteration on 100 Mb: ours {ours:.3f} s, hmmlearn {theirs:.1f} s (from 10 Mb), {theirs / ours:.0f}x")


if __name__ == "__main__":
    main()
