"""The public function, and the checks on its arguments."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
import torch

from ...core.arrays import Integers, bounds_of
from ...core.errors import InputError, InvalidModel, InvalidSequence
from ...core.probabilities import warn_if_probabilities
from .function import log_likelihoods
from .recursions import Operands, Structure


def torch_log_likelihood(
    log_start: torch.Tensor,
    log_transitions: torch.Tensor | Sequence[torch.Tensor],
    log_emissions: torch.Tensor | Sequence[torch.Tensor],
    lengths: Any = None,
    *,
    log_ends: torch.Tensor | None = None,
) -> torch.Tensor:
    """The log of the summed weight of all paths, differentiable in all four tensors. Nothing has to sum to one.

    Args:
        log_start: (states,).
        log_transitions: (states, states), with the source as the row. -inf rules an edge out. For a matrix a step,
            (length - 1, states, states); and for each sequence's own, a list of those or a padded tensor.
        log_emissions: (length, states) for one sequence; (sequences, length, states), or a list of
            (length, states), for many.
        lengths: of the sequences in a padded (sequences, length, states) tensor. The padding is ignored.
        log_ends: (states,), the weight of ending in each state. By default any state may be the last.

    Returns:
        A scalar for one sequence, or else (sequences,), in the widest dtype given. Arithmetic is float64.
        An impossible sequence gives -inf, and adds nothing to any gradient.
    """
    table, sizes = _end_to_end(log_emissions, lengths)
    warn_if_probabilities(table.detach())
    n_states = table.shape[1]
    chain = (
        _checked("log_start", log_start, (n_states,), table),
        _checked("log_transitions", log_transitions, (n_states, n_states), table)
        if not isinstance(log_transitions, Sequence) and getattr(log_transitions, "ndim", 0) < 3
        else _checked("log_transitions", _by_position(log_transitions, sizes), (len(table), n_states, n_states), table),
        table.new_zeros(n_states) if log_ends is None else _checked("log_ends", log_ends, (n_states,), table),
    )
    dtype = reduce(torch.promote_types, [each.dtype for each in (*chain, table)])
    scores = log_likelihoods(Operands(*(each.double() for each in (*chain, table))), Structure(bounds_of(sizes)))
    return scores.to(dtype)[0] if getattr(log_emissions, "ndim", None) == 2 else scores.to(dtype)


def _by_position(given: Any, sizes: Integers) -> torch.Tensor:
    """The step into each position of all the sequences. A first position has none, and gets zeros."""
    is_list = isinstance(given, list | tuple)
    if not all(map(_is_floats, given if is_list else [given])):
        raise InvalidModel(f"log_transitions must be a floating-point tensor, not {type(given).__name__}")
    each = list(given) if is_list or given.ndim > 3 else [given] * len(sizes)
    lengths = [len(steps) + 1 if steps.ndim == 3 else None for steps in each]
    is_padded = (
        not is_list
        and len(each) == len(sizes)
        and (lengths[0] or 0) >= sizes.max()
        and (len(sizes) > 1 or given.ndim > 3)
    )
    if not (is_padded or lengths == sizes.tolist()) or len({steps.shape[1:] for steps in each}) > 1:
        raise InvalidModel("log_transitions need a (states, states) matrix for each step: one fewer than the positions")
    nothing = each[0].new_zeros((1, *each[0].shape[1:]))
    return torch.cat([part for steps, size in zip(each, sizes, strict=True) for part in (nothing, steps[: size - 1])])


def _is_floats(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.is_floating_point()


def _checked(name: str, logs: torch.Tensor, shape: tuple[int, ...], table: torch.Tensor) -> torch.Tensor:
    if not _is_floats(logs):
        raise InvalidModel(f"{name} must be a floating-point tensor, not {getattr(logs, 'dtype', type(logs).__name__)}")
    if logs.shape != shape:
        raise InvalidModel(f"{name} has shape {tuple(logs.shape)}, but log_emissions has {shape[0]} states")
    if logs.device != table.device:
        raise InputError(f"{name} is on {logs.device}, but log_emissions is on {table.device}")
    if not (largest := logs.detach().max().item()) < np.inf:
        raise InvalidModel(f"{name} holds {largest}")
    return logs


def _end_to_end(emissions: Any, lengths: Any) -> tuple[torch.Tensor, Integers]:
    """The (positions, states) table of all the sequences, and their lengths."""
    if lengths is not None and getattr(emissions, "ndim", None) != 3:
        raise InvalidSequence("lengths go only with log_emissions of shape (sequences, length, states)")
    if _is_floats(emissions) and emissions.ndim in (2, 3):
        if not emissions.numel():
            raise InvalidSequence(f"log_emissions is empty: its shape is {tuple(emissions.shape)}")
        return _unpadded(emissions if emissions.ndim == 3 else emissions[None], lengths)
    if not isinstance(emissions, list | tuple) or not emissions or not all(map(_is_floats, emissions)):
        raise InvalidSequence("log_emissions must be a floating-point tensor with 2 or 3 axes, or a list of 2-D ones")
    for index, each in enumerate(emissions):
        if each.ndim != 2 or not each.numel() or each.shape[1] != emissions[0].shape[1]:
            raise InvalidSequence(
                f"the log_emissions of sequence {index} have shape {tuple(each.shape)}; "
                "each needs at least one position, and a column for each state"
            )
    return torch.cat(emissions), np.array([each.shape[0] for each in emissions])


def _unpadded(padded: torch.Tensor, lengths: Any) -> tuple[torch.Tensor, Integers]:
    n_sequences, longest, _ = padded.shape
    if lengths is None:
        return padded.flatten(0, 1), np.full(n_sequences, longest)
    sizes = lengths.numpy(force=True) if isinstance(lengths, torch.Tensor) else np.asarray(lengths)
    if sizes.shape != (n_sequences,) or sizes.dtype.kind not in "iu" or sizes.min() < 1 or sizes.max() > longest:
        raise InvalidSequence(f"lengths must be {n_sequences} whole numbers from 1 to {longest}, one for each sequence")
    sizes = sizes.astype(np.int64)
    is_real = torch.arange(longest, device=padded.device) < torch.tensor(sizes, device=padded.device)[:, None]
    return padded.flatten(0, 1).index_select(0, is_real.flatten().nonzero()[:, 0]), sizes
