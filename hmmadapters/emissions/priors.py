"""The log density of a Dirichlet prior, given as the pseudocounts that it adds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.arrays import Floats


def weighted_logs(pseudocounts: Any, probabilities: Floats, ties: Sequence[int] | None = None) -> float:
    """Up to a constant. A probability of zero is part of the structure and has no prior; tied rows share one."""
    if isinstance(pseudocounts, float) and not pseudocounts:
        return 0.0
    terms = pseudocounts * np.log(np.where(probabilities > 0, probabilities, 1.0))
    return float((terms if ties is None else terms[sorted(set(ties))]).sum())
