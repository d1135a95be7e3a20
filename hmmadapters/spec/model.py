"""The one description of a model that every adapter produces and every algorithm reads."""

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence, Sized
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.alphabets import Alphabet
from ..core.arrays import Floats, log
from ..core.edges import Edges
from ..core.errors import InvalidModel, UnsupportedModel
from ..core.labelled import in_order, names_in
from ..core.limits import MAX_STATES, check_array_size
from ..core.probabilities import as_floats, check_totals, check_weights
from ..display.notebook import model_html
from ..emissions.arguments import in_state_order
from ..emissions.base import Emissions
from ..emissions.foreign import GivenLogEmissions
from ..emissions.symbols import SymbolEmissions
from ..transitions.base import LogWeights, Transitions
from ..transitions.fixed import Fixed
from .named_states import NamedStates
from .state_graph import SourceGraph

STATIONARY = "stationary"
PARTS = frozenset({"start", "transitions", "ends", "emissions"})


class ModelSpec:
    """A hidden Markov model as plain arrays of probabilities. It needs no torch, and does not change once made.

    The labels of pandas objects are honoured: an index names the states, and the emissions' columns the symbols.

    Args:
        start: P(first state), for K states; "stationary"; or a `Logit`.
        transitions: a K x K matrix whose rows are the source states, `Edges`, or another form of `Transitions`.
        emissions: a (K, symbols) matrix, with one more axis for each symbol of context, or an `Emissions`
            family. With None, each sequence is itself a (positions, K) matrix of log emissions.
        ends: P(the sequence ends | state). Each then sums to 1 with its row. With None there is no end state.
        alphabet: the letters of a matrix of emissions. Without one, sequences are integers.
        state_names: by default "0", "1", ...
        labels: a name for each state's group, in which segments are reported. By default, the state names.
        part_of: for each state, the name of the drawn state that it helps to make, such as a codon. Results are
            reported in those. By default each state stands for itself.
        drawing: the `graph.StateGraph` that these parameters were compiled from, which is what training changes.
        frozen: which of "start", "transitions", "ends" and "emissions" training leaves alone.
        check_sums: with False, any finite weights that are not negative are accepted.
        exact_logs: for a model that holds logs, if some are too small for a float64 probability (below -708).

    Raises:
        InvalidModel: naming the state and the cause.
    """

    def __init__(
        self,
        start: ArrayLike | Transitions,
        transitions: ArrayLike | Edges | Transitions,
        emissions: ArrayLike | Emissions | None = None,
        ends: ArrayLike | None = None,
        *,
        alphabet: Alphabet | Iterable[str] | None = None,
        state_names: Sequence[str] | None = None,
        labels: Sequence[str] | None = None,
        part_of: Sequence[str] | None = None,
        drawing: "SourceGraph[ModelSpec] | None" = None,
        frozen: Iterable[str] = (),
        check_sums: bool = True,
        exact_logs: LogWeights | None = None,
    ) -> None:
        if isinstance(start, Sized) and getattr(start, "ndim", None) != 0 and len(start) > MAX_STATES:
            raise InvalidModel(f"there are {len(start):,} states; the limit is {MAX_STATES:,}")
        if any(hasattr(each, "to_numpy") for each in (start, transitions, emissions, ends, labels, part_of)):
            found = names_in([start, transitions, ends, emissions], "index") or names_in([transitions], "columns")
            state_names = (
                (getattr(transitions, "state_labels", None) or found) if state_names is None else tuple(state_names)
            )
            parts = {"start": start, "transitions": transitions, "ends": ends, "labels": labels, "part_of": part_of}
            start, transitions, ends, labels, part_of = (
                in_order(parts[key], "index", state_names, key) for key in parts
            )
            transitions = in_order(transitions, "columns", state_names, "transitions")
        of_forms = [names for each in (start, transitions) if (names := getattr(each, "state_labels", None))]
        if state_names is None:
            state_names = of_forms[0] if of_forms else getattr(emissions, "state_labels", None)
        self.start_model = start if isinstance(start, str | Transitions) else None  # if it is more than K numbers
        if isinstance(start, str | Transitions):
            start = _typical_start(start, transitions)
        self.start = as_floats(start, "start")
        if self.start.ndim != 1 or not self.start.size:
            raise InvalidModel(f"start has shape {self.start.shape}; it needs one probability for each state")
        self.n_states = len(self.start)
        self.state_names = self._names(
            "state_names", map(str, range(self.n_states)) if state_names is None else state_names
        )
        if other := [names for names in of_forms if names != self.state_names and {*names} & {*self.state_names}]:
            raise InvalidModel(f"the transitions' states are in the order {other[0]}, not {self.state_names}")
        if len(set(self.state_names)) < self.n_states:
            raise InvalidModel(f"two states are named {Counter(self.state_names).most_common(1)[0][0]!r}")
        self.labels = self.state_names if labels is None else self._names("labels", labels)
        self.part_of = self.state_names if part_of is None else self._names("part_of", part_of)
        self.named = NamedStates.of(self.state_names, self.labels, self.part_of)
        self.drawing = drawing and drawing.named(self.named.names, self.named.labels)
        form = transitions if isinstance(transitions, Transitions) else Fixed.of(transitions, self.state_names)
        if form.n_states != self.n_states:
            raise InvalidModel(f"there are transitions for {form.n_states} states, but the model has {self.n_states}")
        if form.is_start:
            raise InvalidModel("a Logit of transitions needs a matrix of probabilities, and not one row")
        if ends is not None and (self.start_model is not None or not form.allows_ends):
            raise UnsupportedModel("an end state needs a plain start and fixed transitions; use an absorbing state")
        self.transition_model = form
        self.ends = None if ends is None else self._shaped("ends", ends, (self.n_states,))
        self.emissions = self._emissions(emissions, alphabet)
        self.frozen = frozenset([frozen] if isinstance(frozen, str) else frozen)
        if not self.frozen <= PARTS:
            raise InvalidModel(f"cannot freeze {sorted(self.frozen - PARTS)}; the parts are {sorted(PARTS)}")
        self._check_values(check_sums)
        self.exact_logs = exact_logs

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self) or name in ("transitions", "edges"):
            raise AttributeError(f"a ModelSpec does not change; use spec.replace({name}=...) for a new one")
        super().__setattr__(name, value)

    @property
    def alphabet(self) -> Alphabet | None:
        return self.emissions.alphabet

    @property
    def edges(self) -> Edges:
        """One for each pair of states that a step can join. Any hubs are multiplied out for this."""
        return self.transition_model.edges

    @property
    def is_plain(self) -> bool:
        """Whether the chain is nothing but its start, edges and ends, as in other libraries."""
        return self.transition_model.is_fixed and not isinstance(self.start_model, Transitions)

    @property
    def stores_pairs(self) -> bool:
        """Whether it is plain, and has no hubs to multiply out."""
        return self.is_plain and not self.transition_model.n_hubs

    @property
    def chain_columns(self) -> tuple[str, ...]:
        """The columns of a table that the start and the transitions read."""
        return tuple(dict.fromkeys(getattr(self.start_model, "columns", ()) + self.transition_model.columns))

    @property
    def covariate_columns(self) -> tuple[str, ...]:
        """Those, and the emissions' covariates: all that the model reads and does not emit."""
        return tuple(dict.fromkeys(self.chain_columns + self.emissions.covariates))

    @cached_property
    def transitions(self) -> Any:
        """The K x K matrix or, if there is no one matrix, the form that was given."""
        if not self.transition_model.is_fixed:
            return self.transition_model
        check_array_size(self.n_states**2, "unlike `edges`, the matrix of transitions")
        return as_floats(self.edges.as_matrix(self.n_states), "transitions")

    @cached_property
    def stored_logs(self) -> LogWeights:
        """What inference runs on. Its edges are the stored ones."""
        if self.exact_logs is not None:
            return self.exact_logs
        form, log_ends = self.transition_model, np.zeros(self.n_states) if self.ends is None else log(self.ends)
        return LogWeights(log(self.start), log(form.stored_edges.probabilities if form.is_fixed else []), log_ends)

    @cached_property
    def logs(self) -> LogWeights:
        """Of the start, the `edges` and the ends."""
        form = self.transition_model
        return self.stored_logs._replace(edges=form.log_edges) if form.n_hubs else self.stored_logs

    def without_hubs(self) -> "ModelSpec":
        """The same model, with an edge stored for each pair of states."""
        if not self.transition_model.n_hubs:
            return self
        logs = self.logs if self.logs.underflow() else None
        return self.replace(transitions=Fixed(self.n_states, self.edges), drawing=self.drawing, exact_logs=logs)

    def require_plain(self, holder: str) -> None:
        """Refuse to hand the model to something that would ignore its covariates."""
        if not self.is_plain:
            raise UnsupportedModel(f"{holder} has one start and one matrix of transitions, but in this model they vary")

    def require_free_start(self, holder: str) -> None:
        """Refuse to hand the model to something that would train its start apart from its transitions."""
        if self.start_model is not None:
            raise UnsupportedModel(f"{holder} has no stationary start; give model.replace(start=model.start)")

    def require_probabilities(self, holder: str) -> None:
        """Refuse to hand the model to something that would round a possible step to an impossible one."""
        if self.exact_logs is not None:
            least = min(part[part > -np.inf].min(initial=0.0) for part in self.exact_logs)
            raise UnsupportedModel(f"{holder} holds probabilities, and a log weight of {least:g} is too small for one")

    @property
    def row_totals(self) -> Floats:
        """The sum of each state's transitions, without its end."""
        return self.transition_model.row_totals

    @property
    def drawn_names(self) -> tuple[str, ...]:
        """The states as the user named them, which paths and posteriors index."""
        return self.named.names

    def drawn_columns(self, table: Floats) -> Floats:
        """Values with the compiled states on their last axis, summed for each of `drawn_names`."""
        return self.named.columns(table)

    def replace(self, **changes: Any) -> "ModelSpec":
        """A copy with some constructor arguments changed. Sums are checked only with `check_sums=True`.

        A drawing is kept through new names, and new emissions that its states could have. Other parameters are no
        longer those of a drawing, so the copy has none; that is warned of unless `drawing=None` is given.
        """
        kept = {name: getattr(self, name) for name in ("start", "emissions", "ends", "state_names", "frozen")}
        kept["start"] = self.start_model or self.start
        kept["part_of"] = None if self.part_of == self.state_names else self.part_of
        labels = None if self.labels == self.state_names else self.labels
        emissions = changes.get("emissions", self.emissions)
        if "alphabet" in changes and isinstance(emissions, Emissions) and emissions.emits_symbols:
            alphabet = changes.pop("alphabet")
            alphabet = None if alphabet is None else Alphabet.of(alphabet)
            changes["emissions"] = emissions.with_alphabet(alphabet)
        elif emissions is not None and not isinstance(emissions, Emissions):
            changes.setdefault("alphabet", self.alphabet)
        if self.exact_logs is not None and "exact_logs" not in changes:
            kept["exact_logs"] = self._exact_logs_for(self.replace(**{**changes, "drawing": None}, exact_logs=None))
        arguments = {**kept, "labels": labels, "transitions": self.transition_model, "check_sums": False, **changes}
        if self.drawing is None or "drawing" in changes:
            return ModelSpec(**arguments)
        copy = ModelSpec(**arguments)
        is_same_chain = not changes.keys() & {"start", "transitions", "ends"}
        is_kept = is_same_chain and np.array_equal(copy.named.of_state, self.named.of_state)
        if is_kept and (copy.emissions is self.emissions or self.drawing.admits(copy.emissions, self.emissions)):
            return ModelSpec(**{**arguments, "drawing": self.drawing})
        if changes.get("part_of", ()) is not None:  # which asks for the compiled states
            warnings.warn(
                "these changes do not fit the builder's graph, so the copy has only its compiled states: training "
                "will not keep silent states, durations, words or tied edges. Pass drawing=None if that is meant",
                stacklevel=2,
            )
        return copy

    def with_parameters(self, **changes: Any) -> "ModelSpec":
        """The unchecked copy that a step of training makes: a new start, ends, form of transitions or emissions."""
        if self.start_model is not None or self.drawing is not None or self.exact_logs is not None:
            return self.replace(**changes)
        copy = object.__new__(ModelSpec)
        values = vars(copy)
        values.update(vars(self), **changes)
        values["transition_model"] = changes.get("transitions", self.transition_model)
        for cached in ("transitions", "stored_logs", "logs"):
            values.pop(cached, None)
        for array in (copy.start, copy.ends):
            if array is not None:
                array.flags.writeable = False
        return copy

    def _exact_logs_for(self, copy: "ModelSpec") -> LogWeights | None:
        """Each part that the copy has not changed keeps its logs."""
        is_same = (
            np.array_equal(copy.start, self.start),
            all(map(np.array_equal, copy.edges, self.edges)),
            copy.ends is not None and self.ends is not None and np.array_equal(copy.ends, self.ends),
        )
        logs = LogWeights(*(old if same else new for same, old, new in zip(is_same, self.logs, copy.logs, strict=True)))
        return logs if logs.underflow() else None

    def __repr__(self) -> str:
        n_drawn = len(self.drawn_names)
        names = ", ".join(self.drawn_names[:8]) + (", ..." if n_drawn > 8 else "")
        parts = "" if self.named.is_identity else f" in {self.n_states} parts,"
        form = "" if self.transition_model.is_fixed else "transitions "
        return f"<ModelSpec of {n_drawn} states ({names}){parts} and {form}{self.transition_model.describe()}>"

    def _repr_html_(self) -> str:
        return model_html(self)

    def _names(self, what: str, names: Iterable[str]) -> tuple[str, ...]:
        names = tuple(names)
        if len(names) != self.n_states or not all(isinstance(name, str) and name for name in names):
            raise InvalidModel(f"{what} must be {self.n_states} non-empty strings, one for each state")
        return names

    def _shaped(self, what: str, values: ArrayLike, shape: tuple[int, ...]) -> Floats:
        array = as_floats(values, what)
        if array.shape != shape:
            raise InvalidModel(f"{what} have shape {array.shape}, but {self.n_states} states need {shape}")
        return array

    def _emissions(self, emissions: ArrayLike | Emissions | None, alphabet: Any) -> Emissions:
        if emissions is not None and not isinstance(emissions, Emissions):
            emissions = SymbolEmissions(emissions, None if alphabet is None else Alphabet.of(alphabet))
        elif alphabet is not None:
            raise InvalidModel("an alphabet goes with a matrix of emissions")
        family = emissions or GivenLogEmissions(self.n_states)
        if family.n_states != self.n_states:
            raise InvalidModel(f"there are emissions for {family.n_states} states, but the model has {self.n_states}")
        return in_state_order(family, self.state_names)

    def _check_values(self, check_sums: bool) -> None:
        names = self.state_names
        check_weights(self.start, lambda state: f"the start probability of {names[state]!r}")
        if self.ends is not None:
            check_weights(self.ends, lambda state: f"the end probability of {names[state]!r}")
        if check_sums:
            check_totals(self.start.sum(keepdims=True), lambda _: "the start probabilities")
        self.transition_model.check(names, self.ends, check_sums)
        self.emissions.check(names, check_sums)


def _typical_start(start: str | Transitions, transitions: Any) -> Floats:
    if isinstance(start, Transitions):
        if not start.is_start:
            raise InvalidModel("a start that depends on covariates is a Logit of one probability for each state")
        return start.edges.as_matrix(start.n_states)[0]
    if start != STATIONARY:
        raise InvalidModel(f"start is a probability for each state, {STATIONARY!r} or a Logit, not {start!r}")
    if not isinstance(transitions, Transitions):
        is_edges = isinstance(transitions, Edges)
        n_states = (
            int(np.max(transitions[:2])) + 1 if is_edges else len(np.atleast_1d(as_floats(transitions, "transitions")))
        )
        transitions = Fixed.of(transitions, list(map(str, range(n_states))))
        transitions.check(list(map(str, range(n_states))), None, check_sums=False)
    return transitions.stationary()
