"""Where motifs were found, and how significant that is."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....core.arrays import Floats, Integers
from ....core.frames import frame_of_columns
from ..model.log_odds import SortedScores, upper_scores
from ..model.motif import Motif

if TYPE_CHECKING:
    from pandas import DataFrame


class Hit(NamedTuple):
    record: str
    start: int  # from 0, on the forward strand, whichever strand the site is on
    end: int
    motif: str
    strand: str  # "+" or "-"
    score: float  # bits
    posterior: float | None = None  # of a site here on either strand; `scan` gives none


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
    posteriors: Floats | None = None
    p_values: Floats | None = None
    q_values: Floats | None = None

    @staticmethod
    def joined(parts: Iterable["Hits"], motifs: Sequence[Motif]) -> "Hits":
        """Parts in order. Those that come from the same records share one list of their names."""
        names: list[str] = []
        columns: list[tuple[Any, ...]] = [(*[np.empty(0, np.int64)] * 3, np.empty(0, bool), np.empty(0))]
        latest, n_before, posteriors = None, 0, []
        for part in parts:
            if part.records is not latest:
                latest, n_before = part.records, len(names)
                names += part.records
            columns.append(
                (part.record_indices + n_before, part.motif_indices, part.starts, part.is_reverse, part.scores)
            )
            posteriors += [] if part.posteriors is None else [part.posteriors]
        arrays: Any = map(np.concatenate, [*zip(*columns, strict=True), *([posteriors] if posteriors else [])])
        return Hits(names, motifs, *arrays)

    @property
    def ends(self) -> Integers:
        return self.starts + np.array([motif.width for motif in self.motifs])[self.motif_indices]

    @property
    def strands(self) -> NDArray[np.str_]:
        return np.where(self.is_reverse, "-", "+")

    @property
    def record_names(self) -> NDArray[Any]:
        return np.array(self.records, object)[self.record_indices]

    def of_motifs(self, attribute: str) -> NDArray[Any]:
        """For each hit, an attribute of its motif."""
        return np.array([getattr(motif, attribute) for motif in self.motifs], object)[self.motif_indices]

    def to_frame(self) -> "DataFrame":
        """A pandas data frame: the fields of `Hit`, any p-values and q-values, and the factor's name."""
        place = self.record_names, self.starts, self.ends, self.of_motifs("name"), self.strands
        values = *place, self.scores, self.posteriors, self.p_values, self.q_values, self.of_motifs("factor")
        columns = zip([*Hit._fields, "p_value", "q_value", "factor"], values, strict=True)
        return frame_of_columns({name: column for name, column in columns if column is not None})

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
        posterior = None if self.posteriors is None else float(self.posteriors[index])
        return Hit(record, start, start + motif.width, motif.name, strand, float(self.scores[index]), posterior)

    def __repr__(self) -> str:
        return f"<{len(self):,} hits>"


def site_scores(motif: Motif, codes: Integers, places: Integers, is_reverse: NDArray[np.bool_]) -> Floats:
    """Of unambiguous sites, each on its own strand."""
    sites = codes[places[:, None] + np.arange(motif.width)]
    return motif.score(np.where(is_reverse[:, None], 3 - sites[:, ::-1], sites))


class Significance:
    """Count every block's windows and hits, and then ask for the p-values and q-values of any of those hits.

    A q-value is Benjamini and Hochberg's, for each motif apart, among all its windows. Windows below the threshold are
    taken to have a p-value of 1, which can only raise it. Twin: `hmmreference.motifs.q_values`.
    """

    def __init__(self, motifs: Sequence[Motif], limits: Floats, both_strands: bool) -> None:
        self._motifs, self._limits, self._n_strands = motifs, limits, 1 + both_strands
        self._widths, self._width_indices = np.unique([motif.width for motif in motifs], return_inverse=True)
        self._n_windows = np.zeros(len(self._widths), np.int64)
        self._counts: dict[int, tuple[SortedScores, Integers]] = {}  # by motif: its scores, and the hits at each

    def count_windows(self, codes: Integers, n_starts: int) -> None:
        edges = np.flatnonzero(np.diff(codes < 4, prepend=False, append=False))
        ends = np.minimum(edges[1::2] - self._widths[:, None] + 1, n_starts)
        self._n_windows += self._n_strands * (ends - edges[::2]).clip(0).sum(1)

    def count_hits(self, motif_indices: Integers, scores: Floats) -> None:
        for index, chosen in _by_motif(motif_indices):
            if index not in self._counts:
                log_odds = self._motifs[index].log_odds
                listed = upper_scores(log_odds.terms, log_odds.background, self._limits[index])
                self._counts[index] = listed, np.zeros(len(listed.scores), np.int64)
            listed, counts = self._counts[index]
            np.add.at(counts, listed.ranks(scores[chosen]), 1)

    def values(self, motif_indices: Integers, scores: Floats) -> tuple[Floats, Floats]:
        p_values, q_values = np.empty((2, len(scores)))
        for index, chosen in _by_motif(motif_indices):
            listed, counts = self._counts[index]
            expected, found = listed.tails * self._n_windows[self._width_indices[index]], counts[::-1].cumsum()[::-1]
            rates = np.where(counts > 0, expected / found.clip(1), 1)
            ranks = listed.ranks(scores[chosen])
            p_values[chosen], q_values[chosen] = listed.tails[ranks], np.minimum.accumulate(rates)[ranks]
        return p_values.clip(max=1), q_values.clip(max=1)


def _by_motif(motif_indices: Integers) -> Iterator[tuple[int, Any]]:
    in_order = np.argsort(motif_indices, kind="stable")
    indices, firsts = np.unique(motif_indices[in_order], return_index=True)
    return zip(indices.tolist(), np.split(in_order, firsts)[1:], strict=True)
