"""Read each kind of claim from the forms that people have it in."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ...adapters import to_spec
from ...core.errors import InvalidModel, UnsupportedModel
from ...formats.tables import Cells
from ...spec.fit import Fit
from ...spec.model import ModelSpec
from ..parameters import Parameters, parameters_of, part_named
from .numbers import Malformed, Numbers, read_numbers
from .paths import Path, read_path
from .tables import body_of, named_columns, only_number

_PARTS = ("start", "transitions", "emissions", "ends")


@dataclass(frozen=True)
class Reader:
    spec: ModelSpec
    length: int
    decimals: int | None
    may_be_typed: bool

    def numbers(self, claim: Any) -> Numbers:
        return read_numbers(claim, self.decimals, self.may_be_typed)

    def score(self, claim: Any) -> Numbers:
        numbers = self.numbers(only_number(claim) if isinstance(claim, Cells) else claim)
        if numbers.values.size != 1:
            raise Malformed(f"it should be one number, not an array of shape {numbers.values.shape}")
        return numbers.mapped(lambda array: array.reshape(()))

    def probability(self, claim: Any) -> Numbers:
        return replace(self.score(claim), are_logs=False)

    def path(self, claim: Any) -> Path:
        return read_path(claim, self.spec, self.length)

    def posteriors(self, claim: Any) -> Numbers:
        """Of the drawn states, or else of the states that make them up."""
        spec = self.spec
        drawn = self._fitting(claim, spec.named.names)
        return drawn or self._fitting(claim, spec.state_names) or self._table(claim, spec.named.names)

    def table(self, claim: Any) -> Numbers:
        spec = self.spec
        if (
            not spec.named.is_identity
            and not self._fitting(claim, spec.state_names)
            and self._fitting(claim, spec.named.names)
        ):
            raise UnsupportedModel(
                f"a forward, backward or Viterbi table cannot be judged in the {len(spec.named.names)} states as "
                f"drawn; give a column for each of the {spec.n_states} in `state_names`, or claim posteriors"
            )
        return self._table(claim, spec.state_names)

    def _fitting(self, claim: Any, names: tuple[str, ...]) -> Numbers | None:
        try:
            numbers = self._table(claim, names)
        except Malformed:
            return None
        return numbers if numbers.values.shape == (self.length, len(names)) else None

    def _table(self, claim: Any, names: tuple[str, ...]) -> Numbers:
        """(positions, states). A table from a file may be either way round, and have headings."""
        if isinstance(claim, Cells):
            claim = body_of(claim, self.length, names)
        elif isinstance(claim, Mapping) or (hasattr(claim, "columns") and hasattr(claim, "keys")):
            claim = named_columns(claim, self.length, names)
        numbers = self.numbers(claim)
        is_batch_of_one = numbers.values.ndim == 3 and len(numbers.values) == 1
        return numbers.mapped(lambda array: array[0]) if is_batch_of_one else numbers

    def parameters(self, claim: Any) -> dict[str, Numbers]:
        """A model, a Fit, a mapping by part, or (start, transitions, emissions[, ends])."""
        if isinstance(claim, Cells):
            raise Malformed("trained parameters go in a JSON case, not in a table")
        if isinstance(claim, tuple | list):
            if not 2 <= len(claim) <= len(_PARTS):
                raise Malformed(f"it should be start, transitions and emissions, not {len(claim)} items")
            claim = dict(zip(_PARTS, claim, strict=False))
        elif not isinstance(claim, Mapping):
            try:
                spec = to_spec(claim.model if isinstance(claim, Fit) else claim)
            except InvalidModel as error:
                raise Malformed(str(error)) from None
            claim = self._all_parameters(spec)
        given = {part_named(name): values for name, values in claim.items() if values is not None}
        if not given or not given.keys() <= (known := {*_PARTS, *parameters_of(self.spec)}):
            raise Malformed(f"its parts should be among {sorted(known)}, not {list(claim)}")
        return {name: self.numbers(values) for name, values in given.items()}

    def _all_parameters(self, trained: ModelSpec) -> Parameters:
        """A whole model must not pass on the strength of some of its parts."""
        family = self.spec.emissions
        if not (family.emits_symbols or family.is_by_state or family.numeric):
            raise UnsupportedModel(
                "trained emissions of this kind cannot be compared; claim a mapping of start, transitions and ends"
            )
        parts = parameters_of(trained)
        if missing := [part for part in parameters_of(self.spec) if part not in parts]:
            raise Malformed(f"it has no {missing[0]}")
        return parts
