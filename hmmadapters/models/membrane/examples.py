"""Annotated proteins, as partial labels for the grammar."""

import re
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from Bio.Align import substitution_matrices

from ...core.alphabets import PROTEIN
from ...core.arrays import Floats, Integers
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
    return Example(encoded(protein.name, protein.sequence), labels, not {HELIX, SIGNAL} & set(names))


def mutated(each: Example, rate: float, rng: np.random.Generator) -> Example:
    """A made-up relative with the same labels: a share of the residues is drawn again, by their BLOSUM62 odds."""
    codes = each.codes.copy()
    places = np.flatnonzero((rng.random(len(codes)) < rate) & (codes < len(PROTEIN)))
    codes[places] = (_substitutions()[codes[places], :-1] < rng.random((len(places), 1))).sum(1)
    return each._replace(codes=codes)


@cache
def _substitutions() -> Floats:
    """Cumulative probabilities in each row. The scores are in half bits."""
    scores = substitution_matrices.load("BLOSUM62")
    odds = 2 ** (np.array([[scores[old][new] for new in PROTEIN.symbols] for old in PROTEIN.symbols]) / 2)
    return odds.cumsum(1) / odds.sum(1, keepdims=True)
