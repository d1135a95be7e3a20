"""Time a log-likelihood and its gradients on one thread, beside autograd through stock pomegranate.

Gradients are compared before anything is timed. Contestants take turns, and each keeps its best processor time.
"""

import os
import time
from collections.abc import Callable

if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])

import numpy as np
import torch

import hmmadapters as ha

SHAPES = [(2, 1, 5000), (8, 1, 5000), (8, 32, 200), (32, 32, 200), (2, 1000, 200), (8, 1000, 200), (32, 1000, 200)]
ROUNDS = 5


def contestants(n_states: int, n_sequences: int, length: int) -> list[Callable[[], tuple[torch.Tensor, ...]]]:
    rng = np.random.default_rng(n_states)
    spec = ha.ModelSpec(
        *(rng.dirichlet(np.ones(n), shape) for n, shape in ((n_states, ()), (n_states, n_states), (4, n_states)))
    )
    stock, ours = ha.to_pomegranate(spec), ha.accelerate(spec)
    emissions = torch.tensor(rng.normal(size=(n_sequences, length, n_states)), requires_grad=True)
    for model in (stock, ours):
        model.starts.requires_grad_()
        model.edges.requires_grad_()

    def slopes(model: torch.nn.Module, scores: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return scores.detach(), *torch.autograd.grad(scores.sum(), [model.starts, model.edges, emissions])

    return [
        lambda: slopes(stock, (stock.forward(emissions=emissions)[:, -1] + stock.ends).logsumexp(1)),
        lambda: slopes(ours, ha.torch_log_likelihood(ours.starts, ours.edges, emissions)),
        lambda: slopes(ours, ours.log_probability(emissions=emissions)),
    ]


def main() -> None:
    torch.set_num_threads(1)
    print("Nanoseconds a position, for the value and its gradients in start, transitions and log emissions\n")
    print("| States | Sequences x length | Stock | Function | Ratio | Method | Ratio |\n" + "|---" * 7 + "|")
    for n_states, n_sequences, length in SHAPES:
        calls = contestants(n_states, n_sequences, length)
        expected, *found = (call() for call in calls)
        for each in found:
            torch.testing.assert_close(each, expected, rtol=1e-8, atol=1e-9)
        times = np.empty((ROUNDS, len(calls)))
        for turn in np.ndindex(times.shape):
            started = time.process_time()
            calls[turn[1]]()
            times[turn] = time.process_time() - started
            if turn[1] == len(calls) - 1 and times[turn[0], 0] > 2:  # one long run is steady enough
                times = times[: turn[0] + 1]
                break
        stock, *ours = 1e9 * times.min(0) / (n_sequences * length)
        cells = " | ".join(f"{each:,.0f} | {stock / each:,.0f}x" for each in ours)
        print(f"| {n_states} | {n_sequences:,} x {length:,} | {stock:,.0f} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
