"""Give each bin its most probable state."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ...api.inference import posterior_decode
from ...core.arrays import Integers, run_bounds
from ...core.errors import check_count
from ...formats.bed import field_text
from ...formats.files import FilePath, writing
from ...spec.results import Segment
from .model import ChromatinModel, Data, as_tracks, naming, observations

BIN_SIZE = 200


@dataclass(frozen=True, eq=False)
class Segmentation:
    """The states along one cell type's chromosomes."""

    cell: str
    state_names: tuple[str, ...]
    paths: dict[str, Integers]  # for each chromosome, the index of each bin's state
    bin_size: int

    def segments(self, chromosome: str) -> list[Segment]:
        """In bases."""
        bounds = run_bounds(path := self.paths[chromosome])
        names = [self.state_names[state] for state in path[bounds[:-1]].tolist()]
        bases = (bounds * self.bin_size).tolist()
        return list(map(Segment, names, bases[:-1], bases[1:]))

    def bed_lines(self) -> Iterator[str]:
        """Chromosome, start, end and state, as in ChromHMM's segments."""
        labels = {name: field_text(name) for name in self.state_names}
        for chromosome in self.paths:
            record = field_text(chromosome)
            yield from (f"{record}\t{start}\t{end}\t{labels[name]}\n" for name, start, end in self.segments(chromosome))

    def write_bed(self, path: FilePath) -> None:
        with writing(path) as file:
            file.writelines(self.bed_lines())


def segment(
    model: ChromatinModel, data: Data, *, bin_size: int = BIN_SIZE, threads: int | None = None, executor: Any = None
) -> dict[str, Segmentation]:
    """A segmentation for each cell type, by posterior decoding."""
    check_count("bin_size", bin_size)
    tracks, found = as_tracks(data), {}
    for cell in dict.fromkeys(each.cell for each in tracks):
        own = [each for each in tracks if each.cell == cell]
        with naming(own):
            sequences = [observations(each, model.marks) for each in own]
            decoded = posterior_decode(model.spec, sequences, threads=threads, executor=executor)
        paths = {each.chromosome: states.path for each, states in zip(own, decoded, strict=True)}
        found[cell] = Segmentation(cell, tuple(model.spec.named.names), paths, bin_size)
    return found
