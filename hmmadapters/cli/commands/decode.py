"""`hmmadapters decode`: the segments of some data under a saved model, as BED."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from ..options import By, Columns, Data, Device, ModelFile, Output, Scheduler, Seed, Threads

if TYPE_CHECKING:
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
    from ...core.errors import InputError
    from ...formats.data_file import DataFile
    from ...formats.files import check_distinct, display_name, writing
    from ...formats.model_file import read_model
    from ...formats.result_files import CERTAIN, PosteriorWriter, SegmentWriter
    from ...inference.cluster.workers import connected
    from ...inference.records import Request, decode_records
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
    source = DataFile(data, spec.emissions, column, by)
    records: Iterable[tuple[str, Batch]] = source.encoded()
    if labels is not None:
        records = _labelled(dict(records), spec, labels)
    if record is not None:
        records = filter(lambda each: each[0] == record, records)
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
        for group in decode_records(spec, records, request, display_name(data), executor):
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


def _labelled(batches: "dict[str, Batch]", spec: "ModelSpec", path: str) -> "Iterator[tuple[str, Batch]]":
    """All the records are read first, so that a label for a sequence that is not there is refused at once."""
    from ...core.errors import located
    from ...formats.files import display_name
    from ...formats.label_file import read_labels
    from ...spec.labels import constrain

    names = list(batches)
    for name, segments in zip(names, read_labels(path, names, spec.named.labels + spec.named.names), strict=True):
        with located(f"{display_name(path)}: record {name!r}"):
            batch = constrain(batches.pop(name), spec, segments)
        yield name, batch


COMMANDS = [decode]
