"""What `_repr_html_` returns for models and results."""

from itertools import pairwise
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers
from .bins import Bins, binned_path, visible_shares
from .diagram import Model
from .summary import Table, html_text, summarise
from .text import N_COLOURS, colour, counted

MAX_ROWS = 16
_WIDTH = 600  # pixels, and bins


class Labels(Protocol):
    """What is read of a `spec.Labelling`."""

    names: tuple[str, ...]
    of_drawn: Integers

    def lanes(self, table: NDArray[Any]) -> Floats: ...


def model_html(spec: Model) -> str:
    facts, tables = summarise(spec, MAX_ROWS)
    return _panel("Hidden Markov model", facts, "", tables)


def path_html(title: str, labelling: Labels, path: Integers, facts: list[str]) -> str:
    length = len(path)
    facts, picture = [counted(length, "position"), *facts], ""
    if length and len(labelling.names) <= N_COLOURS:
        shares = visible_shares(binned_path(path, labelling.of_drawn, 0, length, _WIDTH))
        bands = "".join(_band(shares[lane + 1], lane) for lane in reversed(range(len(labelling.names))))
        picture = _svg(bands, shares.shape[1], 20) + " ".join(map(_key, labelling.names, range(N_COLOURS)))
    track = labelling.of_drawn[path]
    changes = track[1:] != track[:-1]
    bounds = [0, *(np.flatnonzero(changes)[:MAX_ROWS] + 1).tolist(), length]
    rows = [
        [labelling.names[track[start]], f"{start:,}", f"{end:,}", f"{end - start:,}"]
        for start, end in list(pairwise(bounds))[:MAX_ROWS]
    ]
    segments = Table("Segments", ["label", "start", "end", "length"], rows, int(changes.sum()) + 1 - len(rows))
    return _panel(title, facts, picture, [segments])


def posteriors_html(labelling: Labels, probabilities: NDArray[Any], log_likelihood: float) -> str:
    bins = Bins(len(labelling.names), 0, len(probabilities), _WIDTH)
    for block in bins.blocks():
        bins.add(block.start, labelling.lanes(probabilities[block]))
    means = bins.mean @ np.diff(bins.edges) / len(probabilities)
    picture = ""
    for lane in np.sort(np.argsort(-means, kind="stable")[:N_COLOURS]).tolist():
        bands = _band(bins.greatest[lane], lane, 0.35) + _band(bins.mean[lane], lane)
        picture += _key(f"{labelling.names[lane]}, mean {means[lane]:.3g}", lane)
        picture += _svg(bands, len(bins.edges) - 1, 32)
    facts = [counted(len(probabilities), "position"), f"log-likelihood {log_likelihood:,.4f}"]
    facts += [f"the likeliest {N_COLOURS} of {len(means):,} labels"] * (len(means) > N_COLOURS)
    return _panel("Posteriors", facts, picture, [])


def fit_html(log_likelihoods: list[float], converged: bool, model: object) -> str:
    history = np.array(log_likelihoods)
    outcome = f"{'converged' if converged else 'stopped'} after {counted(len(history) - 1, 'iteration')}"
    facts, picture = [outcome, f"log-likelihood from {history[0]:,.2f} to {history[-1]:,.2f}"], ""
    if np.isfinite(history).all() and np.ptp(history):
        depths = 3 + 94 * (history.max() - history) / np.ptp(history)
        points = " ".join(f"{x},{depths[x]:.1f}" for x in range(0, len(depths), 1 + len(depths) // _WIDTH))
        style = f'fill="none" stroke="{colour(0)}" stroke-width="2" vector-effect="non-scaling-stroke"'
        picture = _svg(f'<polyline points="{points}" {style}/>', len(depths) - 1, 60)
    shown = model._repr_html_() if hasattr(model, "_repr_html_") else None
    return _panel("Fit", facts, picture, []) + (shown or "")


def _panel(title: str, facts: list[str], picture: str, tables: list[Table]) -> str:
    grids = "".join(f"<div>{table.as_html()}</div>" for table in tables)
    return (
        f"<div><p><b>{title}</b>: {'; '.join(map(html_text, facts))}</p>{picture}"
        f'<div style="display:flex;flex-wrap:wrap;gap:1em 2em">{grids}</div></div>'
    )


def _key(name: str, index: int) -> str:
    return f'<span style="color:{colour(index)}">■</span> {html_text(name)}'


def _band(heights: np.ndarray, index: int, opacity: float = 1) -> str:
    steps = "".join(f"V{100 - round(100 * height)}h1" for height in heights.tolist())
    return f'<path d="M0 100{steps}V100z" fill="{colour(index)}" opacity="{opacity}"/>'


def _svg(shapes: str, n_bins: int, height: int) -> str:
    return (
        f'<svg viewBox="0 0 {n_bins} 100" preserveAspectRatio="none" '
        f'style="display:block;width:{_WIDTH}px;max-width:100%;height:{height}px">{shapes}</svg>'
    )
