"""Fit exon scores to the conditional likelihood of an annotation, as for a semi-Markov conditional random field.

Each annotated exon must win by a margin, and each rival lose by one (softmax-margin, Gimpel and Smith 2010).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....core.arrays import Floats
from ....engine.segments.decoder import Gaps, Lattice
from ..network import Network
from .weights import PRIOR_WEIGHTS

_MARGIN = 1.0
_PRIOR_PRECISION, _ITERATIONS = 20.0, 40
_UNITS, _EPOCHS, _LEARNING_RATE, _DECAY, _DROPOUT = 32, 12, 4e-3, 0.3, 0.15


class Example(NamedTuple):
    lattice: Lattice
    inputs: Floats  # (inputs, exons): the linear score, its evidence, and any context
    annotated: NDArray[np.bool_]

    def loss(self, scores: Floats, gaps: Gaps) -> tuple[float, Floats]:
        """Up to a constant, with its gradient in the scores."""
        summed = self.lattice.posteriors(scores + np.where(self.annotated, -_MARGIN, _MARGIN), gaps)
        return summed.log_weight - scores[self.annotated].sum(), summed.probabilities - self.annotated


def fit_weights(examples: list[Example], gaps: Gaps) -> Floats:
    """The linear weights, by L-BFGS, with a normal prior around PRIOR_WEIGHTS."""
    from scipy.optimize import minimize  # slow to import

    evidence = [each.inputs[1:].astype(np.float64) for each in examples]
    true = np.hstack([rows[:, each.annotated] for rows, each in zip(evidence, examples, strict=True)])
    # Whitening by a rough curvature lets the search end in a few dozen steps.
    basis = np.linalg.inv(np.linalg.cholesky(0.1 * true @ true.T + _PRIOR_PRECISION * np.eye(len(true)))).T

    def loss(point: Floats) -> tuple[float, Floats]:
        shift = basis @ point
        total, gradient = _PRIOR_PRECISION * shift @ shift / 2, _PRIOR_PRECISION * shift
        for rows, example in zip(evidence, examples, strict=True):
            value, slopes = example.loss((PRIOR_WEIGHTS + shift) @ rows, gaps)
            total, gradient = total + value, gradient + rows @ slopes
        return float(total), basis.T @ gradient

    options = {"maxiter": _ITERATIONS, "maxcor": _ITERATIONS, "ftol": 1e-6}
    return PRIOR_WEIGHTS + basis @ minimize(loss, 0 * PRIOR_WEIGHTS, jac=True, method="L-BFGS-B", options=options).x


def fit_network(examples: list[Example], gaps: Gaps, seed: int) -> Network:
    """By AdamW with dropout, an example a step. The decoder gives the gradient in the scores, and torch the rest."""
    import torch  # only training needs it

    squashed = [np.arcsinh(each.inputs.T) for each in examples]
    true = np.vstack([rows[each.annotated] for rows, each in zip(squashed, examples, strict=True)])
    sample = np.vstack([true, *(rows[::20] for rows in squashed)])
    mean, scale = sample.mean(axis=0), np.maximum(sample.std(axis=0), 0.3)
    standardised = [torch.from_numpy((rows - mean) / scale) for rows in squashed]
    random, generator = np.random.default_rng(seed), torch.Generator().manual_seed(seed)
    hidden = (
        torch.randn(_UNITS, len(mean), generator=generator)
        * 0.5
        / len(mean) ** 0.5
        * torch.from_numpy(sample.any(axis=0))
    )
    biases, output, linear = torch.zeros(_UNITS), torch.zeros(_UNITS), torch.zeros(2)
    parameters = [each.requires_grad_() for each in (hidden, biases, output, linear)]
    optimizer = torch.optim.AdamW(parameters, _LEARNING_RATE, weight_decay=_DECAY)
    order = np.concatenate([random.permutation(len(examples)) for _ in range(_EPOCHS)])
    for step, index in enumerate(order):
        optimizer.param_groups[0]["lr"] = 2 * _LEARNING_RATE * min(1 - step / len(order), (step + 1) / 20)
        example, own = examples[index], torch.from_numpy(examples[index].inputs[0])
        units = torch.relu(standardised[index] @ hidden.T + biases)
        kept = (torch.rand(units.shape, generator=generator) > _DROPOUT) / (1 - _DROPOUT)
        scores = (units * kept) @ output + (1 + linear[0]) * own + linear[1]
        optimizer.zero_grad()
        scores.backward(torch.from_numpy(example.loss(scores.detach().numpy(), gaps)[1]).float())
        optimizer.step()
    first, shifts, last, (slope, constant) = (each.detach().numpy().astype(np.float64) for each in parameters)
    return Network(first / scale, shifts - first @ (mean / scale), np.append(last, [1 + slope, constant]))
