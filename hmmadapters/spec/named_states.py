"""The states as the user named them. One with a word or a duration is compiled into several."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.arrays import Floats, Integers, index_type
from ..core.errors import InvalidModel


@dataclass(frozen=True, eq=False)
class NamedStates:
    """The map from a model's compiled states to the named ones, in which results are reported."""

    names: tuple[str, ...]
    labels: tuple[str, ...]  # of each named state
    of_state: Integers  # the index into `names` of each compiled state

    @staticmethod
    def of(state_names: tuple[str, ...], labels: tuple[str, ...], part_of: tuple[str, ...]) -> "NamedStates":
        """From the name, the label and the named state of each compiled state."""
        if part_of is state_names:
            return NamedStates(state_names, labels, np.arange(len(labels), dtype=index_type(len(labels))))
        label_of = dict(zip(part_of, part_of if labels is state_names else labels, strict=True))
        if labels is not state_names:
            for name, label in zip(part_of, labels, strict=True):
                if label_of[name] != label:
                    raise InvalidModel(f"the parts of {name!r} have different labels")
        indices = {name: index for index, name in enumerate(label_of)}
        of_state = np.array([indices[name] for name in part_of], index_type(len(indices)))
        return NamedStates(tuple(label_of), tuple(label_of.values()), of_state)

    @cached_property
    def is_identity(self) -> bool:
        return len(self.names) == len(self.of_state)

    def path(self, path: Integers) -> Integers:
        """A path of compiled states, as indices into `names`."""
        return path if self.is_identity else self.of_state[path]

    def columns(self, table: Floats) -> Floats:
        """Values with the compiled states on their last axis, summed for each named state."""
        if self.is_identity:
            return table
        order = np.argsort(self.of_state, kind="stable")
        firsts = self.of_state[order].searchsorted(np.arange(len(self.names)))
        return np.add.reduceat(table if (np.diff(order) > 0).all() else table[..., order], firsts, -1)
