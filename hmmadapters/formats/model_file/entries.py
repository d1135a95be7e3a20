"""A model as a header and a list of states, as its author named them."""

import dataclasses
from typing import Any

import msgspec
import numpy as np

from ...core.alphabets import Alphabet
from ...core.arrays import Floats
from ...core.errors import InvalidModel, UnsupportedModel
from ...emissions.base import Emissions
from ...emissions.entries import description_of, entries_of
from ...graph.durations import Duration
from ...graph.state_graph import StateGraph
from ...graph.structure import BEGIN, END
from ...spec.model import ModelSpec
from ...transitions.base import Transitions
from .schema import DURATIONS, FORMAT, spelled_words

_VERSION_1_KEYS = {"name", "label", "start", "end", "transitions", "emissions"}
_VERSION_1_FAMILIES = ("gaussian", "gaussian mixture", "poisson", "bernoulli")


def as_entries(spec: ModelSpec) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The version is the oldest that can hold the model."""
    family = spec.emissions.numeric or spec.emissions
    if family.numeric is None and not family.emits_symbols:
        raise UnsupportedModel(
            "model files hold emissions of one family, and not another library's distributions or a mix of kinds; "
            "use pickle or torch.save for this model"
        )
    family.check(spec.state_names, check_sums=False)
    graph = spec.drawing if isinstance(spec.drawing, StateGraph) and spec.drawing.holds(family) else None
    header, states = _of_graph(graph, spec, family) if graph else _plain(spec, family)
    if family.alphabet is not None:
        header["alphabet"] = family.alphabet.name or family.alphabet.symbols
    if family.feature_names is not None:
        header["features"] = family.feature_names
    if spec.frozen:
        header["frozen"] = sorted(spec.frozen)
    states = [{key: value for key, value in state.items() if value is not None} for state in states]
    version = 2 if graph or any(state.keys() - _VERSION_1_KEYS for state in states) else 1
    if header.keys() & {"features", "start", "transitions"} or header.get("family") not in (None, *_VERSION_1_FAMILIES):
        version = 3
    return {"format": FORMAT, "version": version, **header}, states


def _numeric(family: Emissions) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """What goes in the header, and each state's emissions."""
    description = description_of(family)
    floor = {"min_variance": description.pop("min_variance")} if "min_variance" in description else {}
    return {"family": description if len(description) > 1 else family.name, **floor}, entries_of(family)


def _plain(spec: ModelSpec, family: Any) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    names, form = spec.state_names, spec.transition_model
    if family.numeric is None:
        header, emissions = (
            dict[str, Any](),
            {at: _by_context(family.probabilities[at], family.alphabet) for at in set(family.ties)},
        )
    else:
        header, emissions = _numeric(family)  # type: ignore[assignment]
    try:
        spec.replace(emissions=family, drawing=None, check_sums=True)
    except InvalidModel:
        header["normalised"] = False
    states = [
        {
            "name": name,
            "part_of": None if spec.part_of[index] == name else spec.part_of[index],
            "label": None if spec.labels[index] == spec.part_of[index] else spec.labels[index],
            "start": None if spec.start_model else spec.start[index],
            "end": None if spec.ends is None else spec.ends[index],
            "transitions": {} if form.is_fixed else None,
            "emissions": emissions[index] if first == index else names[first],
        }
        for index, (name, first) in enumerate(zip(names, family.ties, strict=True))
    ]
    if spec.start_model is not None:
        header["start"] = spec.start_model if isinstance(spec.start_model, str) else _form(spec.start_model)
    if not form.is_fixed:
        return {**header, "transitions": _form(form)}, states
    for source, target, probability in zip(*(each.tolist() for each in spec.edges), strict=True):
        states[source]["transitions"][names[target]] = probability
    return header, states


def _form(form: Transitions) -> dict[str, Any]:
    settings = form.settings()
    return {"form": form.name, **settings}


def _of_graph(graph: StateGraph, spec: ModelSpec, family: Any) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    header = dict[str, Any]()
    if family.numeric is None:
        emissions = {
            at: (_by_word if graph.states[at].length > 1 else _by_context)(table, family.alphabet)
            for at, table in graph.tables.read(family).items()
        }
    else:
        header, by_node = _numeric(family)
        by_name = dict(zip(spec.part_of, by_node, strict=True))
        emissions = {at: by_name.get(state.name) for at, state in enumerate(graph.states)}
    try:
        graph.check_no_underflow()
    except InvalidModel:  # as training may leave it
        header["drop_tiny_routes"] = True
    states: dict[str, dict[str, Any]] = {}
    for index, state in enumerate(graph.states):
        label = None if state.label == state.name else state.label
        entry: dict[str, Any] = {"name": state.name, "label": label, "start": None, "end": None, "transitions": {}}
        states[state.name] = entry
        if not state.length:
            entry["silent"] = True
            continue
        entry["emissions"] = emissions[index] if state.emissions_of == index else graph.states[state.emissions_of].name
        entry["mirrored"] = state.is_mirrored or None
        if state.duration is not None:
            is_own = state.duration_of == index
            entry["duration"] = _duration(state.duration) if is_own else graph.states[state.duration_of].name
    for source, target, probability, tie in graph.edges:
        if (source, target) == (BEGIN, END):
            header["empty"] = probability
            if tie is not None:
                raise UnsupportedModel(f"a model file cannot tie the edge from {BEGIN!r} to {END!r}")
            continue
        entry, key = (states[target], BEGIN) if source == BEGIN else (states[source], target)
        if key in (BEGIN, END):
            entry["start" if key == BEGIN else "end"] = probability
        else:
            entry["transitions"][key] = probability
        if tie is not None:
            entry.setdefault("ties", {})[key] = f"tie {tie + 1}"
    return header, list(states.values())


def _duration(duration: Duration) -> Any:
    entry = next(entry for entry, kind in DURATIONS.items() if isinstance(duration, kind))
    return msgspec.to_builtins(entry(*dataclasses.astuple(duration)), enc_hook=np.generic.item)  # type: ignore[call-overload]


def _by_context(table: Floats, alphabet: Alphabet | None) -> Any:
    if table.ndim == 1:
        return table.tolist()
    return dict(zip(_keys(table, table.ndim - 1, alphabet), table.reshape(-1, len(table)).tolist(), strict=True))


def _by_word(table: Floats, alphabet: Alphabet | None) -> Any:
    if alphabet is None:
        raise UnsupportedModel("a model file spells words out, so states that emit them need an alphabet")
    pairs = zip(_keys(table, table.ndim, alphabet), table.ravel().tolist(), strict=True)
    return {word: probability for word, probability in pairs if probability}


def _keys(table: Floats, length: int, alphabet: Alphabet | None) -> list[str]:
    keys = spelled_words(alphabet, len(table), length)
    if len(set(keys)) < len(keys):
        raise UnsupportedModel("spaces in the alphabet's words make two contexts read alike; rename those words")
    return keys
