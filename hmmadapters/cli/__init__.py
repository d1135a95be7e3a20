"""The `hmmadapters` command. Each subcommand is a module that imports what is heavy only when it runs."""

import atexit
import gc
import signal
import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated, Any

import typer

from .. import __version__
from . import commands
from .failures import reporting_failures

TERMINATED = 143  # what a shell reports for SIGTERM


def _guarded(command: Callable[..., None]) -> Callable[..., None]:
    """All of a command's files appear, or none. Only `fuzz` keeps each finding at once, since Ctrl-C may end it."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        from ..formats.files import together

        status = 0
        with together():
            try:
                command(**arguments)
            except typer.Exit as verdict:  # a check that finds a fault has done its job, and keeps its report
                status = verdict.exit_code
        raise typer.Exit(status)

    return reporting_failures(command if command.__name__ == "fuzz" else run)


app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for module in iter_modules(commands.__path__):
    for command in import_module(f"{commands.__name__}.{module.name}").COMMANDS:
        if isinstance(command, typer.Typer):
            for subcommand in command.registered_commands:
                subcommand.callback = _guarded(subcommand.callback)  # type: ignore[arg-type]
            app.add_typer(command, no_args_is_help=True)
        else:
            app.command()(_guarded(command))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"hmmadapters {__version__}")
        raise typer.Exit


@app.callback()
def _common_options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Hidden Markov models for biology."""


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))  # a scheduler's time limit leaves no drafts
    atexit.register(gc.freeze)  # Python's last collections would spend a quarter of a second on Numba's objects
    app(prog_name="hmmadapters")
