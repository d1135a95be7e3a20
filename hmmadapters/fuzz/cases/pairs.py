"""Pairs of sequences for an aligner, with scores under which gaps, ties and overflow all matter."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from ...core.arrays import Integers
from ..contract import Contract
from ..problem import AlignmentProblem

_GAPS = (3, 1), (2, 2), (11, 1), (1, 1), (5, 2), (4, 0)  # to open, and to extend
_LENGTHS = (*range(7, 19), 31, 32, 33, 63, 64, 65, 100, 127, 128, 129, 255, 256, 257, 400)


def scheduled_pairs(contract: Contract, rng: np.random.Generator) -> Iterator[AlignmentProblem]:
    for n, m in 8 * sorted(product(range(1, 7), repeat=2), key=sum):
        n_symbols = int(rng.choice([2, 4]))
        yield _scored(rng.integers(n_symbols, size=n), rng.integers(n_symbols, size=m), contract, rng)
    for length in sorted(_LENGTHS * 3):
        yield _related(length, contract, rng)
    for length in (40, 200, 400):  # one long gap, which a band would miss
        x = rng.integers(4, size=length)
        y = np.delete(x, slice(length // 4, 3 * length // 4))
        yield from (_scored(one, other, contract, rng, gaps=(3, 0)) for one, other in ((x, y), (y, x)))
    for length in (3, 30, 700) if contract.tiny else ():  # scores beyond 8 and 16 bits
        yield _related(length, contract, rng, scale=20)


def random_pairs(contract: Contract, rng: np.random.Generator) -> Iterator[AlignmentProblem]:
    while True:
        yield _related(contract.min_length + int(rng.integers(rng.choice([6, 12, 40]))), contract, rng)


def _related(length: int, contract: Contract, rng: np.random.Generator, scale: int = 1) -> AlignmentProblem:
    """y is x with some letters changed, and some runs taken out or put in."""
    n_symbols = int(rng.choice([2, 4, 4, 20]))
    x = rng.integers(n_symbols, size=min(length, contract.longest or length))
    y = np.where(rng.random(len(x)) < rng.choice([0.05, 0.3]), rng.integers(n_symbols, size=len(x)), x)
    for _ in range(rng.integers(4)):
        at, size = rng.integers(len(y) + 1), rng.geometric(0.3)
        is_cut = rng.random() < 0.5 and len(y) > size
        y = np.delete(y, slice(at, at + size)) if is_cut else np.insert(y, at, rng.integers(n_symbols, size=size))
    return _scored(x, y[: contract.longest], contract, rng, scale=scale)


def _scored(
    x: Integers,
    y: Integers,
    contract: Contract,
    rng: np.random.Generator,
    gaps: tuple[int, int] | None = None,
    scale: int = 1,
) -> AlignmentProblem:
    n_symbols = min(max(x.max(), y.max(), 1) + 1, contract.max_symbols or 20)
    gap_open, gap_extend = gaps or _GAPS[rng.integers(len(_GAPS))]
    match, mismatch = 5 if scale > 1 else rng.choice([1, 2, 5]), rng.choice([-1, -1, -4, -12])
    scores = np.where(np.eye(n_symbols, dtype=bool), match, mismatch)
    if contract.scoring != "simple" and rng.random() < 0.5:
        noise = rng.integers(-1, 3, scores.shape)
        scores += noise if contract.scoring == "any" else np.triu(noise) + np.triu(noise, 1).T
    if not contract.adjacent_gaps:  # then a mismatch is never worse than two gaps (Durbin et al. 1998, section 2.4)
        scores = scores.clip(-2 * gap_extend)
    return AlignmentProblem(x % n_symbols, y % n_symbols, scale * scores, scale * gap_open, scale * gap_extend)
