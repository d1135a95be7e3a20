"""The state graph in Graphviz's DOT language. Writing it needs neither Graphviz nor Matplotlib."""

from typing import Any

from ..adapters import to_spec
from ..display.diagram import diagram_of
from ..display.text import colour, printable, probability_text, tint


def dot(model: Any, *, min_probability: float = 0.0) -> str:
    """The states as they were drawn, and the transitions above `min_probability`."""
    diagram = diagram_of(to_spec(model), min_probability)
    nodes, edges = diagram.with_terminals()
    indices = {label: index for index, label in enumerate(diagram.labels)}
    lines = ["rankdir=LR", 'node [fontname="Helvetica", style=filled]', 'edge [fontname="Helvetica", fontsize=10]']
    for number, node in enumerate(nodes):
        index = None if node.label is None else indices[node.label]
        style = "style=dashed" if index is None else f'color="{colour(index)}", fillcolor="{tint(index)}"'
        text = r"\n".join(map(_escaped, [node.name, *node.notes]))
        lines.append(f'n{number} [label="{text}", {style}]')
    for source, target, probability in zip(*(each.tolist() for each in edges), strict=True):
        width = 0.5 + 1.5 * min(probability, 1) ** 0.5
        lines.append(f'n{source} -> n{target} [label="{probability_text(probability)}", penwidth={width:.2f}]')
    return "digraph model {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _escaped(text: str) -> str:
    """Inside quotes, Graphviz still reads backslash codes and HTML entities."""
    return printable(text, 200).replace("\\", "\\\\").replace('"', r"\"").replace("&", "&amp;")
