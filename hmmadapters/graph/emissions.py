"""Read what a state emits, in the forms that people write it, and gather a model's emissions."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ..core.alphabets import Alphabet
from ..core.arrays import Floats
from ..core.errors import InvalidModel, located
from ..core.labelled import labels_of
from ..core.probabilities import as_floats, check_totals, check_weights
from ..emissions.arguments import refuse_duration
from ..emissions.base import Emissions
from ..emissions.entries import Description, family_with_keys, from_entries, stacked
from ..emissions.parameters import first_of_each
from ..emissions.symbols import SymbolEmissions, check_table_size
from .draft import Shared


class Parametrised(NamedTuple):
    """A state of a family of numbers."""

    family: Description
    entry: Mapping[str, Any]


def read_emissions(name: str, emit: Any, length: int | None, alphabet: Alphabet | None, n_others: int = 0) -> Shared:
    """Symbols become a checked table. Numeric parameters and distributions are checked with the other states'.

    The model has `n_others` compiled states so far, and each will need a table as large as this one.
    """
    refuse_duration(emit)
    if labels_of(emit, "index") and hasattr(emit, "items") and emit.ndim == 1:
        emit = dict(emit.items())  # a series goes by its labels
    if type(emit).__name__ == "Categorical" and emit.d == 1 and emit._initialized:
        emit = emit.probs[0].tolist()
    if isinstance(emit, Emissions) and (emit.n_states != 1 or emit.numeric is not emit):
        raise InvalidModel(f"{name!r} needs a family of numbers with one state, not {emit!r}")
    if alphabet is None and isinstance(emit, Mapping) and (family := family_with_keys(emit)):
        emit = Parametrised({"name": family}, emit)
    if isinstance(emit, Parametrised | Emissions) or hasattr(emit, "log_probability"):
        if alphabet is not None or length not in (None, 1):
            raise InvalidModel(f"{name!r} emits numbers, which go with neither an alphabet nor a length")
        return Shared(emit)
    if isinstance(emit, str | Mapping):
        table, found = _from_mapping(name, {emit: 1.0} if isinstance(emit, str) else emit, alphabet, n_others)
        if length not in (None, found):
            raise InvalidModel(f"{name!r} has length {length}, but emits {found} symbols at a time")
    else:
        found, shape = length or 1, getattr(emit, "shape", ())
        _check_size(name, n_others + found, len(alphabet) if alphabet else 1, max(found, len(shape)) - 1, alphabet)
        table = as_floats(emit, f"the emissions of {name!r}")
        if found > 1 and alphabet is not None and table.size == len(alphabet) ** found:
            table = table.reshape((len(alphabet),) * found)
    _check_table(name, table, found, alphabet)
    return Shared(table, found)


def _check_size(name: str, n_states: int, n_symbols: int, order: int, alphabet: Alphabet | None) -> None:
    with located(f"with the context or the words of {name!r}"):
        check_table_size(n_states, n_symbols, order, alphabet)


def _from_mapping(
    name: str, emit: Mapping[Any, Any], alphabet: Alphabet | None, n_others: int = 0
) -> tuple[Floats, int]:
    """Symbols or words with their probabilities, or contexts with their rows. Also returns the words' length."""
    if alphabet is None:
        raise InvalidModel(f"{name!r} emits letters, so the builder needs an alphabet")
    keys = [_codes(name, key, alphabet) for key in emit]
    if len(lengths := {len(key) for key in keys}) != 1 or len(set(keys)) < len(keys):
        raise InvalidModel(f"the emissions of {name!r} need distinct words or contexts, all of one length")
    length, are_words = lengths.pop(), all(isinstance(value, Real) for value in emit.values())
    _check_size(name, n_others + (length if are_words else 1), len(alphabet), length - are_words, alphabet)
    if not are_words and len(keys) < len(alphabet) ** length:
        raise InvalidModel(f"{name!r} has emissions after {len(keys)} of the {len(alphabet) ** length} contexts")
    table = np.zeros((len(alphabet),) * (length + (not are_words)))
    for key, (context, value) in zip(keys, emit.items(), strict=True):
        row = _from_mapping(name, value, alphabet)[0] if isinstance(value, Mapping) else as_floats(value, "emissions")
        if row.shape != table.shape[length:]:
            raise InvalidModel(f"the emissions of {name!r} after {context!r} need one probability for each symbol")
        table[key] = row
    return table, length if are_words else 1


def _codes(name: str, text: Any, alphabet: Alphabet) -> tuple[int, ...]:
    try:
        codes = tuple(alphabet.encode([text] if text in alphabet.symbols else str(text)).tolist())
    except ValueError:
        codes = ()
    if not codes or max(codes) >= len(alphabet):
        raise InvalidModel(
            f"the emissions of {name!r} have {text!r}, which is not made of symbols of {alphabet!r}{alphabet.hint}"
        )
    return codes


def _check_table(name: str, table: Floats, length: int, alphabet: Alphabet | None) -> None:
    n_symbols = len(alphabet) if alphabet else table.shape[-1] if table.ndim else 0
    if not table.size or set(table.shape) != {n_symbols} or length not in (1, table.ndim):
        raise InvalidModel(
            f"the emissions of {name!r} have shape {table.shape}; give an axis of {n_symbols or 'all the'} symbols "
            + ("and one more for each symbol of context" if length == 1 else f"for each of the {length} in a word")
            + (alphabet.hint if alphabet else "")
        )
    if length == 1:
        SymbolEmissions(table[None], alphabet).check([name], check_sums=True)
    else:
        check_weights(table, lambda *_: f"the probability of a word of {name!r}")
        check_totals(table.sum().reshape(1), lambda _: f"the words of {name!r}")


def numeric_emissions(names: Sequence[str], emissions: Sequence[Shared], min_variance: Any) -> Emissions:
    """One family for the states that emit. A mixture of kinds becomes pomegranate's distributions."""
    values, ties = [each.value for each in emissions], first_of_each(emissions)
    kinds = [each.family if isinstance(each, Parametrised) else None for each in values]
    if kinds[0] is not None and all(kind == kinds[0] for kind in kinds):
        if min_variance is not None and "gaussian" not in kinds[0]["name"]:
            raise InvalidModel("min_variance goes with a Gaussian family")
        floor = {} if min_variance is None else {"min_variance": min_variance}
        family = from_entries(kinds[0] | floor, [each.entry for each in values], names, ties)
        family.check(names, check_sums=True)
        return family
    if all(isinstance(each, Emissions) for each in values):
        if min_variance is not None:
            raise InvalidModel("give min_variance to the states' own GaussianEmissions, and not to the builder")
        if whole := stacked(values, ties):
            whole.check(names, check_sums=True)
            return whole
    if shared := [key for each in values if isinstance(each, Emissions) for key in each.shared]:
        raise InvalidModel(f"{shared[0]!r} is shared, so all the states need one family and one value of it")
    from ..adapters.pomegranate.copies import working_copies
    from ..adapters.pomegranate.emissions import emissions_of
    from ..adapters.pomegranate.numeric import new_distributions

    def made(state: int) -> Any:
        family = values[state]
        if isinstance(family, Parametrised):
            floor = min_variance if "gaussian" in family.family["name"] else None
            family = numeric_emissions([names[state]], [emissions[state]], floor)
        if not isinstance(family, Emissions):
            return working_copies([family])[0]
        family.check([names[state]], check_sums=True)
        return new_distributions(family)[0].double()

    own = {first: made(first) for first in set(ties)}
    for first, distribution in own.items():
        if not distribution._initialized:
            raise InvalidModel(f"the distribution of {names[first]!r} has no parameters yet")
        if distribution.d != own[0].d:
            raise InvalidModel(f"{names[first]!r} emits {distribution.d} features, and {names[0]!r} {own[0].d}")
    return emissions_of([own[first] for first in ties], None)
