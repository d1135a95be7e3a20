"""The two kinds of gene model, and those that ship with the package."""

from functools import cache
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from .files import GeneModel, load
from .prokaryotic.model import ProkaryoticModel

SHIPPED_FOLDER = Path(__file__).parent / "shipped"


@cache
def general() -> ProkaryoticModel:
    """The shipped model for any bacterium or archaeon, from which self-training starts."""
    model = load(SHIPPED_FOLDER / "general.json")
    assert isinstance(model, ProkaryoticModel)
    return model


def as_model(model: Any) -> GeneModel:
    """From a gene model, or the path of a saved one."""
    if isinstance(model, str | Path) or hasattr(model, "__fspath__"):
        return load(model)
    if not isinstance(model, GeneModel):
        raise InputError(f"the model must come from genes.train, genes.load or genes.general, not {type(model)}")
    return model
