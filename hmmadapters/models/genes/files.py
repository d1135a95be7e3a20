"""Gene models as versioned JSON. The file says which kind of model it holds."""

import json
from pathlib import Path
from typing import Any

from ...core.errors import InputError, InvalidFile
from ...formats.files import FilePath, reading, writing
from ...formats.json_file import load_versioned
from .parameters import as_document, from_document
from .prokaryotic.model import ProkaryoticModel
from .spliced.model import SplicedModel

FORMAT, VERSION = "hmmadapters-gene-model", 1
KINDS: dict[str, Any] = {"prokaryotic": ProkaryoticModel, "spliced": SplicedModel}  # each has `table` and `check()`
GENERAL_PATH = Path(__file__).parent / "prokaryotic" / "general.json"


def save(model: Any, path: FilePath) -> None:
    """Write a gene model. A name such as model.json.gz is compressed."""
    with writing(path) as file:
        file.write(model_text(model))


def model_text(model: Any) -> str:
    if not (kinds := [name for name, kind in KINDS.items() if isinstance(model, kind)]):
        raise InputError(f"this is not a gene model, but {type(model)}")
    document = {"format": FORMAT, "version": VERSION, "kind": kinds[0], "parameters": as_document(model)}
    return json.dumps(document, separators=(",", ":")) + "\n"


def load(path: FilePath) -> Any:
    """Read what `save` or `hmmadapters genes-train` wrote."""
    with reading(path) as file:
        document = load_versioned(file, "gene model file", FORMAT, VERSION, "genes-train")
        if (kind := str(document.get("kind"))) not in KINDS:
            raise InvalidFile(f"this is a {kind!r} model; this release reads {' and '.join(KINDS)} models")
        model = from_document(document.get("parameters"), KINDS[kind])
        model.check()
        return model
