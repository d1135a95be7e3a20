"""What a command says on standard error while it works."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from ..core.progress import Report, reporting
from ..engine.cache import writable_folder
from ..engine.compiling import announce_compilation


def announcing_compilation() -> AbstractContextManager[None]:
    def announce() -> None:
        folder = writable_folder()
        fate = (
            f" into {folder}, for runs that find them there" if folder else ", as every run will: no cache is writable"
        )
        print(f"Compiling kernels{fate}. `hmmadapters compile` does this in advance.", file=sys.stderr)

    return announce_compilation(announce)


@contextmanager
def showing_progress(output: str | None = None) -> Iterator[Report]:
    """Announce any compiling, and yield a job's `progress`, which draws a bar on a terminal.

    Nothing is drawn while `output` goes to the terminal too, where the two would overwrite each other.
    """
    is_shown = sys.stderr.isatty() and not (output == "-" and sys.stdout.isatty())
    with announcing_compilation(), reporting(is_shown) as report:
        yield report
