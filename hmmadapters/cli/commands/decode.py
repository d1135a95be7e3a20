"""`hmmadapters decode`: the segments of some data under a saved model, as BED."""

from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import typer

from ..options import Columns, Data, ModelFile, Output, Threads

if TYPE_CHECKING:
    from ...core.display.bins import Bins
    from ...core.sequences import Batch
    from ...core.spec import ModelSpec
    from ...formats.result_files import PosteriorWriter


def decode(
    model: ModelFile,
    data: Data,
    output: Output = "-",
    posteriors: Annotated[
        str | None, typer.Option(metavar="FILE", help="Also write each label's posterior at each position.")
    ] = None,
    plot: Annotated[str | None, typer.Option(metavar="FILE", help="Also draw the first sequence's tracks.")] = None,
    record: Annotated[str | None, typer.Option(metavar="NAME", help="Decode only this sequence.")] = None,
    column: Columns = None,
    threads: Threads = None,
) -> None:
    """Decode sequences with any model. Writes BED: sequence, start, end and label."""
    from ...algorithms.inference import best_paths
    from ...core.display.bins import Bins
    from ...core.errors import InputError, located
    from ...core.labelling import Labelling
    from ...formats.data_file import read_encoded
    from ...formats.files import check_distinct, display_name, writing
    from ...formats.model_file import read_model
    from ...formats.result_files import PosteriorWriter, write_segments
    from ...plots.saving import check_plot_path, save
    from ..messages import working

    check_plot_path(plot)
    check_distinct(inputs=[model, data], outputs=[output, posteriors, plot])
    spec = read_model(model)
    labelling, figure, n_decoded = Labelling(spec), None, 0
    with ExitStack() as stack:
        bed = stack.enter_context(writing(output))
        table = (
            None if posteriors is None else PosteriorWriter(stack.enter_context(writing(posteriors)), labelling.names)
        )
        advance = stack.enter_context(working("Decoding", "-" if posteriors == "-" else output, "positions"))
        for name, batch in read_encoded(data, spec, column):
            if record in (None, name):
                bins = Bins(len(labelling.names), 0, len(batch.values)) if plot and not n_decoded else None
                with located(f"{display_name(data)}: record {name!r}"):
                    track = labelling.of_state[best_paths(spec, batch, threads)[0]]
                write_segments(bed, name, track, labelling.names)
                if table or bins:
                    _smooth(spec, name, batch, table, bins, threads)
                if bins:
                    from ...plots.tracks import draw_tracks

                    figure = draw_tracks(spec, bins, batch, {"Viterbi": track}, title=name)
                n_decoded += 1
                advance(name, len(track))
                del track
            del batch
        if not n_decoded:
            raise InputError(f"{display_name(data)}: it has no sequence {record!r}")
        if plot is not None:
            save(figure, plot)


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
