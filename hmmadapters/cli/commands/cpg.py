"""`hmmadapters cpg`: CpG islands, as BED."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Annotated, Any

import typer

from ...models.cpg.settings import Rule
from ..options import Fasta, Output, Plot, Threads


def cpg(
    fasta: Fasta,
    output: Output = "-",
    model: Annotated[
        str, typer.Option(metavar="NAME|FILE", help="default, two-state, eight-state, or a model file.")
    ] = "default",
    bedgraph: Annotated[str | None, typer.Option(metavar="FILE", help="Also write P(island) at each base.")] = None,
    plot: Plot = None,
    threshold: Annotated[float, typer.Option(help="Islands lie where P(island) exceeds this.")] = Rule.threshold,
    cpg_spacing: Annotated[
        int, typer.Option(help="Trim islands to more than one CpG in this many bases; 0 turns trimming off.")
    ] = Rule.cpg_spacing,
    min_length: Annotated[int, typer.Option(help="The shortest island.")] = Rule.min_length,
    min_gc: Annotated[float, typer.Option(help="The lowest GC fraction.")] = Rule.min_gc,
    min_oe: Annotated[float, typer.Option(help="The lowest CpG observed/expected.")] = Rule.min_observed_expected,
    min_posterior: Annotated[float, typer.Option(help="The lowest mean P(island).")] = Rule.min_posterior,
    threads: Threads = None,
) -> None:
    """Find CpG islands. Writes BED6, then length, GC fraction, CpG observed/expected and mean posterior."""
    from ...core.alphabets import DNA
    from ...formats.fasta import read_fasta
    from ...formats.files import check_distinct, writing
    from ...models.cpg import finder, reports, specs
    from ...models.cpg.picture import Picture
    from ...plots.saving import check_plot_path, save
    from ..messages import working

    rule = Rule(
        threshold=threshold,
        cpg_spacing=cpg_spacing,
        min_length=min_length,
        min_gc=min_gc,
        min_observed_expected=min_oe,
        min_posterior=min_posterior,
    )
    check_plot_path(plot)
    check_distinct(inputs=[fasta, None if model in specs.BUILT_IN else model], outputs=[output, bedgraph, plot])
    spec, picture = specs.named(model), Picture()
    with ExitStack() as stack:
        bed = stack.enter_context(writing(output))
        on_track = [] if bedgraph is None else [reports.bedgraph_writer(stack.enter_context(writing(bedgraph)))]
        advance = stack.enter_context(working("Finding islands", "-" if bedgraph == "-" else output))
        records: Iterator[tuple[str, Any]] = read_fasta(fasta, DNA)
        if plot is not None:
            records, on_track = map(picture.note_record, records), [*on_track, picture.note_track]
        islands = finder.scan(records, spec, rule, threads=threads, on_track=on_track, on_progress=advance)
        reports.write_bed(map(picture.note_island, islands), bed)
        if plot is not None:
            save(picture.figure(), plot)


COMMANDS = [cpg]
