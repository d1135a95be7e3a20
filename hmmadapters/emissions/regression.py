"""Parameters that depend on covariates, and on the values just before, through their link functions."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.arrays import Floats, Integers
from ..core.errors import InvalidModel, InvalidSequence, UnsupportedModel
from ..core.formulas import Formula
from .arguments import FEW_VALUES, by_state_and_feature
from .base import Emissions, Limits, Parameters
from .composite import Composite, require_elementwise
from .constraints import Mask
from .entries import description_of

MAX_LAG = 1000
_MOSTLY_DISTINCT, _FLOAT_NOISE = 0.9, 1e-12  # a share of the values, and of the largest


def lag_of(term: str) -> int:
    """How far back the term "lag(k)" looks; 0 for any other term."""
    return int(found[1]) if (found := re.fullmatch(r"lag\(([1-9]\d{0,8})\)", term)) else 0


class RegressionEmissions(Composite):
    """link(parameter) = link(its value in `family`) + sum(effect * term) + offset.

    The link is the log for a positive parameter, the logit for a probability, and otherwise the identity.

    Args:
        effects: by parameter and then by term, one number, (states,) or (states, features). A term is a column's
            name, "lag(k)" for the feature's own value k positions back, or a term of one of the `formulas`.
            As a parameter, an effect is called "parameter:term".
        offsets: by parameter, a term whose effect is 1.
        formulas: text such as "~ log(depth) + I(gc**2)", or `Formula`s that have seen the levels of their factors.
        shared, fixed: as for `Emissions`, such as `shared=["mean:dose"]`.
    """

    name = "regression"

    def __init__(
        self,
        family: Emissions,
        effects: Mapping[str, Mapping[str, ArrayLike]] | None = None,
        offsets: Mapping[str, str] | None = None,
        *,
        formulas: Iterable[str | Formula] | str = (),
        shared: Iterable[str] = (),
        fixed: Iterable[str] = (),
    ) -> None:
        require_elementwise(family, "a regression")
        if isinstance(family, RegressionEmissions):
            raise InvalidModel("give all the effects to one regression")
        texts = [formulas] if isinstance(formulas, str) else formulas
        self.formulas = [each if isinstance(each, Formula) else Formula(each) for each in texts]
        self.offsets, self.support = dict(offsets or {}), family.support
        keys = {title: key for key, title in family.keys.items()}
        if unknown := {*(effects or {}), *self.offsets} - keys.keys():
            raise InvalidModel(f"there is no parameter {min(unknown)!r} to regress; the parameters are {list(keys)}")
        own, self._effects = {}, dict[str, tuple[str, str]]()  # for each effect, its parameter's key and its term
        # The family's order of parameters settles that of the covariates, since a JSON object has none.
        for title, by_term in [(title, effects[title]) for title in keys if effects and title in effects]:
            if not isinstance(by_term, Mapping):
                raise InvalidModel(f"the effects on {title!r} go by term, as in {{'dose': 0.5}}")
            for term, values in by_term.items():
                name = f"{title}:{term}"
                own[name] = by_state_and_feature(values, f"the effects {name!r}", family.n_states, family.n_responses)
                self._effects[name] = keys[title], term
        self._offsets = [(key, self.offsets[title]) for title, key in keys.items() if title in self.offsets]
        self._sort_terms(family, [term for _, term in (*self._effects.values(), *self._offsets)])
        constraints = dict.fromkeys(own, "real")
        self._compose({"": family}, own, constraints, family.n_responses, family.response_names, shared, fixed)

    def _sort_terms(self, family: Emissions, terms: list[str]) -> None:
        """Into the columns that a sequence must have, and those that `extended` derives from them."""
        if not all(isinstance(term, str) and term for term in terms):
            raise InvalidModel(f"a term is the name of a column, 'lag(1)' or a term of a formula, not one of {terms}")
        self._lags = sorted({lag_of(term) for term in terms} - {0})
        self.order = max(self._lags, default=0)
        if self.order > MAX_LAG:
            raise InvalidModel(f"a lag of {self.order:,} is beyond the limit of {MAX_LAG:,}")
        self._derived = [term for formula in self.formulas for term in formula.terms]
        plain = [term for term in terms if not lag_of(term) and term not in self._derived]
        read = [column for formula in self.formulas for column in formula.columns]
        self.covariates = tuple(dict.fromkeys([*family.covariates, *plain, *read]))
        self.n_derived = len(self._derived) + len(self._lags) * family.n_responses
        self._words = {  # factors of text, which a sequence holds as codes
            column: levels
            for formula in self.formulas
            for column, levels in formula.levels.items()
            if all(isinstance(level, str) for level in levels)
        }

    @property
    def family(self) -> Emissions:
        """With the parameters that hold where every term is 0."""
        return self.parts[""]

    def column_words(self, name: str) -> Sequence[str] | None:
        return self._words.get(name)

    def encode_column(self, name: str, column: NDArray[Any]) -> NDArray[Any] | None:
        if name not in self._words:
            return None
        codes = {level: float(code) for code, level in enumerate(self._words[name])}
        if unknown := [each for each in set(column) if isinstance(each, str) and each not in codes]:
            raise InvalidSequence(f"{name!r} has the level {min(unknown)!r}, but its levels are {list(codes)!r:.200}")
        return np.array([codes.get(each, np.nan) for each in column])

    def check_values(self, values: NDArray[Any]) -> None:
        self._check_covariates(values)
        self.family.with_feature_names(self.response_names).check_values(values[:, : self.family.n_features])
        for at, name in enumerate(self.covariates, self.n_responses):
            if name in self._words:
                is_wrong = ~np.isin(values, range(len(self._words[name]))) & ~np.isnan(values)
                self.refuse(is_wrong & (np.arange(self.n_features) == at), values, "the code of one of its levels")
        if self.formulas:
            design = self._design(values)
            if (is_wrong := ~np.isfinite(design) & self.is_seen(values)[:, None]).any():
                position, term = np.argwhere(is_wrong)[0].tolist()
                raise InvalidSequence(
                    f"{self._derived[term]} is {design[position, term]} at position {position}", position=position
                )

    def _design(self, values: NDArray[Any]) -> Floats:
        """The terms of the formulas; NaN where a covariate is missing."""
        import pandas as pd

        given = values[:, self.n_responses :]
        is_whole, design = ~np.isnan(given).any(1), np.full((len(values), len(self._derived)), np.nan)
        table = pd.DataFrame(given[is_whole], np.flatnonzero(is_whole), list(self.covariates))
        for name, levels in self._words.items():
            table[name] = np.array(levels, object)[table[name].to_numpy(np.intp)]
        design[is_whole] = np.hstack([formula.design(table) for formula in self.formulas])
        return design

    def extended(self, values: NDArray[Any], bounds: Integers | None = None) -> NDArray[Any]:
        """A value whose lags are not all there is conditioned on, and not scored: it becomes missing."""
        if not self.n_derived or values.shape[1] > self.n_features:
            return values
        responses, derived = np.array(values[:, : self.n_responses], np.float64), []
        if self.formulas:
            derived.append(self._design(values))
        if self._lags:
            bounds = np.array([0, len(values)]) if bounds is None else bounds
            places = (np.arange(len(values)) - np.repeat(bounds[:-1], np.diff(bounds)))[:, None]
            derived += (lags := [np.where(places >= lag, np.roll(responses, lag, 0), np.nan) for lag in self._lags])
            responses[np.isnan(lags).any(0)] = np.nan
        return np.hstack([responses, values[:, self.n_responses :], *derived])

    def _given(self, columns: Floats) -> dict[str, Floats]:
        given = dict(zip((*self.covariates, *self._derived), columns, strict=False))
        first, shape = len(self.covariates) + len(self._derived), (len(self._lags), self.n_responses, columns.shape[1])
        lags = columns[first:].reshape(shape)
        return given | {f"lag({lag})": each for lag, each in zip(self._lags, lags, strict=True)}

    def _links(self, given: Mapping[str, Floats], arguments: dict[str, Any]) -> Parameters:
        """Of the parameters that are regressed, from the family's own arguments."""
        shifts = {key: given[term] for key, term in self._offsets}
        for name, (key, term) in self._effects.items():
            effect = self.parameters[name][..., None] * given[term]
            shifts[key] = shifts[key] + effect if key in shifts else effect
        return {key: self.constraint(key).link(arguments[key]) + shift for key, shift in shifts.items()}

    def arguments(self, covariates: Mapping[str, Floats]) -> dict[str, Any]:
        links = self._links(covariates, arguments := self.family.arguments(covariates))
        return arguments | {key: self.constraint(key).inverse(each) for key, each in links.items()}

    def position_logs(self, values: NDArray[Any]) -> Floats:
        x, given = self._columns(values)
        arguments = self.family.arguments(given)
        return self.family.log_density_of_links(x, self._links(given, arguments), arguments)

    def cdf_bounds(self, x: Floats, /, **parameters: Any) -> tuple[Floats, Floats]:
        return self.family.cdf_bounds(x, **parameters)

    def random(self, rng: np.random.Generator, /, **parameters: Any) -> NDArray[Any]:
        return self.family.random(rng, **parameters)

    def position_scores(self, values: NDArray[Any]) -> Parameters:
        x, given = self._columns(values)
        scores = self.family.scores(x, **self.arguments(given))
        return scores | {name: scores[key] * given[term] for name, (key, term) in self._effects.items()}

    def has_influence(self, key: str) -> Mask:
        return super().has_influence(self._effects[key][0] if key in self._effects else key)

    def limits(self) -> Limits:
        """None for a parameter that is regressed, whose own value may lie far from any that the data meet."""
        regressed = {key for key, _ in (*self._effects.values(), *self._offsets)}
        return {key: each for key, each in super().limits().items() if key not in regressed}

    def without_mass(self, values: NDArray[Any]) -> NDArray[Any]:
        return self.family.without_mass(values)

    def bounded(self, values: NDArray[Any]) -> Self:
        """A trend can hold all the values many steps of rounding apart, so some neighbours are added to them."""
        if not self.is_discrete:
            neighbours = np.full((FEW_VALUES, values.shape[1]), np.nan)
            neighbours[:, : self.n_responses] = np.transpose(list(map(_neighbours, self._measurements(values))))
            values = np.vstack([values, neighbours])
        twin = self._with_parts([self.family.bounded(values)])
        has_lost_limits = twin.limits().keys() != twin.family.limits().keys() and not self.is_discrete
        twin.log_ceiling = self._rounding_ceiling(values) if has_lost_limits else twin.family.log_ceiling
        return twin

    def sample(self, path: Integers, rng: np.random.Generator, covariates: Floats | None = None) -> NDArray[Any]:
        """With lags, a position at a time. The values before the first count as 0."""
        if not self._lags:
            return super().sample(path, rng, covariates)
        values = self._room_for_sample(len(path), covariates)
        given, history = self._columns(self.extended(values))[1], np.zeros((self.order + len(path), self.n_responses))
        shape = (self.n_states, self.n_responses, 1)
        for position, state in enumerate(path.tolist()):
            here = {term: each[..., position : position + 1] for term, each in given.items()}
            here |= {f"lag({lag})": history[self.order + position - lag, :, None] for lag in self._lags}
            arguments = {key: np.broadcast_to(each, shape)[state, :, 0] for key, each in self.arguments(here).items()}
            history[self.order + position] = self.random(rng, **arguments)
        values[:, : self.n_responses] = history[self.order :]
        return values

    def coordinates(self, values: NDArray[Any]) -> Floats:
        """What the terms leave unexplained in the first state, as normal scores, where the family has a CDF."""
        from scipy.special import ndtri

        try:
            below, upto = self.taken([0]).cumulative(self.extended(values))
        except UnsupportedModel:
            return self.family.coordinates(values[:, : self.family.n_features])
        return ndtri(((below[0] + upto[0]) / 2).clip(1e-9, 1 - 1e-9)).T

    def settings(self) -> dict[str, Any]:
        effects: dict[str, list[str]] = {}
        for key, term in self._effects.values():
            effects.setdefault(self.family.keys[key], []).append(term)
        optional = {"offsets": self.offsets, "formulas": [formula.settings() for formula in self.formulas]}
        own = {"family": description_of(self.family), "effects": effects}
        return own | {key: value for key, value in optional.items() if value} | super().settings()

    @classmethod
    def from_settings(cls, parameters: Parameters, ties: Sequence[int], /, **settings: Any) -> Emissions:
        inner = dict(parameters)
        effects = {
            title: {term: inner.pop(f"{title}:{term}") for term in terms}
            for title, terms in settings.pop("effects", {}).items()
        }
        formulas = [Formula.from_settings(each) for each in settings.pop("formulas", [])]
        return cls(cls.part_from(settings.pop("family"), inner, ties), effects, formulas=formulas, **settings)

    def describe(self) -> str:
        terms = dict.fromkeys(term for _, term in (*self._effects.values(), *self._offsets))
        return self.family.describe() + f", regressed on {', '.join(terms)}" * bool(terms)


def _neighbours(seen: Floats) -> Floats:
    """The least value and the next few, by the least difference between gaps. NaN if repeats show the rounding."""
    gaps = np.diff(np.unique(seen))
    steps = np.diff(np.sort(gaps), prepend=0.0)
    steps = steps[steps > _FLOAT_NOISE * np.abs(seen).max()]
    step = steps.min() if len(steps) and len(gaps) > _MOSTLY_DISTINCT * len(seen) else np.nan
    return seen.min() + step * np.arange(FEW_VALUES)
