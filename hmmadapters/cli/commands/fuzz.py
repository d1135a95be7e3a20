"""`hmmadapters fuzz`: search a decoder for wrong answers."""

import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Annotated, Any

import typer

from ...core.errors import InputError
from ...core.progress import Progress
from ..options import given

FAULT_FOUND = 1
_SECONDS_BETWEEN_LINES = 20


def _supports(words: str, *names: str, **options: Any) -> Any:
    return typer.Option(*names, help=words, rich_help_panel="What the target supports", **options)


def fuzz(
    command: Annotated[
        list[str] | None, typer.Argument(metavar="[-- COMMAND...]", help="A program that speaks JSON lines.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="NAME", help="A library, such as hmmlearn, pytorch-crf or parasail.")
    ] = None,
    function: Annotated[str | None, typer.Option(metavar="MODULE:NAME", help="A Python function.")] = None,
    task: Annotated[
        str | None,
        typer.Option(
            help="viterbi, log_likelihood, posteriors, baum_welch, gradients, k_best, sample_paths, "
            "global_alignment or local_alignment.",
            show_default="viterbi; all for a ready target",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same cases.")] = 0,
    cases: Annotated[int, typer.Option(min=0, help="Random cases, on top of the fixed schedule.")] = 200,
    timeout: Annotated[
        float | None, typer.Option(help="Seconds for a small case; large ones get more.", show_default="10")
    ] = None,
    budget: Annotated[float | None, typer.Option(help="Seconds for each whole search.")] = None,
    keep_going: Annotated[bool, typer.Option("--keep-going", help="Try long sequences even after a fault.")] = False,
    save: Annotated[str, typer.Option(metavar="FOLDER", help="Where findings go.")] = "fuzz-findings",
    junit: Annotated[str | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")] = None,
    replay: Annotated[str | None, typer.Option(metavar="FILE", help="Run only this saved finding.")] = None,
    export_vectors: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write the frozen test vectors, and stop.")
    ] = None,
    precision: Annotated[str | None, _supports("float64 or float32.", show_default="float64")] = None,
    max_states: Annotated[int | None, _supports("The most states.", min=1)] = None,
    max_symbols: Annotated[int | None, _supports("The largest alphabet.", min=1)] = None,
    min_length: Annotated[int | None, _supports("The shortest sequence.", min=1)] = None,
    max_length: Annotated[int | None, _supports("The longest sequence.", min=1)] = None,
    zeros: Annotated[bool, _supports("Probabilities of exactly zero.")] = True,
    tiny: Annotated[bool, _supports("Probabilities far below 1e-4.")] = True,
    ends: Annotated[bool, _supports("End probabilities, in every case.", "--ends")] = False,
    log_emissions: Annotated[bool, _supports("Log emissions in place of symbols.", "--log-emissions")] = False,
    impossible: Annotated[bool, _supports("Sequences of probability zero.", "--impossible")] = False,
    batch: Annotated[bool, _supports("Several padded sequences, in every case.", "--batch")] = False,
    varying: Annotated[bool, _supports("A matrix of transitions for each step.", "--varying")] = False,
    gaussian: Annotated[bool, _supports("Means and variances in place of symbols.", "--gaussian")] = False,
    scores: Annotated[bool, _supports("A CRF's log scores in place of probabilities.", "--scores")] = False,
    shapes: Annotated[
        str | None,
        _supports("Only so many shapes, or only these: states x symbols x positions.", metavar="N|2x4x50,..."),
    ] = None,
    scoring: Annotated[
        str | None, _supports("An aligner's substitutions: simple, symmetric or any.", show_default="symmetric")
    ] = None,
    adjacent_gaps: Annotated[bool, _supports("An aligner's gap in x right beside one in y.")] = True,
) -> None:
    """Search a decoder, in any language, for wrong answers. Exits with 1 if it finds any."""
    from ... import fuzz as fuzzing
    from ...formats.files import check_distinct, write_lines

    chosen = sum(map(bool, (command, target, function, export_vectors)))
    if chosen != 1:
        raise InputError("give exactly one of -- COMMAND, --target, --function and --export-vectors")
    if export_vectors:
        fuzzing.export_vectors(export_vectors)
        return
    check_distinct(inputs=[replay], outputs=[junit])
    options: dict[str, Any] = {"cases": cases, "timeout": timeout, "keep_going": keep_going, "save": save}
    options |= {"budget": budget, "zeros": zeros, "tiny": tiny, "adjacent_gaps": adjacent_gaps}
    options |= given(max_states=max_states, max_symbols=max_symbols, min_length=min_length, max_length=max_length)
    options |= given(shapes=_shapes(shapes), scoring=scoring)
    forms = {"ends": ends, "log_emissions": log_emissions, "impossible": impossible, "batch": batch}
    forms |= {"varying": varying, "gaussian": gaussian, "scores": scores}
    options |= {name: True for name, is_wanted in forms.items() if is_wanted}  # a ready target may need others
    runs = _ready_runs(target, task, once=bool(replay)) if target else [(command or _imported(function), task)]
    outcomes, report = [], sys.stderr if junit == "-" else sys.stdout
    for decode, each_task in runs:
        # Whatever a Python target prints is no part of the report.
        with _exiting_on_signals(), redirect_stdout(sys.stderr):
            if replay:
                outcome = fuzzing.replay(replay, decode, timeout=timeout)
            else:
                outcome = fuzzing.find_faults(
                    decode, each_task or "viterbi", precision, seed, progress=_progress(), **options
                )
        print(outcome, file=report, flush=True)
        outcomes.append(outcome)
    if junit:
        write_lines(junit, [fuzzing.junit_xml(outcomes)])
    if not all(outcomes):
        raise typer.Exit(FAULT_FOUND)


def _shapes(text: str | None) -> Any:
    try:
        return text and (
            int(text) if text.isdecimal() else [list(map(int, each.split("x"))) for each in text.split(",")]
        )
    except ValueError:
        raise InputError(f"--shapes is a number, or a list such as 2x4x50,8x4x10, not {text!r}") from None


def _progress() -> Progress:
    """A bar on a terminal. A log gets a line now and then."""
    if sys.stderr.isatty():
        return True
    due = time.monotonic() + _SECONDS_BETWEEN_LINES

    def report(stage: str, done: int, _: int | None) -> None:
        nonlocal due
        if time.monotonic() > due:
            print(f"{done:,} cases so far: {stage}", file=sys.stderr, flush=True)
            due = time.monotonic() + _SECONDS_BETWEEN_LINES

    return report


def _ready_runs(target: str, task: str | None, once: bool) -> list[tuple[Any, str | None]]:
    from ...fuzz.targets import READY, matching

    return [(name, each) for name in matching(target) for each in ([task] if task or once else READY[name].tasks)]


def _imported(function: Any) -> Any:
    from pkgutil import resolve_name

    sys.path.insert(0, "")  # as `python -m` does
    try:
        decode = resolve_name(function)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot load {function}: {error}") from None
    if not callable(decode):
        raise InputError(f"{function} is not a function; name one as MODULE:NAME")
    return decode


@contextmanager
def _exiting_on_signals() -> Iterator[None]:
    """Unwind as for Ctrl-C, since dying on the spot would leave the target running."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    handlers = {number: signal.signal(number, signal.default_int_handler) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


COMMANDS = [fuzz]
