"""hmmlearn's models. Categorical emissions become a table; the others keep using hmmlearn's own formulas."""

import copy
from typing import Any

import numpy as np
from hmmlearn import hmm
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers
from ..core.emissions import Emissions, EvaluatedEmissions
from ..core.errors import InvalidModel, InvalidSequence, UnsupportedModel
from ..core.probabilities import sums_to_one
from ..core.spec import ModelSpec
from ..core.symbols import SymbolEmissions

_LETTERS = {"start": "s", "transitions": "t", "emissions": "emclw"}  # of `params`
_EMISSION_PARAMETERS = ("means_", "_covars_", "covars_", "weights_", "lambdas_", "emissionprob_")


class HmmlearnEmissions(EvaluatedEmissions):
    """The emissions of an hmmlearn model, through the methods that it documents for subclasses."""

    def __init__(self, model: Any) -> None:
        self.model, self.n_states, self.n_features = model, model.n_components, model.n_features

    def encode(self, sequence: Any) -> NDArray[Any]:
        if np.ma.is_masked(sequence):
            raise InvalidSequence("hmmlearn's emissions cannot handle masked values")
        values = np.asarray(super().encode(sequence))
        if not (finite := np.isfinite(values).all(1)).all():
            position = int(finite.argmin())
            raise InvalidSequence(
                f"position {position} holds {values[position]}, not finite numbers", position=position
            )
        return values

    def log_probabilities(self, values: NDArray[Any]) -> Floats:
        model = self.model
        if isinstance(model, hmm.MultinomialHMM):
            model = copy.copy(model)
            model.n_trials = values.sum(1)
        with np.errstate(divide="ignore", invalid="ignore"):
            return model._compute_log_likelihood(values)

    def new_tally(self) -> "_Statistics":
        return _Statistics(self.model)

    def reestimated(self, tally: "_Statistics", pseudocount: float) -> Emissions:
        model = copy.deepcopy(tally.model)
        if isinstance(model, hmm.GaussianHMM):  # or an unvisited state's mean of 0/0 would spoil a tied covariance
            tally.statistics["post"][tally.visits == 0] = np.finfo(float).tiny
        with np.errstate(all="ignore"):
            model._do_mstep(tally.statistics)
        for name in set(_EMISSION_PARAMETERS) & vars(model).keys():
            if "covars" not in name or model.covariance_type != "tied" or isinstance(model, hmm.GMMHMM):
                new, old = getattr(model, name), np.asarray(getattr(self.model, name))
                for state in np.flatnonzero(tally.visits == 0):
                    new[state] = old[state]
        model.params = self.model.params
        return HmmlearnEmissions(model)

    def sample(self, path: Integers, rng: np.random.Generator) -> NDArray[Any]:
        random_state = np.random.RandomState(rng.integers(2**32))
        return np.array([self.model._generate_sample_from_state(state, random_state) for state in path])

    def as_normals(self) -> tuple[Floats, Floats] | None:
        if not isinstance(self.model, hmm.GaussianHMM):
            return None
        covariances = self.model.covars_[: self.n_states]  # always full matrices
        if self.model.covariance_type == "spherical":
            variances = np.reshape(self.model._covars_, (self.n_states, -1))
            return self.model.means_, np.broadcast_to(variances, self.model.means_.shape)
        is_diagonal = self.model.covariance_type == "diag"
        return self.model.means_, covariances.diagonal(axis1=1, axis2=2) if is_diagonal else covariances

    def as_poissons(self) -> Floats | None:
        return self.model.lambdas_ if isinstance(self.model, hmm.PoissonHMM) else None


class _Statistics:
    def __init__(self, model: Any) -> None:
        self.model = copy.copy(model)
        self.model.params = "".join(sorted(set(model.params) - set("st")))  # we count the chain ourselves
        self.statistics, self.visits = self.model._initialize_sufficient_statistics(), np.zeros(model.n_components)

    def add(self, values: NDArray[Any], weights: Floats) -> None:
        self.model._accumulate_sufficient_statistics(self.statistics, values, None, weights, None, None)
        self.visits += weights.sum(0)


def to_spec(model: Any) -> ModelSpec:
    frozen = [part for letter, part in (("s", "start"), ("t", "transitions")) if letter not in model.params]
    try:
        start, transitions = model.startprob_, model.transmat_
        if isinstance(model, hmm.CategoricalHMM):
            emissions: Emissions = SymbolEmissions(np.atleast_2d(model.emissionprob_))
            frozen += [] if "e" in model.params else ["emissions"]
        else:
            checked = copy.deepcopy(model)
            checked._check()  # which also works out n_features
            emissions = HmmlearnEmissions(checked)
    except (AttributeError, ValueError) as error:
        raise InvalidModel(f"the hmmlearn model is not fully specified or fitted: {error}") from None
    # hmmlearn allows sums 1e-5 away from 1, so its own test is applied, and ours only words the error.
    spec = ModelSpec(start, transitions, emissions, frozen=frozen, check_sums=False)
    totals = [spec.start.sum(keepdims=True), spec.row_totals]
    totals += [emissions.probabilities.sum(-1)] if isinstance(emissions, SymbolEmissions) else []
    return spec if np.abs(np.concatenate(totals) - 1).max() <= 1e-5 else spec.replace(check_sums=True)


def with_parameters(model: Any, spec: ModelSpec) -> Any:
    family = spec.emissions
    result = copy.deepcopy(family.model if isinstance(family, HmmlearnEmissions) else model)
    result.startprob_, result.transmat_ = spec.start.copy(), spec.transitions.copy()
    if isinstance(family, SymbolEmissions):
        result.emissionprob_ = family.probabilities.copy()
    return result


def from_spec(spec: ModelSpec) -> Any:
    if spec.ends is not None:
        constant = sums_to_one(spec.row_totals) and np.ptp(spec.ends) == 0
        hint = "; pomegranate gives omitted ends 1/K, so pass ends of all ones to have none" if constant else ""
        raise UnsupportedModel(f"hmmlearn has no end state, and this model has end probabilities{hint}")
    spec, family, n_states = spec.replace(check_sums=True), spec.emissions, spec.n_states
    if isinstance(family, HmmlearnEmissions):
        model = family.model
    elif isinstance(family, SymbolEmissions):
        if family.order:
            raise UnsupportedModel(
                f"hmmlearn's emissions cannot depend on earlier symbols; these have order {family.order}"
            )
        model = hmm.CategoricalHMM(n_states, n_features=family.n_symbols, init_params="")
    elif (normals := family.as_normals()) is not None:
        model = hmm.GaussianHMM(n_states, "diag" if normals[1].ndim == 2 else "full", init_params="")
        model.n_features, (model.means_, model.covars_) = normals[0].shape[1], normals
    elif (rates := family.as_poissons()) is not None:
        model = hmm.PoissonHMM(n_states, init_params="")
        model.n_features, model.lambdas_ = rates.shape[1], rates
    else:
        raise UnsupportedModel("only categorical, normal or Poisson emissions, alike in all states, can go to hmmlearn")
    result = with_parameters(model, spec)
    fixed = "".join(_LETTERS.get(part, "") for part in spec.frozen)
    result.params = "".join(letter for letter in result.params if letter not in fixed)
    return result
