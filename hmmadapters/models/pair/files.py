"""A pair HMM as JSON."""

import json
from typing import Literal

import msgspec

from ...core.alphabets import BUILT_IN, Alphabet
from ...core.errors import InvalidFile
from ...formats.files import FilePath, reading, writing
from ...formats.json_file import load_versioned
from .model import PairHMM

_FORMAT, _VERSION = "hmmadapters-pair-model", 1


class _Saved(msgspec.Struct, forbid_unknown_fields=True):
    format: str
    version: int
    alphabet: Literal["DNA", "RNA", "PROTEIN"] | list[str]
    delta: float
    epsilon: float
    tau: float
    eta: float
    background: list[float]
    match: list[list[float]]


def save(model: PairHMM, path: FilePath) -> None:
    fields = {"format": _FORMAT, "version": _VERSION, "alphabet": model.alphabet.name or model.alphabet.symbols}
    fields |= {name: getattr(model, name) for name in ("delta", "epsilon", "tau", "eta")}
    fields |= {"background": model.background.tolist(), "match": model.match.tolist()}
    with writing(path) as file:
        file.write("{" + ",\n ".join(f'"{name}": {json.dumps(value)}' for name, value in fields.items()) + "}\n")


def load(path: FilePath) -> PairHMM:
    with reading(path) as file:
        fields = load_versioned(file, "pair HMM file", _FORMAT, _VERSION)
        try:
            saved = msgspec.to_builtins(msgspec.convert(fields, _Saved))
        except msgspec.ValidationError as error:
            raise InvalidFile(str(error)) from None
        _, _, letters = (saved.pop(name) for name in ("format", "version", "alphabet"))
        return PairHMM(BUILT_IN[letters] if isinstance(letters, str) else Alphabet(letters), **saved)
