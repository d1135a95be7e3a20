"""Wrong decoders, each with one mistake that people make. The fuzzer knows nothing of them.

CATALOGUE maps a name to its task and to a function that makes a fresh decoder, since some keep state.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from tests.fuzz import correct
from tests.fuzz.correct import backward, forward, logs, pairwise, rows, softmax


def viterbi(problem, *, log=np.log, pointer=np.int64, path_type=np.int64, prune=None, choose=correct.first, last=None):
    """Right, until an option makes it wrong."""
    transitions, emitted = log(problem.transitions), log(problem.emissions).T[problem.observations]
    scores, pointers = log(problem.start) + emitted[0], np.zeros(emitted.shape, pointer)
    for t in range(1, len(emitted)):
        arriving = (scores if prune is None else prune(scores))[:, None] + transitions
        pointers[t] = choose(arriving)
        scores = arriving.max(axis=0) + emitted[t]
    path = np.zeros(len(emitted), np.int64)
    path[-1] = scores.argmax() if last is None else last
    for t in range(len(path) - 1, 0, -1):
        path[t - 1] = pointers[t, path[t]]
    return path.astype(path_type)


def given(decode, **changes):
    """Decode a damaged copy of the problem."""
    return lambda p: decode(replace(p, **{name: change(getattr(p, name)) for name, change in changes.items()}))


def chunks(problem, size):
    return [problem.with_sequence(problem.observations[t : t + size]) for t in range(0, problem.length, size)]


def in_chunks(decode, size, join=np.concatenate):
    return lambda problem: join([decode(part) for part in chunks(problem, size)])


def committing_every(size):
    def decode(problem):
        path = []
        for part in chunks(problem, size):
            path.extend(viterbi(replace(part, start=problem.transitions[path[-1]]) if path else part))
        return path

    return decode


def overlapping_windows(problem, size=2000, margin=200):
    path = []
    for t in range(0, problem.length, size):
        begin = max(t - margin, 0)
        path.extend(viterbi(problem.with_sequence(problem.observations[begin : t + size + margin]))[t - begin :][:size])
    return path


def no_traceback(problem):
    start, transitions, emitted, _ = logs(problem)
    return forward(start, transitions, emitted, add=partial(np.max, axis=0)).argmax(axis=1)


def in_probabilities(problem, rescale=False):
    scores, pointers = problem.start * problem.emissions[:, problem.observations[0]], []
    for symbol in problem.observations[1:]:
        arriving = (scores / scores.max() if rescale else scores)[:, None] * problem.transitions
        pointers.append(arriving.argmax(axis=0))
        scores = arriving.max(axis=0) * problem.emissions[:, symbol]
    path = [scores.argmax()]
    for back in reversed(pointers):
        path.append(back[path[-1]])
    return path[::-1]


def likeliest_first_state_only(problem):
    weights = problem.start * problem.emissions[:, problem.observations[0]]
    return viterbi(replace(problem, start=np.eye(len(weights))[weights.argmax()]))


def buffer_of(size):
    def decode(problem):
        path = np.zeros(problem.length, int)
        path[:size] = viterbi(problem.with_sequence(problem.observations[:size]))
        return path

    return decode


def drops_a_full_last_block(problem):
    path = viterbi(problem)
    return path[:-256] if problem.length % 256 == 0 else path


def logs_in_place(problem):
    path = viterbi(problem)
    np.log(problem.transitions, out=problem.transitions)
    return path


def caching(key):
    def make():
        cache = {}
        return lambda p: viterbi(replace(p, transitions=cache.setdefault(key(p), p.transitions.copy())))

    return make


def reusing_the_last_path():
    cache = {}
    return lambda p: cache.setdefault((p.observations.tobytes(), p.transitions.tobytes()), viterbi(p))


def accumulating_counts():
    totals = {}

    def decode(problem):
        visits, steps = correct.counts(problem)
        totals[len(steps)] = totals.get(len(steps), 0) + steps
        return visits[0], rows(totals[len(steps)]), rows(correct.symbol_counts(problem, visits))

    return decode


def scaled_forward(problem, rescale=True, floor=0.0):
    alpha, total = problem.start, 0.0
    for t, symbol in enumerate(problem.observations):
        alpha = (alpha @ problem.transitions if t else alpha) * problem.emissions[:, symbol]
        if rescale:
            total += np.log(alpha.sum())
            alpha = np.maximum(alpha / alpha.sum(), floor)
    return total if rescale else np.log(alpha.sum())


def unguarded_sum(terms):
    return terms.max(axis=0) + np.log(np.exp(terms - terms.max(axis=0)).sum(axis=0))


def sum_with_cutoff(terms):
    return pairwise(np.where(terms < terms.max(axis=0) - 10, -np.inf, terms))


def filtered(problem):
    return softmax(forward(*logs(problem)[:3]))


def backward_off_by_one(problem):
    start, transitions, emitted, ends = logs(problem)
    return softmax(forward(start, transitions, emitted) + backward(transitions, np.roll(emitted, 1, axis=0), ends))


def emission_counted_twice(problem):
    start, transitions, emitted, ends = logs(problem)
    return softmax(forward(start, transitions, emitted) + backward(transitions, emitted, ends) + emitted)


def training(start=lambda visits: visits[0], transitions=lambda steps, visits: rows(steps), emissions=rows):
    def decode(problem):
        visits, steps = correct.counts(problem)
        return start(visits), transitions(steps, visits), emissions(correct.symbol_counts(problem, visits))

    return decode


def top(width):
    return lambda scores: np.where(scores >= np.sort(scores)[-width:][0], scores, -np.inf)


_STATELESS = {
    "viterbi": {
        "transposed transitions": given(viterbi, transitions=np.transpose),
        "start ignored": given(viterbi, start=np.ones_like),
        "a transition before the first symbol": lambda p: viterbi(replace(p, start=p.start @ p.transitions)),
        "only the likeliest first state": likeliest_first_state_only,
        "path left reversed": lambda p: viterbi(p)[::-1],
        "states from 1": lambda p: viterbi(p) + 1,
        "no traceback": no_traceback,
        "traceback from state 0": partial(viterbi, last=0),
        "posterior decoding": lambda p: correct.posteriors(p).argmax(axis=1),
        "unscaled probabilities": in_probabilities,
        "scaled probabilities": partial(in_probabilities, rescale=True),
        "log(p + 1e-12)": partial(viterbi, log=lambda p: np.log(p + 1e-12)),
        "log(p + tiny)": partial(viterbi, log=lambda p: np.log(p + np.finfo(float).tiny)),
        "log 0 is 0": partial(viterbi, log=lambda p: np.log(np.where(p > 0, p, 1))),
        "log 0 is -1e6": partial(viterbi, log=lambda p: np.maximum(np.log(p), -1e6)),
        "probabilities below 1e-100 dropped": partial(viterbi, log=lambda p: np.log(p * (p > 1e-100))),
        "logs in thousandths": partial(viterbi, log=lambda p: np.log(p).round(3)),
        "undeclared float32": partial(viterbi, log=lambda p: np.log(p).astype(np.float32)),
        "ties within 1e-6": partial(viterbi, choose=lambda s: (s >= s.max(axis=0) - 1e-6).argmax(axis=0)),
        "beam of 50 nats": partial(viterbi, prune=lambda s: np.where(s > s.max() - 50, s, -np.inf)),
        "beam of 5000 nats": partial(viterbi, prune=lambda s: np.where(s > s.max() - 5000, s, -np.inf)),
        "beam of 64 states": partial(viterbi, prune=top(64)),
        "int8 pointers": partial(viterbi, pointer=np.int8),
        "uint8 pointers": partial(viterbi, pointer=np.uint8),
        "int8 path": partial(viterbi, path_type=np.int8),
        "uint8 path": partial(viterbi, path_type=np.uint8),
        "int8 symbols": given(viterbi, observations=lambda x: x.astype(np.int8)),
        "uint8 symbols": given(viterbi, observations=lambda x: x.astype(np.uint8)),
        "symbols packed in 2 bits": given(viterbi, observations=lambda x: x & 3),
        "int16 positions": given(viterbi, observations=lambda x: x[np.arange(len(x)).astype(np.int16)]),
        "uint16 positions": given(viterbi, observations=lambda x: x[np.arange(len(x)).astype(np.uint16)]),
        "lanes of 8 lose the remainder": partial(viterbi, choose=lambda s: s[: len(s) // 8 * 8 or 8].argmax(axis=0)),
        "independent chunks of 1024": in_chunks(viterbi, 1024),
        "commits every 4096": committing_every(4096),
        "overlapping windows": overlapping_windows,
        "buffer of 10,000": buffer_of(10_000),
        "drops a full last block": drops_a_full_last_block,
        "squeezes one position away": lambda p: viterbi(p).squeeze(),
        "takes logs in place": logs_in_place,
    },
    "log_likelihood": {
        "base 2": lambda p: correct.log_likelihood(p) / np.log(2),
        "best path only": partial(correct.log_likelihood, add=partial(np.max, axis=0)),
        "ends of 1/K": lambda p: correct.log_likelihood(p) - np.log(p.n_states),
        "unscaled forward": partial(scaled_forward, rescale=False),
        "scaled forward": scaled_forward,
        "floor of 1e-15": partial(scaled_forward, floor=1e-15),
        "NaN from -inf minus -inf": partial(correct.log_likelihood, add=unguarded_sum),
        "small terms left out of sums": partial(correct.log_likelihood, add=sum_with_cutoff),
        "restarts every 512": in_chunks(correct.log_likelihood, 512, join=sum),
        "sums in undeclared float32": partial(correct.log_likelihood, dtype=np.float32),
    },
    "posteriors": {
        "filtering only": filtered,
        "backward off by one": backward_off_by_one,
        "emission counted twice": emission_counted_twice,
        "states by positions": lambda p: correct.posteriors(p).T,
        "smoothed in blocks of 1000": in_chunks(correct.posteriors, 1000),
        "stored as float16": lambda p: correct.posteriors(p).astype(np.float16),
    },
    "baum_welch": {
        "emissions normalised over states": training(emissions=lambda counts: rows(counts.T).T),
        "last position in the denominator": training(transitions=lambda steps, visits: steps / visits.sum(0)[:, None]),
        "start from all positions": training(start=lambda visits: visits.mean(axis=0)),
        "hidden pseudocount": training(emissions=lambda counts: rows(counts + 1e-6)),
        "NaN for an unused state": training(emissions=lambda counts: counts / counts.sum(axis=1, keepdims=True)),
    },
}
CATALOGUE = {
    name: (task, lambda decode=decode: decode) for task, group in _STATELESS.items() for name, decode in group.items()
} | {
    "model cached by size": ("viterbi", caching(lambda p: p.n_states)),
    "model cached by identity": ("viterbi", caching(lambda p: (id(p.transitions), p.n_states))),
    "path cached without the emissions": ("viterbi", reusing_the_last_path),
    "counts never reset": ("baum_welch", accumulating_counts),
}
