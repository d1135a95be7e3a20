"""`hmmadapters decode`: the segments of some data under a saved model, as BED."""

import math
import sys
from contextlib import ExitStack
from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from ...core.errors import InputError
from ..options import By, Columns, Data, Device, ModelFile, Output, Scheduler, Seed, Threads

if TYPE_CHECKING:
    from ...spec.groups import Groups
    from ...spec.model import ModelSpec
    from ...spec.sequences import Batch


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
    by: By = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
    device: Device = None,
) -> None:
    """Decode sequences with any model. Writes BED: sequence, start, end and label."""
    import numpy as np

    from ...api.reading import chosen_device
    from ...formats.data_file import DataFile
    from ...formats.files import check_distinct, display_name, writing
    from ...formats.model_file import read_model
    from ...formats.result_files import CERTAIN, PosteriorWriter, SegmentWriter
    from ...inference.cluster.workers import connected
    from ...inference.records import GROUP_CELLS, Request, decode_records
    from ...plots.saving import check_plot_path, save
    from ...spec.labelling import Labelling
    from ..messages import showing_progress

    if sum(each is not None for each in (method, best, samples)) > 1:
        raise InputError("give only one of --method, --best and --samples")
    if seed is not None and samples is None:
        raise InputError("--seed goes with --samples")
    gpu = chosen_device(device, scheduler)
    check_plot_path(plot)
    check_distinct(inputs=[model, data, labels], outputs=[output, posteriors, plot])
    spec = read_model(model)
    source = DataFile.of_model(data, spec, column, by)
    # With labels, all is read first, so that a label for a sequence that is not there is refused at once.
    parts = source.parts(GROUP_CELLS if labels is None else math.inf)
    batches = filter(None, map(partial(_batch_of, spec, data, labels, record), parts))
    request = Request(
        "best" if best else "samples" if samples else str(method or Method.VITERBI),
        n_paths=best or samples or 1,
        seed=np.random.SeedSequence(seed),
        with_confidence=confidence,
        certain=None if posteriors is None else CERTAIN,
        with_bins=plot is not None,
        threads=threads,
        device=gpu,
    )
    names, figure, n_decoded = Labelling(spec).names, None, 0
    with ExitStack() as stack:
        executor = stack.enter_context(connected(scheduler))
        bed = SegmentWriter(stack.enter_context(writing(output)), names)
        table = None if posteriors is None else PosteriorWriter(stack.enter_context(writing(posteriors)), names)
        report = stack.enter_context(showing_progress("-" if posteriors == "-" else output))
        for group in decode_records(spec, batches, request, display_name(data), executor):
            paths, owners = group.paths, [group.names[at] for at in group.paths.records.tolist()]
            if group.confidences:
                bed.write_scored(owners, *group.confidences, paths.columns)
            else:
                bed.write(owners, paths.labels, paths.bounds, paths.columns)
            if table:
                table.write(group.names, group.levels, group.bounds)
            if group.picture:
                from ...plots.tracks import draw_tracks

                heading = "Sample 1" if samples else (method or Method.VITERBI).title()
                figure = draw_tracks(spec, *group.picture, {heading: paths.labels[: paths.bounds[1]]}, title=owners[0])
            n_decoded += len(group.names)
            report(f"Decoded {owners[-1]}", n_decoded, None)
            del group, paths  # before the next chromosome is read
        if not n_decoded:
            raise InputError(f"{display_name(data)}: it has no sequence {record!r}")
        if plot is not None:
            save(figure, plot)
    print(source.summary, file=sys.stderr)


def _batch_of(spec: "ModelSpec", data: str, labels: str | None, record: str | None, part: "Groups") -> "Batch | None":
    from ...api.reading import read
    from ...formats.data_file import read_labels
    from ...formats.files import display_name
    from ...inference.records import naming_records

    names = part.names or []
    if record is not None and record not in names:
        return None
    with naming_records(names, display_name(data)):
        batch = read(spec, part)[1]
    if labels is not None:
        segments = read_labels(labels, names, spec.named.labels + spec.named.names)
        with naming_records(names, display_name(labels)):
            batch = read(spec, part, segments)[1]  # again, since labels can make the time of an absorption exact
    return batch if record is None else batch.taken(range(at := names.index(record), at + 1))


COMMANDS = [decode]
