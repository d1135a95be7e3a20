"""Where the transitions of each step come from: an array for each sequence, or a table and an index."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Integers
from ..chain.blocks import Block


class BlockSteps(NamedTuple):
    """The step into position t of a block has the probabilities `matrices[numbers[t]]`.

    There is one number more, for the step out of the block. Where there is no step, the number is any valid one.
    """

    matrices: NDArray[Any]  # (matrices, edges), or (matrices, states, states)
    numbers: NDArray[np.uint32]
    origins: slice | Integers = slice(None)  # where the matrices lie among those of the whole batch


class Steps(ABC):
    n_matrices: int  # in the whole batch

    @abstractmethod
    def of_block(self, block: Block) -> BlockSteps: ...


class StepArrays(Steps):
    """Row t of a sequence's array leads from its position t to t + 1. Only a block's rows are read at a time."""

    def __init__(self, arrays: Sequence[NDArray[Any]], bounds: Integers) -> None:
        self.arrays, self.bounds, self.n_matrices = arrays, bounds, int(bounds[-1]) - len(arrays)

    def of_block(self, block: Block) -> BlockSteps:
        if len(block.bounds) > 2:
            matrices = np.concatenate(self.arrays[block.sequences])
        else:
            first = block.start - int(self.bounds[block.first_sequence])
            matrices = self.arrays[block.first_sequence][max(first - 1, 0) : first + len(block)]
        numbers: Any = np.arange(len(block) + 1)
        if block.opens:  # no step leads into a first position
            numbers[:-1] -= np.repeat(np.arange(len(block.bounds) - 1), np.diff(block.bounds))
            numbers = np.maximum(numbers - 1, 0)
        origin = block.start - block.first_sequence - (not block.opens)
        numbers = np.minimum(numbers, max(len(matrices) - 1, 0)).astype(np.uint32)
        return BlockSteps(matrices, numbers, slice(origin, origin + len(matrices)))


class StepTable(Steps):
    """The step into position t has the probabilities `matrices[index[t]]`. A first position's index is not used."""

    def __init__(self, matrices: NDArray[Any], index: Integers) -> None:
        self.matrices, self.index, self.n_matrices = matrices, index, len(matrices)

    def of_block(self, block: Block) -> BlockSteps:
        numbers = self.index[block.start : block.stop + 1]
        if len(numbers) == len(block):
            numbers = np.concatenate([numbers, numbers[-1:]])
        numbers = np.minimum(numbers.astype(np.uint32), len(self.matrices) - 1)  # what is not used may be anything
        origins: slice | Integers = slice(None)
        if len(self.matrices) > len(numbers):
            if (last := int(numbers.max())) - (first := int(numbers.min())) < len(numbers):
                origins, numbers = slice(first, last + 1), numbers - np.uint32(first)
            else:
                origins, numbers = np.unique(numbers, return_inverse=True)
        return BlockSteps(self.matrices[origins], numbers.astype(np.uint32, copy=False), origins)
