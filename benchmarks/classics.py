"""Fit the models of books and manuals beside depmixS4 and msm, from the same starting values, in CPU seconds.

Run from the repository root, with R and those packages: python -m benchmarks.classics [--copies 100] [MODEL...]
Set RSCRIPT if Rscript is not on the path.
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import hmmadapters as ha

DATA = Path(os.environ.get("HMMADAPTERS_DATA") or Path(__file__).parents[2] / "shared" / "data")
STAY_2, STAY_3 = 0.8 * np.eye(2) + 0.1, 0.7 * np.eye(3) + 0.1


def earthquakes(table, means=(15, 25), start=None):
    transitions = STAY_2 if len(means) == 2 else STAY_3
    emissions = ha.PoissonEmissions(means, feature_names=["count"])
    model = ha.ModelSpec(start or np.full(len(means), 1 / len(means)), transitions, emissions)
    return ha.baum_welch(model, table, by="copy", threads=1)


def speed(table, by="copy", formula=None):
    transitions = STAY_2 if formula is None else ha.Logit(STAY_2, formula, table)
    model = ha.ModelSpec([0.5, 0.5], transitions, ha.GaussianEmissions([6.3, 5.6], [0.09, 0.09], feature_names=["rt"]))
    return ha.baum_welch(model, table, by=by, threads=1)


def speed_by_pay_off(table):
    """depmixS4 takes a step's covariates from the row that it leaves, and we from the row that it enters."""
    table = table.assign(z=((table.Pacc - table.Pacc.mean()) / table.Pacc.std()).shift())
    return speed(table, formula="~ z")


def cav(table):
    rates = [[0, 0.25, 0, 0.25], [0.166, 0, 0.166, 0.166], [0, 0.25, 0, 0.25], [0, 0, 0, 0]]
    model = ha.ModelSpec([1, 0, 0, 0], ha.ContinuousTime(rates, "years", exact=[3]), np.eye(4))
    return ha.baum_welch(model, table[["PTNUM", "years"]].assign(state=table.state - 1), by="PTNUM", threads=1)


def cav_misclassified(table):
    """Every first state is known to be the first, which the start says already."""
    rates = [[0, 0.148, 0, 0.0171], [0, 0, 0.202, 0.081], [0, 0, 0, 0.126], [0, 0, 0, 0]]
    errors = [[0.9, 0.1, 0, 0], [0.1, 0.8, 0.1, 0], [0, 0.1, 0.9, 0], [0, 0, 0, 1]]
    model = ha.ModelSpec([1, 0, 0, 0], ha.ContinuousTime(rates, "years", exact=[3]), errors)
    seen = table[["PTNUM", "years"]].assign(state=(table.state - 1).mask(table.firstobs == 1))
    return ha.baum_welch(model, seen, by="PTNUM", threads=1)


def fev(table):
    rates = ha.ContinuousTime(np.exp([[-np.inf, -6, -9], [-np.inf, -np.inf, -6], [-np.inf] * 3]), "days", exact=[2])
    alive = ha.GaussianEmissions([100, 54, 0], [16**2, 18**2, 1], feature_names=["fev"])
    or_dead = ha.PointMassEmissions(alive, [0, 0, 1], at=999)
    emissions = ha.RegressionEmissions(or_dead, {"mean": {"acute": -8}}, shared="mean:acute")
    return ha.baum_welch(ha.ModelSpec([1, 0, 0], rates, emissions), table, by="ptnum", threads=1)


def elk(table, as_manual=False):
    """A row has the step that leaves it and the turn at it, as in moveHMM.

    The fit in its manual gave a step of length 0 the heading 0, and counted twice the first row of each later animal.
    """
    moves = table.groupby("ID")[["Easting", "Northing"]].diff(-1) / -1000 + 0.0  # arctan2 tells -0.0 from 0.0
    step = np.hypot(moves.Easting, moves.Northing)
    heading = np.arctan2(moves.Northing, moves.Easting).mask((step == 0) & (not as_manual))
    turn = (heading.groupby(table.ID).diff() + np.pi) % (2 * np.pi) - np.pi
    table = table.assign(step=step, turn=turn, z=(table.dist_water - table.dist_water.mean()) / table.dist_water.std())
    if as_manual:
        table = table.loc[table.index.repeat(1 + (table.ID.diff() > 0))]
    family = {"step": "gamma", "turn": "von_mises"}
    return ha.learn(table, 2, family=family, transitions="~ z", by="ID", tol=1e-6, threads=1)


class Model(NamedTuple):
    data: str
    fit: Callable[[pd.DataFrame], ha.Fit]
    log_likelihood: float | None  # as the peers refit it, or else as published
    has_peer: bool = True


MODELS = {
    "earthquakes_2": Model("earthquakes", earthquakes, -341.8787),
    "earthquakes_3": Model("earthquakes", lambda table: earthquakes(table, (12, 20, 30)), -328.5275),
    "stationary": Model("earthquakes", lambda table: earthquakes(table, (12, 20, 30), "stationary"), -329.4603, False),
    "speed": Model("speed", speed, -88.7306),
    "speed_series": Model("speed", lambda table: speed(table, "series"), -84.3417),
    "speed_pay_off": Model("speed", speed_by_pay_off, -44.1995),
    "cav": Model("cav", cav, -1984.3989),
    "cav_misclassified": Model("cav", cav_misclassified, -1966.8690),
    "fev": Model("fev", fev, -25798.945),
    "elk": Model("elk", elk, None, False),
    "elk_as_manual": Model("elk", lambda table: elk(table, as_manual=True), -1892.95, False),
}


def read(folder, name, copies=1):
    """Each copy is of new individuals, whose times and measurements are blurred a little so that none repeats."""
    table, rng = pd.read_csv(folder / f"{name}.csv"), np.random.default_rng(0)
    table = pd.concat([table.assign(copy=copy) for copy in range(copies)], ignore_index=True)
    for column in {"PTNUM", "ptnum", "series", "ID"} & set(table):
        table[column] = table.groupby(["copy", column], sort=False).ngroup()
        for clock in {"years", "days"} & set(table) if copies > 1 else ():
            table[clock] = table[clock] * rng.uniform(0.95, 1.05, len(table))[table[column]]
    for column in sorted({"rt", "Pacc"} & set(table)) if copies > 1 else ():
        table[column] += rng.normal(0, 0.01, len(table))
    return table


def peer(name, table, repeats):
    """Its CPU seconds, its log-likelihood, and rows of (estimate, standard error) on our scales."""
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        table.to_csv(file.name, index=False)
        command = [
            os.environ.get("RSCRIPT", "Rscript"),
            Path(__file__).with_suffix(".R"),
            name,
            file.name,
            str(repeats),
        ]
        first, *rows = subprocess.check_output(command, text=True).splitlines()
    return *map(float, first.split()), np.array([row.split() for row in rows], float).reshape(-1, 2)


def worst_disagreement(summary, theirs):
    """Each of their standard errors, beside ours for the estimate of the same size."""
    ours = summary.dropna()
    nearest = np.abs(np.abs(ours.estimate.to_numpy()) - np.abs(theirs[:, :1])).argmin(1)
    return np.abs(ours.standard_error.to_numpy()[nearest] / theirs[:, 1] - 1).max()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=1)
    parser.add_argument("models", nargs="*", default=list(MODELS))
    arguments = parser.parse_args()
    for name in arguments.models:
        model, repeats = MODELS[name], 5 if arguments.copies == 1 else 1
        table, seconds = read(DATA / "classics", model.data, arguments.copies), []
        for _ in range(1 + max(repeats, 3)):
            started = time.process_time()
            fit = model.fit(table)
            seconds.append(time.process_time() - started)
        line = f"{name:18} {min(seconds[1:]):8.4f} s  log-likelihood {fit.log_likelihood:.4f}"
        if model.has_peer:
            their_seconds, log_likelihood, errors = peer(name, table, repeats)
            line += f" | peer {their_seconds:8.3f} s  {log_likelihood:.4f} | {their_seconds / min(seconds[1:]):.1f}x"
            line += f", standard errors within {worst_disagreement(fit.summary(), errors):.2%}" if len(errors) else ""
        print(line, flush=True)


if __name__ == "__main__":
    main()
