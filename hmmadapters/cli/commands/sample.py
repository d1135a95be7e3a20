"""`hmmadapters sample`: sequences drawn from a saved model."""

from contextlib import ExitStack
from typing import Annotated

import typer

from ..options import ModelFile, Output, Seed

MAX_CELLS = 10**9  # of one sequence


def sample(
    model: ModelFile,
    length: Annotated[
        int | None, typer.Option(min=1, show_default="until the model ends", help="The positions of each sequence.")
    ] = None,
    count: Annotated[int, typer.Option("--count", "-n", min=1, help="How many sequences.")] = 1,
    seed: Seed = None,
    output: Output = "-",
    segments: Annotated[str | None, typer.Option(metavar="FILE", help="Also write the true segments, as BED.")] = None,
) -> None:
    """Draw sequences from a model. Writes FASTA if the model has an alphabet, and otherwise a table."""
    import numpy as np

    from ...api import sampling
    from ...core.errors import InputError
    from ...core.labelling import Labelling
    from ...formats import fasta, result_files
    from ...formats.files import check_distinct, writing
    from ...formats.model_file import read_model
    from ..messages import working

    check_distinct(inputs=[model], outputs=[output, segments])
    spec, rng = read_model(model), np.random.default_rng(seed)
    labelling, n_features = Labelling(spec), getattr(spec.emissions, "n_features", 1)
    if length is not None and length > (longest := MAX_CELLS // n_features):
        raise InputError(f"--length is {length:,}; for this model the limit is {longest:,}")
    as_fasta = spec.alphabet is not None and fasta.can_hold(spec.alphabet)
    with ExitStack() as stack:
        file = stack.enter_context(writing(output))
        bed = None if segments is None else stack.enter_context(writing(segments))
        advance = stack.enter_context(working("Sampling", "-" if segments == "-" else output, "positions"))
        for number in range(1, count + 1):
            name, drawn = f"sample_{number}", sampling.sample(spec, length, seed=rng)
            if as_fasta:
                file.writelines(fasta.fasta_lines(name, drawn.sequence))
            else:
                if number == 1:
                    result_files.write_header(file, ["sequence", *(f"feature_{each}" for each in range(n_features))])
                values = drawn.sequence if spec.alphabet is None else np.array(list(drawn.sequence))
                result_files.write_values(file, name, values)
            if bed is not None:
                result_files.write_segments(bed, name, labelling.of_drawn[drawn.path], labelling.names)
            advance(name, len(drawn.path))


COMMANDS = [sample]
