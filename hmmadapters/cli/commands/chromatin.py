"""`hmmadapters chromatin`: chromatin states from binarized marks, reads or peaks."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import typer

from ...core.errors import InputError, located
from ...formats.files import display_name, write_lines
from ...plots.saving import check_plot_path, save
from ..messages import showing_progress
from ..options import Plot, Scheduler, Seed, Threads, check_files, given

_CELL = "{cell}"
_for_reads = partial(typer.Option, rich_help_panel="From reads or peaks")


def chromatin(
    data: Annotated[
        list[str],
        typer.Argument(
            metavar="DATA",
            help="ChromHMM's binarized files, or folders of them; with --chrom-sizes, its cell-mark-file table.",
        ),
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
    iterations: Annotated[
        int | None, typer.Option(min=0, show_default="200; 0 with --model", help="The most rounds of EM.")
    ] = None,
    restarts: Annotated[int, typer.Option(min=1, help="More make a longer search for the states.")] = 10,
    seed: Seed = 0,
    threads: Threads = None,
    scheduler: Scheduler = None,
    chrom_sizes: Annotated[
        str | None, _for_reads(help="Each chromosome's length. DATA then lists BED or BAM files.", metavar="FILE")
    ] = None,
    reads_folder: Annotated[
        str | None, _for_reads(help="Where those are.", metavar="FOLDER", show_default="beside DATA")
    ] = None,
    save_binarized: Annotated[
        str | None, _for_reads(help="Write the marks as ChromHMM does.", metavar="FOLDER")
    ] = None,
    peaks: Annotated[bool | None, _for_reads("--peaks", help="The files hold peaks, not reads.")] = None,
    center: Annotated[bool | None, _for_reads("--center", help="Count a read at its middle, unshifted.")] = None,
    paired: Annotated[bool | None, _for_reads("--paired", help="Count a pair in BAM once, at its middle.")] = None,
    shift: Annotated[int | None, _for_reads(help="Bases to move a read downstream.", show_default="100")] = None,
    p_value: Annotated[float | None, _for_reads(help="The Poisson tail for a mark.", show_default="0.0001")] = None,
    fold: Annotated[float | None, _for_reads(help="The least enrichment for a mark.", show_default="0")] = None,
    min_count: Annotated[int | None, _for_reads(help="The fewest reads for a mark.", show_default="0")] = None,
) -> None:
    """Segment chromosomes into chromatin states, learned with --states or given by --model. Writes BED."""
    from ...formats.bed import read_bed
    from ...formats.chromhmm import binarized_files, binarized_name
    from ...inference.cluster.workers import connected
    from ...models import chromatin as domain
    from ...models.chromatin.binarizing import mark_files
    from ...models.chromatin.files import enrichment_lines

    only_binarizes = states is None and model is None and save_binarized is not None
    if only_binarizes and (output != "-" or save_model or enrich or plot):
        raise InputError("-o, --save-model, --enrich and --plot need --states or --model")
    if (states is None) == (model is None) and not only_binarizes:
        raise InputError("give either --states, to learn a model, or --model")
    if enrichments and not enrich:
        raise InputError("--enrichments needs --enrich")
    settings = given(
        peaks=peaks, center=center, paired=paired, shift=shift, p_value=p_value, fold=fold, min_count=min_count
    )
    inputs = [*(files := binarized_files(data)), model, chrom_sizes, *(enrich or ())]
    check_files(inputs, [])
    check_plot_path(plot)
    if chrom_sizes is None:
        if settings or reads_folder or save_binarized:
            raise InputError("the options for reads or peaks need --chrom-sizes")
        tracks = domain.read_binarized(files)
    else:
        if len(files) > 1:
            raise InputError("with --chrom-sizes, give one table of cell types, marks and files")
        sources = mark_files(files[0], reads_folder)
        inputs += {path for row in sources for path in row[2:]}
        with showing_progress() as report:
            tracks = domain.binarize(
                sources, chrom_sizes, bin_size=bin_size, threads=threads, progress=report, **settings
            )
    if save_binarized is not None:
        Path(save_binarized).mkdir(exist_ok=True)
        check_files(inputs, [Path(save_binarized, binarized_name(each)) for each in tracks])
        domain.write_binarized(tracks, save_binarized)
    if only_binarizes:
        return
    beds = {each.cell: output.replace(_CELL, quote(each.cell, safe=" +")) for each in tracks}
    if len(beds) > 1 and _CELL not in output:
        raise InputError(f"there are {len(beds)} cell types, which need a BED file each: give -o '{_CELL}.bed'")
    check_files(inputs, [*beds.values(), save_model, enrichments], plot)
    intervals = {path: read_bed(path) for path in enrich or ()}
    found: Any = states if model is None else domain.load(model)
    with connected(scheduler) as executor, showing_progress() as report:
        options: dict[str, Any] = {"threads": threads, "progress": report, "executor": executor}
        if model is None or iterations:
            search = given(seed=seed, restarts=restarts, max_iter=iterations)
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
        write_lines(enrichments, enrichment_lines(table))
    elif table:
        sys.stderr.writelines(enrichment_lines(table))
    if plot is not None:
        is_plain = len({Path(path).name for path in intervals}) == len(intervals)
        columns = {f"{cell} {Path(path).name if is_plain else path}": each for (cell, path), each in table.items()}
        save(domain.plot(found, columns), plot)


COMMANDS = [chromatin]
