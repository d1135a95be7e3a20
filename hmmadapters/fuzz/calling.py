"""Call a Python function as a target, and turn whatever goes wrong into a failure."""

import inspect
import signal
import textwrap
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from .problem import AnyProblem

_PARTS = {
    "baum_welch": ("start", "transitions", "emissions", "means", "variances", "ends"),
    "gradients": ("log_start", "log_transitions", "log_emissions", "log_ends"),
}


class Misbehaved(Exception):
    """The target gave no answer that could be judged."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class Refused(Misbehaved):
    """The target reported an error in an orderly way, which is the right answer to an impossible sequence."""


class Target(Protocol):
    def ask(self, problem: AnyProblem, seconds: float) -> Any:
        """The answer, as `as_claim` gives it. Raises Misbehaved."""

    def close(self) -> None:
        """Forget earlier calls, as far as that is possible. It can still be asked afterwards."""


class _OutOfTime(BaseException):
    """Not an Exception, so that a target's own handlers let it through."""


class Function:
    def __init__(self, decode: Callable[[Any], Any], task: str) -> None:
        self.decode, self.task = decode, task
        self._lent: AnyProblem | None = None

    def ask(self, problem: AnyProblem, seconds: float) -> Any:
        given, self._lent = self._copy(problem), None
        try:
            # log(0) warns, and a test run may turn warnings into errors.
            with _time_limit(seconds), warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                answer = self.decode(given)
        except _OutOfTime:
            raise Misbehaved("hang", f"It had not returned after {seconds:.3g} s.") from None
        except (Exception, SystemExit) as error:
            place, said = traceback.extract_tb(error.__traceback__)[-1], str(error)[:500]
            message = f"It raised {type(error).__name__}: {said} ({Path(place.filename).name}, line {place.lineno})"
            raise Refused(f"raised {type(error).__name__}", message) from None
        if changed := [name for name, old in problem.arrays().items() if not np.array_equal(old, getattr(given, name))]:
            raise Misbehaved("modified input", f"It changed problem.{changed[0]}, which belongs to the caller.")
        claim, self._lent = as_claim(answer, self.task, problem), given
        return claim

    def close(self) -> None:
        self._lent = None

    def _copy(self, problem: AnyProblem) -> AnyProblem:
        """Where they fit, refill the last call's arrays, as training does. A cache keyed on identity goes stale."""
        new, old = problem.arrays(), self._lent.arrays() if self._lent else {}
        if self._lent and all(old[name].shape == new[name].shape and old[name].flags.writeable for name in new):
            for name, values in new.items():
                old[name][...] = values
            vars(self._lent).update({name: each for name, each in problem.given().items() if name not in new})
            return self._lent
        return replace(problem)


def as_claim(answer: Any, task: str, problem: AnyProblem) -> Any:
    """A copy of the answer as float64: an array, a list of them for a batch, or a dict of parameters or gradients."""
    if names := parts_of_answer(task, problem):
        if isinstance(answer, Mapping):
            answer = [answer[name] for name in names if name in answer]
        if not isinstance(answer, tuple | list) or len(answer) != len(names):
            what = "new" if task == "baum_welch" else "gradients in"
            raise Misbehaved("garbage", f"The answer should be the {what} {', '.join(names)}.")
        return dict(zip(names, map(_numbers, answer), strict=True))
    if (lengths := getattr(problem, "lengths", None)) is None:
        return _numbers(answer)
    items = list(map(_numbers, answer)) if isinstance(answer, tuple | list) else list(np.atleast_1d(_numbers(answer)))
    if len(items) != len(lengths):
        raise Misbehaved("shape", f"There are {len(lengths)} sequences, but answers for {len(items)}.")
    axis = 1 if task in ("k_best", "sample_paths") else 0
    return [
        item.take(range(length), axis) if item.shape[axis : axis + 1] == (problem.length,) else np.asarray(item)
        for item, length in zip(items, lengths, strict=True)
    ]


def parts_of_answer(task: str, problem: AnyProblem) -> list[str]:
    """In their order. Empty for a task whose answer has no parts."""
    return [name for name in _PARTS.get(task, ()) if getattr(problem, name) is not None]


def _numbers(answer: Any) -> Any:
    if answer is None:
        raise Misbehaved("garbage", "It answered with nothing.")
    try:
        with warnings.catch_warnings(action="ignore"):
            return np.asarray(answer.detach().cpu() if hasattr(answer, "detach") else answer).astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        raise Misbehaved("garbage", f"The answer is not an array of numbers: {answer!r:.200}") from None


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """Only the main thread can be interrupted, and only on Unix. An alarm that was already set carries on after."""
    if threading.current_thread() is not threading.main_thread() or not hasattr(signal, "setitimer"):
        yield
        return

    def expire(*_: object) -> None:
        raise _OutOfTime

    handler, began = signal.signal(signal.SIGALRM, expire), time.monotonic()
    pending, interval = signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler or signal.SIG_DFL)
        if pending:
            signal.setitimer(signal.ITIMER_REAL, max(pending - (time.monotonic() - began), 1e-3), interval)


@dataclass(frozen=True)
class Subject:
    name: str
    source: str  # Python that defines decode(problem)
    arguments: tuple[str, ...] = ()  # what selects it on the command line, if anything can


def subject_of_function(decode: Callable[..., Any]) -> Subject:
    """A script imports the function if it can, and otherwise quotes it."""
    module, name = getattr(decode, "__module__", None) or "", getattr(decode, "__qualname__", type(decode).__name__)
    is_named = inspect.isroutine(decode) and all(part.isidentifier() for part in [name, *module.split(".")])
    if is_named and module != "__main__":
        source = f"from {module} import {name}" + ("" if name == "decode" else " as decode")
        return Subject(f"{module}.{name}", source + "\n", ("--function", f"{module}:{name}"))
    try:
        if inspect.isfunction(decode) and decode.__name__.isidentifier():
            quoted = textwrap.dedent(inspect.getsource(decode))
            return Subject(name, f"# Add anything that this function needs.\n{quoted}\n\ndecode = {decode.__name__}\n")
    except OSError:
        pass
    return Subject(name, 'def decode(problem):\n    raise NotImplementedError("call your decoder here")\n')
