"""The JSON that pomegranate 0.14's `HiddenMarkovModel.to_json` wrote, which pomegranate 1 cannot read."""

import warnings
from typing import Any

import msgspec
import numpy as np

from ...core.alphabets import BUILT_IN, Alphabet
from ...core.errors import InvalidModel, UnsupportedModel, located
from ...core.probabilities import SUM_TOLERANCE
from ...emissions.symbols import SymbolEmissions, check_table_size
from ...graph.builder import ModelBuilder
from ...graph.structure import BEGIN, END
from ...spec.model import ModelSpec

_DISCRETE = "DiscreteDistribution"
_MOST_ROUNDING = 0.05  # a table whose sum is further from 1 is a mistake


class _Distribution(msgspec.Struct):
    kind: str = msgspec.field(name="class")
    name: str | None = None
    parameters: list[Any] = []
    dtype: str = "str"
    frozen: bool = False
    distributions: list["_Distribution"] = []  # of a mixture
    weights: list[float] = []


class _State(msgspec.Struct):
    name: str
    distribution: _Distribution | None
    weight: float = 1.0


class _Model(msgspec.Struct):
    states: list[_State]
    start_index: int
    end_index: int
    edges: list[tuple[int, int, float, Any, int | str | None]]  # source, target, probability, pseudocount, tie
    ties: list[tuple[int, int]] = msgspec.field(name="distribution ties", default=[])


def is_from_pomegranate(document: Any) -> bool:
    return isinstance(document, dict) and document.get("class") == "HiddenMarkovModel"


def from_pomegranate(document: Any) -> ModelSpec:
    model = msgspec.convert(document, _Model)
    indices = {model.start_index, model.end_index, *(at for each in model.edges + model.ties for at in each[:2])}
    if unknown := indices.difference(range(len(model.states))):
        raise InvalidModel(f"there is no state number {min(unknown)}")
    spec = _built(model, with_ties=False)
    if any(edge[-1] is not None for edge in model.edges):
        try:
            spec = _built(model, with_ties=True)
        except InvalidModel as error:  # there a group pooled its counts, but did not have to share a probability
            warnings.warn(f"the groups of edges will not be tied in training: {error}", stacklevel=4)
    is_frozen = all(state.distribution.frozen for state in model.states if state.distribution)
    return spec.replace(frozen=["emissions"] if is_frozen else [])


def _built(model: _Model, with_ties: bool) -> ModelSpec:
    distributions = [state.distribution for state in model.states if state.distribution]
    names, symbols = _names(model), _symbols(distributions)
    n_components = max((len(each.distributions) for each in distributions), default=0)
    builder, totals = ModelBuilder(symbols if isinstance(symbols, Alphabet) else None), dict[str, float]()
    like = {later: names[first] for first, later in sorted(model.ties, reverse=True) if first < later}
    for index, (name, state) in enumerate(zip(names, model.states, strict=True)):
        if state.distribution is None:
            if name not in (BEGIN, END):
                builder.silent(name)
        elif state.weight != 1:
            raise UnsupportedModel(f"{name!r} has a weight of {state.weight}, so its emissions are not probabilities")
        elif index in like:
            builder.state(name, like=like[index])
            totals[name] = totals.get(like[index], 1.0)
        else:
            with located(f"the distribution of {name!r}"):
                emit = _emissions(_padded(state.distribution, n_components), symbols)
            if isinstance(emit, list) and SUM_TOLERANCE < abs((total := sum(emit)) - 1) <= _MOST_ROUNDING:
                emit, totals[name] = [each / total for each in emit], total
            builder.state(name, emit)
    for source, target, probability, _, tie in model.edges:
        builder.edge(names[source], names[target], probability, tie=tie if with_ties else None)
    return _with_totals(builder.spec(), totals, model)


def _with_totals(spec: ModelSpec, totals: dict[str, float], model: _Model) -> ModelSpec:
    """Give tables back the sums that they had: pomegranate scored three times 0.33 as it stood."""
    if set(totals.values()) <= {1.0} or not isinstance(family := spec.emissions, SymbolEmissions):
        return spec
    if _needs_its_graph(model):
        worst = max(totals, key=lambda name: abs(totals[name] - 1))
        raise UnsupportedModel(
            f"the emissions of {worst!r} sum to {totals[worst]:.8g}; with tied edges, or several silent routes "
            "between two states, they must sum to 1"
        )
    scale = np.array([totals.get(name, 1.0) for name in spec.part_of])
    return spec.replace(
        emissions=family.with_parameters({"probabilities": family.probabilities * scale[:, None]}), drawing=None
    )


def _needs_its_graph(model: _Model) -> bool:
    """Whether a plain matrix of transitions would lose a tie, or merge two routes that Viterbi tells apart."""
    edges = np.zeros((len(model.states),) * 2)
    for source, target, probability, *_ in model.edges:
        edges[source, target] = probability > 0
    is_silent = np.array([state.distribution is None for state in model.states])
    n_routes = edges @ np.linalg.inv(np.eye(len(edges)) - is_silent[:, None] * edges)
    is_kept = ~is_silent
    is_kept[[model.start_index, model.end_index]] = True
    return any(edge[-1] is not None for edge in model.edges) or n_routes[np.ix_(is_kept, is_kept)].max() > 1.5


def _padded(distribution: _Distribution, n_components: int) -> _Distribution:
    """Our mixtures all have as many components, so a smaller one gains copies of its first, with no weight."""
    if not (parts := distribution.distributions):
        return distribution
    missing = n_components - len(parts)
    weights = distribution.weights + [0.0] * missing
    return msgspec.structs.replace(distribution, distributions=parts + parts[:1] * missing, weights=weights)


def _names(model: _Model) -> list[str]:
    """Names could repeat there, so one that is taken gains its state's number."""
    names, taken = [], {"", BEGIN, END}
    for index, state in enumerate(model.states):
        names.append(f"{state.name} ({index})" if state.name in taken else state.name)
        taken.add(names[-1])
    names[model.start_index], names[model.end_index] = BEGIN, END
    return names


def _symbols(distributions: list[_Distribution]) -> Alphabet | list[str]:
    """An alphabet, or the integers from 0 as they are spelt in the file."""
    discrete = [each for each in distributions if each.name == _DISCRETE]
    keys = sorted({key for each in discrete for key in _table(each)})
    if all(each.dtype.startswith(("int", "numpy.int")) for each in discrete) and all(map(str.isdecimal, keys)):
        check_table_size(len(discrete), n_symbols := max(map(int, keys), default=0) + 1, 0, None)
        return list(map(str, range(n_symbols)))
    return next((each for each in BUILT_IN.values() if list(each.symbols) == keys), None) or Alphabet(keys)


def _table(distribution: _Distribution) -> dict[str, float]:
    return msgspec.convert(distribution.parameters, tuple[dict[str, float]])[0]


def _emissions(distribution: _Distribution, symbols: Alphabet | list[str]) -> Any:
    if distribution.name == _DISCRETE:
        table = _table(distribution)
        return [table.get(symbol, 0.0) for symbol in (symbols.symbols if isinstance(symbols, Alphabet) else symbols)]
    if distribution.kind == "GeneralMixtureModel":
        normals = _stacked([_emissions(each, symbols) for each in distribution.distributions], "mean")
        return {"weights": distribution.weights, **{key + "s": values for key, values in normals.items()}}
    if distribution.name == "IndependentComponentsDistribution":
        parts, weights = msgspec.convert(distribution.parameters, tuple[list[_Distribution], list[float]])
        if set(weights) != {1}:
            raise UnsupportedModel("weighted components are not supported")
        return _stacked([_emissions(each, symbols) for each in parts], "mean", "rate", "probability")
    if distribution.name == "MultivariateGaussianDistribution":
        mean, covariance = msgspec.convert(distribution.parameters, tuple[list[float], list[list[float]]])
        return {"mean": mean, "covariance": covariance}
    return _univariate(distribution)


def _univariate(distribution: _Distribution) -> Any:
    match distribution.name, distribution.parameters:
        case "NormalDistribution", [float() | int() as mean, float() | int() as deviation]:
            return {"mean": mean, "variance": deviation * deviation}
        case "PoissonDistribution", [rate]:
            return {"rate": rate}
        case "BernoulliDistribution", [probability]:
            return {"probability": probability}
        case "ExponentialDistribution", [float() | int() as rate] if rate > 0:
            return _host("Exponential", 1 / rate)
        case "GammaDistribution", [float() | int() as shape, float() | int() as rate] if shape > 0 and rate > 0:
            return _host("Gamma", shape, rate)
        case "UniformDistribution", [float() | int() as low, float() | int() as high] if low < high:
            return _host("Uniform", low, high)
    raise UnsupportedModel(f"a {distribution.name or distribution.kind} with these parameters is not supported")


def _host(name: str, *parameters: float) -> Any:
    from pomegranate import distributions

    return getattr(distributions, name)(*np.array(parameters, np.float64)[:, None])


def _stacked(parts: list[Any], *families: str) -> dict[str, list[Any]]:
    """Parameters by name, from parts that are all of one of the families, each known by its first parameter."""
    kinds = {tuple(part) if isinstance(part, dict) else (None,) for part in parts}
    if len(kinds) != 1 or next(iter(kinds))[0] not in families:
        raise UnsupportedModel("this combination of distributions is not supported")
    return {key: [part[key] for part in parts] for key in parts[0]}
