"""`hmmadapters membrane` and `membrane-train`: membrane helices, topology and signal peptides."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from ...formats.files import writing
from ...models.membrane.settings import Training
from ...plots.saving import save
from ..messages import showing_progress
from ..options import Output, Plot, Threads, check_files


def membrane(
    fasta: Annotated[str, typer.Argument(metavar="FASTA", help="Proteins, compressed or not; - is standard input.")],
    output: Output = "-",
    segments: Annotated[str | None, typer.Option(metavar="FILE", help="Also write every segment, as BED.")] = None,
    residues: Annotated[str | None, typer.Option(metavar="FILE", help="Also write each residue's label.")] = None,
    plot: Plot = None,
    model: Annotated[str | None, typer.Option(metavar="FILE", help="A model from membrane-train.")] = None,
    threads: Threads = None,
) -> None:
    """Predict membrane helices, their topology, and signal peptides. Writes a table with a row for each protein."""
    from ...formats.three_line import LabelledProtein, three_lines
    from ...models.membrane import files as model_files
    from ...models.membrane import prediction, results
    from ...models.membrane.proteins import read_proteins

    check_files([fasta, model], [output, segments, residues], plot)
    chosen = model_files.default() if model is None else model_files.load(model)
    with ExitStack() as stack:
        table = stack.enter_context(writing(output))
        bed, labels = (None if path is None else stack.enter_context(writing(path)) for path in (segments, residues))
        report = stack.enter_context(showing_progress("-" if "-" in (segments, residues) else output))
        first = []
        for index, found in enumerate(prediction.topologies(read_proteins(Path(fasta)), chosen, threads, report)):
            table.write(results.SUMMARY_HEADER * (index == 0) + results.summary_line(found))
            if bed:
                bed.writelines(results.segment_lines(found))
            if labels:
                labels.writelines(three_lines(LabelledProtein(found.name, found.sequence, found.labels)))
            if index < results.MAX_PLOTTED:
                first.append(found)
        if plot is not None:
            from ...models.membrane.plots import figure

            save(figure(first, chosen), plot)
            if index >= len(first):
                print(f"The picture shows the first {len(first)} of {index + 1:,} proteins.", file=sys.stderr)


def membrane_train(
    examples: Annotated[str, typer.Argument(metavar="3LINE", help="A header, residues and labels for each protein.")],
    output: Output = "-",
    epochs: Annotated[int, typer.Option(min=1, help="Passes over the proteins.")] = Training.epochs,
    networks: Annotated[int, typer.Option(min=1, max=100, help="How many networks to average.")] = Training.networks,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same model.")] = Training.seed,
    threads: Threads = None,
) -> None:
    """Train a model for `membrane --model` on labelled proteins, globular ones among them."""
    from ...models import membrane as domain

    check_files([examples], [output])
    with showing_progress() as progress:
        model = domain.train(
            examples, Training(epochs=epochs, networks=networks, seed=seed), threads=threads, progress=progress
        )
    domain.save(model, output)


COMMANDS = [membrane, membrane_train]
