"""A pair HMM's probabilities, checked, and the same as scores."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...core.alphabets import Alphabet
from ...core.arrays import Floats
from ...core.errors import InvalidModel
from ...core.probabilities import as_floats, check_totals, check_weights
from ...formats.alignments import GAPS

MAX_SYMBOLS = 254


class Scores(NamedTuple):
    """In nats. An alignment's log-odds are its score plus `constant`, plus `final_gap_bonus` if it ends in a gap."""

    matrix: Floats  # in the alphabet's order, with x down the rows
    gap_open: float  # the cost of a gap's first letter
    gap_extend: float  # of each further one
    final_gap_bonus: float  # log((1 - 2 delta - tau) / (1 - epsilon - tau))
    constant: float  # log(tau / eta^2)


@dataclass(frozen=True, eq=False, repr=False)
class Parameters:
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
        return f"<{type(self).__name__} over {self.alphabet!r}: {rates}>"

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
