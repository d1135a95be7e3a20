"""A protein's predicted topology, and the tables that the command writes of it."""

from collections.abc import Iterator
from typing import NamedTuple

from ...formats.bed import field_text
from .grammar import HELIX, LETTERS, SIGNAL

MAX_DRAWN = 8  # proteins in a picture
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


def summary_line(found: Topology) -> str:
    numbers = len(found.sequence), found.kind, len(found.helices), found.signal_length
    return "\t".join(map(str, [field_text(found.name), *numbers, found.n_terminus, found.outline])) + "\n"


def bed_lines(found: Topology) -> Iterator[str]:
    for label, start, end, posterior in found.segments:
        yield f"{field_text(found.name)}\t{start}\t{end}\t{label}\t{round(1000 * posterior)}\n"
