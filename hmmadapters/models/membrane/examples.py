"""Annotated proteins, as partial labels for the grammar."""

import re
from typing import Any, NamedTuple

from ...core.arrays import Integers
from ...core.errors import located
from ...formats.three_line import LabelledProtein
from .grammar import HELIX, LETTERS, SIGNAL
from .proteins import encoded

_LABEL_OF = {letter: label for label, letter in LETTERS.items()}
_TRUSTED_HELIX = range(11, 31)  # the lengths that the grammar has


class Example(NamedTuple):
    codes: Integers
    labels: list[tuple[Any, int, int]]
    is_plain: bool  # it has neither a helix nor a signal peptide


def runs(labels: str) -> list[tuple[str, int, int]]:
    return [(run[1], *run.span()) for run in re.finditer(r"(.)\1*", labels)]


def example(protein: LabelledProtein, slack: int) -> Example:
    """Within `slack` of a helix's end either label will do, but the middle of each segment keeps its own."""
    found = [
        (None if letter == "H" and end - start not in _TRUSTED_HELIX else _LABEL_OF.get(letter), start, end)
        for letter, start, end in runs(protein.labels)
    ]
    names, segments = [None, *(label for label, _, _ in found), None], []
    for (label, start, end), before, after in zip(found, names, names[2:], strict=False):
        room = min(slack, (end - start - 1) // 2)
        left, right = (room * (HELIX in (label, other) and other is not None) for other in (before, after))
        segments += [
            (frozenset([before, label]), start, start + left),
            (label, start + left, end - right),
            (frozenset([label, after]), end - right, end),
        ]
    labels = [(label, start, end) for label, start, end in segments if start < end]
    with located(f"record {protein.name!r}"):
        codes = encoded(protein.sequence.encode(errors="replace"))
    return Example(codes, labels, not {HELIX, SIGNAL} & set(names))
