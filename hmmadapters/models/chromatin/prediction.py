"""Give each bin its most probable state."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...api.inference import posterior_decode
from ...core.arrays import Integers, run_bounds
from ...core.errors import check_count
from ...core.frames import frame_of_columns
from ...core.progress import Progress, reporting
from ...formats.bed import bed_lines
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
        starts, ends, names = self._runs(chromosome)
        return list(map(Segment, names.tolist(), starts.tolist(), ends.tolist()))

    def to_frame(self) -> Any:
        """A pandas data frame, with the record, start, end and state of each segment."""
        runs = list(map(self._runs, self.paths))
        records = np.repeat(list(self.paths), [len(starts) for starts, _, _ in runs])
        starts, ends, names = map(np.concatenate, zip(*runs, strict=True))
        return frame_of_columns({"record": records, "start": starts, "end": ends, "state": names})

    def bed_lines(self) -> Iterator[str]:
        """Chromosome, start, end and state, as in ChromHMM's segments."""
        for chromosome in self.paths:
            yield from bed_lines(chromosome, *self._runs(chromosome))

    def write_bed(self, path: FilePath) -> None:
        with writing(path) as file:
            file.writelines(self.bed_lines())

    def _runs(self, chromosome: str) -> tuple[Integers, Integers, Any]:
        bounds = run_bounds(path := self.paths[chromosome])
        names = np.array(self.state_names, object)[path[bounds[:-1]]]
        return bounds[:-1] * self.bin_size, bounds[1:] * self.bin_size, names


def segment(
    model: ChromatinModel,
    data: Data,
    *,
    bin_size: int = BIN_SIZE,
    threads: int | None = None,
    progress: Progress = False,
    executor: Any = None,
) -> dict[str, Segmentation]:
    """A segmentation for each cell type, by posterior decoding."""
    check_count("bin_size", bin_size)
    tracks, found = as_tracks(data), dict[str, Segmentation]()
    cells = dict.fromkeys(each.cell for each in tracks)
    with reporting(progress) as report:
        for cell in cells:
            own = [each for each in tracks if each.cell == cell]
            with naming(own):
                sequences = [observations(each, model.marks) for each in own]
                decoded = posterior_decode(model.spec, sequences, threads=threads, executor=executor)
            paths = {each.chromosome: states.path for each, states in zip(own, decoded, strict=True)}
            found[cell] = Segmentation(cell, tuple(model.spec.drawn_names), paths, bin_size)
            report("Segmenting cell types", len(found), len(cells))
    return found
