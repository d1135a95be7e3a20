"""`hmmadapters pair`: global alignments by a pair HMM."""

from enum import StrEnum
from itertools import combinations, islice, product
from typing import Annotated, Any

import typer

from ...core.errors import InputError, located
from ..options import Output, Plot, Threads

Method = StrEnum("Method", ["viterbi", "accurate"])
Layout = StrEnum("Layout", ["text", "tsv", "fasta", "stockholm"])
_PAIRS_AT_ONCE = 2000


def pair(
    fasta: Annotated[str, typer.Argument(metavar="FASTA", help="Proteins or DNA; - is standard input.")],
    others: Annotated[
        str | None, typer.Argument(metavar="[FASTA]", help="What to align them to; by default, to each other.")
    ] = None,
    output: Output = "-",
    method: Annotated[
        Method, typer.Option(help="The most probable alignment, or that with most correct matches expected.")
    ] = Method.viterbi,
    layout: Annotated[Layout, typer.Option("--format", help="How to write the alignments.")] = Layout.text,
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
    """Align pairs of sequences from end to end. Scores are in nats."""
    from ... import plots
    from ...engine.parallel import map_in_order
    from ...formats.files import check_distinct, display_name, writing
    from ...models.pair import pairs, records
    from ...plots.saving import check_plot_path, save
    from ..messages import working

    check_plot_path(plot)
    check_distinct(inputs=[fasta, others, None if model in ("protein", "dna") else model], outputs=[output, plot])
    files = [(path, records.read_sequences(path)) for path in (fasta, others) if path is not None]
    xs, ys = files[0][1], files[-1][1]
    if not (n_pairs := len(xs) * (len(xs) - 1) // 2 if others is None else len(xs) * len(ys)):
        raise InputError(f"{display_name(fasta)}: it has one record; give two, or a second file")
    if plot is not None and n_pairs > 1:
        raise InputError(f"--plot draws one pair, and there are {n_pairs:,}")
    hmm = _chosen_model(model, matrix, gap_open, gap_extend) or records.default_model(xs + ys)
    for path, named in files:
        for name, letters in named:
            with located(f"{display_name(path)}: record {name!r}"):
                hmm.alphabet.encode(letters)
    longest = [sorted(named, key=lambda record: -len(record[1])) for _, named in files]
    (x, letters), (y, other_letters) = longest[0][0], longest[-1][others is None]
    with located(f"{x!r} with {y!r}"):
        limit = pairs.MAX_CELLS if method == Method.viterbi and plot is None else pairs.MAX_KEPT_CELLS
        pairs.Pairs([(letters, other_letters)], hmm.alphabet, limit)

    waiting = combinations(xs, 2) if others is None else product(xs, ys)
    with writing(output) as file, working("Aligning", output, "pairs") as advance:
        file.write(records.TABLE_HEADER if layout == Layout.tsv else "")
        while batch := list(islice(waiting, _PAIRS_AT_ONCE)):
            texts = [(first[1], second[1]) for first, second in batch]
            if method == Method.viterbi:
                found = hmm.viterbi_batch(texts, threads=threads)
            else:
                found = list(map_in_order(lambda both: hmm.max_accuracy(*both), texts, threads))
            for ((x, _), (y, _)), alignment in zip(batch, found, strict=True):
                file.writelines(records.report_lines(x, y, alignment, layout))
            advance(x, len(batch))
        if plot is not None:
            save(plots.pair_posteriors(hmm.posteriors(*texts[0]), found[0], names=(x, y)), plot)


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
