"""Encoded observations as text."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..emissions.symbols import as_symbols
from ..spec.model import ModelSpec


def spelt(spec: ModelSpec, values: NDArray[Any]) -> list[str]:
    """A short text for each position. What is missing or ambiguous is a question mark."""
    if table := as_symbols(spec.emissions):
        symbols = table.symbols
        return [symbols[code] if code < len(symbols) else "?" for code in values.tolist()]
    rows = np.ma.filled(values.astype(np.float64), np.nan).tolist()
    return [" ".join("?" if np.isnan(value) else f"{value:.3g}" for value in row) for row in rows]
