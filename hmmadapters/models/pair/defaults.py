"""Ready-made models, and the pair HMM of a substitution matrix with affine gap costs."""

import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ...core.alphabets import DNA, PROTEIN, Alphabet
from ...core.arrays import Floats
from ...core.errors import InvalidModel
from ...core.probabilities import as_floats
from .files import load
from .model import PairHMM, checked_background, checked_probability


@cache
def protein() -> PairHMM:
    """For distant homologs. scripts/train_pair_protein.py learned it from unaligned members of Pfam families."""
    return load(Path(__file__).with_name("protein.json"))


def dna(identity: float = 0.8) -> PairHMM:
    """For DNA or RNA whose aligned bases are the same with probability `identity`.

    The other figures are round ones: a transition is twice as likely as each transversion, and a gap of three or
    four bases opens every 25 columns.
    """
    change = (1 - checked_probability(identity, "identity")) / 4
    given_a = [identity, change, 2 * change, change]  # A, C, G, T: a transition is two places on
    match = np.array([np.roll(given_a, base) for base in range(4)]) / 4
    return PairHMM(DNA, match, np.full(4, 0.25), delta=0.02, epsilon=0.7, tau=0.001, eta=0.001)


def from_scores(
    matrix: Any,
    gap_open: float,
    gap_extend: float,
    *,
    alphabet: Any = None,
    background: Any = None,
    scale: float | None = None,
    tau: float = 0.005,
    eta: float | None = None,
) -> PairHMM:
    """The model whose `to_scores()` are these scores times `scale`.

    Args:
        matrix: the name of one of Biopython's, such as "BLOSUM62"; one that it has read; or an array, with `alphabet`.
        gap_open: the cost of a gap's first letter, and `gap_extend` that of each further one.
        background: by default that of `protein()` for proteins, and otherwise uniform.
        scale: nats for each unit of score. By default the one at which the odds average 1 over the background.
        eta: by default the one value that gives back the scores, which is far too large for a random model.
            Any other adds a constant for each letter, and changes neither alignments nor posteriors.
    """
    alphabet, scores = read_matrix(matrix, alphabet)
    if background is None:
        background = protein().background if alphabet == PROTEIN else np.full(len(alphabet), 1 / len(alphabet))
    background, tau = checked_background(background, alphabet), checked_probability(tau, "tau")
    chance = np.outer(background, background)
    if not (math.isfinite(gap_open) and math.isfinite(gap_extend)):
        raise InvalidModel(f"gap costs must be finite, not {gap_open} and {gap_extend}")
    if scale is None:
        if min(gap_open, gap_extend) < 0:
            raise InvalidModel(f"gap costs are subtracted, so give them as positive, not {gap_open} and {gap_extend}")
        scale = natural_scale(scores, chance)
    elif not 0 < scale < math.inf:
        raise InvalidModel(f"scale must be positive, not {scale}")
    with np.errstate(over="ignore"):
        match, (opening, extension) = chance * np.exp(scale * scores), np.exp([-scale * gap_open, -scale * gap_extend])

    def transitions(going_on: float) -> tuple[float, float, float]:
        """M to M, delta and epsilon, if 1 - eta is `going_on`."""
        stay, epsilon = going_on**2 * match.sum(), going_on * extension
        return stay, going_on * opening * stay / (1 - epsilon - tau) if epsilon + tau < 1 else math.inf, epsilon

    def exceeds_one(going_on: float) -> bool:
        stay, delta, _ = transitions(going_on)
        return stay + 2 * delta + tau > 1

    if not 0 < match.sum() < math.inf or not exceeds_one(1.0):
        raise InvalidModel(f"no pair HMM has these scores at a scale of {scale:g} nats a unit; try another scale")
    going_on = _threshold(exceeds_one, 1.0)
    _, delta, epsilon = transitions(going_on)
    return PairHMM(alphabet, match / match.sum(), background, delta, epsilon, tau, 1 - going_on if eta is None else eta)


def _threshold(is_beyond: Callable[[float], bool], high: float) -> float:
    """By bisection, which needs neither SciPy's import time nor a function that stays finite."""
    low = 0.0
    while low < (middle := (low + high) / 2) < high:
        low, high = (low, middle) if is_beyond(middle) else (middle, high)
    return low


def natural_scale(scores: Floats, chance: Floats) -> float:
    """The lambda of Karlin and Altschul (1990)."""
    if scores.max() <= 0 or (chance * scores).sum() >= 0:
        raise InvalidModel("these are not log-odds scores, which average under 0 with some above it; give a scale")
    high = -math.log(chance.min()) / scores.max()
    return _threshold(lambda scale: (chance * np.exp(scale * scores)).sum() > 1, high)


def read_matrix(matrix: Any, alphabet: Any) -> tuple[Alphabet, Floats]:
    if isinstance(matrix, str):
        from Bio.Align import substitution_matrices

        if matrix.upper() not in (names := substitution_matrices.load()):
            raise InvalidModel(f"there is no matrix named {matrix!r}; there are {', '.join(names)}")
        matrix = substitution_matrices.load(matrix.upper())
    if (letters := getattr(matrix, "alphabet", None)) is not None:
        covered = [each for each in (PROTEIN, DNA) if set(each.symbols) <= set(letters)]
        alphabet = Alphabet.of(alphabet or (covered[0] if covered else letters))
        if missing := [symbol for symbol in alphabet.symbols if symbol not in letters]:
            raise InvalidModel(f"the matrix has no scores for {missing[0]!r}")
        matrix = [[matrix[a, b] for b in alphabet.symbols] for a in alphabet.symbols]
    if alphabet is None:
        raise InvalidModel("an array of scores needs an alphabet, to say what its rows are")
    alphabet, scores = Alphabet.of(alphabet), as_floats(matrix, "scores")
    if scores.shape != (len(alphabet),) * 2 or not (scores < np.inf).all():
        raise InvalidModel(
            f"the alphabet {alphabet!r} needs {len(alphabet)} by {len(alphabet)} scores, none NaN or inf"
        )
    return alphabet, scores
