"""One picture of a whole model, for `show --plot`."""

from ..display.diagram import diagram_of
from ..spec.model import ModelSpec
from . import heat_maps, state_graph
from .canvas import Figure, new_figure


def overview(spec: ModelSpec, min_probability: float = 0.0) -> Figure:
    """The state graph, or the transition matrix of a model too large for one, above the emissions."""
    diagram = diagram_of(spec, min_probability)
    plot = state_graph.GraphPlot(diagram) if state_graph.fits(diagram) else None
    sizes = [heat_maps.transitions_size(diagram) if plot is None else plot.size]
    sizes += [heat_maps.emissions_size(diagram)] if diagram.emissions else []
    widths, heights = zip(*sizes, strict=True)
    figure = new_figure(max(widths), sum(heights))
    parts = figure.subfigures(len(sizes), squeeze=False, height_ratios=heights)[:, 0]
    if plot is None:
        heat_maps.draw_transitions(parts[0].add_subplot(), diagram)
    else:
        plot.draw(parts[0].add_subplot())
    if diagram.emissions:
        margin = (max(widths) - widths[1]) / 2 + 0.01
        heat_maps.draw_emissions(parts[1].subfigures(1, 3, width_ratios=[margin, widths[1], margin])[1], diagram)
    return figure
