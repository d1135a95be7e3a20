"""Ready targets: the libraries that can be fuzzed by name, and what each promises."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

from ..core.errors import InputError
from . import libraries
from .calling import Subject
from .contract import BASIC_TASKS, Contract

TIMEOUT = 300.0  # seconds. Any call may have to compile something.


class Ready(NamedTuple):
    library: str  # as pip names it
    tasks: tuple[str, ...] = BASIC_TASKS
    variant: str | None = None
    forms: tuple[str, ...] = ()  # those of `_FORMS` that it can be given
    declared: Mapping[str, Any] = {}  # how its contract differs from the default


# What each library's function imports, where that is not the library's own name.
_MODULES = {
    "biopython": "Bio.Align",
    "dynamax": "dynamax.hidden_markov_model",
    "librosa": "librosa.sequence",
    "pytorch_crf": "torchcrf",
    "tensorflow_probability": "tensorflow_probability.substrates.numpy",
}
_FORMS = "ends", "log_emissions", "batch", "varying", "gaussian", "scores"
_DECODING, _ALIGNING = BASIC_TASKS[:3], ("global_alignment", "local_alignment")
# torch-struct multiplies whole matrices, and needs at least one step.
_STRUCT = {"scores": True, "batch": True, "min_length": 2, "max_states": 17, "max_length": 1300}

READY = {
    "hmmadapters": Ready("hmmadapters", (*BASIC_TASKS, "k_best", "sample_paths"), forms=_FORMS[:-1]),
    "hmmlearn-log": Ready("hmmlearn", variant="log"),
    "hmmlearn-scaling": Ready("hmmlearn", variant="scaling"),
    "pomegranate-dense": Ready("pomegranate", variant="dense", forms=("ends",)),
    "pomegranate-sparse": Ready("pomegranate", variant="sparse", forms=("ends",)),
    "dynamax": Ready("dynamax", _DECODING, forms=("log_emissions", "varying")),
    "librosa": Ready("librosa", ("viterbi",), forms=("log_emissions",)),
    "torch-struct": Ready("torch-struct", (*_DECODING, "gradients"), None, ("varying", "scores", "batch"), _STRUCT),
    "pytorch-crf": Ready(
        "pytorch-crf",
        ("viterbi", "log_likelihood", "gradients"),
        forms=("scores", "batch", "ends"),
        declared={"scores": True, "batch": True, "ends": True, "max_length": 5000},
    ),
    "tensorflow-probability": Ready("tensorflow-probability", _DECODING, declared={"max_length": 1300}),
    "nltk": Ready("nltk", ("viterbi", "log_likelihood"), declared={"max_states": 130, "max_length": 5000}),
    "biopython": Ready("biopython", _ALIGNING, declared={"scoring": "any"}),
    "parasail-plain": Ready("parasail", _ALIGNING, "trace"),
    "parasail-striped": Ready("parasail", _ALIGNING, "trace_striped_sat"),
    "parasail-scan": Ready("parasail", _ALIGNING, "trace_scan_sat"),
}


def matching(name: str) -> list[str]:
    """One target by its name, or all those of a library."""
    name = "hmmadapters" if name == "engine" else name
    if not (names := [each for each, ready in READY.items() if name in (each, ready.library)]):
        raise InputError(f"there is no ready target {name!r}; there are {', '.join(READY)}")
    return names


def declarations(name: str, task: str) -> dict[str, Any]:
    """How a target's contract differs from the default."""
    ready = _ready(name, task)
    if (ready.library, task) == ("pomegranate", "baum_welch"):  # which always learns ends
        return {"ends": True}
    if (ready.library, task) == ("nltk", "viterbi"):  # whose table is float32
        return {**ready.declared, "precision": "float32"}
    return dict(ready.declared)


def load(name: str, contract: Contract) -> tuple[Callable[..., Any], Subject]:
    ready = _ready(name, contract.task)
    for form in _FORMS:
        if getattr(contract, form) and form not in ready.forms:
            raise InputError(f"the target {name} does not take {form}")
        if ready.declared.get(form) and not getattr(contract, form):
            raise InputError(f"the target {name} needs {form}")
    library = ready.library.replace("-", "_")
    try:
        import_module(_MODULES.get(library, library))
    except ImportError as error:
        raise InputError(f"{error}; try pip install {ready.library}") from None
    answer = getattr(libraries, f"for_{library}")
    options = {"task": contract.task, "precision": contract.precision, "variant": ready.variant}
    options = {key: value for key, value in options.items() if key in inspect.signature(answer).parameters}
    call = ", ".join(["problem", *(f"{key}={value!r}" for key, value in options.items())])
    source = f"from typing import Any\n\n\n{inspect.getsource(answer)}"
    source += f"\n\ndef decode(problem):\n    return {answer.__name__}({call})\n"
    return partial(answer, **options), Subject(name, source, ("--target", name))


def _ready(name: str, task: str) -> Ready:
    if len(names := matching(name)) > 1:
        raise InputError(f"{name} has several targets; choose {' or '.join(names)}")
    if task not in (ready := READY[names[0]]).tasks:
        raise InputError(f"{name} offers {', '.join(ready.tasks)}, but not {task!r}")
    return ready
