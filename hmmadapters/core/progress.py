"""The one kind of progress report: a callback, which a bar on standard error can stand behind."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

Report: TypeAlias = Callable[[str, int, int | None], None]  # what is being done, how much is done, and of how much
Progress: TypeAlias = bool | Report  # the `progress` argument: True draws a bar, and a function gets the reports


def no_report(stage: str, done: int, total: int | None) -> None:
    """The report of a job that nobody watches."""


@contextmanager
def reporting(progress: Progress) -> Iterator[Report]:
    """The function to report to. Pass it on as `progress`, and inner jobs share its bar."""
    if callable(progress) or not progress:
        yield progress or no_report
        return
    from rich import progress as bars
    from rich.console import Console

    stage_column = bars.TextColumn("{task.description}", markup=False)  # a stage may hold a record's name
    columns = stage_column, bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeElapsedColumn()
    with bars.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task("", total=None, visible=False)

        def report(stage: str, done: int, total: int | None) -> None:
            bar.update(task, description=stage, completed=done, total=total, visible=True)

        yield report
