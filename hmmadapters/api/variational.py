"""Bayesian training."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..core.errors import InputError
from ..core.progress import Progress, reporting
from ..training.examples import Examples
from ..training.variational import VariationalBayes, VariationalFit
from .reading import read


def variational_bayes(
    model: Any,
    sequences: Any,
    *,
    prior: Mapping[str, Any] | None = None,
    by: Any = None,
    lengths: Any = None,
    labels: Any = None,
    weights: Any = None,
    max_iter: int = 500,
    tol: float = 1e-4,
    progress: Progress = False,
    threads: int | None = None,
) -> VariationalFit:
    """Approximate the posterior over the parameters of a model of symbols or Gaussians, starting from that model.

    The lower bound on the evidence charges for each parameter, so it compares models of any size.

    Args:
        prior: numbers or arrays. "start", "transitions" and "emissions" are Dirichlet concentrations, by default one
            over the length of a row. Gaussians take the normal-Wishart's "means", "beta", "dof" and "scale".
        tol: training stops when an iteration changes the lower bound by less.
    """
    if not isinstance(prior, Mapping | None):
        raise InputError(f"prior must map parts to numbers or arrays, as in {{'transitions': 0.1}}, not {prior!r:.60}")
    spec, batch = read(model, sequences, None, None, by, lengths)
    if family := spec.emissions.numeric:  # another library's own rules of training do not apply
        family = family.with_feature_names(spec.emissions.feature_names)
        spec, batch = spec.replace(emissions=family), replace(batch, values=family.encode(batch.values))
    with reporting(progress) as report:
        examples = Examples(spec, batch, labels, weights, threads)
        return VariationalBayes(spec, examples, prior or {}).fit(max_iter, tol, report)
