"""Recognise states by the words that people write for them."""

import re
from collections.abc import Sequence

from ..core.arrays import Integers
from ..spec.labelling import Labelling
from ..spec.model import ModelSpec


def indices_of(words: Sequence[str], names: Sequence[str]) -> list[int] | None:
    """By name or, where those are distinct, by lower case or by initial. None unless every word is known."""
    lowered = [word.lower() for word in words]
    for keys, spellings in (
        (words, names),
        (lowered, [name.lower() for name in names]),
        (lowered, [name[0].lower() if name[0].isalpha() else name for name in names]),
    ):
        indices = {spelling: index for index, spelling in enumerate(spellings)}
        if len(indices) == len(names) and all(key in indices for key in keys):
            return [indices[key] for key in keys]
    return None


def states_or_labels(words: Sequence[str], spec: ModelSpec) -> tuple[list[int], Integers | None] | None:
    """Indices of drawn states and None; or indices of labels, and the label of each drawn state."""
    if (states := indices_of(words, spec.named.names)) is not None:
        return states, None
    labelling = Labelling(spec)
    if (indices := indices_of(words, labelling.names)) is not None:
        return indices, labelling.of_drawn
    return None


def columns_of(headings: Sequence[str], names: Sequence[str]) -> list[int] | None:
    """Each state's column, if just one is headed by its name, by words with its name in them, or by its initial."""
    tests = (
        lambda name, heading: heading == name,
        lambda name, heading: heading.lower() == name.lower(),
        lambda name, heading: not name.isdecimal() and name.lower() in re.split(r"[\W_]+", heading.lower()),
        lambda name, heading: name[0].isalpha() and heading.lower() == name[0].lower(),
    )
    for heads in tests:
        matches = [[column for column, heading in enumerate(headings) if heads(name, heading)] for name in names]
        if all(len(each) == 1 for each in matches) and len({each[0] for each in matches}) == len(names):
            return [each[0] for each in matches]
    return None
