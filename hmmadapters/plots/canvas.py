"""What all pictures share: the figure, the colours, and users' text kept as text."""

from io import BytesIO
from typing import Any

import matplotlib.figure
from matplotlib.axes import Axes

from ..display.text import printable

INK, GREY, PALE = "#222222", "#777777", "#d9d9d9"
ACCENT = "#D55E00"


class Figure(matplotlib.figure.Figure):
    """It shows in a notebook without pyplot, which would keep it for ever and may want a screen."""

    def _repr_png_(self) -> bytes:
        self.savefig(image := BytesIO(), format="png")
        return image.getvalue()


def new_figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), dpi=110, layout="constrained")


def axes_for(ax: Axes | None, width: float, height: float) -> tuple[Any, Axes]:
    """The caller's axes or new ones, after their figure."""
    ax = new_figure(width, height).add_subplot() if ax is None else ax
    return ax.figure, ax


def literal(text: object, longest: int = 28) -> str:
    """Text that Matplotlib shows as it is, and never reads as mathematics."""
    return printable(str(text), longest).replace("$", r"\$")


def tidy(ax: Axes, spines: tuple[str, ...] = ("left", "bottom")) -> None:
    for side, spine in ax.spines.items():
        spine.set(visible=side in spines, color=GREY)
    ax.tick_params(color=GREY, labelsize=9, length=3 if spines else 0)
