"""Cut an annotated genome into examples of islands and of background."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...core.arrays import Integers
from ...core.errors import InputError
from ...formats.bed import Interval, field_text
from ...formats.intervals import check_end, match_names
from .contigs import contigs_of

PIECE_LENGTH = 20_000  # long beside a repeat, short enough to sample a genome evenly


class Annotated(NamedTuple):
    islands: list[Integers]
    background: list[Integers]  # an even sample
    background_length: int  # before sampling


def gather_examples(
    records: Iterable[tuple[str, Integers]], islands: Sequence[Interval], max_background: int
) -> Annotated:
    """Islands on other records are left out with a warning, so a whole genome's BED suits one chromosome."""
    by_record = _merged(islands)
    if not by_record:
        raise InputError("there are no islands to learn from")
    inside: list[Integers] = []
    background, lengths = _EvenSample(max_background), {}
    for name, codes in records:
        lengths[name], done = len(codes), 0
        for start, end in by_record.get(name) or by_record.get(field_text(name), []):
            check_end(end, name, len(codes))
            background.add(codes[done:start])
            inside += [contig.codes.copy() for contig in contigs_of(name, codes[start:end])]
            done = end
        background.add(codes[done:])
        del codes
    # If much of the genome has no island while some islands have no record, the two files may name one record apart.
    unannotated = sum(length for name, length in lengths.items() if not {name, field_text(name)} & by_record.keys())
    match_names([each.record for each in islands], lengths, subset=unannotated < sum(lengths.values()) / 4)
    if not inside or not background.pieces:
        raise InputError(f"there are no known bases {'outside' if inside else 'inside'} the islands")
    return Annotated(inside, background.pieces, background.length_seen)


class _EvenSample:
    """Every n-th piece of a stream of unknown length, with n doubled whenever they outgrow the limit."""

    def __init__(self, limit: int) -> None:
        self.pieces: list[Integers] = []
        self.length_seen = 0
        self._limit, self._stride, self._n_seen, self._length = limit, 1, 0, 0

    def add(self, codes: Integers) -> None:
        for contig in contigs_of("", codes):
            self.length_seen += len(contig.codes)
            for start in range(0, len(contig.codes), PIECE_LENGTH):
                if self._n_seen % self._stride == 0:
                    self._keep(contig.codes[start : start + PIECE_LENGTH].copy())
                self._n_seen += 1

    def _keep(self, piece: Integers) -> None:
        self.pieces.append(piece)
        self._length += len(piece)
        if self._length > self._limit and len(self.pieces) > 1:
            self.pieces, self._stride = self.pieces[::2], 2 * self._stride
            self._length = sum(map(len, self.pieces))


def _merged(islands: Sequence[Interval]) -> dict[str, list[tuple[int, int]]]:
    by_record: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for name, start, end, _ in sorted(islands):
        merged = by_record[name]
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return by_record
