"""What a command says on standard error: its progress and, when the fault is not ours, a line with no traceback."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import typer

from ..core.errors import InputError
from ..core.progress import Report, reporting

BAD_INPUT = 2
INTERRUPTED, PIPE_CLOSED = 130, 141  # what a shell reports for SIGINT and SIGPIPE


def announcing_compilation() -> AbstractContextManager[None]:
    from ..engine.cache import writable_folder
    from ..engine.compiling import announce_compilation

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


@contextmanager
def reporting_failures() -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(f"hmmadapters: warning: {message}", file=sys.stderr)
            warnings.simplefilter("default", UserWarning)
            yield
    except BrokenPipeError:
        _discard_output()
        raise typer.Exit(PIPE_CLOSED) from None
    except KeyboardInterrupt:
        raise typer.Exit(INTERRUPTED) from None
    except (InputError, OSError, MemoryError, UnicodeEncodeError) as error:
        print(f"hmmadapters: error: {_explain(error)}", file=sys.stderr)
        try:
            sys.stdout.flush()
        except OSError:
            _discard_output()
        raise typer.Exit(BAD_INPUT) from None


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return "there is not enough memory" + (f" ({error})" if str(error) else "")
    if isinstance(error, UnicodeEncodeError):
        return f"{error.object[error.start : error.end]!a} cannot be written in the output's encoding, {error.encoding}"
    return str(error)


def _discard_output() -> None:
    """Python flushes standard output as it exits, and would fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
