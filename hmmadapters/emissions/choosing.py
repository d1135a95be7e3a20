"""Turn the `family` that `learn` is given into emissions of one state that roughly fit the data."""

import re
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..core.alphabets import Alphabet
from ..core.arrays import Floats
from ..core.errors import InputError, InvalidSequence
from ..core.formulas import Formula, columns_of
from .arguments import refuse_duration
from .base import Emissions
from .columns import SUPPORTS
from .entries import family_named
from .gaussians import GaussianEmissions
from .point_mass import PointMassEmissions
from .product import ProductEmissions
from .regression import RegressionEmissions, lag_of
from .symbols import SymbolEmissions
from .torch_family import TorchEmissions

MAX_WHOLE_SYMBOLS = 1 << 16

_HEAD = re.compile(r"(?P<inflated>zero[_ -]inflated[_ -])?(?P<name>[^()]+?)(\(\s*trials\s*=\s*(?P<trials>.+?)\s*\))?")
_ALIASES = {"mixture": "gaussian mixture", "lognormal": "log_normal"}
_TORCH_ALIASES = {"Categorical": "symbols", "MultivariateNormal": "gaussian"}


class Choice:
    """One family: a class, an instance, or text such as "zero_inflated_poisson ~ gc + offset(log(depth)); mass ~ gc".

    Attributes:
        family: the class.
        options: for its `flat`.
    """

    def __init__(self, given: Any) -> None:
        self.options: dict[str, Any] = {}
        self.instance = given if isinstance(given, Emissions) else None
        self._is_inflated, self._clauses = False, list[tuple[str, str]]()
        torch = sys.modules.get("torch")  # whoever holds one of its classes has loaded it
        if torch and isinstance(given, type) and issubclass(given, torch.distributions.Distribution):
            alias = _TORCH_ALIASES.get(given.__name__) if given.__module__.startswith("torch.") else None
            self.options = {"is_full": True} if alias == "gaussian" else {} if alias else {"distribution": given}
            given = alias or TorchEmissions
        if isinstance(given, str):
            given = self._parse(given)
        self.family: type[Emissions] = given if self.instance is None else type(given)
        if not isinstance(self.family, type) or not issubclass(self.family, Emissions):
            refuse_duration(given)
            raise InputError(
                "family must be a name, a subclass of ha.Emissions, a class of torch.distributions, or a dict of "
                f"these by column, not {given!r:.80}"
            )

    def _parse(self, text: str) -> type[Emissions]:
        (head, terms), *others = (clause.partition("~")[::2] for clause in text.split(";"))
        if not (found := _HEAD.fullmatch(head.strip())):
            raise InputError(f"{text!r} is not a family, such as 'gamma' or 'binomial(trials=depth) ~ dose'")
        self._is_inflated = bool(found["inflated"])
        self._clauses = [("", terms)] * bool(terms) + [(title.strip(), terms) for title, terms in others]
        family = family_named(_ALIASES.get(found["name"], found["name"]))
        if trials := found["trials"]:
            if "trials" not in family.flat.__annotations__:
                raise InputError(f"the family {found['name']!r} has no trials")
            self.options["trials"] = int(trials) if trials.isdecimal() else trials
        if issubclass(family, (PointMassEmissions, ProductEmissions, RegressionEmissions, TorchEmissions)):
            raise InputError(f"{found['name']!r} is made of other families; give an instance of it, or see `learn`")
        return family

    @property
    def covariates(self) -> list[str]:
        """The columns that it reads beside its responses."""
        if self.instance is not None:
            return list(self.instance.covariates)
        trials = [self.options["trials"]] if isinstance(self.options.get("trials"), str) else []
        pieces = [inner for _, terms in self._clauses for _, inner in _pieces(terms) if not lag_of(inner)]
        return list(dict.fromkeys([*trials, *(name for piece in pieces for name in Formula.columns_in(piece))]))

    def flat(self, responses: Floats, table: Any, names: Any = None) -> Emissions:
        """For (positions, features) values, and a data frame of their covariates if there are any."""
        if self.instance is not None:
            return self.instance.with_feature_names(self.instance.response_names or names)
        if (unseen := np.isnan(responses).all(0)).any():
            column = int(unseen.argmax())
            raise InvalidSequence(f"feature {names[column] if names else column!r} is missing at every position")
        family = self._unregressed(responses, table).with_feature_names(names)
        return self._regressed(family, table) if self._clauses else family

    def _unregressed(self, responses: Floats, table: Any) -> Emissions:
        """A density that cannot emit 0 gets a mass there if the data have zeros, as moveHMM's step lengths do."""
        support = SUPPORTS[self.family.support]
        has_mass = self._is_inflated or bool(support.excludes(np.zeros(1))[0] and (responses == 0).any())
        values = np.where(responses == 0, np.nan, responses) if has_mass and not support.is_discrete else responses
        if (unseen := np.isnan(values).all(0)).any():
            raise InvalidSequence(f"feature {int(unseen.argmax())} is 0 at every position")
        if isinstance(trials := self.options.get("trials"), str):
            values = np.column_stack([values, _numbers(table, trials)])
        family = self.family.flat(values, 1, **self.options)
        if not has_mass:
            return family
        zeros = (responses == 0).sum(0) / (~np.isnan(responses)).sum(0)
        return PointMassEmissions(family, (zeros / (1 + support.is_discrete)).clip(1e-3)[None])

    def _regressed(self, family: Emissions, table: Any) -> Emissions:
        effects: dict[str, dict[str, float]] = {}
        offsets, shared, formulas = dict[str, str](), list[str](), list[Formula]()

        def terms_of(text: str) -> tuple[str, ...]:
            formula = Formula(f"~ {text}", table)
            if formula.terms != formula.columns:  # plain columns need no evaluating
                formulas.append(formula)
            return formula.terms

        for title, text in self._clauses:
            title, pieces = title or next(iter(family.keys.values())), _pieces(text)
            own = effects.setdefault(title, {})
            plain = " + ".join(inner for kind, inner in pieces if not kind and not lag_of(inner))
            own |= dict.fromkeys(terms_of(plain) if plain else (), 0.0)
            for kind, inner in pieces:
                terms = (inner,) if lag_of(inner) else terms_of(inner) if kind else ()
                if kind == "offset":
                    if title in offsets or len(terms) != 1:
                        raise InputError(
                            f"{title!r} may have one offset of one term; add columns with offset(I(a + b))"
                        )
                    offsets[title] = terms[0]
                else:
                    own |= dict.fromkeys(terms, 0.0)
                    shared += [f"{title}:{term}" for term in terms if kind]
        return RegressionEmissions(family, effects, offsets, formulas=formulas, shared=shared)


def _pieces(text: str) -> list[tuple[str, str]]:
    """The summands of a formula, each with "offset" or "shared" if it is wrapped in one, and otherwise ""."""
    pieces, depth = [""], 0
    for letter in text:
        depth += (letter == "(") - (letter == ")")
        pieces[-1:] = [pieces[-1], ""] if letter == "+" and not depth else [pieces[-1] + letter]
    matches = [(re.fullmatch(r"(offset|shared)\((.*)\)", piece), piece) for piece in map(str.strip, pieces)]
    return [(found[1], found[2].strip()) if found else ("", piece) for found, piece in matches]


def flat_columns(choices: Mapping[str, Any], table: Any) -> Emissions:
    """For a data frame, and a family for each of some of its columns."""
    parts = {}
    for name, given in choices.items():
        choice, column = Choice(given), columns_of(table, (name,))[name]
        if choice.family is SymbolEmissions and choice.instance is None:
            parts[name] = _flat_symbols(column, name)
        else:
            parts[name] = choice.flat(_numbers(table, name)[:, None], table, [name])
        if len(choices) > 1 and choice.instance is None and parts[name].n_components > 1:
            raise InputError(f"a mixture cannot be learned from scratch as one of several columns, as {name!r} is")
    if not parts:
        raise InputError("the dict of families is empty")
    size = max(part.n_states for part in parts.values())
    parts = {name: with_states(part, size) for name, part in parts.items()}
    return ProductEmissions(parts) if len(parts) > 1 else parts[name]


def with_states(family: Emissions, n_states: int) -> Emissions:
    """Emissions of one state become those of many, all alike and not tied."""
    if family.n_states not in (1, n_states):
        raise InputError(f"the family has {family.n_states} states, but there are to be {n_states}")
    if family.n_states == n_states:
        return family
    return family.with_parameters(family.taken([0] * n_states).parameters, range(n_states))


def any_numbers(n_features: int) -> Emissions:
    """Emissions that can read any values, before a family has been chosen for them."""
    return GaussianEmissions(np.zeros((1, n_features)), np.ones((1, n_features)))


def suggested(values: Floats) -> str:
    seen = values[~np.isnan(values)]
    if np.all((seen == 0) | (seen == 1)):
        return "bernoulli"
    if np.any((seen < 0) | (seen != np.floor(seen))):
        return "gaussian"
    raise InputError(
        "whole numbers could be symbols, counts or measurements: give the family 'symbols', 'poisson' or 'gaussian'"
    )


def _numbers(table: Any, name: str) -> Floats:
    if (column := columns_of(table, (name,))[name]).dtype.kind not in "biuf":
        raise InvalidSequence(f"column {name!r} holds {column.dtype}, not numbers; for text, use the family 'symbols'")
    return column.to_numpy(np.float64, na_value=np.nan)


def _flat_symbols(column: Any, name: str) -> Emissions:
    if not len(seen := column.dropna()):
        raise InvalidSequence(f"feature {name!r} is missing at every position")
    if isinstance(seen.iloc[0], str):
        alphabet = Alphabet(sorted(set(seen)))
        return SymbolEmissions(np.full((1, len(alphabet)), 1 / len(alphabet)), alphabet, feature_names=[name])
    if not 0 <= (largest := np.asarray(seen, np.float64).max()) < MAX_WHOLE_SYMBOLS:
        raise InputError(f"symbol {largest:g} is out of range: number the symbols from 0 to {MAX_WHOLE_SYMBOLS - 1}")
    return SymbolEmissions(np.full((1, int(largest) + 1), 1 / (int(largest) + 1)), feature_names=[name])
