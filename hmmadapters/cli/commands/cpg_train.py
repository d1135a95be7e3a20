"""`hmmadapters cpg-train`: a CpG model for another genome."""

from typing import Annotated

import typer

from ...models.cpg.settings import Training
from ..options import Fasta, Output, Threads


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
    from ...core.alphabets import DNA
    from ...core.errors import located
    from ...formats.bed import read_bed
    from ...formats.fasta import read_fasta
    from ...formats.files import check_distinct, display_name
    from ...formats.model_file import write_model
    from ...models.cpg.training import train_spec
    from ..messages import working

    settings = Training(
        order=order, background_states=background_states, iterations=iterations, max_background=max_background
    )
    check_distinct(inputs=[fasta, bed], outputs=[output])
    islands = read_bed(bed)
    with working("Training"), located(f"training on {display_name(fasta)} and {display_name(bed)}"):
        spec = train_spec(read_fasta(fasta, DNA), islands, settings, threads)
    write_model(spec, output)


COMMANDS = [cpg_train]
