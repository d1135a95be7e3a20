"""The right answers for a model and its data, from the reference. Each is worked out when first asked for."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

import hmmreference as reference

from ..core.arrays import Floats, Integers, log
from ..core.emissions import EvaluatedEmissions
from ..core.gaussians import GaussianEmissions
from ..core.numeric import NumericEmissions
from ..core.sequences import Batch
from ..core.spec import ModelSpec
from ..core.symbols import SymbolEmissions
from ..core.tracks import PoissonEmissions

Parameters = dict[str, Floats]  # by part: start, transitions, emissions, ends, or the moments
MOMENTS = ("means", "variances", "rates")

_NUMERIC_TWINS: dict[str, Callable[..., Floats]] = {
    "gaussian": reference.numeric.gaussian_log_emissions,
    "gaussian mixture": reference.numeric.mixture_log_emissions,
    "poisson": reference.numeric.poisson_log_emissions,
    "bernoulli": reference.numeric.bernoulli_log_emissions,
}


def parameters_of(spec: ModelSpec) -> Parameters:
    parts = {"start": spec.start, "transitions": spec.transitions}
    if isinstance(spec.emissions, SymbolEmissions):
        parts["emissions"] = spec.emissions.probabilities
    elif isinstance(family := spec.emissions.numeric, GaussianEmissions):
        parts["means"], parts["variances"] = family.means, family.covariances
    elif isinstance(family, PoissonEmissions):
        parts["rates"] = family.rates
    return parts if spec.ends is None else {**parts, "ends": spec.ends}


def judge_for(spec: ModelSpec, batch: Batch, n_steps: int, pseudocount: float, use_engine: bool) -> "Judge":
    if not use_engine:
        return Judge(spec, batch, n_steps, pseudocount)
    from .engine_judge import EngineJudge

    return EngineJudge(spec, batch, n_steps, pseudocount)


@dataclass(eq=False)
class Judge:
    """Training is judged on the whole batch; everything else needs a batch of one sequence."""

    spec: ModelSpec
    batch: Batch
    n_steps: int = 1
    pseudocount: float = 0.0

    name: ClassVar[str] = "reference"

    @property
    def length(self) -> int:
        return len(self.batch.values)

    def answering(self, **answers: Any) -> Self:
        """A copy that gives these answers, as a faulty program would."""
        other = copy.copy(self)
        vars(other).update(answers)
        return other

    @cached_property
    def chain(self) -> reference.Chain:
        return reference.Chain(self.spec.start, self.spec.transitions, self.spec.ends)

    @cached_property
    def sequences(self) -> list[Any]:
        """Each sequence of symbols as the reference reads it: an ambiguity code is a tuple."""
        family = self.spec.emissions
        assert isinstance(family, SymbolEmissions)
        meanings: list[Any] = [*range(family.n_symbols), tuple(range(family.n_symbols))]
        meanings += [tuple(np.flatnonzero(row)) for row in family.alphabet.ambiguities] if family.alphabet else []
        return [[meanings[code] for code in codes.tolist()] for codes in self.batch.split(self.batch.values)]

    @cached_property
    def log_emissions(self) -> Floats:
        family = self.spec.emissions
        if isinstance(family, SymbolEmissions):
            return np.concatenate([reference.symbol_log_emissions(family.probabilities, x) for x in self.sequences])
        if isinstance(family, NumericEmissions):
            return _NUMERIC_TWINS[family.name](*family.parameters.values(), self.batch.values)
        assert isinstance(family, EvaluatedEmissions)
        return np.asarray(family.log_probabilities(self.batch.values), np.float64)

    def emitted(self, positions: Integers, states: Integers) -> Floats:
        """The log emissions of some states, at positions in rising order."""
        return self.log_emissions[positions, states]

    @cached_property
    def log_likelihood(self) -> float:
        return sum(reference.log_likelihood(self.chain, each) for each in self.batch.split(self.log_emissions))

    @cached_property
    def best(self) -> tuple[Integers, float] | int:
        """A best path and its log probability; or the first impossible position."""
        return self._best_of(self.log_emissions)

    def best_within(self, labels: Integers, label_of_state: Integers) -> tuple[Integers, float] | int:
        """The same, among the paths that have the given label at each position."""
        return self._best_of(np.where(labels[:, None] == label_of_state, self.log_emissions, -np.inf))

    def _best_of(self, log_emissions: Floats) -> tuple[Integers, float] | int:
        try:
            return reference.viterbi(self.chain, log_emissions)
        except reference.ImpossibleSequence as error:
            return error.position

    @cached_property
    def log_probability(self) -> float:
        return -np.inf if isinstance(self.best, int) else self.best[1]

    @cached_property
    def forward(self) -> Floats:
        return reference.forward(self.chain, self.log_emissions)

    @cached_property
    def backward(self) -> Floats:
        return reference.backward(self.chain, self.log_emissions)

    @cached_property
    def viterbi_table(self) -> Floats:
        return reference.viterbi_table(self.chain, self.log_emissions)

    @cached_property
    def posteriors(self) -> Floats | None:
        """None for an impossible sequence."""
        try:
            return reference.posteriors(self.chain, self.log_emissions)
        except reference.ImpossibleSequence:
            return None

    @cached_property
    def _before_last_step(self) -> tuple[reference.Chain, Floats]:
        chain, emissions = self.chain, self.spec.emissions.probabilities  # type: ignore[attr-defined]
        for _ in range(self.n_steps - 1):
            chain, emissions, _ = reference.baum_welch_step(chain, emissions, self.sequences, self.pseudocount)
        return chain, emissions

    @cached_property
    def trained(self) -> Parameters | None:
        """The parameters after `n_steps` of Baum-Welch; None if a sequence is impossible."""
        try:
            chain, emissions, _ = reference.baum_welch_step(*self._before_last_step, self.sequences, self.pseudocount)
        except reference.ImpossibleSequence:
            return None
        parts = {"start": chain.start, "transitions": chain.transitions, "emissions": emissions, "ends": chain.ends}
        return {name: values for name, values in parts.items() if values is not None}

    @cached_property
    def counts(self) -> Parameters:
        """The expected counts of the last step."""
        chain, emissions = self._before_last_step
        each = [reference.expected_counts(chain, reference.symbol_log_emissions(emissions, x)) for x in self.sequences]
        parts = {name: np.sum([getattr(one, name) for one in each], 0) for name in ("start", "transitions", "ends")}
        emitted = [
            reference.symbol_counts(emissions, x, one.posteriors) for x, one in zip(self.sequences, each, strict=True)
        ]
        return {**parts, "emissions": np.sum(emitted, 0)}

    @cached_property
    def headroom(self) -> float:
        """How far above zero a log probability could climb: densities and unnormalised rows can exceed 1."""
        rows = self.length * max(0.0, float(log(self.spec.row_totals.max())))
        if isinstance(self.spec.emissions, SymbolEmissions):
            return rows + self.length * max(0.0, float(log(self.spec.emissions.probabilities.max())))
        return rows + float(self.log_emissions.max(1).clip(0).sum())
