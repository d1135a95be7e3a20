"""Choose a family for some data, and make the flat model of it: one whose states are all alike."""

from collections import Counter
from typing import Any

import numpy as np

from ...core.alphabets import DNA, PROTEIN, RNA, Alphabet
from ...core.arrays import Floats
from ...core.errors import InputError, InvalidSequence, check_count
from ...emissions.base import Emissions
from ...emissions.entries import family_named
from ...emissions.symbols import MAX_TABLE_CELLS, SymbolEmissions
from ...spec.containers import is_frame, plain, without_model
from ...spec.groups import Groups, features_of, grouped
from ...spec.model import ModelSpec
from ...spec.sequences import Batch, as_groups, encode

MAX_STATES = 1000
_MAX_WHOLE_SYMBOLS = 1 << 16


def flat_model(
    sequences: Any,
    n_states: int,
    family: Any = None,
    alphabet: Any = None,
    order: int = 0,
    covariance: str = "diagonal",
    n_components: int | None = None,
) -> tuple[ModelSpec, Batch]:
    """The model, and the sequences as it reads them."""
    _check_size("n_states", n_states, MAX_STATES)
    check_count("order", order, minimum=0)
    if family is not None:
        _family_class(family)
    if covariance not in ("diagonal", "full"):
        raise InputError(f"covariance must be 'diagonal' or 'full', not {covariance!r}")
    if isinstance(data := grouped(sequences), Groups):
        flat, batch = flat_model(features_of(data), n_states, family, alphabet, order, covariance, n_components)
        return flat, as_groups(batch, data)
    is_symbols = family == "symbols" or alphabet is not None or order > 0
    sequences, names, alphabet = without_model(sequences, alphabet, is_symbols)
    items = sequences if isinstance(sequences, list) else [sequences]
    items = [each if is_frame(each) else plain(each) for each in items]  # which reads a generator once and for all
    sequences = items if isinstance(sequences, list) else sequences
    if not items:
        raise InvalidSequence("there are no sequences")
    if family is None and (alphabet is not None or order or _is_text(items[0])):
        family = "symbols"
    if family is None and (n_components is not None or covariance == "full"):
        family = "gaussian" if n_components is None else "mixture"
    for name, is_given, families in (
        ("alphabet", alphabet is not None, ["symbols"]),
        ("order", order, ["symbols"]),
        ("covariance", covariance == "full", ["gaussian", "mixture"]),
        ("n_components", n_components is not None, ["mixture"]),
    ):
        if is_given and family not in families:
            raise InputError(f"{name} goes with the family {' or '.join(map(repr, families))}, not {family!r}")
    if family == "symbols":
        emissions: Emissions = _flat_symbols(sequences, items, n_states, alphabet, order)
        if emissions.alphabet is None:
            sequences = list(map(_masked, items)) if isinstance(sequences, list) else _masked(sequences)
    else:
        values = _numbers(sequences, items)
        family = family or _family_of(values)
        emissions = _flat_numbers(_family_class(family), values, n_states, covariance, n_components)
    emissions = emissions.with_feature_names(names)
    evenly = np.full((n_states, n_states), 1 / n_states)
    return ModelSpec(evenly[0], evenly, emissions), encode(sequences, emissions)


def _family_class(family: Any) -> type[Emissions]:
    if isinstance(family, type) and issubclass(family, Emissions):
        return family
    return family_named("gaussian mixture" if family == "mixture" else family)


def _check_size(name: str, value: Any, limit: int) -> None:
    check_count(name, value)
    if value > limit:
        raise InputError(f"{name} is {value:,}; the limit is {limit:,}")


def _masked(item: Any) -> Any:
    """Symbols read from a table are floats, with NaN where a model of symbols needs a mask."""
    return np.ma.masked_invalid(item) if isinstance(item, np.ndarray) and item.dtype.kind == "f" else item


def _is_text(item: Any) -> bool:
    return isinstance(item, str | bytes) or (isinstance(item, list) and bool(item) and isinstance(item[0], str))


def alphabet_of(texts: list[Any]) -> Alphabet:
    """A built-in alphabet if the letters plainly belong to it, and otherwise the letters or words that occur."""
    seen: Counter[str] = Counter()
    for text in filter(_is_text, texts):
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
        if largest >= _MAX_WHOLE_SYMBOLS:
            raise InputError(f"symbol {largest:g} is too large: number the symbols from 0 to {_MAX_WHOLE_SYMBOLS - 1}")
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
    reader = family_named("gaussian").flat(np.zeros((1, n_features)), 1)  # which takes any number
    return encode(sequences, reader).values


def _family_of(values: Floats) -> str:
    seen = values[~np.isnan(values)]
    if np.all((seen == 0) | (seen == 1)):
        return "bernoulli"
    if np.any((seen < 0) | (seen != np.floor(seen))):
        return "gaussian"
    raise InputError(
        "whole numbers could be symbols, counts or measurements: give the family 'symbols', 'poisson' or 'gaussian'"
    )


def _flat_numbers(
    family: type[Emissions], values: Floats, n_states: int, covariance: str, n_components: int | None
) -> Emissions:
    if (unseen := np.isnan(values).all(0)).any():
        raise InvalidSequence(f"feature {int(unseen.argmax())} is missing at every position")
    options = {"is_full": covariance == "full" or None, "n_components": n_components}
    return family.flat(values, n_states, **{key: value for key, value in options.items() if value is not None})
