"""A family's free parameters as one vector of unconstrained numbers, for optimisers and standard errors."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from ..core.arrays import Floats, Integers
from .parameters import Parametrised


class Differentiable(Protocol):
    parameters: dict[str, Floats]

    def link_gradients(self, statistics: Any) -> dict[str, Floats]: ...


class FreeParameters:
    """The layout is that of the emissions given: their zeros, ties, and shared and fixed parameters.

    Attributes:
        vector: the link of each free parameter in those emissions.
    """

    def __init__(self, emissions: Parametrised) -> None:
        self._template, self._limits = emissions, emissions.limits()
        self._links = {key: emissions.constraint(key).link(each) for key, each in emissions.parameters.items()}
        self._slots: dict[str, Integers] = {}  # for each element, its place in the vector, or -1
        size = 0
        for key, values in emissions.parameters.items():
            is_free = emissions.is_estimated(key) & emissions.constraint(key).is_free(values)
            distinct, places = np.unique(self._owners(key)[is_free], return_inverse=True)
            self._slots[key] = np.full(values.shape, -1)
            self._slots[key][is_free], size = size + places, size + len(distinct)
        self.vector = np.empty(size)
        for key, slots in self._slots.items():
            self.vector[slots[slots >= 0]] = self._links[key][slots >= 0]

    def _owners(self, key: str) -> Integers:
        """For each element, the flat index of the first one that ties or sharing make equal to it."""
        values, ties = self._template.parameters[key], self._template.ties
        return np.arange(values.size).reshape(values.shape)[
            [0] * len(ties) if key in self._template.shared else [*ties]
        ]

    def emissions(self, vector: Floats) -> Any:
        """The emissions with these free parameters, but for any that would be beyond their limits."""
        template, changed = self._template, {}
        for key, slots in self._slots.items():
            if (is_free := slots >= 0).any():
                is_changed = is_free.any(0) if key in template.shared else is_free
                links = np.where(
                    is_changed, vector[slots.max(0) if key in template.shared else slots], self._links[key]
                )
                changed[key] = template.constraint(key).inverse(links)
        clipped = {key: np.clip(changed[key], *self._limits[key]) for key in changed.keys() & self._limits.keys()}
        return template.with_parameters(changed | clipped)

    def gradient(self, emissions: Differentiable, statistics: Any) -> Floats:
        """Of sum(weights * log density) in the vector, at emissions that were made from one.

        With the statistics of the E step under those emissions, it is the log-likelihood's (Fisher's identity).
        """
        gradient = self.pooled(emissions.link_gradients(statistics))
        for key, (least, most) in self._limits.items():  # nothing is gained by going further past a limit
            slots, values = self._slots[key], emissions.parameters[key]
            low, high = (slots[is_there & (slots >= 0)] for is_there in (values <= least, values >= most))
            gradient[low], gradient[high] = gradient[low].clip(min=0), gradient[high].clip(max=0)
        return gradient

    def pooled(self, by_element: Mapping[str, Any]) -> Floats:
        """For each free parameter, the sum of the numbers given for the elements that it stands for."""
        total = np.zeros(len(self.vector))
        for key, slots in self._slots.items():
            if (is_free := slots >= 0).any():
                total += np.bincount(slots[is_free], by_element[key][is_free], len(total))
        return total

    def estimates(self, emissions: Parametrised) -> Floats:
        """The estimated values on their natural scale. Probabilities that sum to 1 are all there."""
        return np.concatenate([[], *(emissions.reported(key)[1].ravel()[cells] for key, cells in self._reported())])

    def names(self, state_names: Sequence[str]) -> list[str]:
        """Of the `estimates`, such as "mean[resting]". A shared parameter has no state."""
        template, names = self._template, []
        for key, cells in self._reported():
            title, values = template.reported(key)
            for state, *index in np.transpose(np.unravel_index(cells, values.shape)).tolist():
                parts = ["" if key in template.shared else state_names[state], template.cell_name(key, tuple(index))]
                names.append(f"{title}[{', '.join(filter(None, parts))}]" if any(parts) else title)
        return names

    def _reported(self) -> Iterable[tuple[str, Integers]]:
        return [(key, np.unique(self._owners(key)[self._template.is_estimated(key)])) for key in self._slots]
