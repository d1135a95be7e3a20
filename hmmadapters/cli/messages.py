"""What a command says on standard error while it works."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from ..core.progress import Report, reporting
from ..engine.compiling import announce_compilation


def announcing_compilation() -> AbstractContextManager[None]:
    return announce_compilation(lambda: print("Compiling kernels; later runs will reuse them.", file=sys.stderr))


@contextmanager
def showing_progress(output: str | None = None) -> Iterator[Report]:
    """Announce any compiling, and yield a job's `progress`, which draws a bar on a terminal.

    Nothing is drawn while `output` goes to the terminal too, where the two would overwrite each other.
    """
    is_shown = sys.stderr.isatty() and not (output == "-" and sys.stdout.isatty())
    with announcing_compilation(), reporting(is_shown) as report:
        yield report


@contextmanager
def working(description: str, output: str | None = None, unit: str = "Mb") -> Iterator[Callable[[str, float], None]]:
    """Announce any compiling and, on a terminal, show progress. Yields `advance(record, bases)`.

    `unit` is "Mb", or a noun for what is counted one by one. Nothing is drawn while `output` goes to the terminal
    too, where the two would overwrite each other.
    """
    with announcing_compilation():
        if not sys.stderr.isatty() or (output == "-" and sys.stdout.isatty()):
            yield lambda record, bases: None
            return
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
            task = progress.add_task(description, total=None)

            def advance(record: str, bases: float) -> None:
                done = progress.tasks[0].completed + bases
                amount = f"{done / 1e6 if unit == 'Mb' else done:,.0f} {unit}"
                progress.update(task, completed=done, description=f"{description}: {amount}, in {record}")

            yield advance
