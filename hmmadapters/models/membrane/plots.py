"""A protein's topology, plotted across a membrane above the posterior of each label."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ...api.inference import posteriors
from ...core.errors import InputError
from ...plots.canvas import ACCENT, PALE, Figure, literal, new_figure, tidy
from .files import default
from .grammar import HELIX, INSIDE, OUTSIDE, SIGNAL
from .model import MembraneModel
from .prediction import topologies
from .proteins import read_proteins
from .results import MAX_PLOTTED, Topology

_COLOURS = {HELIX: ACCENT, SIGNAL: "#CC79A7", INSIDE: "#0072B2", OUTSIDE: "#009E73"}
_HEIGHTS = {HELIX: (1.2, 0.26), SIGNAL: (1.46, 0.08), INSIDE: (1.15, 0.05), OUTSIDE: (1.46, 0.05)}  # bottom, height


def plot(proteins: Any, model: MembraneModel | None = None) -> Figure:
    """A panel for each of up to 8 proteins, given as to `predict`."""
    model, checked = model or default(), list(read_proteins(proteins))
    if not 1 <= len(checked) <= MAX_PLOTTED:
        raise InputError(f"a picture shows 1 to {MAX_PLOTTED} proteins, not {len(checked)}")
    return figure(list(topologies(checked, model, 1)), model)


def figure(found: Sequence[Topology], model: MembraneModel) -> Figure:
    picture = new_figure(10, 0.6 + 2.3 * len(found))
    for ax, topology in zip(picture.subplots(len(found), squeeze=False)[:, 0], found, strict=True):
        _panel(ax, topology, model)
    ax.set_xlabel("residue")
    picture.legend(*ax.get_legend_handles_labels(), loc="outside upper right", ncols=len(_COLOURS), frameon=False)
    return picture


def _panel(ax: Axes, topology: Topology, model: MembraneModel) -> None:
    table = posteriors(model.spec, model.log_emissions([topology.sequence.replace("*", "X")])[0])
    edges = np.arange(len(table) + 1) + 0.5  # residues count from 1
    ax.axhspan(_HEIGHTS[HELIX][0], sum(_HEIGHTS[HELIX]), color=PALE, alpha=0.5, linewidth=0)
    for label, colour in _COLOURS.items():
        is_filled = label in (HELIX, SIGNAL)
        ax.stairs(table[label], edges, color=colour, fill=is_filled, alpha=0.6 if is_filled else 1, label=label)
        spans = [(start + 0.5, end - start) for name, start, end, _ in topology.segments if name == label]
        ax.broken_barh(spans, _HEIGHTS[label], color=colour, linewidth=0)
    ax.set(xlim=edges[[0, -1]], ylim=(0, 1.58))
    ax.locator_params(axis="x", integer=True)
    ax.set_yticks([0, 0.5, 1, 1.17, 1.33, 1.49], ["0", "posterior 0.5", "1", INSIDE, "membrane", OUTSIDE])
    ax.set_title(f"{literal(topology.name, 60)}: {topology.kind}", loc="left", fontsize=10)
    tidy(ax)
