"""Emissions of one symbol a position, which may depend on the k symbols before it."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.alphabets import BUILT_IN, Alphabet
from ..core.arrays import Floats, Integers, log
from ..core.errors import InvalidModel, InvalidSequence
from ..core.limits import MAX_ORDER, MAX_SYMBOLS, MAX_TABLE_CELLS
from ..core.probabilities import as_floats, check_totals, check_weights, normalised
from .arguments import refuse_duration
from .base import Emissions, Parameters
from .columns import SUPPORTS
from .constraints import Mask
from .density import Density
from .parameters import is_zero, tied_totals, weighted_logs

if TYPE_CHECKING:
    from ..engine import Observations

# Emissions never change, so what the engine makes of their table serves for as long as they live.
_PREPARED: WeakKeyDictionary["SymbolEmissions", dict[int, Any]] = WeakKeyDictionary()


def check_table_size(n_states: int, n_symbols: int, order: int, alphabet: Alphabet | None) -> int:
    """Returns the number of rows: one for each code after each context."""
    if order > MAX_ORDER:
        raise InvalidModel(f"a symbol would depend on the {order:,} before it; the limit is {MAX_ORDER}")
    if n_symbols > MAX_SYMBOLS:
        raise InvalidModel(f"there are {n_symbols:,} symbols; the limit is {MAX_SYMBOLS:,}")
    n_codes = n_symbols + 1 + (0 if alphabet is None else len(alphabet.ambiguities))
    n_rows = n_codes * sum(n_symbols**length for length in range(order + 1))
    if n_rows * n_states > MAX_TABLE_CELLS:
        raise InvalidModel(
            f"{n_states} states of order {order} need a table of {n_rows * n_states:,} numbers; "
            f"the limit is {MAX_TABLE_CELLS:,}"
        )
    return n_rows


class SymbolEmissions(Emissions):
    """P(symbol | state, context), as `probabilities[state, oldest, ..., latest, symbol]`.

    Order 0 is a (states, symbols) matrix. A context restarts with each sequence and after an ambiguity
    code; while it is short, probabilities are averaged over the symbols that are missing from it.

    `ties[state]` is the first state that shares this one's emissions. Tied states are trained as one.
    """

    name, constraints, support, emits_symbols = "symbols", {"probabilities": "simplex"}, "count", True

    def __init__(
        self,
        probabilities: ArrayLike,
        alphabet: Alphabet | None = None,
        ties: Sequence[int] | None = None,
        *,
        feature_names: Sequence[str] | None = None,
    ) -> None:
        refuse_duration(probabilities)
        if isinstance(probabilities, np.ndarray) and len(set((given := probabilities.shape)[1:])) == 1:  # before a copy
            check_table_size(given[0], given[-1], len(given) - 2, alphabet)
        self.probabilities, self.alphabet = as_floats(probabilities, "emissions"), alphabet
        shape = self.probabilities.shape
        if len(shape) < 2 or len(set(shape[1:])) > 1 or 0 in shape:
            raise InvalidModel(
                f"emissions have shape {shape}, not (states, symbols) or (states, symbols, ..., symbols)"
            )
        self.n_states, self.n_symbols, self.order = shape[0], shape[-1], len(shape) - 2
        if alphabet is not None and len(alphabet) != self.n_symbols:
            raise InvalidModel(
                f"emissions have {self.n_symbols} symbols, but {alphabet!r} has {len(alphabet)}{alphabet.hint}"
            )
        self._set_up({"probabilities": self.probabilities}, 1, ties, feature_names)
        self._ambiguities = np.empty((0, self.n_symbols)) if alphabet is None else alphabet.ambiguities
        self.n_codes = self.n_symbols + 1 + len(self._ambiguities)
        self.n_rows = check_table_size(self.n_states, self.n_symbols, self.order, alphabet)

    @property
    def numeric(self) -> None:
        return None

    @property
    def symbols(self) -> list[str]:
        return list(map(str, range(self.n_symbols)) if self.alphabet is None else self.alphabet.symbols)

    def with_parameters(self, parameters: Parameters, ties: Sequence[int] | None = None) -> Any:
        probabilities, ties = parameters.get("probabilities", self.probabilities), self.ties if ties is None else ties
        if type(self) is SymbolEmissions and ties is self.ties and probabilities.shape == self.probabilities.shape:
            return super().with_parameters(parameters)
        return SymbolEmissions(probabilities, self.alphabet, ties, feature_names=self.feature_names)

    def with_alphabet(self, alphabet: Alphabet | None) -> "SymbolEmissions":
        return SymbolEmissions(self.probabilities, alphabet, self.ties, feature_names=self.feature_names)

    def check(self, state_names: Sequence[str], check_sums: bool) -> None:
        def source(state: int, *context: int) -> str:
            return repr(state_names[state]) + (f" after {self._spell(context)}" if context else "")

        check_weights(self.probabilities, lambda *at: f"the emission of {self._spell(at[-1:])} by {source(*at[:-1])}")
        if check_sums:
            check_totals(self.probabilities.sum(-1), lambda *at: f"the emissions of {source(*at)}")

    def encode(self, sequence: str | bytes | list[str] | NDArray[Any]) -> NDArray[Any]:
        if not isinstance(sequence, np.ndarray):
            if self.alphabet is None:
                raise InvalidSequence(
                    "this model has no alphabet, so it reads integers, not text; "
                    "give it one with accelerate(model, alphabet=DNA)"
                )
            return self.alphabet.encode(sequence)
        if sequence.ndim == 2 and sequence.shape[1] != 1:
            raise InvalidSequence(
                f"a 2-D array is one sequence of (positions, features), and this one has {sequence.shape[1]} features "
                "where the model has one; pass list(array) for several sequences"
            )
        values = sequence.reshape(-1)
        if np.ma.isMaskedArray(values):
            known = self.encode(np.ma.filled(values, 0))
            return np.where(np.ma.getmaskarray(values), np.int32(self.n_symbols), known)
        if values.dtype.kind in "iu":  # read as unsigned, a negative number is too large: one pass checks both ends
            largest = min(self.n_symbols - 1, np.iinfo(values.dtype).max)
            if values.view(values.dtype.str.replace("i", "u")).max(initial=0) <= largest:
                return values
        valid = (values >= 0) & (values < self.n_symbols) & (values == np.floor(values))
        if not valid.all():
            position = int(valid.argmin())
            raise InvalidSequence(
                f"symbol {values[position]} at position {position} is out of range: "
                f"the model emits the whole numbers 0 to {self.n_symbols - 1}",
                position=position,
            )
        return values.astype(np.int32)

    def is_seen(self, values: NDArray[Any]) -> Mask:
        return values != self.n_symbols

    def spelt(self, values: NDArray[Any]) -> list[str]:
        symbols = self.symbols
        return [symbols[code] if code < len(symbols) else "?" for code in values.tolist()]

    def categories(self, values: NDArray[Any]) -> Integers:
        """With a context, each is a pair of symbols, since states may differ only in those."""
        codes = np.minimum(values.astype(np.int64), self.n_symbols - 1)
        return np.where(values < self.n_symbols, codes + (np.roll(codes, 1) * self.n_symbols if self.order else 0), -1)

    def table(self, probabilities: Any, arrays: Any = np) -> Any:
        """P(code | state, context), with a row for each context * n_codes + code and a column for each state.

        Contexts go shortest first, then in alphabetical order. `arrays` is numpy, or torch for gradients.
        """
        by_length = [probabilities]
        for _ in range(self.order):
            by_length.insert(0, by_length[0].mean(1))
        symbols = arrays.concatenate([each.reshape(self.n_states, -1, self.n_symbols) for each in by_length], 1)
        codes = [symbols, arrays.ones_like(symbols[..., :1]), symbols @ arrays.asarray(self._ambiguities.T)]
        return arrays.concatenate(codes, 2).reshape(self.n_states, -1).T

    @cached_property
    def log_table(self) -> Floats:
        if self.order:
            return np.ascontiguousarray(log(self.table(self.probabilities)))
        table = np.ones((self.n_codes, self.n_states))  # as `table` has it, in a third of the time
        table[: self.n_symbols] = self.probabilities.T
        table[self.n_symbols + 1 :] = self._ambiguities @ self.probabilities.T
        return log(table)

    def counts(self, row_totals: Floats) -> Floats:
        """Expected counts, shaped as `probabilities`, from the posteriors summed for each row of the table.

        A row's total is shared among the cells that make it up, in proportion to them. Unknown adds nothing.
        """
        n_symbols, by_context = self.n_symbols, (self.n_states, -1, self.n_codes)
        ambiguous = slice(n_symbols + 1, None)
        if not self.order and not np.count_nonzero(row_totals[ambiguous]):
            return row_totals[:n_symbols].T.copy()
        totals = row_totals.T.reshape(by_context)
        counts = totals[..., :n_symbols].copy()
        table = self.table(self.probabilities).T.reshape(by_context)
        for index in np.flatnonzero(totals[..., ambiguous].any((0, 1))):
            cells, code = table[..., :n_symbols] * self._ambiguities[index], n_symbols + 1 + index
            counts += normalised(cells, table[..., code, None], cells) * totals[..., code, None]
        first, shorter = 1, counts[:, :1]
        for length in range(1, self.order + 1):
            level = slice(first, first + n_symbols**length)
            cells = table[:, level, :n_symbols].reshape(self.n_states, n_symbols, -1, n_symbols)
            inherited = normalised(cells, cells.sum(1, keepdims=True), cells) * shorter[:, None]
            first, shorter = level.stop, counts[:, level] + inherited.reshape(self.n_states, -1, n_symbols)
        return shorter.reshape(self.probabilities.shape)

    def pooled_counts(self, row_totals: Floats, pseudocount: float) -> Floats:
        """Counts, summed over tied states. A state that emitted anything gets a pseudocount in each possible cell."""
        counts = tied_totals(self.counts(row_totals), self.ties)
        if is_zero(pseudocount):
            return counts
        visited = counts.any(tuple(range(1, counts.ndim)), keepdims=True)
        return np.maximum(counts + pseudocount * (visited & (self.probabilities > 0)), 0.0)

    def reestimated(self, statistics: Floats, pseudocount: Any) -> "SymbolEmissions":
        return self.updated(self.pooled_counts(statistics, pseudocount))

    def updated(self, counts: Floats) -> "SymbolEmissions":
        """From counts shaped as `probabilities`. A context without any keeps its row."""
        probabilities = normalised(counts, counts.sum(-1, keepdims=True), self.probabilities)
        return self.with_parameters({"probabilities": probabilities})

    def taken(self, states: Sequence[int]) -> "SymbolEmissions":
        check_table_size(len(states), self.n_symbols, self.order, self.alphabet)
        return cast(SymbolEmissions, super().taken(states))

    def link_gradients(self, statistics: Floats) -> Parameters:
        counts = self.counts(statistics)
        return {"probabilities": counts - self.probabilities * counts.sum(-1, keepdims=True)}

    @property
    def pseudocount_shape(self) -> tuple[int, ...]:
        return self.probabilities.shape

    def log_prior(self, pseudocount: Any) -> float:
        return weighted_logs(pseudocount, self.probabilities, self.ties)

    def check_values(self, values: NDArray[Any]) -> None:
        """As a column among others, where NaN marks what is missing."""
        is_wrong = SUPPORTS["count"].excludes(values) | (values >= self.n_codes)
        is_wrong |= (values == self.n_symbols) & (self.n_codes == self.n_symbols + 1)  # "unknown" is for DNA's N
        self.refuse(is_wrong, values, f"a whole number from 0 to {self.n_symbols - 1}")

    def density(self) -> Density:
        return _Column(self.log_table, self.n_symbols)

    def cumulative(self, values: NDArray[Any]) -> tuple[Floats, Floats]:
        """Symbols have no order, and so no CDF."""
        return (np.full((self.n_states, 1, len(values)), np.nan),) * 2

    def coordinates(self, values: NDArray[Any]) -> Floats:
        return np.where(np.isnan(values), np.nan, 2.0 * (values == np.arange(min(self.n_symbols, 64))))

    def settings(self) -> dict[str, Any]:
        return {} if self.alphabet is None else {"alphabet": self.alphabet.name or list(self.alphabet.symbols)}

    @classmethod
    def from_settings(cls, parameters: Parameters, ties: Sequence[int], /, **settings: Any) -> Emissions:
        letters = settings.pop("alphabet", None)
        alphabet = None if letters is None else BUILT_IN[letters] if isinstance(letters, str) else Alphabet(letters)
        return cls(parameters["probabilities"], alphabet, ties, **settings)

    def observations(self, codes: Integers, bounds: Integers) -> "Observations":
        from ..engine import SymbolObservations  # which loads Numba

        prepared = _PREPARED.setdefault(self, {})
        return SymbolObservations(self.log_table, codes, bounds, self.n_symbols, self.n_codes, self.order, prepared)

    @cached_property
    def _sampler(self) -> Any:
        from ..engine.chain.simulation import SymbolSampler

        return SymbolSampler(self.table(self.probabilities).T, self.n_symbols, self.n_codes, self.order)

    def sample(self, path: Integers, rng: np.random.Generator, covariates: Floats | None = None) -> NDArray[Any]:
        codes, done = self._sampler(path, rng.random(len(path)))
        if done < len(path):
            raise InvalidModel(f"the emissions of state {path[done]} are all zero", state=int(path[done]))
        return codes

    def describe(self) -> str:
        return f"{self.n_symbols:,} symbols"

    def reported(self, key: str) -> tuple[str, Floats]:
        return "emission", self.probabilities

    def cell_name(self, key: str, index: tuple[int, ...]) -> str:
        *context, symbol = (self.symbols[code] for code in index)
        return f"{symbol} after {' '.join(context)}" if context else symbol

    def _spell(self, codes: Sequence[int]) -> str:
        if self.alphabet is None:
            return "symbol " + ", ".join(map(str, codes))
        return repr(self.alphabet.decode(np.array(codes)))


class _Column(Density):
    """Symbols of order 0 as a column of numbers. Its statistics are totals for each row of the table."""

    def __init__(self, log_table: Floats, unknown: int) -> None:
        self.log_table, self.unknown, self.n_states = log_table, unknown, log_table.shape[1]

    def _codes(self, values: NDArray[Any]) -> Integers:
        return np.where(np.isnan(values[:, 0]), self.unknown, values[:, 0]).astype(np.intp)

    def logs(self, values: NDArray[Any]) -> Floats:
        return self.log_table.take(self._codes(values), 0)

    def statistics(self, values: NDArray[Any], weights: Floats) -> Floats:
        codes = self._codes(values)
        return np.column_stack([np.bincount(codes, each, len(self.log_table)) for each in weights.T])


def as_symbols(emissions: Emissions | None) -> SymbolEmissions | None:
    """The emissions as a table that is looked up by symbol, if they are one."""
    return emissions if isinstance(emissions, SymbolEmissions) else None
