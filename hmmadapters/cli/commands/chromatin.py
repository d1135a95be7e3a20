"""`hmmadapters chromatin`: chromatin states from binarized marks."""

import sys
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import typer

from ..options import Plot, Scheduler, Seed, Threads

_CELL = "{cell}"


def chromatin(
    data: Annotated[
        list[str], typer.Argument(metavar="BINARIZED...", help="ChromHMM's binarized files, or folders of them.")
    ],
    states: Annotated[int | None, typer.Option(min=1, metavar="N", help="Learn a model of this many states.")] = None,
    model: Annotated[str | None, typer.Option(metavar="FILE", help="Use this model, in ChromHMM's format.")] = None,
    output: Annotated[
        str,
        typer.Option("--output", "-o", metavar="FILE", help=f"The segments, as BED. {_CELL} stands for the cell type."),
    ] = "-",
    save_model: Annotated[str | None, typer.Option(metavar="FILE", help="Write the model as ChromHMM does.")] = None,
    enrich: Annotated[
        list[str] | None, typer.Option(metavar="BED", help="Find each state's enrichment here. Repeat it for several.")
    ] = None,
    enrichments: Annotated[
        str | None, typer.Option(metavar="FILE", show_default="standard error", help="Where to write their table.")
    ] = None,
    plot: Plot = None,
    bin_size: Annotated[int, typer.Option(min=1, max=10**9, help="Bases in a bin.")] = 200,
    iterations: Annotated[int | None, typer.Option(min=0, show_default="200; 0 with --model")] = None,
    restarts: Annotated[int, typer.Option(min=1, help="More make a longer search for the states.")] = 10,
    seed: Seed = 0,
    threads: Threads = None,
    scheduler: Scheduler = None,
) -> None:
    """Segment chromosomes into chromatin states, learned with --states or given by --model. Writes BED."""
    from ...core.errors import InputError, located
    from ...formats.bed import read_bed
    from ...formats.chromhmm.binarized import binarized_files
    from ...formats.files import check_distinct, display_name, writing
    from ...inference.cluster.workers import connected
    from ...models import chromatin as domain
    from ...models.chromatin.files import enrichment_lines
    from ...plots.saving import check_plot_path, save
    from ..messages import showing_progress

    if (states is None) == (model is None):
        raise InputError("give either --states, to learn a model, or --model")
    if enrichments and not enrich:
        raise InputError("--enrichments needs --enrich")
    check_plot_path(plot)
    inputs = [*(files := binarized_files(data)), model, *(enrich or ())]
    check_distinct(inputs, outputs=[])
    tracks = domain.read_binarized(files)
    beds = {each.cell: output.replace(_CELL, quote(each.cell, safe=" +")) for each in tracks}
    if len(beds) > 1 and _CELL not in output:
        raise InputError(f"there are {len(beds)} cell types, which need a BED file each: give -o '{_CELL}.bed'")
    check_distinct(inputs, [*beds.values(), save_model, enrichments, plot])
    intervals = {path: read_bed(path) for path in enrich or ()}
    found: Any = states if model is None else domain.load(model)
    with connected(scheduler) as executor, showing_progress() as report:
        options: dict[str, Any] = {"threads": threads, "progress": report, "executor": executor}
        if model is None or iterations:
            search: dict[str, Any] = {
                "seed": seed,
                "restarts": restarts,
                "max_iter": 200 if iterations is None else iterations,
            }
            found = domain.learn(tracks, found, **search, **options)
            score = found.training_log_likelihood
        else:
            score = found.log_likelihood(tracks, threads=threads)
        segmentations = domain.segment(found, tracks, bin_size=bin_size, **options)
    print(f"Log-likelihood {score:,.2f} over {sum(len(each.values) for each in tracks):,} bins", file=sys.stderr)
    if save_model is not None:
        found.save(save_model)
    for cell, segmentation in segmentations.items():
        segmentation.write_bed(beds[cell])
    table: dict[tuple[str, str], domain.Enrichment] = {}
    for path, rows in intervals.items():
        with located(display_name(path)):
            table |= {(cell, path): domain.enrichment(each, rows) for cell, each in segmentations.items()}
    if enrichments is not None:
        with writing(enrichments) as file:
            file.writelines(enrichment_lines(table))
    elif table:
        sys.stderr.writelines(enrichment_lines(table))
    if plot is not None:
        is_plain = len({Path(path).name for path in intervals}) == len(intervals)
        columns = {f"{cell} {Path(path).name if is_plain else path}": each for (cell, path), each in table.items()}
        save(domain.plot(found, columns), plot)


COMMANDS = [chromatin]
