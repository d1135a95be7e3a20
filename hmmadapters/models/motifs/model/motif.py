"""A motif: a distribution over DNA words of one width."""

from collections.abc import Iterable
from copy import copy
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ....core.alphabets import DNA
from ....core.arrays import Floats, Integers, log
from ....core.errors import InputError, InvalidModel, InvalidSequence, check_amount, check_count, located
from ....core.probabilities import as_floats, check_totals, sums_to_one
from ....formats.motifs.entry import PSEUDOCOUNT
from . import chains
from .background import Background
from .log_odds import LogOdds
from .sites import cross_validate, encode_sites, windows_at

_UNIFORM = Background()


class Motif:
    """A weight matrix or, with an order above 0, an inhomogeneous Markov model. Bases go A, C, G, T.

    `probabilities` is a (width, 4) matrix, or a table for each position: `tables[i][oldest, ..., latest, base]`,
    with min(i, order) bases of context.

    Scores, relative entropy and p-values are against `background`. It is "uniform", four probabilities,
    a `Background`, or a motif of the same width, such as one fitted to decoys. `against` changes it.
    `counts` are those that it was fitted to, without pseudocounts. They are only kept for writing to files.
    """

    def __init__(
        self,
        probabilities: Any,
        *,
        name: str = "motif",
        description: str = "",
        background: Any = "uniform",
        counts: Any = None,
    ) -> None:
        self.tables = chains.as_tables(probabilities, "probabilities")
        self.width, self.order = len(self.tables), chains.order_of(self.tables)
        self.counts = None if counts is None else chains.as_tables(counts, "counts")
        if self.counts is not None and (len(self.counts), chains.order_of(self.counts)) != (self.width, self.order):
            raise InvalidModel("the counts and the probabilities differ in width or order")
        if self.order or not sums_to_one(np.sum(self.tables, 1)):
            for position, table in enumerate(self.tables):
                with located(f"position {position}"):
                    check_totals(np.atleast_1d(table.sum(-1)), lambda *_: "the probabilities", "; are they counts?")
        if not isinstance(name, str) or name.split() != [name] or not name.isprintable():
            raise InvalidModel(f"a motif's name is one word, not {name!r}")
        self.name, self.description = name, " ".join(description.split())
        self.background = self._as_background(background)

    @classmethod
    def from_counts(cls, counts: Any, pseudocount: float = PSEUDOCOUNT, **details: Any) -> "Motif":
        """`counts` is shaped as `probabilities`, or is a dict of rows by base. `pseudocount` is added to each."""
        check_amount("the pseudocount", pseudocount)
        tables = chains.as_tables(counts, "counts")
        return cls(chains.each(lambda table: chains.conditional(table + pseudocount), tables), counts=tables, **details)

    @classmethod
    def from_sites(
        cls,
        sites: Any,
        order: int | Literal["auto"] = 0,
        pseudocount: float = PSEUDOCOUNT,
        *,
        seed: int = 0,
        **details: Any,
    ) -> "Motif":
        """`sites` is a list of aligned sequences, an array of (sites, width) codes, or a file's `pathlib.Path`.

        The order "auto" is the best of `cross_validate`. A word with an ambiguous base is not counted.
        """
        codes, _ = encode_sites(sites)
        if not len(codes):
            raise InvalidSequence("there are no sites")
        if order == "auto":
            fits = cross_validate(codes, pseudocount=pseudocount, seed=seed)
            order = max(fits, key=fits.__getitem__)
        chains.check_size(codes.shape[1], order)
        return cls.from_counts(chains.count_sites(codes, order), pseudocount, **details)

    def against(self, background: Any) -> "Motif":
        """This motif with another background; with None, itself."""
        if background is None:
            return self
        motif = copy(self)
        motif.background = self._as_background(background)
        vars(motif).pop("log_odds", None)
        return motif

    def _as_background(self, given: Any) -> "Background | Motif":
        if isinstance(given, Motif) and given.width != self.width:
            raise InvalidModel(f"{self.name!r} has {self.width} positions, but its background has {given.width}")
        return given if isinstance(given, Motif) else as_background(given)

    def tables_for(self, width: int) -> chains.Tables:
        """As a background."""
        return self.tables[:width]

    @property
    def factor(self) -> str:
        """The description, which in a library is the factor's name; or else the name."""
        return self.description or self.name

    def __repr__(self) -> str:
        return f"<Motif {self.name!r} of order {self.order}: {self.consensus}>"

    @cached_property
    def probabilities(self) -> Floats:
        """P(base) at each position, as (width, 4); for a higher order, summed over contexts."""
        return as_floats([joint.reshape(-1, 4).sum(0) for joint in chains.joints(self.tables)], "probabilities")

    @property
    def consensus(self) -> str:
        return str(DNA.decode(self.probabilities.argmax(1)))

    def n_parameters(self, *, by_position: bool = False, free: bool = False) -> Any:
        """4^(k+1) at a position with k bases of context. A quarter fewer are `free`, since rows sum to 1."""
        return _total(np.array([table.size // 4 * (3 if free else 4) for table in self.tables]), by_position)

    def entropy(self, *, by_position: bool = False) -> Any:
        """H, in bits. A position's share is conditional on its context, so the shares add up to the word's."""
        return _total(0.0 - self._expectations([log(table) / np.log(2) for table in self.tables]), by_position)

    def information_content(self, *, by_position: bool = False) -> Any:
        """2 - H at each position, in bits."""
        return _total(2 - self.entropy(by_position=True), by_position)

    def relative_entropy(self, background: Any = None, *, by_position: bool = False) -> Any:
        """The mean score of a site, in bits."""
        return _total(self._expectations(self.against(background)._score_terms()), by_position)

    def expected_spacing(self, background: Any = None) -> float:
        """2 to the relative entropy: roughly the bases between chance hits as good as a typical site, on one strand."""
        with np.errstate(over="ignore"):
            return float(np.exp2(self.relative_entropy(background)))

    def _expectations(self, terms: chains.Tables) -> Floats:
        pairs = zip(chains.joints(self.tables, chains.order_of(terms)), terms, strict=True)
        return np.array([(joint * np.where(joint > 0, term, 0)).sum() for joint, term in pairs])

    def _score_terms(self) -> chains.Tables:
        others = self.background.tables_for(self.width)
        are_matrices = isinstance(self.tables, np.ndarray) and isinstance(others, np.ndarray)
        if are_matrices and np.all(self.tables) and np.all(others):
            return np.log2(np.divide(self.tables, others))
        reached = chains.joints(self.tables, max(self.order, chains.order_of(others)))
        with np.errstate(divide="ignore", invalid="ignore"):
            return [
                np.where(joint > 0, np.log2(table / other), -np.inf)
                for joint, table, other in zip(reached, self.tables, others, strict=True)
            ]

    @cached_property
    def log_odds(self) -> LogOdds:
        """The score's terms, its range and its p-values."""
        with located(f"motif {self.name!r}"):
            return LogOdds(self._score_terms(), self.background.tables_for(self.width))

    def log_probability(self, sites: Any) -> Any:
        """ln P(site): a float for one site, or an array for many. An ambiguous base is summed over."""
        return self._for_each(
            sites, [log(table) for table in self.tables], lambda some: chains.summed_log_probability(self.tables, some)
        )

    def score(self, sites: Any, background: Any = None) -> Any:
        """log2 P(site | motif) / P(site | background): a float for one site, or an array for many."""
        log_odds = self.against(background).log_odds

        def summed(some: Integers) -> Floats:
            ours, theirs = (chains.summed_log_probability(each, some) for each in (self.tables, log_odds.background))
            return (ours - np.where(ours > -np.inf, theirs, 0)) / np.log(2)

        return self._for_each(sites, log_odds.terms, summed)

    def score_at(self, sequence: Any, starts: Any, strand: str = "+", background: Any = None) -> Floats:
        """The scores of the windows that begin at `starts`, which count along the forward strand for either strand.

        `sequence` is text or an array of `DNA` codes. What lies beyond its ends is unknown, like N.
        """
        return self.score(windows_at(sequence, starts, self.width, strand), background)

    def _for_each(self, sites: Any, terms: chains.Tables, of_ambiguous: Any) -> Any:
        codes, is_single = encode_sites(sites)
        if codes.shape[1] != self.width:
            raise InvalidSequence(f"a site of {self.name!r} has {self.width} bases, not {codes.shape[1]}; use scan")
        values = chains.sum_of_terms(terms, codes)
        if codes.max(initial=0) > 3:
            ambiguous = (codes > 3).any(1)
            values[ambiguous] = of_ambiguous(codes[ambiguous])
        return float(values[0]) if is_single else values

    def p_value(self, score: float, background: Any = None) -> float:
        """The probability that a word of the background scores at least this."""
        return self.against(background).log_odds.p_value(score)

    def threshold(self, p_value: float, background: Any = None) -> float:
        """The lowest score of any word whose p-value is at most this; infinity if there is none."""
        return self.against(background).log_odds.threshold(p_value)

    def reverse_complement(self) -> "Motif":
        background = self.background.reverse_complement() if isinstance(self.background, Motif) else self.background
        tables = chains.reverse_complement(self.tables)
        counts = None if self.counts is None or self.order else np.flip(self.counts)
        return Motif(tables, name=self.name, description=self.description, background=background, counts=counts)

    def sample(self, count: int, seed: int = 0) -> list[str]:
        check_count("count", count)
        check_count("seed", seed, minimum=0)
        text = str(DNA.decode(chains.sample(self.tables, count, np.random.default_rng(seed)).ravel()))
        return [text[first : first + self.width] for first in range(0, len(text), self.width)]


def as_motifs(motifs: Any, background: Any = None) -> list[Motif]:
    """One motif or many as a list, against `background` unless that is None."""
    motifs = list(motifs) if isinstance(motifs, Iterable) and not isinstance(motifs, str) else [motifs]
    if not motifs or not all(isinstance(motif, Motif) for motif in motifs):
        raise InputError("the first argument must be a Motif or a list of them")
    if background is not None and not isinstance(background, Motif):
        background = as_background(background)
    return [motif.against(background) for motif in motifs]


def as_background(given: Any) -> Background:
    if isinstance(given, Background):
        return given
    if isinstance(given, Motif) or (isinstance(given, str) and given != "uniform"):
        raise InvalidModel(f"the background here is 'uniform', four probabilities or a Background, not {given!r}")
    return _UNIFORM if given is None or isinstance(given, str) else Background(given)


def _total(values: Any, by_position: bool) -> Any:
    return values if by_position else values.sum().item()
