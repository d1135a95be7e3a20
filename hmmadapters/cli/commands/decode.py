"""`hmmadapters decode`: the segments of some data under a saved model, as BED."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from ..options import Columns, Data, ModelFile, Output, Seed, Threads

if TYPE_CHECKING:
    from numpy.random import Generator

    from ...core.arrays import Integers
    from ...core.display.bins import Bins
    from ...core.sequences import Batch
    from ...core.spec import ModelSpec
    from ...formats.result_files import PosteriorWriter


class Method(StrEnum):
    VITERBI = "viterbi"
    ACCURATE = "accurate"
    POSTERIOR = "posterior"


def decode(
    model: ModelFile,
    data: Data,
    output: Output = "-",
    method: Annotated[
        Method | None,
        typer.Option(
            show_default="viterbi",
            help="The most probable path, the possible path with the most labels right, or each likeliest state.",
        ),
    ] = None,
    best: Annotated[
        int | None, typer.Option(min=1, metavar="K", help="The K best paths. Adds columns: rank, log probability.")
    ] = None,
    samples: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="N paths drawn from the posterior. Adds a column: number.")
    ] = None,
    seed: Seed = None,
    labels: Annotated[str | None, typer.Option(metavar="BED", help="Known labels, which paths must keep to.")] = None,
    confidence: Annotated[
        bool, typer.Option("--confidence", help="Add each segment's posteriors: mean, throughout and exact.")
    ] = False,
    posteriors: Annotated[
        str | None, typer.Option(metavar="FILE", help="Also write each label's posterior at each position.")
    ] = None,
    plot: Annotated[str | None, typer.Option(metavar="FILE", help="Also draw the first sequence's tracks.")] = None,
    record: Annotated[str | None, typer.Option(metavar="NAME", help="Decode only this sequence.")] = None,
    column: Columns = None,
    threads: Threads = None,
) -> None:
    """Decode sequences with any model. Writes BED: sequence, start, end and label."""
    import numpy as np

    from ...core.display.bins import Bins
    from ...core.errors import InputError, located
    from ...core.labelling import Labelling
    from ...formats.data_file import read_encoded
    from ...formats.files import check_distinct, display_name, writing
    from ...formats.model_file import read_model
    from ...formats.result_files import PosteriorWriter
    from ...plots.saving import check_plot_path, save
    from ..messages import working

    if sum(each is not None for each in (method, best, samples)) > 1:
        raise InputError("give only one of --method, --best and --samples")
    if seed is not None and samples is None:
        raise InputError("--seed goes with --samples")
    check_plot_path(plot)
    check_distinct(inputs=[model, data, labels], outputs=[output, posteriors, plot])
    spec, rng = read_model(model), np.random.default_rng(seed)
    records: Iterable[tuple[str, Batch]] = read_encoded(data, spec, column)
    if labels is not None:
        records = _labelled(dict(records), spec, labels)
    labelling, figure, n_decoded = Labelling(spec), None, 0
    with ExitStack() as stack:
        bed = stack.enter_context(writing(output))
        table = (
            None if posteriors is None else PosteriorWriter(stack.enter_context(writing(posteriors)), labelling.names)
        )
        advance = stack.enter_context(working("Decoding", "-" if posteriors == "-" else output, "positions"))
        for name, batch in records:
            if record in (None, name):
                bins = Bins(len(labelling.names), 0, len(batch.values)) if plot and not n_decoded else None
                with located(f"{display_name(data)}: record {name!r}"):
                    paths = _paths(spec, batch, method, best, samples, rng, threads)
                for path, extra in paths:
                    _write(bed, spec, name, batch, labelling.of_drawn[path], extra, confidence, threads)
                del path
                if table or bins:
                    _smooth(spec, name, batch, table, bins, threads)
                if bins:
                    from ...plots.tracks import draw_tracks

                    heading = "Sample 1" if samples else (method or Method.VITERBI).title()
                    figure = draw_tracks(spec, bins, batch, {heading: labelling.of_drawn[paths[0][0]]}, title=name)
                n_decoded += 1
                advance(name, len(batch.values))
                del paths
            del batch
        if not n_decoded:
            raise InputError(f"{display_name(data)}: it has no sequence {record!r}")
        if plot is not None:
            save(figure, plot)


def _labelled(batches: "dict[str, Batch]", spec: "ModelSpec", path: str) -> "Iterator[tuple[str, Batch]]":
    """All the records are read first, so that a label for a sequence that is not there is refused at once."""
    from ...core.constraints import constrain
    from ...core.errors import located
    from ...formats.files import display_name
    from ...formats.label_file import read_labels

    lengths = {name: len(batch.values) for name, batch in batches.items()}
    for name, segments in zip(lengths, read_labels(path, lengths, spec.drawn_labels + spec.drawn_names), strict=True):
        with located(f"{display_name(path)}: record {name!r}"):
            batch = constrain(batches.pop(name), spec, segments)
        yield name, batch


def _paths(
    spec: "ModelSpec",
    batch: "Batch",
    method: Method | None,
    best: int | None,
    samples: int | None,
    rng: "Generator",
    threads: int | None,
) -> "list[tuple[Integers, list[str]]]":
    """Paths of drawn states, each with the columns that tell it from the others."""
    from ...algorithms import decoding, inference, routes

    if best:
        ((paths, scores),) = decoding.ranked_paths(spec, batch, best, threads)
        return [(path, [str(at + 1), f"{scores[at]:.6f}"]) for at, path in enumerate(paths)]
    if samples:
        paths = decoding.sampled_paths(spec, batch, samples, rng, threads)
        return [(path, [str(at + 1)]) for at, path in enumerate(paths)]
    if method is Method.ACCURATE:
        return [(decoding.most_accurate_paths(spec, batch, by_label=True, threads=threads)[0], [])]
    if method is Method.POSTERIOR:
        return [(inference.likeliest_states(spec, batch, threads, as_drawn=True), [])]
    return [(routes.best_drawn_paths(spec, batch, threads)[0], [])]


def _write(
    bed: TextIO,
    spec: "ModelSpec",
    name: str,
    batch: "Batch",
    track: "Integers",
    extra: list[str],
    confidence: bool,
    threads: int | None,
) -> None:
    import numpy as np

    from ...algorithms.decoding import segment_posteriors
    from ...core.arrays import run_bounds
    from ...core.labelling import Labelling
    from ...formats.result_files import write_segment_posteriors, write_segments

    labelling = Labelling(spec)
    if not confidence:
        write_segments(bed, name, track, labelling.names, extra)
        return
    bounds, members = run_bounds(track), np.equal.outer(range(len(labelling.names)), labelling.of_drawn)
    segments = np.column_stack([bounds[:-1], bounds[1:], track[bounds[:-1]]])
    (numbers,) = segment_posteriors(spec, batch, [segments], members, threads)
    write_segment_posteriors(bed, name, segments, labelling.names, numbers, extra)


def _smooth(
    spec: "ModelSpec",
    name: str,
    batch: "Batch",
    table: "PosteriorWriter | None",
    bins: "Bins | None",
    threads: int | None,
) -> None:
    """Spans come last first, so a table is stored before it is written. A picture's bins need no such store."""
    import numpy as np

    from ...algorithms.inference import visit_posteriors
    from ...core.labelling import Labelling
    from ...engine import Smoothed
    from ...formats.result_files import CERTAIN

    labelling = Labelling(spec)
    levels = np.empty((len(batch.values) if table else 0, len(labelling.names)), np.uint16)

    def visit(smoothed: Smoothed) -> None:
        lanes = labelling.lanes(smoothed.posteriors)
        if table:
            levels[smoothed.span.positions] = (lanes * CERTAIN + 0.5).T
        if bins:
            bins.add(smoothed.span.positions.start, lanes)

    visit_posteriors(spec, batch, visit, threads=threads)
    if table:
        table.write(name, levels)


COMMANDS = [decode]
