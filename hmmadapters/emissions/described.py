"""How a family appears in model files, displays and summaries."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from ..core.arrays import Floats
from ..core.errors import InvalidModel
from .parameters import Parameters, Parametrised


class Described(Parametrised):
    """The defaults of `Emissions` for being written and shown."""

    def settings(self) -> dict[str, Any]:
        """The constructor's arguments that are not parameters, ties or feature names, as JSON values."""
        flags = {"shared": self.shared, "fixed": self.fixed}
        bounds = {
            key: [each.tolist() if np.isfinite(each).all() else None for each in pair]
            for key, pair in self.bounds.items()
        }
        named = {flag: sorted(self.keys[key] for key in keys) for flag, keys in flags.items()}
        return {key: value for key, value in (named | {"bounds": bounds}).items() if value}

    def check_storable(self) -> None:
        """Raise UnsupportedModel if a model file could not bring these emissions back."""

    @classmethod
    def from_settings(cls, parameters: Parameters, ties: Sequence[int], /, **settings: Any) -> Any:
        """The inverse of `keys` and `settings`."""
        names, make = {title: key for key, title in cls.titles.items()}, cast(Any, cls)
        if cls.titles and parameters.keys() != names.keys():
            raise InvalidModel(f"the {cls.name} emissions need the keys {list(names)}, and no others")
        return make(**{names.get(key, key): each for key, each in parameters.items()}, ties=ties, **settings)

    def describe(self) -> str:
        count = self.n_responses
        return f"{self.name[0].upper()}{self.name[1:].replace('_', ' ')}, {count:,} feature{'s' * (count != 1)}"

    def reported(self, key: str) -> tuple[str, Floats]:
        """A parameter's name and values as a summary of a fit gives them."""
        return self.keys[key], self.parameters[key]

    def displayed(self) -> dict[str, tuple[str, Floats]]:
        """For each parameter, the title and the numbers that a display of the model shows."""
        return {key: self.reported(key) for key in self.parameters}

    def cell_name(self, key: str, index: tuple[int, ...]) -> str:
        """Which of a state's values of a parameter this is. Empty if it has only one."""
        if self.n_responses == 1:
            return ""
        return ", ".join(self.response_names[at] if self.response_names else f"feature {at}" for at in index)

    def brief(self, state: int) -> list[str]:
        """A few short lines for the state's node in a diagram."""
        tables = dict(self.displayed().values())
        if len(tables) > 6 or any(each[state].size > 2 for each in tables.values()):
            return []
        return [f"{key} {', '.join(f'{value:.3g}' for value in each[state].flat)}" for key, each in tables.items()]
