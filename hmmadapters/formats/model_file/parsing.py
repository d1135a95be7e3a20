"""From a model file's contents to a model: directly, or through the builder if it needs compiling."""

from typing import Any

import msgspec
import numpy as np

from ...core.alphabets import Alphabet
from ...core.arrays import Floats
from ...core.edges import Edges
from ...core.errors import InputError, InvalidModel, located
from ...core.limits import MAX_ORDER
from ...core.probabilities import rounded_total
from ...emissions.entries import Description, from_entries
from ...emissions.symbols import SymbolEmissions
from ...graph.builder import ModelBuilder
from ...graph.emissions import Parametrised
from ...graph.structure import BEGIN, END
from ...spec.model import ModelSpec
from ...transitions.forms import FORMS
from .schema import DURATIONS, EmpiricalEntry, Model, State, named_alphabet, separator, spelled_words


def as_spec(model: Model) -> ModelSpec:
    spec = _unnamed(_unrounded(model))
    return spec if model.features is None else spec.replace(emissions=spec.emissions.with_feature_names(model.features))


def _family(model: Model) -> Description:
    description = dict(model.family) if isinstance(model.family, dict) else {"name": model.family}
    return description if model.min_variance is None else {**description, "min_variance": model.min_variance}


def _unnamed(model: Model) -> ModelSpec:
    if not (states := model.states):
        raise InvalidModel("the model has no states")
    if model.min_variance is not None and "gaussian" not in str(model.family):
        raise InvalidModel("min_variance goes with a Gaussian family")
    if model.family is not None and model.alphabet is not None:
        raise InvalidModel(f"{model.family} emissions are numbers, and have no alphabet")
    for state in states:
        if state.silent == (state.emissions is not None):
            raise InvalidModel(f'{state.name!r} needs either "emissions" or "silent": true')
        for key in ("start", "transitions"):
            if getattr(model, key) is not None and getattr(state, key) not in (None, {}):
                raise InvalidModel(f'the model has its own "{key}", so {state.name!r} cannot')
    alphabet = named_alphabet(model.alphabet)
    own = [state for state in states if isinstance(state.emissions, list | dict)]
    emitted = {state.name: state.emissions if model.family else _table(state, alphabet) for state in own}
    needs_compiling = any(state.silent or state.mirrored or state.duration or state.ties for state in states)
    shapes = {getattr(each, "shape", None) for each in emitted.values()}
    if needs_compiling or model.empty is not None or (not model.family and (len(shapes) > 1 or None in shapes)):
        return _compiled(model, alphabet, emitted).replace(frozen=model.frozen)
    ties, names = _ties(states), [state.name for state in states]
    entries = [emitted[names[first]] for first in ties]
    return ModelSpec(
        _form(model.start) if model.start else [state.start or 0.0 for state in states],
        _edges(states) if model.transitions is None else _form(model.transitions),
        SymbolEmissions(entries, alphabet, ties)  # type: ignore[arg-type]
        if model.family is None
        else from_entries(_family(model), entries, names, ties),
        None if all(state.end is None for state in states) else [state.end or 0.0 for state in states],
        state_names=names,
        labels=[state.label or state.part_of or state.name for state in states],
        part_of=[state.part_of or state.name for state in states],
        frozen=model.frozen,
        check_sums=model.normalised,
    )


def _compiled(model: Model, alphabet: Alphabet | None, emitted: dict[str, Any]) -> ModelSpec:
    if not model.normalised or model.start or model.transitions or any(state.part_of for state in model.states):
        raise InvalidModel('"normalised", "part_of" and a "form" go with plain states of one order only')
    builder = ModelBuilder(alphabet, drop_tiny_routes=model.drop_tiny_routes)
    for state in model.states:
        name, emit, duration = state.name, emitted.get(state.name), state.duration
        if model.family and emit is not None:
            emit = Parametrised(_family(model), emit)
        if not isinstance(duration, str | None):
            with located(f"the duration of {name!r}"):
                duration = DURATIONS[type(duration)](*msgspec.structs.astuple(duration))
        if state.silent and (duration or state.mirrored):
            raise InvalidModel(f"{name!r} is silent, so it can have no duration and cannot be mirrored")
        if state.silent:
            builder.silent(name)
        else:
            like = state.emissions if isinstance(state.emissions, str) else None
            builder.state(name, emit, like=like, label=state.label, duration=duration, mirrored=state.mirrored)
        edges: list[Any] = [(name, target, target, probability) for target, probability in state.transitions.items()]
        edges += [
            each for each in ((BEGIN, name, BEGIN, state.start), (name, END, END, state.end)) if each[3] is not None
        ]
        if unknown := state.ties.keys() - {edge[2] for edge in edges}:
            raise InvalidModel(f"{name!r} has a tie for {min(unknown)!r}, but no such edge")
        for source, target, key, probability in edges:
            builder.edge(source, target, probability, tie=state.ties.get(key))
    if model.empty is not None:
        builder.edge(BEGIN, END, model.empty)
    return builder.spec()


def _form(entry: str | dict[str, Any]) -> Any:
    """Only a form that is ours, or that the program has already defined, can be named."""
    if isinstance(entry, str):
        return entry
    settings = dict(entry)
    if not isinstance(name := settings.pop("form", None), str) or name not in FORMS:
        raise InvalidModel(f'the "form" of transitions is one of {sorted(FORMS)}, not {name!r:.60}')
    try:
        return FORMS[name].from_settings(**settings)
    except InputError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InvalidModel(f"the settings of the form {name!r} are damaged or incomplete: {error}") from None


def _ties(states: list[State]) -> list[int]:
    ties: list[int] = []
    earlier: dict[str, int] = {}
    for index, state in enumerate(states):
        if isinstance(state.emissions, str) and state.emissions not in earlier:
            raise InvalidModel(f"{state.name!r} has the emissions of {state.emissions!r}, which is no earlier state")
        ties.append(earlier[state.emissions] if isinstance(state.emissions, str) else index)
        earlier[state.name] = ties[-1]
    return ties


def _edges(states: list[State]) -> Edges:
    indices, edges = {state.name: index for index, state in enumerate(states)}, []
    for source, state in enumerate(states):
        for target, probability in state.transitions.items():
            if target not in indices:
                hint = '; give its "end" beside its "transitions"' if target == END else ""
                raise InvalidModel(f"{state.name!r} has a transition to {target!r}, which is not a state{hint}")
            edges.append((source, indices[target], probability))
    return Edges(*np.reshape(edges, (-1, 3)).T)


def _table(state: State, alphabet: Alphabet | None) -> Floats | dict[str, Any]:
    """An array by context or, for the builder to read, symbols or words with their probabilities."""
    if not isinstance(state.emissions, dict):
        return np.array(state.emissions)
    if (
        alphabet is not None
        and state.emissions
        and all(isinstance(each, int | float) for each in state.emissions.values())
    ):
        return state.emissions
    try:
        rows = msgspec.convert(state.emissions, dict[str, list[float]])
    except msgspec.ValidationError:
        raise InvalidModel(
            f'the emissions of {state.name!r} are not rows of probabilities; for numbers, give the model a "family"'
        ) from None
    lengths = {len(row) for row in rows.values()}
    if len(lengths) != 1 or 0 in lengths or (alphabet and lengths != {len(alphabet)}):
        raise InvalidModel(f"the emissions of {state.name!r} need one probability for each symbol in each context")
    n_symbols, first = lengths.pop(), next(iter(rows))
    order = len(first.split()) if separator(alphabet) else len(first)
    if n_symbols > 1:
        order = round(np.log(len(rows)) / np.log(n_symbols)) or order
    if order > MAX_ORDER or n_symbols**order != len(rows):
        raise InvalidModel(
            f"{state.name!r} has emissions for {len(rows)} contexts, which is not all those of one length"
        )
    try:
        return np.reshape(
            [rows[context] for context in spelled_words(alphabet, n_symbols, order)], (n_symbols,) * (order + 1)
        )
    except KeyError as error:
        raise InvalidModel(f"{state.name!r} has no emissions after {error.args[0]!r}") from None


def _unrounded(model: Model) -> Model:
    """Scale, in place, each row that misses 1 by less than its rounding. Rows with ties are left, to stay tied."""
    if not model.normalised:
        return model
    if not any("begin" in state.ties for state in model.states):
        total = rounded_total([model.empty, *(state.start for state in model.states)])
        model.empty = model.empty and model.empty / total
        for state in model.states:
            state.start = state.start and state.start / total
    for state in model.states:
        if state.ties.keys() <= {"begin"} and (total := rounded_total([state.end, *state.transitions.values()])) != 1:
            state.end = state.end and state.end / total
            state.transitions = {target: value / total for target, value in state.transitions.items()}
        if isinstance(state.duration, EmpiricalEntry):
            state.duration.probabilities = _scaled(state.duration.probabilities)
        if model.family is None:
            state.emissions = _scaled(state.emissions)
        elif isinstance(state.emissions, dict) and "weights" in state.emissions:
            state.emissions["weights"] = _scaled(state.emissions["weights"])
    return model


def _scaled(row: Any) -> Any:
    """A list or a dict of numbers, or a dict of such lists. Anything else is left to be refused later."""
    if isinstance(row, list) and all(isinstance(value, float) for value in row) and (total := rounded_total(row)) != 1:
        return [value / total for value in row]
    if not isinstance(row, dict):
        return row
    if all(isinstance(value, float) for value in row.values()):
        return dict(zip(row, _scaled(list(row.values())), strict=True))
    return {context: _scaled(values) for context, values in row.items()}
