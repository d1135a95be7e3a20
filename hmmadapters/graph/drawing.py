"""A drawn graph that knows its compiled model, and how to train through it."""

import copy
from collections.abc import Mapping, Sequence, Set
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..core.alphabets import Alphabet
from ..core.arrays import Floats
from ..core.errors import InvalidModel
from ..emissions.base import Emissions
from ..emissions.symbols import as_symbols
from ..spec.model import ModelSpec
from .checks import check_graph
from .compiling import BestRoutes, Compiler
from .expansion import all_stages, expand
from .states import BEGIN, END, Arrows, State
from .tables import Tables
from .tying import Tying


class Edge(NamedTuple):
    source: str
    target: str
    probability: float
    tie: int | None


class Drawing:
    """States, and `arrows` between their indices. The index `len(states)` is the begin and the end.

    It holds the drawn transitions and durations, and never changes. The compiled model holds the emissions.
    """

    def __init__(self, states: Sequence[State], arrows: Arrows) -> None:
        check_graph(states, arrows)
        self.states, self.arrows = tuple(states), arrows
        self._expansion = expand(states, arrows, all_stages(states, lambda duration: duration.stages()))
        self._compiler = Compiler(states, self._expansion)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Drawing":
        return self

    @property
    def edges(self) -> list[Edge]:
        """The arrows, by name."""
        names = [state.name for state in self.states]
        as_source, as_target = [*names, BEGIN], [*names, END]
        return [
            Edge(as_source[source], as_target[target], probability, None if tie < 0 else tie)
            for source, target, probability, tie in zip(*(each.tolist() for each in self.arrows), strict=True)
        ]

    @property
    def probabilities(self) -> Floats:
        """Those of the arrows, and then those inside the states."""
        return self._expansion.arrows.probabilities

    def named(self, names: Sequence[str], labels: Sequence[str]) -> "Drawing":
        """With these names and labels for the states that emit."""
        emitting = [index for index, state in enumerate(self.states) if state.length]
        states = list(self.states)
        for index, name, label in zip(emitting, names, labels, strict=True):
            if states[index][:2] != (name, label):
                states[index] = states[index]._replace(name=name, label=label)
        if tuple(states) == self.states:
            return self
        if taken := {BEGIN, END, *(state.name for state in states if not state.length)}.intersection(names):
            raise InvalidModel(f"two states are named {min(taken)!r}")
        twin = copy.copy(self)
        twin.states = tuple(states)
        twin._compiler = Compiler(states, self._expansion, self._compiler.routes)
        return twin

    @cached_property
    def tables(self) -> Tables:
        return Tables(self.states, self._expansion.owners, self._expansion.offsets)

    def check_no_underflow(self) -> None:
        self._compiler.check_no_underflow(self.probabilities)

    def compiled(self, emissions: dict[int, Floats] | Emissions, alphabet: Alphabet | None = None) -> ModelSpec:
        """From the symbol tables of the states that are the first to have them, or a family for all that emit."""
        expansion, values = self._expansion, self._compiler.routes.total(self.probabilities)
        if isinstance(emissions, dict):
            family: Emissions = self.tables.compiled(emissions, alphabet)
        else:
            family = emissions.taken(np.unique(expansion.owners, return_inverse=True)[1].tolist())
        is_plain = (self.arrows.ties < 0).all() and all(
            (state.length, state.order, state.is_mirrored, state.duration) == (1, self.states[0].order, False, None)
            for state in self.states
        )
        return self._compiler.spec(values, family, None if is_plain else self)

    def best_routes(self, emissions: Emissions, reach: int) -> BestRoutes:
        """For the emissions of the compiled model. A larger `reach` scores longer visits exactly."""
        compiler, alike = self._compiler, np.arange(emissions.n_states)
        stages = all_stages(self.states, lambda duration: duration.single_route_stages(reach))
        expansion = self._expansion
        if any(each.ends_in_bound for each in stages.values()):
            expansion = expand(self.states, self.arrows, stages)
            compiler = Compiler(self.states, expansion)
            alike = self._expansion.owners.searchsorted(expansion.owners) + expansion.offsets
            emissions = emissions.taken(alike.tolist())
        values = compiler.routes.best(expansion.arrows.probabilities)
        return BestRoutes(compiler.spec(values, emissions, None), alike, expansion.is_bound)

    def describes(self, spec: ModelSpec, tolerance: float) -> bool:
        """Whether the spec's start, transitions and ends are still these, to a relative tolerance."""
        expected = self._compiler.routes.total(self.probabilities)
        n_emitting = sum(state.length > 0 for state in self.states)
        if spec.n_states != len(self._expansion.owners) or len(spec.named.names) != n_emitting:
            return False
        given = spec.start, spec.edges.probabilities, np.zeros(spec.n_states) if spec.ends is None else spec.ends
        found, is_possible = (
            self._compiler.by_pair(spec, *given),
            self._compiler.routes.sources + self._compiler.routes.targets < 2 * spec.n_states,
        )
        return np.count_nonzero(found) == sum(map(np.count_nonzero, given)) and np.allclose(
            found, expected * is_possible, rtol=tolerance, atol=np.finfo(float).tiny
        )

    def holds(self, emissions: Any) -> bool:
        """Whether compiled emissions are still those of drawn states: an optimiser can part what was one parameter."""
        try:
            emissions.check(self._compiler.names, check_sums=True)
        except InvalidModel:
            return False
        if not emissions.emits_symbols:
            return True
        again = self.tables.compiled(self.tables.read(emissions), emissions.alphabet)
        return np.allclose(again.probabilities, emissions.probabilities, rtol=1e-6, atol=1e-300)

    def admits(self, new: Any, old: Any) -> bool:
        """Whether other compiled emissions can take the place of the `old` ones."""
        shapes = [(each.order, getattr(each, "n_symbols", None)) for each in (new, old)]
        ties = [getattr(each.numeric or each, "ties", ()) for each in (new, old)]
        return shapes[0] == shapes[1] and ties[0] == ties[1] and self.holds(new)

    def reestimated(
        self, spec: ModelSpec, start: Floats, edges: Floats, ends: Floats, tally: Any, pseudocounts: Mapping[str, float]
    ) -> ModelSpec:
        """The M step, from the counts of the compiled `spec`. With no `tally`, its emissions are kept."""
        counts = self._compiler.routes.arrow_counts(
            self.probabilities, self._compiler.by_pair(spec, start, edges, ends)
        )
        drawing = self.with_probabilities(self._tying(spec.frozen).most_likely(counts, self._by_part(pseudocounts)))
        family = spec.emissions
        if tally is not None and "emissions" not in spec.frozen:
            if symbols := as_symbols(family):
                pooled = symbols.pooled_counts(tally, 0.0)
                family = symbols.updated(self.tables.pooled_counts(symbols, pooled, pseudocounts["emissions"]))
            else:
                family = family.reestimated(tally, pseudocounts["emissions"])
        return drawing.applied_to(spec, family)

    def applied_to(self, spec: ModelSpec, emissions: Emissions) -> ModelSpec:
        """A model compiled from a drawing of this shape, with these probabilities. Its edges keep their order."""
        values, slots = np.append(self._compiler.routes.total(self.probabilities), 0.0), self._compiler.slots(spec)
        start, edges, ends = (values[each] for each in slots)
        chain = {"start": start, "transitions": spec.edges._replace(probabilities=edges)}
        return spec.replace(**chain, ends=None if spec.ends is None else ends, emissions=emissions, drawing=self)

    def with_probabilities(self, probabilities: Floats) -> "Drawing":
        twin, expansion = copy.copy(self), self._expansion
        states = list(self.states)
        for index, arrows in expansion.stage_arrows.items():
            duration = states[index].duration.with_stages(probabilities[arrows].reshape(-1, 2))  # type: ignore[union-attr]
            states[index] = states[index]._replace(duration=duration)
        twin.states, twin.arrows = (
            tuple(states),
            self.arrows._replace(probabilities=probabilities[: len(self.arrows.ties)]),
        )
        twin._expansion = expansion._replace(arrows=expansion.arrows._replace(probabilities=probabilities))
        return twin

    def log_prior(self, spec: ModelSpec, pseudocounts: Mapping[str, float]) -> float:
        """The sum of pseudocount * log(probability), over what `reestimated` changes apart from numeric emissions."""
        total = self._tying(spec.frozen).log_prior(self._by_part(pseudocounts))
        if (symbols := as_symbols(spec.emissions)) and "emissions" not in spec.frozen:
            total += pseudocounts["emissions"] * self.tables.log_prior(symbols)
        return total

    def n_parameters(self, spec: ModelSpec) -> int:
        """The free ones, apart from those of numeric emissions."""
        total = self._tying(spec.frozen).n_parameters()
        if (symbols := as_symbols(spec.emissions)) and "emissions" not in spec.frozen:
            total += self.tables.n_parameters(symbols)
        return total

    def _by_part(self, values: Mapping[str, Any]) -> Any:
        (sources, targets, _, _), boundary = self._expansion.arrows, len(self._expansion.owners)
        return np.select(
            [sources == boundary, targets == boundary], [values["start"], values["ends"]], values["transitions"]
        )

    def _tying(self, frozen: Set[str]) -> Tying:
        parts = {part: part in frozen for part in ("start", "transitions")}
        return Tying(self._expansion.arrows, self._by_part({**parts, "ends": bool(frozen & {"ends", "transitions"})}))
