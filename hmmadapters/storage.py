"""Save and load every kind of model. Each domain has its own format; this module only chooses among them."""

import re
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from .adapters import to_spec
from .api.conversion import accelerate
from .core.errors import InputError
from .formats.files import FilePath, reading
from .formats.model_file import read_model, write_model


class _Format(NamedTuple):
    load: str  # the names of the domain's functions
    save: str
    json_name: str | None = None  # the "format" of its JSON files
    signature: str | None = None  # a pattern found near the start of its other files


_DOMAINS = {
    "genes": _Format("load", "save", "hmmadapters-gene-model"),
    "membrane": _Format("load", "save", "hmmadapters-membrane-model"),
    "pair": _Format("load", "save", "hmmadapters-pair-model"),
    "profile": _Format("read", "write", signature=r"\AHMMER\d"),
    "chromatin": _Format("load", "save", signature=r"^probinit\s"),
    "motifs": _Format("read", "write", "hmmadapters-motifs", r"^MEME version|^P[0O]\s|^A\s*\[|\A<\?xml"),
}
_HEAD_LENGTH, _JSON_LENGTH = 1 << 16, 1 << 24  # another program may have moved a JSON file's "format" to its end
_JSON_FORMAT = re.compile(r'"format"\s*:\s*"(hmmadapters-[\w-]+)"')


def save(model: Any, path: FilePath) -> None:
    """Write any model, or a list of motifs or profiles. An existing file is replaced only once the new one is whole.

    Profiles take HMMER's format and chromatin models ChromHMM's. The rest are JSON.
    """
    first = model[0] if type(model) in (list, tuple) and model else model
    for domain, format in _DOMAINS.items():
        package = f"{__package__}.models.{domain}"
        if any(kind.__module__.startswith(f"{package}.") for kind in type(first).__mro__):
            getattr(import_module(package), format.save)(model, path)
            return
    write_model(to_spec(model), path)


def load(path: FilePath, *, as_spec: bool = False) -> Any:
    """Read any model file. No code is run.

    A general HMM comes back as a pomegranate model or, with `as_spec` and without loading torch, as a ModelSpec.
    One with covariates, continuous time, a stationary start or hubs too large to multiply out is always a ModelSpec.
    A gene, membrane, pair or chromatin model comes back as its own class, and motifs or profiles as a list.
    """
    if (domain := _domain_of(path)) is None:
        spec = read_model(path)
        is_spec = as_spec or spec.start_model or not spec.is_plain or not spec.transition_model.has_edges
        return spec if is_spec else accelerate(spec)
    if as_spec:
        raise InputError(f"{path}: this is a model for `hmmadapters.models.{domain}`, so load it without as_spec")
    return getattr(import_module(f"{__package__}.models.{domain}"), _DOMAINS[domain].load)(path)


def _domain_of(path: FilePath) -> str | None:
    """None for a general HMM. Its reader also takes a pipe, which cannot be read twice, and explains a damaged file."""
    if not Path(path).is_file():
        return None
    with reading(path) as file:
        if not (head := file.read(_HEAD_LENGTH).lstrip()).startswith("{"):
            signed = ((domain, format.signature) for domain, format in _DOMAINS.items() if format.signature)
            return next((domain for domain, pattern in signed if re.search(pattern, head, re.MULTILINE)), None)
        named = _JSON_FORMAT.search(head) or _JSON_FORMAT.search(head + file.read(_JSON_LENGTH))
    return next((domain for domain, format in _DOMAINS.items() if named and format.json_name == named[1]), None)
