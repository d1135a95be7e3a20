"""Let every family's constructor take data frames: a row for each state, and a column for each feature or symbol."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import wraps
from typing import Any

from ..core.alphabets import Alphabet
from ..core.labelled import in_order, names_in, order_of


def honouring_labels(constructor: Callable[..., None]) -> Callable[..., None]:
    """Frames are aligned with one another. The family keeps their labels, as `state_labels` and its feature names."""

    @wraps(constructor)
    def construct(family: Any, *args: Any, **options: Any) -> None:
        if not (frames := [each for each in (*args, *options.values()) if hasattr(each, "to_numpy")]):
            return constructor(family, *args, **options)
        states, columns = names_in(frames, "index"), names_in(frames, "columns")
        if family.emits_symbols:
            alphabet = args[1] if len(args) > 1 else options.get("alphabet")
            columns = _symbols(frames[0], alphabet)
            if alphabet is None and columns and not all(map(str.isdecimal, columns)):
                letters = Alphabet(columns)
                args, options = (
                    (args, options | {"alphabet": letters})
                    if len(args) < 2
                    else ((args[0], letters, *args[2:]), options)
                )
        elif columns and options.get("feature_names") is not None:
            columns = tuple(options["feature_names"])

        def aligned(value: Any) -> Any:
            rows = in_order(value, "index", states, "the emissions")
            return in_order(rows, "columns", columns, "the emissions")

        constructor(family, *map(aligned, args), **{key: aligned(each) for key, each in options.items()})
        family.state_labels = states
        if columns and not family.emits_symbols and family.n_components == 1 and family.response_names is None:
            family.response_names = columns

    return construct


def _symbols(frame: Any, alphabet: Alphabet | None) -> tuple[str, ...] | None:
    """The order that the columns must take. Without an alphabet, numbers stand for symbols in rising order."""
    if alphabet is not None:
        return Alphabet.of(alphabet).symbols
    labels = names_in([frame], "columns")
    return tuple(sorted(labels, key=int)) if labels and all(map(str.isdecimal, labels)) else labels


def in_state_order(family: Any, state_names: Sequence[str]) -> Any:
    """A family without `state_labels`, whose states are in the order of these names."""
    if family.state_labels is None:
        return family
    ordered = copy(family.taken(order_of(family.state_labels, state_names, "the rows of the emissions")))
    ordered.state_labels = None
    return ordered
