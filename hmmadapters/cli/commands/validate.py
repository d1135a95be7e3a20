"""`hmmadapters validate`: judge claimed results. `hmmadapters trellis`: work a small case through."""

import json
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from ...core.errors import InputError, located
from ..options import By, Columns, Output, given

if TYPE_CHECKING:
    from ...validation.case_file import Case

CHECK_FAILED = 1

Model = Annotated[
    str | None, typer.Option(metavar="NAME|FILE", help="A model file, default, two-state or eight-state.")
]
Sequence = Annotated[str | None, typer.Option(metavar="TEXT", help="The sequence itself.")]


def validate(
    file: Annotated[
        str,
        typer.Argument(metavar="FILE", help="A JSON case; with --claim, a table, BED or a model; or a tool's output."),
    ],
    output: Output = "-",
    claim: Annotated[
        str | None, typer.Option(metavar="KIND", help="What FILE holds: path, posteriors, log-likelihood, fitted, ...")
    ] = None,
    tool: Annotated[
        str | None, typer.Option(metavar="NAME", help="What wrote FILE: hmmsearch, chromhmm or psmc.")
    ] = None,
    model: Model = None,
    sequence: Sequence = None,
    data: Annotated[
        str | None, typer.Option("--data", "--fasta", metavar="FILE", help="FASTA or a table, as decode reads them.")
    ] = None,
    column: Columns = None,
    by: By = None,
    record: Annotated[str | None, typer.Option(metavar="NAME", help="Only this sequence of the data.")] = None,
    precision: Annotated[str | None, typer.Option(help="float64 or float32: the claim's arithmetic.")] = None,
    decimals: Annotated[int | None, typer.Option(min=0, help="The decimal places that it was rounded to.")] = None,
    model_decimals: Annotated[int | None, typer.Option(min=0, help="Those of the model's own numbers.")] = None,
    first_state: Annotated[int | None, typer.Option(min=0, help="1 for a path from R or MATLAB.")] = None,
    bin_size: Annotated[int | None, typer.Option(min=1, help="Of ChromHMM's segments.", show_default="200")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Judge someone's HMM results. Exits with 1 unless they pass, or have only lost precision."""
    from ...formats.files import check_distinct, display_name, writing
    from ...validation import validator
    from ...validation.case_file import read_case, read_claim
    from ...validation.tools import validate_output

    check_distinct(inputs=[file, model, data], outputs=[output])
    options = given(precision=precision, decimals=decimals, model_decimals=model_decimals, first_state=first_state)
    if tool is not None:
        if data is None or options or claim or sequence or column or by or record:
            raise InputError("--tool goes with --data and --model, and reads the rest from the tool's own files")
        report = validate_output(tool, file, data=data, model=model, **given(bin_size=bin_size))
    else:
        if bin_size or (claim is None and (model or sequence or data or record or column or by)):
            kinds = ", ".join(validator.CLAIMS)
            raise InputError(f"say what {display_name(file)} holds, with --tool or with --claim: one of {kinds}")
        case = read_case(file) if claim is None else _case_from_options(model, sequence, data, record, column, by)
        if claim is not None:
            validator.check_claim_names({(name := claim.replace("-", "_")): file})
            case.claims[name] = read_claim(name, file, case.record)
        with located(display_name(file)):
            validator.check_claim_names(case.claims)
            report = validator.validate(case.spec, case.sequence, **{**case.options, **options}, **case.claims)
    with writing(output) as out:
        print(json.dumps(report.as_dict(), indent=2) if as_json else report, file=out)
    if not report.ok:
        raise typer.Exit(CHECK_FAILED)


def trellis(
    file: Annotated[str | None, typer.Argument(metavar="[CASE]", help="A JSON case; its claims are ignored.")] = None,
    output: Output = "-",
    model: Model = None,
    sequence: Sequence = None,
    algorithm: Annotated[str, typer.Option(help="viterbi, forward or backward.")] = "viterbi",
    fractions: Annotated[bool, typer.Option("--fractions", help="Print exact fractions.")] = False,
    digits: Annotated[int, typer.Option(min=1, max=1000, help="Significant digits.")] = 6,
) -> None:
    """Print the worked trellis of a small case, with its back-pointers."""
    from ... import validation
    from ...formats.files import check_distinct, writing
    from ...validation.case_file import read_case

    check_distinct(inputs=[file, model], outputs=[output])
    if file is not None and (model or sequence):
        raise InputError("give a case file, or --model and --sequence, but not both")
    case = _case_from_options(model, sequence) if file is None else read_case(file)
    with writing(output) as out:
        print(validation.trellis(case.spec, case.sequence, algorithm, fractions=fractions, digits=digits), file=out)


def _case_from_options(
    model: str | None,
    sequence: str | None,
    data: str | None = None,
    record: str | None = None,
    columns: list[str] | None = None,
    by: str | None = None,
) -> "Case":
    from ...formats.data_file import DataFile
    from ...formats.model_file import read_model
    from ...models.cpg.model import BUILT_IN
    from ...validation.case_file import Case, read_data

    if model is None or (sequence is None) == (data is None):
        raise InputError("give --model, and the sequence once")
    spec = BUILT_IN[model]() if model in BUILT_IN else read_model(model)
    if data is not None:
        names, sequences = read_data(source := DataFile.of_model(data, spec, columns, by), record)
        print(source.summary, file=sys.stderr)
        return Case(spec, sequences, {}, {}, names)
    if columns or by:
        raise InputError("--column and --by go with --data")
    if spec.alphabet is not None:
        return Case(spec, sequence, {}, {}, record)
    try:
        numbers = list(map(int if spec.emissions.emits_symbols else float, (sequence or "").replace(",", " ").split()))
    except ValueError:
        raise InputError(f"this model emits numbers, but --sequence is {sequence!r:.60}") from None
    return Case(spec, numbers, {}, {}, record)


COMMANDS = [validate, trellis]
