"""`hmmadapters pair`: alignments by a pair HMM."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ...core.errors import InputError
from ...formats.files import writing
from ...plots.saving import save
from ..messages import showing_progress
from ..options import Output, Plot, Threads, check_files

Mode = Literal["global", "semi-global", "local"]
Method = Literal["auto", "accurate", "viterbi"]
Layout = Literal["text", "tsv", "fasta", "stockholm"]


def pair(
    fasta: Annotated[str, typer.Argument(metavar="FASTA", help="Proteins or DNA; - is standard input.")],
    others: Annotated[
        str | None, typer.Argument(metavar="[FASTA]", help="What to align them to; by default, to each other.")
    ] = None,
    output: Output = "-",
    mode: Annotated[
        Mode, typer.Option(help="End to end; with free overhangs, as for a read; or only the part that is alike.")
    ] = "global",
    method: Annotated[
        Method,
        typer.Option(help="The most correct matches expected, or the likeliest path. auto: the first if it fits."),
    ] = "auto",
    layout: Annotated[Layout, typer.Option("--format", help="How to write the alignments.")] = "text",
    model: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", show_default="by the letters", help="protein, dna, or a file.")
    ] = None,
    matrix: Annotated[str | None, typer.Option(metavar="NAME", help="Use a matrix, such as BLOSUM62.")] = None,
    gap_open: Annotated[
        float | None, typer.Option(show_default="11", help="With --matrix: the cost of a gap's first letter.")
    ] = None,
    gap_extend: Annotated[
        float | None, typer.Option(show_default="1", help="With --matrix: the cost of each further one.")
    ] = None,
    plot: Plot = None,
    threads: Threads = None,
) -> None:
    """Align pairs of sequences. Scores are in nats."""
    from ... import plots
    from ...models.pair.files import alignment_lines, table_header
    from ...models.pair.prediction import AllPairs

    check_files([fasta, others, None if model in ("protein", "dna") else model], [output], plot)
    hmm = _chosen_model(model, matrix, gap_open, gap_extend)
    pairs = AllPairs(Path(fasta), others and Path(others), hmm, mode, method)
    if plot is not None and len(pairs) > 1:
        raise InputError(f"--plot draws one pair, and there are {len(pairs):,}")
    with writing(output) as file, showing_progress(output) as progress:
        file.write(table_header(mode) if layout == "tsv" else "")
        for found in pairs.aligned(threads, progress):
            if plot is not None:
                posteriors = pairs.model.posteriors(found.x, found.y, mode)
                save(plots.pair_posteriors(posteriors, found, names=(found.x_name, found.y_name)), plot)
            file.writelines(alignment_lines(found, layout))


def _chosen_model(model: str | None, matrix: str | None, gap_open: float | None, gap_extend: float | None) -> Any:
    from ...models.pair import dna, from_scores, load, protein

    if matrix is not None:
        if model is not None:
            raise InputError("give --model or --matrix, not both")
        return from_scores(matrix, 11 if gap_open is None else gap_open, 1 if gap_extend is None else gap_extend)
    if gap_open is not None or gap_extend is not None:
        raise InputError("gap costs are in the units of a matrix, so they need --matrix")
    return None if model is None else protein() if model == "protein" else dna() if model == "dna" else load(model)


COMMANDS = [pair]
