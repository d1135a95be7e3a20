"""Turn counts into parameters, and repeat that as Baum-Welch."""

import math
from numbers import Real

from ..core.arrays import Integers
from ..core.errors import InputError, check_count
from ..core.fit import Fit
from ..core.probabilities import normalised
from ..core.sequences import Batch
from ..core.spec import ModelSpec
from .counting import Counts, expected_counts
from .inference import log_likelihoods
from .labelled import path_counts


def reestimate_chain(spec: ModelSpec, counts: Counts, pseudocount: float = 0.0) -> ModelSpec:
    """New start, transitions and ends. Zeros stay zeros, and a state never visited keeps its row."""
    edges, n_states = spec.edges, spec.n_states
    start, probabilities, ends = spec.start, edges.probabilities, spec.ends
    if "start" not in spec.frozen:
        start_counts = counts.start + pseudocount * (start > 0)
        start = normalised(start_counts, start_counts.sum(keepdims=True), start)
    if "transitions" not in spec.frozen:  # fixed transitions leave the ends no freedom either
        added = pseudocount * (edges.sum_by_source(n_states, counts.edges) + counts.ends > 0)
        edge_counts = counts.edges + added[edges.sources] * (probabilities > 0)
        totals = edges.sum_by_source(n_states, edge_counts)
        if ends is not None and "ends" in spec.frozen:
            edge_counts *= spec.row_totals[edges.sources]  # a row keeps the share that its end leaves it
        elif ends is not None:
            end_counts = counts.ends + added * (ends > 0)
            totals += end_counts
            ends = normalised(end_counts, totals, ends)
        probabilities = normalised(edge_counts, totals[edges.sources], probabilities)
    return spec.replace(start=start, transitions=edges._replace(probabilities=probabilities), ends=ends)


def _reestimate(spec: ModelSpec, counts: Counts, pseudocount: float) -> ModelSpec:
    spec = reestimate_chain(spec, counts, pseudocount)
    if "emissions" in spec.frozen:
        return spec
    return spec.replace(emissions=spec.emissions.reestimated(counts.emissions, pseudocount))


def estimate(spec: ModelSpec, batch: Batch, paths: Integers, pseudocount: float) -> ModelSpec:
    _check_amount("pseudocount", pseudocount)
    return _reestimate(spec, path_counts(spec, batch, paths), pseudocount)


def baum_welch(
    spec: ModelSpec, batch: Batch, max_iter: int, tol: float, pseudocount: float, threads: int | None
) -> Fit:
    check_count("max_iter", max_iter, minimum=0)
    _check_amount("tol", tol)
    _check_amount("pseudocount", pseudocount)
    history: list[float] = []
    for _ in range(max_iter):
        counts, scores = expected_counts(spec, batch, threads=threads)
        history.append(math.fsum(scores))
        if _has_settled(history, tol):
            return Fit(spec, history, "converged")
        spec = _reestimate(spec, counts, pseudocount)
    history.append(math.fsum(log_likelihoods(spec, batch, threads)))
    return Fit(spec, history, "converged" if _has_settled(history, tol) else "max_iter")


def _has_settled(history: list[float], tol: float) -> bool:
    # A fall is no sign of convergence: pseudocounts can cause one, and so can normalising unnormalised rows.
    return len(history) > 1 and abs(history[-1] - history[-2]) < tol


def _check_amount(name: str, value: float) -> None:
    if not isinstance(value, Real) or not 0 <= value < math.inf:
        raise InputError(f"{name} must be a finite number of at least 0, not {value!r}")
