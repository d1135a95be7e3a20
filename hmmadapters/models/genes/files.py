"""Gene models as versioned JSON. The file says which kind of model it holds."""

import json
from typing import Any, TypeAlias

import numpy as np

from ...core.errors import InputError, InvalidFile
from ...formats.files import FilePath, reading, writing
from ...formats.json_file import load_versioned
from .parameters import as_document, from_document
from .prokaryotic.model import ProkaryoticModel
from .spliced.model import SplicedModel

FORMAT, VERSION = "hmmadapters-gene-model", 2
GeneModel: TypeAlias = ProkaryoticModel | SplicedModel
_KINDS = {"prokaryotic": ProkaryoticModel, "spliced": SplicedModel}


def save(model: GeneModel, path: FilePath) -> None:
    """Write a gene model. A name such as model.json.gz is compressed."""
    with writing(path) as file:
        file.write(model_text(model))


def model_text(model: Any) -> str:
    if not (kinds := [name for name, kind in _KINDS.items() if isinstance(model, kind)]):
        raise InputError(f"this is not a gene model, but {type(model)}")
    document = {"format": FORMAT, "version": VERSION, "kind": kinds[0], "parameters": as_document(model)}
    return json.dumps(document, separators=(",", ":")) + "\n"


def load(path: FilePath) -> GeneModel:
    """Read what `save` or `hmmadapters genes-train` wrote."""
    with reading(path) as file:
        document = load_versioned(file, "gene model file", FORMAT, VERSION, "genes-train")
        if (kind := str(document.get("kind"))) not in _KINDS:
            raise InvalidFile(f"this is a {kind!r} model; this release reads {' and '.join(_KINDS)} models")
        model: GeneModel = from_document(document.get("parameters"), _KINDS[kind])
        if isinstance(model, SplicedModel) and document["version"] == 1:  # its last weight, the branch point's, is new
            model = model._replace(weights=np.append(model.weights, 0))
        model.check()
        return model
