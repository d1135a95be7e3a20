"""Random models of each form of transitions, with their data and the reference's matrices for them."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from hypothesis import strategies as st

import hmmadapters as ha
import hmmreference as ref
from hmmreference import transitions as twin
from hmmreference.copying import stay_or_jump


class Case(NamedTuple):
    model: ha.ModelSpec
    table: pd.DataFrame  # "id" names the sequences
    chains: list[ref.Chain]
    log_emissions: list[np.ndarray]


def _rows(rng, n_states, zeros):
    """A transition matrix with some zeros, in which each state leads to the next."""
    weights = rng.random((n_states, n_states)) * (rng.random((n_states, n_states)) >= zeros)
    weights += np.roll(np.eye(n_states), 1, 1) * 0.1
    return weights / weights.sum(1, keepdims=True)


def _effects(rng, probabilities):
    """Two matrices, with zeros where an edge is impossible or is the reference."""
    matrix = np.atleast_2d(probabilities)
    effects = rng.normal(size=(2, *matrix.shape)) * (matrix > 0)
    for row, cells in enumerate(matrix):
        effects[:, row, row if cells[row] else np.flatnonzero(cells)[0]] = 0
    return effects.reshape(2, *np.shape(probabilities))


def _logit(rng, table, terms, n_states, zeros):
    matrix = _rows(rng, n_states, zeros)
    effects = _effects(rng, matrix)
    form = ha.Logit(matrix, "~ x + sex", table, dict(zip(["x", "sex[T.m]"], effects, strict=True)))
    return form, [twin.logit_matrix(matrix, effects, row) for row in terms]


def _continuous_time(rng, table, terms, n_states, zeros):
    rates = _rows(rng, n_states, zeros) * (1 - np.eye(n_states)) * 10.0 ** rng.integers(-3, 3)
    exact = (n_states - 1,) * int(n_states > 1 and rng.random() < 0.5)
    rates[list(exact)] = 0
    effects = rng.normal(size=(2, n_states, n_states)) * (rates > 0)
    form = ha.ContinuousTime(rates, "t", "~ x + sex", table, {"x": effects[0], "sex[T.m]": effects[1]}, exact=exact)
    steps = zip(terms, table.t.diff().fillna(0).clip(0), table.y.notna(), strict=True)
    return form, [
        twin.interval_matrix(twin.rate_matrix(rates, effects, row), time, exact * seen) for row, time, seen in steps
    ]


def _stay_or_jump(rng, table, terms, n_states, zeros):
    targets, rate = _rows(rng, n_states, zeros)[0], 10.0 ** rng.uniform(-3, 1)
    return ha.StayOrJump(targets, rate, "t"), stay_or_jump(rate * table.t.diff().clip(0).to_numpy(), targets)[0]


def _fixed(rng, table, terms, n_states, zeros):
    return (matrix := _rows(rng, n_states, zeros)), [matrix] * len(table)


FORMS = {"logit": _logit, "continuous time": _continuous_time, "stay or jump": _stay_or_jump, "fixed": _fixed}


def case_of(name, seed, n_states=3, lengths=(5, 1, 4), zeros=0.0, has_logit_start=False):
    rng, size = np.random.default_rng(seed), sum(lengths) + 2
    table = pd.DataFrame(
        {"id": np.repeat(np.arange(len(lengths) + 1), [*lengths, 2]), "x": rng.normal(size=size).round(1)}
    )
    table["sex"] = [*rng.choice(["f", "m"], size - 2), "f", "m"]
    table["t"] = pd.Series(rng.choice([0, 0.01, 1, 1, 7.5], size)).groupby(table.id).cumsum()
    table["y"] = np.where(rng.random(size) < 0.2, np.nan, rng.poisson(3, size))
    terms = np.column_stack([table.x, table.sex == "m"])
    form, matrices = FORMS[name](rng, table, terms, n_states, zeros)
    start, means = rng.dirichlet(np.ones(n_states)), rng.uniform(1, 6, n_states)
    starts = [start] * size
    if getattr(form, "exact", ()):  # one who begins dead cannot be seen to die, which would make the data impossible
        start = np.append(rng.dirichlet(np.ones(n_states - 1)), 0)
        starts = [start] * size
    if has_logit_start:
        effects = _effects(rng, start)
        starts = [twin.logit_matrix(start, effects, row) for row in terms]
        start = ha.Logit(start, "~ x + sex", table, dict(zip(["x", "sex[T.m]"], effects, strict=True)))
    model = ha.ModelSpec(start, form, ha.PoissonEmissions(means, feature_names=["y"]))
    y = table.y.to_numpy()[:, None]
    logs = np.nan_to_num(
        y * np.log(means) - means - np.log(np.r_[1, np.arange(1.0, 30).cumprod()])[np.nan_to_num(y).astype(int)]
    )
    groups = list(table.groupby("id").indices.values())
    chains = [
        ref.Chain(starts[rows[0]], np.reshape([matrices[at] for at in rows[1:]], (-1, n_states, n_states)))
        for rows in groups
    ]
    return Case(model, table, chains, [logs[rows] for rows in groups])


def cases(name):
    return st.builds(
        case_of,
        st.just(name),
        st.integers(0, 2**32),
        st.sampled_from([1, 3, 3, 4]),
        st.lists(st.integers(1, 8), max_size=3),
        st.sampled_from([0.0, 0.5]),
        st.booleans(),
    )
