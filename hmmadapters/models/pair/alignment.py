"""Pairs of sequences as users hold them, encoded and checked against the limits; and an alignment of one pair."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from ...core.alphabets import Alphabet
from ...core.arrays import Floats, Integers, bounds_of, run_bounds
from ...core.errors import ImpossibleSequence, InvalidSequence, located
from ...engine.pair.stripes import Mode
from ...formats.alignments import GAPS

M, X, Y = range(3)
_MARKS = bytes.maketrans(b"\0\1", b" |")
MAX_LENGTH = 5_000_000
MAX_CELLS = 10**10  # len(x) * len(y), for Viterbi and the total probability
MAX_KEPT_CELLS = 10**8  # for whatever keeps every cell


@dataclass(eq=False, slots=True, repr=False)
class PairAlignment:
    """A path of a pair HMM, with the sequences that it emits.

    Unless it is global, its columns run from its first match to its last, and `x_range` and `y_range` say where.
    """

    x: str
    y: str
    path: Integers  # for each column 0 (M), 1 (X: a letter of x over a gap) or 2 (Y)
    log_odds: float  # log P(x, y, path) - log P(x, y | random model)
    log_probability: float  # log P(x, y, path), with the step to the end
    confidence: Floats | None = None  # from `max_accuracy`: each column's posterior, or its letter's of being unmatched
    alphabet: Alphabet | None = None  # which says what letters are the same, such as T and U
    mode: Mode = "global"
    x_start: int = 0
    y_start: int = 0
    x_name: str = "x"
    y_name: str = "y"

    @property
    def rows(self) -> tuple[str, str]:
        x, y = self._aligned_letters()
        return _gapped(x, self.path != Y), _gapped(y, self.path != X)

    @property
    def x_range(self) -> tuple[int, int]:
        """The start and end of the letters of x in the rows."""
        return self.x_start, self.x_start + int(np.count_nonzero(self.path != Y))

    @property
    def y_range(self) -> tuple[int, int]:
        return self.y_start, self.y_start + int(np.count_nonzero(self.path != X))

    def _aligned_letters(self) -> tuple[str, str]:
        return self.x[slice(*self.x_range)], self.y[slice(*self.y_range)]

    @property
    def matches(self) -> Integers:
        """(matches, 2): the positions in x and y of each pair of aligned letters."""
        return positions_of(self.path)[self.path == M] + (self.x_start, self.y_start)

    @property
    def cigar(self) -> str:
        """With x as the query, so that X is I and Y is D."""
        bounds = run_bounds(self.path)
        runs = zip(np.diff(bounds).tolist(), self.path[bounds[:-1]].tolist(), strict=True)
        return "".join([f"{length}{'MID'[state]}" for length, state in runs])

    @property
    def identity(self) -> float:
        """The share of columns that hold the same letter twice, as the model reads them. N and X match nothing."""
        return np.count_nonzero(self._is_identical()) / len(self.path)

    def _is_identical(self) -> Any:
        is_match = self.path == M
        alphabet = self.alphabet or Alphabet(set(self.x + self.y))
        x, y = map(alphabet.encode, self._aligned_letters())
        x, y = x[is_match[self.path != Y]], y[is_match[self.path != X]]
        is_match[is_match] = (x == y) & (x != len(alphabet))
        return is_match

    def blocks(self, width: int = 60) -> Iterator[str]:
        """The rows, wrapped, with identical letters marked between them."""
        top, bottom = self.rows
        marks = self._is_identical().tobytes().translate(_MARKS).decode()
        for first in range(0, len(self.path), width):
            yield "\n".join([line[first : first + width].rstrip() for line in (top, marks, bottom)])

    def __str__(self) -> str:
        return "\n\n".join(self.blocks())

    def __repr__(self) -> str:
        return f"<PairAlignment of {len(self.x)} and {len(self.y)} letters, log-odds {self.log_odds:.6g}>"


def _gapped(letters: str, present: Any) -> str:
    row = np.full(len(present), ord("-"), "<u4")
    row[present] = np.frombuffer(letters.encode("utf-32-le"), "<u4")
    return row.tobytes().decode("utf-32-le")


def positions_of(path: Integers) -> Integers:
    """(columns, 2): the last letter of x and of y that each column has reached; -1 before the first."""
    return np.cumsum(np.stack([path != Y, path != X], axis=1), axis=0) - 1


def read_rows(alignment: Any) -> tuple[str, str, Integers]:
    """x, y and the path of a `PairAlignment` or of two gapped rows. Columns of two gaps are dropped."""
    if isinstance(alignment, PairAlignment):
        if alignment.mode != "global":
            raise InvalidSequence(f"this takes a global alignment, and not a {alignment.mode} one")
        return alignment.x, alignment.y, alignment.path
    rows = two_texts(alignment, "an alignment is two gapped rows")
    if len(rows[0]) != len(rows[1]):
        raise InvalidSequence(f"the alignment is ragged: its rows have {len(rows[0])} and {len(rows[1])} columns")
    in_x, in_y = (np.array([letter not in GAPS for letter in row], bool) for row in rows)
    x, y = (row.translate(str.maketrans("", "", GAPS)) for row in rows)
    return x, y, np.where(in_x, np.where(in_y, M, X), Y).astype(np.int8)[in_x | in_y]


def two_texts(pair: Any, rule: str = "a pair is two sequences") -> tuple[str, str]:
    try:
        x, y = [] if isinstance(pair, str | bytes) else pair
    except (TypeError, ValueError):
        raise InvalidSequence(f"{rule}, not {pair!r:.40}") from None
    return (x, y) if type(x) is str is type(y) else (text_of(x), text_of(y))


def text_of(sequence: Any) -> str:
    if isinstance(sequence, str):
        return sequence
    sequence = getattr(sequence, "seq", sequence)  # a Biopython record
    if isinstance(sequence, bytes | bytearray) or (hasattr(sequence, "__bytes__") and hasattr(sequence, "upper")):
        return bytes(sequence).decode(errors="replace")
    raise InvalidSequence(f"a sequence to align is text, bytes or a Biopython sequence, not {type(sequence).__name__}")


class Pairs:
    """Sequences laid end to end, x and y in turn."""

    def __init__(self, pairs: Iterable[Any], alphabet: Alphabet, max_cells: int) -> None:
        self.texts = list(chain.from_iterable(map(two_texts, pairs)))
        lengths = np.fromiter(map(len, self.texts), np.int64, len(self.texts))
        self.lengths, self.bounds = lengths.reshape(-1, 2), bounds_of(lengths)
        n, m = self.lengths.T
        for index in ((n * m == 0) | (n * m > max_cells) | (np.maximum(n, m) > MAX_LENGTH)).nonzero()[0].tolist():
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
