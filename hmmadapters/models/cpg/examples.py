"""Cut an annotated genome into examples of islands and of background."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ...core.arrays import Integers
from ...core.errors import InputError
from .stretches import stretches_of

PIECE_LENGTH = 20_000  # long beside a repeat, short enough to sample a genome evenly


class Examples(NamedTuple):
    islands: list[Integers]
    background: list[Integers]  # an even sample
    background_length: int  # before sampling


def gather_examples(
    records: Iterable[tuple[str, Integers]], islands: Iterable[tuple[str, int, int]], max_background: int
) -> Examples:
    """Islands on records that are not given are passed over, so a whole genome's BED suits one chromosome."""
    by_record = _merged(islands)
    if not by_record:
        raise InputError("there are no islands to learn from")
    inside: list[Integers] = []
    background, names = _EvenSample(max_background), []
    for name, codes in records:
        names.append(name)
        done = 0
        for start, end in by_record.get(name, []):
            if end > len(codes):
                raise InputError(
                    f"an island ends at {end:,}, but record {name!r} has {len(codes):,} bases; "
                    "are they from the same assembly?"
                )
            background.add(codes[done:start])
            inside += [stretch.codes.copy() for stretch in stretches_of(name, codes[start:end])]
            done = end
        background.add(codes[done:])
        del codes
    if by_record.keys().isdisjoint(names):
        raise InputError(
            f"no island lies on a record: the islands are on {_some(by_record)}, the records are {_some(names)}"
        )
    if not inside or not background.pieces:
        raise InputError(f"there are no known bases {'outside' if inside else 'inside'} the islands")
    return Examples(inside, background.pieces, background.length_seen)


class _EvenSample:
    """Every n-th piece of a stream of unknown length, with n doubled whenever they outgrow the limit."""

    def __init__(self, limit: int) -> None:
        self.pieces: list[Integers] = []
        self.length_seen = 0
        self._limit, self._stride, self._n_seen, self._length = limit, 1, 0, 0

    def add(self, codes: Integers) -> None:
        for stretch in stretches_of("", codes):
            self.length_seen += len(stretch.codes)
            for start in range(0, len(stretch.codes), PIECE_LENGTH):
                if self._n_seen % self._stride == 0:
                    self._keep(stretch.codes[start : start + PIECE_LENGTH].copy())
                self._n_seen += 1

    def _keep(self, piece: Integers) -> None:
        self.pieces.append(piece)
        self._length += len(piece)
        if self._length > self._limit and len(self.pieces) > 1:
            self.pieces, self._stride = self.pieces[::2], 2 * self._stride
            self._length = sum(map(len, self.pieces))


def _merged(islands: Iterable[tuple[str, int, int]]) -> dict[str, list[tuple[int, int]]]:
    by_record: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for name, start, end, *_ in sorted(islands, key=lambda island: island[1]):
        if not 0 <= start <= end:
            raise InputError(f"an island on {name!r} runs from {start} to {end}")
        merged = by_record[name]
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return by_record


def _some(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(map(repr, names[:3])) + (", ..." if len(names) > 3 else "")
