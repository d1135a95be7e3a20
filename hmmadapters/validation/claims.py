"""Read each kind of claim from the forms that people have it in."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..adapters import to_spec
from ..core.errors import InvalidModel
from ..core.fit import Fit
from ..core.spec import ModelSpec
from ..formats.tables import Cells
from .judge import MOMENTS, parameters_of
from .numbers import Malformed, Numbers, read_numbers
from .read_paths import Path, read_path
from .read_tables import body_of, named_columns, only_number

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

    def table(self, claim: Any) -> Numbers:
        """(positions, states). A table from a file may be either way round, and have headings."""
        if isinstance(claim, Cells):
            claim = body_of(claim, self.length, self.spec.state_names)
        elif isinstance(claim, Mapping) or (hasattr(claim, "columns") and hasattr(claim, "keys")):
            claim = named_columns(claim, self.length, self.spec.state_names)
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
                claim = parameters_of(to_spec(claim.model if isinstance(claim, Fit) else claim))
            except InvalidModel as error:
                raise Malformed(str(error)) from None
        given = {name: values for name, values in claim.items() if values is not None}
        if not given or not given.keys() <= {*_PARTS, *MOMENTS}:
            raise Malformed(f"its parts should be among {_PARTS + MOMENTS}, not {tuple(claim)}")
        return {name: self.numbers(values) for name, values in given.items()}
