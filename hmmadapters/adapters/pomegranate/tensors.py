"""Between torch and NumPy."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ...core.arrays import Floats
from ...core.errors import InvalidSequence
from ...spec.containers import numpy_of, plain


def as_array(tensor: torch.Tensor) -> Floats:
    """A float64 array, which may share the tensor's memory."""
    return numpy_of(tensor.double())


def as_tensor(values: NDArray[Any], dtype: torch.dtype | None = None) -> torch.Tensor:
    """A copy as a tensor, masked if the array is."""
    tensor = torch.tensor(np.ma.getdata(values).ravel(), dtype=dtype).reshape(values.shape)
    if np.ma.isMaskedArray(values):
        return torch.masked.MaskedTensor(tensor, torch.tensor(~np.ma.getmaskarray(values)))
    return tensor


def nested_array(data: Any, name: str, ndim: tuple[int, ...] = (3,)) -> NDArray[Any]:
    """A tensor, an array or nested lists, as an array with one of the given numbers of axes."""
    values = plain(data)
    if isinstance(values, list):
        if any(np.ma.isMaskedArray(each) or isinstance(each, torch.Tensor) for each in values):
            values = [plain(each) for each in values]
        try:
            values = np.ma.stack(values) if any(map(np.ma.isMaskedArray, values)) else np.array(values)
        except ValueError:
            raise InvalidSequence(
                f"the sequences of {name} differ in length, which only fit and the verbs allow"
            ) from None
    if not isinstance(values, np.ndarray) or values.ndim not in ndim or values.dtype.kind not in "biuf":
        raise InvalidSequence(f"{name} must be numbers with {' or '.join(map(str, ndim))} dims, not {np.ndim(values)}")
    return values
