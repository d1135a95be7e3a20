"""Models as versioned JSON, written by state name. docs/reference/model-files.md describes the format."""

import json

import msgspec

from ...core.errors import InvalidFile, UnsupportedModel
from ...spec.model import ModelSpec
from ..files import FilePath, reading, write_lines
from ..json_file import MAX_CHARACTERS, TOO_DEEP, check_version, load_json
from .entries import as_entries
from .parsing import as_spec
from .pomegranate_0_14 import from_pomegranate, is_from_pomegranate
from .schema import FORMAT, VERSION, Header, Model, named_alphabet

__all__ = ["named_alphabet", "read_model", "write_model"]


def read_model(path: FilePath) -> ModelSpec:
    with reading(path) as file:
        document = load_json(file, "model file")
        try:
            if is_from_pomegranate(document):
                return from_pomegranate(document)
            header = msgspec.convert(document, Header)
            check_version(header.format, header.version, FORMAT, VERSION)
            return as_spec(msgspec.convert(document, Model))
        except msgspec.ValidationError as error:
            raise InvalidFile(f"this is not a model file: {error}") from None
        except RecursionError:
            raise InvalidFile(f"this is not a model file: {TOO_DEEP}") from None


def write_model(spec: ModelSpec, path: FilePath) -> None:
    spec.require_probabilities("a model file")
    header, states = as_entries(spec)
    lines = ",\n  ".join(json.dumps(state, ensure_ascii=False) for state in states)
    # A state a line, which is easier to read than a number a line.
    text = json.dumps(header, ensure_ascii=False)[:-1] + f', "states": [\n  {lines}\n]}}\n'
    if len(text.encode()) > MAX_CHARACTERS:
        raise UnsupportedModel(f"a model file holds {MAX_CHARACTERS:,} characters, too few for this model; use pickle")
    write_lines(path, [text])
