"""Posterior tracks along a sequence."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..adapters import to_spec
from ..api.reading import read
from ..core.arrays import Integers
from ..core.errors import InputError, check_count
from ..display.bins import Bins, binned_path
from ..display.text import N_COLOURS, colour
from ..inference import inference
from ..inference.backend import Backend
from ..spec.labelling import Labelling
from ..spec.model import ModelSpec
from ..spec.results import Posteriors, StatePath
from ..spec.sequences import Batch
from . import lanes
from .canvas import Figure, literal, new_figure, tidy

MAX_LETTERS, MAX_FEATURES, MAX_NAMED_ROWS = 120, 4, 26


def posteriors(
    model: Any,
    sequence: Any = None,
    *,
    path: Any = None,
    truth: Any = None,
    labels: Sequence[str] | None = None,
    start: int = 0,
    end: int | None = None,
    title: str | None = None,
    threads: int | None = None,
) -> Figure:
    """The data, a path, and the posterior of each label, one above the other.

    Args:
        model: any model with its `sequence`; or, by itself, the `Posteriors` that a verb returned.
        path: a result with a path, or a state's index, name or label for each position. By default, Viterbi's.
        truth: another such path, such as a `Sample`, to compare with.
        labels: the lanes to draw. By default all of them, which beyond 12 become a heat map.
        start, end: the positions to show. The whole sequence is decoded all the same.
    """
    given = model if isinstance(model, Posteriors) else None
    if given is None and sequence is None:
        raise InputError("give a model and a sequence, or the result of posteriors() for one sequence")
    spec = to_spec(model) if given is None else given.spec
    batch = None if sequence is None else one_sequence(spec, sequence)
    length = len(given if batch is None else batch.values)  # type: ignore[arg-type]
    if given is not None and len(given) != length:
        raise InputError(f"the posteriors have {len(given)} positions, but the sequence has {length}")
    labelling = Labelling(spec)
    bins = Bins(len(labelling.names), *_window(start, end, length))
    paths = {
        name: _label_path(each, name, spec, length)
        for name, each in {"truth": truth, "path": path}.items()
        if each is not None
    }
    if given is not None:
        for block in bins.blocks():
            bins.add(block.start, labelling.lanes(given.probabilities[block]))
    elif batch is not None:
        inference.visit_posteriors(
            spec,
            batch,
            lambda smoothed: bins.add(smoothed.block.positions.start, labelling.lanes(smoothed.posteriors)),
            threads=threads,
        )
        if path is None:
            paths["Viterbi"] = labelling.of_state[Backend(threads).viterbi(spec, batch)[0]]
    return draw_tracks(spec, bins, batch, paths, labels, title)


def one_sequence(spec: ModelSpec, sequence: Any) -> Batch:
    if len(batch := read(spec, sequence)[1]) > 1:
        raise InputError(f"a picture shows one sequence, not {len(batch)}")
    return batch


def draw_tracks(
    spec: ModelSpec,
    bins: Bins,
    batch: Batch | None,
    paths: Mapping[str, Integers],
    labels: Sequence[str] | None = None,
    title: str | None = None,
) -> Figure:
    """`bins` has a lane for each label, and `paths` hold the index of a label for each position."""
    names = Labelling(spec).names
    chosen = _chosen(labels, names)
    data = None if batch is None or spec.emissions.emits_symbols else _binned_values(spec, batch, bins)
    has_letters = batch is not None and data is None and bins.end - bins.start <= MAX_LETTERS
    as_map = len(chosen) > N_COLOURS
    heights = [0.3] * has_letters + [1.1] * (0 if data is None else len(data.least))
    heights += [4.0] if as_map else [0.22] * len(paths) + [0.65] * len(chosen)
    figure = new_figure(10, sum(heights) + 0.1 * len(heights) + 0.6 + 0.3 * bool(title))
    axes = iter(figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0])
    if has_letters and batch is not None:
        lanes.letter_lane(next(axes), bins.start, spec.emissions.spelt(batch.values[bins.start : bins.end]))
    if data is not None:
        for feature in range(len(data.least)):
            lanes.value_lane(ax := next(axes), data, feature)
            unnamed = "data" if len(data.least) == 1 else f"feature {feature}"
            lanes.name_lane(ax, spec.emissions.feature_names[feature] if spec.emissions.feature_names else unnamed)
    if as_map:
        _heat_map(ax := next(axes), bins, chosen, names, paths)
    else:
        for name, path in paths.items():
            strip = binned_path(path, np.arange(len(names), dtype=path.dtype), bins.start, bins.end)
            lanes.path_lane(ax := next(axes), strip, list(map(colour, range(len(names)))))
            lanes.name_lane(ax, name)
        for lane in chosen:
            lanes.probability_lane(ax := next(axes), bins, lane, colour(lane))
            lanes.name_lane(ax, f"P({names[lane]})")
    lanes.position_axis(ax, bins.start, bins.end)
    if title:
        figure.suptitle(literal(title, 90), fontsize=11)
    return figure


def _heat_map(ax: Axes, bins: Bins, chosen: list[int], names: Sequence[str], paths: Mapping[str, Integers]) -> None:
    group = -(-len(chosen) // 300)  # rows that would share a pixel show their greatest value
    rows = np.maximum.reduceat(bins.greatest[chosen], np.arange(0, len(chosen), group))
    rows = rows if rows.shape[1] <= 500 else np.maximum.reduceat(rows, np.arange(0, rows.shape[1], 2), 1)
    extent = (bins.start, bins.end, len(rows) * group - 0.5, -0.5)
    image = ax.imshow(rows, "Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest", extent=extent)
    ax.figure.colorbar(image, label="posterior", pad=0.01)
    row_of = np.full(len(names), np.nan)
    row_of[chosen] = range(len(chosen))
    middles = (bins.edges[:-1] + bins.edges[1:]) // 2
    for index, (name, path) in enumerate(paths.items()):
        ax.plot(
            middles + 0.5, row_of[path[middles]], ".", markersize=2.5 - index, color=colour(1 + 4 * index), label=name
        )
    if paths:
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, markerscale=3)
    ticks = range(0, len(chosen), -(-len(chosen) // MAX_NAMED_ROWS))
    ax.set_yticks(ticks, [literal(names[chosen[row]]) for row in ticks])
    tidy(ax)


def _binned_values(spec: ModelSpec, batch: Batch, like: Bins) -> Bins:
    values = batch.values[:, : min(spec.emissions.n_responses, MAX_FEATURES)]
    bins = Bins(values.shape[1], like.start, like.end)
    for block in bins.blocks():
        finite = np.ma.masked_invalid(values[block].astype(np.float64))
        bins.add(block.start, np.ascontiguousarray(finite.filled(np.nan).T))
    return bins


def _window(start: int, end: int | None, length: int) -> tuple[int, int]:
    check_count("start", start, 0)
    check_count("end", end := length if end is None else end)
    if start >= min(end, length):
        raise InputError(f"positions {start} to {end} hold nothing of a sequence of {length}")
    return start, min(end, length)


def _chosen(labels: Sequence[str] | None, names: tuple[str, ...]) -> list[int]:
    labels = [labels] if isinstance(labels, str) else labels
    if unknown := [label for label in labels or () if label not in names]:
        raise InputError(f"the model has no label {unknown[0]!r}; it has {', '.join(names[:20])}")
    return [names.index(label) for label in labels] if labels else list(range(len(names)))


def _label_path(path: Any, what: str, spec: ModelSpec, length: int) -> Integers:
    labelling = Labelling(spec)
    lane_of = dict(zip(spec.named.names, labelling.of_drawn.tolist(), strict=True))
    lane_of |= {label: lane for lane, label in enumerate(labelling.names)}
    if isinstance(path, StatePath):  # perhaps of another model, such as the one that was sampled
        names, states = path.spec.named.labels, path.path
    elif (array := np.ravel(list(path) if isinstance(path, str) else path)).dtype.kind in "iu":
        names, states = spec.named.labels, array
    else:
        distinct, states = np.unique(array.astype(str), return_inverse=True)
        names = tuple(distinct.tolist())
    if len(states) != length:
        raise InputError(f"the {what} has {len(states)} states, but the sequence has {length} positions")
    if not 0 <= states.min() <= states.max() < len(names):
        raise InputError(f"the states of the {what} must be names, or whole numbers from 0 to {len(names) - 1}")
    if unknown := [name for name in names if name not in lane_of]:
        raise InputError(f"the {what} has {unknown[0]!r}, which is no state or label of the model")
    return np.array([lane_of[name] for name in names], labelling.of_drawn.dtype)[states]
