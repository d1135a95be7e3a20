"""Baum-Welch on partial labels gives a plain HMM. Gradient ascent on log P(labels | protein) then adds the network."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ...api.inference import log_likelihood
from ...api.training import baum_welch
from ...core.alphabets import PROTEIN
from ...core.arrays import Floats, bounds_of, log
from ...core.errors import InputError, located
from ...emissions.symbols import SymbolEmissions
from ...formats.files import FilePath, display_name
from ...formats.three_line import read_three_line, standardised
from ...spec.labels import constrain
from ...spec.model import ModelSpec
from ...spec.sequences import Batch
from ...training.discriminative import label_gradients
from . import grammar
from .examples import Example, example
from .features import N_FEATURES, features
from .model import MembraneModel, Network
from .settings import Training

_BATCH, _EM_STEPS = 12, 8
_CHAIN_RATE = 3  # times the network's
_DOMAIN_PACE = 0.01


def train(
    proteins: FilePath | Iterable[tuple[str, str, str]],
    settings: Training | None = None,
    *,
    on_skip: Callable[[str], None] | None = None,
) -> MembraneModel:
    """Learn from a 3-line file, or from (name, sequence, labels) triples.

    A protein whose labels no path can follow is left out, and `on_skip` gets its name.
    """
    settings = settings or Training()
    if isinstance(proteins, str | os.PathLike):
        triples = read_three_line(proteins)
        with located(display_name(proteins)):
            return train(triples, settings, on_skip=on_skip)
    checked = [standardised(*protein) for protein in proteins]
    drawn, examples = grammar.untrained(), []
    for protein in checked:
        each = example(protein, settings.slack)
        fits = protein.labels.rfind("S") < grammar.MAX_SIGNAL
        if fits and log_likelihood(drawn, _text(each), labels=each.labels) > -np.inf:
            examples.append(each)
        elif on_skip:
            on_skip(protein.name)
    if not any(label == grammar.HELIX for each in examples for label, _, _ in each.labels):
        raise InputError("no protein has a membrane helix (H) of 11 to 30 residues between the inside and the outside")
    plain, rng = _plain_model(drawn, examples), np.random.default_rng(settings.seed)
    return _averaged([_ascend(plain, examples, settings, rng) for _ in range(settings.networks)])


def _text(each: Example) -> Any:
    """Codes, with ambiguous ones masked, which is how the verbs take them."""
    return np.ma.masked_greater_equal(each.codes, len(PROTEIN))


def _plain_model(drawn: ModelSpec, examples: Sequence[Example]) -> MembraneModel:
    chosen = [each for index, each in enumerate(examples) if not each.is_plain or index % 8 == 0]
    labels = [each.labels for each in chosen]
    spec = baum_welch(drawn, list(map(_text, chosen)), labels=labels, max_iter=_EM_STEPS, pseudocount=1).model
    assert isinstance(spec.emissions, SymbolEmissions)
    firsts, groups = np.unique(spec.emissions.ties, return_inverse=True)
    logs = log(spec.emissions.probabilities[firsts]).T
    logs -= logs[:, [groups[spec.state_names.index(grammar.DOMAINS[0])]]]
    network = _network([logs, np.zeros((N_FEATURES, 0)), [], np.zeros((0, len(firsts)))])
    return MembraneModel(spec.replace(emissions=None, part_of=None), groups, network)


def _network(arrays: Iterable[Any]) -> Network:
    return Network(*(np.asarray(array, np.float32) for array in arrays))


def _chain_logs(spec: ModelSpec) -> list[Floats]:
    assert spec.ends is not None
    return [log(spec.start), log(spec.edges.probabilities), log(spec.ends)]


def _with(model: MembraneModel, parameters: Sequence[Floats]) -> MembraneModel:
    """`parameters` are the chain's logs, and then the network's arrays."""
    start, edges, ends = map(np.exp, parameters[:3])
    spec = model.spec.replace(start=start, transitions=model.spec.edges._replace(probabilities=edges), ends=ends)
    return MembraneModel(spec, model.groups, _network(parameters[3:]))


def _averaged(models: Sequence[MembraneModel]) -> MembraneModel:
    """The mean of the networks' scores is that of one network with all their units."""
    chain = [np.mean(logs, 0) for logs in zip(*(_chain_logs(model.spec) for model in models), strict=True)]
    residues, inputs, biases, outputs = zip(*(model.network for model in models), strict=True)
    network = [np.mean(residues, 0), np.hstack(inputs), np.hstack(biases), np.vstack(outputs) / len(models)]
    return _with(models[0], chain + network)


def _ascend(
    plain: MembraneModel, examples: Sequence[Example], settings: Training, rng: np.random.Generator
) -> MembraneModel:
    """Adam with decoupled weight decay (Loshchilov and Hutter 2019), at a rate that falls to 0."""
    inputs = rng.normal(0, N_FEATURES**-0.5, (N_FEATURES, settings.units))
    outputs = np.zeros((settings.units, plain.network.residues.shape[1]))
    parameters: list[Any] = _chain_logs(plain.spec)
    parameters += [plain.network.residues.copy(), inputs, np.zeros(settings.units), outputs]
    edge_paces, group_paces = _paces(plain)
    parameters[1][edge_paces < 1] = 0  # at first a domain's length and composition say nothing
    parameters[3][:, group_paces < 1] = 0
    paces: list[Any] = [_CHAIN_RATE, _CHAIN_RATE * edge_paces, _CHAIN_RATE, group_paces, 1, 1, group_paces]
    means, squares = ([np.zeros_like(each) for each in parameters] for _ in range(2))
    shares = np.array([settings.soluble_share if each.is_plain else 1 for each in examples])
    passes = [rng.permutation(np.flatnonzero(rng.random(len(shares)) < shares)) for _ in range(settings.epochs)]
    batches = [order[first : first + _BATCH] for order in passes for first in range(0, len(order), _BATCH)]
    for step, chosen in enumerate(batches, 1):
        batch = [examples[index] for index in chosen]
        slopes = _slopes(_with(plain, parameters), batch, settings.dropout, rng)
        rate = settings.learning_rate * min(step / 20, 1) * (1 - (step - 1) / len(batches))
        for values, slope, mean, square, pace in zip(parameters, slopes, means, squares, paces, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope**2 - square)
            direction = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-3)
            values += rate * pace * direction
        for weights in (inputs, outputs):
            weights *= 1 - rate * settings.weight_decay
    return _with(plain, parameters)


def _paces(model: MembraneModel) -> tuple[Floats, Floats]:
    """For edges and for groups. A domain repeats its loop and its score for hundreds of residues, so they go slowly."""
    is_domain, (sources, targets, _) = np.isin(model.spec.state_names, grammar.DOMAINS), model.spec.edges
    groups = np.where(np.bincount(model.groups, is_domain) > 0, _DOMAIN_PACE, 1)
    return np.where(is_domain[sources] & (sources == targets), _DOMAIN_PACE, 1), groups


def _slopes(model: MembraneModel, batch: Sequence[Example], dropout: float, rng: np.random.Generator) -> list[Any]:
    """Of log P(labels | protein), in the order of the parameters."""
    codes, network = [each.codes for each in batch], model.network
    rows, lengths = features(codes), list(map(len, codes))
    # A protein loses the same units all along, since the chain would average out noise that varied by residue.
    kept = ((rng.random((len(batch), len(network.biases))) >= dropout) / (1 - dropout)).astype(np.float32)
    kept = kept.repeat(lengths, 0)
    units = network.units(rows) * kept
    logs = Batch(model.by_state(network.scores(rows, units), codes), bounds_of(lengths))
    slopes, _ = label_gradients(model.spec, constrain(logs, model.spec, [each.labels for each in batch]))
    by_group = slopes.emissions.astype(np.float32) @ np.eye(network.outputs.shape[1], dtype=np.float32)[model.groups]
    by_group[np.abs(by_group) < 1e-12] = 0  # subnormal products would slow what follows many times over
    by_unit = (by_group @ network.outputs.T) * kept * (units > 0)
    residues = rows[:, : len(network.residues)].T @ by_group
    return [slopes.start, slopes.edges, slopes.ends, residues, rows.T @ by_unit, by_unit.sum(0), units.T @ by_group]
