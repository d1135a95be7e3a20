"""A model as a few facts and small tables: as text for a terminal, or as HTML for a notebook."""

from dataclasses import dataclass
from html import escape

import numpy as np

from ..core.arrays import Floats
from .diagram import Diagram, Grid, Model, diagram_of, family_text
from .text import counted, printable, probability_text

MAX_MATRIX_STATES = 12


@dataclass(frozen=True)
class Table:
    title: str
    headings: list[str]
    rows: list[list[str]]
    n_left_out: int = 0  # of rows
    shades: Floats | None = None  # from 0 to 1, for the cells after each row's first

    def as_text(self) -> str:
        rows = [[printable(cell, 200) for cell in row] for row in [self.headings, *self.rows]]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([self.title, *lines, *(f"  {each}" for each in self._remark())])

    def as_html(self) -> str:
        lines = ["".join(f"<th>{html_text(cell)}</th>" for cell in self.headings)]
        for index, (name, *cells) in enumerate(self.rows):
            shades = [0.0] * len(cells) if self.shades is None else self.shades[index].clip(0, 1).tolist()
            lines.append(f"<th>{html_text(name)}</th>" + "".join(map(_cell, cells, shades)))
        lines += [f'<td colspan="{len(self.headings)}">{each}</td>' for each in self._remark()]
        caption = f'<caption style="caption-side:top;text-align:left">{html_text(self.title)}</caption>'
        return f"<table>{caption}{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"

    def _remark(self) -> list[str]:
        return [f"... and {self.n_left_out:,} more"] if self.n_left_out else []


def html_text(text: str) -> str:
    """A dollar sign has an element to itself, so that a notebook's MathJax cannot pair it with another."""
    return escape(printable(text, 200)).replace("$", "<span>$</span>")


def _cell(text: str, shade: float) -> str:
    style = f' style="background:rgba(86,180,233,{0.7 * shade:.2f})"' if shade else ""
    return f"<td{style}>{html_text(text)}</td>"


def summarise(spec: Model, limit: int | None) -> tuple[list[str], list[Table]]:
    """Tables are cut to `limit` rows, and to twice as many columns."""
    diagram = diagram_of(spec)
    n_silent = sum(node.label is None for node in diagram.nodes)
    sizes = [counted(len(diagram.nodes), "state") + f" ({n_silent:,} silent)" * bool(n_silent)]
    sizes += [counted(len(diagram.edges.sources), "transition"), f"{'no' if diagram.ends is None else 'an'} end state"]
    facts = [", ".join(sizes), f"emissions: {family_text(spec.emissions, diagram.order)}"]
    if n_silent or spec.n_states != len(diagram.nodes):
        n_stored = len(spec.transition_model.stored_edges.sources)
        facts.append(f"compiled: {counted(spec.n_states, 'state')}, {counted(n_stored, 'transition')}")
    if not spec.transition_model.is_fixed:
        facts.append(f"transitions: {spec.transition_model.describe()}; those shown are of a typical step")
    if spec.start_model is not None:
        facts.append(f"start: {spec.start_model if isinstance(spec.start_model, str) else spec.start_model.describe()}")
    if spec.frozen:
        facts.append(f"frozen: {', '.join(sorted(spec.frozen))}")
    emissions = [_emissions(names, grid, limit) for names, grid in diagram.emissions]
    return facts, [_states(diagram, limit), _transitions(diagram, limit), *emissions]


def summary_text(spec: Model, limit: int | None) -> str:
    facts, tables = summarise(spec, limit)
    return "\n\n".join(["\n".join(facts), *(table.as_text() for table in tables)]) + "\n"


def _states(diagram: Diagram, limit: int | None) -> Table:
    nodes, (sources, targets, probabilities) = diagram.nodes[:limit], diagram.edges
    loops = np.bincount(sources, probabilities * (sources == targets), len(diagram.nodes))
    columns = {"state": [node.name for node in nodes]}
    if any(node.label != node.name for node in nodes):
        columns["label"] = [node.label or "(silent)" for node in nodes]
    columns["start"] = list(map(_probability, diagram.start[:limit]))
    if diagram.ends is not None:
        columns["end"] = list(map(_probability, diagram.ends[:limit]))
    columns["stay"] = [
        node.duration or ("" if node.label is None else _stay(loop)) for node, loop in zip(nodes, loops, strict=False)
    ]
    rows = list(map(list, zip(*columns.values(), strict=True)))
    return Table("States", list(columns), rows, len(diagram.nodes) - len(rows))


def _stay(loop: float) -> str:
    return "for ever" if loop >= 1 else f"mean {1 / (1 - loop):,.5g}" if loop else "once"


def _transitions(diagram: Diagram, limit: int | None) -> Table:
    names, edges = [node.name for node in diagram.nodes], diagram.edges
    if len(names) <= MAX_MATRIX_STATES:
        matrix = edges.as_matrix(len(names))
        rows = [[name, *map(_probability, row)] for name, row in zip(names, matrix, strict=True)]
        return Table("Transitions", ["from \\ to", *names], rows, shades=matrix)
    shown = np.lexsort((edges.targets, edges.sources))[:limit]
    rows = [[names[edges.sources[at]], names[edges.targets[at]], _probability(edges.probabilities[at])] for at in shown]
    return Table("Transitions", ["from", "to", "probability"], rows, len(edges.sources) - len(rows))


def _emissions(names: list[str], grid: Grid, limit: int | None) -> Table:
    columns = grid.columns[: limit and 2 * limit]
    values, text = grid.values[:limit, : len(columns)], _probability if grid.are_probabilities else "{:.5g}".format
    rows = [[name, *map(text, row)] for name, row in zip(names, values, strict=False)]
    cut = f" ({len(columns)} of {len(grid.columns):,} columns)" * (len(columns) < len(grid.columns))
    shades = values if grid.are_probabilities else None
    return Table(f"Emissions: {grid.title}{cut}", ["state", *columns], rows, len(names) - len(rows), shades)


def _probability(value: float) -> str:
    return probability_text(value, 4)
