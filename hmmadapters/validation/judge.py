"""The right answers for a model and its data, from the reference. Each is worked out when first asked for."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

import hmmreference as reference

from ..core.arrays import Floats, Integers, log
from ..emissions.base import Emissions
from ..emissions.symbols import as_symbols
from ..spec.model import ModelSpec
from ..spec.sequences import Batch
from . import twins
from .parameters import Parameters, from_counts, parameters_of, summed

MOST_DENSE_STATES = 5000  # beyond this, no matrix of all transitions is made
MOST_TABLE_CELLS = 20_000_000  # positions x states: known errors that need whole tables are not tried on more


@dataclass(eq=False)
class Judge:
    """The likelihood, posteriors and training are of the whole batch; the rest needs a batch of one sequence."""

    spec: ModelSpec
    batch: Batch
    n_steps: int = 1
    pseudocount: float = 0.0
    varying: Sequence[reference.Chain] | None = None  # each sequence's chain, in place of the spec's

    name: ClassVar[str] = "reference"

    @property
    def length(self) -> int:
        return len(self.batch.values)

    @property
    def fits_in_tables(self) -> bool:
        return self.length * self.spec.n_states <= MOST_TABLE_CELLS

    def with_answers(self, **answers: Any) -> Self:
        """A copy that gives these answers, as a faulty program would."""
        other = copy.copy(self)
        vars(other).update(answers)
        return other

    @cached_property
    def chain(self) -> reference.Chain:
        if self.varying:
            return self.varying[0]
        spec, logs = self.spec, None
        spec.require_plain("at this size, the reference")
        if spec.logs.underflow():
            logs = spec.logs.start, self._log_edges(*np.indices(spec.transitions.shape)), spec.logs.ends
        return reference.Chain(twins.start_of(spec), spec.transitions, spec.ends, logs)

    def by_sequence(self) -> Iterator[tuple[reference.Chain, Floats]]:
        """Each sequence's chain and log emissions."""
        return zip(self.varying or [self.chain] * len(self.batch), self.batch.split(self.log_emissions), strict=True)

    def of_sequence(self, index: int) -> Self:
        return replace(
            self, batch=self.batch.taken(range(index, index + 1)), varying=self.varying and [self.varying[index]]
        )

    @cached_property
    def sequences(self) -> list[Any]:
        """Each sequence of symbols as the reference reads it: an ambiguity code is a tuple."""
        family = as_symbols(self.spec.emissions)
        assert family is not None
        meanings: list[Any] = [*range(family.n_symbols), tuple(range(family.n_symbols))]
        meanings += [tuple(np.flatnonzero(row)) for row in family.alphabet.ambiguities] if family.alphabet else []
        return [[meanings[code] for code in codes.tolist()] for codes in self.batch.split(self.batch.values)]

    @cached_property
    def numbers(self) -> Floats:
        return np.ma.filled(self.batch.values.astype(np.float64), np.nan)

    @cached_property
    def log_emissions(self) -> Floats:
        if symbols := as_symbols(family := self.spec.emissions):
            return np.concatenate([reference.symbol_log_emissions(symbols.probabilities, x) for x in self.sequences])
        if family.numeric and (logs := twins.log_emissions(family.numeric, self.batch.split(self.numbers))) is not None:
            return logs
        return np.asarray(family.log_probabilities(self.batch.values, self.batch.bounds), np.float64)

    def _log_edges(self, sources: Integers, targets: Integers) -> Floats:
        return self.spec.transition_model.log_moves(self.spec.stored_logs.edges, sources, targets)

    def log_moves(self, path: Integers, steps: Integers) -> Floats:
        """The log weights of a path's moves into some positions. Position T stands for the end."""
        sources, targets = path[steps - 1], path[np.minimum(steps, len(path) - 1)]
        if self.varying:
            start, ends, is_inside = self.chain.log_start, self.chain.log_ends, (steps > 0) & (steps < len(path))
            moves, matrices = np.zeros(len(steps)), self.chain.log_steps(len(path))
            moves[is_inside] = matrices[steps[is_inside] - 1, sources[is_inside], targets[is_inside]]
        else:
            (start, _, ends), moves = self.spec.stored_logs, self._log_edges(sources, targets)
        return np.select([steps == 0, steps == len(path)], [start[targets], ends[targets]], moves)

    def emitted(self, positions: Integers, states: Integers) -> Floats:
        """The log emissions of some states, at positions in rising order."""
        return self.log_emissions[positions, states]

    @cached_property
    def log_likelihood(self) -> float:
        return sum(reference.log_likelihood(*each) for each in self.by_sequence())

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
            return np.concatenate([reference.posteriors(*each) for each in self.by_sequence()])
        except reference.ImpossibleSequence:
            return None

    @cached_property
    def _expected(self) -> list[reference.Counts]:
        return [reference.expected_counts(*each) for each in self.by_sequence()]

    def _stepped(self) -> ModelSpec:
        """The model after one step."""
        spec, family = self.spec, self.spec.emissions
        if symbols := as_symbols(family):
            chain, table, _ = reference.baum_welch_step(
                self.chain, symbols.probabilities, self.sequences, self.pseudocount
            )
            return spec.replace(start=chain.start, transitions=chain.transitions, ends=chain.ends, emissions=table)
        new: dict[str, Any] = from_counts(parameters_of(spec), summed(self._expected), self.pseudocount)
        if numeric := family.numeric:
            posteriors = np.concatenate([each.posteriors for each in self._expected])
            new["emissions"] = self.reestimated(numeric, posteriors)
        return spec.replace(**new)

    def reestimated(self, family: Emissions, posteriors: Floats) -> Emissions:
        return twins.updated_family(family, self.numbers, self.batch.bounds, posteriors, self.pseudocount)

    @cached_property
    def before_last_step(self) -> "Judge":
        judge = Judge(self.spec, self.batch, 1, self.pseudocount, self.varying)
        for _ in range(self.n_steps - 1):
            judge = Judge(judge._stepped(), self.batch, 1, self.pseudocount)
        return judge

    @cached_property
    def trained(self) -> Parameters | None:
        """The parameters after `n_steps` of Baum-Welch; None if a sequence is impossible."""
        try:
            return parameters_of(self.before_last_step._stepped())
        except reference.ImpossibleSequence:
            return None

    @cached_property
    def counts(self) -> Parameters:
        """The expected counts of the last step, and each state's visits."""
        last = self.before_last_step
        parts = summed(last._expected)
        if family := as_symbols(last.spec.emissions):
            pairs = zip(last.sequences, last._expected, strict=True)
            emitted = [reference.symbol_counts(family.probabilities, x, each.posteriors) for x, each in pairs]
            parts["emissions"] = np.sum(emitted, 0)
        return parts

    @cached_property
    def degree(self) -> int:
        """The most edges into or out of a state."""
        if self.varying or self.spec.transition_model.n_hubs:
            return self.spec.n_states
        return max(np.bincount(states, minlength=1).max() for states in self.spec.edges[:2])

    @cached_property
    def headroom(self) -> float:
        """How far above zero a log probability could climb: densities and unnormalised rows can exceed 1."""
        if self.varying:
            rows = 0.0
            for chain in self.varying:
                steps = np.logaddexp.reduce(chain.log_transitions, -1).max(-1, initial=0).sum()
                rows += float(chain.log_start.max(initial=0) + steps + chain.log_ends.max(initial=0))
        else:
            rows = self.length * max(0.0, float(log(self.spec.row_totals.max())))
        if symbols := as_symbols(self.spec.emissions):
            return rows + self.length * max(0.0, float(log(symbols.probabilities.max())))
        return rows + float(self.log_emissions.max(1).clip(0).sum())
