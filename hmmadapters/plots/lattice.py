"""The Viterbi trellis, with its traceback."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from ..adapters import to_spec
from ..core.arrays import Floats, Integers, log
from ..core.errors import InputError
from ..inference.inference import best_paths
from ..inference.inputs import log_emissions
from ..inference.routes import over_best_routes
from ..spec.model import ModelSpec
from ..spec.sequences import Batch
from .canvas import ACCENT, GREY, INK, PALE, Figure, axes_for, literal, tidy
from .tracks import one_sequence

MAX_POSITIONS, MAX_STATES = 100, 30
MAX_WRITTEN_POSITIONS = 16


def trellis(model: Any, sequence: Any, *, logs: bool = False, ax: Axes | None = None) -> Figure:
    """Each state's best score at each position, a line to the state that it came from, and the best path.

    Scores are probabilities or, with `logs`, their natural logs. They are written for up to 16 positions.
    """
    spec = to_spec(model)
    spec.require_plain("a picture of a trellis")
    batch = one_sequence(spec, sequence)
    length, n_states = len(batch.values), len(spec.named.names)
    if length > MAX_POSITIONS or n_states > MAX_STATES:
        raise InputError(
            f"a trellis shows up to {MAX_POSITIONS} positions and {MAX_STATES} states, not {length:,} and "
            f"{n_states:,}; use plots.posteriors for more"
        )
    scores, pointers, path, total = _as_drawn(spec, batch)
    is_written = length <= MAX_WRITTEN_POSITIONS
    step, rise = (0.95, 0.62) if is_written else (0.22, 0.35)
    figure, ax = axes_for(ax, max(1.2 + step * length, 4.5), 1.0 + rise * n_states)
    links = [[(t - 1, pointers[t, state]), (t, state)] for t, state in np.argwhere(scores > -np.inf) if t]
    ax.add_collection(LineCollection(links, colors="#aaaaaa", linewidths=1, zorder=1))
    ax.plot(path, color=ACCENT, linewidth=2.5, zorder=2)
    on_path = np.arange(n_states) == path[:, None]
    if is_written:
        for (t, state), score in np.ndenumerate(scores):
            _cell(ax, t, state, score, on_path[t, state], logs)
    else:
        colours = np.where(on_path, ACCENT, np.where(scores > -np.inf, GREY, PALE))
        positions, states = np.indices(scores.shape)
        ax.scatter(positions, states, s=22, c=colours.ravel(), zorder=3)
    observations = [literal(each, 11) for each in spec.emissions.spelt(batch.values)]
    ax.set_xticks(range(length), observations, rotation=0 if is_written or max(map(len, observations)) < 3 else 90)
    ax.set_yticks(range(n_states), list(map(literal, spec.named.names)))
    ax.set(xlim=(-0.55, length - 0.45), ylim=(n_states - 0.55, -0.45))
    ax.xaxis.tick_top()
    ending = "" if spec.ends is None else ", its end included"
    ax.set_xlabel(f"best path{ending}: probability {_probability(total)}, log {total:.4g}", color=ACCENT)
    tidy(ax, ())
    ax.tick_params(labelsize=11 if is_written else 9)
    return figure


def _as_drawn(spec: ModelSpec, batch: Batch) -> tuple[Floats, Integers, Integers, float]:
    """Scores, pointers, the best path and its score. A state shows its best part, or the one on the best path."""

    def decode(routes: ModelSpec) -> tuple[list[Integers], tuple[Floats, Integers]]:
        scores, pointers = _fill(routes, log_emissions(routes, batch))
        return [np.flatnonzero(scores.max(0) > -np.inf)], (scores, pointers)  # so that all of these are scored exactly

    routes, _, (scores, pointers) = over_best_routes(spec, decode)
    path, [total] = best_paths(routes, batch)
    owners, positions = routes.named.path(np.arange(routes.n_states)), np.arange(len(path))
    parts = [np.flatnonzero(owners == state) for state in range(len(spec.named.names))]
    shown = np.column_stack([each[scores[:, each].argmax(1)] for each in parts])
    shown[positions, owners[path]] = path
    cells = positions[:, None], shown
    return scores[cells], owners[pointers[cells]], owners[path], total


def _fill(spec: ModelSpec, emitted: Floats) -> tuple[Floats, Integers]:
    """The kernels keep no table of scores, so this small one is worked out here."""
    scores, pointers = np.full(emitted.shape, -np.inf), np.full(emitted.shape, spec.n_states - 1)
    (sources, targets, _), steps = spec.edges, log(spec.edges.probabilities)
    scores[0] = log(spec.start) + emitted[0]
    for t in range(1, len(scores)):
        flows = scores[t - 1, sources] + steps
        np.maximum.at(scores[t], targets, flows)
        is_best = flows == scores[t, targets]
        np.minimum.at(pointers[t], targets[is_best], sources[is_best])
        scores[t] += emitted[t]
    return scores, pointers


def _cell(ax: Axes, t: int, state: int, score: float, on_path: bool, logs: bool) -> None:
    fill, edge = ("#fde7d6", ACCENT) if on_path else ("white", GREY if score > -np.inf else PALE)
    box = {"boxstyle": "round,pad=0.4", "facecolor": fill, "edgecolor": edge, "linewidth": 1.6 if on_path else 0.8}
    text = f"{score:.4g}" if logs else _probability(score)
    ax.text(t, state, text, ha="center", va="center", fontsize=8.5, color=INK if score > -np.inf else GREY, bbox=box)


def _probability(score: float) -> str:
    """From its log, since it may be beyond the range of a float."""
    if abs(score) < 700 or score == -np.inf:
        return f"{math.exp(score):.3g}"
    exponent, fraction = divmod(score / math.log(10), 1)
    return f"{10**fraction:.3g}e{exponent:.0f}"
