"""Microseconds for a call on three positions: our verbs and our drop-in class, beside hmmlearn at its best."""

import timeit
from time import process_time

import numpy as np
import torch
from hmmlearn import hmm

import hmmadapters as ha

CHAIN = [0.6, 0.4], [[0.9, 0.1], [0.2, 0.8]]
WORKLOADS = {
    "symbols": (ha.ModelSpec(*CHAIN, [[0.1, 0.2, 0.3, 0.4], [0.4, 0.3, 0.2, 0.1]]), np.array([[0], [3], [1]])),
    "gaussian": (ha.ModelSpec(*CHAIN, ha.GaussianEmissions([0, 3], [1, 2])), np.array([[0.1], [2.5], [3.5]])),
}
JOBS = {  # our verb, and the methods of our class and of hmmlearn's
    "likelihood": (ha.log_likelihood, "log_probability", "score"),
    "viterbi": (ha.viterbi, "viterbi", "decode"),
    "posteriors": (ha.posteriors, "predict_proba", "predict_proba"),
    "likeliest states": (ha.posterior_decode, "predict", "predict_proba"),
}


def microseconds(function, *arguments) -> float:
    function(*arguments)
    return 1e6 * min(timeit.repeat(lambda: function(*arguments), timer=process_time, number=100, repeat=7)) / 100


def peer_microseconds(peer: hmm.BaseHMM, method: str, values: np.ndarray) -> float:
    times = []
    for implementation in ("log", "scaling"):
        peer.implementation = implementation
        times.append(microseconds(getattr(peer, method), values))
    return min(times)


def main() -> None:
    print("| Emissions | Job | Verb | Class | hmmlearn |\n|---|---|--:|--:|--:|")
    for name, (spec, values) in WORKLOADS.items():
        ours, peer, tensor = ha.accelerate(spec), ha.to_hmmlearn(spec), torch.tensor(values[None])
        for job, (verb, our_method, peer_method) in JOBS.items():
            times = (
                microseconds(verb, spec, values),
                microseconds(getattr(ours, our_method), tensor),
                peer_microseconds(peer, peer_method, values),
            )
            print(f"| {name} | {job} | " + " | ".join(f"{each:.0f}" for each in times) + " |")


if __name__ == "__main__":
    main()
