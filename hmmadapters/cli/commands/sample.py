"""`hmmadapters sample`: sequences drawn from a saved model."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...core.errors import InputError
from ..options import By, ModelFile, Output, Seed

if TYPE_CHECKING:
    from ...spec.model import ModelSpec
    from ...spec.results import Sample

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
    covariates: Annotated[
        str | None,
        typer.Option(metavar="TABLE", help="The times and covariates that the model reads, with a row a position."),
    ] = None,
    by: By = None,
) -> None:
    """Sample sequences from a model. Writes FASTA if the model reads only letters, and otherwise a table."""
    import numpy as np

    from ...core.arrays import bounds_of
    from ...formats import fasta, result_files
    from ...formats.files import check_distinct, writing
    from ...formats.model_file import read_model
    from ...spec.labelling import Labelling
    from ..messages import showing_progress

    check_distinct(inputs=[model, covariates], outputs=[output, segments])
    spec = read_model(model)
    labelling, designs = Labelling(spec), _designs(spec, covariates, by)
    as_fasta = spec.alphabet is not None and fasta.can_hold(spec.alphabet) and covariates is None
    with ExitStack() as stack:
        file = stack.enter_context(writing(output))
        bed = segments and result_files.SegmentWriter(stack.enter_context(writing(segments)), labelling.names)
        report = stack.enter_context(showing_progress("-" if segments == "-" else output))
        paths, size, total = {}, 0, count * len(designs)
        for number, (name, sampled, table) in enumerate(_samples(spec, designs, length, count, seed), 1):
            if as_fasta:
                file.writelines(fasta.fasta_lines(name, sampled.sequence))
            else:
                columns = dict(sampled.features()) | {each: table[each].to_numpy() for each in spec.chain_columns}
                if number == 1:
                    result_files.write_header(file, ["sequence", *columns])
                result_files.write_columns(file, name, list(columns.values()))
            paths[name], size = sampled.path, size + len(sampled.path)
            if size >= _GROUP_POSITIONS or number == total:
                if bed:
                    track, lengths = np.concatenate([*paths.values()]), list(map(len, paths.values()))
                    bed.write(list(paths), labelling.of_drawn[track], bounds_of(lengths))
                report("Sampling", number, total)
                paths, size = {}, 0


def _designs(spec: "ModelSpec", path: str | None, by: str | None) -> dict[str, Any]:
    """The covariates of each sequence, by its name."""
    from ...formats.data_file import read_covariates

    names = list(spec.covariate_columns)
    if names and path is None:
        raise InputError(f"this model reads the columns {names}, so give a table of them with --covariates")
    if not names and (path or by):
        raise InputError("this model reads no covariates, so --covariates and --by would do nothing")
    if path is None:
        return {"sample": None}
    groups, summary = read_covariates(path, spec, by)
    print(summary, file=sys.stderr)
    tables = (groups.rows.iloc[start:stop] for start, stop in pairwise(groups.bounds))  # type: ignore[arg-type]
    return dict(zip(groups.names or (), tables, strict=True))


def _samples(
    spec: "ModelSpec", designs: dict[str, Any], length: int | None, count: int, seed: int | None
) -> "Iterator[tuple[str, Sample, Any]]":
    import numpy as np

    from ...api.sampling import samples

    rng = np.random.default_rng(seed)
    for name, table in designs.items():
        for number, sampled in zip(range(1, count + 1), samples(spec, length, rng, table), strict=False):
            yield name if table is not None and count == 1 else f"{name}_{number}", sampled, table


COMMANDS = [sample]
