"""Named columns that are independent given the state, each of its own family."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..core.alphabets import Alphabet
from ..core.arrays import Floats, Integers
from ..core.errors import InvalidModel, InvalidSequence
from .base import Emissions, Parameters
from .composite import Composite, Factored
from .density import Density
from .entries import description_of
from .symbols import SymbolEmissions, as_symbols


class ProductEmissions(Composite):
    """`ProductEmissions({"step": GammaEmissions(...), "turn": VonMisesEmissions(...)})`.

    Args:
        columns: for each column, emissions of one feature, or a (states, symbols) matrix. A family may have an
            earlier column as a covariate. `product["step"]` gives a column's family back.
        alphabets: for a column of symbols, its letters or words. Without any, it holds integers from 0.
    """

    name = "product"

    def __init__(self, columns: Mapping[str, Any], alphabets: Mapping[str, Any] | None = None) -> None:
        if not isinstance(columns, Mapping) or not columns:
            raise InvalidModel("a product needs a family for each of its columns, by name")
        alphabets, names = dict(alphabets or {}), list(columns)
        parts = {name: _checked(name, each, alphabets.pop(name, None)) for name, each in columns.items()}
        if alphabets:
            raise InvalidModel(f"there is an alphabet for {min(alphabets)!r}, which is not one of the columns {names}")
        for at, (name, part) in enumerate(parts.items()):
            if later := set(part.covariates) & set(names[at:]):
                raise InvalidModel(f"{name!r} depends on the column {min(later)!r}, which must come before it")
        given = dict.fromkeys(name for part in parts.values() for name in part.covariates)
        self.covariates = tuple(name for name in given if name not in columns)
        self.order = max(part.order for part in parts.values())
        self._places = [
            [[*names, *self.covariates].index(each) for each in (name, *part.covariates)]
            for name, part in parts.items()
        ]
        self._widths = [len(own) + part.n_derived for own, part in zip(self._places, parts.values(), strict=True)]
        self.n_derived = sum(self._widths) if any(part.n_derived for part in parts.values()) else 0
        self._compose({f"{name}.": part for name, part in parts.items()}, {}, {}, len(names), names)

    def __getitem__(self, column: str) -> Emissions:
        return self.parts[f"{column}."]

    def with_feature_names(self, names: Sequence[str] | None) -> "ProductEmissions":
        if names is not None and tuple(names) not in (self.response_names, self.feature_names):
            raise InvalidModel(f"the columns of this product are {list(self.feature_names or ())}, not {list(names)}")
        return self

    @property
    def is_elementwise(self) -> bool:
        return False

    @property
    def is_discrete(self) -> bool:
        return any(part.is_discrete for part in self.parts.values())

    def _split(self, values: NDArray[Any]) -> list[NDArray[Any]]:
        """Each part's own columns."""
        if values.shape[1] > self.n_features:
            return np.hsplit(values[:, self.n_features :], np.cumsum(self._widths[:-1]))
        return [values[:, columns] for columns in self._places]

    def _with_values(self, values: NDArray[Any]) -> list[tuple[Emissions, NDArray[Any]]]:
        return list(zip(self.parts.values(), self._split(values), strict=True))

    def extended(self, values: NDArray[Any], bounds: Integers | None = None) -> NDArray[Any]:
        if not self.n_derived or values.shape[1] > self.n_features:
            return values
        return np.hstack([values, *(part.extended(own, bounds) for part, own in self._with_values(values))])

    def check_values(self, values: NDArray[Any]) -> None:
        for part, own in self._with_values(values):
            part.check_values(own)

    def column_words(self, name: str) -> Sequence[str] | None:
        part = self.parts.get(f"{name}.")
        return super().column_words(name) if part is None or part.alphabet is None else part.alphabet.symbols

    def encode_column(self, name: str, column: NDArray[Any]) -> NDArray[Any] | None:
        part = self.parts.get(f"{name}.")
        if part is None or part.alphabet is None:
            return super().encode_column(name, column)
        codes, is_seen = np.full(len(column), np.nan), np.array([isinstance(each, str) for each in column], bool)
        try:
            codes[is_seen] = part.alphabet.encode(column[is_seen].tolist())
        except InvalidSequence as error:
            raise InvalidSequence(f"column {name!r}: {error}") from None
        return codes

    def density(self) -> Density:
        return Factored([part.density() for part in self.parts.values()], self._split)

    def cumulative(self, values: NDArray[Any]) -> tuple[Floats, Floats]:
        below, upto = zip(*(part.cumulative(own) for part, own in self._with_values(values)), strict=True)
        return np.hstack(below), np.hstack(upto)

    def sample(self, path: Integers, rng: np.random.Generator, covariates: Floats | None = None) -> NDArray[Any]:
        values = self._room_for_sample(len(path), covariates)
        for part, (column, *given) in zip(self.parts.values(), self._places, strict=True):
            values[:, column] = part.sample(path, rng, values[:, given]).reshape(len(path), -1)[:, 0]
        return values

    def link_gradients(self, statistics: Any) -> Parameters:
        pairs = zip(self.parts.values(), statistics.parts, strict=True)
        return self._joined([part.link_gradients(own) for part, own in pairs])

    def reestimated(self, statistics: Any, pseudocount: Any) -> Emissions:
        pairs = zip(self.parts.values(), statistics.parts, strict=True)
        return self._with_parts([part.reestimated(own, pseudocount) for part, own in pairs])

    @property
    def pseudocount_shape(self) -> tuple[int, ...] | None:
        return () if any(part.pseudocount_shape is not None for part in self.parts.values()) else None

    def log_prior(self, pseudocount: Any) -> float:
        return sum(part.log_prior(pseudocount) for part in self.parts.values())

    def coordinates(self, values: NDArray[Any]) -> Floats:
        return np.hstack([part.coordinates(own) for part, own in self._with_values(values)])

    def bounded(self, values: NDArray[Any]) -> Self:
        return self._with_parts([part.bounded(own) for part, own in self._with_values(values)])

    def refuse_collapse(self, values: NDArray[Any]) -> None:
        for part, own in self._with_values(values):
            part.refuse_collapse(own)

    def is_degenerate(self, values: NDArray[Any], statistics: Any, weight: float) -> bool:
        triples = zip(self._with_values(values), statistics.parts, strict=True)
        return any(part.is_degenerate(own, counted, weight) for (part, own), counted in triples)

    def settings(self) -> dict[str, Any]:
        columns = {prefix[:-1]: description_of(part) for prefix, part in self.parts.items()}
        return {"order": list(columns), "columns": columns}  # a JSON object has no order of its own

    @classmethod
    def from_settings(cls, parameters: Parameters, ties: Sequence[int], /, **settings: Any) -> Emissions:
        columns, parts, left = settings.pop("columns"), {}, dict(parameters)
        if sorted(order := settings.pop("order")) != sorted(columns):
            raise InvalidModel(f"the order of a product must list each of its columns, {list(columns)}, once")
        for name in sorted(columns, key=len, reverse=True):  # "a.b" before "a", whose prefix its keys have too
            parts[name] = cls.part_from(columns[name], left, ties, f"{name}.")
            left = {key: each for key, each in left.items() if not key.startswith(f"{name}.")}
        return cls({name: parts[name] for name in order}, **settings)

    def describe(self) -> str:
        texts = (part.describe().replace(", 1 feature", "") for part in self.parts.values())
        return "; ".join(f"{prefix[:-1]}: {text}" for prefix, text in zip(self.parts, texts, strict=True))

    def cell_name(self, key: str, index: tuple[int, ...]) -> str:
        prefix, inner = self._owners[key]
        return self.parts[prefix].cell_name(inner, index)


def _checked(name: str, given: Any, alphabet: Any) -> Emissions:
    part = given if isinstance(given, Emissions) else SymbolEmissions(given)
    if alphabet is not None:
        part = part.with_alphabet(Alphabet.of(alphabet))
    symbols = as_symbols(part)
    if part.n_responses != 1 or (symbols.order if symbols else part.numeric is not part):
        raise InvalidModel(f"the column {name!r} needs one of our families with one feature, or symbols of order 0")
    if symbols and any(each.isdigit() and each != str(code) for code, each in enumerate(symbols.symbols)):
        raise InvalidModel(
            f"the symbols of {name!r} are numbers, which a table could not tell from their codes; "
            "leave the alphabet out, and count them from 0"
        )
    return part.with_feature_names([name])
