"""A record's genes, in their six reading frames. Lines join the exons of a gene."""

from typing import Any

from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba

from ...core.errors import InputError
from ...display.text import colour
from ...plots import canvas, lanes
from .results import Genes

_HALF_HEIGHT = 0.35


def gene_map(genes: Genes, record: str | None, start: int, end: int | None) -> Any:
    record = max(genes.records, key=lambda name: len(genes.records[name])) if record is None else record
    if record not in genes.records:
        raise InputError(f"no record is named {record!r}")
    end = len(genes.records[record]) if end is None else end
    if not 0 <= start < end:
        raise InputError(f"the picture's start, {start}, must be at least 0 and before its end, {end}")
    shown = [gene for gene in genes if gene.record == record and gene.start < end and gene.end > start]
    arrows, colours, introns = [], [], list[Any]()
    for gene in shown:
        sign, read, last = 1 if gene.strand == "+" else -1, -gene.phase, None
        for part, posterior in gene.scored_parts()[::sign]:
            tail, tip = part[::sign]
            lane, neck = sign * (1 + (tail - sign * read) % 3), tip - sign * min(abs(tip - tail), (end - start) / 120)
            low, high = lane - _HALF_HEIGHT, lane + _HALF_HEIGHT
            arrows.append([(tail, low), (neck, low), (tip, lane), (neck, high), (tail, high)])
            colours.append(to_rgba(colour(int(sign < 0)), max(0.15, 2 * posterior - 1)))
            introns += [[last, (tail, lane)]] if last else []
            read, last = read + abs(tip - tail), (tip, lane)
    figure, ax = canvas.axes_for(None, 10, 2.8)
    ax.add_collection(LineCollection(introns, colors="grey", linewidths=0.6))
    ax.add_collection(PolyCollection(arrows, facecolors=colours, linewidths=0, snap=False))
    ax.axhline(0, color=canvas.PALE, linewidth=1)
    ax.set_yticks(frames := [-3, -2, -1, 1, 2, 3], [f"{frame:+d}" for frame in frames])
    ax.set(ylim=(-3.6, 3.6), ylabel="frame")
    canvas.tidy(ax)
    lanes.position_axis(ax, start, end)
    ax.set_title(f"{len(shown):,} genes of {canvas.literal(record)}. Paler: less certain", fontsize=9, loc="left")
    return figure
