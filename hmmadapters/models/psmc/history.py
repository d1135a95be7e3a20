"""What a fit returns, and its scaling to years and individuals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Floats
from ...core.errors import check_count, check_range
from ...core.frames import frame_of_columns
from ...formats.files import FilePath, writing
from .files import Round, decoding_lines, psmc_lines
from .model import Parameters
from .prediction import Tract


class Sizes(NamedTuple):
    """A value for each interval. The last interval has no end."""

    times: Floats  # at which it starts, in the unit of the generation time
    sizes: Floats  # the effective number of diploid individuals
    lower: Floats | None = None  # the bootstrap band, halfway through the interval
    upper: Floats | None = None

    def at(self, times: ArrayLike) -> Floats:
        """The size at any times."""
        return self.sizes[np.maximum(self.times.searchsorted(times, "right") - 1, 0)]

    def to_frame(self) -> Any:
        """A pandas data frame, with each interval's start, end and size, and any band."""
        return frame_of_columns(self._columns())

    def lines(self) -> Iterator[str]:
        """The same table, between tabs."""
        columns = self._columns()
        yield "\t".join(columns) + "\n"
        yield from ("\t".join(f"{value:.6g}" for value in row) + "\n" for row in zip(*columns.values(), strict=True))

    def _columns(self) -> dict[str, Floats]:
        columns = {"start": self.times, "end": np.append(self.times[1:], np.inf), "size": self.sizes}
        if self.lower is not None and self.upper is not None:
            columns |= {"lower": self.lower, "upper": self.upper}
        return columns


@dataclass(frozen=True, eq=False)
class History:
    """A fit, in psmc's units. `scaled` gives years and individuals."""

    pattern: str
    rounds: list[Round] = field(repr=False)  # before EM, and after each iteration
    n_sequences: int
    n_bins: int  # that are not missing
    n_heterozygous: int
    replicates: Sequence["History"] = field(default=(), repr=False)

    @property
    def parameters(self) -> Parameters:
        return self.rounds[-1].parameters

    @property
    def log_likelihood(self) -> float:
        return self.rounds[-1].log_likelihood

    def scaled(
        self, mutation_rate: float, generation_time: float = 1.0, *, bin_size: int = 100, level: float = 0.95
    ) -> Sizes:
        """Given the mutations a base a generation. The band holds the middle `level` of the bootstrap replicates."""
        check_scale(mutation_rate, generation_time, bin_size)
        check_range("level", level, 0, 1)
        theta, _, times, sizes = self.parameters
        reference = theta / (4 * mutation_rate * bin_size)
        own = Sizes(2 * reference * generation_time * times, reference * sizes)
        if not self.replicates:
            return own
        # Each replicate has a theta of its own, and so a grid of its own.
        middles = own.times + np.diff(own.times, append=1.1 * own.times[-1]) / 2
        others = [
            each.scaled(mutation_rate, generation_time, bin_size=bin_size).at(middles) for each in self.replicates
        ]
        return Sizes(own.times, own.sizes, *np.quantile(others, [(1 - level) / 2, (1 + level) / 2], axis=0))

    def to_frame(self) -> Any:
        """A pandas data frame, with each interval's start, end and size in psmc's units."""
        return Sizes(self.parameters.times, self.parameters.sizes).to_frame()

    def save(self, path: FilePath, tracts: Sequence[Tract] = (), *, bin_size: int = 100) -> None:
        """As psmc writes it, with any tracts from `decode`. Replicates follow, as psmc_plot.pl expects."""
        with writing(path) as file:
            for each in (self, *self.replicates):
                is_decoded = each is self and bool(tracts)
                counts = each.n_sequences, each.n_bins, each.n_heterozygous
                file.writelines(psmc_lines(each.pattern, each.rounds, *counts, is_decoded))
                if is_decoded:
                    file.writelines(decoding_lines(self.parameters, tracts, bin_size))


def check_scale(mutation_rate: float, generation_time: float, bin_size: int) -> None:
    check_range("mutation_rate", mutation_rate, 1e-15, 1e-2)
    check_range("generation_time", generation_time, 1e-9, 1e9)
    check_count("bin_size", bin_size)
