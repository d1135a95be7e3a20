"""Train the network and the chain together, to raise log P(labels | protein). Only this module needs torch."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from ...core.arrays import Floats, bounds_of
from ...engine.parallel import stop_if_abandoned
from ...spec.labels import constrain
from ...spec.sequences import Batch
from ...training.labelled import label_gradients
from . import grammar
from .model import N_FEATURES, MembraneModel, Network, features
from .proteins import Example
from .settings import Training

_BATCH_SIZE, _WARM_UP_STEPS = 12, 20
_CHAIN_RATE = 3  # times the network's learning rate
_DOMAIN_RATE = 0.01  # a domain repeats its loop and its score for hundreds of residues, so those learn slowly


class Trainable(torch.nn.Module):
    """A plain HMM with a new network. A parameter that learns slowly is held divided by its scale."""

    def __init__(self, plain: MembraneModel, n_units: int, random: np.random.Generator) -> None:
        super().__init__()
        self.plain, (sources, targets, _) = plain, plain.spec.edges
        is_domain = np.isin(plain.spec.state_names, grammar.DOMAINS)
        is_loop, is_slow = is_domain[sources] & (sources == targets), np.bincount(plain.groups, is_domain) > 0
        self.edge_scales = torch.tensor(np.where(is_loop, _DOMAIN_RATE, 1))
        self.group_scales = torch.tensor(np.where(is_slow, _DOMAIN_RATE, 1), dtype=torch.float32)
        start, edges, ends = plain.chain_logs()
        edges = np.where(is_loop, 0, edges)  # at first a domain's length and composition say nothing
        self.chain = torch.nn.ParameterList(map(torch.tensor, (start, edges, ends)))
        self.residues, self.inputs, self.biases, self.outputs = (
            torch.nn.Parameter(torch.tensor(values, dtype=torch.float32))
            for values in (
                plain.network.residues * ~is_slow,
                random.normal(0, N_FEATURES**-0.5, (N_FEATURES, n_units)),
                np.zeros(n_units),
                np.zeros((n_units, len(is_slow))),
            )
        )

    def weights(self) -> tuple[list[torch.Tensor], Any]:
        """The chain's logs and the network, as tensors."""
        start, edges, ends = self.chain
        arrays = self.residues * self.group_scales, self.inputs, self.biases, self.outputs * self.group_scales
        return [start, edges * self.edge_scales, ends], Network._make(arrays)

    def model(self) -> MembraneModel:
        chain, network = self.weights()
        return self.plain.with_weights(*([each.detach().numpy() for each in part] for part in (chain, network)))

    def accumulate_gradients(self, batch: Sequence[Example], kept_units: Floats) -> None:
        """Of -log P(labels | protein). The engine gives those of the chain and the scores, and autograd the rest."""
        codes, (chain, network), model = [each.codes for each in batch], self.weights(), self.model()
        rows, lengths = torch.from_numpy(features(codes)), list(map(len, codes))
        dropout = torch.from_numpy(kept_units.astype(np.float32).repeat(lengths, 0))
        scores = network.scores(rows, network.units(rows) * dropout)
        logs = Batch(model.by_state(scores.detach().numpy(), codes), bounds_of(lengths))
        found, _ = label_gradients(model.spec, constrain(logs, model.spec, [each.labels for each in batch]))
        by_group = found.emissions @ np.eye(scores.shape[1])[model.groups]
        by_group[np.abs(by_group) < 1e-12] = 0  # subnormal products would slow what follows many times over
        gradients = found.start, found.edges, found.ends, by_group.astype(np.float32)
        torch.autograd.backward([*chain, scores], [torch.from_numpy(-each) for each in gradients])


def fit_network(plain: MembraneModel, examples: Sequence[Example], settings: Training, seed: int) -> MembraneModel:
    """AdamW, at a rate that warms up and then falls to 0."""
    random = np.random.default_rng([settings.seed, seed])
    shares = np.array([settings.soluble_share if each.is_plain else 1 for each in examples])
    epochs = [random.permutation(np.flatnonzero(random.random(len(shares)) < shares)) for _ in range(settings.epochs)]
    batches = [order[first : first + _BATCH_SIZE] for order in epochs for first in range(0, len(order), _BATCH_SIZE)]
    trainable = Trainable(plain, settings.units, random)
    groups: list[dict[str, object]] = [
        {"params": list(trainable.chain), "lr": _CHAIN_RATE * settings.learning_rate},
        {"params": [trainable.residues, trainable.biases]},
        {"params": [trainable.inputs, trainable.outputs], "weight_decay": settings.weight_decay},
    ]
    optimiser = torch.optim.AdamW(groups, settings.learning_rate, betas=(0.9, 0.99), eps=1e-3, weight_decay=0)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / _WARM_UP_STEPS, 1) * (1 - step / len(batches))
    )
    for chosen in batches:
        stop_if_abandoned()
        # A protein loses the same units all along, since the chain would average out noise that varied by residue.
        kept_units = (random.random((len(chosen), settings.units)) >= settings.dropout) / (1 - settings.dropout)
        optimiser.zero_grad()
        with torch.enable_grad():
            trainable.accumulate_gradients([examples[index] for index in chosen], kept_units)
        optimiser.step()
        schedule.step()
    return trainable.model()


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Each network gets one thread, so that the result does not depend on their number."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
