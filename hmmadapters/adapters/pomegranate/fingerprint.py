"""Tell quickly whether a model has changed. Parameters change in place, so their contents are compared."""

from typing import Any

from pomegranate.distributions import Categorical

from .drawn import held_drawing
from .markov_categorical import MarkovCategorical
from .tensors import as_array

_SETTINGS = ("alphabet", "state_names", "labels", "part_of", "learns_ends")


def fingerprint(model: Any) -> list[Any] | None:
    """All that a ModelSpec is derived from, for an initialised model of symbols; None for any other."""
    distributions = model._modules.get("distributions")
    if not distributions or not {"starts", "edges", "ends"} <= model._parameters.keys():
        return None
    settings = [vars(model).get(name, getattr(type(model), name, None)) for name in _SETTINGS]
    contents = [each if each is None or each.__hash__ else tuple(each) for each in settings]  # a list can be edited
    contents.append(held_drawing(model))
    for module in (model, *distributions):
        if module is not model and type(module) not in (Categorical, MarkovCategorical):
            return None
        contents += [id(module), module._buffers["frozen"].item(), module._buffers["inertia"].item()]
        for name, parameter in module._parameters.items():
            if name != "_device" and parameter is not None:
                contents += [parameter.shape, as_array(parameter).tobytes(), vars(parameter).get("frozen")]
    return contents
