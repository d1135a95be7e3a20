"""Ready targets. Each module stands alone, so that its source can go into a bug report."""

import inspect
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

from ...core.errors import InputError
from ..calling import Subject
from ..contract import BASIC_TASKS, Contract

TIMEOUT = 300.0  # seconds. Any call may have to compile something.


class Ready(NamedTuple):
    library: str
    tasks: tuple[str, ...] = BASIC_TASKS
    variant: str | None = None


READY = {
    "hmmadapters": Ready("hmmadapters"),
    "hmmlearn-log": Ready("hmmlearn", variant="log"),
    "hmmlearn-scaling": Ready("hmmlearn", variant="scaling"),
    "pomegranate-dense": Ready("pomegranate", variant="dense"),
    "pomegranate-sparse": Ready("pomegranate", variant="sparse"),
    "dynamax": Ready("dynamax", ("viterbi", "log_likelihood", "posteriors")),
    "librosa": Ready("librosa", ("viterbi",)),
}


def matching(name: str) -> list[str]:
    """One target by its name, or all those of a library."""
    name = "hmmadapters" if name == "engine" else name
    if not (names := [each for each, ready in READY.items() if name in (each, ready.library)]):
        raise InputError(f"there is no ready target {name!r}; there are {', '.join(READY)}")
    return names


def declarations(name: str, task: str) -> dict[str, Any]:
    """How a target's contract differs from the default."""
    learns_ends = _ready(name, task).library == "pomegranate" and task == "baum_welch"
    return {"ends": True} if learns_ends else {}


def load(name: str, contract: Contract) -> tuple[Callable[..., Any], Subject]:
    ready = _ready(name, contract.task)
    if ready.library not in ("hmmadapters", "pomegranate") and contract.ends:
        raise InputError(f"{ready.library} has no end state")
    if ready.library in ("hmmlearn", "pomegranate") and contract.log_emissions:
        raise InputError(f"the {ready.library} targets take symbols, not log emissions")
    try:
        module = import_module(f".for_{ready.library}", __name__)
    except ImportError as error:
        raise InputError(f"{error}; try pip install {ready.library}") from None
    options = {"task": contract.task, "precision": contract.precision, "variant": ready.variant}
    options = {key: value for key, value in options.items() if key in inspect.signature(module.answer).parameters}
    call = ", ".join(["problem", *(f"{key}={value!r}" for key, value in options.items())])
    source = inspect.getsource(module).split("\n", 2)[2].replace("import numpy as np\n", "")
    source += f"\n\ndef decode(problem):\n    return answer({call})\n"
    return partial(module.answer, **options), Subject(name, source, ("--target", name))


def _ready(name: str, task: str) -> Ready:
    if len(names := matching(name)) > 1:
        raise InputError(f"{name} has several targets; choose {' or '.join(names)}")
    if task not in (ready := READY[names[0]]).tasks:
        raise InputError(f"{name} offers {', '.join(ready.tasks)}, but not {task!r}")
    return ready
