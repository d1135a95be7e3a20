"""The `hmmadapters` command. Each subcommand is a module that imports what is heavy only when it runs."""

import atexit
import gc
import os
import signal
import sys
from collections import Counter
from collections.abc import Iterable
from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from .. import __version__
from ..core.threads import SERIAL_ENVIRONMENT
from ..formats.files import together
from . import commands
from .messages import reporting_failures

_MODULES = [module.name for module in iter_modules(commands.__path__)]


def _without_flag_types(parameters: list[Any]) -> list[Any]:
    """Typer's help shows a flag as if it took a <bool>."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_flag_types(super().get_params(ctx))


class _Command(TyperCommand):
    """What all commands share: no option is ignored, and all of the output files appear, or none."""

    def get_params(self, ctx: Any) -> list[Any]:
        return _without_flag_types(super().get_params(ctx))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Left alone, the parser keeps the last of an option's values and drops the others."""
        given: Any = self.make_parser(ctx).parse_args(list(args))[2]
        for option, count in Counter(given).items():
            if count > 1 and not (option.multiple or option.is_flag):
                ctx.fail(f"{' / '.join(option.opts)} takes one value, but is given {count} times")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> None:
        status = 0
        with reporting_failures():
            if self.name == "fuzz":  # it keeps each finding at once, since Ctrl-C may end it
                return super().invoke(ctx)
            with together():
                try:
                    super().invoke(ctx)
                except typer.Exit as verdict:  # a check that finds a fault has done its job, and keeps its report
                    status = verdict.exit_code
        raise typer.Exit(status)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"hmmadapters {__version__}")
        raise typer.Exit


def _common_options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Hidden Markov models for biology."""


def _app_with(modules: Iterable[str]) -> typer.Typer:
    app = typer.Typer(cls=_Group, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback()(_common_options)
    for module in modules:
        for command in import_module(f"{commands.__name__}.{module}").COMMANDS:
            if isinstance(command, typer.Typer):
                for subcommand in command.registered_commands:
                    subcommand.cls = _Command
                app.add_typer(command, cls=_Group, no_args_is_help=True)
            else:
                app.command(cls=_Command)(command)
    return app


def __getattr__(name: str) -> typer.Typer:
    """`app` has every command, for the tests and the docs. A run loads only the module that it names."""
    if name != "app":
        raise AttributeError(name)
    return _app_with(_MODULES)


def main() -> None:
    # A scheduler's time limit or a closed terminal unwinds the stack, which removes drafts. Under nohup, we run on.
    for number in (getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    if sys.argv[1:2] != ["fuzz"]:  # a decoder under test keeps its own threads
        os.environ.update(SERIAL_ENVIRONMENT)
    atexit.register(gc.freeze)  # Python's last collections would spend a quarter of a second on Numba's objects
    gc.set_threshold(20_000)  # and those during its import a tenth of a short run
    named = [module for module in _MODULES if sys.argv[1:2] in ([module], [f"{module}-train"])]
    _app_with(named or _MODULES)(prog_name="hmmadapters")
