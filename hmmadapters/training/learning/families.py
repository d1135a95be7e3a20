"""What `learn` is asked for: a family, as a flat model whose states are all alike, and a form of chain."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...core.alphabets import DNA, PROTEIN, RNA, Alphabet
from ...core.arrays import Floats, Integers
from ...core.errors import InputError, InvalidSequence, check_count
from ...core.formulas import Formula
from ...emissions.base import Emissions
from ...emissions.choosing import MAX_WHOLE_SYMBOLS, Choice, any_numbers, flat_columns, suggested, with_states
from ...emissions.symbols import MAX_TABLE_CELLS, SymbolEmissions
from ...spec.containers import is_frame, plain, without_model
from ...spec.groups import Groups, features_of, grouped
from ...spec.model import STATIONARY, ModelSpec
from ...spec.sequences import Batch, as_groups, encode
from ...transitions.continuous_time import ContinuousTime, intervals
from ...transitions.logit import Logit

MAX_STATES = 1000
_FITTED_POSITIONS = 20_000
_DOUBT = 0.01  # the share of each row that is spread evenly, since a gradient cannot lift a probability from near 0
_FAMILIES_WITH = {
    "alphabet": ["symbols"],
    "order": ["symbols"],
    "covariance": ["gaussian", "mixture"],
    "n_components": ["mixture"],
}


def flat_model(sequences: Any, n_states: int, *choices: Any, **options: Any) -> tuple[ModelSpec, Batch]:
    """The model, and the sequences as it reads them. The arguments are those of `flat_emissions`."""
    emissions, batch = flat_emissions(sequences, n_states, *choices, **options)
    evenly = np.full((n_states, n_states), 1 / n_states)
    return ModelSpec(evenly[0], evenly, emissions), batch


def flat_emissions(
    sequences: Any,
    n_states: int,
    family: Any = None,
    alphabet: Any = None,
    order: int = 0,
    covariance: str = "diagonal",
    n_components: int | None = None,
) -> tuple[Emissions, Batch]:
    """Emissions that are alike in every state, and the sequences as they read them."""
    check_count("n_states", n_states, limit=MAX_STATES)
    check_count("order", order, minimum=0)
    if covariance not in ("diagonal", "full"):
        raise InputError(f"covariance must be 'diagonal' or 'full', not {covariance!r}")
    choice = None if family is None or isinstance(family, Mapping) else Choice(family)
    columns = list(family) if isinstance(family, Mapping) else choice.covariates if choice else None
    if isinstance(data := grouped(sequences, columns=columns), Groups):
        flat, batch = flat_emissions(features_of(data), n_states, family, alphabet, order, covariance, n_components)
        return flat, as_groups(batch, data)
    options = {"alphabet": alphabet, "order": order or None, "n_components": n_components}
    options = {key: value for key, value in options.items() if value is not None}
    options |= {"covariance": covariance} if covariance == "full" else {}
    if isinstance(family, Mapping) or columns or (choice and choice.instance and choice.instance.feature_names):
        _refuse_options(options, family)
        emissions = _flat_of_frame(data, family, choice)
    else:
        data, emissions = _flat_of_values(data, n_states, choice, options)
    batch = encode(data, emissions)
    emissions = emissions.bounded(batch.values)
    if (emissions.covariates or emissions.n_derived) and emissions.n_states == 1:
        emissions = _fitted(emissions, batch)
    return with_states(emissions, n_states), batch


def refuse_collapse(spec: ModelSpec, batch: Batch) -> None:
    """A model that was learnt from the batch must not owe its likelihood to a spike on one value."""
    spec.emissions.refuse_collapse(spec.emissions.extended(batch.values, batch.bounds))


def _refuse_options(options: dict[str, Any], family: Any) -> None:
    for name in options:
        if family not in (families := _FAMILIES_WITH[name]):
            raise InputError(f"{name} goes with the family {' or '.join(map(repr, families))}, not {family!r:.80}")


def _flat_of_frame(frame: Any, family: Any, choice: Choice | None) -> Emissions:
    """Where the family names columns. With one family, all the others are its features."""
    if choice and choice.instance:
        return choice.instance
    if not is_frame(frame):
        raise InputError("this family names columns, so the data must be a data frame, or frames with those columns")
    if choice is None:
        return flat_columns(family, frame)
    names = [name for name in frame.columns if name not in choice.covariates]
    if len(names) != 1:
        raise InputError(
            f"say which of the columns {names} are emitted, as in family={{{[*names, 'y'][0]!r}: {family!r}}}"
        )
    return flat_columns({names[0]: family}, frame)


def _flat_of_values(
    sequences: Any, n_states: int, choice: Choice | None, options: dict[str, Any]
) -> tuple[Any, Emissions]:
    """Where all the columns are features of one family. Also returns the sequences, which can be read again."""
    is_symbols = choice.family.emits_symbols if choice else "alphabet" in options or "order" in options
    sequences, names, alphabet = without_model(sequences, options.get("alphabet"), is_symbols)
    items = sequences if isinstance(sequences, list) else [sequences]
    items = [each if is_frame(each) else plain(each) for each in items]  # which reads a generator once and for all
    sequences = items if isinstance(sequences, list) else sequences
    if not items:
        raise InvalidSequence("there are no sequences")
    options = options if alphabet is None else options | {"alphabet": alphabet}
    if choice is None and (options or _is_text(items[0])):
        is_symbols = is_symbols or "alphabet" in options or _is_text(items[0])
        choice = Choice("symbols" if is_symbols else "mixture" if "n_components" in options else "gaussian")
    if choice:
        _refuse_options(options, choice.family.name.removeprefix("gaussian "))
    if is_symbols and not (choice and choice.instance):
        symbols = _flat_symbols(sequences, items, n_states, alphabet, options.get("order", 0))
        if symbols.alphabet is None:
            sequences = list(map(_masked, items)) if isinstance(sequences, list) else _masked(sequences)
        return sequences, symbols.with_feature_names(names)
    values = np.empty((0, 0)) if choice and choice.instance else _numbers(sequences, items)
    choice = choice or Choice(suggested(values))
    choice.options |= {"is_full": True} if "covariance" in options else {}
    choice.options |= {key: options[key] for key in options.keys() & {"n_components"}}
    return sequences, choice.flat(values, None, names)


def _fitted(emissions: Emissions, batch: Batch) -> Emissions:
    """One state's regression on a sample of all the data. Starts are then clustered on what it leaves unexplained."""
    values = emissions.extended(batch.values, batch.bounds)[:: 1 + len(batch.values) // _FITTED_POSITIONS]
    for _ in range(3):  # an offset can leave the start so far off that one search is not enough
        emissions = emissions.reestimated(emissions.density().statistics(values, np.ones((len(values), 1))), 0.1)
    return emissions


def _masked(item: Any) -> Any:
    """Symbols read from a table are floats, with NaN where a model of symbols needs a mask."""
    return np.ma.masked_invalid(item) if isinstance(item, np.ndarray) and item.dtype.kind == "f" else item


def _is_text(item: Any) -> bool:
    return isinstance(item, str | bytes) or (isinstance(item, list) and bool(item) and isinstance(item[0], str))


def alphabet_of(texts: list[Any]) -> Alphabet:
    """A built-in alphabet if the letters plainly belong to it, and otherwise the letters or words that occur."""
    seen: Counter[str] = Counter()
    for text in ["".join(texts)] if all(type(text) is str for text in texts) else filter(_is_text, texts):
        if not isinstance(text, list) and text.isascii():
            counts = np.bincount(np.frombuffer(text.encode() if isinstance(text, str) else text, np.uint8))
            seen.update({chr(byte): int(counts[byte]) for byte in np.flatnonzero(counts)})
        else:
            seen.update(text.decode(errors="replace") if isinstance(text, bytes) else text)
    if not seen:
        raise InvalidSequence("the sequence is empty")
    letters = {letter.upper() for letter in seen}
    bases = sum(count for letter, count in seen.items() if letter in set("ACGTUNacgtun"))
    if letters <= set("ACGTUNXRYSWKMBDHV") and len(letters & set("ACGTU")) >= 3 and bases >= 0.9 * seen.total():
        return RNA if "U" in letters and "T" not in letters else DNA
    # Prose has the letters of a protein too, but not one case alone without a space.
    is_protein = letters <= {*PROTEIN.symbols, *"XBZJUO"} and len(letters & set(PROTEIN.symbols)) >= 15
    return PROTEIN if is_protein and seen["O"] + seen["o"] < 0.001 * seen.total() else Alphabet(sorted(seen))


def _flat_symbols(sequences: Any, items: list[Any], n_states: int, alphabet: Any, order: int) -> SymbolEmissions:
    if alphabet is None and _is_text(items[0]):
        alphabet = alphabet_of(items)
    alphabet = None if alphabet is None else Alphabet.of(alphabet)
    if alphabet is None:
        largest = np.nanmax(_numbers(sequences, items), initial=0)
        if largest >= MAX_WHOLE_SYMBOLS:
            raise InputError(f"symbol {largest:g} is too large: number the symbols from 0 to {MAX_WHOLE_SYMBOLS - 1}")
    n_symbols = int(largest) + 1 if alphabet is None else len(alphabet)
    if order > 30 or n_states * n_symbols ** (order + 1) > MAX_TABLE_CELLS:
        raise InputError(f"order {order} needs over {MAX_TABLE_CELLS:,} probabilities, which is the limit")
    return SymbolEmissions(np.broadcast_to(1 / n_symbols, (n_states, *[n_symbols] * (order + 1))), alphabet)


def _numbers(sequences: Any, items: list[Any]) -> Floats:
    """All the positions as (positions, features), with NaN for what is missing."""
    first = items[0]
    n_features = 1
    if isinstance(first, np.ndarray) and first.ndim > 1:
        n_features = first.shape[-1]
    elif isinstance(first, list) and first and not _is_text(first):
        n_features = np.size(first[0])
    if not n_features:
        raise InvalidSequence("the sequence is empty")
    return encode(sequences, any_numbers(n_features)).values


class ChainRequest(NamedTuple):
    formula: Formula | None
    time: str | None
    start: Formula | str | None
    table: Any

    @staticmethod
    def of(transitions: str | None, time: str | None, start: str | None, table: Any) -> "ChainRequest":
        if start is not None and start != STATIONARY and "~" not in str(start):
            raise InputError(f"start is {STATIONARY!r} or a formula such as '~ age', not {start!r:.60}")
        request = ChainRequest(
            None if transitions is None else Formula(transitions, table),
            time,
            start if start in (None, STATIONARY) else Formula(str(start), table),
            table,
        )
        if request.columns and table is None:
            raise InvalidSequence(f"the transitions read the columns {list(request.columns)}, so give a data frame")
        if start == STATIONARY and request.formula and request.formula.terms:
            raise InputError("transitions that depend on covariates have no single stationary distribution to start in")
        return request

    @property
    def is_plain(self) -> bool:
        return self.formula is None and self.time is None and self.start is None

    @property
    def columns(self) -> tuple[str, ...]:
        of_formulas = (name for each in (self.formula, self.start) for name in getattr(each, "columns", ()))
        return (*of_formulas, *([] if self.time is None else [self.time]))

    def applied_to(self, plain: ModelSpec, bounds: Integers) -> ModelSpec:
        """With no effects yet. Each rate is a probability over the median interval, which no long break moves."""
        even = 1 / plain.n_states
        start: Any = (1 - _DOUBT) * plain.start + _DOUBT * even
        matrix: Any = plain.transitions + _DOUBT * even * (1 - plain.transitions.diagonal().mean() + 1e-6)
        matrix /= matrix.sum(1, keepdims=True)
        if self.time is not None:
            lengths = intervals(self.table, self.time, np.delete(np.arange(bounds[-1]), bounds[:-1]))
            rates = matrix * (1 - np.eye(plain.n_states)) / (np.median(lengths[lengths > 0]) if lengths.any() else 1.0)
            matrix = ContinuousTime(rates, self.time, self.formula or "~ 1")
        elif self.formula is not None:
            matrix = Logit(matrix, self.formula)
        if self.start is not None:
            start = Logit(start, self.start) if isinstance(self.start, Formula) else STATIONARY
        return plain.replace(start=start, transitions=matrix)
