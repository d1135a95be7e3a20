"""Conjugate priors of emissions, for variational Bayes: Dirichlet for symbols, and normal-Wishart for Gaussians.

The formulas are those of Bishop, Pattern Recognition and Machine Learning (2006), section 10.2.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats
from ..core.errors import InputError, InvalidSequence, UnsupportedModel
from ..core.probabilities import normalised
from .base import Emissions, Parameters
from .gaussians import GaussianEmissions, check_covariances
from .symbols import SymbolEmissions

_PRIOR_SHARE = 1e-3  # the default scale of the Wishart prior, as a share of each feature's variance


def dirichlet_logs(concentrations: Floats, totals: Floats) -> Floats:
    """E[log p], given each cell's concentration and the total of its row. A cell of 0 is impossible."""
    from scipy.special import digamma

    with np.errstate(invalid="ignore"):
        return np.where(concentrations > 0, digamma(concentrations) - digamma(totals), -np.inf)


def dirichlet_divergence(posterior: Floats, prior: Floats) -> float:
    """KL(posterior, prior), summed over the rows on the last axis."""
    from scipy.special import gammaln

    def log_normaliser(concentrations: Floats) -> float:
        totals = np.atleast_1d(concentrations.sum(-1))
        return float(gammaln(totals[totals > 0]).sum() - gammaln(concentrations[concentrations > 0]).sum())

    logs = dirichlet_logs(posterior, posterior.sum(-1, keepdims=True))
    return log_normaliser(posterior) - log_normaliser(prior) + float((posterior - prior)[prior > 0] @ logs[prior > 0])


def hyperparameter(
    given: Mapping[str, Any], key: str, default: Any, shape: tuple[int, ...], least: float = 0.0
) -> Floats:
    """One of a prior's arrays, each value of which must be above `least`."""
    try:
        values = np.array(np.broadcast_to(np.asarray(given.get(key, default), np.float64), shape))
    except (TypeError, ValueError):
        raise InputError(f"prior[{key!r}] must be a number, or an array of the shape {shape}") from None
    if not np.all((values > least) & (values < np.inf)):
        raise InputError(f"prior[{key!r}] must be finite" + f" and above {least:g}" * (least > -np.inf))
    return values


class Conjugate(ABC):
    """A prior over a family's parameters. Posteriors have the same keys as `prior`."""

    prior: Parameters

    def __init__(self, family: Emissions) -> None:
        self.family, self._rows = family, sorted(set(family.ties))  # tied states have one prior and one posterior

    @abstractmethod
    def posterior(self, emissions: Emissions, statistics: Any) -> Parameters:
        """From the statistics of an E step under some emissions."""

    @abstractmethod
    def expected(self, posterior: Parameters) -> tuple[Emissions, Floats]:
        """Emissions and a number for each state, whose sum is the posterior mean of the log density."""

    @abstractmethod
    def mean(self, posterior: Parameters) -> Emissions: ...

    @abstractmethod
    def divergence(self, posterior: Parameters) -> float:
        """KL(posterior, prior)."""


def conjugate_of(family: Emissions, given: Mapping[str, Any], values: NDArray[Any]) -> Conjugate:
    if isinstance(family, SymbolEmissions):
        conjugate: Conjugate = _Dirichlet(family, given)
    elif isinstance(family, GaussianEmissions):
        conjugate = _NormalWishart(family, given, values)
    else:
        raise UnsupportedModel(f"variational Bayes needs symbols or Gaussians, and these are {family.describe()}")
    if differing := [key for key, each in conjugate.prior.items() if (each != each[list(family.ties)]).any()]:
        raise InputError(f"prior[{differing[0]!r}] differs between states whose emissions are tied")
    return conjugate


class _Dirichlet(Conjugate):
    def __init__(self, family: SymbolEmissions, given: Mapping[str, Any]) -> None:
        super().__init__(family)
        cells = family.probabilities
        self.prior = {"emissions": hyperparameter(given, "emissions", 1 / family.n_symbols, cells.shape) * (cells > 0)}

    def posterior(self, emissions: Any, statistics: Any) -> Parameters:
        return {"emissions": self.prior["emissions"] + emissions.pooled_counts(statistics, 0.0)}

    def expected(self, posterior: Parameters) -> tuple[Emissions, Floats]:
        logs = dirichlet_logs(cells := posterior["emissions"], cells.sum(-1, keepdims=True))
        return self.family.with_parameters({"probabilities": np.exp(logs)}), np.zeros(len(cells))

    def mean(self, posterior: Parameters) -> Emissions:
        cells = posterior["emissions"]
        return self.family.with_parameters({"probabilities": normalised(cells, cells.sum(-1, keepdims=True), cells)})

    def divergence(self, posterior: Parameters) -> float:
        return dirichlet_divergence(posterior["emissions"][self._rows], self.prior["emissions"][self._rows])


class _NormalWishart(Conjugate):
    """precision ~ Wishart(`dof`, inverse of `scale`), and mean ~ Normal(`means`, inverse of `beta` * precision).

    With diagonal covariances the posterior's `scale` is kept diagonal, as in hmmlearn.
    """

    family: GaussianEmissions

    def __init__(self, family: GaussianEmissions, given: Mapping[str, Any], values: NDArray[Any]) -> None:
        super().__init__(family)
        if np.isnan(values := np.ma.filled(values.astype(np.float64), np.nan)).any():
            raise InvalidSequence("variational Bayes for Gaussians cannot take missing values")
        n_states, n_features = family.means.shape
        spread, identity = _PRIOR_SHARE * np.where(values.var(0) > 0, values.var(0), 1.0), np.eye(n_features)
        if family.is_full and np.ndim(given.get("scale", 0)) > 1:
            scale = hyperparameter(given, "scale", None, family.covariances.shape, -np.inf)
            check_covariances(scale, [f"the prior of state {state}" for state in range(n_states)])
        else:
            scale = hyperparameter(given, "scale", spread, family.means.shape)
            scale = scale[..., None] * identity if family.is_full else scale
        self.prior = {
            "means": hyperparameter(given, "means", values.mean(0), family.means.shape, -np.inf),
            "beta": hyperparameter(given, "beta", 1.0, (n_states,)),
            "dof": hyperparameter(given, "dof", n_features, (n_states,), n_features - 1),
            "scale": scale,
        }

    def posterior(self, emissions: Emissions, statistics: Any) -> Parameters:
        prior, seen = self.prior, statistics.pooled(self.family.ties)
        beta = prior["beta"] + seen.visits
        gaps, shares = seen.means - prior["means"], (seen.visits / beta)[:, None]
        weighted = prior["beta"][:, None] * shares * gaps
        between = weighted[:, :, None] * gaps[:, None] if self.family.is_full else weighted * gaps
        return {
            "means": prior["means"] + shares * gaps,
            "beta": beta,
            "dof": prior["dof"] + seen.visits,
            "scale": prior["scale"] + seen.scatter + between,
        }

    def mean(self, posterior: Parameters) -> Emissions:
        """With the covariance whose inverse is the mean precision."""
        covariances = (posterior["scale"].T / posterior["dof"]).T
        return self.family.with_parameters({"means": posterior["means"], "covariances": covariances})

    def _digammas(self, dof: Floats) -> Floats:
        from scipy.special import digamma

        return digamma((dof[:, None] - np.arange(self.family.n_features)) / 2).sum(1)

    def expected(self, posterior: Parameters) -> tuple[Emissions, Floats]:
        dof, size = posterior["dof"], self.family.n_features
        return self.mean(posterior), (self._digammas(dof) + size * np.log(2 / dof) - size / posterior["beta"]) / 2

    def divergence(self, posterior: Parameters) -> float:
        from scipy.special import multigammaln

        size, prior = self.family.n_features, self.prior
        scale, prior_scale = (
            each["scale"] if self.family.is_full else each["scale"][..., None] * np.eye(size)
            for each in (posterior, prior)
        )
        dof, ratio, gaps = posterior["dof"], prior["beta"] / posterior["beta"], posterior["means"] - prior["means"]
        distances = (gaps * np.linalg.solve(scale, gaps[..., None])[..., 0]).sum(1)
        of_means = size * (ratio - np.log(ratio) - 1) + prior["beta"] * dof * distances
        relative = np.linalg.solve(scale, prior_scale)
        of_precisions = (
            dof * (np.trace(relative, axis1=1, axis2=2) - size)
            - prior["dof"] * np.linalg.slogdet(relative)[1]
            + (dof - prior["dof"]) * self._digammas(dof)
            + 2 * (multigammaln(prior["dof"] / 2, size) - multigammaln(dof / 2, size))
        )
        return float((of_means + of_precisions)[self._rows].sum() / 2)
