"""The island posterior along the longest records, gathered as they stream past."""

import heapq
from typing import Any

import numpy as np

from ...core.arrays import Integers
from ...display.bins import Bins
from ...display.text import colour
from .posterior import BLOCK_LENGTH, CERTAIN, Track
from .prediction import Island

MAX_RECORDS = 25  # a human genome's chromosomes


class Picture:
    """Holds a thousand bins for each record that it will plot, however long the records are."""

    def __init__(self) -> None:
        self._lanes: dict[str, tuple[Bins, Bins]] = {}  # the posterior, and the islands
        self._shortest_first: list[tuple[int, int, str]] = []
        self._n_records = 0

    def note_record(self, record: tuple[str, Integers]) -> tuple[str, Integers]:
        name, length = record[0], len(record[1])
        self._n_records += 1
        if len(self._lanes) == MAX_RECORDS and length > self._shortest_first[0][0]:
            del self._lanes[heapq.heappop(self._shortest_first)[2]]
        if length and len(self._lanes) < MAX_RECORDS:
            heapq.heappush(self._shortest_first, (length, -self._n_records, name))
            self._lanes[name] = Bins(1, 0, length), Bins(1, 0, length)
        return record

    def note_track(self, track: Track) -> None:
        for contig, levels in zip(track.contigs, np.split(track.levels, track.bounds[1:-1]), strict=True):
            if contig.record in self._lanes:
                for first in range(0, len(levels), BLOCK_LENGTH):
                    block = levels[None, first : first + BLOCK_LENGTH] / np.float32(CERTAIN)
                    self._lanes[contig.record][0].add(contig.start + first, block)

    def note_island(self, island: Island) -> Island:
        if island.record in self._lanes:
            self._lanes[island.record][1].add(island.start, np.ones((1, island.length), np.uint8))
        return island

    def figure(self) -> Any:
        from ...plots import canvas, lanes

        figure = canvas.new_figure(10, 0.9 + len(self._lanes) * (1.2 if len(self._lanes) < 4 else 0.5))
        longest = max(self._shortest_first)[0]
        axes = figure.subplots(len(self._lanes), sharex=True, squeeze=False)[:, 0]
        for ax, (name, (posterior, islands)) in zip(axes, self._lanes.items(), strict=True):
            lanes.probability_lane(ax, posterior, 0, colour(0))
            lanes.mark_lane(ax, islands, canvas.ACCENT)
            lanes.name_lane(ax, name)
            ax.spines["bottom"].set_bounds(0, posterior.end)
            ax.tick_params(bottom=False)
        lanes.position_axis(axes[-1], 0, longest)
        title = "P(island), with the islands marked above"
        if not all(posterior.is_exact for posterior, _ in self._lanes.values()):
            title += ". Solid: each bin's mean; pale: its peak; grey: gaps"
        if self._n_records > len(self._lanes):
            title += f". The longest {len(self._lanes)} of {self._n_records:,} records"
        axes[0].set_title(title, fontsize=9, loc="left")
        return figure
