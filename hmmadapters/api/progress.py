"""A progress bar for training, on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..algorithms.training import Report


@contextmanager
def progress_bar(is_wanted: bool) -> Iterator[Report | None]:
    if not is_wanted:
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    score = TextColumn("objective {task.fields[objective]:,.3f}")
    columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), score, TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress:
        task = progress.add_task("Starting", total=None, objective=0.0, visible=False)

        def report(stage: str, done: int, total: int, objective: float) -> None:
            progress.update(task, description=stage, completed=done, total=total, objective=objective, visible=True)

        yield report
