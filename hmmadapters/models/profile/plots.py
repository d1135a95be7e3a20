"""A profile as a logo, with its gaps."""

from typing import Any

import numpy as np
from matplotlib.collections import PathCollection
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.ticker import MaxNLocator

from ...core.alphabets import Alphabet
from ...core.arrays import Floats
from ...core.errors import InputError
from ...display.text import colour
from ...plots.canvas import ACCENT, GREY, INK, Figure, literal, new_figure, tidy

MAX_NODES = 2000
_NODES_A_ROW = 70
_BASES = {"A": colour(2), "C": colour(0), "G": colour(1), "TU": colour(5)}
_AMINO_ACIDS = {"AFILMVW": INK, "KRH": colour(0), "DE": colour(5), "NQSTY": colour(2), "CGP": colour(1)}


def profile_logo(
    name: str, alphabet: Alphabet, matches: Floats, background: Floats, gaps: dict[str, Floats], nodes: range
) -> Figure:
    """A stack's height is its node's relative entropy, shared among the residues that beat the background."""
    if not 0 < len(nodes) <= MAX_NODES:
        raise InputError(f"a picture holds 1 to {MAX_NODES:,} nodes, not {len(nodes):,}")
    information = (matches * np.log2(np.maximum(matches, 1e-300) / background)).sum(1, keepdims=True)
    shares = np.where(matches > background, matches, 0.0)
    heights = shares * information / np.maximum(shares.sum(1, keepdims=True), 1e-300)
    rows = [nodes[first : first + _NODES_A_ROW] for first in range(0, len(nodes), _NODES_A_ROW)]
    figure = new_figure(max(1.2 + 0.16 * len(rows[0]), 5), 0.4 + 2.1 * len(rows))
    axes = figure.subplots(2 * len(rows), height_ratios=[3, 1] * len(rows))
    for row, above, below in zip(rows, axes[::2], axes[1::2], strict=True):
        limits = row[0] + 0.5, row[0] + len(rows[0]) + 0.5
        above.add_collection(_stacks(alphabet, heights, row))
        above.set(xlim=limits, ylim=(0, max(information.max(), 1)), xticks=[], ylabel="bits")
        for (label, chances), shade, side in zip(gaps.items(), (GREY, ACCENT), (0.8, 1.2), strict=True):
            below.bar(np.add(row, side), chances[row], 0.4, color=shade, label=label)
        below.set(xlim=limits, ylim=(0, 1), ylabel="chance")
        below.xaxis.set_major_locator(MaxNLocator(integer=True))
        tidy(above)
        tidy(below)
    axes[0].set_title(literal(name, 60), fontsize=10, loc="left")
    axes[-1].set_xlabel("node")
    figure.legend(*axes[1].get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False, fontsize=9)
    return figure


def _stacks(alphabet: Alphabet, heights: Floats, nodes: range) -> Any:
    """One collection: a patch for each letter, as logomaker draws them, takes seconds for a protein."""
    groups = _BASES if len(alphabet) == 4 else _AMINO_ACIDS
    shades = {letter: shade for letters, shade in groups.items() for letter in letters}
    glyphs = [TextPath((0, 0), symbol, prop=FontProperties(weight="bold")) for symbol in alphabet.symbols]
    boxes, paths, colours = [glyph.get_extents() for glyph in glyphs], [], []
    for node in nodes:
        floor = 0.0
        for symbol in np.argsort(heights[node])[np.sort(heights[node]) > 0]:
            box, height = boxes[symbol], heights[node, symbol]
            width = 0.3 if alphabet.symbols[symbol] == "I" else 0.9
            corners = (np.asarray(glyphs[symbol].vertices) - box.min) / box.size * [width, height]
            paths.append(Path(corners + np.array([node + 1 - width / 2, floor]), glyphs[symbol].codes))
            colours.append(shades[alphabet.symbols[symbol]])
            floor += height
    return PathCollection(paths, facecolors=colours, linewidths=0)
