"""Right decoders that differ in tie-breaking, summation order and precision. They share no code with the oracle."""

import math
from functools import partial

import numpy as np


def logs(problem, dtype=np.float64):
    """The logs of the start, the transitions, the (T, K) emissions and the ends."""
    start, transitions = np.log(problem.start.astype(dtype)), np.log(problem.transitions.astype(dtype))
    ends = np.zeros_like(start) if problem.ends is None else np.log(problem.ends.astype(dtype))
    if problem.emissions is None:
        return start, transitions, problem.log_emissions.astype(dtype), ends
    return start, transitions, np.log(problem.emissions.astype(dtype)).T[problem.observations], ends


def first(scores):
    return scores.argmax(axis=0)


def last(scores):
    return len(scores) - 1 - scores[::-1].argmax(axis=0)


def viterbi(problem, dtype=np.float64, choose=first):
    start, transitions, emitted, ends = logs(problem, dtype)
    scores, pointers = start + emitted[0], []
    for row in emitted[1:]:
        arriving = scores[:, None] + transitions
        pointers.append(choose(arriving))
        scores = arriving.max(axis=0) + row
    path = [choose(scores + ends)]
    for back in reversed(pointers):
        path.append(back[path[-1]])
    return path[::-1]


def viterbi_from_the_end(problem, dtype=np.float64):
    start, transitions, emitted, scores = logs(problem, dtype)
    pointers = []
    for row in emitted[:0:-1]:
        leaving = (transitions + row) + scores
        pointers.append(leaving.argmax(axis=1))
        scores = leaving.max(axis=1)
    path = [(start + emitted[0] + scores).argmax()]
    for onward in reversed(pointers):
        path.append(onward[path[-1]])
    return np.array(path)


def viterbi_in_pure_python(problem):
    def log(value):
        return math.log(value) if value > 0 else -math.inf

    start, transitions, emissions = problem.start.tolist(), problem.transitions.tolist(), problem.emissions.tolist()
    states, (symbol, *rest) = range(len(start)), problem.observations.tolist()
    scores, pointers = [log(start[k]) + log(emissions[k][symbol]) for k in states], []
    for symbol in rest:
        best = [max((scores[i] + log(transitions[i][j]), i) for i in states) for j in states]
        scores = [best[j][0] + log(emissions[j][symbol]) for j in states]
        pointers.append([source for _, source in best])
    path = [max(states, key=scores.__getitem__)]
    for back in reversed(pointers):
        path.append(back[path[-1]])
    return path[::-1]


def pairwise(terms):
    return np.logaddexp.reduce(terms, axis=0)


def reversed_pairwise(terms):
    return np.logaddexp.reduce(terms[::-1], axis=0)


def shifted(terms):
    peak = terms.max(axis=0)
    peak = np.where(np.isfinite(peak), peak, 0)
    return peak + np.log(np.exp(terms - peak).sum(axis=0))


def forward(start, transitions, emitted, add=pairwise):
    table = np.empty_like(emitted)
    table[0] = start + emitted[0]
    for t in range(1, len(table)):
        table[t] = add(table[t - 1, :, None] + transitions) + emitted[t]
    return table


def backward(transitions, emitted, ends, add=pairwise):
    table = np.empty_like(emitted)
    table[-1] = ends
    for t in range(len(table) - 2, -1, -1):
        table[t] = add((transitions + emitted[t + 1] + table[t + 1]).T)
    return table


def log_likelihood(problem, dtype=np.float64, add=pairwise):
    start, transitions, emitted, ends = logs(problem, dtype)
    return add(forward(start, transitions, emitted, add)[-1] + ends)


def log_likelihood_from_the_end(problem, dtype=np.float64):
    start, transitions, emitted, ends = logs(problem, dtype)
    return shifted(start + emitted[0] + backward(transitions, emitted, ends)[0])


def softmax(table):
    weights = np.exp(table - table.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def posteriors(problem, dtype=np.float64, add=pairwise):
    start, transitions, emitted, ends = logs(problem, dtype)
    return softmax(forward(start, transitions, emitted, add) + backward(transitions, emitted, ends, add))


def posteriors_over_the_likelihood(problem, dtype=np.float64):
    start, transitions, emitted, ends = logs(problem, dtype)
    alpha = forward(start, transitions, emitted)
    return np.exp(alpha + backward(transitions, emitted, ends) - pairwise(alpha[-1] + ends))


def counts(problem, dtype=np.float64, add=pairwise):
    """The posteriors, and the expected number of times that each transition is taken."""
    start, transitions, emitted, ends = logs(problem, dtype)
    alpha, beta = forward(start, transitions, emitted, add), backward(transitions, emitted, ends, add)
    steps = alpha[:-1, :, None] + transitions + (emitted + beta)[1:, None, :]
    return softmax(alpha + beta), softmax(steps.reshape(-1, transitions.size)).sum(axis=0).reshape(transitions.shape)


def symbol_counts(problem, visits):
    return np.array([np.bincount(problem.observations, column, problem.emissions.shape[1]) for column in visits.T])


def rows(weights):
    weights = np.where(weights.any(axis=1, keepdims=True), weights, 1)
    return weights / weights.sum(axis=1, keepdims=True)


def baum_welch(problem, dtype=np.float64, add=pairwise):
    visits, steps = counts(problem, dtype, add)
    emissions = rows(symbol_counts(problem, visits))
    if problem.ends is None:
        return visits[0], rows(steps), emissions
    exits = rows(np.column_stack([steps, visits[-1]]))
    return visits[0], exits[:, :-1], emissions, exits[:, -1]


def _variants(dtype):
    return {
        "viterbi, first of ties": ("viterbi", partial(viterbi, dtype=dtype)),
        "viterbi, last of ties": ("viterbi", partial(viterbi, dtype=dtype, choose=last)),
        "viterbi, from the end": ("viterbi", partial(viterbi_from_the_end, dtype=dtype)),
        "likelihood, reversed sums": ("log_likelihood", partial(log_likelihood, dtype=dtype, add=reversed_pairwise)),
        "likelihood, shifted sums": ("log_likelihood", partial(log_likelihood, dtype=dtype, add=shifted)),
        "likelihood, from the end": ("log_likelihood", partial(log_likelihood_from_the_end, dtype=dtype)),
        "posteriors, by row": ("posteriors", partial(posteriors, dtype=dtype, add=reversed_pairwise)),
        "posteriors, over the likelihood": ("posteriors", partial(posteriors_over_the_likelihood, dtype=dtype)),
        "baum-welch": ("baum_welch", partial(baum_welch, dtype=dtype)),
    }


# name -> (task, precision, decoder)
CORRECT = {
    f"{name}, {precision}": (task, precision, decode)
    for precision in ("float64", "float32")
    for name, (task, decode) in _variants(np.dtype(precision).type).items()
} | {"viterbi, pure Python, float64": ("viterbi", "float64", viterbi_in_pure_python)}
