"""Where motifs were found."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats, Integers
from .motif import Motif


class Hit(NamedTuple):
    record: str
    start: int  # from 0, on the forward strand, whichever strand the site is on
    end: int
    motif: str
    strand: str  # "+" or "-"
    score: float  # bits


@dataclass(frozen=True, repr=False, eq=False)
class Hits:
    """A sequence of `Hit`, in order of record, start, motif and strand. It is held as arrays, with an entry a hit."""

    records: Sequence[str]
    motifs: Sequence[Motif]
    record_indices: Integers
    motif_indices: Integers
    starts: Integers
    is_reverse: NDArray[np.bool_]
    scores: Floats

    @property
    def ends(self) -> Integers:
        return self.starts + np.array([motif.width for motif in self.motifs])[self.motif_indices]

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: int | slice) -> Hit | list[Hit]:
        if isinstance(index, slice):
            return list(map(self._hit, range(len(self))[index]))
        return self._hit(index)

    def __iter__(self) -> Iterator[Hit]:
        return map(self._hit, range(len(self)))

    def _hit(self, index: int) -> Hit:
        record, motif = self.records[self.record_indices[index]], self.motifs[self.motif_indices[index]]
        start, strand = int(self.starts[index]), "-" if self.is_reverse[index] else "+"
        return Hit(record, start, start + motif.width, motif.name, strand, float(self.scores[index]))

    def __repr__(self) -> str:
        return f"<{len(self):,} hits>"
