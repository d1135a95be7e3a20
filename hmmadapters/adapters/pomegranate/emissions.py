"""The distributions of a pomegranate model, as an emission family."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from pomegranate.distributions import Categorical

from ...core.alphabets import Alphabet
from ...core.arrays import Floats, Integers
from ...core.errors import InputError, InvalidModel, InvalidSequence
from ...core.probabilities import normalised
from ...emissions.base import Emissions
from ...emissions.density import Moments
from ...emissions.foreign import EvaluatedEmissions
from ...emissions.parameters import FreeParameters, first_of_each
from ...emissions.symbols import SymbolEmissions
from .copies import as_array, convert, distinct, parameters_of, set_values, working_copies
from .distributions import add_symbol_counts, add_values, draw, log_probabilities, precision, update
from .markov_categorical import MarkovCategorical
from .numeric import (
    FamilyDistribution,
    add_moments,
    column_names,
    numeric_family,
    plain_update,
    trains_plainly,
    write_parameters,
)


def emissions_of(distributions: Sequence[Any], alphabet: Alphabet | None) -> Emissions:
    for state, distribution in enumerate(distributions):
        if not distribution._initialized:
            raise InvalidModel(f"the distribution of state {state} has no parameters yet; fit the model first")
    if all(type(each) in (Categorical, MarkovCategorical) and each.d == 1 for each in distributions):
        tables = [as_array(each.probs[0] if type(each) is Categorical else each.probs) for each in distributions]
        if len({table.shape for table in tables}) == 1:
            return TabulatedDistributions(distributions, tables, alphabet)
    if alphabet is not None or any(isinstance(each, MarkovCategorical) for each in distributions):
        raise InvalidModel("an alphabet or a MarkovCategorical needs every state to be categorical, with one shape")
    if (family := numeric_family(distributions, _ties(distributions))) is not None:
        return NumericDistributions(distributions, family)
    if any(isinstance(each, FamilyDistribution) and each.family.order for each in distributions):
        raise InvalidModel("emissions with lags must be of one family, with the same terms, in every state")
    return EvaluatedDistributions(distributions)


def _ties(distributions: Sequence[Any]) -> list[int]:
    return first_of_each(map(id, distributions))


def _learning(distributions: Sequence[Any], states: Iterable[int] | None) -> list[int]:
    return [at for at in (range(len(distributions)) if states is None else states) if not distributions[at].frozen]


class TabulatedDistributions(SymbolEmissions):
    """Categorical distributions of one feature. Training respects their ties, pseudocounts, inertia and freezing."""

    def __init__(self, distributions: Sequence[Any], tables: list[Floats], alphabet: Alphabet | None) -> None:
        super().__init__(tables, alphabet, _ties(distributions), feature_names=column_names(distributions))
        self._originals = list(distributions)  # copied only when needed, since most calls just read the table

    @property
    def trains_plainly(self) -> bool:
        return trains_plainly(self._originals) and not any(each.pseudocount for each in self._originals)

    def copies(self) -> list[Any]:
        """Distributions with these probabilities, even if the originals have been trained since."""
        self.write(copies := working_copies(self._originals))
        return copies

    def write(self, distributions: Sequence[Any]) -> None:
        """Set distributions that have no counts to these probabilities."""
        for distribution, states in distinct(distributions):
            set_values(probabilities := distribution._parameters["probs"], self.probabilities[states[0]])
            if type(distribution) is Categorical:  # all that its `_reset_cache` would change, in a tenth of the time
                distribution._buffers["_log_probs"] = probabilities.detach().log()

    def n_parameters(self, states: Iterable[int] | None = None) -> int:
        return super().n_parameters(_learning(self._originals, states))

    @staticmethod
    def add_counts(distributions: Sequence[Any], pooled_counts: Floats) -> None:
        for distribution, states in distinct(distributions):
            add_symbol_counts(distribution, pooled_counts[states[0]])

    def updated(self, counts: Floats) -> SymbolEmissions:
        if self.trains_plainly:  # which spares copying modules at each step
            probabilities = normalised(counts, counts.sum(-1, keepdims=True), self.probabilities)
            return Emissions.with_parameters(self, {"probabilities": probabilities})
        copies = self.copies()
        self.add_counts(copies, counts)
        return cast(SymbolEmissions, _updated(copies, self.alphabet))


class DistributionAccumulator:
    """Counts kept where pomegranate keeps them: in the distributions."""

    def __init__(self, distributions: Sequence[Any]) -> None:
        self.distributions = distributions

    def add(self, values: NDArray[Any], weights: Floats) -> None:
        for distribution, states in distinct(self.distributions):
            add_values(distribution, values, weights[:, states].sum(1))

    def add_moments(self, family: Emissions, moments: Moments) -> None:
        add_moments(self.distributions, moments)


class EvaluatedDistributions(EvaluatedEmissions):
    """Any other distributions, evaluated by their own code in float64."""

    def __init__(self, distributions: Sequence[Any]) -> None:
        self.distributions, self.n_states = working_copies(distributions), len(distributions)
        self.n_features, self.response_names = distributions[0].d, column_names(distributions)

    def copies(self) -> list[Any]:
        return working_copies(self.distributions)

    def taken(self, states: Sequence[int]) -> Emissions:
        copies = self.copies()
        return emissions_of([copies[state] for state in states], None)

    @torch.no_grad()
    def log_probabilities(self, values: NDArray[Any], bounds: Integers | None = None) -> Floats:
        logs = np.empty((len(values), self.n_states))
        for distribution, states in distinct(self.distributions):
            try:
                logs[:, states] = as_array(log_probabilities(distribution, values))[:, None]
            except ValueError as error:
                raise InvalidSequence(
                    f"the {type(distribution).__name__} of state {states[0]} refuses it: {error}"
                ) from None
        return logs

    def new_accumulator(self) -> Any:
        return DistributionAccumulator(self.copies())

    def reestimated(self, statistics: Any, pseudocount: float) -> Emissions:
        return _updated(statistics.distributions, None)

    def sample(self, path: Integers, rng: np.random.Generator, covariates: Floats | None = None) -> NDArray[Any]:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(rng.integers(2**63)))
            visits = np.bincount(path, minlength=self.n_states).tolist()
            draws = [draw(each, count) for each, count in zip(self.distributions, visits, strict=True) if count]
        if any(each is None for each in draws):
            raise InputError("one of the model's distributions cannot be sampled")
        by_state = np.concatenate([each.numpy() for each in draws])
        values = np.empty_like(by_state)
        values[np.argsort(path, kind="stable")] = by_state
        return values


class _DeferredAccumulator:
    """Keeps what it is given, so that the distributions need copying only if their own update is needed."""

    def __init__(self, emissions: EvaluatedDistributions) -> None:
        self._emissions = emissions
        self.moments: Moments | None = None

    @cached_property
    def in_copies(self) -> DistributionAccumulator:
        return DistributionAccumulator(self._emissions.copies())

    def add(self, values: NDArray[Any], weights: Floats) -> None:
        self.in_copies.add(values, weights)

    def add_moments(self, family: Emissions, moments: Moments) -> None:
        self.moments = moments if self.moments is None else self.moments.merged(moments)


class NumericDistributions(EvaluatedDistributions):
    """Distributions that equal a built-in family. Their own code is kept for values that the family refuses."""

    def __init__(self, distributions: Sequence[Any], family: Emissions) -> None:
        self.n_states, self.n_features, self._family = family.n_states, family.n_features, family
        self._originals = list(distributions)  # copied only when needed, since most calls just read the family
        self.response_names, self.covariates = family.response_names, family.covariates
        self.order = family.order

    @property
    def numeric(self) -> Emissions:
        return self._family

    def __getattr__(self, name: str) -> Any:
        """The family's parameters, such as `means`, and its own methods."""
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._family, name)

    @property
    def trains_plainly(self) -> bool:
        return trains_plainly(self._originals)

    @property
    def trained_as(self) -> Emissions | None:
        return self._family if self.trains_plainly else None

    def write(self, distributions: Sequence[Any]) -> None:
        for distribution, _ in distinct(distributions):
            if len({each.dtype for each in parameters_of(distribution)}) > 1:  # Normal([0], [1]) holds integers
                convert(distribution, precision(distribution))
        write_parameters(distributions, self._family)

    @cached_property
    def distributions(self) -> list[Any]:  # type: ignore[override]
        return self.copies()

    def copies(self) -> list[Any]:
        """Distributions with these parameters, even if the originals have been trained since."""
        copies = working_copies(self._originals)
        write_parameters(copies, self._family)
        return copies

    def n_parameters(self, states: Iterable[int] | None = None) -> int:
        return self._family.n_parameters(_learning(self._originals, states))

    def free_parameters(self) -> FreeParameters:
        return self._family.free_parameters() if self.trained_as else super().free_parameters()

    def sample(self, path: Integers, rng: np.random.Generator, covariates: Floats | None = None) -> NDArray[Any]:
        return self._family.sample(path, rng, covariates) if self._is_ours else super().sample(path, rng)

    @property
    def _is_ours(self) -> bool:
        """Whether the distributions only wrap the family, and have no code of their own."""
        return isinstance(self._originals[0], FamilyDistribution)

    def log_probabilities(self, values: NDArray[Any], bounds: Integers | None = None) -> Floats:
        return self._family.log_probabilities(values, bounds) if self._is_ours else super().log_probabilities(values)

    def column_words(self, name: str) -> Sequence[str] | None:
        return self._family.column_words(name)

    def encode_column(self, name: str, column: NDArray[Any]) -> NDArray[Any] | None:
        return self._family.encode_column(name, column)

    def encode(self, sequence: Any) -> NDArray[Any]:
        if self._is_ours:
            return self._family.encode(sequence)
        values = super().encode(sequence)
        if values.dtype.kind == "f" and (missing := np.isnan(np.ma.getdata(values))).any():
            return np.ma.masked_array(values, missing)
        return values

    def new_accumulator(self) -> _DeferredAccumulator:
        return _DeferredAccumulator(self)

    def reestimated(self, accumulator: _DeferredAccumulator, pseudocount: float) -> Emissions:
        if accumulator.moments is not None:
            if self.trained_as and (
                family := plain_update(self._originals, self._family, accumulator.moments, pseudocount)
            ):
                return NumericDistributions(self._originals, family)
            accumulator.in_copies.add_moments(self._family, accumulator.moments)
        return super().reestimated(accumulator.in_copies, pseudocount)


def update_all(distributions: Sequence[Any]) -> None:
    """Set a model's distributions from their counts. The states of one family may share parameters, so go together."""
    statistics = getattr(distributions[0], "joint_statistics", None)
    if statistics is None or (family := numeric_family(distributions, _ties(distributions))) is None:
        for distribution, _ in distinct(distributions):
            update(distribution)
        return
    if any(each.frozen for each in distributions):
        family = family.with_fixed(family.shared)
    family = family.reestimated(statistics, 0.0)
    for distribution, states in distinct(distributions):
        distribution.learn(family, states[0])


def _updated(distributions: Sequence[Any], alphabet: Alphabet | None) -> Emissions:
    update_all(distributions)
    return emissions_of(distributions, alphabet)
