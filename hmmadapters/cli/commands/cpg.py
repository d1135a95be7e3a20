"""`hmmadapters cpg` and `cpg-train`: find CpG islands, and train a model for another genome."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from ...core.errors import located
from ...formats.files import display_name, writing
from ...models.cpg.settings import Rule, Training
from ...plots.saving import save
from ..messages import showing_progress
from ..options import Fasta, Output, Plot, Threads, check_files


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
    from ...formats.records import read_encoded
    from ...models.cpg.files import bedgraph_lines, island_lines
    from ...models.cpg.model import BUILT_IN, named
    from ...models.cpg.plots import Picture
    from ...models.cpg.prediction import scan

    rule = Rule(
        threshold=threshold,
        cpg_spacing=cpg_spacing,
        min_length=min_length,
        min_gc=min_gc,
        min_observed_expected=min_oe,
        min_posterior=min_posterior,
    )
    check_files([fasta, None if model in BUILT_IN else model], [output, bedgraph], plot)
    spec, picture = named(model), Picture()
    with ExitStack() as stack:
        bed = stack.enter_context(writing(output))
        on_track: list[Callable[[Any], None]] = []
        if bedgraph is not None:
            graph = stack.enter_context(writing(bedgraph))
            on_track.append(lambda track: graph.writelines(bedgraph_lines(track)))
        report = stack.enter_context(showing_progress("-" if bedgraph == "-" else output))
        records = read_encoded(Path(fasta))
        if plot is not None:
            records, on_track = map(picture.note_record, records), [*on_track, picture.note_track]
        islands = scan(records, spec, rule, threads=threads, on_track=on_track, report=report)
        bed.writelines(island_lines(map(picture.note_island, islands)))
        if plot is not None:
            save(picture.figure(), plot)


def cpg_train(
    fasta: Fasta,
    bed: Annotated[str, typer.Argument(metavar="BED", help="All the islands of those records.")],
    output: Output = "-",
    order: Annotated[int, typer.Option(help="How many bases before it a base depends on.")] = Training.order,
    background_states: Annotated[int, typer.Option(help="States beside the island's.")] = Training.background_states,
    iterations: Annotated[int, typer.Option(help="Rounds of Baum-Welch.")] = Training.iterations,
    max_background: Annotated[int, typer.Option(help="The most background bases to use.")] = Training.max_background,
    threads: Threads = None,
) -> None:
    """Train a model for `cpg --model` on a genome and its known islands."""
    from ...formats.bed import read_bed
    from ...formats.model_file import write_model
    from ...models.cpg.training import train

    settings = Training(
        order=order, background_states=background_states, iterations=iterations, max_background=max_background
    )
    check_files([fasta, bed], [output])
    islands = read_bed(bed)
    with showing_progress() as report, located(f"training on {display_name(fasta)} and {display_name(bed)}"):
        spec = train(Path(fasta), islands, threads=threads, progress=report, as_spec=True, **vars(settings))
    write_model(spec, output)


COMMANDS = [cpg, cpg_train]
