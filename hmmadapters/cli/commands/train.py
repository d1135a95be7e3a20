"""`hmmadapters train`: train a saved model, or learn a new one."""

import re
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...core.errors import InputError
from ..options import By, Columns, Device, Output, Plot, Scheduler, Seed, Threads, given

if TYPE_CHECKING:
    from ...formats.data_file import DataFile
    from ...spec.fit import Fit
    from ...spec.model import ModelSpec

_NEW = "A new model"


def _new(help: str, metavar: str | None = None, default: str | bool = False) -> Any:
    return typer.Option(help=help, metavar=metavar, show_default=default, rich_help_panel=_NEW)


def train(
    files: Annotated[
        list[str],
        typer.Argument(metavar="[MODEL] DATA", help="A model file, and FASTA or a table; - is standard input."),
    ],
    output: Output = "-",
    labels: Annotated[
        str | None, typer.Option(metavar="BED", help="Known labels. Without MODEL, each label becomes a state.")
    ] = None,
    viterbi: Annotated[bool, typer.Option("--viterbi", help="Count along the best paths only.")] = False,
    freeze: Annotated[
        list[str] | None, typer.Option(metavar="PART", help="Leave alone: start, transitions, ends or emissions.")
    ] = None,
    pseudocount: Annotated[
        float | None,
        typer.Option(help="Added to each count.", show_default="0; 0.001 with --states; 0.01 from --labels alone"),
    ] = None,
    iterations: Annotated[
        int | None, typer.Option(min=0, help="The most rounds of training.", show_default="100; 500 with --states")
    ] = None,
    tolerance: Annotated[
        float | None, typer.Option(help="Stop at a smaller gain.", show_default="1e-4; 1e-3 with --states")
    ] = None,
    states: Annotated[int | None, _new("Learn a model of this many states, without labels.", "N")] = None,
    family: Annotated[
        list[str] | None,
        _new(
            "Such as symbols, gaussian or 'poisson ~ gc'. For a family a column, repeat COLUMN=NAME.", "NAME", "guessed"
        ),
    ] = None,
    transitions: Annotated[str | None, _new("Covariates of the transitions, as in '~ age + sex'.", "FORMULA")] = None,
    time: Annotated[str | None, _new("The column of times, for a chain in continuous time.", "COLUMN")] = None,
    start: Annotated[str | None, _new("stationary, or covariates of the start.", "stationary|FORMULA")] = None,
    alphabet: Annotated[str | None, _new("DNA, RNA, PROTEIN, or the letters.", "NAME|LETTERS", "guessed")] = None,
    order: Annotated[int | None, _new("How many symbols before it a symbol depends on.", "K", "0")] = None,
    covariance: Annotated[str | None, _new("diagonal or full.", "KIND", "diagonal")] = None,
    components: Annotated[int | None, _new("Gaussians in each mixture.", "M", "2")] = None,
    restarts: Annotated[int | None, _new("How many starts to race, with --states.", "N", "10")] = None,
    seed: Seed = 0,
    column: Columns = None,
    by: By = None,
    summary: Annotated[
        str | None, typer.Option(metavar="FILE", help="Also write the estimates with their standard errors.")
    ] = None,
    plot: Plot = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
    device: Device = None,
) -> None:
    """Train a model on sequences, or learn one from --states or --labels alone. Writes a model file."""
    from ...api.reading import chosen_device
    from ...api.training import baum_welch, learn
    from ...core.alphabets import BUILT_IN
    from ...formats.data_file import DataFile, read_labels
    from ...formats.files import check_distinct, display_name, writing
    from ...formats.model_file import read_model, write_model
    from ...formats.result_files import write_frame
    from ...inference.cluster.workers import connected
    from ...inference.records import naming_records
    from ...plots.saving import check_plot_path, save
    from ..messages import showing_progress

    *model, data = files
    shape = given(family=family or None, alphabet=alphabet, order=order, covariance=covariance, components=components)
    search = given(restarts=restarts, transitions=transitions, time=time, start=start)
    if len(model) > 1 or not (model or labels or states is not None):
        raise InputError("give MODEL and DATA, or else DATA with --states or --labels")
    if model:
        _refuse({**shape, **given(states=states)}, "is for a new model, so it does not go with MODEL")
    gpu = chosen_device(device, scheduler)
    if states is None:
        _refuse(search, "goes with --states")
    else:
        _refuse(given(labels=labels, viterbi=viterbi or None, freeze=freeze or None), "does not go with --states")
        _refuse(given(device=gpu), "does not go with --states, whose search runs on the CPU")
    check_plot_path(plot)
    check_distinct(inputs=[*files, labels], outputs=[output, summary, plot])
    shape = given(family=_family(family), order=order, covariance=covariance, n_components=components)
    shape |= given(alphabet=alphabet and BUILT_IN.get(alphabet.upper(), alphabet))
    spec = read_model(model[0]) if model else None
    if spec is None:
        source = _data_for_new_model(data, column, by, shape, search)
    else:
        source = DataFile.of_model(data, spec, column, by)
    sequences = source.read()
    print(source.summary, file=sys.stderr)
    names, known = sequences.names or [], None
    if labels is not None:
        known = read_labels(labels, names, () if spec is None else spec.named.labels + spec.named.names)
    options = given(max_iter=iterations, tol=tolerance, pseudocount=pseudocount, threads=threads)
    place = display_name(data) + ("" if labels is None else f" with {display_name(labels)}")
    with connected(scheduler) as executor, showing_progress() as progress, naming_records(names, place):
        options |= {"executor": executor, "progress": progress}
        if states is not None:
            fit = learn(sequences, states, seed=seed, **shape, **search, **options)
        else:
            if spec is None:
                spec, options = _of_labels(sequences, known, shape), {"pseudocount": 0.01, **options}
            method = "viterbi" if viterbi else "baum-welch"
            fit = baum_welch(spec, sequences, labels=known, method=method, frozen=freeze or (), device=gpu, **options)
    write_model(_with_names(fit.model, source.feature_names), output)
    print(_summary(fit), file=sys.stderr)
    if summary is not None:
        with writing(summary) as file:
            write_frame(file, fit.summary())
    if plot is not None:
        from ...plots.curves import training

        save(training(fit), plot)


def _refuse(options: dict[str, Any], cause: str) -> None:
    if options:
        raise InputError(f"--{next(iter(options))} {cause}")


def _family(options: list[str] | None) -> str | dict[str, str] | None:
    """The `family` of `learn`."""
    pairs = [
        found.groups() for each in options or () if (found := re.fullmatch(r"([^=~]+?)(?<!\btrials)\s*=(.+)", each))
    ]
    if not pairs and len(options or ()) <= 1:
        return options[0] if options else None
    by_column = {column.strip(): family for column, family in pairs}
    if len(by_column) < len(options or ()):
        raise InputError(
            "give one --family, or else one for each column, as in --family step=gamma --family turn=von_mises"
        )
    return by_column


def _data_for_new_model(
    path: str, columns: list[str] | None, by: str | None, shape: dict[str, Any], search: dict[str, Any]
) -> "DataFile":
    """It reads the columns that the families and formulas name, and a table of symbols if there is an alphabet."""
    from ...core.formulas import Formula
    from ...emissions.choosing import Choice
    from ...formats.data_file import DataFile
    from ...spec.model import STATIONARY, ModelSpec

    family, letters = shape.get("family"), shape.get("alphabet")
    if isinstance(family, dict):
        _refuse(given(column=columns or None), "does not go with a --family for each column")
        columns = list(family)
    choices = list(map(Choice, family.values() if isinstance(family, dict) else filter(None, [family])))
    formulas = [search[key] for key in ("transitions", "start") if search.get(key, STATIONARY) != STATIONARY]
    others = [name for each in choices for name in each.covariates]
    others += [name for each in formulas for name in Formula.columns_in(each.rpartition("~")[2])]
    others += [search["time"]] if "time" in search else []
    reader = letters and ModelSpec([1], [[1]], [[1 / len(letters)] * len(letters)], alphabet=letters).emissions
    return DataFile(path, reader or None, columns, by, others, as_frame=isinstance(family, dict))


def _with_names(spec: "ModelSpec", names: tuple[str, ...] | None) -> "ModelSpec":
    if names is None or spec.emissions.response_names or spec.emissions.is_by_state:
        return spec
    return spec.replace(emissions=spec.emissions.with_feature_names(names))


def _of_labels(sequences: Any, labels: Any, shape: dict[str, Any]) -> "ModelSpec":
    from ...spec.labels import UNKNOWN_LETTERS
    from ...training.learning.families import flat_model

    names = sorted({segment.label for segments in labels for segment in segments} - set(UNKNOWN_LETTERS))
    return flat_model(sequences, len(names), **shape)[0].replace(state_names=names)


def _summary(fit: "Fit") -> str:
    from ...display.text import counted

    outcome = "Converged" if fit.converged else "Stopped without converging"
    return (
        f"{outcome} after {counted(fit.n_iterations, 'iteration')}: log-likelihood {fit.log_likelihood:,.3f}, "
        f"{counted(fit.n_parameters, 'free parameter')}, AIC {fit.aic:,.1f}, BIC {fit.bic:,.1f}"
    )


COMMANDS = [train]
