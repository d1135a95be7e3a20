"""Decoders for batches, varying transitions, normals, CRF scores, k best, sampling and alignment.

Each is right, until `bug` names a mistake that people make. They share no code with the oracle.
"""

from functools import partial

import numpy as np

from tests.fuzz.correct import pairwise, rows, softmax


def log_emissions(p, x, dtype, bug):
    if p.log_emissions is not None:
        return x.astype(dtype)
    if p.means is None:
        return np.log(p.emissions.astype(dtype)).T[x]
    variances = p.variances.astype(dtype) ** (2 if bug == "variance as deviation" else 1)
    squares = (x.astype(dtype)[..., None, :] - p.means.astype(dtype)) ** 2 / variances
    constants = np.log(variances) + (0 if bug == "no 2 pi" else dtype(np.log(2 * np.pi)))
    if bug == "2 pi once":
        constants = np.log(variances) + np.log(2 * np.pi) / variances.shape[1]
    logs = -(squares + (0 if bug == "no normalising constant" else constants)).sum(-1) / 2
    return np.log(np.exp(logs)) if bug == "log of the density" else logs


def logs(p, dtype, bug):
    """Start (K,), steps (T - 1, K, K), emissions (N, T, K), ends (K,), and the (N, T) mask."""
    x = p.observations if p.log_emissions is None else p.log_emissions
    emitted = log_emissions(p, x[None] if p.lengths is None else x, dtype, bug)
    parts = (p.log_start, p.log_transitions, p.log_ends) if p.start is None else (p.start, p.transitions, p.ends)
    start, steps, ends = (
        np.zeros(emitted.shape[2], dtype)
        if each is None
        else (np.asarray if p.start is None else np.log)(each.astype(dtype))
        for each in parts
    )
    length = emitted.shape[1]
    steps = np.broadcast_to(steps, (length - 1, *steps.shape[-2:]))
    lengths = np.array([length]) if p.lengths is None else p.lengths
    steps = {
        "steps late": lambda: np.concatenate([steps[:1], steps[:-1]]),
        "first step for all": lambda: np.broadcast_to(steps[:1], steps.shape),
        "steps transposed": lambda: steps.mT,
        "rows normalised": lambda: steps - np.logaddexp.reduce(steps, axis=2, keepdims=True),
        "minus infinity is -1e4": lambda: steps.clip(-1e4),
    }.get(bug, lambda: steps)()
    lengths = {
        "no mask": np.full_like(lengths, length),
        "mask one too long": (lengths + 1).clip(1, length),
        "lengths sorted, sequences not": -np.sort(-lengths),
        "lengths in uint8": lengths.astype(np.uint8).astype(int).clip(1),
    }.get(bug, lengths)
    return (
        start,
        steps,
        emitted,
        np.zeros_like(ends) if bug == "no ends" else ends,
        np.arange(length) < lengths[:, None],
    )


def forward(start, steps, emitted, mask, bug, add=pairwise):
    """(T, N, K). Past its end, a sequence keeps its last column."""
    table = [start + emitted[:, 0]]
    for t, step in enumerate(steps, 1):
        column = add(table[-1].T[:, :, None] + step[:, None]) + emitted[:, t]
        if bug == "padding still takes transitions":
            table.append(np.where(mask[:, t, None], column, column - emitted[:, t]))
        elif bug == "mask by multiplying":
            table.append(mask[:, t, None] * column + ~mask[:, t, None] * table[-1])
        else:
            table.append(np.where(mask[:, t, None], column, table[-1]))
    return np.array(table)


def backward(steps, emitted, ends, mask, bug):
    table = [np.broadcast_to(ends, emitted[:, 0].shape)]
    for t in range(len(steps), 0, -1):
        step = steps[-t if bug == "backward takes the steps in forward order" else t - 1]
        column = pairwise((emitted[:, t] + table[-1]).T[:, :, None] + step.T[:, None])
        table.append(column if bug == "backward unmasked" else np.where(mask[:, t, None], column, table[-1]))
    return np.array(table[::-1])


def each(p, answers):
    return answers[0] if p.lengths is None else answers


def log_likelihood(p, dtype=np.float64, bug=None):
    start, steps, emitted, ends, mask = logs(p, dtype, bug)
    add = (lambda terms: np.log(np.exp(terms).sum(0))) if bug == "no shift before exp" else pairwise
    totals = add((forward(start, steps, emitted, mask, bug, add)[-1] + ends).T)
    return each(p, totals[np.argsort(-mask.sum(1), kind="stable")] if bug == "left in sorted order" else totals)


def viterbi(p, dtype=np.float64, bug=None):
    start, steps, emitted, ends, mask = logs(p, dtype, bug)
    table = forward(start, steps, emitted, mask, bug, partial(np.max, axis=0))
    path = [(table[-1] + ends).argmax(1)]
    for t in range(len(steps), 0, -1):
        step = steps[-1 if bug == "traceback with the last step" else t - 1]
        back = (table[t - 1] + step.T[path[-1]]).argmax(1)
        path.append(back if bug == "traceback through the padding" else np.where(mask[:, t], back, path[-1]))
    return each(p, np.transpose(path[::-1]))


def expectations(p, dtype, bug):
    """Posteriors (N, T, K) and those of the steps (N, T - 1, K, K), both zero in the padding."""
    start, steps, emitted, ends, mask = logs(p, dtype, bug)
    alpha, beta = forward(start, steps, emitted, mask, bug), backward(steps, emitted, ends, mask, bug)
    alpha, beta, n_states = alpha.swapaxes(0, 1), beta.swapaxes(0, 1), len(start)
    joint = alpha[:, :-1, :, None] + steps + (emitted + beta)[:, 1:, None]
    visits = softmax((alpha + beta).reshape(-1, n_states)).reshape(alpha.shape)
    moves = softmax(joint.reshape(-1, n_states**2)).reshape(joint.shape)
    step_mask = mask[:, :-1] if bug == "a step out of the last position" else mask[:, 1:]
    return (
        np.where(mask[..., None] | (bug == "padding counted"), visits, 0),
        np.where(step_mask[..., None, None], moves, 0),
        mask,
    )


def posteriors(p, dtype=np.float64, bug=None):
    return each(p, expectations(p, dtype, bug)[0])


def last_visits(visits, mask):
    return visits[np.arange(len(mask)), mask.sum(1) - 1].sum(0)


def gradients(p, dtype=np.float64, bug=None):
    visits, moves, mask = expectations(p, dtype, bug)
    moves = moves.sum(0 if p.log_transitions.ndim == 3 else (0, 1))
    parts = [visits[:, 0].sum(0), moves.mT if bug == "gradient transposed" else moves, each(p, visits)]
    if p.log_ends is not None:
        parts.append(visits[:, -1].sum(0) if bug == "ends at the padded length" else last_visits(visits, mask))
    if bug == "NaN at minus infinity":
        parts[1] = np.where(np.isinf(p.log_transitions), np.nan, parts[1])
    return [part / len(mask) for part in parts] if bug == "mean, not sum" else parts


def baum_welch(p, dtype=np.float64, bug=None):
    visits, moves, mask = expectations(p, dtype, bug)
    start = visits[0, 0] if bug == "start from the first sequence" else visits[:, 0].mean(0)
    counts = np.mean([rows(one) for one in moves.sum(1)], 0) if bug == "mean of the updates" else moves.sum((0, 1))
    exits = rows(counts if p.ends is None else np.column_stack([counts, last_visits(visits, mask)]))
    weights = visits.reshape(-1, len(start)).astype(float)
    if p.means is None:
        n_symbols = p.emissions.shape[1]
        emissions = [rows(np.array([np.bincount(p.observations.ravel(), one, n_symbols) for one in weights.T]))]
    else:
        x, totals = p.observations.reshape(len(weights), -1), weights.sum(0)[:, None]
        shares = weights / np.where(totals > 0, totals, 1).T
        means = shares.T @ x
        squares = (x[:, None] - (p.means if bug == "variance about the old mean" else means)) ** 2
        variances = (shares[..., None] * squares).sum(0) + (1e-3 if bug == "hidden variance floor" else 0)
        emissions = [means, variances**0.5 if bug == "deviations returned" else variances]
    return start, exits[:, : len(start)], *emissions, *([] if p.ends is None else [exits[:, -1]])


def k_best(p, dtype=np.float64, bug=None):
    start, steps, emitted, ends, mask = logs(p, dtype, bug)
    n_states, answers = len(start), []
    kept = min(p.n_paths, {"one list entry a state": 1, "lists of 8": 8}.get(bug, p.n_paths))
    for table, length in zip(emitted, mask.sum(1), strict=True):
        scores, pointers = (start + table[0])[None], []
        for step, row in zip(steps[: length - 1], table[1:length], strict=True):
            arriving = (scores[:, :, None] + step).reshape(-1, n_states)
            pointers.append(np.argsort(-arriving, axis=0, kind="stable")[:kept])
            scores = np.take_along_axis(arriving, pointers[-1], 0) + row
        totals = (scores + ends).ravel()
        cells = np.argsort(-totals, kind="stable")[: p.n_paths]
        if bug == "ties merged":
            cells = cells[np.sort(np.unique(totals[cells], return_index=True)[1])]
        paths = [cells if bug == "impossible paths kept" else cells[totals[cells] > -np.inf]]
        for back in reversed(pointers):
            paths.append(back[0, paths[-1] % n_states] if bug == "rank lost in traceback" else back.ravel()[paths[-1]])
        found = np.transpose(paths[::-1]) % n_states
        answers.append(found[::-1] if bug == "worst first" else found)
    return each(p, answers)


def sample_paths(p, dtype=np.float64, bug=None):
    start, steps, emitted, ends, mask = logs(p, dtype, bug)
    rng, alpha, answers = np.random.default_rng(p.seed), forward(start, steps, emitted, mask, bug), []
    marginals = np.log(expectations(p, dtype, None)[0]) if bug == "each position by itself" else None

    def choose(weights):
        noise = rng.gumbel(size=(1 if bug == "one random number for all paths" else p.n_paths, len(start)))
        return np.broadcast_to((weights * (1.3 if bug == "too cold" else 1) + noise).argmax(-1), p.n_paths)

    for n, length in enumerate(mask.sum(1)):
        path = [choose(alpha[-1, n] + ends)]
        for t in range(length - 2, -1, -1):
            weights = alpha[t, n] + (steps[t] if bug == "row for column" else steps[t].T)[path[-1]]
            path.append(choose(weights if marginals is None else marginals[n, t]))
        answers.append(np.transpose(path[::-1]))
    return each(p, answers)


def align(p, local, bug=None, traceback=False):
    """Gotoh's algorithm, an antidiagonal at a time. The tables are of a match, a gap in y and a gap in x."""
    n, m, extend = len(p.x), len(p.y), p.gap_open if bug == "linear gaps" else p.gap_extend
    opening = p.gap_open + (extend if bug == "first gap letter paid twice" else 0)
    switch = np.inf if bug == "no gap beside a gap" else opening
    costs = np.array([[0, 0, 0], [opening, extend, switch], [opening, switch, extend]], float)
    scores = (p.substitution.T if bug == "matrix transposed" else p.substitution)[np.ix_(p.x, p.y)]
    table = np.full((3, n + 2, m + 2), -np.inf)  # index -1 is outside
    table[0, 0, 0] = 0
    for total in range(1, n + m + 1):
        i = np.arange(max(0, total - m), min(n, total) + 1)
        j = total - i
        new = [table[:, i - 1, j - 1].max(0) + scores[i - 1, j - 1]]
        new += [(table[:, i - 1, j] - costs[1, :, None]).max(0), (table[:, i, j - 1] - costs[2, :, None]).max(0)]
        if local or bug == "leading gaps free":
            new[0] = np.where(local | (i * j == 0), new[0].clip(0), new[0])
        if bug == "band of 32":
            new = np.where(abs(i - j) > 32, -np.inf, new)
        table[:, i, j] = np.minimum(new, {"saturates at 16 bits": 2**15 - 1}.get(bug, np.inf))
    is_anywhere = local and bug != "local score from the corner"
    state, i, j = np.unravel_index(table[:1].argmax(), table.shape) if is_anywhere else (table[:, n, m].argmax(), n, m)
    if not traceback:
        return table[state, i, j]
    columns = []
    while (i or j) and not (local and state == 0 and table[0, i, j] == 0):
        columns.append((i - 1 if state != 2 else -1, j - 1 if state != 1 else -1))
        i, j = i - (state != 2), j - (state != 1)
        state = (table[:, i, j] - (0 if bug == "traceback forgets the gap" else costs[state])).argmax()
    return np.transpose(columns[::-1])


DECODERS = {
    "viterbi": viterbi,
    "log_likelihood": log_likelihood,
    "posteriors": posteriors,
    "baum_welch": baum_welch,
    "gradients": gradients,
    "k_best": k_best,
    "sample_paths": sample_paths,
    "global_alignment": partial(align, local=False),
    "local_alignment": partial(align, local=True),
}
BATCH, VARYING, GAUSSIAN, SCORES, ENDS = ({name: True} for name in ("batch", "varying", "gaussian", "scores", "ends"))

_BUGS = [
    ("log_likelihood", BATCH, ["no mask", "mask one too long", "lengths sorted, sequences not", "lengths in uint8"]),
    ("log_likelihood", BATCH, ["mask by multiplying", "left in sorted order"]),
    ("viterbi", BATCH, ["traceback through the padding", "padding still takes transitions"]),
    ("posteriors", BATCH, ["backward unmasked"]),
    ("baum_welch", BATCH, ["padding counted", "start from the first sequence", "mean of the updates"]),
    ("baum_welch", BATCH, ["a step out of the last position"]),
    ("log_likelihood", VARYING, ["steps late", "first step for all", "steps transposed"]),
    ("viterbi", VARYING, ["traceback with the last step"]),
    ("posteriors", VARYING, ["backward takes the steps in forward order"]),
    ("log_likelihood", GAUSSIAN, ["variance as deviation", "no 2 pi", "2 pi once", "log of the density"]),
    ("viterbi", GAUSSIAN, ["no normalising constant"]),
    ("baum_welch", GAUSSIAN, ["variance about the old mean", "deviations returned", "hidden variance floor"]),
    ("log_likelihood", SCORES | ENDS, ["rows normalised", "no shift before exp", "no ends", "minus infinity is -1e4"]),
    ("gradients", BATCH | ENDS, ["gradient transposed", "mean, not sum", "ends at the padded length"]),
    ("gradients", {}, ["NaN at minus infinity"]),
    ("k_best", {}, ["one list entry a state", "lists of 8", "ties merged", "impossible paths kept"]),
    ("k_best", {}, ["rank lost in traceback", "worst first"]),
    ("sample_paths", {}, ["each position by itself", "one random number for all paths", "too cold", "row for column"]),
    ("global_alignment", {}, ["linear gaps", "first gap letter paid twice", "no gap beside a gap", "band of 32"]),
    ("global_alignment", {"scoring": "any"}, ["leading gaps free", "matrix transposed"]),
    ("local_alignment", {}, ["saturates at 16 bits", "local score from the corner"]),
]
# name -> (task, contract, decoder)
WRONG = {bug: (task, form, partial(DECODERS[task], bug=bug)) for task, form, bugs in _BUGS for bug in bugs}
WRONG["traceback forgets the gap"] = (
    "global_alignment",
    {},
    partial(align, local=False, bug="traceback forgets the gap", traceback=True),
)

_FORMS = [
    ("viterbi", BATCH | ENDS),
    ("viterbi", VARYING | GAUSSIAN),
    ("log_likelihood", BATCH | VARYING | {"impossible": True}),
    ("log_likelihood", GAUSSIAN),
    ("log_likelihood", SCORES | ENDS),
    ("posteriors", BATCH | SCORES | VARYING),
    ("baum_welch", BATCH | ENDS),
    ("baum_welch", BATCH | GAUSSIAN),
    ("gradients", BATCH | ENDS),
    ("gradients", VARYING),
    ("k_best", {}),
    ("k_best", BATCH | SCORES),
    ("sample_paths", ENDS),
    ("sample_paths", BATCH | VARYING),
]
RIGHT = {
    f"{task} with {', '.join(form) or 'nothing'}, {precision}": (
        task,
        form | {"precision": precision},
        partial(DECODERS[task], dtype=np.dtype(precision).type),
    )
    for task, form in _FORMS
    for precision in ("float64", "float32")
} | {
    f"{task}, {'rows' if traceback else 'score'}": (
        task,
        {"scoring": "any"},
        partial(DECODERS[task], traceback=traceback),
    )
    for task in ("global_alignment", "local_alignment")
    for traceback in (False, True)
}
