"""Time the four algorithms on a GPU, beside dynamax and stock pomegranate, with the data already on the card.

Needs CUDA builds of torch and JAX. Every answer is compared with ours before it is timed. Code that steps through
positions one at a time gets the start of a long sequence, since its cost a position does not depend on the length.
`--smoke` runs tiny shapes in Triton's interpreter, to check this script; its times mean nothing.
"""

import argparse
import os
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
from dynamax.hidden_markov_model import inference as sequential
from dynamax.hidden_markov_model import parallel_inference as parallel

import hmmadapters as ha
from hmmadapters.engine import gpu

SHAPES = [(2, 1, 1 << 24), (8, 1, 1 << 22), (32, 16_384, 500), (64, 16_384, 500)]  # states, sequences, length
SMOKE_SHAPES = [(2, 1, 24), (32, 3, 4)]
ALGORITHMS = ("likelihood", "Viterbi", "posteriors", "expected counts")
DYNAMAX_LENGTH, STOCK_LENGTH = 20_000, 2000
STOCK_CELLS = 1 << 31  # its counts and posteriors hold (sequences, length, states, states) at once
TARGET = 5
Calls = dict[str, Callable[[], Any]]


def method_calls(model: Any, symbols: np.ndarray, device: str) -> Calls:
    X = torch.tensor(symbols, device=device)[..., None]

    def counts() -> torch.Tensor:
        model._reset_cache()
        model.summarize(X)
        return model._xw_sum.clone()

    calls = (lambda: model.log_probability(X), lambda: model.viterbi(X), lambda: model.predict_proba(X), counts)
    return dict(zip(ALGORITHMS, calls, strict=True))


def dynamax_calls(spec: ha.ModelSpec, symbols: np.ndarray, module: Any) -> Calls:
    start, transitions = jnp.asarray(spec.start), jnp.asarray(spec.transitions)
    table, data = jnp.log(spec.emissions.probabilities.T), jnp.asarray(symbols)

    def each(function: Callable[..., Any], rows: Any) -> Any:
        return jax.vmap(lambda row: function(start, transitions, table[row]))(rows)

    def counts(rows: Any) -> Any:
        found = each(module.hmm_smoother, rows)
        return found.trans_probs.sum(0), jnp.einsum("ntk,nts->ks", found.smoothed_probs, jax.nn.one_hot(rows, 4))

    compiled = {
        "likelihood": jax.jit(lambda rows: [each(module.hmm_filter, rows).marginal_loglik]),
        "posteriors": jax.jit(lambda rows: [each(module.hmm_smoother, rows).smoothed_probs]),
        "expected counts": jax.jit(counts),
    }
    if module is sequential:
        compiled["Viterbi"] = jax.jit(lambda rows: [each(module.hmm_posterior_mode, rows)])
    return {name: lambda call=call: jax.block_until_ready(call(data))[0] for name, call in compiled.items()}


def comparable(algorithm: str, answer: Any, spec: ha.ModelSpec, symbols: np.ndarray) -> np.ndarray:
    """Paths as their scores, since ties are legitimate; and a sample of large tables."""
    answer = answer[::61] if algorithm == "posteriors" else answer
    values = answer.numpy(force=True) if isinstance(answer, torch.Tensor) else np.asarray(answer)
    if algorithm != "Viterbi":
        return values
    moves, emitted = spec.transitions[values[:, :-1], values[:, 1:]], spec.emissions.probabilities[values, symbols]
    return np.log(spec.start[values[:, 0]]) + np.log(moves).sum(1) + np.log(emitted).sum(1)


def nanoseconds(call: Callable[[], Any], symbols: np.ndarray, rounds: int) -> float:
    """The best round, a position. The first may compile."""
    times = []
    for _ in range(rounds):
        started = time.perf_counter()
        call()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - started)
    torch.cuda.empty_cache()
    return 1e9 * min(times) / symbols.size


def compare(n_states: int, n_sequences: int, length: int, device: str, rounds: int) -> None:
    rng = np.random.default_rng(n_states)
    transitions = 0.9 * np.eye(n_states) + 0.1 * rng.dirichlet(np.ones(n_states), n_states)
    spec = ha.ModelSpec(rng.dirichlet(np.ones(n_states)), transitions, rng.dirichlet(np.full(4, 3.0), n_states))
    symbols, ours = rng.integers(4, size=(n_sequences, length)), ha.accelerate(spec).to(device)
    stock, stock_float32 = ha.to_pomegranate(spec).to(device), ha.to_pomegranate(spec).float().to(device)
    routes = [(symbols[:, :DYNAMAX_LENGTH], sequential), *([(symbols, parallel)] if n_sequences == 1 else [])]
    dynamax = [(data, dynamax_calls(spec, data, module)) for data, module in routes]
    few = symbols[:8, :200]
    for algorithm in ALGORITHMS:
        usable = [(data, calls[algorithm]) for data, calls in dynamax if algorithm in calls]
        for data, call in [*usable, (few, method_calls(stock, few, device)[algorithm])]:
            answers = method_calls(ours, data, device)[algorithm](), call()
            found, expected = (comparable(algorithm, each, spec, data) for each in answers)
            np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-7, err_msg=algorithm)
            del answers
        most = None if algorithm in ("likelihood", "Viterbi") else STOCK_CELLS // (500 * n_states**2)
        part = symbols[:most, :STOCK_LENGTH]
        own = nanoseconds(method_calls(ours, symbols, device)[algorithm], symbols, rounds)
        jitted = min(nanoseconds(call, data, rounds) for data, call in usable)
        host = nanoseconds(method_calls(stock_float32, part, device)[algorithm], part, min(rounds, 2))
        ratio = min(jitted, host) / own
        cells = (n_states, f"{n_sequences:,} x {length:,}", algorithm, *(f"{t:,.2f}" for t in (own, jitted, host)))
        verdict = f"{ratio:.1f}x" + ("" if ratio >= TARGET else " (under target)")
        print(f"| {' | '.join(map(str, cells))} | {verdict} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--smoke", action="store_true")
    is_smoke = parser.parse_args().smoke
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # torch shares the card
    jax.config.update("jax_enable_x64", True)
    if is_smoke:
        os.environ["TRITON_INTERPRET"], gpu.DEVICE_TYPE = "1", "cpu"
        np.seterr(all="ignore")
        from hmmadapters.engine.gpu import scan

        scan.CHUNK_LENGTH = 4
    else:
        try:
            gpu.requested("cuda")
        except ha.InputError as error:
            parser.error(str(error))
        if jax.default_backend() != "gpu":
            parser.error("JAX finds no GPU, so dynamax would be timed on the CPU")
    print(f"Nanoseconds a position, on {'the interpreter' if is_smoke else torch.cuda.get_device_name()}\n")
    print("| States | Sequences x length | Algorithm | Ours | dynamax | pomegranate | Ratio |\n" + "|---" * 7 + "|")
    for shape in SMOKE_SHAPES if is_smoke else SHAPES:
        compare(*shape, device="cpu" if is_smoke else "cuda", rounds=1 if is_smoke else 5)


if __name__ == "__main__":
    main()
