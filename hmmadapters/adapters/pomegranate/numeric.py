"""Families of numbers, to and from distributions: pomegranate's own where it has them, and otherwise one of ours."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from pomegranate._utils import _cast_as_parameter, _update_parameter
from pomegranate.distributions import Bernoulli, Normal, Poisson
from pomegranate.distributions._distribution import Distribution
from pomegranate.gmm import GeneralMixtureModel

from ...core.arrays import Floats
from ...core.errors import InvalidModel, UnsupportedModel
from ...emissions.base import Emissions
from ...emissions.counts import BernoulliEmissions, PoissonEmissions
from ...emissions.density import Moments
from ...emissions.entries import stacked
from ...emissions.gaussians import GaussianEmissions, GaussianMixtureEmissions, flatness, variances_of
from ...spec.sequences import encode
from .copies import as_array, distinct, parts, refresh
from .distributions import LEAST_RATE, MARGIN, variance_floor, widen_counts

_LEAST_FLATNESS = 1e-5  # of a covariance matrix that is still positive definite once rounded to float32


class FamilyDistribution(Distribution):
    """For the families that pomegranate lacks. `values` holds the parameters, in the order of the family's.

    Args:
        family: the emissions of a model.
        state: the one of its states that this is.
    """

    def __init__(self, family: Emissions, state: int = 0, inertia: float = 0.0, frozen: bool = False) -> None:
        super().__init__(inertia=inertia, frozen=frozen, check_data=True)
        self.name, self.d, self._template = family.name, family.n_features, family.taken([state])
        self.origin = family, state
        rows = [_cast_as_parameter(torch.tensor(each[state])) for each in family.parameters.values()]
        self.values = torch.nn.ParameterList(rows)
        self._initialized = True
        self._reset_cache()

    def _reset_cache(self) -> None:
        self.statistics: Any = None  # of this state alone, from `summarize`
        self.joint_statistics: Any = None  # of all a model's states, which are trained together

    @property
    def family(self) -> Emissions:
        """With the present parameters."""
        rows = (as_array(each)[None] for each in self.values)
        return self._template.with_parameters(dict(zip(self._template.parameters, rows, strict=True)))

    def _encoded(self, X: Any) -> Any:
        return encode(X if isinstance(X, torch.Tensor) else np.asarray(X), self._template).values

    def refuse_gradients(self, *inputs: Any) -> None:
        if torch.is_grad_enabled() and any(getattr(each, "requires_grad", False) for each in inputs):
            raise UnsupportedModel(
                f"{self.name} emissions are evaluated outside torch, so autograd cannot reach them: "
                "give `torch_log_likelihood` log emissions that you compute in torch"
            )

    def log_probability(self, X: Any) -> torch.Tensor:
        self.refuse_gradients(X, *self.values)
        return torch.from_numpy(self.family.log_probabilities(self._encoded(X))[:, 0]).to(self.values[0])

    def sample(self, n: int) -> torch.Tensor:
        rng = np.random.default_rng(int(torch.randint(2**62, ())))
        return torch.from_numpy(self.family.sample(np.zeros(n, np.int8), rng))

    def summarize(self, X: Any, sample_weight: Any = None) -> None:
        values = self._template.extended(self._encoded(X))
        weights = np.ones(len(values)) if sample_weight is None else as_array(torch.as_tensor(sample_weight))
        more = self.family.density().statistics(values, np.array(weights).reshape(-1, 1))
        self.statistics = more if self.statistics is None else self.statistics.merged(more)

    def from_summaries(self) -> None:
        if self.statistics is not None:
            self.learn(self.family.reestimated(self.statistics, 0.0), 0)

    @torch.no_grad()
    def learn(self, family: Emissions, state: int) -> None:
        """Move towards a state's parameters, as far as inertia and freezing allow."""
        for own, new in () if self.frozen else zip(self.values, family.parameters.values(), strict=True):
            _update_parameter(own, torch.tensor(new[state]).to(own), self.inertia)
        self._reset_cache()


def as_one_family(distributions: Sequence[FamilyDistribution], ties: Sequence[int]) -> Emissions | None:
    """The emissions of all these states, if they are alike."""
    whole, families = distributions[0].origin[0], [each.family for each in distributions]
    is_as_made = whole.ties == tuple(ties) and all(
        each.origin == (whole, first) for each, first in zip(distributions, ties, strict=True)
    )
    return stacked(families, ties, like=whole if is_as_made else None)


def numeric_family(distributions: Sequence[Any], ties: list[int]) -> Emissions | None:
    """The family that equals these distributions, if there is one."""
    try:
        family = _family(distributions, ties)
        return family and (family if family.feature_names else family.with_feature_names(column_names(distributions)))
    except InvalidModel:  # their shapes differ
        return None


def column_names(distributions: Sequence[Any]) -> tuple[str, ...] | None:
    """The `feature_names` of the emissions that the distributions were made from."""
    return next(filter(None, (vars(each).get("feature_names") for each in distributions)), None)


def _family(distributions: Sequence[Any], ties: list[int]) -> Emissions | None:
    kinds = set(map(type, distributions))
    if kinds == {FamilyDistribution}:
        return as_one_family(distributions, ties)
    if kinds == {Poisson}:
        return PoissonEmissions([as_array(each.lambdas) for each in distributions], ties=ties)
    if kinds == {Bernoulli}:
        return BernoulliEmissions([as_array(each.probs) for each in distributions], ties=ties)
    if kinds == {Normal}:
        return GaussianEmissions(*_means_and_covariances(distributions), ties=ties, min_variance=_floor(distributions))
    if kinds != {GeneralMixtureModel} or len({each.k for each in distributions}) > 1:
        return None
    normals = [part for each in distributions for part in each.distributions]
    if set(map(type, normals)) != {Normal}:
        return None
    means, covariances = (each.reshape(len(ties), -1, *each.shape[1:]) for each in _means_and_covariances(normals))
    weights = [as_array(each.priors) for each in distributions]
    return GaussianMixtureEmissions(weights, means, covariances, ties=ties, min_variance=_floor(normals))


def _floor(normals: Sequence[Any]) -> Floats | None:
    floors = [variance_floor(each) for each in normals]
    return floors[0] if all(np.array_equal(each, floors[0]) for each in floors) else None  # type: ignore[arg-type]


def _means_and_covariances(normals: Sequence[Any]) -> tuple[Floats, Floats]:
    means, spreads = [as_array(each.means) for each in normals], [as_array(each.covs) for each in normals]
    if len({each.shape for each in means}) > 1:
        raise InvalidModel("the distributions differ in their number of features")
    spreads = [np.full(means[0].shape, each) if each.size == 1 and each.ndim < 2 else each for each in spreads]
    if any(each.ndim == 2 for each in spreads):
        spreads = [each if each.ndim == 2 else np.diag(each) for each in spreads]
    return np.array(means), np.array(spreads)


def new_distributions(family: Emissions) -> list[Any]:
    """In float64, and shared among tied states. They are filled in after, since constructors refuse too much."""
    ones = torch.ones(family.n_features)

    def normal(is_full: bool) -> Any:
        made = Normal(ones.clone(), torch.diag(ones), "full") if is_full else Normal(ones.clone(), ones.clone(), "diag")
        made.variance_floor = np.array(family.min_variance)  # type: ignore[attr-defined]
        return made

    def placeholder(state: int) -> Any:
        if type(family) not in (GaussianEmissions, GaussianMixtureEmissions, PoissonEmissions, BernoulliEmissions):
            return FamilyDistribution(family, state)
        if isinstance(family, GaussianMixtureEmissions):
            return GeneralMixtureModel([normal(family.is_full) for _ in range(family.n_components)])
        if isinstance(family, GaussianEmissions):
            return normal(family.is_full)
        return Poisson(ones.clone()) if isinstance(family, PoissonEmissions) else Bernoulli(ones / 2)

    own = {first: placeholder(first).double() for first in set(family.ties)}
    made = [own[first] for first in family.ties]
    write_parameters(made, family)
    return made


@torch.no_grad()
def write_parameters(distributions: Sequence[Any], family: Emissions) -> None:
    for distribution, (state, *_) in distinct(distributions):
        if isinstance(distribution, FamilyDistribution):
            for own, values in zip(distribution.values, family.parameters.values(), strict=True):
                own.copy_(torch.tensor(values[state]))
        elif isinstance(family, GaussianMixtureEmissions):
            distribution.priors.copy_(torch.tensor(family.weights[state]))
            for each in zip(distribution.distributions, family.means[state], family.covariances[state], strict=True):
                _write_normal(*each)
        elif isinstance(family, GaussianEmissions):
            _write_normal(distribution, family.means[state], family.covariances[state])
        else:
            (values,) = family.parameters.values()
            parameter = distribution.lambdas if isinstance(family, PoissonEmissions) else distribution.probs
            parameter.copy_(torch.tensor(values[state]))
        refresh(distribution)


@torch.no_grad()
def leave_boundary(distribution: Any) -> None:
    """Move a rate or probability off 0 or 1 by the least step, since stock would score 0 * log 0 as NaN."""
    limits = torch.finfo(torch.float64)
    if type(distribution) is Poisson:
        distribution.lambdas.clamp_(min=limits.tiny)
    elif type(distribution) is Bernoulli:
        distribution.probs.clamp_(limits.tiny, 1 - limits.eps / 2)
    refresh(distribution)


def _write_normal(normal: Any, mean: Floats, covariance: Floats) -> None:
    if covariance.ndim == 2 and normal.covs.ndim < 2:
        covariance = covariance.diagonal()
    normal.means.copy_(torch.tensor(mean))
    normal.covs.copy_(
        torch.tensor(covariance[0] if normal.covs.numel() == 1 else covariance).reshape(normal.covs.shape)
    )


@torch.no_grad()
def add_moments(distributions: Sequence[Any], moments: Moments) -> None:
    """Add to the counts that the distributions keep, as their own `summarize` would."""
    if isinstance(first := distributions[0], FamilyDistribution):
        first.joint_statistics = moments if first.joint_statistics is None else first.joint_statistics.merged(moments)
        return
    sums = {"_w_sum": moments.counts, "_xw_sum": moments.counts * moments.means, "_xxw_sum": moments.scatter_about(0.0)}
    for distribution, states in distinct(distributions):
        widen_counts(distribution)
        is_mixture = isinstance(distribution, GeneralMixtureModel)
        for index, part in enumerate(distribution.distributions if is_mixture else [distribution]):
            rows = np.add(states, index * len(distributions))
            if is_mixture and not distribution.frozen:
                distribution._w_sum[index] += moments.visits[rows].sum()
            for name in () if part.frozen else sums.keys() & part._buffers.keys():
                kept, added = getattr(part, name), torch.tensor(sums[name][rows].sum(0))
                kept += (added.diagonal() if added.ndim > kept.ndim else added).to(kept)


def trains_plainly(distributions: Sequence[Any]) -> bool:
    """Whether their update is the family's own: nothing frozen or slowed, and no Normal shared or unlike the rest."""
    own = [each for each, _ in distinct(distributions)]
    modules = own + [part for each in own if isinstance(each, GeneralMixtureModel) for part in each.distributions]
    kinds = {(each.covariance_type, each.covs.shape == (each.d,)) for each in modules if isinstance(each, Normal)}
    return (
        len(set(map(id, modules))) == len(modules)
        and kinds in (set(), {("diag", True)}, {("full", False)})
        and not any(each._buffers["frozen"].item() or each._buffers["inertia"].item() for each in modules)
        and not any(getattr(value, "frozen", False) for each in modules for value in each._parameters.values())
    )


def plain_update(
    distributions: Sequence[Any], family: Emissions, moments: Moments, pseudocount: float
) -> Emissions | None:
    """What `distributions.update` would give; None near a collapse, if its rules and the family's differ there."""
    new = family.reestimated(moments, pseudocount)
    if isinstance(distributions[0], FamilyDistribution):
        return new
    if isinstance(new, GaussianEmissions | GaussianMixtureEmissions):
        if _floor([part for each in distributions for part in parts(each) if isinstance(part, Normal)]) is not None:
            return new
        normals = new.components if isinstance(new, GaussianMixtureEmissions) else new
        is_floored = (variances_of(normals.covariances) <= 2 * normals.min_variance).any()
        return None if is_floored or (new.is_full and flatness(normals.covariances).min() < _LEAST_FLATNESS) else new
    (values,), is_visited = new.parameters.values(), moments.pooled(new.ties).visits[:, None] > 0
    if isinstance(new, PoissonEmissions):
        return new.with_parameters({"rates": np.where(is_visited, values.clip(LEAST_RATE), values)})
    return new.with_parameters({"probabilities": np.where(is_visited, values.clip(MARGIN, 1 - MARGIN), values)})
