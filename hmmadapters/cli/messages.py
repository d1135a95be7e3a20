"""What a command says on standard error while it works."""

import sys
from collections.abc import Iterator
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
