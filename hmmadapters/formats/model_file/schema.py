"""What a model file may hold, and how it spells alphabets and words."""

import itertools
from typing import Any, Literal, TypeAlias

import msgspec

from ...core.alphabets import BUILT_IN, Alphabet
from ...core.errors import InvalidModel
from ...graph.durations import Empirical, Minimum, NegativeBinomial

FORMAT, VERSION = "hmmadapters-model", 3

Numbers: TypeAlias = float | list[float | list[float | list[float]]]


class Header(msgspec.Struct):
    format: str
    version: int


class MinimumEntry(msgspec.Struct, tag_field="kind", tag="minimum", forbid_unknown_fields=True):
    length: int
    mean: float


class NegativeBinomialEntry(msgspec.Struct, tag_field="kind", tag="negative binomial", forbid_unknown_fields=True):
    shape: int
    mean: float


class EmpiricalEntry(msgspec.Struct, tag_field="kind", tag="empirical", forbid_unknown_fields=True):
    probabilities: list[float]


DURATIONS: dict[Any, Any] = {MinimumEntry: Minimum, NegativeBinomialEntry: NegativeBinomial, EmpiricalEntry: Empirical}


class State(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    # A row; words, rows by context or parameters by name; or a state to share with.
    emissions: list[float] | dict[str, Numbers] | str | None = None
    transitions: dict[str, float] = {}
    start: float | None = None
    end: float | None = None
    label: str | None = None
    part_of: str | None = None
    silent: bool = False
    mirrored: bool = False
    duration: MinimumEntry | NegativeBinomialEntry | EmpiricalEntry | str | None = None
    ties: dict[str, str] = {}


class Model(Header, forbid_unknown_fields=True):
    states: list[State]
    alphabet: str | list[str] | None = None
    family: str | dict[str, Any] | None = None  # a name, or an object of "name" and the family's settings
    features: list[str] | None = None
    start: Literal["stationary"] | dict[str, Any] | None = None  # an object is a "form" and its settings
    transitions: dict[str, Any] | None = None
    min_variance: float | list[float] | None = None
    empty: float | None = None
    drop_tiny_routes: bool = False
    normalised: bool = True
    frozen: list[str] = []


def named_alphabet(letters: str | list[str] | None) -> Alphabet | None:
    """An alphabet as files give it: a built-in one by name, or a list of symbols."""
    if not isinstance(letters, str):
        return None if letters is None else Alphabet(letters)
    if letters.upper() not in BUILT_IN:
        raise InvalidModel(f"the alphabet is one of {list(BUILT_IN)} or a list of symbols, not {letters!r}")
    return BUILT_IN[letters.upper()]


def spelled_words(alphabet: Alphabet | None, n_symbols: int, length: int) -> list[str]:
    symbols = alphabet.symbols if alphabet else map(str, range(n_symbols))
    return list(map(separator(alphabet).join, itertools.product(symbols, repeat=length)))


def separator(alphabet: Alphabet | None) -> str:
    return " " if alphabet is None or alphabet.has_words else ""
