"""A protein's predicted topology, and the tables that the command writes of it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from ...core.frames import Rows, frame_of_rows
from ...formats.bed import bed_lines, field_text
from .grammar import HELIX, LETTERS, SIGNAL

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_PLOTTED = 8  # proteins in a picture
SUMMARY_HEADER = "protein\tlength\tkind\thelices\tsignal_length\tn_terminus\ttopology\n"


class Region(NamedTuple):
    label: str
    start: int
    end: int
    posterior: float  # that a residue has the label, averaged over the region


class Topology(NamedTuple):
    name: str
    sequence: str
    segments: list[Region]  # signal, inside, outside and helix; they cover the protein

    @property
    def helices(self) -> list[Region]:
        return [segment for segment in self.segments if segment.label == HELIX]

    @property
    def signal_length(self) -> int:
        """The residues before the cleavage site; 0 without a signal peptide."""
        return self.segments[0].end if self.segments[0].label == SIGNAL else 0

    @property
    def n_terminus(self) -> str:
        """The side on which the mature protein begins."""
        return self.segments[1 if self.signal_length else 0].label

    @property
    def kind(self) -> str:
        """One of "membrane", "signal+membrane", "signal" and "globular"."""
        return "+".join(["signal"] * bool(self.signal_length) + ["membrane"] * bool(self.helices)) or "globular"

    @property
    def labels(self) -> str:
        """A letter for each residue: i inside, o outside, H membrane helix, S signal peptide."""
        return "".join(LETTERS[label] * (end - start) for label, start, end, _ in self.segments)

    @property
    def outline(self) -> str:
        """Such as "S1-22o40-61i": residues count from 1, and both ends are included."""
        return "".join(
            {HELIX: f"{start + 1}-{end}", SIGNAL: f"S1-{end}"}.get(label, LETTERS[label])
            for label, start, end, _ in self.segments
        )

    @property
    def length(self) -> int:
        return len(self.sequence)

    @property
    def n_helices(self) -> int:
        return len(self.helices)

    def to_frame(self) -> "DataFrame":
        """A pandas data frame, with a row for each segment."""
        return frame_of_rows(self.segments, Region._fields)


class Topologies(Rows[Topology]):
    """A list of `Topology`. Its `to_frame()` has a row for each protein."""

    columns = ("name", "length", "kind", "n_helices", "signal_length", "n_terminus", "outline")


def summary_line(found: Topology) -> str:
    numbers = found.length, found.kind, found.n_helices, found.signal_length
    return "\t".join(map(str, [field_text(found.name), *numbers, found.n_terminus, found.outline])) + "\n"


def segment_lines(found: Topology) -> Iterator[str]:
    labels, starts, ends, posteriors = zip(*found.segments, strict=True)
    return bed_lines(found.name, starts, ends, labels, posteriors)
