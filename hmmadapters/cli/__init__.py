"""The `hmmadapters` command. Each subcommand is a module that imports what is heavy only when it runs."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated

import typer

from .. import __version__
from . import commands
from .failures import reporting_failures

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for module in iter_modules(commands.__path__):
    for command in import_module(f"{commands.__name__}.{module.name}").COMMANDS:
        if isinstance(command, typer.Typer):
            for subcommand in command.registered_commands:
                subcommand.callback = reporting_failures(subcommand.callback)  # type: ignore[arg-type]
            app.add_typer(command, no_args_is_help=True)
        else:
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
