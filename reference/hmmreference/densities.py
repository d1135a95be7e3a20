"""The log densities of the further families, one value at a time, as the textbooks give them.

A family is described as in a model file: a "name" and its settings. A state's parameters are numbers by name.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from hmmreference.logspace import Floats


def _log(x: float) -> float:
    return math.log(x) if x > 0 else -math.inf


def _log_power(base: float, exponent: float) -> float:
    return exponent * _log(base) if exponent else 0.0


def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


def _log_choose(n: float, k: float) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _log_rising(a: float, n: float) -> float:
    """log(a (a + 1) ... (a + n - 1)). The product is exact where a is huge, and the gamma function quick where n is."""
    return math.fsum(math.log(a + j) for j in range(int(n))) if a > 100 * n else math.lgamma(a + n) - math.lgamma(a)


def gaussian(x: float, mean: float, variance: float) -> float:
    return -((x - mean) ** 2) / (2 * variance) - math.log(2 * math.pi * variance) / 2


def poisson(x: float, rate: float) -> float:
    return _log_power(rate, x) - rate - math.lgamma(x + 1)


def bernoulli(x: float, probability: float) -> float:
    return _log(probability if x else 1 - probability)


def symbols(x: float, probabilities: Sequence[float]) -> float:
    return _log(probabilities[int(x)])


def negative_binomial(x: float, mean: float, size: float) -> float:
    return (
        _log_rising(size, x) - math.lgamma(x + 1) - size * math.log1p(mean / size) + x * math.log(mean / (size + mean))
    )


def binomial(x: float, probability: float, trials: float) -> float:
    return _log_choose(trials, x) + _log_power(probability, x) + _log_power(1 - probability, trials - x)


def beta_binomial(x: float, probability: float, concentration: float, trials: float) -> float:
    a, b = probability * concentration, (1 - probability) * concentration
    return _log_choose(trials, x) + _log_rising(a, x) + _log_rising(b, trials - x) - _log_rising(a + b, trials)


def exponential(x: float, rate: float) -> float:
    return math.log(rate) - rate * x


def gamma(x: float, mean: float, sd: float) -> float:
    shape, scale = (mean / sd) ** 2, sd**2 / mean
    return (shape - 1) * math.log(x) - x / scale - shape * math.log(scale) - math.lgamma(shape)


def log_normal(x: float, meanlog: float, sdlog: float) -> float:
    return gaussian(math.log(x), meanlog, sdlog**2) - math.log(x)


def beta(x: float, mean: float, concentration: float) -> float:
    a, b = mean * concentration, (1 - mean) * concentration
    return (a - 1) * math.log(x) + (b - 1) * math.log1p(-x) - _log_beta(a, b)


def student_t(x: float, location: float, scale: float, df: float) -> float:
    if df < 1e4:
        peak = -_log_beta(0.5, df / 2) - math.log(df) / 2
    else:  # the first terms of its expansion in 1 / df, where the log gammas would cancel
        peak = -math.log(2 * math.pi) / 2 - 1 / (4 * df) + 1 / (24 * df**3)
    return peak - math.log(scale) - (df + 1) / 2 * math.log1p(((x - location) / scale) ** 2 / df)


def von_mises(x: float, mean: float, concentration: float) -> float:
    """Normalised by summing round the circle, which converges exponentially for a smooth periodic function."""
    count = 64 + int(16 * math.sqrt(concentration))
    heights = np.exp(concentration * (np.cos(2 * math.pi * np.arange(count) / count) - 1))
    return concentration * (math.cos(x - mean) - 1) - math.log(2 * math.pi * heights.mean())


DISCRETE = (poisson, bernoulli, symbols, negative_binomial, binomial, beta_binomial)
CONTINUOUS = (gaussian, exponential, gamma, log_normal, beta, student_t, von_mises)
LOG_DENSITIES: dict[str, Callable[..., float]] = {each.__name__: each for each in (*DISCRETE, *CONTINUOUS)}

_IDENTITY_LINKS = {("gaussian", "mean"), ("von_mises", "mean"), ("log_normal", "meanlog"), ("student_t", "location")}


def _shifted(family: Mapping[str, Any], parameter: str, value: float, shift: float) -> float:
    """The parameter whose link is `shift` more."""
    name = family.get("family", family)["name"]
    if (name, parameter) in _IDENTITY_LINKS:
        return value + shift
    if parameter in ("probability", "mass") or (name, parameter) == ("beta", "mean"):
        return value * math.exp(shift) / (1 - value + value * math.exp(shift))
    return value * math.exp(shift)


def log_density(family: Mapping[str, Any], state: Mapping[str, Any], x: float, terms: Mapping[str, float]) -> float:
    """Of one value. `terms` holds the covariates of its position, and its own earlier values as "lag(k)"."""
    if family["name"] == "point_mass":
        inner, rest = family["family"], {key: value for key, value in state.items() if key != "mass"}
        if x != family["at"]:
            return _log(1 - state["mass"]) + log_density(inner, rest, x, terms)
        is_count = LOG_DENSITIES[inner["name"]] in DISCRETE and x >= 0 and x == int(x)
        is_count = is_count and x <= terms.get(inner.get("trials"), inner.get("trials", math.inf))
        is_count = is_count and (inner["name"] != "bernoulli" or x <= 1)
        from_inner = _log(1 - state["mass"]) + log_density(inner, rest, x, terms) if is_count else -math.inf
        return float(np.logaddexp(_log(state["mass"]), from_inner))
    if family["name"] == "regression":
        rest, shifts = dict(state), {key: terms[term] for key, term in family.get("offsets", {}).items()}
        for key, names in family["effects"].items():
            shifts[key] = shifts.get(key, 0.0) + sum(rest.pop(f"{key}:{term}") * terms[term] for term in names)
        if any(map(math.isnan, shifts.values())):  # a value without its lags is conditioned on
            return 0.0
        rest |= {key: _shifted(family["family"], key, rest[key], shift) for key, shift in shifts.items()}
        return log_density(family["family"], rest, x, terms)
    trials = {"trials": terms.get(family["trials"], family["trials"])} if "trials" in family else {}
    return LOG_DENSITIES[family["name"]](x, **state, **trials)


def is_known(family: Mapping[str, Any]) -> bool:
    """Whether there is a twin here of all that a description holds. The terms of formulas have none."""
    parts = [*family.get("columns", {}).values(), *([family["family"]] if "family" in family else [])]
    is_plain = "formulas" not in family and not isinstance(family.get("alphabet"), str)
    return is_plain and (all(map(is_known, parts)) if parts else family["name"] in LOG_DENSITIES)


def log_emissions(
    family: Mapping[str, Any], states: Sequence[Mapping[str, Any]], columns: Mapping[Any, Floats], n_responses: int
) -> Floats:
    """(T, K) for one sequence. The first `columns` are emitted, with NaN for what is missing; the rest are covariates.

    `states` are as in a model file: each parameter has a value for each feature.
    """
    names, length = list(columns), len(next(iter(columns.values())))
    logs = np.zeros((length, len(states)))
    for feature, name in enumerate(names[:n_responses]):
        own, values = family["columns"][name] if family["name"] == "product" else family, columns[name]
        lags = [term for terms in own.get("effects", {}).values() for term in terms if term.startswith("lag(")]
        lags += [term for term in own.get("offsets", {}).values() if term.startswith("lag(")]
        for index, state in enumerate(states):
            parameters = _of_feature(family, state, name, feature)
            for t in np.flatnonzero(~np.isnan(values)):
                terms = {column: float(columns[column][t]) for column in names}
                terms |= {lag: values[t - int(lag[4:-1])] if t >= int(lag[4:-1]) else math.nan for lag in lags}
                logs[t, index] += log_density(own, parameters, float(values[t]), terms)
    return logs


def _of_feature(family: Mapping[str, Any], state: Mapping[str, Any], name: Any, feature: int) -> dict[str, Any]:
    if family["name"] != "product":
        return {key: values[feature] for key, values in state.items()}
    longer = tuple(f"{other}." for other in family["columns"] if other.startswith(f"{name}."))
    own = {key: values for key, values in state.items() if key.startswith(f"{name}.") and not key.startswith(longer)}
    is_symbols = family["columns"][name]["name"] == "symbols"
    return {key.removeprefix(f"{name}."): values if is_symbols else values[0] for key, values in own.items()}
