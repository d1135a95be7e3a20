"""`hmmadapters sample`: sequences drawn from a saved model."""

from contextlib import ExitStack
from typing import Annotated

import typer

from ..options import ModelFile, Output, Seed

_GROUP_POSITIONS = 1 << 16  # the segments of short sequences are written together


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
    from ...core.arrays import bounds_of
    from ...formats import fasta, result_files
    from ...formats.bed import field_text
    from ...formats.files import check_distinct, writing
    from ...formats.model_file import read_model
    from ...spec.labelling import Labelling
    from ...spec.results import feature_headings
    from ..messages import showing_progress

    check_distinct(inputs=[model], outputs=[output, segments])
    spec = read_model(model)
    labelling, n_features = Labelling(spec), spec.emissions.n_features
    features = spec.emissions.feature_names or feature_headings(n_features)
    as_fasta = spec.alphabet is not None and fasta.can_hold(spec.alphabet)
    with ExitStack() as stack:
        file = stack.enter_context(writing(output))
        bed = segments and result_files.SegmentWriter(stack.enter_context(writing(segments)), labelling.names)
        report = stack.enter_context(showing_progress("-" if segments == "-" else output))
        paths, size = {}, 0
        for number, drawn in zip(range(1, count + 1), sampling.samples(spec, length, seed), strict=False):
            name = f"sample_{number}"
            if as_fasta:
                file.writelines(fasta.fasta_lines(name, drawn.sequence))
            else:
                if number == 1:
                    result_files.write_header(file, ["sequence", *features])
                values = drawn.sequence if spec.alphabet is None else np.array(list(map(field_text, drawn.sequence)))
                result_files.write_values(file, name, values)
            paths[name], size = drawn.path, size + len(drawn.path)
            if size >= _GROUP_POSITIONS or number == count:
                if bed:
                    track, lengths = np.concatenate([*paths.values()]), list(map(len, paths.values()))
                    bed.write(list(paths), labelling.of_drawn[track], bounds_of(lengths))
                report("Sampling", number, count)
                paths, size = {}, 0


COMMANDS = [sample]
