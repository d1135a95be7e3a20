"""A motif's score as a sum of terms, with its range and its p-values. Twin: `hmmreference.motifs.p_value`.

The two halves of a word are listed apart, and sorted, so that 2 x 4^(w/2) scores stand for all 4^w. A list that
outgrows its limit has its closest scores merged, and only then is a p-value not exact. Weight matrices, which
come by the thousand, get their thresholds and lists from a kernel that works in the same way.
"""

from functools import cached_property
from math import isnan
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ....core.arrays import Floats, Integers
from ....core.errors import InputError, InvalidModel, UnsupportedModel, check_range
from ....engine.windows.tail_kernel import TIE, find_threshold, list_words
from . import chains

_HALF_LIMIT, _WHOLE_LIMIT = 4**10, 4**8
_MATRIX_LIMIT, _ROUGH_MATRIX_LIMIT = 4**7, 4**4  # pooling costs less where there are no contexts to keep apart
_MAX_WIDE_ORDER = 5
_QUICK_WIDTH, _ROUGH_LIMIT, _ROUGH_ERROR = 15, 4**6, 0.25


class _Words(NamedTuple):
    contexts: Integers  # each one's last bases
    scores: Floats
    probabilities: Floats


def _extended(
    context: int, terms: chains.Tables, background: chains.Tables, order: int, limit: int, floor: float = -np.inf
) -> _Words:
    """All ways to go on from a context through some positions, but for those that cannot add up to `floor`."""
    words = _Words(np.array([context]), np.zeros(1), np.ones(1))
    still_possible = sum(term.max() for term in terms)
    for term, table in zip(terms, background, strict=True):
        if len(words.scores) > limit // 4:
            words = _merged(words, 4**order, limit // 4)
        still_possible -= term.max()
        indices = 4 * words.contexts + np.arange(4)[:, None]
        scores = words.scores + term.ravel()[indices]
        probabilities = words.probabilities * table.ravel()[indices & (table.size - 1)]
        kept = (scores > floor - still_possible - 2 * TIE) & (probabilities > 0)
        words = _Words(indices[kept] & (4**order - 1), scores[kept], probabilities[kept])
    return words


def _merged(words: _Words, n_contexts: int, limit: int) -> _Words:
    """Pool the words of one context and one narrow band of scores at their mean, so that errors mostly cancel."""
    n_bands = max(limit // n_contexts, 1 << 9)
    above = words.scores - words.scores.min()
    keys = words.contexts * n_bands + (above * ((n_bands - 1) / (above.max() + TIE))).astype(np.int64)
    totals: Any = np.bincount(keys, words.probabilities)
    used = np.flatnonzero(totals)
    means: Any = np.bincount(keys, words.scores * (words.probabilities / totals[keys]))
    return _Words(used // n_bands, means[used], totals[used])


class SortedScores:
    """Some words' scores, lowest first and then infinity, each with the probability of it or a later one."""

    def __init__(self, words: _Words) -> None:
        by_score = np.argsort(words.scores)
        self.scores = np.append(words.scores[by_score], np.inf)
        self.tails = np.append(words.probabilities[by_score[::-1]].cumsum()[::-1], 0)

    def first_reaching(self, scores: Floats) -> Integers:
        return np.searchsorted(self.scores, scores - TIE)

    def ranks(self, scores: Floats) -> Integers:
        """For scores that some word has. Pooling may have put even the best entry below such a score."""
        return np.minimum(self.first_reaching(scores), len(self.scores) - 2)

    def p_values(self, scores: Floats) -> Floats:
        return np.minimum(self.tails[self.first_reaching(scores)], 1)


def _is_short(terms: chains.Tables) -> bool:
    if len(terms) > 10 and chains.order_of(terms) > _MAX_WIDE_ORDER:
        raise UnsupportedModel(
            f"beyond 10 positions, p-values need a motif and background of order {_MAX_WIDE_ORDER} or less"
        )
    return len(terms) <= 10


def upper_scores(terms: chains.Tables, background: chains.Tables, floor: float) -> SortedScores:
    """One list of the words that score at least `floor`: quick to look many hits up in, but merged sooner."""
    if not chains.order_of(terms):
        limit = 4 ** len(terms) if _is_short(terms) else _MATRIX_LIMIT
        words, count = _listed(np.array(terms), np.array(background), 0, len(terms), floor, limit)
        return SortedScores(_Words(np.zeros(count, np.int64), *words[:, :count]))
    limit = _HALF_LIMIT if _is_short(terms) else _WHOLE_LIMIT * 4 ** min(chains.order_of(terms), 2)
    return SortedScores(_extended(0, terms, background, chains.order_of(terms), limit, floor))


def threshold(terms: chains.Tables, background: chains.Tables, p_value: float, max_score: float) -> float:
    """A rough answer first, so that the words far below it need not be listed."""
    if not chains.order_of(terms):
        return _matrix_threshold(np.array(terms), np.array(background), p_value)
    if len(terms) > _QUICK_WIDTH:
        floor = min(Tail(terms, background, limit=_ROUGH_LIMIT).threshold(p_value), max_score) - _ROUGH_ERROR
        if (tail := Tail(terms, background, floor)).p_value(floor) > p_value * (1 + TIE):
            return tail.threshold(p_value)
    return Tail(terms, background).threshold(p_value)


def _listed(terms: Floats, chances: Floats, first: int, last: int, floor: float, limit: int) -> tuple[Floats, int]:
    work = np.empty((2, 2, limit + 1))
    return work[0], list_words(terms, chances, first, last, float(floor), work)


def _matrix_threshold(terms: Floats, chances: Floats, p_value: float) -> float:
    width, floors = len(terms), [-np.inf]
    if width > 8:
        words, count = _listed(terms, chances, 0, width, -np.inf, _ROUGH_MATRIX_LIMIT)
        rough = float(words[0, words[1, : count - 1].cumsum().searchsorted(p_value)])
        floors = [rough - _ROUGH_ERROR, rough - 10 * _ROUGH_ERROR, -np.inf]
    limit = 4 ** ((width + 1) // 2) if width <= 20 else _MATRIX_LIMIT
    for floor in floors:
        left = _listed(terms, chances, 0, width // 2, floor, limit)
        right = _listed(terms, chances, width // 2, width, floor, limit)
        if not isnan(found := find_threshold(*left, *right, floor, p_value)):
            break
    return float(found)


class Tail:
    """It is right for scores of at least `floor`."""

    def __init__(
        self, terms: chains.Tables, background: chains.Tables, floor: float = -np.inf, limit: int = _HALF_LIMIT
    ) -> None:
        order = chains.order_of(terms)
        middle = 0 if _is_short(terms) and order else (len(terms) + order) // 2
        left = _extended(
            0, terms[:middle], background[:middle], order, limit, floor - sum(term.max() for term in terms[middle:])
        )
        contexts = np.unique(left.contexts)
        self._halves = []  # for each context at the join: left scores, their probabilities, and the right halves
        for context in contexts:
            chosen = np.flatnonzero(left.contexts == context)
            chosen = chosen[np.argsort(-left.scores[chosen])]  # searches for rising scores are several times faster
            needed = floor - left.scores[chosen[0]]
            right = _extended(context, terms[middle:], background[middle:], order, limit // len(contexts), needed)
            self._halves.append((left.scores[chosen], left.probabilities[chosen], SortedScores(right)))

    def p_value(self, score: float) -> float:
        total = sum(weights @ right.p_values(score - scores) for scores, weights, right in self._halves)
        return min(float(total), 1.0)

    def threshold(self, p_value: float) -> float:
        """By bisection. A left half whose share is the same at both bounds is settled, and is not looked at again."""
        allowed = p_value * (1 + 1e-12)  # sums that equal it, but for rounding, count
        halves = [half for half in self._halves if len(half[2].scores) > 1]
        low = min(scores[-1] + right.scores[0] for scores, _, right in halves) - 1
        high = max(scores[0] + right.scores[-2] for scores, _, right in halves) + 1
        open_halves = [(*half, np.full(len(half[0]), half[2].tails[0]), np.zeros(len(half[0]))) for half in halves]
        while high - low > TIE / 4:
            middle = (low + high) / 2
            at_middle = [right.tails[right.first_reaching(middle - scores)] for scores, _, right, _, _ in open_halves]
            is_low = sum(half[1] @ tails for half, tails in zip(open_halves, at_middle, strict=True)) > allowed
            low, high = (middle, high) if is_low else (low, middle)
            narrowed = []
            for (scores, weights, right, at_low, at_high), tails in zip(open_halves, at_middle, strict=True):
                at_low, at_high = (tails, at_high) if is_low else (at_low, tails)
                is_open = at_low != at_high
                allowed -= weights[~is_open] @ tails[~is_open]
                if is_open.any():
                    narrowed.append((scores[is_open], weights[is_open], right, at_low[is_open], at_high[is_open]))
            open_halves = narrowed
        return float(
            min((scores + right.scores[right.first_reaching(high - scores)]).min() for scores, _, right in halves)
        )


class LogOdds:
    """`terms[i][oldest, ..., base]` is position i's share of the score, in bits. Words are drawn from `background`."""

    def __init__(self, terms: chains.Tables, background: chains.Tables) -> None:
        highest = terms.max(1) if isinstance(terms, np.ndarray) else np.array([term.max() for term in terms])
        if (is_infinite := highest == np.inf).any():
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
        check_range("the relative score", relative)
        span = self.max_score - self.min_score
        return self.min_score + relative * span if relative < 0.5 else self.max_score - (1 - relative) * span

    def p_value(self, score: float) -> float:
        check_score(score)
        return 1.0 if score == -np.inf else self._tail.p_value(score)

    def threshold(self, p_value: float) -> float:
        check_range("the p-value", p_value)
        if (p_value := float(p_value)) not in self._thresholds:
            self._thresholds[p_value] = threshold(self.terms, self.background, p_value, self.max_score)
        return self._thresholds[p_value]

    @cached_property
    def _tail(self) -> Tail:
        return Tail(self.terms, self.background)


def check_score(value: Any) -> None:
    if not isinstance(value, Real) or isnan(value):
        raise InputError(f"a score must be a number of bits, not {value!r}")
