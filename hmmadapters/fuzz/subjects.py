"""Who is being tested, as reports and scripts need to name them."""

import inspect
import shlex
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Subject:
    name: str
    source: str  # Python that defines decode(problem)
    arguments: tuple[str, ...] = ()  # what selects it on the command line, if anything can


_RUN_COMMAND = """\
import json
import subprocess


def decode(problem):
    fields = {{name: array.tolist() for name, array in vars(problem).items() if array is not None}}
    request = json.dumps({{"task": {task!r}, "precision": {precision!r}, **fields}}).replace("-Infinity", '"-inf"')
    command = {command!r}
    run = subprocess.run(command, input=request + "\\n", stdout=subprocess.PIPE, text=True, timeout=60, check=True)
    reply = json.loads(run.stdout)
    return {answer}
"""


def of_command(command: Sequence[str], task: str, precision: str) -> Subject:
    parts = '[reply[name] for name in ("start", "transitions", "emissions", "ends") if name in fields]'
    answer = {"viterbi": 'reply["path"]', "baum_welch": parts}.get(task, f'reply["{task}"]')
    source = _RUN_COMMAND.format(task=task, precision=precision, command=list(command), answer=answer)
    return Subject(shlex.join(command), source, ("--", *command))


def of_function(decode: Callable[..., Any]) -> Subject:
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
