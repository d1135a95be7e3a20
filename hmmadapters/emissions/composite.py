"""What the families that are made of other families share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats
from ..core.errors import InvalidModel
from .base import Emissions, Limits, Parameters
from .constraints import Mask
from .density import Density
from .entries import from_description


class Composite(Emissions):
    """Its parameters are its own, and those of its `parts`, each under that part's prefix."""

    parts: dict[str, Emissions]  # by prefix

    def _compose(
        self,
        parts: dict[str, Emissions],
        own: Parameters,
        constraints: Mapping[str, str],
        n_responses: int,
        feature_names: Sequence[str] | None,
        shared: Iterable[str] = (),
        fixed: Iterable[str] = (),
    ) -> None:
        """The constructor's last step. `shared` and `fixed` may name a part's parameters too, as files name them."""
        first = next(iter(parts.values()))
        if any((part.n_states, part.ties) != (first.n_states, first.ties) for part in parts.values()):
            raise InvalidModel("the parts of a family must have the same number of states, and the same ties")
        self.parts = parts
        self._owners = {prefix + key: (prefix, key) for prefix, part in parts.items() for key in part.parameters}
        if twice := self._owners.keys() & own.keys():
            raise InvalidModel(f"two parameters would be called {min(twice)!r}")
        self.constraints = {key: parts[at].constraints[inner] for key, (at, inner) in self._owners.items()} | {
            **constraints
        }
        self.parameters = {key: parts[at].parameters[inner] for key, (at, inner) in self._owners.items()} | own
        by_title = {title: key for key, title in self.keys.items()}

        def merged(given: Iterable[str], what: str) -> list[str]:
            inherited = [prefix + key for prefix, part in parts.items() for key in getattr(part, what)]
            return [*inherited, *(by_title.get(key, key) for key in ([given] if isinstance(given, str) else given))]

        flags = merged(shared, "shared"), merged(fixed, "fixed")
        self._set_up(self.parameters, n_responses, first.ties, feature_names, *flags)

    def with_parameters(self, parameters: Parameters, ties: Sequence[int] | None = None) -> Self:
        twin = super().with_parameters(parameters, ties)
        twin.parts = {
            prefix: part.with_parameters({key: twin.parameters[prefix + key] for key in part.parameters}, ties)
            for prefix, part in self.parts.items()
        }
        return twin

    def _with_parts(self, parts: Sequence[Emissions]) -> Self:
        twin = self._copy()
        twin.parts = dict(zip(self.parts, parts, strict=True))
        return twin.with_parameters(self._joined([part.parameters for part in parts]))

    def _joined(self, by_part: Sequence[Parameters]) -> Parameters:
        pairs = zip(self.parts, by_part, strict=True)
        return {prefix + key: each for prefix, own in pairs for key, each in own.items()}

    def with_fixed(self, keys: Iterable[str]) -> Self:
        twin = super().with_fixed(keys)
        twin.parts = {
            prefix: part.with_fixed(key for key in part.parameters if prefix + key in twin.fixed)
            for prefix, part in self.parts.items()
        }
        return twin

    def _owner(self, key: str) -> tuple[str, Emissions, str] | None:
        """A parameter's prefix, its part, and its key there. None for one of our own."""
        prefix, inner = self._owners.get(key, (None, key))
        return None if prefix is None else (prefix, self.parts[prefix], inner)

    def check(self, state_names: Sequence[str], check_sums: bool) -> None:
        for part in self.parts.values():
            part.check(state_names, check_sums)
        self._check_parameters(self.parameters.keys() - self._owners.keys(), state_names)

    def has_influence(self, key: str) -> Mask:
        owner = self._owner(key)
        return owner[1].has_influence(owner[2]) if owner else super().has_influence(key)

    def limits(self) -> Limits:
        return {prefix + key: each for prefix, part in self.parts.items() for key, each in part.limits().items()}

    def column_words(self, name: str) -> Sequence[str] | None:
        return next(filter(None, (part.column_words(name) for part in self.parts.values())), None)

    def encode_column(self, name: str, column: NDArray[Any]) -> NDArray[Any] | None:
        encoded = (part.encode_column(name, column) for part in self.parts.values())
        return next((each for each in encoded if each is not None), None)

    def check_storable(self) -> None:
        for part in self.parts.values():
            part.check_storable()

    @property
    def keys(self) -> dict[str, str]:
        inherited = {key: prefix + self.parts[prefix].keys[inner] for key, (prefix, inner) in self._owners.items()}
        return super().keys | inherited

    def reported(self, key: str) -> tuple[str, Floats]:
        if not (owner := self._owner(key)):
            return super().reported(key)
        title, values = owner[1].reported(owner[2])
        return owner[0] + title, values

    @staticmethod
    def part_from(description: Any, parameters: Parameters, ties: Sequence[int], prefix: str = "") -> Emissions:
        """A part, from its description in a file and the parameters that have its prefix."""
        own = {key.removeprefix(prefix): each for key, each in parameters.items() if key.startswith(prefix)}
        return from_description(description, own, ties)


def require_elementwise(family: Any, wrapper: str) -> None:
    if not isinstance(family, Emissions) or not family.is_elementwise:
        raise InvalidModel(f"{wrapper} needs a family of independent numbers, one parameter a feature, not {family!r}")


class PartStatistics(NamedTuple):
    parts: tuple[Any, ...]

    def merged(self, other: "PartStatistics") -> "PartStatistics":
        pairs = zip(self.parts, other.parts, strict=True)
        return PartStatistics(tuple(a + b if isinstance(a, np.ndarray) else a.merged(b) for a, b in pairs))


class Factored(Density):
    """A product of densities. `split` gives each its own values."""

    def __init__(self, factors: list[Density], split: Callable[[NDArray[Any]], list[NDArray[Any]]]) -> None:
        self.factors, self.split, self.n_states = factors, split, factors[0].n_states

    def logs(self, values: NDArray[Any]) -> Floats:
        first, *others = (each.logs(own) for each, own in zip(self.factors, self.split(values), strict=True))
        return sum(others, first)

    def statistics(self, values: NDArray[Any], weights: Floats) -> PartStatistics:
        pairs = zip(self.factors, self.split(values), strict=True)
        return PartStatistics(tuple(each.statistics(own, weights) for each, own in pairs))
