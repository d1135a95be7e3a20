"""The log densities of the further families, one value at a time, as the textbooks give them.

A family is described as in a model file: a "name" and its settings. A state's parameters are numbers by name.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from hmmreference import formulas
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


def _weibull(x: float, scale: float, concentration: float) -> float:
    return math.log(concentration / scale) + _log_power(x / scale, concentration - 1) - (x / scale) ** concentration


def _continuous_bernoulli(x: float, probs: float) -> float:
    constant = 2.0 if probs == 0.5 else 2 * math.atanh(1 - 2 * probs) / (1 - 2 * probs)
    return math.log(constant) + _log_power(probs, x) + _log_power(1 - probs, 1 - x)


def _relaxed_bernoulli(x: float, probs: float, temperature: float) -> float:
    """The logit of x is logistic."""
    z = math.log(probs / (1 - probs)) - temperature * math.log(x / (1 - x))
    return math.log(temperature / (x * (1 - x))) + z - 2 * float(np.logaddexp(0, z))


def _beta_of_shapes(x: float, a: float, b: float) -> float:
    return beta(x, a / (a + b), a + b)


def _gamma_of_shape(x: float, concentration: float, rate: float) -> float:
    return gamma(x, concentration / rate, math.sqrt(concentration) / rate)


def _fisher(x: float, df1: float, df2: float) -> float:
    return _beta_of_shapes(df1 * x / (df1 * x + df2), df1 / 2, df2 / 2) + math.log(df1 * df2 / (df1 * x + df2) ** 2)


def _kumaraswamy(x: float, concentration1: float, concentration0: float) -> float:
    a, b = concentration1, concentration0
    return math.log(a * b) + _log_power(x, a - 1) + _log_power(1 - x**a, b - 1)


def _dirichlet(x: Sequence[float], concentration: Sequence[float]) -> float:
    terms = (_log_power(each, a - 1) - math.lgamma(a) for each, a in zip(x, concentration, strict=True))
    return math.lgamma(sum(concentration)) + sum(terms)


def _multinomial(x: Sequence[float], probs: Sequence[float]) -> float:
    terms = (_log_power(p, count) - math.lgamma(count + 1) for count, p in zip(x, probs, strict=True))
    return math.lgamma(sum(x) + 1) + sum(terms)


# The classes of torch.distributions, with its names for their parameters.
TORCH_VECTORS: dict[str, Callable[..., float]] = {
    "Dirichlet": _dirichlet,
    "Multinomial": _multinomial,
    "OneHotCategorical": _multinomial,
}
TORCH: dict[str, Callable[..., float]] = {
    "Bernoulli": lambda x, probs: bernoulli(x, probs),
    "Beta": lambda x, concentration1, concentration0: _beta_of_shapes(x, concentration1, concentration0),
    "Binomial": lambda x, total_count, probs: binomial(x, probs, total_count) if x <= total_count else -math.inf,
    "Cauchy": lambda x, loc, scale: student_t(x, loc, scale, 1),
    "Chi2": lambda x, df: _gamma_of_shape(x, df / 2, 0.5),
    "ContinuousBernoulli": _continuous_bernoulli,
    "Exponential": exponential,
    "FisherSnedecor": _fisher,
    "Gamma": _gamma_of_shape,
    "Geometric": lambda x, probs: _log_power(1 - probs, x) + _log(probs),
    "Gumbel": lambda x, loc, scale: (loc - x) / scale - math.exp(min((loc - x) / scale, 700)) - math.log(scale),
    "HalfCauchy": lambda x, scale: math.log(2) + student_t(x, 0, scale, 1),
    "HalfNormal": lambda x, scale: math.log(2) + gaussian(x, 0, scale**2),
    "InverseGamma": lambda x, concentration, rate: _gamma_of_shape(1 / x, concentration, rate) - 2 * math.log(x),
    "Kumaraswamy": _kumaraswamy,
    "Laplace": lambda x, loc, scale: -abs(x - loc) / scale - math.log(2 * scale),
    "LogNormal": lambda x, loc, scale: log_normal(x, loc, scale),
    "NegativeBinomial": lambda x, total_count, probs: (
        _log_choose(total_count + x - 1, x) + _log_power(probs, x) + _log_power(1 - probs, total_count)
    ),
    "Normal": lambda x, loc, scale: gaussian(x, loc, scale**2),
    "Pareto": lambda x, scale, alpha: math.log(alpha / x) + alpha * math.log(scale / x) if x >= scale else -math.inf,
    "Poisson": poisson,
    "RelaxedBernoulli": _relaxed_bernoulli,
    "StudentT": lambda x, df, loc, scale: student_t(x, loc, scale, df),
    "Uniform": lambda x, low, high: -math.log(high - low) if low <= x <= high else -math.inf,
    "VonMises": lambda x, loc, concentration: von_mises(x, loc, concentration),
    "Weibull": _weibull,
}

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
    if family["name"] == "torch":
        chances = {"probs": 1 / (1 + math.exp(-state["logits"]))} if "logits" in state else {}
        return TORCH[family["distribution"]](x, **{key: state[key] for key in state if key != "logits"}, **chances)
    trials = {"trials": terms.get(family["trials"], family["trials"])} if "trials" in family else {}
    return LOG_DENSITIES[family["name"]](x, **state, **trials)


def is_known(family: Mapping[str, Any]) -> bool:
    """Whether there is a twin here of all that a description holds. One of torch's has none inside a wrapper."""
    if family["name"] == "torch":
        return family["distribution"] in TORCH | TORCH_VECTORS
    if "family" in family and family["family"].get("family", family["family"])["name"] == "torch":
        return False
    parts = [*family.get("columns", {}).values(), *([family["family"]] if "family" in family else [])]
    is_plain = all(map(formulas.is_known, family.get("formulas", []))) and not isinstance(family.get("alphabet"), str)
    return is_plain and (all(map(is_known, parts)) if parts else family["name"] in LOG_DENSITIES)


def log_emissions(
    family: Mapping[str, Any], states: Sequence[Mapping[str, Any]], columns: Mapping[Any, Floats], n_responses: int
) -> Floats:
    """(T, K) for one sequence. The first `columns` are emitted, with NaN for what is missing; the rest are covariates.

    `states` are as in a model file: each parameter has a value for each feature.
    """
    names, length = list(columns), len(next(iter(columns.values())))
    logs = np.zeros((length, len(states)))
    if joint := TORCH_VECTORS.get(family.get("distribution", "")):
        for row, x in enumerate(zip(*columns.values(), strict=True)):
            logs[row] = 0.0 if math.isnan(x[0]) else [joint(x, **state) for state in states]
        return logs
    for feature, name in enumerate(names[:n_responses]):
        own, values = family["columns"][name] if family["name"] == "product" else family, columns[name]
        lags = [term for terms in own.get("effects", {}).values() for term in terms if term.startswith("lag(")]
        lags += [term for term in own.get("offsets", {}).values() if term.startswith("lag(")]
        for index, state in enumerate(states):
            parameters = _of_feature(family, state, name, feature)
            for t in np.flatnonzero(~np.isnan(values)):
                terms = {column: float(columns[column][t]) for column in names}
                for formula in own.get("formulas", []):
                    terms = formulas.terms(formula, terms | _words(formula, terms)) | terms
                terms |= {lag: values[t - int(lag[4:-1])] if t >= int(lag[4:-1]) else math.nan for lag in lags}
                logs[t, index] += log_density(own, parameters, float(values[t]), terms)
    return logs


def _words(formula: Mapping[str, Any], row: Mapping[str, float]) -> dict[str, Any]:
    """A sequence holds a factor of text as the codes of its levels."""
    levels = formula.get("levels", {})
    return {name: each[int(row[name])] for name, each in levels.items() if all(isinstance(word, str) for word in each)}


def _of_feature(family: Mapping[str, Any], state: Mapping[str, Any], name: Any, feature: int) -> dict[str, Any]:
    if family["name"] != "product":
        return {key: values[feature] for key, values in state.items()}
    longer = tuple(f"{other}." for other in family["columns"] if other.startswith(f"{name}."))
    own = {key: values for key, values in state.items() if key.startswith(f"{name}.") and not key.startswith(longer)}
    is_symbols = family["columns"][name]["name"] == "symbols"
    return {key.removeprefix(f"{name}."): values if is_symbols else values[0] for key, values in own.items()}
