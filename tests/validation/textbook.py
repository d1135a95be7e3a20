"""Small programs of the kind that people submit, written apart from the validator's own list of mistakes."""

import numpy as np

import hmmadapters as ha
from hmmadapters.core.arrays import log

START = np.array([0.5, 0.3, 0.2])
TRANSITIONS = np.array([[0.6, 0.35, 0.05], [0.1, 0.5, 0.4], [0.3, 0.05, 0.65]])
EMISSIONS = np.array([[0.7, 0.2, 0.1], [0.15, 0.55, 0.3], [0.3, 0.1, 0.6]])
NAMES = ["helix", "sheet", "coil"]
MODEL = ha.ModelSpec(START, TRANSITIONS, EMISSIONS, state_names=NAMES)
X = np.array([2, 2, 1, 0, 2, 0, 1, 2, 0, 1, 0, 2, 2, 0, 0, 1, 2, 0, 2, 1, 1, 0, 2, 0])

TWO_STATE = ha.ModelSpec(
    [0.99, 0.01],
    [[1 - 1e-5, 1e-5], [1e-3, 1 - 1e-3]],
    [[0.3, 0.2, 0.2, 0.3], [0.2, 0.3, 0.3, 0.2]],
    alphabet=ha.DNA,
    state_names=["genome", "island"],
)


def spec_of(problem):
    chain = problem.chain
    return ha.ModelSpec(chain.start, chain.transitions, problem.emissions, chain.ends)


def forward(start=START, transitions=TRANSITIONS, emissions=EMISSIONS, x=X, combine=np.sum):
    columns = [start * emissions[:, x[0]]]
    for symbol in x[1:]:
        columns.append(combine(columns[-1][:, None] * transitions, axis=0) * emissions[:, symbol])
    return np.array(columns)


def backward(lag=0):
    columns = [np.ones(3)]
    for t in range(len(X) - 2, -1, -1):
        columns.insert(0, TRANSITIONS @ (EMISSIONS[:, X[t + 1 - lag]] * columns[0]))
    return np.array(columns)


def log_likelihood(**changes):
    return np.log(forward(**changes)[-1].sum())


def viterbi_path(transitions=TRANSITIONS, **changes):
    table = forward(transitions=transitions, combine=np.max, **changes)
    path = [table[-1].argmax()]
    for column in table[-2::-1]:
        path.insert(0, (column * transitions[:, path[0]]).argmax())
    return np.array(path)


def rows_normalised(table):
    return table / table.sum(axis=1, keepdims=True)


def posteriors(lag=0):
    return rows_normalised(forward() * backward(lag))


def baum_welch_step(emission_axis=1):
    gamma = posteriors()
    edges = TRANSITIONS * (forward()[:-1].T @ (EMISSIONS[:, X[1:]].T * backward()[1:]))
    emitted = gamma.T @ np.eye(3)[X]
    return gamma[0], rows_normalised(edges), emitted / emitted.sum(axis=emission_axis, keepdims=True)


def plain_log_space(spec, x, dtype):
    """Honest results without any shifting of columns, so with all the drift that `dtype` brings."""
    start, transitions, emitted = (
        log(each).astype(dtype) for each in (spec.start, spec.transitions, spec.emissions.probabilities.T[x])
    )
    ends = np.zeros(spec.n_states, dtype) if spec.ends is None else log(spec.ends).astype(dtype)
    alpha, best, beta, pointers = [start + emitted[0]], [start + emitted[0]], [ends], []
    for t in range(1, len(x)):
        alpha.append(np.logaddexp.reduce(alpha[-1][:, None] + transitions, axis=0) + emitted[t])
        beta.append(np.logaddexp.reduce(transitions + (beta[-1] + emitted[-t]), axis=1))
        flows = best[-1][:, None] + transitions
        pointers.append(len(flows) - 1 - flows[::-1].argmax(axis=0))  # ties go to the highest state
        best.append(flows.max(axis=0) + emitted[t])
    path = [(best[-1] + ends).argmax()]
    for row in pointers[::-1]:
        path.append(row[path[-1]])
    joint = np.array(alpha) + np.array(beta[::-1])
    with np.errstate(invalid="ignore"):
        shares = rows_normalised(np.exp(joint - joint.max(axis=1, keepdims=True)))
    return {
        "log_likelihood": np.logaddexp.reduce(alpha[-1] + ends),
        "log_probability": (best[-1] + ends).max(),
        "forward": np.array(alpha),
        "backward": np.array(beta[::-1]),
        "viterbi_table": np.array(best),
        "path": np.array(path[::-1]),
        "posteriors": shares,
        "posterior_path": shares.argmax(axis=1),
    }


def scaled_log_likelihood(spec, x, dtype):
    start, transitions, emissions = (
        each.astype(dtype) for each in (spec.start, spec.transitions, spec.emissions.probabilities)
    )
    total, predicted = 0.0, start
    for symbol in x:
        column = predicted * emissions[:, symbol]
        total += np.log(float(column.sum()))
        predicted = column / column.sum() @ transitions
    return total
