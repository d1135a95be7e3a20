"""Read each kind of claim from the forms that people have it in: arrays, text, tables and intervals."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from operator import itemgetter
from typing import Any

import numpy as np

from ...adapters import to_spec
from ...core.arrays import bounds_of
from ...core.errors import InvalidModel, UnsupportedModel
from ...spec.fit import Fit
from ...spec.model import ModelSpec
from ..parameters import Parameters, parameters_of, part_named, with_parts
from .numbers import Malformed, Numbers, read_numbers
from .paths import Path, read_path
from .tables import Cells, body_of, named_columns, only_number

_PARTS = ("start", "transitions", "emissions", "ends")


@dataclass(frozen=True)
class Reader:
    spec: ModelSpec
    length: int
    decimals: int | None
    may_be_typed: bool
    first_state: int = 0

    def numbers(self, claim: Any) -> Numbers:
        return read_numbers(claim, self.decimals, self.may_be_typed)

    def score(self, claim: Any) -> Numbers:
        numbers = self.numbers(only_number(claim) if isinstance(claim, Cells) else claim)
        if numbers.values.size != 1:
            raise Malformed(f"it should be one number, not an array of shape {numbers.values.shape}")
        return numbers.mapped(lambda array: array.reshape(()))

    def is_one_number(self, claim: Any) -> bool:
        try:
            self.score(claim)
        except Malformed:
            return False
        return True

    def by_sequence(self, read: Callable[["Reader", Any], Any], claim: Any, lengths: list[int]) -> list[Any]:
        """From an item for each sequence, or from their rows one after another."""
        if read in (Reader.score, Reader.probability):
            is_file = isinstance(claim, Cells)
            scores = self.numbers(body_of(claim, len(lengths), ["score"]) if is_file else claim).mapped(np.ravel)
            if len(scores.values) != len(lengths):
                raise Malformed(f"it has {len(scores.values):,} numbers, for {len(lengths):,} sequences")
            scores = replace(scores, are_logs=read is Reader.score)
            return [scores.mapped(itemgetter((index, ...))) for index in range(len(lengths))]
        is_listed = isinstance(claim, Sequence) or getattr(claim, "ndim", 0) == (2 if read is Reader.path else 3)
        if is_listed and not isinstance(claim, str) and len(claim) == len(lengths) < self.length:
            return [read(replace(self, length=length), each) for each, length in zip(claim, lengths, strict=True)]
        whole, parts = read(self, claim), [slice(*pair) for pair in pairwise(bounds_of(lengths))]
        if len(rows := np.atleast_1d(whole.indices if isinstance(whole, Path) else whole.values)) != self.length:
            raise Malformed(f"it has {len(rows):,} rows, for {len(lengths):,} sequences of {self.length:,} positions")
        if isinstance(whole, Path):
            return [whole._replace(indices=whole.indices[part]) for part in parts]
        return [whole.mapped(itemgetter(part)) for part in parts]

    def probability(self, claim: Any) -> Numbers:
        return replace(self.score(claim), are_logs=False)

    def path(self, claim: Any) -> Path:
        path = read_path(claim, self.spec, self.length)
        is_shifted = self.first_state and path.is_numbered
        return path._replace(indices=path.indices - self.first_state) if is_shifted else path

    def posteriors(self, claim: Any) -> Numbers:
        """Of the drawn states, or else of the states that make them up."""
        spec = self.spec
        drawn = self._fitting(claim, spec.named.names)
        return drawn or self._fitting(claim, spec.state_names) or self._table(claim, spec.named.names)

    def table(self, claim: Any) -> Numbers:
        spec = self.spec
        is_drawn = not spec.named.is_identity and self._fitting(claim, spec.named.names)
        if is_drawn and not self._fitting(claim, spec.state_names):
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

    def model(self, claim: Any) -> ModelSpec:
        """A whole model: any that the verbs take, a Fit, or all its parameters."""
        try:
            if isinstance(claim, Mapping | tuple | list | Cells):
                if self.spec.drawing is not None or not self.spec.is_plain:
                    raise Malformed("a table of transitions does not describe this kind of model; give the whole of it")
                parts = {name: numbers.values for name, numbers in self.parameters(claim).items()}
                if missing := parameters_of(self.spec).keys() - parts.keys():
                    raise Malformed(f"it has no {min(missing)}")
                shapes = {name: values.shape for name, values in parameters_of(self.spec).items()}
                spec = with_parts(self.spec, {name: parts[name].reshape(shapes[name]) for name in shapes})
            else:
                spec = to_spec(claim.model if isinstance(claim, Fit) else claim)
            if spec.alphabet is None and self.spec.alphabet is not None:  # other libraries have none
                spec = spec.replace(alphabet=self.spec.alphabet)
        except ValueError as error:
            raise Malformed(str(error)) from None
        if (spec.n_states, spec.emissions.n_features) != (self.spec.n_states, self.spec.emissions.n_features):
            raise Malformed(f"it has {spec.n_states} states of {spec.emissions.n_features} features, unlike the model")
        return spec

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
