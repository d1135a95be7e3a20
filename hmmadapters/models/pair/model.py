"""The pair HMM of Durbin, Eddy, Krogh and Mitchison, Biological Sequence Analysis (1998), chapter 4."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any, NamedTuple, get_args

import numpy as np

from ...core.alphabets import Alphabet
from ...core.arrays import Floats, Integers, random_generator
from ...core.errors import InvalidModel, check_choice, check_count
from ...core.probabilities import as_floats, check_totals, check_weights
from ...engine.pair.forward import Forward, WideWeights, sum_by_pair
from ...engine.pair.stripes import Mode, Weights
from ...engine.pair.viterbi import best_paths, heaviest_matches
from ...formats.alignments import GAPS
from .alignment import MAX_CELLS, MAX_KEPT_CELLS, M, PairAlignment, Pairs, X, positions_of, read_rows

MAX_SYMBOLS = 254


class Scores(NamedTuple):
    """In nats. An alignment's log-odds are its score plus `constant`, plus `final_gap_bonus` if it ends in a gap."""

    matrix: Floats  # in the alphabet's order, with x down the rows
    gap_open: float  # the cost of a gap's first letter
    gap_extend: float  # of each further one
    final_gap_bonus: float  # log((1 - 2 delta - tau) / (1 - epsilon - tau))
    constant: float  # log(tau / eta^2)


@dataclass(frozen=True, eq=False, repr=False)
class PairHMM:
    """M emits two aligned letters by `match`; X and Y emit a letter of x or of y alone, by `background`.

    A path starts as if from M. M opens each kind of gap with probability `delta`, a gap extends with `epsilon`,
    and every state ends with `tau`. X and Y never adjoin. The random model emits x and then y from
    `background`, ending each with probability `eta`.

    `mode` is "global", "semi-global" or "local". In the last two a path runs from a match to a match, and the random
    model emits the flanks around it. In a semi-global one, only x or y has a flank at each end.
    """

    alphabet: Alphabet
    match: Floats  # (symbols, symbols): the joint probability of two aligned letters, with x down the rows
    background: Floats
    delta: float
    epsilon: float
    tau: float
    eta: float

    def __post_init__(self) -> None:
        alphabet = Alphabet.of(self.alphabet)
        if alphabet.has_words or len(alphabet) > MAX_SYMBOLS or set(GAPS) & set(alphabet.symbols):
            raise InvalidModel(f"a pair HMM needs at most {MAX_SYMBOLS} single letters, none of them in {GAPS!r}")
        object.__setattr__(self, "alphabet", alphabet)
        object.__setattr__(self, "match", checked_distribution(self.match, "match", alphabet, 2))
        object.__setattr__(self, "background", checked_background(self.background, alphabet))
        for name in ("delta", "epsilon", "tau", "eta"):
            object.__setattr__(self, name, checked_probability(getattr(self, name), name))
        for name, rest in (("2 delta", self._match_to_match), ("epsilon", self._gap_to_match)):
            if rest <= 0:
                raise InvalidModel(f"{name} + tau is {1 - rest:g}; it must be under 1, to leave room for a match")

    def __repr__(self) -> str:
        rates = ", ".join(f"{name}={getattr(self, name):.4g}" for name in ("delta", "epsilon", "tau", "eta"))
        return f"<PairHMM over {self.alphabet!r}: {rates}>"

    @property
    def _match_to_match(self) -> float:
        return 1 - 2 * self.delta - self.tau

    @property
    def _gap_to_match(self) -> float:
        return 1 - self.epsilon - self.tau

    @cached_property
    def code_scores(self) -> Floats:
        """The substitution matrix, with the ambiguity letters too."""
        members = self.alphabet.members
        alone = np.log(members @ self.background) + math.log1p(-self.eta)
        with np.errstate(divide="ignore"):
            joint = np.log(members @ self.match @ members.T)
        return joint + math.log(self._match_to_match) - alone[:, None] - alone

    def to_scores(self) -> Scores:
        """The substitution matrix and affine gap costs under which the best alignment is Viterbi's."""
        size, going_on = len(self.alphabet), math.log1p(-self.eta)
        bonus = math.log(self._match_to_match / self._gap_to_match)
        return Scores(
            self.code_scores[:size, :size].copy(),
            going_on - math.log(self.delta) + bonus,
            going_on - math.log(self.epsilon),
            bonus,
            math.log(self.tau) - 2 * math.log(self.eta),
        )

    def viterbi(self, x: Any, y: Any, mode: Mode = "global") -> PairAlignment:
        """The most probable alignment."""
        return self.viterbi_batch([(x, y)], mode, threads=1)[0]

    def viterbi_batch(
        self, pairs: Iterable[Any], mode: Mode = "global", *, threads: int | None = None
    ) -> list[PairAlignment]:
        """The most probable alignment of each (x, y)."""
        weights = self._weights_in(mode)
        if not len(batch := Pairs(pairs, self.alphabet, MAX_CELLS)):
            return []
        scores, paths, starts = best_paths(weights, batch.codes, batch.bounds, threads)
        batch.require_possible(int(scores.argmin()), scores.min())
        log_odds = scores + self._offset(batch.lengths.sum(axis=1), mode)
        joint = log_odds + self._log_random(batch)
        columns = batch.texts[::2], batch.texts[1::2], paths, log_odds.tolist(), joint.tolist()
        return list(map(PairAlignment, *columns, repeat(None), repeat(self.alphabet), repeat(mode), *starts.T.tolist()))

    def log_likelihood(self, x: Any, y: Any, mode: Mode = "global") -> float:
        """log P(x, y), summed over all alignments."""
        return self.log_odds(x, y, mode) + self.random_log_likelihood(x, y)

    def random_log_likelihood(self, x: Any, y: Any) -> float:
        """log P(x, y | random model)."""
        return float(self._log_random(Pairs([(x, y)], self.alphabet, MAX_CELLS))[0])

    def log_odds(self, x: Any, y: Any, mode: Mode = "global") -> float:
        """log P(x, y) - log P(x, y | random model): the evidence that the two are related, however they align."""
        pair = Pairs([(x, y)], self.alphabet, MAX_CELLS)
        forward = Forward(self._wide_weights_in(mode), *pair[0], keep=False)
        return forward.log_total + self._offset(len(pair.codes), mode)

    def posteriors(self, x: Any, y: Any, mode: Mode = "global") -> Floats:
        """(len(x), len(y)): the probability that x[i] is aligned to y[j]."""
        return self._forward(Pairs([(x, y)], self.alphabet, MAX_KEPT_CELLS), 0, mode).smooth().matches()

    def score(self, alignment: Any) -> PairAlignment:
        """An alignment, or two gapped rows of a global one, with its scores in this model: -inf if X and Y adjoin."""
        if isinstance(alignment, PairAlignment):
            pair = Pairs([(alignment.x, alignment.y)], self.alphabet, MAX_CELLS)
            return self._scored(pair, alignment.path, alignment.mode, (alignment.x_start, alignment.y_start))
        x, y, path = read_rows(alignment)
        return self._scored(Pairs([(x, y)], self.alphabet, MAX_CELLS), path)

    def alignment_log_posterior(self, alignment: Any) -> float:
        """log P(alignment | x, y)."""
        scored = self.score(alignment)
        total = self.log_odds(scored.x, scored.y, scored.mode)
        Pairs([(scored.x, scored.y)], self.alphabet, MAX_CELLS).require_possible(0, total)
        return min(scored.log_odds - total, 0.0)

    def sample_alignments(self, x: Any, y: Any, n: int = 1, *, seed: Any = None) -> list[PairAlignment]:
        """Independent draws from P(alignment | x, y), of global alignments."""
        check_count("n", n)
        pair, random = Pairs([(x, y)], self.alphabet, MAX_KEPT_CELLS), random_generator(seed)
        forward = self._forward(pair, 0)
        return [self._scored(pair, forward.sample(random)) for _ in range(n)]

    def max_accuracy(self, x: Any, y: Any, mode: Mode = "global") -> PairAlignment:
        """The alignment with the most correctly aligned pairs of letters, in expectation.

        A local one leaves out the ends whose letters are more likely than not to be unaligned.
        """
        pair = Pairs([(x, y)], self.alphabet, MAX_KEPT_CELLS)
        gains = cells = self._forward(pair, 0, mode).smooth().matches()
        if not self.match.all():
            gains = np.where((self.code_scores > -np.inf)[np.ix_(*pair[0])], cells, -np.inf)
        x_matched, y_matched = cells.sum(axis=1), cells.sum(axis=0)
        path, starts = heaviest_matches(gains, mode)
        i, j = (positions_of(path) + starts).T
        if mode == "local":
            chances = np.where(path == M, np.minimum(x_matched[i], y_matched[j]), -1.0)
            first, last = np.flatnonzero(chances >= min(0.5, chances.max()))[[0, -1]]
            path, i, j = (each[first : last + 1] for each in (path, i, j))
            starts = int(i[0]), int(j[0])
        alignment = self._scored(pair, path, mode, starts)
        unmatched = 1 - np.where(path == X, x_matched[i], y_matched[j])
        alignment.confidence = np.where(path == M, cells[i, j], np.maximum(unmatched, 0.0))
        return alignment

    @cached_property
    def _weights(self) -> Weights:
        """Charging every letter for an extension, and refunding matches and flanks, makes extensions free."""
        scores = self.to_scores()
        table, opening = self.code_scores + 2 * scores.gap_extend, scores.gap_extend - scores.gap_open
        return Weights(table, opening, scores.final_gap_bonus, flank=scores.gap_extend)

    def _weights_in(self, mode: Mode) -> Weights:
        check_choice("mode", mode, get_args(Mode))
        return self._weights._replace(mode=mode)

    @cached_property
    def _wide_weights(self) -> WideWeights:
        return WideWeights.of(self._weights)

    def _wide_weights_in(self, mode: Mode) -> WideWeights:
        check_choice("mode", mode, get_args(Mode))
        return self._wide_weights._replace(mode=mode)

    @cached_property
    def _constant(self) -> float:
        return self.to_scores().constant

    def _offset(self, n_letters: Any, mode: Mode = "global") -> Any:
        """From the engine's weight to log-odds.

        Each flank ends with probability eta. A local alignment has four, and a semi-global one chooses two of those.
        """
        flanks = {"global": 1.0, "semi-global": (self.eta / 2) ** 2, "local": self.eta**4}[mode]
        return self._constant + math.log(flanks) - self._weights.flank * n_letters

    def _log_random(self, pairs: Pairs) -> Floats:
        letters = np.log(self.alphabet.members @ self.background) + math.log1p(-self.eta)
        return sum_by_pair(letters, pairs.codes, pairs.bounds) + 2 * math.log(self.eta)

    def _forward(self, pairs: Pairs, index: int, mode: Mode = "global") -> Forward:
        forward = Forward(self._wide_weights_in(mode), *pairs[index], keep=True)
        pairs.require_possible(index, forward.log_total)
        return forward

    def _scored(
        self, pair: Pairs, path: Integers, mode: Mode = "global", starts: tuple[int, int] = (0, 0)
    ) -> PairAlignment:
        (x, y), (table, opening, closing, _, flank) = pair[0], self._weights
        i, j = (positions_of(path)[path == M] + starts).T
        before = np.append(M, path[:-1])
        opens, n_flanking = (path != M) & (path != before), len(pair.codes) - len(path) - len(i)
        weight = table[x[i], y[j]].sum() + opening * opens.sum() + closing * (path[-1] != M) + flank * n_flanking
        log_odds = -math.inf if (before[opens] != M).any() else float(weight + self._offset(len(pair.codes), mode))
        joint = log_odds + float(self._log_random(pair)[0])
        return PairAlignment(pair.texts[0], pair.texts[1], path, log_odds, joint, None, self.alphabet, mode, *starts)


def checked_probability(value: float, name: str) -> float:
    if (number := as_floats(value, name)).ndim or not 0 < number < 1:
        raise InvalidModel(f"{name} must lie strictly between 0 and 1, not {value!r}")
    return float(number)


def checked_distribution(given: Floats, name: str, alphabet: Alphabet, n_axes: int) -> Floats:
    if (values := as_floats(given, name)).shape != (shape := (len(alphabet),) * n_axes):
        raise InvalidModel(f"{name} must have shape {shape} for the alphabet {alphabet!r}, not {values.shape}")
    check_weights(values, lambda *index: f"{name} for {''.join(alphabet.symbols[at] for at in index)!r}")
    hint = "; they are joint, so the whole matrix sums to 1" if n_axes == 2 else ""
    check_totals(np.array([values.sum()]), lambda _: f"the {name} probabilities", hint)
    return values


def checked_background(given: Floats, alphabet: Alphabet) -> Floats:
    if not (values := checked_distribution(given, "background", alphabet, 1)).all():
        raise InvalidModel(f"background for {alphabet.symbols[values.argmin()]!r} is 0, so its odds are undefined")
    return values
