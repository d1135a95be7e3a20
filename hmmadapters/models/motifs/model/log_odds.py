"""A motif's score as a sum of terms, and what follows from them: its range and its p-values."""

from functools import cached_property
from math import isnan
from numbers import Real
from typing import Any

import numpy as np

from ....core.errors import InputError, InvalidModel
from . import chains
from .p_values import Tail, threshold


class LogOdds:
    """`terms[i][oldest, ..., base]` is position i's share of the score, in bits. Words are drawn from `background`."""

    def __init__(self, terms: chains.Tables, background: chains.Tables) -> None:
        if (
            is_infinite := np.equal(np.inf, terms.max(1) if isinstance(terms, np.ndarray) else list(map(np.max, terms)))
        ).any():
            raise InvalidModel(
                f"at position {is_infinite.argmax()} the background rules out a base that the motif allows, so scores "
                "would be infinite; give the background a pseudocount"
            )
        self.terms, self.background = terms, background
        self.width, self.order = len(terms), chains.order_of(terms)
        self._thresholds: dict[float, float] = {}  # one takes as long as to scan tens of megabases

    @cached_property
    def max_score(self) -> float:
        return self._best(self.terms)

    @cached_property
    def min_score(self) -> float:
        """The lowest of any possible site."""
        return -self._best(chains.each(lambda term: np.where(term > -np.inf, -term, term), self.terms))

    def _best(self, terms: chains.Tables) -> float:
        if isinstance(terms, np.ndarray):
            return float(terms.max(1).cumsum()[-1])  # added in the order in which a scan adds
        best = np.zeros(())
        for term in terms:
            best = best[..., None] + term
            best = best.max(0) if best.ndim > self.order else best
        return float(best.max())

    def score_at(self, relative: float) -> float:
        """The score that lies this share of the way from the lowest to the highest."""
        check_share("the relative score", relative)
        span = self.max_score - self.min_score
        return self.min_score + relative * span if relative < 0.5 else self.max_score - (1 - relative) * span

    def p_value(self, score: float) -> float:
        check_score(score)
        return 1.0 if score == -np.inf else self._tail.p_value(score)

    def threshold(self, p_value: float) -> float:
        check_share("the p-value", p_value)
        if (p_value := float(p_value)) not in self._thresholds:
            self._thresholds[p_value] = threshold(self.terms, self.background, p_value, self.max_score)
        return self._thresholds[p_value]

    @cached_property
    def _tail(self) -> Tail:
        return Tail(self.terms, self.background)


def check_share(what: str, value: Any) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{what} must be from 0 to 1, not {value!r}")


def check_score(value: Any) -> None:
    if not isinstance(value, Real) or isnan(value):
        raise InputError(f"a score must be a number of bits, not {value!r}")
