"""Small tables, as text for a terminal or as HTML for a notebook."""

from dataclasses import dataclass
from html import escape

from ..core.arrays import Floats
from .text import printable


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
