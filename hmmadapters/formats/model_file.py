"""Models as versioned JSON, written by state name. docs/model-files.md describes the format."""

import itertools
import json
from typing import Any

import msgspec
import numpy as np

from ..core.alphabets import BUILT_IN, Alphabet
from ..core.arrays import Floats
from ..core.edges import Edges
from ..core.emissions import Emissions
from ..core.errors import InvalidFile, InvalidModel, UnsupportedModel
from ..core.spec import ModelSpec
from ..core.symbols import SymbolEmissions
from .files import FilePath, reading, writing
from .json_file import load_json
from .numeric_emissions import Numbers, numeric_entries, numeric_family

FORMAT, VERSION = "hmmadapters-model", 1


class _Header(msgspec.Struct):
    format: str
    version: int


class _State(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    emissions: list[float] | dict[str, Numbers] | str  # a row; rows by context or parameters by name; a state to share
    transitions: dict[str, float] = {}
    start: float = 0.0
    end: float | None = None
    label: str | None = None


class _Model(_Header, forbid_unknown_fields=True):
    states: list[_State]
    alphabet: str | list[str] | None = None
    family: str | None = None
    min_variance: float | list[float] | None = None
    normalised: bool = True
    frozen: list[str] = []


def read_model(path: FilePath) -> ModelSpec:
    with reading(path) as file:
        document = load_json(file, "model file")
        try:
            header = msgspec.convert(document, _Header)
            if header.format != FORMAT or not 1 <= header.version <= VERSION:
                raise InvalidFile(
                    f"this is format {header.format!r}, version {header.version}; "
                    f"this release reads {FORMAT!r} up to version {VERSION}"
                )
            return _as_spec(msgspec.convert(document, _Model))
        except msgspec.ValidationError as error:
            raise InvalidFile(f"this is not a model file: {error}") from None


def write_model(spec: ModelSpec, path: FilePath) -> None:
    names, (entries, emissions, ties) = spec.state_names, _entries(spec)
    header: dict[str, Any] = {"format": FORMAT, "version": VERSION, **entries}
    try:
        spec.replace(emissions=spec.emissions.numeric or spec.emissions, check_sums=True)
    except InvalidModel:
        header["normalised"] = False
    if spec.frozen:
        header["frozen"] = sorted(spec.frozen)
    transitions: list[dict[str, float]] = [{} for _ in names]
    for source, target, probability in zip(*(each.tolist() for each in spec.edges), strict=True):
        transitions[source][names[target]] = probability
    states = []
    for index, (name, first) in enumerate(zip(names, ties, strict=True)):
        state = {
            "name": name,
            "label": None if spec.labels[index] == name else spec.labels[index],
            "start": spec.start[index],
            "end": None if spec.ends is None else spec.ends[index],
            "transitions": transitions[index],
            "emissions": emissions[index] if first == index else names[first],
        }
        states.append(json.dumps({key: value for key, value in state.items() if value is not None}, ensure_ascii=False))
    with writing(path) as file:  # a state a line, which is easier to read than a number a line
        file.write(json.dumps(header, ensure_ascii=False)[:-1] + ', "states": [\n  ' + ",\n  ".join(states) + "\n]}\n")


def _entries(spec: ModelSpec) -> tuple[dict[str, Any], list[Any], tuple[int, ...]]:
    """What the emissions add to the header, each state's own, and the ties."""
    family = spec.emissions
    if family.numeric is not None:
        family.numeric.check(spec.state_names, check_sums=False)
        return *numeric_entries(family.numeric), family.numeric.ties
    if not isinstance(family, SymbolEmissions):
        raise UnsupportedModel(
            "model files hold emissions of symbols, and Gaussian, Gaussian mixture, Poisson or Bernoulli ones that are "
            "alike in all states; use pickle or torch.save for this model"
        )
    contexts = _contexts(family.alphabet, family.n_symbols, family.order)
    if len(set(contexts)) < len(contexts):
        raise UnsupportedModel("spaces in the alphabet's words make two contexts read alike; rename those words")
    tables = family.probabilities.reshape(family.n_states, -1, family.n_symbols).tolist()
    header = {} if family.alphabet is None else {"alphabet": family.alphabet.name or family.alphabet.symbols}
    return header, [dict(zip(contexts, rows, strict=True)) if family.order else rows[0] for rows in tables], family.ties


def named_alphabet(letters: str | list[str] | None) -> Alphabet | None:
    """An alphabet as files give it: a built-in one by name, or a list of symbols."""
    if not isinstance(letters, str):
        return None if letters is None else Alphabet(letters)
    if letters.upper() not in BUILT_IN:
        raise InvalidModel(f"the alphabet is one of {list(BUILT_IN)} or a list of symbols, not {letters!r}")
    return BUILT_IN[letters.upper()]


def _contexts(alphabet: Alphabet | None, n_symbols: int, order: int) -> list[str]:
    symbols = alphabet.symbols if alphabet else map(str, range(n_symbols))
    return list(map(_separator(alphabet).join, itertools.product(symbols, repeat=order)))


def _separator(alphabet: Alphabet | None) -> str:
    return " " if alphabet is None or alphabet.has_words else ""


def _as_spec(model: _Model) -> ModelSpec:
    if not (states := model.states):
        raise InvalidModel("the model has no states")
    return ModelSpec(
        [state.start for state in states],
        _edges(states),
        _family(model),
        None if all(state.end is None for state in states) else [state.end or 0.0 for state in states],
        state_names=[state.name for state in states],
        labels=[state.label or state.name for state in states],
        frozen=model.frozen,
        check_sums=model.normalised,
    )


def _family(model: _Model) -> Emissions:
    states, ties = model.states, _ties(model.states)
    if model.min_variance is not None and "gaussian" not in (model.family or ""):
        raise InvalidModel("min_variance goes with a Gaussian family")
    if model.family is not None:
        if model.alphabet is not None:
            raise InvalidModel(f"{model.family} emissions are numbers, and have no alphabet")
        entries, names = [states[first].emissions for first in ties], [state.name for state in states]
        return numeric_family(model.family, entries, names, ties, model.min_variance)
    alphabet = named_alphabet(model.alphabet)
    tables = [_emissions(states[first], alphabet) for first in ties]
    for state, table in zip(states, tables, strict=True):
        if table.shape != tables[0].shape:
            raise InvalidModel(f"the emissions of {state.name!r} and {states[0].name!r} differ in order or in length")
    return SymbolEmissions(tables, alphabet, ties)


def _ties(states: list[_State]) -> list[int]:
    ties: list[int] = []
    earlier: dict[str, int] = {}
    for index, state in enumerate(states):
        if isinstance(state.emissions, str) and state.emissions not in earlier:
            raise InvalidModel(f"{state.name!r} has the emissions of {state.emissions!r}, which is no earlier state")
        ties.append(earlier[state.emissions] if isinstance(state.emissions, str) else index)
        earlier[state.name] = ties[-1]
    return ties


def _edges(states: list[_State]) -> Edges:
    indices, edges = {state.name: index for index, state in enumerate(states)}, []
    for source, state in enumerate(states):
        for target, probability in state.transitions.items():
            if target not in indices:
                raise InvalidModel(f"{state.name!r} has a transition to {target!r}, which is not a state")
            edges.append((source, indices[target], probability))
    return Edges(*np.reshape(edges, (-1, 3)).T)


def _emissions(state: _State, alphabet: Alphabet | None) -> Floats:
    if not isinstance(state.emissions, dict):
        return np.array(state.emissions)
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
    order = len(first.split()) if _separator(alphabet) else len(first)
    if n_symbols > 1:
        order = round(np.log(len(rows)) / np.log(n_symbols)) or order
    if order > 30 or n_symbols**order != len(rows):
        raise InvalidModel(
            f"{state.name!r} has emissions for {len(rows)} contexts, which is not all those of one length"
        )
    try:
        return np.reshape(
            [rows[context] for context in _contexts(alphabet, n_symbols, order)], (n_symbols,) * (order + 1)
        )
    except KeyError as error:
        raise InvalidModel(f"{state.name!r} has no emissions after {error.args[0]!r}") from None
