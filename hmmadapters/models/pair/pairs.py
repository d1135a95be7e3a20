"""Pairs as users hold them, encoded and checked against the limits."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from typing import Any

import numpy as np

from ...core.alphabets import Alphabet
from ...core.arrays import Integers, bounds_of
from ...core.errors import ImpossibleSequence, InvalidSequence, located
from .alignment import two_texts

MAX_LENGTH = 5_000_000
MAX_CELLS = 10**10  # len(x) * len(y), for Viterbi and the total probability
MAX_KEPT_CELLS = 10**8  # for whatever keeps every cell


class Pairs:
    """Sequences laid end to end, x and y in turn."""

    def __init__(self, pairs: Iterable[Any], alphabet: Alphabet, max_cells: int) -> None:
        self.texts = list(chain.from_iterable(map(two_texts, pairs)))
        lengths = np.fromiter(map(len, self.texts), np.int64, len(self.texts))
        self.lengths, self.bounds = lengths.reshape(-1, 2), bounds_of(lengths)
        refused = (self.lengths.min(axis=1) == 0) | (self.lengths.max(axis=1) > MAX_LENGTH)
        for index in np.flatnonzero(refused | (self.lengths.prod(axis=1) > max_cells)).tolist():
            with self.naming(index):
                check_size(lengths[2 * index], lengths[2 * index + 1], max_cells)
        try:
            self.codes = alphabet.encode("".join(self.texts)).astype(np.uint8, copy=False)
        except InvalidSequence:  # one by one, the error can name its sequence
            for index, text in enumerate(self.texts):
                with self.naming(index // 2), located("xy"[index % 2]):
                    alphabet.encode(text)
            raise
        self.codes.flags.writeable = False  # whatever the alphabet, so that one compiled kernel serves

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, index: int) -> tuple[Integers, Integers]:
        first, middle, end = self.bounds[2 * index : 2 * index + 3]
        return self.codes[first:middle], self.codes[middle:end]

    def naming(self, index: Any) -> AbstractContextManager[None]:
        return located(f"pair {index}") if len(self) > 1 else nullcontext()

    def require_possible(self, index: int, log_weight: float) -> None:
        if log_weight == -np.inf:
            with self.naming(index):
                raise ImpossibleSequence(
                    "no alignment is possible: each would match letters that the model never pairs", sequence=index
                )


def check_size(n: int, m: int, max_cells: int) -> None:
    if not min(n, m):
        raise InvalidSequence(f"{'y' if n else 'x'} is empty")
    if max(n, m) > MAX_LENGTH:
        raise InvalidSequence(f"a sequence to align has at most {MAX_LENGTH:,} letters, not {max(n, m):,}")
    if n * m > max_cells:
        hint = f"; Viterbi takes up to {MAX_CELLS:,}" if n * m <= MAX_CELLS else ""
        raise InvalidSequence(f"{n:,} by {m:,} letters make {n * m:,} cells, and the limit is {max_cells:,}{hint}")
