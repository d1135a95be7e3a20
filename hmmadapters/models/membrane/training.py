"""Baum-Welch on partial labels gives a plain HMM. Gradient ascent on log P(labels | protein) then adds the network."""

import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...api.inference import log_likelihood
from ...api.training import baum_welch
from ...core.alphabets import PROTEIN
from ...core.arrays import log
from ...core.errors import InputError, located
from ...core.progress import Progress, reporting
from ...emissions.symbols import SymbolEmissions
from ...engine.parallel import map_in_order
from ...formats.files import FilePath, display_name
from ...formats.three_line import LabelledProtein, read_three_line, standardised
from ..streaming import reported
from . import grammar
from .model import N_FEATURES, MembraneModel, Network
from .proteins import Example, example
from .settings import Training

_EM_STEPS = 8


def train(
    proteins: FilePath | Iterable[tuple[str, str, str]],
    settings: Training | None = None,
    *,
    on_skip: Callable[[str], None] | None = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: Progress = False,
) -> MembraneModel:
    """Learn from a 3-line file, or from (name, sequence, labels) triples.

    Args:
        on_skip: gets the name of each protein that is left out, because no path can follow its labels. Without it
            there is a warning.
        seed: in place of that of the settings.
        threads: each network takes one.
    """
    settings = settings or Training()
    settings = settings if seed is None else replace(settings, seed=seed)
    if isinstance(proteins, str | os.PathLike):
        triples = read_three_line(proteins)
        with located(display_name(proteins)):
            examples = _examples(triples, settings.slack, on_skip or _warn_of_skip)
    else:
        examples = _examples([standardised(*each) for each in proteins], settings.slack, on_skip or _warn_of_skip)
    from .network_training import fit_network, one_torch_thread  # torch is slow to import

    with reporting(progress) as report, one_torch_thread():
        report("Training", 0, settings.networks)
        fit = partial(fit_network, _plain_model(examples, threads), examples, settings)
        models = list(
            reported(map_in_order(fit, range(settings.networks), threads), report, "Training", settings.networks)
        )
    return _averaged(models)


def _warn_of_skip(name: str) -> None:
    warnings.warn(f"left out {name!r}: no path of the model can follow its labels", stacklevel=4)


def _examples(proteins: Iterable[LabelledProtein], slack: int, on_skip: Callable[[str], None]) -> list[Example]:
    untrained, examples = grammar.untrained(), []
    for protein in proteins:
        each = example(protein, slack)
        fits = protein.labels.rfind("S") < grammar.MAX_SIGNAL
        if fits and log_likelihood(untrained, _text(each), labels=each.labels) > -np.inf:
            examples.append(each)
        else:
            on_skip(protein.name)
    if not any(label == grammar.HELIX for each in examples for label, _, _ in each.labels):
        raise InputError("no protein has a membrane helix (H) of 11 to 30 residues between the inside and the outside")
    return examples


def _text(each: Example) -> Any:
    """Codes, with ambiguous ones masked, which is how the verbs take them."""
    return np.ma.masked_greater_equal(each.codes, len(PROTEIN))


def _plain_model(examples: Sequence[Example], threads: int | None) -> MembraneModel:
    chosen = [each for index, each in enumerate(examples) if not each.is_plain or index % 8 == 0]
    texts, labels = list(map(_text, chosen)), [each.labels for each in chosen]
    spec = baum_welch(
        grammar.untrained(), texts, labels=labels, max_iter=_EM_STEPS, pseudocount=1, threads=threads
    ).model
    assert isinstance(spec.emissions, SymbolEmissions)
    firsts, groups = np.unique(spec.emissions.ties, return_inverse=True)
    logs = log(spec.emissions.probabilities[firsts]).T
    logs -= logs[:, [groups[spec.state_names.index(grammar.DOMAINS[0])]]]
    network = Network(
        logs.astype(np.float32), *(np.zeros(shape, np.float32) for shape in [(N_FEATURES, 0), 0, (0, len(firsts))])
    )
    return MembraneModel(spec.replace(emissions=None, part_of=None, drawing=None), groups, network)


def _averaged(models: Sequence[MembraneModel]) -> MembraneModel:
    """The mean of the networks' scores is that of one network with all their units."""
    chain = [np.mean(logs, 0) for logs in zip(*(model.chain_logs() for model in models), strict=True)]
    residues, inputs, biases, outputs = zip(*(model.network for model in models), strict=True)
    network = [np.mean(residues, 0), np.hstack(inputs), np.hstack(biases), np.vstack(outputs) / len(models)]
    return models[0].with_weights(chain, network)
