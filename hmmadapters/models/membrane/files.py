"""Membrane models as versioned JSON. A file holds its own states, so it outlives changes to the grammar."""

import json
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from ...core.alphabets import PROTEIN
from ...core.edges import Edges
from ...core.errors import InvalidFile
from ...formats.files import FilePath, reading, writing
from ...formats.json_file import load_versioned
from ...spec.model import ModelSpec
from .grammar import LABELS
from .model import N_FEATURES, MembraneModel, Network

FORMAT, VERSION = "hmmadapters-membrane-model", 1
DEFAULT_FILE = Path(__file__).parent / "default.json"
_Index = Annotated[int, msgspec.Meta(ge=0, le=10_000)]
_Weight = Annotated[float, msgspec.Meta(ge=-1e4, le=1e4)]


class _Document(msgspec.Struct):
    states: Annotated[list[tuple[str, str, _Index, float, float]], msgspec.Meta(min_length=1, max_length=10_000)]
    edges: Annotated[list[tuple[_Index, _Index, float]], msgspec.Meta(min_length=1)]
    residues: list[list[_Weight]]
    inputs: list[list[_Weight]]
    biases: list[_Weight]
    outputs: list[list[_Weight]]


@cache
def default() -> MembraneModel:
    """The shipped model, which scripts/train_membrane_default.py makes."""
    return load(DEFAULT_FILE)


def save(model: MembraneModel, path: FilePath) -> None:
    """Write a model, with its network rounded to four decimals. A name such as model.json.gz is compressed."""
    spec = model.spec
    assert spec.ends is not None
    by_state = spec.state_names, spec.labels, model.groups.tolist(), spec.start.tolist(), spec.ends.tolist()
    document: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "states": list(zip(*by_state, strict=True)),
        "edges": list(zip(*(column.tolist() for column in spec.edges), strict=True)),
        **{name: array.astype(float).round(4).tolist() for name, array in model.network._asdict().items()},
    }
    with writing(path) as file:
        file.write(json.dumps(document, separators=(",", ":")) + "\n")


def load(path: FilePath) -> MembraneModel:
    """Read what `save` or `hmmadapters membrane-train` wrote."""
    with reading(path) as file:
        document = load_versioned(file, "membrane model file", FORMAT, VERSION, "membrane-train")
        try:
            return _model(msgspec.convert(document, _Document))
        except msgspec.ValidationError as error:
            raise InvalidFile(f"the model is damaged: {error}") from None


def _model(document: _Document) -> MembraneModel:
    names, labels, groups, start, ends = zip(*document.states, strict=True)
    edges = Edges(*map(np.array, zip(*document.edges, strict=True)))
    spec = ModelSpec(start, edges, None, ends, state_names=names, labels=labels, check_sums=False)
    if not set(labels) <= set(LABELS):
        raise InvalidFile(f"the model is damaged: its states' labels must be among {', '.join(LABELS)}")
    n_groups, n_units = max(groups) + 1, len(document.biases)
    shapes = {"residues": (len(PROTEIN), n_groups), "inputs": (N_FEATURES, n_units), "outputs": (n_units, n_groups)}
    for name, (n_rows, n_columns) in shapes.items():
        if list(map(len, getattr(document, name))) != [n_columns] * n_rows:
            raise InvalidFile(f"the model is damaged: {name!r} must have {n_rows} rows of {n_columns} numbers")
    network = Network(*(np.array(getattr(document, name), np.float32) for name in Network._fields))
    return MembraneModel(spec, np.array(groups), network)
