"""The `hmmadapters` command. Each subcommand is a module that imports what is heavy only when it runs."""

from typing import Annotated

import typer

from .. import __version__
from .cpg import cpg
from .cpg_train import cpg_train
from .failures import reporting_failures
from .fuzz import fuzz
from .validate import trellis, validate

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (cpg, cpg_train, validate, trellis, fuzz):
    app.command()(reporting_failures(command))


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
    app(prog_name="hmmadapters")
