"""The ready models of human splice sites. scripts/train_splice_sites.py makes their files.

Each is a logistic regression of sites against decoys. Its log-odds are a sum of weights for the words at groups of
positions. Tilting a Markov chain of the decoys by them gives another chain, so the model is a `Motif` like any other.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np

from ...core.arrays import Floats
from .model import chains
from .model.motif import Motif


@cache
def human_donor() -> Motif:
    """The 5' splice site: 3 bases of exon and 6 of intron, against the other GTs and GCs of human genes.

    A GC donor is weak. A window with neither at +1 and +2 is impossible.
    """
    saved = json.loads(file_of("human-donor").read_text())
    terms = _terms(saved["terms"], 9, 8)
    log_odds, (slope, intercept) = sum(term[(..., *[None] * (8 - i))] for i, term in enumerate(terms)), saved["gc"]
    is_c = (np.arange(4) == 1).reshape(4, 1, 1, 1, 1)  # at +2
    terms = [*map(np.zeros_like, terms[:-1]), np.where(is_c, slope * log_odds + intercept, log_odds)]
    return _tilted(saved["decoys"], terms, "human-donor", "human 5' splice site")


@cache
def human_acceptor() -> Motif:
    """The 3' splice site: 20 bases of intron and 3 of exon, against the other AGs of human genes.

    A window whose intron does not end in AG is impossible.
    """
    saved = json.loads(file_of("human-acceptor").read_text())
    return _tilted(saved["decoys"], _terms(saved["terms"], 23, 4), "human-acceptor", "human 3' splice site")


READY = {"human-donor": (human_donor, -3), "human-acceptor": (human_acceptor, -20)}  # with the first position's number


def file_of(name: str) -> Path:
    return Path(__file__).with_name(f"{name.replace('-', '_')}.json")


def _terms(groups: list[tuple[list[int], list[float]]], width: int, order: int) -> list[Floats]:
    """A table for each position, with the weights of the groups that end there."""
    terms = [np.zeros((4,) * (min(position, order) + 1)) for position in range(width)]
    for positions, weights in groups:
        shape = [4 if position in positions else 1 for position in range(positions[0], positions[-1] + 1)]
        terms[positions[-1]] += np.reshape(weights, shape)
    return terms


def _tilted(decoy_counts: list[Floats], terms: list[Floats], name: str, description: str) -> Motif:
    """The chain whose probabilities are proportional to the decoys' times e to the sum of the terms."""
    decoys, tables, onward = Motif.from_counts(decoy_counts, 0, name="decoys"), list[Floats](), np.ones(())
    for table, term in zip(decoys.tables[::-1], terms[::-1], strict=True):
        weights = table * np.exp(term) * onward
        tables.insert(0, chains.conditional(weights))
        onward = weights.sum(-1)
    return Motif(tables, name=name, description=description, background=decoys)
