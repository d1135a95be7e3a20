"""Learn parameters from sequences."""

from dataclasses import replace
from typing import Any

from ..adapters import with_parameters
from ..algorithms import training
from ..core.fit import Fit
from ..core.paths import encode_paths
from .reading import read


def baum_welch(
    model: Any,
    sequences: Any,
    *,
    max_iter: int = 100,
    tol: float = 1e-4,
    pseudocount: float = 0.0,
    threads: int | None = None,
) -> Fit:
    """Train a copy of the model on unlabelled sequences.

    Training stops when an iteration changes the total log-likelihood by less than `tol`. The pseudocount
    is added to each start, transition, end and symbol count whose probability is not zero. Zeros stay
    zeros, a state that is never visited keeps its parameters, and ends are learned only if there are any.
    """
    fit = training.baum_welch(*read(model, sequences), max_iter, tol, pseudocount, threads)
    return replace(fit, model=with_parameters(model, fit.model))


def estimate(model: Any, sequences: Any, paths: Any, *, pseudocount: float = 0.0) -> Any:
    """A copy of the model with its parameters counted from sequences whose paths are known.

    A path is state indices, state names, or a result of `viterbi` or `sample`. The model lends its
    structure: the rules of `baum_welch` apply, and a path that it rules out is refused.
    """
    spec, batch = read(model, sequences)
    return with_parameters(model, training.estimate(spec, batch, encode_paths(paths, spec, batch), pseudocount))
