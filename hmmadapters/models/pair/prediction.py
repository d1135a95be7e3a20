"""`align`: every pair of some named sequences."""

import warnings
from collections.abc import Iterator
from itertools import combinations, islice, product
from typing import Any, Literal, NamedTuple, get_args

from ...core.alphabets import PROTEIN, is_surely_nucleic, likely_alphabet
from ...core.errors import InvalidSequence, check_choice, check_type, located
from ...core.frames import Rows
from ...core.progress import Progress, Report, reporting
from ...engine.pair.stripes import Mode
from ...engine.parallel import map_in_order
from ...formats.alignments import GAPS
from ...formats.records import read_records, record_place
from .alignment import MAX_CELLS, MAX_KEPT_CELLS, PairAlignment, check_size
from .defaults import dna, protein
from .model import PairHMM

Method = Literal["auto", "accurate", "viterbi"]

_PAIRS_AT_ONCE = 2000
_CELLS_A_THREAD = 10**7  # larger pairs take turns, since each keeps all its cells in memory


class PairAlignments(Rows[PairAlignment]):
    """A list of alignments. `to_frame()` has a row for each."""

    columns = "x_name", "y_name", "x_start", "y_start", "identity", "log_odds", "log_probability", "cigar"


class _Named(NamedTuple):
    name: str
    letters: str
    place: str  # for errors


class AllPairs:
    """Each sequence with each of `others` or, without those, with each later one. All is checked before any work."""

    def __init__(self, sequences: Any, others: Any, model: PairHMM | None, mode: Mode, method: Method) -> None:
        check_choice("mode", mode, get_args(Mode))
        check_choice("method", method, get_args(Method))
        self._xs, self._ys = _read(sequences), None if others is None else _read(others)
        self._mode, self._method = mode, method
        if not len(self):
            raise InvalidSequence(f"{self._xs[0].place} is the only one; give two, or others to align it to")
        self.model = model or _default_model(self._xs + (self._ys or []))
        check_type("model", self.model, PairHMM)
        for each in self._xs + (self._ys or []):
            with located(each.place):
                self.model.alphabet.encode(each.letters)
        xs, ys = (sorted(named, key=lambda each: -len(each.letters)) for named in (self._xs, self._ys or self._xs))
        x, y = xs[0], ys[self._ys is None]
        with located(f"{x.name!r} with {y.name!r}"):
            check_size(len(x.letters), len(y.letters), MAX_KEPT_CELLS if method == "accurate" else MAX_CELLS)
        if method == "auto" and len(x.letters) * len(y.letters) > MAX_KEPT_CELLS:
            large = f"pairs of more than {MAX_KEPT_CELLS:,} cells, such as {x.name!r} with {y.name!r},"
            warnings.warn(f"{large} are aligned by Viterbi", stacklevel=3)

    def __len__(self) -> int:
        return len(self._xs) * (len(self._xs) - 1) // 2 if self._ys is None else len(self._xs) * len(self._ys)

    def aligned(self, threads: int | None, report: Report) -> Iterator[PairAlignment]:
        waiting, done = combinations(self._xs, 2) if self._ys is None else product(self._xs, self._ys), 0
        while batch := list(islice(waiting, _PAIRS_AT_ONCE)):
            texts = [(x.letters, y.letters) for x, y in batch]
            if self._method == "viterbi":
                found = self.model.viterbi_batch(texts, self._mode, threads=threads)
            else:
                is_large = any(_CELLS_A_THREAD < len(x) * len(y) <= MAX_KEPT_CELLS for x, y in texts)
                found = list(map_in_order(self._most_accurate, texts, 1 if is_large else threads))
            for (x, y), alignment in zip(batch, found, strict=True):
                alignment.x_name, alignment.y_name = x.name, y.name
                yield alignment
            report("Aligning", done := done + len(batch), len(self))

    def _most_accurate(self, pair: tuple[str, str]) -> PairAlignment:
        fits = len(pair[0]) * len(pair[1]) <= MAX_KEPT_CELLS
        return (self.model.max_accuracy if fits else self.model.viterbi)(*pair, self._mode)


def align(
    sequences: Any,
    others: Any = None,
    model: PairHMM | None = None,
    *,
    mode: Mode = "global",
    method: Method = "auto",
    threads: int | None = None,
    progress: Progress = False,
) -> PairAlignments:
    """Align each sequence with each of `others` or, without those, with each later one.

    Args:
        sequences: a `pathlib.Path` to FASTA, a mapping from names, a list, or one sequence. Gaps are dropped, and so
            is the `*` that ends a translation.
        model: by default `protein()` or `dna()`, by the letters.
        mode: "global", "semi-global" or "local", as `PairHMM` has them.
        method: "accurate" is `max_accuracy`, and "auto" is that wherever it fits in memory, and otherwise "viterbi".
    """
    with reporting(progress) as report:
        return PairAlignments(AllPairs(sequences, others, model, mode, method).aligned(threads, report))


def _read(source: Any) -> list[_Named]:
    named = []
    for name, letters, _, _ in read_records(source, unique=False):
        if not (letters := letters.translate(None, GAPS.encode()).removesuffix(b"*")):
            raise InvalidSequence(f"{record_place(source, name)} is empty")
        named.append(_Named(name, letters.decode(errors="replace"), record_place(source, name)))
    if not named:
        raise InvalidSequence("there are no sequences")
    return named


def _default_model(named: list[_Named]) -> PairHMM:
    if (peptide := next((each for each in named if likely_alphabet(each.letters) == PROTEIN), None)) is None:
        return dna()
    for each in named:
        if is_surely_nucleic(each.letters):
            raise InvalidSequence(
                f"{each.name!r} looks like DNA and {peptide.name!r} like a protein; if not, choose a model"
            )
    return protein()
