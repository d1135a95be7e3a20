"""Count the free parameters of emissions that another library trains by its own rules."""

from typing import Any

from ..spec.model import ModelSpec
from ..training import free_parameters


def n_parameters(spec: ModelSpec) -> int:
    return free_parameters.in_model(spec, _in_emissions)


def _in_emissions(family: Any) -> int:
    # Recognised by what they hold, since importing their classes would load both libraries.
    if hasattr(getattr(family, "model", None), "_get_n_fit_scalars_per_param"):  # hmmlearn's
        by_letter = family.model._get_n_fit_scalars_per_param()
        return sum(int(by_letter.get(letter, 0)) for letter in set(family.model.params) - set("st"))
    if hasattr(family, "_originals"):  # pomegranate's
        learning = [state for state, distribution in enumerate(family._originals) if not distribution.frozen]
        return free_parameters.in_emissions(family.numeric or family, learning)
    return free_parameters.in_emissions(family)
