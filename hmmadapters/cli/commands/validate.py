"""`hmmadapters validate`: judge claimed results. `hmmadapters trellis`: work a small case through."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from ...core.errors import InputError, located
from ..options import Output

if TYPE_CHECKING:
    from ...formats.case_file import Case

CHECK_FAILED = 1

Model = Annotated[
    str | None, typer.Option(metavar="NAME|FILE", help="A model file, default, two-state or eight-state.")
]
Sequence = Annotated[str | None, typer.Option(metavar="TEXT", help="The sequence itself.")]


def validate(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A JSON case; or, with --claim, a table or a BED file.")],
    output: Output = "-",
    claim: Annotated[
        str | None, typer.Option(metavar="KIND", help="What FILE holds: path, forward, posteriors, log-likelihood, ...")
    ] = None,
    model: Model = None,
    sequence: Sequence = None,
    fasta: Annotated[str | None, typer.Option(metavar="FILE", help="The sequence, from a FASTA file.")] = None,
    record: Annotated[str | None, typer.Option(metavar="NAME", help="Which record, if there are several.")] = None,
    precision: Annotated[str | None, typer.Option(help="float64 or float32: the claim's arithmetic.")] = None,
    decimals: Annotated[int | None, typer.Option(min=0, help="The decimal places that it was rounded to.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Judge someone's HMM results. Exits with 1 for a fault or another convention."""
    from ...formats.case_file import read_case, read_claim
    from ...formats.files import check_distinct, display_name, writing
    from ...validation import validator

    check_distinct(inputs=[file, model, fasta], outputs=[output])
    if claim is None and (model or sequence or fasta or record):
        raise InputError(f"say what {display_name(file)} holds, with --claim: one of {', '.join(validator.CLAIMS)}")
    case = read_case(file) if claim is None else _case_from_options(model, sequence, fasta, record)
    if claim is not None:
        name = claim.replace("-", "_")
        validator.check_claim_names({name: file})
        case.claims[name] = read_claim(name, file, case.record)
    given = {name: value for name, value in (("precision", precision), ("decimals", decimals)) if value is not None}
    with located(display_name(file)):
        validator.check_claim_names(case.claims)
        report = validator.validate(case.spec, case.sequence, **{**case.options, **given}, **case.claims)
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
    from ...formats.case_file import read_case
    from ...formats.files import check_distinct, writing

    check_distinct(inputs=[file, model], outputs=[output])
    if file is not None and (model or sequence):
        raise InputError("give a case file, or --model and --sequence, but not both")
    case = _case_from_options(model, sequence, None, None) if file is None else read_case(file)
    with writing(output) as out:
        print(validation.trellis(case.spec, case.sequence, algorithm, fractions=fractions, digits=digits), file=out)


def _case_from_options(model: str | None, sequence: str | None, fasta: str | None, record: str | None) -> "Case":
    from ...formats.case_file import Case
    from ...formats.fasta import read_one_record
    from ...formats.model_file import read_model
    from ...models.cpg.model import BUILT_IN

    if model is None or (sequence is None) == (fasta is None):
        raise InputError("give --model, and the sequence once")
    spec = BUILT_IN[model]() if model in BUILT_IN else read_model(model)
    if fasta is not None:
        name, letters = read_one_record(fasta, record)
        return Case(spec, letters, {}, {}, name)
    symbols = (sequence or "").replace(",", " ").split()
    is_numbers = spec.alphabet is None and all(symbol.isdecimal() and len(symbol) < 19 for symbol in symbols)
    return Case(spec, list(map(int, symbols)) if is_numbers else sequence, {}, {}, record)


COMMANDS = [validate, trellis]
