"""hmmlearn's models. Gaussian, mixture and Poisson emissions run on our kernels, and keep hmmlearn's own M step."""

import copy
from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from hmmlearn import hmm
from hmmlearn.base import ConvergenceMonitor
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers
from ..core.errors import InvalidModel, InvalidSequence, UnsupportedModel
from ..core.probabilities import sums_to_one
from ..emissions.base import Emissions
from ..emissions.counts import PoissonEmissions
from ..emissions.density import Moments
from ..emissions.foreign import EvaluatedEmissions
from ..emissions.gaussians import GaussianEmissions, GaussianMixtureEmissions
from ..emissions.symbols import SymbolEmissions
from ..spec.model import ModelSpec

_LETTERS = {"start": "s", "transitions": "t", "emissions": "emclw"}  # of `params`
_EMISSION_PARAMETERS = ("means_", "_covars_", "covars_", "weights_", "lambdas_", "emissionprob_")
_FORMULAS = (
    "_compute_log_likelihood",
    "_accumulate_sufficient_statistics",
    "_generate_sample_from_state",
)  # we replace
_LAST_SPECS: WeakKeyDictionary[Any, tuple[list[Any], ModelSpec]] = WeakKeyDictionary()


class HmmlearnEmissions(EvaluatedEmissions):
    """The emissions of an hmmlearn model, through the methods that it documents for subclasses."""

    def __init__(self, model: Any) -> None:
        self.model, self.n_states, self.n_features = model, model.n_components, model.n_features
        self._family = _numeric_family(model)

    @property
    def numeric(self) -> Emissions | None:
        return self._family

    def encode(self, sequence: Any) -> NDArray[Any]:
        if np.ma.is_masked(sequence):
            raise InvalidSequence("hmmlearn's emissions cannot handle masked values")
        values = np.asarray(super().encode(sequence))
        if not (finite := np.isfinite(values)).all():
            position = int(finite.all(1).argmin())
            raise InvalidSequence(
                f"position {position} holds {values[position]}, not finite numbers", position=position
            )
        return values

    def log_probabilities(self, values: NDArray[Any], bounds: Integers | None = None) -> Floats:
        model = self.model
        if isinstance(model, hmm.MultinomialHMM):
            model = copy.copy(model)
            model.n_trials = values.sum(1)
        with np.errstate(divide="ignore", invalid="ignore"):
            return model._compute_log_likelihood(values)

    def n_parameters(self, states: Iterable[int] | None = None) -> int:
        by_letter = self.model._get_n_fit_scalars_per_param()
        return sum(int(by_letter.get(letter, 0)) for letter in set(self.model.params) - set("st"))

    def new_accumulator(self) -> "_Statistics":
        return _Statistics(self.model)

    def reestimated(self, accumulator: "_Statistics", pseudocount: float) -> Emissions:
        model = copy.copy(accumulator.model)  # its M step makes new arrays, and changes none in place
        if isinstance(model, hmm.GaussianHMM):  # or an unvisited state's mean of 0/0 would spoil a tied covariance
            accumulator.statistics["post"][accumulator.visits == 0] = np.finfo(float).tiny
        with np.errstate(all="ignore"):
            model._do_mstep(accumulator.statistics)
        for name in set(_EMISSION_PARAMETERS) & vars(model).keys():
            if "covars" not in name or model.covariance_type != "tied" or isinstance(model, hmm.GMMHMM):
                new, old = getattr(model, name), np.asarray(getattr(self.model, name))
                for state in () if new is old else np.flatnonzero(accumulator.visits == 0):
                    new[state] = old[state]
        model.params = self.model.params
        return HmmlearnEmissions(model)

    def sample(self, path: Integers, rng: np.random.Generator, covariates: Floats | None = None) -> NDArray[Any]:
        if self._family is not None:
            return self._family.sample(path, rng)
        random_state = np.random.RandomState(rng.integers(2**32))
        return np.array([self.model._generate_sample_from_state(state, random_state) for state in path])


def _numeric_family(model: Any) -> Emissions | None:
    def is_plain(kind: type) -> bool:
        return isinstance(model, kind) and all(getattr(type(model), name) is getattr(kind, name) for name in _FORMULAS)

    try:
        if is_plain(hmm.GaussianHMM):
            return GaussianEmissions(model.means_, _covariances(model, model._covars_))
        if is_plain(hmm.GMMHMM):
            return GaussianMixtureEmissions(model.weights_, model.means_, _covariances(model, model.covars_))
        return PoissonEmissions(model.lambdas_) if is_plain(hmm.PoissonHMM) else None
    except ValueError:  # shapes that only hmmlearn accepts
        return None


def _covariances(model: Any, stored: Floats) -> Floats:
    shape = model.means_.shape
    if model.covariance_type == "spherical":
        return np.broadcast_to(np.reshape(stored, (*shape[:-1], -1)), shape)
    if model.covariance_type == "tied":
        return np.broadcast_to(np.expand_dims(stored, -3), (*shape, shape[-1]))
    return stored


class _Statistics:
    def __init__(self, model: Any) -> None:
        self.model = copy.copy(model)
        self.model.params = "".join(sorted(set(model.params) - set("st")))  # we count the chain ourselves
        self.statistics, self.visits = self.model._initialize_sufficient_statistics(), np.zeros(model.n_components)

    def add(self, values: NDArray[Any], weights: Floats) -> None:
        self.model._accumulate_sufficient_statistics(self.statistics, values, None, weights, None, None)
        self.visits += weights.sum(0)

    def add_moments(self, family: Emissions, moments: Moments) -> None:
        visits, totals = moments.visits, moments.counts * moments.means
        if isinstance(family, GaussianMixtureEmissions):
            by_component, kind = family.by_state(visits), self.model.covariance_type
            squares = family.by_state(moments.scatter_about(family.components.means))
            squares = squares.sum(2) if kind == "spherical" else squares.sum(1) if kind == "tied" else squares
            visits = by_component.sum(1)
            sums = {"post_sum": visits, "post_mix_sum": by_component, "m_n": family.by_state(totals), "c_n": squares}
        else:
            squares = moments.scatter_about(0.0)
            sums = {"post": visits, "obs": totals, "obs**2" if squares.ndim == 2 else "obs*obs.T": squares}
        for name in sums.keys() & self.statistics.keys():
            self.statistics[name] = self.statistics[name] + sums[name]
        self.visits += visits


def to_spec(model: Any) -> ModelSpec:
    """Reading a model outlasts a short call, so the last spec serves for as long as the model is unchanged."""
    if type(model).__module__ != hmm.__name__:  # a subclass may keep its parameters anywhere
        return _read(model)
    state = [(name, _snapshot(value)) for name, value in vars(model).items()]
    if (last := _LAST_SPECS.get(model)) is None or last[0] != state:
        last = _LAST_SPECS[model] = state, _read(model)
    return last[1]


def _snapshot(value: Any) -> Any:
    if type(value) is np.ndarray and value.dtype.kind in "iuf":
        return value.dtype, value.shape, value.tobytes()
    is_settled = value is None or isinstance(value, str | int | float | ConvergenceMonitor)
    return value if is_settled else object()  # a list, for one, may have changed in place


def _read(model: Any) -> ModelSpec:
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


def pseudocounts(model: Any, spec: ModelSpec) -> dict[str, Floats]:
    """The model's Dirichlet priors, each as its concentration less one. Its other priors act in its own M step."""
    shapes = {"startprob_prior": ("start", spec.start), "transmat_prior": ("transitions", spec.transitions)}
    if isinstance(model, hmm.CategoricalHMM):
        shapes["emissionprob_prior"] = "emissions", np.atleast_2d(model.emissionprob_)
    parts = {}
    for name, (part, probabilities) in shapes.items():
        try:
            prior = np.broadcast_to(np.asarray(getattr(model, name), np.float64), probabilities.shape)
        except (TypeError, ValueError):
            raise InvalidModel(f"{name} must be one number, or have the shape {probabilities.shape}") from None
        if not np.all((prior >= 0) & (prior < np.inf)):
            raise InvalidModel(f"{name} must be finite and at least 0")
        if (prior != 1).any():
            parts[part] = (prior[spec.edges.sources, spec.edges.targets] if part == "transitions" else prior) - 1
    return parts


def with_parameters(model: Any, spec: ModelSpec) -> Any:
    family = spec.emissions
    result = copy.deepcopy(family.model if isinstance(family, HmmlearnEmissions) else model)
    result.startprob_, result.transmat_ = spec.start.copy(), spec.transitions.copy()
    if isinstance(family, SymbolEmissions):
        result.emissionprob_ = family.probabilities.copy()
    return result


def _numeric_model(family: Emissions | None, spec: ModelSpec) -> Any:
    if family is not None:
        family.check(spec.state_names, check_sums=True)
    if isinstance(family, GaussianEmissions):
        model = hmm.GaussianHMM(family.n_states, "full" if family.is_full else "diag", init_params="")
        model.means_, model.covars_ = family.means, family.covariances
    elif isinstance(family, GaussianMixtureEmissions):
        kind = "full" if family.is_full else "diag"
        model = hmm.GMMHMM(family.n_states, family.n_components, covariance_type=kind, init_params="")
        model.weights_, model.means_, model.covars_ = family.weights, family.means, family.covariances
    elif isinstance(family, PoissonEmissions):
        model = hmm.PoissonHMM(family.n_states, init_params="")
        model.lambdas_ = family.rates
    else:
        raise UnsupportedModel(
            "only categorical, normal or Poisson emissions, or mixtures of normals, alike in all states, "
            "can go to hmmlearn"
        )
    model.n_features = family.n_features
    return model


def from_spec(spec: ModelSpec) -> Any:
    if spec.ends is not None:
        constant = sums_to_one(spec.row_totals) and np.ptp(spec.ends) == 0
        hint = "; pomegranate gives omitted ends 1/K, so pass ends of all ones to have none" if constant else ""
        raise UnsupportedModel(f"hmmlearn has no end state, and this model has end probabilities{hint}")
    spec.require_plain("hmmlearn")
    spec.require_free_start("hmmlearn")
    spec.require_probabilities("hmmlearn")
    spec, family, n_states = spec.replace(check_sums=True), spec.emissions, spec.n_states
    if isinstance(family, HmmlearnEmissions):
        model = family.model
    elif isinstance(family, SymbolEmissions):
        if family.order:
            raise UnsupportedModel(
                f"hmmlearn's emissions cannot depend on earlier symbols; these have order {family.order}"
            )
        model = hmm.CategoricalHMM(n_states, n_features=family.n_symbols, init_params="")
    else:
        model = _numeric_model(family.numeric, spec)
    result = with_parameters(model, spec)
    fixed = "".join(_LETTERS.get(part, "") for part in spec.frozen)
    result.params = "".join(letter for letter in result.params if letter not in fixed)
    return result
