"""The gene models that ship with the package. The scripts that make them are in scripts/."""

import os
from functools import cache
from pathlib import Path
from typing import Any, cast

from ...core.errors import InputError
from .files import GeneModel, load
from .prokaryotic.model import ProkaryoticModel
from .spliced.model import SplicedModel

SHIPPED = {
    name: Path(__file__).parent / "shipped" / f"{name}.json.gz" for name in ("general", "human", "fly", "arabidopsis")
}


@cache
def _shipped(name: str) -> GeneModel:
    return load(SHIPPED[name])


def general() -> ProkaryoticModel:
    """For any bacterium or archaeon, or a mixture of them. Self-training starts from it."""
    return cast(ProkaryoticModel, _shipped("general"))


def human() -> SplicedModel:
    """For humans and other mammals. It does best on soft-masked DNA."""
    return cast(SplicedModel, _shipped("human"))


def fly() -> SplicedModel:
    """For *Drosophila melanogaster* and its relatives."""
    return cast(SplicedModel, _shipped("fly"))


def arabidopsis() -> SplicedModel:
    """For *Arabidopsis thaliana* and its relatives."""
    return cast(SplicedModel, _shipped("arabidopsis"))


def as_model(model: Any) -> GeneModel:
    """From a gene model, the name of a shipped one, or the path of a saved one."""
    if isinstance(model, str) and model in SHIPPED:
        return _shipped(model)
    if isinstance(model, str) and model.isalpha() and not os.path.lexists(model):
        raise InputError(f"{model!r} is neither a file nor a shipped model ({', '.join(SHIPPED)})")
    if isinstance(model, str | os.PathLike):
        return load(model)
    if not isinstance(model, GeneModel):
        raise InputError(f"the model must be a gene model, a shipped one's name or a file's path, not {type(model)}")
    return model
