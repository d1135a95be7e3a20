"""A profile as a logo, with its gaps."""

import numpy as np
from matplotlib.ticker import MaxNLocator

from ...core.alphabets import Alphabet
from ...core.arrays import Floats
from ...core.errors import InputError
from ...plots.canvas import ACCENT, GREY, Figure, literal, new_figure, tidy
from ...plots.motifs import letter_stacks

MAX_NODES = 2000
_NODES_A_ROW = 70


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
        above.add_collection(letter_stacks(alphabet.symbols, heights[row], np.add(row, 1)))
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
